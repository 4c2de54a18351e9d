#include "ops/array/checked_indices.h"

#include <math.h>

#include "base/text.h"
#include "dispatch/registry.h"
#include "ops/primitive/batching.h"

typedef struct {
  int64_t count, ignored;
  const char *argument;
} CheckAttrs;
static ATTRS(check_attrs, CheckAttrs, ATTR(CheckAttrs, count, INT, REQUIRED, "Indices must be below this."),
             ATTR(CheckAttrs, ignored, OPTIONAL_INT, "None", "One more value that is allowed."),
             ATTR(CheckAttrs, argument, TEXT, "data", "What an error calls the indices."));

static void checked_kernel(const Call *c) {
  const CheckAttrs *a = c->attrs;
  Val numbers = in_dtype(c->in[0], FLOAT64);
  for (int64_t i = 0; i < size_of(numbers) && !c->scope->failed; i++) {
    double x = ((const double *)data_of(numbers))[i];
    if (!(x >= 0 && x < (double)a->count && x == floor(x)) && (a->ignored == NONE || x != (double)a->ignored))
      fail_as(c->scope, "IndexError", "%.100s: expected whole numbers from 0 to %lld, got %s", a->argument,
              (long long)a->count - 1, number_text(x).text);
  }
  copy_values(c->out[0], numbers);
}

static const Op op_checked_indices = {
    "_checked_indices",
    .attrs = &check_attrs,
    .inputs = "data",
    .shape = shape_like_first,
    .infer = infer_like_first,
    .kernel = checked_kernel,
    .batch = batch_leading_axes,
    .dtypes = {ANY_DTYPE, .free_inputs = AT(0), .output = always_int64},
    .doc = "The indices as int64. One that is out of range or not whole is an error."};

Val CheckedIndices(Val x, int64_t count, int64_t ignored, const char *argument) {
  return APPLY(&op_checked_indices, (&(CheckAttrs){count, ignored, argument}), x);
}

OPERATORS(checked_indices, &op_checked_indices);
