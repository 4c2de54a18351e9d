/* The single-shot detector's anchors, training targets and detections. None has a gradient. */
#include <math.h>

#include "dispatch/registry.h"
#include "ops/vision/boxes.h"
#include "ops/vision/images.h"
#include "ops/vision/ranking.h"

typedef struct {
  Numbers sizes, ratios, steps, offsets, variances;
  bool clip, force_suppress;
  double overlap_threshold, ignore_label, negative_mining_ratio, negative_mining_thresh, threshold, nms_threshold;
  int64_t minimum_negative_samples, background_id, nms_topk;
} MultiBoxAttrs;

#define CLIP_ATTR(fallback) ATTR(MultiBoxAttrs, clip, BOOL, fallback, "Keep corners within [0, 1].")
#define VARIANCES_ATTR ATTR(MultiBoxAttrs, variances, NUMBERS, "(0.1, 0.1, 0.2, 0.2)", "The units of the four offsets.")

static bool require_count(Scope *s, const char *argument, Numbers numbers, int count) {
  return REQUIRE(s, numbers.count == count, "%s: expected %d numbers, got %lld", argument, count,
                 (long long)numbers.count);
}

static void write_corners(double *to, double x, double y, double width, double height, bool clip) {
  const double corners[BOX_FIELDS] = {x - width / 2, y - height / 2, x + width / 2, y + height / 2};
  for (int k = 0; k < BOX_FIELDS; k++) to[k] = clip ? MAX(0, MIN(1, corners[k])) : corners[k];
}

static ATTRS(prior_attrs, MultiBoxAttrs,
             ATTR(MultiBoxAttrs, sizes, NUMBERS, "(1,)",
                  "Sizes, as shares of the height. Each is used with the first ratio."),
             ATTR(MultiBoxAttrs, ratios, NUMBERS, "(1,)",
                  "Ratios of width to height. Each is used with the first size."),
             CLIP_ATTR("False"),
             ATTR(MultiBoxAttrs, steps, NUMBERS, "(-1, -1)",
                  "The distance between centres in y and x; one pixel unless positive."),
             ATTR(MultiBoxAttrs, offsets, NUMBERS, "(0.5, 0.5)", "The first centre's y and x, in steps."));

static int64_t anchors_per_pixel(const MultiBoxAttrs *a) { return a->sizes.count + a->ratios.count - 1; }

static void prior_shape(const Call *c, Shape *out) {
  const MultiBoxAttrs *a = c->attrs;
  Scope *s = c->scope;
  if (require_rank(c, 0, 4, MAX_DIMS) && require_count(s, "steps", a->steps, 2) &&
      require_count(s, "offsets", a->offsets, 2) &&
      REQUIRE(s, a->sizes.count > 0 && a->ratios.count > 0, "sizes, ratios: expected at least one of each"))
    *out = SHAPE(1, shape_size(&SHAPE(dim_of(c->in[0], 2), dim_of(c->in[0], 3), anchors_per_pixel(a))), BOX_FIELDS);
}

static double centre_of(const MultiBoxAttrs *a, int axis, int64_t pixel, int64_t size) {
  double step = a->steps.items[axis];
  return ((double)pixel + a->offsets.items[axis]) * (step > 0 ? step : 1 / (double)size);
}

static void prior_kernel(const Call *c) {
  const MultiBoxAttrs *a = c->attrs;
  int64_t height = dim_of(c->in[0], 2), width = dim_of(c->in[0], 3), kinds = anchors_per_pixel(a);
  Val boxes = new_array(c->scope, shape_of(c->out[0]), FLOAT64);
  for (int64_t k = 0; !c->scope->failed && k < kinds; k++) {
    double size = a->sizes.items[k < a->sizes.count ? k : 0],
           stretch = sqrt(a->ratios.items[MAX(k - a->sizes.count + 1, 0)]);
    for (int64_t pixel = 0; pixel < height * width; pixel++)
      write_corners(element_at(boxes, (pixel * kinds + k) * BOX_FIELDS), centre_of(a, 1, pixel % width, width),
                    centre_of(a, 0, pixel / width, height), size * stretch * (double)height / (double)width,
                    size / stretch, a->clip);
  }
  copy_values(c->out[0], boxes);
}

