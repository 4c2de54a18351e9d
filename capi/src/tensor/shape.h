/* Shapes, passed and copied by value.
 *
 * Inside the library () is a scalar and 0 is a real size. UNKNOWN, as a rank or a size, appears in inference alone;
 * abi/ translates MXNet's older spelling of it. */
#pragma once

#include <string.h>

#include "base/scope.h"
#include "kernels/strided.h"

enum { UNKNOWN = -1 };

/* Small enough that a count of bytes, or the sum of a few such counts, never overflows. */
#define MAX_ELEMENTS ((int64_t)1 << 48)

typedef struct {
  int ndim;
  int64_t dim[MAX_DIMS];
} Shape;

/* SHAPE(2, 3) */
#define SHAPE(...) ((Shape){(int)(sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t)), {__VA_ARGS__}})
#define SCALAR_SHAPE ((Shape){0})
#define UNKNOWN_SHAPE ((Shape){.ndim = UNKNOWN})

/* The product of sizes [begin, end). It saturates, so it is safe on sizes that nothing has checked yet. */
static inline int64_t shape_product(const Shape *shape, int begin, int end) {
  int64_t product = 1;
  for (int axis = begin; axis < end; axis++)
    if (UNLIKELY(__builtin_mul_overflow(product, shape->dim[axis], &product))) product = INT64_MAX;
  return product;
}

static inline int64_t shape_size(const Shape *shape) { return shape_product(shape, 0, shape->ndim); }

static inline bool shape_equal(const Shape *a, const Shape *b) {
  if (a->ndim != b->ndim) return false;
  for (int axis = 0; axis < a->ndim; axis++)
    if (a->dim[axis] != b->dim[axis]) return false;
  return true;
}

/* Whether the rank and every size are known. */
bool shape_is_known(const Shape *shape);

/* Fails unless an array can have this shape. */
bool check_shape(Scope *s, const Shape *shape);

/* Turns an axis in [-ndim, ndim) into one in [0, ndim). Otherwise fails, naming `argument`, and returns 0. */
int resolve_axis(Scope *s, const char *argument, int64_t axis, int ndim);

/* These fail when the rank would pass MAX_DIMS. */
void shape_insert(Scope *s, Shape *shape, int axis, int64_t size);
static inline void shape_append(Scope *s, Shape *shape, int64_t size) { shape_insert(s, shape, shape->ndim, size); }
void shape_remove(Shape *shape, int axis);
Shape shape_reversed(Shape shape);

/* NumPy's broadcasting. False, with `result` unspecified, if the shapes do not fit. */
bool broadcast_shapes(const Shape *a, const Shape *b, Shape *result);

/* Whether an array of shape `from` can be repeated to fill `to`. */
bool broadcasts_to(const Shape *from, const Shape *to);

/* Row-major strides, in elements. */
void shape_strides(const Shape *shape, int64_t strides[MAX_DIMS]);

/* The walk that reads an array of shape `from` as if it had been broadcast to `to`. */
StridedWalk broadcast_walk(const Shape *from, const Shape *to);
/* The same for two arrays that are both broadcast. `a` takes the place of the destination. */
StridedWalk broadcast_pair_walk(const Shape *a, const Shape *b, const Shape *domain);

/* Inference: each side learns what the other knows. A conflict fails, naming `what`. */
bool unify_sizes(Scope *s, const char *what, int64_t *a, int64_t *b);
bool unify_shapes(Scope *s, const char *what, Shape *a, Shape *b);
bool unify_rank(Scope *s, const char *what, Shape *shape, int ndim);

/* "(2, 3)", for messages: shape_text(&shape).text lives until the end of the full expression. */
typedef struct {
  char text[MAX_DIMS * 22 + 4];
} ShapeText;
ShapeText shape_text(const Shape *shape);
