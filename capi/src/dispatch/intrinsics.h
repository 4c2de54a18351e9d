/* The operators that the machinery itself is made of. None of them computes anything. */
#pragma once

#include "dispatch/apply.h"

/* An array filled with one number. It belongs to the graph, as a part of the formula, and is no argument of it. */
Val literal(Scope *s, const Shape *shape, DType dtype, double value);
typedef struct {
  double value;
  DType dtype;
  Shape shape;
} LiteralAttrs;
extern const Op op_literal;

/* A scalar that broadcasts against `x`: Sub(Like(y, 1), y). */
static inline Val Like(Val x, double value) { return literal(x.scope, &SCALAR_SHAPE, dtype_of(x), value); }
static inline Val ZerosLike(Val x) { return literal(x.scope, shape_of(x), dtype_of(x), 0); }
static inline Val OnesLike(Val x) { return literal(x.scope, shape_of(x), dtype_of(x), 1); }

/* The gradient of an output, or zeros if it has none. */
static inline Val gradient_of(const Backward *b, int output) {
  return present(b->out_grad[output]) ? b->out_grad[output] : ZerosLike(b->out[output]);
}

/* The same elements in another shape of the same size. */
Val Reshape(Val x, const Shape *shape);
typedef struct {
  Shape shape;
} ShapeAttrs;
extern const AttrTable shape_attrs;
extern const Op op_view;
/* The gradient rule of any operator that gives the elements of its first input another shape. */
void reshape_vjp(const Backward *b);

/* The value of `x`, with no history. */
Val Detach(Val x);
extern const Op op_detach;

/* `x`, joined to the graph of `anchor`, which gets no gradient from it. */
Val Tie(Val x, Val anchor);
extern const Op op_tie;

/* What `target` is once `value` has been written to it: it has those values, and keeps its own history. */
Val Overwritten(Val target, Val value);

/* Overwrites `target` with `value`, of the same shape and dtype; for auxiliary states. Nothing flows back through it,
 * and in a replay it does nothing. In a trace, later operators see the new value. */
void Assign(Val target, Val value);
extern const Op op_assign;
