#include "formats/array_text.h"

#include <math.h>

#include "base/os/numbers.h"
#include "base/text.h"
#include "kernels/convert.h"

enum { MOST_IN_FULL = 1000, AT_EACH_END = 3 };

typedef struct {
  const char *comma, *infinity, *truths[2];
  int most_line_breaks; /* between two blocks */
} Spelling;

static const Spelling spellings[STYLE_COUNT] = {
    [STYLE_PLAIN] = {"", "Inf", {"0", "1"}, 2}, [STYLE_EXACT] = {",", "Infinity", {"False", "True"}, MAX_DIMS}};

typedef struct {
  Val x;
  TextStyle style;
  int width; /* of the widest element so far */
  Text text;
} Printer;

static NumberText rounded_text(double value, int digits) {
  NumberText number;
  os_print_number(number.text, sizeof number.text, digits, value);
  return number;
}

static double rounded_to(DType dtype, double value) {
  double element;
  write_element(&element, dtype, 0, value);
  return read_element(&element, dtype, 0);
}

/* The fewest digits that read back as `value` in its dtype. Whole numbers within its precision get no exponent. */
static const char *exact_text(Scope *s, double value, DType dtype) {
  int digits = 0, precision = dtype == FLOAT64 ? 15 : dtype == FLOAT32 ? 7 : 5;
  double shortest;
  do shortest = parse_number(rounded_text(value, ++digits).text, &(const char *){NULL});
  while (rounded_to(dtype, shortest) != value);
  char *text = (char *)scope_print(s, "%s", rounded_text(shortest, MAX(digits, precision)).text);
  char *exponent = strchr(text, 'e');
  if (exponent) *exponent = 'E';
  return text;
}

static const char *element_text(const Printer *p, int64_t index) {
  Scope *s = p->x.scope;
  const Spelling *spelling = &spellings[p->style];
  DType dtype = dtype_of(p->x);
  if (dtype == INT64) return scope_print(s, "%lld", (long long)((const int64_t *)data_of(p->x))[index]);
  double value = read_element(data_of(p->x), dtype, (size_t)index);
  if (dtype == BOOL) return spelling->truths[value != 0];
  if (!dtype_is_float(dtype)) return scope_print(s, "%d", (int)value);
  if (isnan(value)) return "NaN";
  if (isinf(value)) return scope_print(s, "%s%s", value < 0 ? "-" : "", spelling->infinity);
  if (p->style == STYLE_EXACT) return exact_text(s, value, dtype);
  return scope_print(s, "%s", rounded_text(value, dtype == FLOAT64 ? 15 : 7).text);
}

static void print_gap(Printer *p, int axis) {
  Scope *s = p->x.scope;
  int breaks = MIN(ndim_of(p->x) - 1 - axis, spellings[p->style].most_line_breaks);
  text_print(s, &p->text, "%s", spellings[p->style].comma);
  for (int i = 0; i < breaks; i++) text_append(s, &p->text, "\n", 1);
  text_print(s, &p->text, "%*s", breaks > 0 ? axis + 1 : 1, "");
}

/* Prints block number `index` of those that span the axes from `axis` on. */
static void print_block(Printer *p, int axis, int64_t index) { /* NOLINT(misc-no-recursion): MAX_DIMS deep at most */
  Scope *s = p->x.scope;
  if (axis == ndim_of(p->x)) {
    size_t mark = scope_mark(s);
    const char *element = element_text(p, index);
    p->width = MAX(p->width, (int)strlen(element));
    text_print(s, &p->text, "%*s", p->width, element);
    scope_unwind(s, mark);
    return;
  }
  int64_t size = dim_of(p->x, axis);
  text_append(s, &p->text, "[", 1);
  for (int64_t row = 0; row < size && !s->failed; row++) {
    if (row > 0) print_gap(p, axis);
    if (row == AT_EACH_END && size - row > AT_EACH_END && size_of(p->x) > MOST_IN_FULL) {
      text_print(s, &p->text, "...");
      print_gap(p, axis);
      row = size - AT_EACH_END;
    }
    print_block(p, axis + 1, index * size + row);
  }
  text_append(s, &p->text, "]", 1);
}

const char *array_text(Val x, TextStyle style) {
  if (size_of(x) == 0) return "[]";
  Printer printer = {x, style, .width = 0};
  print_block(&printer, 0, 0); /* only to find the width */
  printer.text.count = 0;
  print_block(&printer, 0, 0);
  return text_finish(x.scope, &printer.text);
}
