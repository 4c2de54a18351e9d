/* Sampling grids, and images warped by them. A grid has shape (batch, 2, height, width) and holds x, then y, each
 * running from -1 at the centre of the first pixel to 1 at that of the last. */
#include "dispatch/registry.h"
#include "ops/array/joining.h"
#include "ops/array/slicing.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/linalg/matmul.h"
#include "ops/primitive/broadcast.h"
#include "ops/primitive/range.h"
#include "ops/vision/images.h"

enum { AFFINE, WARP };
enum { COORDINATES = 2, HOMOGENEOUS = 3, AFFINE_ENTRIES = COORDINATES * HOMOGENEOUS };

typedef struct {
  int transform_type, sampler_type;
  Shape target_shape;
} WarpAttrs;
#define TARGET_ATTR ATTR(WarpAttrs, target_shape, TUPLE, "(0, 0)", "The height and width of an affine grid.")

static Val from_pixels(Val pixels, int64_t size) {
  return AddScalar(MulScalar(pixels, 2 / (double)MAX(size - 1, 1)), -1);
}
static Val to_pixels(Val grid, int64_t size) { return MulScalar(AddScalar(grid, 1), (double)(size - 1) / 2); }

static Val column_numbers(Val like, int64_t width) { return Arange(like.scope, width, dtype_of(like)); }
static Val row_numbers(Val like, int64_t height) { return Reshape(column_numbers(like, height), &SHAPE(height, 1)); }

static Val affine_grid(const Call *c, int input) {
  const Shape *size = &((const WarpAttrs *)c->attrs)->target_shape;
  Val maps = c->in[input];
  int64_t batch = dim_of(maps, 0);
  if (!require_shape(c, input, &SHAPE(batch, AFFINE_ENTRIES)) || !require_plane_size(c->scope, "target_shape", size))
    return poison(c->scope);
  int64_t height = size->dim[0], width = size->dim[1];
  Val points[HOMOGENEOUS] = {BroadcastTo(from_pixels(column_numbers(maps, width), width), size),
                             BroadcastTo(from_pixels(row_numbers(maps, height), height), size),
                             BroadcastTo(Like(maps, 1), size)};
  Val grid =
      Matmul(Reshape(maps, &SHAPE(batch * COORDINATES, HOMOGENEOUS)), Stack(points, HOMOGENEOUS, 0), false, false);
  return Reshape(grid, &SHAPE(batch, COORDINATES, height, width));
}

static bool require_grid(const Call *c, int input) {
  Val grid = c->in[input];
  return require_images(c, 0) &&
         require_shape(c, input, &SHAPE(dim_of(c->in[0], 0), COORDINATES, dim_of(grid, 2), dim_of(grid, 3)));
}

static Val flow_grid(Val flow) {
  int64_t height = dim_of(flow, 2), width = dim_of(flow, 3);
  Val x = from_pixels(Add(Select(flow, 1, 0), column_numbers(flow, width)), width);
  Val y = from_pixels(Add(Select(flow, 1, 1), row_numbers(flow, height)), height);
  return Stack((Val[]){x, y}, COORDINATES, 1);
}

static Val sample_grid(Val images, Val grid) {
  return Interpolate(images, to_pixels(Select(grid, 1, 1), dim_of(images, 2)),
                     to_pixels(Select(grid, 1, 0), dim_of(images, 3)));
}

static ATTRS(
    generator_attrs, WarpAttrs,
    CHOICE_ATTR(WarpAttrs, transform_type, "affine,warp", REQUIRED,
                "Whether data has rows of 2 by 3 matrices, or is a flow of shape (batch, 2, height, width) in pixels."),
    TARGET_ATTR);

static void generator_body(const Call *c) {
  if (((const WarpAttrs *)c->attrs)->transform_type == AFFINE)
    c->out[0] = affine_grid(c, 0);
  else if (require_grid(c, 0))
    c->out[0] = flow_grid(c->in[0]);
}

static const Op op_grid_generator = {"GridGenerator",
                                     .doc = "A grid for BilinearSampler, from affine maps or an optical flow.",
                                     .attrs = &generator_attrs, .inputs = "data", .body = generator_body};

static ATTRS(sampler_attrs, WarpAttrs, IGNORED_ATTR("cudnn_off"));

static void sampler_body(const Call *c) {
  if (require_grid(c, 1)) c->out[0] = sample_grid(c->in[0], c->in[1]);
}

static const Op op_bilinear_sampler = {"BilinearSampler",
                                       .doc =
                                           "Interpolates images at a grid of shape (batch, 2, height, width), whose x "
                                           "and y run from -1 to 1. Outside, images are zero.",
                                       .attrs = &sampler_attrs, .inputs = "data,grid", .body = sampler_body};

static ATTRS(transformer_attrs, WarpAttrs, TARGET_ATTR,
             CHOICE_ATTR(WarpAttrs, transform_type, "affine", REQUIRED, "The kind of map."),
             CHOICE_ATTR(WarpAttrs, sampler_type, "bilinear", REQUIRED, "The kind of interpolation."),
             IGNORED_ATTR("cudnn_off"));

static void transformer_body(const Call *c) {
  if (require_images(c, 0) && require_shape(c, 1, &SHAPE(dim_of(c->in[0], 0), AFFINE_ENTRIES)))
    c->out[0] = sample_grid(c->in[0], affine_grid(c, 1));
}

static void transformer_infer(const Inference *i) {
  unify_input(i, 1, &SHAPE(i->in[0].ndim > 0 ? i->in[0].dim[0] : UNKNOWN, AFFINE_ENTRIES));
}

static const Op op_spatial_transformer = {
    "SpatialTransformer",        .doc = "Warps each image by the affine map in its row of loc.",
    .attrs = &transformer_attrs, .inputs = "data,loc",
    .infer = transformer_infer,  .body = transformer_body};

OPERATORS(warp, &op_grid_generator, &op_bilinear_sampler, &op_spatial_transformer);
