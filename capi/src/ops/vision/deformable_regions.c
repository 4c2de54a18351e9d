/* Position-sensitive pooling whose bins move. Samples have the axes (region, class, bin row, bin column, sample row,
 * sample column), and values a last one for the channels of a class. */
#include "dispatch/registry.h"
#include "ops/array/indexing.h"
#include "ops/array/reshape.h"
#include "ops/array/slicing.h"
#include "ops/array/transpose.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/elementwise/comparison.h"
#include "ops/elementwise/rounding.h"
#include "ops/elementwise/where.h"
#include "ops/primitive/broadcast.h"
#include "ops/primitive/copy.h"
#include "ops/primitive/range.h"
#include "ops/primitive/reduction.h"
#include "ops/vision/images.h"

typedef struct {
  double spatial_scale, trans_std;
  int64_t output_dim, group_size, pooled_size, part_size, sample_per_part;
  bool no_trans;
} MovingBinAttrs;

static ATTRS(moving_bin_attrs, MovingBinAttrs,
             ATTR(MovingBinAttrs, spatial_scale, FLOAT, REQUIRED, "Takes the regions' coordinates to pixels of data."),
             ATTR(MovingBinAttrs, output_dim, INT, REQUIRED, "The number of channels in the result."),
             ATTR(MovingBinAttrs, group_size, INT, REQUIRED, "The side of the grid of channel groups."),
             ATTR(MovingBinAttrs, pooled_size, INT, REQUIRED, "The number of bins down and across."),
             ATTR(MovingBinAttrs, part_size, INT, "0", "The side of the grid in trans; pooled_size if 0."),
             ATTR(MovingBinAttrs, sample_per_part, INT, "1", "Samples per bin and axis."),
             ATTR(MovingBinAttrs, trans_std, FLOAT, "0", "Takes trans to shares of the region's size."),
             ATTR(MovingBinAttrs, no_trans, BOOL, "False", "Take no trans: the bins stay."));

enum { DATA, ROIS, MOVES };
enum { REGION, CLASS, BIN_ROW, BIN_COLUMN, SAMPLE_ROW, SAMPLE_COLUMN, SAMPLE_AXES };
enum { DOWN, ACROSS };

static const char *used_inputs(const void *attrs) {
  return ((const MovingBinAttrs *)attrs)->no_trans ? "data,rois" : "data,rois,trans";
}

static int64_t part_size(const MovingBinAttrs *a) { return a->part_size ? a->part_size : a->pooled_size; }

static Val on_axis(Val vector, int axis) {
  Shape shape = SHAPE(1, 1, 1, 1, 1, 1);
  shape.dim[axis] = size_of(vector);
  return Reshape(vector, &shape);
}

static Val region_field(const Call *c, int field) { return on_axis(Select(Detach(c->in[ROIS]), 1, field), REGION); }

/* For each bin along an axis, its cell in a grid of `side` cells over the same region. */
static Val cells_of_bins(const Call *c, int64_t side) {
  int64_t bins = ((const MovingBinAttrs *)c->attrs)->pooled_size;
  Val scaled = MulScalar(Arange(c->scope, bins, FLOAT64), (double)side);
  return Cast(Floor(Div(scaled, Like(scaled, (double)bins))), INT64);
}

/* The samples' pixel coordinates in one direction. */
static Val coordinates(const Call *c, int direction, int64_t classes) {
  const MovingBinAttrs *a = c->attrs;
  DType dtype = dtype_of(c->in[DATA]);
  Val first = Round(region_field(c, REGION_TOP - direction)), last = Round(region_field(c, REGION_BOTTOM - direction));
  Val length = Maximum(MulScalar(AddScalar(Sub(last, first), 1), a->spatial_scale), Like(first, 0.1));
  Val within = MulScalar(Arange(c->scope, a->sample_per_part, dtype), 1 / (double)a->sample_per_part);
  Val bins = Add(on_axis(Arange(c->scope, a->pooled_size, dtype), BIN_ROW + direction),
                 on_axis(within, SAMPLE_ROW + direction));
  Val share = MulScalar(bins, 1 / (double)a->pooled_size);
  if (!a->no_trans) {
    int64_t parts = part_size(a);
    Val cells = cells_of_bins(c, parts);
    Val moves = Reshape(c->in[MOVES], &SHAPE(dim_of(first, 0), classes, 2, parts, parts, 1, 1));
    moves = Take(Take(Select(moves, 2, 1 - direction), cells, BIN_ROW), cells, BIN_COLUMN);
    share = Add(share, MulScalar(moves, a->trans_std));
  }
  return Add(AddScalar(MulScalar(first, a->spatial_scale), -0.5), Mul(share, length));
}

/* The two pixels between which each sample lies in one direction, with their weights. */
typedef struct {
  Val pixel[2], weight[2], inside;
} Neighbours;

