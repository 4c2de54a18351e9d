/* The geometry of bounding boxes. */
#include "ops/vision/boxes.h"

#include "dispatch/registry.h"
#include "ops/array/indexing.h"
#include "ops/array/joining.h"
#include "ops/array/reshape.h"
#include "ops/array/slicing.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/elementwise/comparison.h"
#include "ops/elementwise/exponential.h"
#include "ops/elementwise/where.h"
#include "ops/primitive/broadcast.h"
#include "ops/primitive/copy.h"
#include "ops/primitive/range.h"

/* Two corners, or a centre and a size. */
typedef struct {
  Val first, second;
} Halves;

static Halves halves_of(Val boxes) { return (Halves){SliceAxis(boxes, -1, 0, 2), SliceAxis(boxes, -1, 2, BOX_FIELDS)}; }
static Val joined(Val first, Val second) { return Concat((Val[]){first, second}, 2, -1); }

Val ConvertBoxes(Val boxes, BoxFormat from, BoxFormat to) {
  if (from == to) return boxes;
  Halves h = halves_of(boxes);
  if (to == BOX_CENTER) return joined(MulScalar(Add(h.first, h.second), 0.5), Sub(h.second, h.first));
  Val radius = MulScalar(h.second, 0.5);
  return joined(Sub(h.first, radius), Add(h.first, radius));
}

/* The anchors are in center form. */
static Val decoded(Val offsets, Val anchors, const double scales[BOX_FIELDS], double bound) {
  Val factors[BOX_FIELDS];
  for (int k = 0; k < BOX_FIELDS; k++) factors[k] = Like(offsets, scales[k]);
  Halves move = halves_of(Mul(offsets, Stack(factors, BOX_FIELDS, 0))), anchor = halves_of(anchors);
  Val growth = Exp(bound > 0 ? Minimum(move.second, Like(offsets, bound)) : move.second);
  return ConvertBoxes(joined(Add(Mul(move.first, anchor.second), anchor.first), Mul(growth, anchor.second)), BOX_CENTER,
                      BOX_CORNER);
}

typedef struct {
  int format;
  double scales[BOX_FIELDS], clip;
} BoxAttrs;

static bool require_boxes(const Call *c, int input) {
  Shape expected = *shape_of(c->in[input]);
  if (!require_rank(c, input, 1, MAX_DIMS)) return false;
  expected.dim[expected.ndim - 1] = BOX_FIELDS;
  return require_shape(c, input, &expected);
}

static Halves corners_of(Val boxes, BoxFormat format) {
  return halves_of(ConvertBoxes(Reshape(boxes, &SHAPE(size_of(boxes) / BOX_FIELDS, BOX_FIELDS)), format, BOX_CORNER));
}

static Val area_of(Halves corners) {
  Val sides = Sub(corners.second, corners.first);
  return Mul(Select(sides, 1, 0), Select(sides, 1, 1));
}

static Val shared_length(Halves a, Halves b, int axis) {
  Val end = Minimum(SliceAxis(a.second, 1, axis, axis + 1), Select(b.second, 1, axis));
  Val begin = Maximum(SliceAxis(a.first, 1, axis, axis + 1), Select(b.first, 1, axis));
  return Maximum(Like(end, 0), Sub(end, begin));
}

static void iou_body(const Call *c) {
  if (!require_boxes(c, 0) || !require_boxes(c, 1)) return;
  Shape shape = SCALAR_SHAPE;
  for (int k = 0; k < 2; k++)
    for (int axis = 0; axis < ndim_of(c->in[k]) - 1; axis++) shape_append(c->scope, &shape, dim_of(c->in[k], axis));
  BoxFormat format = ((const BoxAttrs *)c->attrs)->format;
  Halves a = corners_of(c->in[0], format), b = corners_of(c->in[1], format);
  Val both = Mul(shared_length(a, b, 0), shared_length(a, b, 1));
  Val either = Sub(Add(ExpandDims(area_of(a), 1), area_of(b)), both);
  c->out[0] = Reshape(Div(both, Where(both, either, Like(both, 1))), shape.ndim > 0 ? &shape : &SHAPE(1));
}

