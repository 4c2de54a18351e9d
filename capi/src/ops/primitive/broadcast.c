#include "ops/primitive/broadcast.h"

#include "dispatch/forward.h"
#include "dispatch/registry.h"
#include "ops/primitive/batching.h"
#include "ops/primitive/reduction.h"

static void require_broadcast(Scope *s, const Shape *small, const Shape *large) {
  if (check_shape(s, small) && check_shape(s, large) && !broadcasts_to(small, large))
    fail(s, "shape: expected %s to broadcast to %s", shape_text(small).text, shape_text(large).text);
}

static int64_t view_if_same_size(const Call *c) {
  return shape_size(&((const ShapeAttrs *)c->attrs)->shape) == size_of(c->in[0]) ? 0 : NOT_A_VIEW;
}

static void expand_shape(const Call *c, Shape *out) {
  out[0] = ((const ShapeAttrs *)c->attrs)->shape;
  require_broadcast(c->scope, shape_of(c->in[0]), &out[0]);
}

static void expand_kernel(const Call *c) {
  Val x = c->in[0], y = c->out[0];
  copy_strided(broadcast_walk(shape_of(x), shape_of(y)), data_of(y), data_of(x), dtype_of(x));
}

static bool expand_batch(const Batch *b) {
  Shape shape = stacked_shape(b->scope, b->size, shape_of(b->item_out[0]));
  b->out[0] = BroadcastTo(Aligned(b, 0, ndim_of(b->item_out[0])), &shape);
  return true;
}

const Op op_expand = {"_expand",
                      .attrs = &shape_attrs,
                      .inputs = "data",
                      .shape = expand_shape,
                      .view = view_if_same_size,
                      .kernel = expand_kernel,
                      .dtypes.kernel = ANY_DTYPE,
                      .vjp = identity_vjp,
                      .batch = expand_batch,
                      .jvp = linear_jvp,
                      .doc = "Broadcasts to exactly the given shape."};

static void sum_to_shape(const Call *c, Shape *out) {
  out[0] = ((const ShapeAttrs *)c->attrs)->shape;
  require_broadcast(c->scope, &out[0], shape_of(c->in[0]));
}

static void sum_to_kernel(const Call *c) {
  int ndim = ndim_of(c->in[0]);
  Axes axes = 0;
  for (int axis = 0; axis < ndim; axis++)
    if (dim_of(c->out[0], axis - ndim) == 1) axes |= AXIS(axis);
  run_reduction(c, REDUCE_SUM, axes, 1);
}

static bool sum_to_batch(const Batch *b) {
  Shape shape = *shape_of(b->item_out[0]);
  while (shape.ndim < ndim_of(b->item_in[0])) shape_insert(b->scope, &shape, 0, 1);
  shape_insert(b->scope, &shape, 0, b->size);
  b->out[0] = SumTo(b->in[0], &shape);
  return true;
}

const Op op_sum_to = {"_sum_to",
                      .attrs = &shape_attrs,
                      .inputs = "data",
                      .shape = sum_to_shape,
                      .kernel = sum_to_kernel,
                      .dtypes.kernel = ANY_DTYPE,
                      .shortcuts.accumulates = true,
                      .vjp = identity_vjp,
                      .batch = sum_to_batch,
                      .jvp = linear_jvp,
                      .gradient.takes_compact = true,
                      .doc = "Sums over the axes along which the given shape broadcasts to the input."};

Val BroadcastTo(Val x, const Shape *shape) {
  return shape_equal(shape_of(x), shape) ? x : APPLY(&op_expand, &(ShapeAttrs){*shape}, x);
}

Val SumTo(Val x, const Shape *shape) {
  return shape_size(shape) == size_of(x) ? Reshape(x, shape) : APPLY(&op_sum_to, &(ShapeAttrs){*shape}, x);
}

OPERATORS(broadcast, &op_expand, &op_sum_to);
