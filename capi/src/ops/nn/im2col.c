/* Unfolding images into patches, and folding them back. */
#include "dispatch/registry.h"
#include "ops/array/padding.h"

enum { FIRST_SPATIAL_AXIS = 2, MAX_SPATIAL_AXES = (MAX_DIMS - FIRST_SPATIAL_AXIS) / 2 };

typedef struct {
  Shape output_size, kernel, stride, dilate, pad;
} PatchAttrs;
#define PATCH_ATTRS                                                                                  \
  ATTR(PatchAttrs, kernel, TUPLE, REQUIRED, "The size of a patch."),                                 \
      ATTR(PatchAttrs, stride, TUPLE, "()", "The distance between patches; 1 by default."),          \
      ATTR(PatchAttrs, dilate, TUPLE, "()", "The distance between a patch's pixels; 1 by default."), \
      ATTR(PatchAttrs, pad, TUPLE, "()", "The zeros on each side of the image; none by default.")
static ATTRS(im2col_attrs, PatchAttrs, PATCH_ATTRS);
static ATTRS(col2im_attrs, PatchAttrs, ATTR(PatchAttrs, output_size, TUPLE, REQUIRED, "The size of an image."),
             PATCH_ATTRS);

/* An entry of a list that has one per spatial axis, or none to give each the least value. */
static int64_t setting(Scope *s, const char *name, const Shape *list, int count, int k, int64_t least) {
  bool valid =
      REQUIRE(s, list->ndim <= 0 || (list->ndim == count && list->dim[k] >= least),
              "%s: expected %d entries of %lld or more, got %s", name, count, (long long)least, shape_text(list).text);
  return valid && list->ndim > 0 ? list->dim[k] : least;
}

typedef struct {
  Shape margins, columns;
  Window image, patches; /* both within the padded images; the second as (N, C, kernel..., positions...) */
} Unfolding;

static Unfolding plan_unfolding(Scope *s, const Shape *images, const PatchAttrs *a) {
  int count = a->kernel.ndim, ndim = images->ndim;
  Unfolding u = {.margins = {.ndim = ndim}};
  if (!check_shape(s, images) ||
      !REQUIRE(s, count >= 1 && count <= MAX_SPATIAL_AXES && ndim == FIRST_SPATIAL_AXIS + count,
               "kernel: expected a size for each of the 1 to %d spatial axes of %s, got %s", MAX_SPATIAL_AXES,
               shape_text(images).text, shape_text(&a->kernel).text))
    return u;
  for (int k = 0; k < count; k++) u.margins.dim[FIRST_SPATIAL_AXIS + k] = setting(s, "pad", &a->pad, count, k, 0);
  u.image = padded_interior(s, images, &u.margins, &u.margins);
  u.patches = whole_window(&u.image.whole);
  for (int k = 0, axis = FIRST_SPATIAL_AXIS; k < count; k++, axis++) {
    int64_t side = setting(s, "kernel", &a->kernel, count, k, 1),
            stride = setting(s, "stride", &a->stride, count, k, 1);
    int64_t dilate = setting(s, "dilate", &a->dilate, count, k, 1);
    int64_t size = u.image.whole.dim[axis], reach = shape_size(&SHAPE(side - 1, dilate));
    if (!REQUIRE(s, reach < size, "kernel: expected a patch that fits the padded shape %s, got %s",
                 shape_text(&u.image.whole).text, shape_text(&a->kernel).text))
      return u;
    shape_append(s, &u.patches.extent, size);
    shape_append(s, &u.patches.stride, u.patches.stride.dim[axis]);
    narrow_window(&u.patches, axis, 0, side, dilate);
    narrow_window(&u.patches, ndim + k, 0, (size - 1 - reach) / stride + 1, stride);
  }
  const Shape *extent = &u.patches.extent;
  u.columns = SHAPE(extent->dim[0], shape_product(extent, 1, ndim), shape_product(extent, ndim, extent->ndim));
  return u;
}

static void im2col_body(const Call *c) {
  Unfolding u = plan_unfolding(c->scope, shape_of(c->in[0]), c->attrs);
  c->out[0] = Reshape(ReadWindow(Pad(c->in[0], &u.margins, &u.margins, 0), &u.patches), &u.columns);
}

static void col2im_body(const Call *c) {
  Scope *s = c->scope;
  const PatchAttrs *a = c->attrs;
  Shape images = SHAPE(dim_of(c->in[0], 0), dim_of(c->in[0], 1) / MAX(shape_size(&a->kernel), 1));
  for (int k = 0; k < a->output_size.ndim; k++) shape_append(s, &images, a->output_size.dim[k]);
  Unfolding u = plan_unfolding(s, &images, a);
  if (require_shape(c, 0, &u.columns)) c->out[0] = ReadWindow(Embed(c->in[0], &u.patches, 0), &u.image);
}

static const Op op_im2col = {"im2col", .attrs = &im2col_attrs, .inputs = "data", .body = im2col_body,
                             .doc = "The patches of images as columns: (N, C * patch size, number of patches)."};
static const Op op_col2im = {"col2im", .attrs = &col2im_attrs, .inputs = "data", .body = col2im_body,
                             .doc = "Adds the columns of im2col back into images."};

OPERATORS(im2col, &op_im2col, &op_col2im);
