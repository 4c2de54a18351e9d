/* Reads JSON as it goes, with no tree in between. Errors give the line and column. After one, loops end and readers
 * return "" or 0.
 *
 *   for (bool more = json_open(json, '{'); more; more = json_next(json, '}')) { key = json_key(json); ...a value... }
 */
#pragma once

#include "base/text.h"

enum { MAX_JSON_DEPTH = 64 };

typedef struct {
  Scope *scope;
  const char *start, *at; /* in a text that ends with a NUL */
} Json;

/* The next character that is not white space, without taking it. */
char json_peek(Json *json);

/* Takes '{' or '[', and says whether an item follows. If not, it takes the closing bracket too. */
bool json_open(Json *json, char opening);
/* After an item: takes a comma and says true, or takes `closing`. */
bool json_next(Json *json, char closing);

/* As scratch. The first takes the colon too. */
const char *json_key(Json *json);
const char *json_string(Json *json);
/* An integer from 0 to INT32_MAX. */
int json_index(Json *json);
/* An integer from 0 to 2^53. */
int64_t json_size(Json *json);
/* Checks and passes over any value. */
void json_skip(Json *json);

/* Fails, saying what was expected at the present place and what is there. */
bool json_unexpected(Json *json, const char *expected);

/* Appends a string, with its quotes. */
void json_quote(Scope *s, Text *out, const char *text);
