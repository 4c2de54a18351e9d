/* Padding and cropping. */
#include "ops/array/padding.h"

#include "dispatch/registry.h"
#include "ops/array/indexing.h"
#include "ops/array/joining.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/elementwise/remainder.h"
#include "ops/elementwise/where.h"
#include "ops/primitive/range.h"

Window padded_interior(Scope *s, const Shape *inner, const Shape *before, const Shape *after) {
  Shape whole = *inner;
  for (int axis = 0; axis < whole.ndim; axis++) whole.dim[axis] += before->dim[axis] + after->dim[axis];
  if (!check_shape(s, &whole)) return whole_window(&SCALAR_SHAPE);
  Window window = whole_window(&whole);
  for (int axis = 0; axis < whole.ndim; axis++) narrow_window(&window, axis, before->dim[axis], inner->dim[axis], 1);
  return window;
}

Val Pad(Val x, const Shape *before, const Shape *after, double value) {
  Window window = padded_interior(x.scope, shape_of(x), before, after);
  return shape_equal(&window.whole, shape_of(x)) ? x : Embed(x, &window, value);
}

/* Take() clips positions, which is what repeats the edge. */
Val Extend(Val x, int axis, int64_t before, int64_t after, MarginRule rule) {
  int64_t size = dim_of(x, axis);
  Val positions = AddScalar(Arange(x.scope, before + size + after, INT64), (double)-before);
  if (rule == MARGIN_EDGE || size == 1) return Take(x, positions, axis);
  double period = (double)(rule == MARGIN_WRAP ? size : rule == MARGIN_REFLECT ? 2 * size - 2 : 2 * size);
  Val phase = Mod(positions, Like(positions, period));
  if (rule != MARGIN_WRAP) phase = Minimum(phase, Sub(Like(phase, period - (rule == MARGIN_SYMMETRIC)), phase));
  return Take(x, phase, axis);
}

enum { PAD_CONSTANT, PAD_EDGE, PAD_REFLECT };

typedef struct {
  int mode;
  Shape pad_width;
  double constant_value;
} PadAttrs;
static ATTRS(pad_attrs, PadAttrs,
             CHOICE_ATTR(PadAttrs, mode, "constant,edge,reflect", REQUIRED,
                         "Pad with a number, with the outermost element, or with the mirror image about it."),
             ATTR(PadAttrs, pad_width, TUPLE, REQUIRED, "For each axis, the width before it and the width after it."),
             ATTR(PadAttrs, constant_value, FLOAT, "0", "The number for mode constant."));

typedef struct {
  Shape before, after;
} Margins;

static Margins checked_margins(const Call *c) {
  const PadAttrs *a = c->attrs;
  Val x = c->in[0];
  Margins m = {{.ndim = ndim_of(x)}, {.ndim = ndim_of(x)}};
  if (!REQUIRE(c->scope, a->pad_width.ndim == 2 * ndim_of(x) && shape_is_known(&a->pad_width),
               "pad_width: expected two widths of 0 or more for each axis of %s, got %s", shape_text(shape_of(x)).text,
               shape_text(&a->pad_width).text))
    return m;
  for (int k = 0; k < a->pad_width.ndim; k++) {
    int64_t width = a->pad_width.dim[k], size = dim_of(x, k / 2);
    (k % 2 ? &m.after : &m.before)->dim[k / 2] = width;
    if (width > 0 && a->mode != PAD_CONSTANT && size <= (a->mode == PAD_REFLECT ? width : 0))
      fail(c->scope, "pad_width: expected a width that the %lld positions of axis %d can fill, got %lld",
           (long long)size, k / 2, (long long)width);
  }
  return m;
}

/* The part of `inner` that a border repeats. */
static Window border_source(Window inner, int axis, int64_t width, bool at_end, int mode) {
  int64_t size = inner.extent.dim[axis];
  if (mode == PAD_REFLECT)
    narrow_window(&inner, axis, at_end ? size - 2 : width, width, -1);
  else
    narrow_window(&inner, axis, at_end ? size - 1 : 0, width, 0);
  return inner;
}

static void pad_body(const Call *c) {
  const PadAttrs *a = c->attrs;
  Margins m = checked_margins(c);
  if (c->scope->failed) return;
  Val x = a->mode == PAD_CONSTANT ? Pad(c->in[0], &m.before, &m.after, a->constant_value) : c->in[0];
  for (int axis = m.before.ndim - 1; axis >= 0 && a->mode != PAD_CONSTANT && !c->scope->failed; axis--) {
    Window all = whole_window(shape_of(x));
    Window start = border_source(all, axis, m.before.dim[axis], false, a->mode),
           end = border_source(all, axis, m.after.dim[axis], true, a->mode);
    Val parts[3];
    int count = 0;
    if (m.before.dim[axis] > 0) parts[count++] = ReadWindow(x, &start);
    parts[count++] = x;
    if (m.after.dim[axis] > 0) parts[count++] = ReadWindow(x, &end);
    x = Concat(parts, count, axis);
  }
  c->out[0] = x;
}

