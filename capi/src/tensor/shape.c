#include "tensor/shape.h"

#include <stdio.h>

bool shape_is_known(const Shape *shape) {
  for (int axis = 0; axis < shape->ndim; axis++)
    if (shape->dim[axis] < 0) return false;
  return shape->ndim >= 0;
}

/* Zero sizes are left out of the product, so that strides cannot overflow either. */
bool check_shape(Scope *s, const Shape *shape) {
  int64_t span = 1;
  bool fits = true, known = shape->ndim >= 0;
  for (int axis = 0; axis < shape->ndim; axis++) {
    known &= shape->dim[axis] >= 0;
    fits &= !__builtin_mul_overflow(span, MAX(shape->dim[axis], 1), &span);
  }
  return REQUIRE(s, known, "shape: expected sizes of 0 or more, got %s", shape_text(shape).text) &&
         REQUIRE(s, fits && span <= MAX_ELEMENTS, "shape: expected at most 2^48 elements, got %s",
                 shape_text(shape).text);
}

int resolve_axis(Scope *s, const char *argument, int64_t axis, int ndim) {
  if (!REQUIRE(s, axis >= -ndim && axis < ndim, "%s: expected an axis from %d to %d, got %lld", argument, -ndim,
               ndim - 1, (long long)axis))
    return 0;
  return (int)(axis < 0 ? axis + ndim : axis);
}

void shape_insert(Scope *s, Shape *shape, int axis, int64_t size) {
  if (!REQUIRE(s, shape->ndim < MAX_DIMS, "expected at most %d dimensions, got more", MAX_DIMS)) return;
  for (int moved = shape->ndim++; moved > axis; moved--) shape->dim[moved] = shape->dim[moved - 1];
  shape->dim[axis] = size;
}

void shape_remove(Shape *shape, int axis) {
  if (axis >= shape->ndim) return;
  for (shape->ndim--; axis < shape->ndim; axis++) shape->dim[axis] = shape->dim[axis + 1];
}

Shape shape_reversed(Shape shape) {
  Shape result = shape;
  for (int axis = 0; axis < shape.ndim; axis++) result.dim[axis] = shape.dim[shape.ndim - 1 - axis];
  return result;
}

bool broadcast_shapes(const Shape *a, const Shape *b, Shape *result) {
  const Shape *shorter = a->ndim < b->ndim ? a : b;
  Shape joined = a->ndim < b->ndim ? *b : *a;
  for (int axis = 0; axis < shorter->ndim; axis++) {
    int64_t size = shorter->dim[axis], *target = &joined.dim[axis + joined.ndim - shorter->ndim];
    if (*target == 1)
      *target = size;
    else if (size != 1 && size != *target)
      return false;
  }
  *result = joined;
  return true;
}

bool broadcasts_to(const Shape *from, const Shape *to) {
  Shape joined;
  return broadcast_shapes(from, to, &joined) && shape_equal(&joined, to);
}

void shape_strides(const Shape *shape, int64_t strides[MAX_DIMS]) {
  int64_t stride = 1;
  for (int axis = shape->ndim - 1; axis >= 0; axis--) {
    strides[axis] = stride;
    stride *= shape->dim[axis];
  }
}

static void broadcast_strides(const Shape *from, int ndim, int64_t *strides) {
  int64_t stride = 1;
  for (int axis = ndim - 1, source = from->ndim - 1; axis >= 0; axis--, source--) {
    if (source < 0 || from->dim[source] == 1) continue;
    strides[axis] = stride;
    stride *= from->dim[source];
  }
}

StridedWalk broadcast_pair_walk(const Shape *a, const Shape *b, const Shape *domain) {
  StridedWalk walk = {.ndim = domain->ndim};
  for (int axis = 0; axis < domain->ndim; axis++) walk.extent[axis] = domain->dim[axis];
  broadcast_strides(a, domain->ndim, walk.to_stride);
  broadcast_strides(b, domain->ndim, walk.from_stride);
  simplify_walk(&walk);
  return walk;
}

StridedWalk broadcast_walk(const Shape *from, const Shape *to) { return broadcast_pair_walk(to, from, to); }

bool unify_sizes(Scope *s, const char *what, int64_t *a, int64_t *b) {
  if (*a == UNKNOWN) *a = *b;
  if (*b == UNKNOWN) *b = *a;
  return REQUIRE(s, *a == *b, "%s: expected size %lld, got %lld", what, (long long)*b, (long long)*a);
}

bool unify_shapes(Scope *s, const char *what, Shape *a, Shape *b) {
  if (a->ndim == UNKNOWN) *a = *b;
  if (b->ndim == UNKNOWN) *b = *a;
  bool agree = a->ndim == b->ndim;
  for (int axis = 0; agree && axis < a->ndim; axis++)
    agree = a->dim[axis] == b->dim[axis] || a->dim[axis] == UNKNOWN || b->dim[axis] == UNKNOWN;
  /* MXNet's clients recognise this error by its first two words. */
  if (!REQUIRE(s, agree, "Shape inconsistent for %s: expected shape %s, got %s", what, shape_text(b).text,
               shape_text(a).text))
    return false;
  for (int axis = 0; axis < a->ndim; axis++) unify_sizes(s, what, &a->dim[axis], &b->dim[axis]);
  return true;
}

bool unify_rank(Scope *s, const char *what, Shape *shape, int ndim) {
  if (shape->ndim == UNKNOWN)
    for (shape->ndim = 0; shape->ndim < ndim; shape->ndim++) shape->dim[shape->ndim] = UNKNOWN;
  return REQUIRE(s, shape->ndim == ndim, "%s: expected %d dimensions, got shape %s", what, ndim,
                 shape_text(shape).text);
}

ShapeText shape_text(const Shape *shape) {
  if (shape->ndim < 0) return (ShapeText){"None"};
  ShapeText out = {"("};
  size_t used = 1;
  for (int axis = 0; axis < shape->ndim; axis++)
    used += (size_t)snprintf(out.text + used, sizeof out.text - used, axis ? ", %lld" : "%lld",
                             (long long)shape->dim[axis]);
  snprintf(out.text + used, sizeof out.text - used, shape->ndim == 1 ? ",)" : ")");
  return out;
}