static Neighbours neighbours_of(Val at, int64_t size) {
  double last = (double)size - 1;
  Val inside = And(GreaterEqual(at, Like(at, -0.5)), LessEqual(at, Like(at, last + 0.5)));
  at = Clip(Mask(inside, at), 0, last);
  Val before = Floor(Detach(at)), beyond = Sub(at, before);
  return (Neighbours){{Cast(before, INT64), Cast(Minimum(AddScalar(before, 1), Like(at, last)), INT64)},
                      {Sub(Like(at, 1), beyond), beyond},
                      inside};
}

static bool check_moving_bins(const Call *c, int64_t classes) {
  const MovingBinAttrs *a = c->attrs;
  const int64_t *data = shape_of(c->in[DATA])->dim, groups = a->group_size;
  return require_images(c, DATA) && require_regions(c) &&
         REQUIRE(c->scope,
                 MIN(MIN(a->output_dim, groups), MIN(MIN(a->pooled_size, part_size(a)), a->sample_per_part)) > 0,
                 "output_dim, group_size, pooled_size, part_size and sample_per_part: expected positive numbers") &&
         require_shape(c, DATA, &SHAPE(data[0], shape_size(&SHAPE(a->output_dim, groups, groups)), data[2], data[3])) &&
         REQUIRE(c->scope, classes > 0 && a->output_dim % classes == 0,
                 "trans: expected two channels for each of a number of classes that divides output_dim, got shape %s",
                 shape_text(shape_of(c->in[c->num_in - 1])).text) &&
         (a->no_trans ||
          require_shape(c, MOVES, &SHAPE(dim_of(c->in[ROIS], 0), 2 * classes, part_size(a), part_size(a))));
}

static void moving_bins_body(const Call *c) {
  const MovingBinAttrs *a = c->attrs;
  int64_t classes = a->no_trans ? 1 : dim_of(c->in[MOVES], 1) / 2;
  if (!check_moving_bins(c, classes)) return;
  const int64_t *data = shape_of(c->in[DATA])->dim, groups = a->group_size, channels = a->output_dim / classes;
  int64_t pixels = groups * groups * data[2] * data[3];
  /* A row for each (image, class, group row, group column, y, x). */
  Val table = SwapAxes(Reshape(c->in[DATA], &SHAPE(data[0] * classes, channels, pixels)), 1, 2);
  table = Reshape(table, &SHAPE(data[0] * classes * pixels, channels));
  Val image = region_field(c, REGION_IMAGE), cells = cells_of_bins(c, groups);
  Val exists = And(Greater(image, Like(image, -1)), Less(image, Like(image, (double)data[0])));
  Val plane = Add(MulScalar(Cast(Mask(exists, image), INT64), (double)classes),
                  on_axis(Arange(c->scope, classes, INT64), CLASS));
  for (int axis = BIN_ROW; axis <= BIN_COLUMN; axis++)
    plane = Add(MulScalar(plane, (double)groups), on_axis(cells, axis));

  Neighbours y = neighbours_of(coordinates(c, DOWN, classes), data[2]);
  Neighbours x = neighbours_of(coordinates(c, ACROSS, classes), data[3]);
  Val values = Like(table, 0), counted = And(exists, And(y.inside, x.inside));
  for (int corner = 0; corner < 4; corner++) {
    Val row = Add(MulScalar(plane, (double)data[2]), y.pixel[corner / 2]);
    Val found = Take(table, Add(MulScalar(row, (double)data[3]), x.pixel[corner % 2]), 0);
    values = Add(values, Mul(found, ExpandDims(Mul(y.weight[corner / 2], x.weight[corner % 2]), -1)));
  }
  counted = ExpandDims(counted, -1);
  Axes samples = AXIS(SAMPLE_ROW) | AXIS(SAMPLE_COLUMN);
  Val counts = Sum(counted, samples),
      means = Div(Sum(Mask(counted, values), samples), Maximum(counts, Like(counts, 1)));
  Val results[] = {means, BroadcastTo(counts, shape_of(means))};
  for (int k = 0; k < COUNT_OF(results); k++)
    c->out[k] = Reshape(MoveAxis(results[k], SAMPLE_AXES, BIN_ROW),
                        &SHAPE(dim_of(image, 0), a->output_dim, a->pooled_size, a->pooled_size));
}

static const Op op_moving_bins = {
    "_contrib_DeformablePSROIPooling",
    .doc =
        "PSROIPooling of bilinear samples, with bins that trans moves. The channels of trans run over classes, and "
        "then x and y. The regions get no gradient.",
    .attrs = &moving_bin_attrs,
    .inputs = "data,rois,trans",
    .outputs = "output,top_count",
    .arity.used_inputs = used_inputs,
    .arity.hidden_outputs = 1,
    .body = moving_bins_body};

OPERATORS(deformable_regions, &op_moving_bins);