static void pad_shape(const Call *c, Shape *out) {
  Margins m = checked_margins(c);
  out[0] = padded_interior(c->scope, shape_of(c->in[0]), &m.before, &m.after).whole;
}

/* Grows the filled part of the result by one axis at a time. */
static void pad_kernel(const Call *c) {
  const PadAttrs *a = c->attrs;
  Margins m = checked_margins(c);
  Val y = c->out[0];
  Window filled = padded_interior(c->scope, shape_of(c->in[0]), &m.before, &m.after);
  if (a->mode == PAD_CONSTANT) fill_around_window(y, &filled, a->constant_value);
  write_window(y, &filled, c->in[0]);
  for (int axis = m.before.ndim - 1; axis >= 0 && a->mode != PAD_CONSTANT; axis--) {
    for (int at_end = 0; at_end <= 1; at_end++) {
      int64_t width = (at_end ? &m.after : &m.before)->dim[axis];
      Window source = border_source(filled, axis, width, at_end, a->mode), border = filled;
      narrow_window(&border, axis, at_end ? filled.extent.dim[axis] : -width, width, 1);
      copy_within(y, &border, &source);
    }
    narrow_window(&filled, axis, -m.before.dim[axis], dim_of(y, axis), 1);
  }
}

static const Op op_pad = {"Pad",
                          "pad",
                          .attrs = &pad_attrs,
                          .inputs = "data",
                          .shape = pad_shape,
                          .kernel = pad_kernel,
                          .dtypes.kernel = ANY_DTYPE,
                          .body = pad_body,
                          .doc = "Adds a border around an array."};

typedef struct {
  int64_t num_args;
  Shape offset, h_w;
  bool center_crop;
} CropAttrs;
static ATTRS(crop_attrs, CropAttrs, ATTR(CropAttrs, num_args, INT, "0", "1, or 2 if a second input gives the size."),
             ATTR(CropAttrs, offset, TUPLE, "(0, 0)", "The first row and column to keep."),
             ATTR(CropAttrs, h_w, TUPLE, "(0, 0)", "The height and width to keep."),
             ATTR(CropAttrs, center_crop, BOOL, "False", "Keep the middle, whatever the offset."));

enum { IMAGE_RANK = 4, FIRST_SPATIAL_AXIS = 2 };

static void crop_body(const Call *c) {
  Scope *s = c->scope;
  const CropAttrs *a = c->attrs;
  Val x = c->in[0];
  if (!REQUIRE(s, c->num_in <= 2, "expected 1 or 2 inputs, got %d", c->num_in) ||
      !require_rank(c, 0, IMAGE_RANK, IMAGE_RANK) || !require_rank(c, c->num_in - 1, IMAGE_RANK, IMAGE_RANK) ||
      !REQUIRE(s, a->offset.ndim == 2 && a->h_w.ndim == 2, "offset and h_w: expected two entries each, got %s and %s",
               shape_text(&a->offset).text, shape_text(&a->h_w).text))
    return;
  Window window = whole_window(shape_of(x));
  for (int axis = FIRST_SPATIAL_AXIS, k = 0; axis < IMAGE_RANK; axis++, k++) {
    int64_t size = dim_of(x, axis), kept = c->num_in == 2 ? dim_of(c->in[1], axis) : a->h_w.dim[k];
    int64_t first = a->center_crop ? (size - kept) / 2 : a->offset.dim[k];
    if (REQUIRE(s, kept > 0 && first >= 0 && first + kept <= size,
                "expected a crop within the %lld positions of axis %d, got %lld from %lld on", (long long)size, axis,
                (long long)kept, (long long)first))
      narrow_window(&window, axis, first, kept, 1);
  }
  c->out[0] = ReadWindow(c->num_in == 2 ? Tie(x, c->in[1]) : x, &window);
}

static const Op op_crop = {"Crop",
                           .attrs = &crop_attrs,
                           .inputs = "data",
                           .arity.variadic = true,
                           .dtypes.free_inputs = AT(1),
                           .body = crop_body,
                           .doc = "Cuts a rectangle out of (N, C, H, W) images."};

OPERATORS(padding, &op_pad, &op_crop);
