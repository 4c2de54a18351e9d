/* Greedy choices by score: non-maximum suppression and bipartite matching. */
#include <math.h>

#include "dispatch/registry.h"
#include "ops/array/indexing.h"
#include "ops/array/joining.h"
#include "ops/array/reshape.h"
#include "ops/array/slicing.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/elementwise/where.h"
#include "ops/vision/boxes.h"
#include "ops/vision/ranking.h"

typedef struct {
  bool is_ascend;
  double threshold;
  int64_t topk;
} MatchingAttrs;

static ATTRS(matching_attrs, MatchingAttrs, ATTR(MatchingAttrs, is_ascend, BOOL, "False", "Lower scores are better."),
             ATTR(MatchingAttrs, threshold, FLOAT, REQUIRED, "Only better scores than this match."),
             ATTR(MatchingAttrs, topk, INT, "-1", "The most matches to make, if positive."));

static void matching_shape(const Call *c, Shape *out) {
  int ndim = ndim_of(c->in[0]);
  if (!require_rank(c, 0, 2, MAX_DIMS)) return;
  out[0] = out[1] = *shape_of(c->in[0]);
  shape_remove(&out[0], ndim - 1);
  shape_remove(&out[1], ndim - 2);
}

static void matching_kernel(const Call *c) {
  const MatchingAttrs *a = c->attrs;
  int64_t rows = dim_of(c->in[0], -2), columns = dim_of(c->in[0], -1), size = rows * columns;
  const double *scores = data_of(c->in[0]), sign = a->is_ascend ? -1 : 1;
  double *row_matches = data_of(c->out[0]), *column_matches = data_of(c->out[1]);
  Scored *pairs = SCRATCH(c->scope, Scored, size);
  if (!pairs) return;
  fill_doubles(row_matches, size_of(c->out[0]), -1);
  fill_doubles(column_matches, size_of(c->out[1]), -1);
  for (int64_t item = 0; item * size < size_of(c->in[0]); item++, scores += size) {
    int64_t count = 0;
    for (int64_t k = 0; k < size; k++)
      if (sign * scores[k] > sign * threshold_of(a->threshold)) pairs[count++] = (Scored){sign * scores[k], k};
    match_greedily(pairs, count, columns, a->topk, row_matches + item * rows, column_matches + item * columns);
  }
}

static const Op op_bipartite_matching = {"_contrib_bipartite_matching",
                                         .doc =
                                             "Pairs the rows and columns of each matrix, best score first. Gives each "
                                             "row's column and each column's row, or -1.",
                                         .attrs = &matching_attrs,
                                         .inputs = "data",
                                         .outputs = "output0,output1",
                                         .shape = matching_shape,
                                         .kernel = matching_kernel,
                                         .dtypes.kernel = IN_FLOAT64};

typedef struct {
  double overlap_thresh, valid_thresh;
  int64_t topk, coord_start, score_index, id_index, background_id;
  bool force_suppress;
  int in_format, out_format;
} NmsAttrs;

static ATTRS(nms_attrs, NmsAttrs,
             ATTR(NmsAttrs, overlap_thresh, FLOAT, "0.5", "A box suppresses those that it overlaps by more than this."),
             ATTR(NmsAttrs, valid_thresh, FLOAT, "0", "Only higher scores take part."),
             ATTR(NmsAttrs, topk, INT, "-1", "Only this many of the best take part, if positive."),
             ATTR(NmsAttrs, coord_start, INT, "2", "Where in a row the box starts."),
             ATTR(NmsAttrs, score_index, INT, "1", "Where in a row the score is."),
             ATTR(NmsAttrs, id_index, INT, "-1", "Where in a row the class is; negative for none."),
             ATTR(NmsAttrs, background_id, INT, "-1", "A class that takes no part."),
             ATTR(NmsAttrs, force_suppress, BOOL, "False", "Boxes suppress those of other classes too."),
             CHOICE_ATTR(NmsAttrs, in_format, BOX_FORMATS, "corner", BOX_FORMAT_DOC),
             CHOICE_ATTR(NmsAttrs, out_format, BOX_FORMATS, "corner", BOX_FORMAT_DOC));

static bool require_field(const Call *c, const char *argument, long long position, long long length) {
  long long last = dim_of(c->in[0], -1) - length;
  return REQUIRE(c->scope, position >= 0 && position <= last, "%s: expected 0 to %lld for data of shape %s, got %lld",
                 argument, last, shape_text(shape_of(c->in[0])).text, position);
}

