#include "ops/nn/dropout.h"

#include "dispatch/registry.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/primitive/draw.h"

enum { WHILE_TRAINING, ALWAYS };

typedef struct {
  double p;
  int mode;
  Shape axes;
} DropoutAttrs;
static ATTRS(dropout_attrs, DropoutAttrs,
             ATTR(DropoutAttrs, p, FLOAT, "0.5", "The probability of dropping an element."),
             CHOICE_ATTR(DropoutAttrs, mode, "training,always", "training", "When to drop."),
             ATTR(DropoutAttrs, axes, TUPLE, "()", "Axes along which all elements are dropped or kept together."),
             IGNORED_ATTR("cudnn_off"));

static void dropout_body(const Call *c) {
  const DropoutAttrs *a = c->attrs;
  Scope *s = c->scope;
  Val x = c->in[0];
  DrawAttrs mask = {DROPOUT_MASK, *shape_of(x), dtype_of(x)};
  for (int k = 0; k < a->axes.ndim; k++) mask.shape.dim[resolve_axis(s, "axes", a->axes.dim[k], ndim_of(x))] = 1;
  if (!REQUIRE(s, a->p >= 0 && a->p <= 1, "p: expected a probability, from 0 to 1, got %g", a->p) ||
      !require_float(s, "data", mask.dtype))
    return;
  if (a->p > 0 && (s->mode.training || a->mode == ALWAYS)) {
    c->out[1] = Draw(s, &mask, a->p, a->p < 1 ? 1 / (1 - a->p) : 0, NULL);
    c->out[0] = Mul(x, c->out[1]);
  } else {
    /* Prediction does not pay for an array of ones that nobody asked for. */
    c->out[1] = c->into && present(c->into[1]) ? literal(s, &mask.shape, mask.dtype, 1) : Like(x, 1);
    c->out[0] = x;
  }
}

static const Op op_dropout = {"Dropout",
                              "_npx_dropout",
                              .attrs = &dropout_attrs,
                              .inputs = "data",
                              .outputs = "output,mask",
                              .arity.hidden_outputs = 1,
                              .infer = infer_like_first,
                              .body = dropout_body,
                              .doc = "Zeroes each element with probability p, and divides the others by 1 - p."};

Val Dropout(Val x, double p) { return APPLY(&op_dropout, &(DropoutAttrs){.p = p}, x); }

OPERATORS(dropout, &op_dropout);
