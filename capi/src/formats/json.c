#include "formats/json.h"

#include <string.h>

#define DIGITS "0123456789"
/* What may follow a backslash, and what each stands for. */
static const char escapes[] = "\"\\nrt/bf", escaped[] = "\"\\\n\r\t/\b\f";
enum { PORTABLE_ESCAPES = 5 }; /* MXNet's reader knows only the first ones */

enum { HEX_DIGITS = 4, HIGH_SURROGATES = 0xD800, LOW_SURROGATES = 0xDC00, SURROGATE_BITS = 10, FIRST_PAIRED = 0x10000 };

bool json_unexpected(Json *json, const char *expected) {
  if (json->scope->failed) return false;
  if (!*json->at) return fail(json->scope, "truncated JSON: expected %s, got the end of the text", expected);
  size_t line = 1;
  const char *line_start = json->start;
  for (const char *at = json->start; at < json->at; at++) {
    line += *at == '\n';
    if (*at == '\n') line_start = at + 1;
  }
  return fail(json->scope, "line %zu, column %zu of the JSON: expected %s, got '%.*s'", line,
              (size_t)(json->at - line_start) + 1, expected, (int)MIN(strcspn(json->at, "\r\n"), 20), json->at);
}

char json_peek(Json *json) {
  json->at += strspn(json->at, " \t\r\n");
  return *json->at;
}

static bool take(Json *json, char wanted) {
  if (json->scope->failed || json_peek(json) != wanted) return false;
  json->at++;
  return true;
}

static char closing_of(char opening) { return opening == '{' ? '}' : ']'; }

bool json_open(Json *json, char opening) {
  if (!take(json, opening)) return json_unexpected(json, opening == '{' ? "an object" : "a list");
  return !take(json, closing_of(opening));
}

bool json_next(Json *json, char closing) {
  if (take(json, ',')) return true;
  if (!take(json, closing)) json_unexpected(json, closing == '}' ? "',' or '}'" : "',' or ']'");
  return false;
}

/* Moves past a string, and returns where its content starts; NULL on failure. */
static const char *pass_string(Json *json) {
  if (!take(json, '"')) {
    json_unexpected(json, "a string");
    return NULL;
  }
  const char *content = json->at;
  while (*json->at && *json->at != '"') json->at += *json->at == '\\' && json->at[1] ? 2 : 1;
  return take(json, '"') || json_unexpected(json, "the end of a string") ? content : NULL;
}

/* The unit of a \uXXXX escape, or 0 if there is none. */
static uint32_t take_unit(const char **at) {
  static const char hex[] = DIGITS "abcdef" DIGITS "ABCDEF";
  if (strncmp(*at, "\\u", 2) != 0) return 0;
  uint32_t unit = 0;
  for (int i = 0; i < HEX_DIGITS; i++) {
    const char *digit = (*at)[2 + i] ? strchr(hex, (*at)[2 + i]) : NULL;
    if (!digit) return 0;
    unit = 16 * unit + (uint32_t)(digit - hex) % 16;
  }
  *at += 2 + HEX_DIGITS;
  return unit;
}

static bool is_surrogate(uint32_t unit, uint32_t first) { return unit >> SURROGATE_BITS == first >> SURROGATE_BITS; }

/* The character of an escape, or 0 if it is malformed or NUL. */
static uint32_t take_escape(const char **at) {
  const char *simple = strchr(escapes, (*at)[1]);
  if (simple) {
    *at += 2;
    return (uint32_t)escaped[simple - escapes];
  }
  uint32_t unit = take_unit(at);
  if (!is_surrogate(unit, HIGH_SURROGATES)) return is_surrogate(unit, LOW_SURROGATES) ? 0 : unit;
  uint32_t low = take_unit(at);
  if (!is_surrogate(low, LOW_SURROGATES)) return 0;
  return FIRST_PAIRED + ((unit - HIGH_SURROGATES) << SURROGATE_BITS) + (low - LOW_SURROGATES);
}

static char *put_utf8(char *to, uint32_t character) {
  static const unsigned char leads[] = {0x00, 0xC0, 0xE0, 0xF0};
  int trailing = (character >= 0x80) + (character >= 0x800) + (character >= FIRST_PAIRED);
  *to++ = (char)(leads[trailing] | character >> (6 * trailing));
  while (trailing-- > 0) *to++ = (char)(0x80 | ((character >> (6 * trailing)) & 0x3F));
  return to;
}

const char *json_string(Json *json) {
  const char *at = pass_string(json);
  char *text = at ? SCRATCH(json->scope, char, json->at - at) : NULL, *to = text;
  if (!text) return "";
  while (at < json->at - 1) {
    if (*at != '\\') {
      *to++ = *at++;
      continue;
    }
    const char *escape = at;
    uint32_t character = take_escape(&at);
    if (!character) {
      json->at = escape;
      json_unexpected(json, "the escape of a character other than NUL");
      return "";
    }
    to = put_utf8(to, character);
  }
  *to = '\0';
  return text;
}

static void take_colon(Json *json) {
  if (!take(json, ':')) json_unexpected(json, "':'");
}

const char *json_key(Json *json) {
  const char *key = json_string(json);
  take_colon(json);
  return key;
}

static int64_t take_count(Json *json, int64_t largest, const char *expected) {
  json_peek(json);
  size_t length = strspn(json->at, DIGITS);
  int64_t value = 0;
  for (size_t i = 0; i < length && value <= largest; i++) value = 10 * value + (json->at[i] - '0');
  if (json->scope->failed || length == 0 || value > largest) return json_unexpected(json, expected);
  json->at += length;
  return value;
}

int json_index(Json *json) { return (int)take_count(json, INT32_MAX, "an index"); }

int64_t json_size(Json *json) { return take_count(json, (int64_t)1 << 53, "a size"); }

static void pass_scalar(Json *json) {
  if (json_peek(json) == '"') {
    pass_string(json);
    return;
  }
  static const char *const words[] = {"true", "false", "null"};
  size_t length = strspn(json->at, DIGITS "+-.eE");
  for (int i = 0; i < COUNT_OF(words); i++)
    if (strncmp(json->at, words[i], strlen(words[i])) == 0) length = strlen(words[i]);
  if (length == 0) json_unexpected(json, "a value");
  json->at += length;
}

void json_skip(Json *json) {
  char closings[MAX_JSON_DEPTH];
  int depth = 0;
  do {
    if (depth > 0 && closings[depth - 1] == '}' && pass_string(json)) take_colon(json);
    char first = json_peek(json);
    if (first != '{' && first != '[') {
      pass_scalar(json);
    } else if (REQUIRE(json->scope, depth < MAX_JSON_DEPTH, "expected JSON nested at most %d deep, got deeper",
                       MAX_JSON_DEPTH) &&
               json_open(json, first)) {
      closings[depth++] = closing_of(first);
      continue;
    }
    while (depth > 0 && !json_next(json, closings[depth - 1])) depth--;
  } while (depth > 0);
}

void json_quote(Scope *s, Text *out, const char *text) {
  text_append(s, out, "\"", 1);
  for (; *text; text++) {
    const char *special = memchr(escaped, *text, PORTABLE_ESCAPES);
    if (special)
      text_append(s, out, (const char[]){'\\', escapes[special - escaped]}, 2);
    else if ((unsigned char)*text < ' ')
      text_print(s, out, "\\u%04x", *text);
    else
      text_append(s, out, text, 1);
  }
  text_append(s, out, "\"", 1);
}
