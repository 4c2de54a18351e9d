/* Reductions. The builders keep the reduced axes, with size 1, so a result broadcasts against its input:
 *
 *   Sub(x, Mean(x, AXIS(1)))        Reshape(Sum(x, all_axes(x)), &SHAPE(1)) */
#pragma once

#include "dispatch/batch.h"
#include "dispatch/intrinsics.h"
#include "kernels/reduce.h"

static inline Axes all_axes(Val x) { return axis_range(0, ndim_of(x)); }
static inline Axes last_axis(Val x) { return axis_range(MAX(ndim_of(x) - 1, 0), ndim_of(x)); }

Val Sum(Val x, Axes axes);
Val Mean(Val x, Axes axes);
Val SquareSum(Val x, Axes axes);
/* NaN wins. Ties share the gradient. */
Val Max(Val x, Axes axes);
Val Min(Val x, Axes axes);

extern const Op op_sum, op_mean, op_prod, op_max, op_min;

static inline AxisSplit split_at_axis(const Shape *shape, int axis) {
  return (AxisSplit){shape_product(shape, 0, axis), axis < shape->ndim ? shape->dim[axis] : 1,
                     shape_product(shape, axis + 1, shape->ndim)};
}

/* ---- For operators that reduce ---- */

typedef struct {
  Shape axis;
  bool keepdims, exclude;
} ReduceAttrs;
extern const AttrTable reduce_attrs;

/* The attributes that name `axes`, of which there is at least one, and keep them. */
ReduceAttrs keeping_axes(Axes axes);
/* The axes that the attributes name: all of them for None or (). Fails if one does not exist or comes twice. */
Axes chosen_axes(Scope *s, const ReduceAttrs *attrs, int ndim);
Shape reduced_shape(const Shape *shape, Axes axes, bool keepdims);
/* The same by MXNet's classic rule: without `keepdims`, a result that would have no axes has shape (1,). */
Shape classic_reduced_shape(const Shape *shape, Axes axes, bool keepdims);
/* How many elements go into each result. */
int64_t reduced_count(const Shape *shape, Axes axes);
/* Fails if that is none. */
bool require_elements(Val data, Axes axes);

/* For a `shape` hook, when the attributes are ReduceAttrs. */
void shape_reduced(const Call *c, Shape *out);
/* The batch rule of such an operator. */
bool batch_reduction(const Batch *b);
/* For a rule, likewise: the output or its gradient, with the reduced axes put back. */
Val with_reduced_axes(const Backward *b, Val reduced);

/* For kernels that take any dtype: reduces in[0] into out[0], divides by `divisor`, and obeys Call.accumulate. */
void run_reduction(const Call *c, Reduction reduction, Axes axes, int64_t divisor);
