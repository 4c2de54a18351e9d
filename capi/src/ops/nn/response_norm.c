/* Local response normalisation, across neighbouring channels. */
#include "dispatch/registry.h"
#include "kernels/reduce.h"
#include "ops/array/padding.h"
#include "ops/array/slicing.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/elementwise/power.h"
#include "ops/primitive/copy.h"

typedef struct {
  double alpha, beta, knorm;
  int64_t nsize;
} ResponseAttrs;
static ATTRS(response_attrs, ResponseAttrs, ATTR(ResponseAttrs, alpha, FLOAT, "0.0001", "Scales the mean square."),
             ATTR(ResponseAttrs, beta, FLOAT, "0.75", "The power."),
             ATTR(ResponseAttrs, knorm, FLOAT, "2", "Added before the power is taken."),
             ATTR(ResponseAttrs, nsize, INT, REQUIRED, "How many channels a window spans; an odd number."));

/* For each channel, the sum over those that are at most `reach` away. */
static Val sum_of_neighbours(Val x, int64_t reach) {
  Shape margin = {ndim_of(x), {0, reach}};
  Val padded = Pad(x, &margin, &margin, 0), total = x;
  size_t mark = scope_mark(x.scope);
  for (int64_t start = 0; start <= 2 * reach && !x.scope->failed; start++) {
    if (start != reach) total = Add(total, SliceAxis(padded, 1, start, start + dim_of(x, 1)));
    unwind_keeping(x.scope, mark, &total, 1);
  }
  return total;
}

static void response_body(const Call *c) {
  const ResponseAttrs *attrs = c->attrs;
  if (!require_rank(c, 0, 2, MAX_DIMS) || !require_float(c->scope, "data", dtype_of(c->in[0])) ||
      !REQUIRE(c->scope, attrs->nsize % 2 == 1, "nsize: expected a positive odd number, got %lld",
               (long long)attrs->nsize))
    return;
  Val x = Cast(c->in[0], accumulator_dtype(dtype_of(c->in[0])));
  Val squares = sum_of_neighbours(Square(x), size_of(x) ? MIN(attrs->nsize / 2, dim_of(x, 1) - 1) : 0);
  Val norm = AddScalar(MulScalar(squares, attrs->alpha / (double)attrs->nsize), attrs->knorm);
  c->out[0] = Cast(Mul(x, Power(norm, Like(x, -attrs->beta))), dtype_of(c->in[0]));
  c->out[1] = Cast(norm, dtype_of(c->in[0]));
}

static const Op op_response_norm = {
    "LRN",
    .attrs = &response_attrs,
    .inputs = "data",
    .outputs = "output,tmp_norm",
    .arity.hidden_outputs = 1,
    .infer = infer_all_same,
    .body = response_body,
    .doc = "Local response normalisation: x / (knorm + alpha * mean square over a window of channels) ^ beta."};

OPERATORS(response_norm, &op_response_norm);
