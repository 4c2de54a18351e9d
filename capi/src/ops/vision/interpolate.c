/* Bilinear interpolation at given points. With its slopes and their adjoints it is closed under differentiation. */
#include "base/parallel.h"
#include "dispatch/registry.h"
#include "kernels/resample.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/primitive/reduction.h"
#include "ops/vision/images.h"

enum { VALUES, ROWS, COLUMNS, NANOSECONDS_PER_VALUE = 2 };

typedef struct {
  bool slope_y, slope_x;
  Shape size;
} InterpolateAttrs;

static ATTRS(interpolate_attrs, InterpolateAttrs, ATTR(InterpolateAttrs, slope_y, BOOL, "False", "Differentiate by y."),
             ATTR(InterpolateAttrs, slope_x, BOOL, "False", "Differentiate by x."),
             ATTR(InterpolateAttrs, size, TUPLE, "()", "For the adjoint, the images' height and width."));

static const Op op_interpolate, op_interpolate_adjoint;

static Shape values_shape(const Call *c) {
  Shape shape = *shape_of(c->in[ROWS]);
  if (!require_rank(c, ROWS, 1, MAX_DIMS - 1)) return shape;
  shape.dim[0] = dim_of(c->in[VALUES], 0);
  if (require_shape(c, ROWS, &shape) && require_shape(c, COLUMNS, &shape))
    shape_insert(c->scope, &shape, 1, dim_of(c->in[VALUES], 1));
  return shape;
}

static void interpolate_shape(const Call *c, Shape *out) {
  Val images = c->in[VALUES];
  if (require_rank(c, VALUES, 4, 4) &&
      require_plane_size(c->scope, "data", &SHAPE(dim_of(images, 2), dim_of(images, 3))))
    *out = values_shape(c);
}

static void adjoint_shape(const Call *c, Shape *out) {
  const Shape *size = &((const InterpolateAttrs *)c->attrs)->size, expected = values_shape(c);
  if (require_shape(c, VALUES, &expected) && require_plane_size(c->scope, "size", size))
    *out = SHAPE(expected.dim[0], expected.dim[1], size->dim[0], size->dim[1]);
}

static void interpolate_planes(void *context, int64_t begin, int64_t end, int worker UNUSED) {
  const Call *c = context;
  const InterpolateAttrs *a = c->attrs;
  bool adjoint = c->op == &op_interpolate_adjoint;
  Val images = adjoint ? c->out[0] : c->in[VALUES], values = adjoint ? c->in[VALUES] : c->out[0];
  int64_t channels = dim_of(images, 1), height = dim_of(images, 2), width = dim_of(images, 3);
  int64_t count = size_of(c->in[ROWS]) / dim_of(images, 0);
  while (begin < end) {
    int64_t image = begin / channels;
    Points points = {
        MIN(end, (image + 1) * channels) - begin,  height,     width,     count, element_at(c->in[ROWS], image * count),
        element_at(c->in[COLUMNS], image * count), a->slope_y, a->slope_x};
    resample_kernels(dtype_of(images))
        ->interpolate(&points, element_at(images, begin * height * width), element_at(values, begin * count), adjoint);
    begin += points.channels;
  }
}

static void interpolate_kernel(const Call *c) {
  Val out = c->out[0];
  bool adjoint = c->op == &op_interpolate_adjoint;
  if (adjoint) memset(data_of(out), 0, bytes_of(out));
  int workers = parallel_workers((double)size_of(adjoint ? c->in[VALUES] : out) * NANOSECONDS_PER_VALUE);
  parallel_for(workers, dim_of(out, 0) * dim_of(out, 1), interpolate_planes, (void *)c);
}

static Val coordinate_gradient(const Backward *b, Val images, Val values, InterpolateAttrs slopes) {
  Val slope = APPLY(&op_interpolate, &slopes, images, b->in[ROWS], b->in[COLUMNS]);
  return Reshape(Sum(Mul(slope, values), AXIS(1)), shape_of(b->in[ROWS]));
}

/* Interpolation is linear along each axis, so a second slope along one is zero. */
static void interpolate_vjp(const Backward *b) {
  InterpolateAttrs a = *(const InterpolateAttrs *)b->attrs;
  bool adjoint = b->op == &op_interpolate_adjoint;
  Val g = b->out_grad[0], images = adjoint ? g : b->in[VALUES], values = adjoint ? b->in[VALUES] : g;
  a.size = SHAPE(dim_of(images, 2), dim_of(images, 3));
  if (b->wanted[VALUES])
    apply_as_gradient(b, VALUES, adjoint ? &op_interpolate : &op_interpolate_adjoint, &a,
                      (Val[]){g, b->in[ROWS], b->in[COLUMNS]}, b->num_in);
  if (b->wanted[ROWS] && !a.slope_y)
    b->in_grad[ROWS] =
        coordinate_gradient(b, images, values, (InterpolateAttrs){.slope_y = true, .slope_x = a.slope_x});
  if (b->wanted[COLUMNS] && !a.slope_x)
    b->in_grad[COLUMNS] =
        coordinate_gradient(b, images, values, (InterpolateAttrs){.slope_y = a.slope_y, .slope_x = true});
}

#define INTERPOLATION                                                                                      \
  .attrs = &interpolate_attrs, .inputs = "data,y,x", .kernel = interpolate_kernel, .vjp = interpolate_vjp, \
  .saves = {.inputs = ALL_POSITIONS}

static const Op op_interpolate = {"_interpolate",
                                  .doc = "Bilinear interpolation at pixel coordinates, with zeros outside.",
                                  INTERPOLATION, .shape = interpolate_shape};
static const Op op_interpolate_adjoint = {"_interpolate_adjoint", .doc = "The gradient of _interpolate by its images.",
                                          INTERPOLATION, .shape = adjoint_shape};

Val Interpolate(Val images, Val y, Val x) { return APPLY(&op_interpolate, &(InterpolateAttrs){0}, images, y, x); }

OPERATORS(interpolate, &op_interpolate, &op_interpolate_adjoint);
