/* Operators that pass their input on, and change its gradient on the way back. */
#include "dispatch/batch.h"
#include "dispatch/registry.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/nn/batch_norm.h"
#include "ops/primitive/copy.h"
#include "ops/primitive/reduction.h"

enum { DATA };

typedef struct {
  double scalar;
} MultiplierAttrs;
static ATTRS(multiplier_attrs, MultiplierAttrs, ATTR(MultiplierAttrs, scalar, FLOAT, "1", "Multiplies the gradient."),
             IGNORED_ATTR("is_int"));

static void multiplier_vjp(const Backward *b) {
  b->in_grad[DATA] = MulScalar(b->out_grad[0], ((const MultiplierAttrs *)b->attrs)->scalar);
}

static const Op op_gradient_multiplier = {"_contrib_gradientmultiplier",
                                          .attrs = &multiplier_attrs,
                                          PASSES_DATA_ON,
                                          .view = whole_view,
                                          .vjp = multiplier_vjp,
                                          .batch = batch_passing_on,
                                          .gradient.takes_compact = true,
                                          .doc = "The input, whose gradient is multiplied by a number."};

enum { SHIFT = 1 };

static void shift_shape(const Call *c, Shape *out) {
  require_rank(c, DATA, 2, 2);
  require_shape(c, SHIFT, &SHAPE(dim_of(c->in[DATA], 1)));
  shape_like_first(c, out);
}

static void shift_vjp(const Backward *b) { b->in_grad[DATA] = Add(b->out_grad[0], Detach(b->in[SHIFT])); }

static const Op op_shift_gradient = {"_shift_gradient",
                                     .inputs = "data,shift",
                                     .shape = shift_shape,
                                     .view = whole_view,
                                     .vjp = shift_vjp,
                                     .saves = {.inputs = AT(SHIFT)},
                                     .gradient.never_for = AT(SHIFT),
                                     .doc = "A matrix, to each row of whose gradient a vector is added."};

typedef struct {
  double sparseness_target, penalty, momentum;
} SparsenessAttrs;
static ATTRS(sparseness_attrs, SparsenessAttrs,
             ATTR(SparsenessAttrs, sparseness_target, FLOAT, "0.1", "The mean activation to aim for."),
             ATTR(SparsenessAttrs, penalty, FLOAT, "0.001", "The weight of the penalty."),
             ATTR(SparsenessAttrs, momentum, FLOAT, "0.9", "The share of the old value in the updated average."));

enum { MOVING_AVERAGE = 1 };

static void sparseness_body(const Call *c) {
  const SparsenessAttrs *attrs = c->attrs;
  Val x = c->in[DATA], average = c->in[MOVING_AVERAGE];
  if (!require_rank(c, DATA, 2, 2) || !require_shape(c, MOVING_AVERAGE, &SHAPE(dim_of(x, 1))) ||
      !check_destination(c, 0, shape_of(x), dtype_of(x)))
    return;
  if (c->scope->mode.training && size_of(x) > 0)
    average = update_moving_average(average, Reshape(Mean(x, AXIS(0)), shape_of(average)), attrs->momentum);
  double target = attrs->sparseness_target;
  Val slope = Sub(Div(Like(x, 1 - target), Sub(Like(x, 1), average)), Div(Like(x, target), average));
  c->out[0] = APPLY(&op_shift_gradient, NULL, x, MulScalar(slope, attrs->penalty));
}

static void sparseness_infer(const Inference *i) {
  infer_like_first(i);
  if (i->in[DATA].ndim == 2) unify_input(i, MOVING_AVERAGE, &SHAPE(i->in[DATA].dim[1]));
}

static const Op op_sparseness = {
    "IdentityAttachKLSparseReg",
    .attrs = &sparseness_attrs,
    .inputs = "data,moving_avg",
    .infer = sparseness_infer,
    .body = sparseness_body,
    .effects.mutates = AT(MOVING_AVERAGE),
    .doc =
        "The input, whose gradient gains a penalty on each unit's moving mean activation: its Kullback-Leibler "
        "divergence from the target. Training updates that mean."};

OPERATORS(gradient_edits, &op_gradient_multiplier, &op_shift_gradient, &op_sparseness);