static const Op op_prior = {"_contrib_MultiBoxPrior",
                            "_npx_multibox_prior",
                            .doc = "The corners of anchor boxes around each pixel, as shares of the image.",
                            .attrs = &prior_attrs,
                            .inputs = "data",
                            .shape = prior_shape,
                            .kernel = prior_kernel,
                            .dtypes.kernel = ANY_DTYPE};

static ATTRS(target_attrs, MultiBoxAttrs,
             ATTR(MultiBoxAttrs, overlap_threshold, FLOAT, "0.5",
                  "If positive, any anchor that overlaps an object by more is positive."),
             ATTR(MultiBoxAttrs, ignore_label, FLOAT, "-1",
                  "The class of anchors that are neither positive nor negative."),
             ATTR(MultiBoxAttrs, negative_mining_ratio, FLOAT, "-1",
                  "If positive, keep only this many of the hardest negatives per positive."),
             ATTR(MultiBoxAttrs, negative_mining_thresh, FLOAT, "0.5",
                  "Mined negatives overlap every object by less than this."),
             ATTR(MultiBoxAttrs, minimum_negative_samples, INT, "0", "The fewest negatives to mine."), VARIANCES_ATTR);

enum { ANCHOR, LABEL, CLASS_SCORES };
enum { OFFSETS, OFFSET_MASK, CLASSES };

static void target_shape(const Call *c, Shape *out) {
  int64_t anchors = dim_of(c->in[ANCHOR], 1), batch = dim_of(c->in[LABEL], 0);
  if (!require_shape(c, ANCHOR, &SHAPE(1, anchors, BOX_FIELDS)) ||
      !require_shape(c, LABEL, &SHAPE(batch, dim_of(c->in[LABEL], 1), MAX(dim_of(c->in[LABEL], 2), 1 + BOX_FIELDS))) ||
      !require_shape(c, CLASS_SCORES, &SHAPE(batch, MAX(dim_of(c->in[CLASS_SCORES], 1), 1), anchors)) ||
      !require_count(c->scope, "variances", ((const MultiBoxAttrs *)c->attrs)->variances, BOX_FIELDS))
    return;
  out[OFFSETS] = out[OFFSET_MASK] = SHAPE(batch, anchors * BOX_FIELDS);
  out[CLASSES] = SHAPE(batch, anchors);
}

/* One image's anchors and objects. */
typedef struct {
  const MultiBoxAttrs *attrs;
  const double *anchors, *labels, *scores;
  int64_t anchor_count, object_count, label_width, class_count;
  double *object_of, *anchor_of, *best_overlap;
  Scored *ranked;
} Assignment;

static Box anchor_box(const Assignment *m, int64_t anchor) {
  return read_box(m->anchors + anchor * BOX_FIELDS, BOX_CORNER);
}
static Box object_box(const Assignment *m, int64_t object) {
  return read_box(m->labels + object * m->label_width + 1, BOX_CORNER);
}

/* Each object first takes its best free anchor, which is sure to be among its `object_count` best. */
static void match_objects(const Assignment *m) {
  static const double LEAST_OVERLAP = 1e-6;
  int64_t count = 0;
  fill_doubles(m->object_of, m->anchor_count, -1);
  fill_doubles(m->anchor_of, m->object_count, -1);
  for (int64_t object = 0; object < m->object_count; object++) {
    int64_t found = 0;
    for (int64_t anchor = 0; anchor < m->anchor_count; anchor++) {
      double overlap = box_overlap(anchor_box(m, anchor), object_box(m, object));
      if (overlap > LEAST_OVERLAP) m->ranked[count + found++] = (Scored){overlap, anchor * m->object_count + object};
    }
    sort_by_score(m->ranked + count, found);
    count += MIN(found, m->object_count);
  }
  match_greedily(m->ranked, count, m->object_count, 0, m->object_of, m->anchor_of);
}

