#include "formats/text_rows.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "kernels/convert.h"

enum { MOST_QUOTED = 60 };

typedef struct {
  double value;
  int64_t integer; /* if `is_integer`: exact, where `value` may be rounded */
  bool is_integer;
  bool is_word; /* inf or nan; digits such as 1e999 may give an infinite `value` too */
} Number;

static bool is_digit(char c) { return c >= '0' && c <= '9'; }

/* Returns where the number ends, which is `text` if there is none. Most numbers in data files are a few digits and a
 * point, and for those one division is exact and several times quicker than strtod(). */
static const char *read_number(const char *text, Number *number) {
  const char *start = text + (*text == '-' || *text == '+'), *at = start, *point = NULL;
  uint64_t digits = 0;
  double divisor = 1;
  for (; (is_digit(*at) && digits <= INT64_MAX / 10) || (*at == '.' && !point); at++) {
    if (*at == '.') {
      point = at;
      continue;
    }
    digits = 10 * digits + (uint64_t)(*at - '0');
    if (point) divisor *= 10;
  }
  bool is_negative = *text == '-', is_plain = at - start > !!point && !is_digit(*at) && *at != 'e' && *at != 'E';
  number->is_integer = is_plain && !point && digits <= (uint64_t)INT64_MAX + is_negative;
  number->is_word = at == start;
  number->integer = (int64_t)(is_negative ? 0 - digits : digits);
  number->value = (is_negative ? -(double)digits : (double)digits) / divisor;
  if (is_plain && (!point || (digits < (uint64_t)1 << 53 && divisor <= 1e22))) return at;
  if (*start == ' ' || *start == '\t') return text;
  number->value = parse_number(text, &at);
  return at;
}

/* A float may round, but must not overflow. An integer must be exact. */
static bool store_number(const Number *number, void *elements, DType dtype, size_t index) {
  if (dtype == INT64 && number->is_integer) {
    ((int64_t *)elements)[index] = number->integer;
    return true;
  }
  if (dtype == FLOAT32) return isfinite(((float *)elements)[index] = (float)number->value) || number->is_word;
  write_element(elements, dtype, index, number->value);
  return dtype_is_float(dtype) ? isfinite(read_element(elements, dtype, index)) || number->is_word
                               : fabs(number->value) < 0x1p53 && dtype_holds(dtype, number->value);
}

static int quoted_length(const char *text, const char *ends) { return (int)MIN(strcspn(text, ends), MOST_QUOTED); }

static bool starts_with_number(const char *text) {
  Number number;
  text = after_spaces(text + (*text == '"'));
  return read_number(text, &number) > text;
}

static bool has_numbers(const char *line) {
  for (const char *comma; !starts_with_number(line); line = after_spaces(comma + 1))
    if (!(comma = strchr(line, ','))) return false;
  return true;
}

static const char *likely_cause(const char *line, const char *field) {
  Number number;
  const char *rest = read_number(field, &number);
  if (!line[strspn(line, ", \t")]) return "the row is empty, so remove it";
  if (strchr(line, ';'))
    return "the line has semicolons, so save the file with commas between values and points in numbers";
  if (strchr(line, '\t')) return "the line has tabs, so save the file with commas between values";
  if (rest > field && *rest == ' ' && starts_with_number(rest)) return "values need commas between them, not spaces";
  if (starts_with(line, "\"\"") && !line[2]) return "write nan for a missing value"; /* as pandas saves one column */
  if (!has_numbers(line)) return "if this is a header row or a title, remove it";
  if (!*field || *field == ',') return "write nan for a missing value";
  return "write plain digits, with no units or thousands separators, and nan for a missing value";
}

static bool refuse_field(Scope *s, const TextLines *lines, const char *line, const char *field, int64_t column) {
  return fail_at_line(s, lines, "expected a number in column %" PRId64 ", got '%.*s'; %s", column + 1,
                      quoted_length(field, ","), field, likely_cause(line, field));
}

bool parse_csv_row(Scope *s, const TextLines *lines, const char *line, void *to, DType dtype, int64_t count,
                   const char *shape_name) {
  int64_t column = 0;
  for (const char *field = line;; column++) {
    /* Spreadsheets end every row with commas if a column further right was ever used. */
    if (column >= count && !field[strspn(field, ", \t")]) break;
    bool is_quoted = *field == '"';
    const char *start = after_spaces(field + is_quoted);
    Number number;
    const char *end = read_number(start, &number), *next = after_spaces(end);
    bool is_closed = !is_quoted || *next == '"';
    if (is_quoted && is_closed) next = after_spaces(next + 1);
    if (end == start || !is_closed || (*next && *next != ',')) return refuse_field(s, lines, line, field, column);
    if (column < count && !store_number(&number, to, dtype, (size_t)column))
      return fail_at_line(s, lines, "expected a number that %s can hold in column %" PRId64 ", got '%.*s'",
                          dtype_name(dtype), column + 1, quoted_length(field, ","), field);
    if (!*next) {
      column++;
      break;
    }
    field = after_spaces(next + 1);
  }
  return column == count ||
         fail_at_line(s, lines, "expected the %" PRId64 " values of %s, got %" PRId64, count, shape_name, column);
}

static bool ends_word(const char *at) { return !*at || *at == ' ' || *at == '\t'; }

/* Reads a number that is the rest of a word, and that `dtype` can hold. NULL if there is none. */
static const char *read_value(const char *text, DType dtype, double *value) {
  Number number;
  int64_t element;
  const char *end = read_number(text, &number);
  *value = number.value;
  number.is_integer = false; /* the value is kept as a double */
  return end > text && ends_word(end) && store_number(&number, &element, dtype, 0) ? end : NULL;
}

bool parse_libsvm_row(Scope *s, const TextLines *lines, const char *line, double *label, RowEntries *entries,
                      DType dtype, int64_t width, const char *shape_name) {
  const char *at = read_value(line, dtype, label);
  if (!at)
    return fail_at_line(s, lines, "expected one %s number as the label, then a space, got '%.*s'%s", dtype_name(dtype),
                        quoted_length(line, " \t"), line,
                        strchr(line, ';')          ? "; entries need spaces between them, not semicolons"
                        : lines->place.number == 1 ? "; if this is a header row, remove it or start it with #"
                                                   : "");
  if (starts_with(at = after_spaces(at), "qid:")) at += strcspn(at, " \t");
  for (int64_t previous = -1; *(at = after_spaces(at));) {
    const char *entry = at;
    Number column;
    double value;
    at = read_number(entry, &column);
    if (!column.is_integer || *at != ':' || !(at = read_value(after_spaces(at + 1), dtype, &value)))
      return fail_at_line(s, lines, "expected column:value with a %s value, got '%.*s'", dtype_name(dtype),
                          quoted_length(entry, " \t"), entry);
    if (column.integer < 0 || column.integer >= width)
      return fail_at_line(s, lines, "expected a column from 0 to %" PRId64 ", got %" PRId64 "; %s %s", width - 1,
                          column.integer, shape_name,
                          column.integer == width ? "needs one more for a file that counts from 1" : "is the width");
    if (column.integer <= previous)
      return fail_at_line(s, lines, "expected columns in rising order, got %" PRId64 " after %" PRId64, column.integer,
                          previous);
    previous = column.integer;
    if (!VECTOR_PUSH(s, &entries->columns, previous) || !VECTOR_PUSH(s, &entries->values, value)) return false;
  }
  return true;
}
