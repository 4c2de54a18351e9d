/* Building strings, and reading and writing numbers the same way in every C locale. */
#pragma once

#include "base/vector.h"

/* A growing string. Once anything was appended, `items` ends with a NUL that `count` leaves out. */
typedef VECTOR(char) Text;

bool text_append(Scope *s, Text *text, const char *bytes, size_t length);
bool text_print(Scope *s, Text *text, const char *format, ...) PRINTF_LIKE(3);
/* Frees `text` and returns its content as scratch. */
const char *text_finish(Scope *s, Text *text);

/* A formatted string as scratch; "" once the scope has failed. Print doubles with number_text(). */
const char *scope_print(Scope *s, const char *format, ...) PRINTF_LIKE(2);

/* Like strtod(), with '.' as the decimal point. */
double parse_number(const char *text, const char **end);

/* The shortest decimal that reads back as `value`. The result lives until the end of the full expression. */
typedef struct {
  char text[32];
} NumberText;
NumberText number_text(double value);

/* Copies `text` and its NUL to `*room`, moves that past them, and returns the copy. */
const char *store_text(char **room, const char *text);

bool starts_with(const char *text, const char *start);

/* Only the ASCII letters have a case here, whatever the locale. */
bool equal_ignoring_case(const char *a, const char *b);

bool is_utf8(const char *text);

/* Replaces control characters and whatever is not UTF-8 with '?', so that any binding can decode a message. */
void make_printable(char *text);

/* Walks a comma-separated list. Start with {.rest = list}; a NULL list is empty. */
typedef struct {
  const char *rest, *word;
  int length;
} Words;
bool next_word(Words *words);
int count_words(const char *list);
/* The position of `word` in `list`, or -1. */
int find_word(const char *list, const char *word);
/* Word `index` of `list` as scratch, or "" if the list is shorter. */
const char *word_at(Scope *s, const char *list, int index);