static void match_other_anchors(const Assignment *m) {
  double limit = threshold_of(m->attrs->overlap_threshold);
  for (int64_t anchor = 0; anchor < m->anchor_count; anchor++) {
    if (m->object_of[anchor] >= 0) continue;
    m->best_overlap[anchor] = 0;
    for (int64_t object = 0; object < m->object_count; object++) {
      double overlap = box_overlap(anchor_box(m, anchor), object_box(m, object));
      if (!(overlap > m->best_overlap[anchor])) continue;
      m->best_overlap[anchor] = overlap;
      if (limit > 0 && overlap > limit) m->object_of[anchor] = (double)object;
    }
  }
}

/* The odds against the background, which is class 0. */
static double hardness(const Assignment *m, int64_t anchor) {
  double odds = 0;
  for (int64_t k = 1; k < m->class_count; k++) odds += exp(m->scores[k * m->anchor_count + anchor] - m->scores[anchor]);
  return odds;
}

static void mark_negatives(const Assignment *m, double *classes) {
  const MultiBoxAttrs *a = m->attrs;
  int64_t count = 0, positives = 0;
  for (int64_t anchor = 0; anchor < m->anchor_count; anchor++) {
    if (m->object_of[anchor] >= 0)
      positives++;
    else if (!(a->negative_mining_ratio > 0))
      classes[anchor] = 0;
    else if (m->best_overlap[anchor] < threshold_of(a->negative_mining_thresh))
      m->ranked[count++] = (Scored){hardness(m, anchor), anchor};
  }
  sort_by_score(m->ranked, count);
  double wanted = fmax(floor((double)positives * a->negative_mining_ratio), (double)a->minimum_negative_samples);
  for (int64_t k = 0; k < count && (double)k < wanted; k++) classes[m->ranked[k].index] = 0;
}

static void mark_positives(const Assignment *m, double *offsets, double *mask, double *classes) {
  for (int64_t anchor = 0; anchor < m->anchor_count; anchor++) {
    int64_t object = (int64_t)m->object_of[anchor];
    if (object < 0) continue;
    Box from = anchor_box(m, anchor), to = object_box(m, object);
    double width = from.right - from.left, height = from.bottom - from.top;
    const double moves[BOX_FIELDS] = {(to.left + to.right - from.left - from.right) / (2 * width),
                                      (to.top + to.bottom - from.top - from.bottom) / (2 * height),
                                      log((to.right - to.left) / width), log((to.bottom - to.top) / height)};
    for (int k = 0; k < BOX_FIELDS; k++) offsets[anchor * BOX_FIELDS + k] = moves[k] / m->attrs->variances.items[k];
    fill_doubles(mask + anchor * BOX_FIELDS, BOX_FIELDS, 1);
    classes[anchor] = m->labels[object * m->label_width] + 1;
  }
}