static void survivors_shape(const Call *c, Shape *out) {
  const NmsAttrs *a = c->attrs;
  if (!require_rank(c, 0, 2, MAX_DIMS) || !require_field(c, "coord_start", a->coord_start, BOX_FIELDS) ||
      !require_field(c, "score_index", a->score_index, 1) || !require_field(c, "id_index", MAX(a->id_index, 0), 1))
    return;
  *out = *shape_of(c->in[0]);
  out->ndim--;
}

typedef struct {
  Box box;
  double class_id;
} Survivor;

static bool is_suppressed(const NmsAttrs *a, Survivor candidate, const Survivor *survivors, int64_t count) {
  double limit = threshold_of(a->overlap_thresh);
  for (const Survivor *other = survivors; other < survivors + count; other++)
    if (other->class_id == candidate.class_id && box_overlap(other->box, candidate.box) > limit) return true;
  return false;
}

static bool takes_part(const NmsAttrs *a, const double *row) {
  return row[a->score_index] > threshold_of(a->valid_thresh) &&
         (a->id_index < 0 || row[a->id_index] != (double)a->background_id);
}

static void survivors_kernel(const Call *c) {
  const NmsAttrs *a = c->attrs;
  int64_t rows = dim_of(c->in[0], -2), width = dim_of(c->in[0], -1), *order = data_of(c->out[0]);
  const double *data = data_of(c->in[0]);
  Scored *ranked = SCRATCH(c->scope, Scored, rows);
  Survivor *survivors = SCRATCH(c->scope, Survivor, rows);
  for (int64_t first = 0; !c->scope->failed && first < size_of(c->out[0]); first += rows) {
    int64_t count = 0, kept = 0;
    for (int64_t k = first; k < first + rows; k++) {
      order[k] = -1;
      if (takes_part(a, data + k * width)) ranked[count++] = (Scored){data[k * width + a->score_index], k};
    }
    sort_by_score(ranked, count);
    for (int64_t k = 0; k < count && (a->topk <= 0 || k < a->topk); k++) {
      const double *row = data + ranked[k].index * width;
      Survivor candidate = {read_box(row + a->coord_start, a->in_format),
                            a->force_suppress || a->id_index < 0 ? 0 : trunc(row[a->id_index])};
      if (is_suppressed(a, candidate, survivors, kept)) continue;
      survivors[kept] = candidate;
      order[first + kept++] = ranked[k].index;
    }
  }
}

static const Op op_nms_survivors = {
    "_nms_survivors",
    .doc = "For box_nms: the numbers of the rows that survive, counted through the batch, and then -1.",
    .attrs = &nms_attrs,
    .inputs = "data",
    .shape = survivors_shape,
    .dtypes.output = always_int64,
    .dtypes.free_outputs = AT(0),
    .kernel = survivors_kernel,
    .dtypes.kernel = IN_FLOAT64};

static void nms_body(const Call *c) {
  const NmsAttrs *a = c->attrs;
  Val order = APPLY(&op_nms_survivors, a, c->in[0]);
  if (c->scope->failed) return;
  Val rows = Take(Reshape(c->in[0], &SHAPE(size_of(order), dim_of(c->in[0], -1))), order, 0);
  if (a->in_format != a->out_format) {
    int64_t begin = a->coord_start, end = begin + BOX_FIELDS;
    Val parts[] = {SliceAxis(rows, -1, 0, begin),
                   ConvertBoxes(SliceAxis(rows, -1, begin, end), a->in_format, a->out_format),
                   SliceAxis(rows, -1, end, NONE)};
    rows = Concat(parts, COUNT_OF(parts), -1);
  }
  c->out[0] = Where(ExpandDims(AddScalar(order, 1), -1), rows, Like(rows, -1));
}

static const Op op_box_nms = {"_contrib_box_nms",
                              .aliases = "_contrib_box_non_maximum_suppression",
                              .doc =
                                  "Sorts rows by falling score and drops each whose box overlaps a better one that "
                                  "stays. Rows of -1 fill the end.",
                              .attrs = &nms_attrs,
                              .inputs = "data",
                              .outputs = "output0",
                              .infer = infer_like_first,
                              .body = nms_body};

OPERATORS(matching, &op_bipartite_matching, &op_nms_survivors, &op_box_nms);