static ATTRS(iou_attrs, BoxAttrs, CHOICE_ATTR(BoxAttrs, format, BOX_FORMATS, "corner", BOX_FORMAT_DOC));
static const Op op_box_iou = {"_contrib_box_iou",
                              .doc = "The intersection over union of each box of lhs with each box of rhs.",
                              .attrs = &iou_attrs, .inputs = "lhs,rhs", .body = iou_body};

static void encode_body(const Call *c) {
  enum { SAMPLES, MATCHES, ANCHORS, REFS, MEANS, STDS };
  int64_t batch = dim_of(c->in[SAMPLES], 0), count = dim_of(c->in[SAMPLES], 1), refs = dim_of(c->in[REFS], 1);
  const Shape expected[] = {
      SHAPE(batch, count), SHAPE(batch, count), SHAPE(batch, count, BOX_FIELDS), SHAPE(batch, refs, BOX_FIELDS),
      SHAPE(BOX_FIELDS),   SHAPE(BOX_FIELDS)};
  for (int k = 0; k < c->num_in; k++)
    if (!require_shape(c, k, &expected[k])) return;
  Val anchors = c->in[ANCHORS], positive = ExpandDims(Greater(c->in[SAMPLES], Like(anchors, 0.5)), 2);
  Val firsts = ExpandDims(MulScalar(Arange(c->scope, batch, INT64), (double)refs), 1);
  Val rows = Add(Cast(Clip(c->in[MATCHES], 0, (double)MAX(refs - 1, 0)), INT64), firsts);
  Val matched = Where(positive, Take(Reshape(c->in[REFS], &SHAPE(batch * refs, BOX_FIELDS)), rows, 0), anchors);
  Halves ref = halves_of(ConvertBoxes(matched, BOX_CORNER, BOX_CENTER)),
         anchor = halves_of(ConvertBoxes(anchors, BOX_CORNER, BOX_CENTER));
  Val offsets = joined(Div(Sub(ref.first, anchor.first), anchor.second), Log(Div(ref.second, anchor.second)));
  c->out[0] = Mask(positive, Div(Sub(offsets, c->in[MEANS]), c->in[STDS]));
  c->out[1] = BroadcastTo(positive, shape_of(anchors));
}

static const Op op_box_encode = {"_contrib_box_encode",
                                 .doc =
                                     "The standardised offsets from anchors to the refs that they match, where samples "
                                     "is positive, and a mask of those places. Boxes are corners.",
                                 .inputs = "samples,matches,anchors,refs,means,stds", .outputs = "output0,output1",
                                 .body = encode_body};

#define SCALE_ATTR(k) NAMED_ATTR("std" #k, BoxAttrs, scales[k], FLOAT, "1", "Multiplies offset " #k ".")
static ATTRS(decode_attrs, BoxAttrs, SCALE_ATTR(0), SCALE_ATTR(1), SCALE_ATTR(2), SCALE_ATTR(3),
             ATTR(BoxAttrs, clip, FLOAT, "-1", "If positive, bounds the logarithm of a box's growth."),
             CHOICE_ATTR(BoxAttrs, format, BOX_FORMATS, "center", "Of the anchors. " BOX_FORMAT_DOC));

static void decode_body(const Call *c) {
  const BoxAttrs *a = c->attrs;
  if (require_rank(c, 0, 3, 3) && require_boxes(c, 0) &&
      require_shape(c, 1, &SHAPE(1, dim_of(c->in[0], 1), BOX_FIELDS)))
    c->out[0] = decoded(c->in[0], ConvertBoxes(c->in[1], a->format, BOX_CENTER), a->scales, a->clip);
}

static const Op op_box_decode = {"_contrib_box_decode",
                                 .doc = "The corners of the boxes at the given offsets from anchors.",
                                 .attrs = &decode_attrs, .inputs = "data,anchors", .body = decode_body};

OPERATORS(boxes, &op_box_iou, &op_box_encode, &op_box_decode);