static void target_kernel(const Call *c) {
  Scope *s = c->scope;
  int64_t anchors = dim_of(c->in[ANCHOR], 1), labels = dim_of(c->in[LABEL], 1);
  Assignment m = {c->attrs,
                  data_of(c->in[ANCHOR]),
                  .anchor_count = anchors,
                  .label_width = dim_of(c->in[LABEL], 2),
                  .class_count = dim_of(c->in[CLASS_SCORES], 1),
                  .object_of = SCRATCH(s, double, anchors),
                  .anchor_of = SCRATCH(s, double, labels),
                  .best_overlap = SCRATCH(s, double, anchors),
                  .ranked = scope_alloc(s, (size_t)shape_size(&SHAPE(labels, MIN(labels, anchors))) + (size_t)anchors,
                                        sizeof(Scored))};
  if (s->failed) return;
  for (int k = 0; k < c->num_out; k++)
    fill_doubles(data_of(c->out[k]), size_of(c->out[k]), k == CLASSES ? m.attrs->ignore_label : 0);
  for (int64_t image = 0; image < dim_of(c->in[LABEL], 0); image++) {
    m.labels = element_at(c->in[LABEL], image * labels * m.label_width);
    m.scores = element_at(c->in[CLASS_SCORES], image * m.class_count * anchors);
    for (m.object_count = 0; m.object_count < labels && m.labels[m.object_count * m.label_width] != -1;)
      m.object_count++;
    if (m.object_count == 0) continue;
    double *classes = element_at(c->out[CLASSES], image * anchors);
    match_objects(&m);
    match_other_anchors(&m);
    mark_negatives(&m, classes);
    mark_positives(&m, element_at(c->out[OFFSETS], image * anchors * BOX_FIELDS),
                   element_at(c->out[OFFSET_MASK], image * anchors * BOX_FIELDS), classes);
  }
}

static const Op op_target = {
    "_contrib_MultiBoxTarget",
    "_npx_multibox_target",
    .doc =
        "Each anchor's offsets to its object, a mask of the anchors that have one, and its class plus 1, or 0 for the "
        "background. A row of label is a class and corners; class -1 ends an image's list.",
    .attrs = &target_attrs,
    .inputs = "anchor,label,cls_pred",
    .outputs = "loc_target,loc_mask,cls_target",
    .shape = target_shape,
    .kernel = target_kernel,
    .dtypes.kernel = IN_FLOAT64};

static ATTRS(detection_attrs, MultiBoxAttrs, CLIP_ATTR("True"),
             ATTR(MultiBoxAttrs, threshold, FLOAT, "0.01", "The least probability of a detection."),
             ATTR(MultiBoxAttrs, background_id, INT, "0",
                  "The class that is no object. Later classes move down by one."),
             ATTR(MultiBoxAttrs, nms_threshold, FLOAT, "0.5",
                  "The overlap at which a detection suppresses another. Outside (0, 1], none is sorted or suppressed."),
             ATTR(MultiBoxAttrs, force_suppress, BOOL, "False", "Detections suppress those of other classes too."),
             VARIANCES_ATTR,
             ATTR(MultiBoxAttrs, nms_topk, INT, "-1", "Only this many of the best can stay, if positive."));

enum { PROBABILITIES, MOVES, ANCHORS };
enum { FOUND_CLASS, FOUND_SCORE, FOUND_BOX, FOUND_FIELDS = FOUND_BOX + BOX_FIELDS };

static void detection_shape(const Call *c, Shape *out) {
  const MultiBoxAttrs *a = c->attrs;
  long long batch = dim_of(c->in[PROBABILITIES], 0), classes = dim_of(c->in[PROBABILITIES], 1),
            anchors = dim_of(c->in[PROBABILITIES], 2);
  if (require_rank(c, PROBABILITIES, 3, 3) && require_shape(c, ANCHORS, &SHAPE(1, anchors, BOX_FIELDS)) &&
      require_shape(c, MOVES, &SHAPE(batch, anchors * BOX_FIELDS)) &&
      require_count(c->scope, "variances", a->variances, BOX_FIELDS) &&
      REQUIRE(c->scope, a->background_id >= 0 && a->background_id < classes,
              "background_id: expected 0 to %lld, got %lld", classes - 1, (long long)a->background_id))
    *out = SHAPE(batch, anchors, FOUND_FIELDS);
}

