#include "base/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/os/numbers.h"

enum { ROUND_TRIP_DIGITS = 17 };

bool text_append(Scope *s, Text *text, const char *bytes, size_t length) {
  if (s->failed || !VECTOR_RESERVE(s, text, length + 1)) return false;
  memcpy(text->items + text->count, bytes, length);
  text->count += length;
  text->items[text->count] = '\0';
  return true;
}

static bool print_list(Scope *s, Text *text, const char *format, va_list arguments) {
  va_list again;
  va_copy(again, arguments);
  int length = vsnprintf(NULL, 0, format, again);
  va_end(again);
  if (!REQUIRE(s, length >= 0, "a text is too long") || !VECTOR_RESERVE(s, text, (size_t)length + 1)) return false;
  text->count += (size_t)vsnprintf(text->items + text->count, (size_t)length + 1, format, arguments);
  return true;
}

bool text_print(Scope *s, Text *text, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  bool printed = print_list(s, text, format, arguments);
  va_end(arguments);
  return printed;
}

const char *text_finish(Scope *s, Text *text) {
  char *copy = text->items ? SCRATCH(s, char, text->count + 1) : NULL;
  if (copy) memcpy(copy, text->items, text->count + 1);
  VECTOR_FREE(text);
  *text = (Text){0};
  return copy ? copy : "";
}

const char *scope_print(Scope *s, const char *format, ...) {
  Text text = {0};
  va_list arguments;
  va_start(arguments, format);
  print_list(s, &text, format, arguments);
  va_end(arguments);
  return text_finish(s, &text);
}

double parse_number(const char *text, const char **end) { return os_parse_number(text, end); }

NumberText number_text(double value) {
  NumberText number;
  const char *end;
  for (int digits = ROUND_TRIP_DIGITS - 2; digits <= ROUND_TRIP_DIGITS; digits++) {
    os_print_number(number.text, sizeof number.text, digits, value);
    if (os_parse_number(number.text, &end) == value) break;
  }
  return number;
}

const char *store_text(char **room, const char *text) {
  size_t bytes = strlen(text) + 1;
  const char *copy = memcpy(*room, text, bytes);
  *room += bytes;
  return copy;
}

bool starts_with(const char *text, const char *start) { return strncmp(text, start, strlen(start)) == 0; }

static int lower_case(char letter) { return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter; }

bool equal_ignoring_case(const char *a, const char *b) {
  for (; lower_case(*a) == lower_case(*b); a++, b++)
    if (!*a) return true;
  return false;
}

/* The length of the UTF-8 character at `bytes`, or 0 if it is malformed, overlong or a surrogate. */
static int character_length(const unsigned char *bytes) {
  unsigned lead = bytes[0];
  if (lead < 0x80) return 1;
  if (lead < 0xC2 || lead > 0xF4) return 0;
  int length = lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
  unsigned lowest = lead == 0xE0 ? 0xA0 : lead == 0xF0 ? 0x90 : 0x80;
  unsigned highest = lead == 0xED ? 0x9F : lead == 0xF4 ? 0x8F : 0xBF;
  if (bytes[1] < lowest || bytes[1] > highest) return 0;
  for (int i = 2; i < length; i++)
    if ((bytes[i] & 0xC0) != 0x80) return 0;
  return length;
}

bool is_utf8(const char *text) {
  for (int length; *text; text += length)
    if ((length = character_length((const unsigned char *)text)) == 0) return false;
  return true;
}

/* U+0000 to U+001F, and U+007F to U+009F. */
static bool is_control(const unsigned char *character) {
  return character[0] < ' ' || character[0] == 0x7F || (character[0] == 0xC2 && character[1] < 0xA0);
}

void make_printable(char *text) {
  char *kept = text;
  for (const unsigned char *at = (const unsigned char *)text; *at;) {
    int length = character_length(at);
    if (length == 0 || is_control(at)) {
      *kept++ = '?';
    } else {
      memmove(kept, at, (size_t)length);
      kept += length;
    }
    at += MAX(length, 1);
  }
  *kept = '\0';
}

bool next_word(Words *words) {
  if (!words->rest || !*words->rest) return false;
  words->word = words->rest;
  words->length = (int)strcspn(words->word, ",");
  words->rest += words->length + (words->word[words->length] == ',');
  return true;
}

int count_words(const char *list) {
  if (!list || !*list) return 0;
  int count = 1;
  for (; *list; list++) count += *list == ',';
  return count;
}

int find_word(const char *list, const char *word) {
  Words words = {.rest = list};
  for (int index = 0; next_word(&words); index++)
    if (strncmp(words.word, word, (size_t)words.length) == 0 && !word[words.length]) return index;
  return -1;
}

const char *word_at(Scope *s, const char *list, int index) {
  for (Words words = {.rest = list}; next_word(&words); index--)
    if (index == 0) return scope_print(s, "%.*s", words.length, words.word);
  return "";
}