static Scored best_class(const Call *c, int64_t image, int64_t anchor) {
  int64_t classes = dim_of(c->in[PROBABILITIES], 1), anchors = dim_of(c->in[PROBABILITIES], 2);
  int64_t background = ((const MultiBoxAttrs *)c->attrs)->background_id;
  const double *scores = element_at(c->in[PROBABILITIES], image * classes * anchors + anchor);
  Scored best = {-INFINITY, -1};
  for (int64_t k = 0; k < classes; k++)
    if (k != background && scores[k * anchors] > best.score) best = (Scored){scores[k * anchors], k - (k > background)};
  return best;
}

static void write_detection(const Call *c, int64_t image, int64_t anchor, double *row) {
  const MultiBoxAttrs *a = c->attrs;
  const double *move = element_at(c->in[MOVES], image * dim_of(c->in[MOVES], 1) + anchor * BOX_FIELDS),
               *unit = a->variances.items;
  Box from = read_box(element_at(c->in[ANCHORS], anchor * BOX_FIELDS), BOX_CORNER);
  double width = from.right - from.left, height = from.bottom - from.top;
  Scored best = best_class(c, image, anchor);
  row[FOUND_CLASS] = (double)best.index;
  row[FOUND_SCORE] = best.score;
  write_corners(row + FOUND_BOX, from.left + (0.5 + move[0] * unit[0]) * width,
                from.top + (0.5 + move[1] * unit[1]) * height, exp(move[2] * unit[2]) * width,
                exp(move[3] * unit[3]) * height, a->clip);
}

static void suppress_detections(const MultiBoxAttrs *a, double *rows, int64_t count) {
  const double *end = rows + (a->nms_topk > 0 ? MIN(a->nms_topk, count) : count) * FOUND_FIELDS;
  for (double *row = rows; row < rows + count * FOUND_FIELDS; row += FOUND_FIELDS) {
    if (row >= end) row[FOUND_CLASS] = -1;
    if (row[FOUND_CLASS] < 0) continue;
    Box box = read_box(row + FOUND_BOX, BOX_CORNER);
    for (double *worse = row + FOUND_FIELDS; worse < end; worse += FOUND_FIELDS)
      if ((a->force_suppress || worse[FOUND_CLASS] == row[FOUND_CLASS]) &&
          box_overlap(box, read_box(worse + FOUND_BOX, BOX_CORNER)) >= threshold_of(a->nms_threshold))
        worse[FOUND_CLASS] = -1;
  }
}

static void detection_kernel(const Call *c) {
  const MultiBoxAttrs *a = c->attrs;
  int64_t anchors = dim_of(c->out[0], 1);
  bool suppresses = a->nms_threshold > 0 && a->nms_threshold <= 1;
  Scored *ranked = SCRATCH(c->scope, Scored, anchors);
  for (int64_t image = 0; ranked && image < dim_of(c->out[0], 0); image++) {
    double *rows = element_at(c->out[0], image * anchors * FOUND_FIELDS);
    int64_t count = 0;
    for (int64_t anchor = 0; anchor < anchors; anchor++) {
      Scored best = best_class(c, image, anchor);
      if (best.index >= 0 && best.score >= threshold_of(a->threshold)) ranked[count++] = (Scored){best.score, anchor};
    }
    if (suppresses) sort_by_score(ranked, count);
    fill_doubles(rows, anchors * FOUND_FIELDS, -1);
    for (int64_t k = 0; k < count; k++) write_detection(c, image, ranked[k].index, rows + k * FOUND_FIELDS);
    if (suppresses) suppress_detections(a, rows, count);
  }
}

static const Op op_detection = {"_contrib_MultiBoxDetection",
                                "_npx_multibox_detection",
                                .doc =
                                    "Rows of class, probability and corners, best first. A suppressed row has class "
                                    "-1, and rows of -1 fill the end.",
                                .attrs = &detection_attrs,
                                .inputs = "cls_prob,loc_pred,anchor",
                                .shape = detection_shape,
                                .kernel = detection_kernel,
                                .dtypes.kernel = IN_FLOAT64};

OPERATORS(multibox, &op_prior, &op_target, &op_detection);
