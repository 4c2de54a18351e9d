/* Faster R-CNN's region proposals. As in its paper's code, a box includes both its edges: left to right is
 * right - left + 1 pixels wide. */
#include <math.h>

#include "dispatch/registry.h"
#include "ops/vision/boxes.h"
#include "ops/vision/images.h"
#include "ops/vision/ranking.h"

typedef struct {
  int64_t rpn_pre_nms_top_n, rpn_post_nms_top_n, rpn_min_size, feature_stride;
  double threshold;
  Numbers scales, ratios;
  bool output_score, iou_loss;
} ProposalAttrs;

static ATTRS(proposal_attrs, ProposalAttrs,
             ATTR(ProposalAttrs, rpn_pre_nms_top_n, INT, "6000", "Only this many of the best take part, if positive."),
             ATTR(ProposalAttrs, rpn_post_nms_top_n, INT, "300", "The number of results for each image."),
             ATTR(ProposalAttrs, threshold, FLOAT, "0.7", "A box suppresses those that it overlaps by more than this."),
             ATTR(ProposalAttrs, rpn_min_size, INT, "16", "A box with a shorter side, before scaling, scores -1."),
             ATTR(ProposalAttrs, scales, NUMBERS, "[4,8,16,32]", "The anchors' sizes, in strides."),
             ATTR(ProposalAttrs, ratios, NUMBERS, "[0.5,1,2]", "The anchors' heights over their widths."),
             ATTR(ProposalAttrs, feature_stride, INT, "16", "The pixels between neighbouring anchors."),
             ATTR(ProposalAttrs, output_score, BOOL, "False", "Give the scores too."),
             ATTR(ProposalAttrs, iou_loss, BOOL, "False", "bbox_pred moves the corners, not the centre and size."));

enum { SCORES, OFFSETS, IMAGE_INFO };
typedef struct {
  double height, width, scale;
} ImageInfo;
enum { INFO_FIELDS = 3 };

static int visible_outputs(const void *attrs) { return 1 + ((const ProposalAttrs *)attrs)->output_score; }

static void proposal_shape(const Call *c, Shape *out) {
  const ProposalAttrs *a = c->attrs;
  if (!require_images(c, SCORES) ||
      !REQUIRE(c->scope, a->rpn_post_nms_top_n > 0 && a->feature_stride > 0,
               "rpn_post_nms_top_n and feature_stride: expected positive numbers, got %lld and %lld",
               (long long)a->rpn_post_nms_top_n, (long long)a->feature_stride) ||
      !REQUIRE(c->scope, a->scales.count > 0 && a->ratios.count > 0, "scales and ratios: expected some, got none"))
    return;
  const int64_t *in = shape_of(c->in[SCORES])->dim, anchors = a->scales.count * a->ratios.count;
  if (!require_shape(c, SCORES, &SHAPE(in[0], 2 * anchors, in[2], in[3])) ||
      !require_shape(c, OFFSETS, &SHAPE(in[0], BOX_FIELDS * anchors, in[2], in[3])) ||
      !require_shape(c, IMAGE_INFO, &SHAPE(in[0], INFO_FIELDS)))
    return;
  int64_t rows = shape_size(&SHAPE(in[0], a->rpn_post_nms_top_n));
  out[0] = SHAPE(rows, REGION_FIELDS);
  out[1] = SHAPE(rows, 1);
}

static void proposal_infer(const Inference *i) {
  const Shape *scores = &i->in[SCORES];
  if (scores->ndim != 4 || !shape_is_known(scores)) return;
  unify_input(i, OFFSETS, &SHAPE(scores->dim[0], 2 * scores->dim[1], scores->dim[2], scores->dim[3]));
  unify_input(i, IMAGE_INFO, &SHAPE(scores->dim[0], INFO_FIELDS));
}

static double clamped(double position, double size) { return fmax(fmin(position, size - 1), 0); }

/* The anchor of this number at a row and column, moved by the offsets that lie `step` apart. An anchor has about the
 * area of one stride squared, with whole sides, before it is scaled. */
static Box moved_anchor(const ProposalAttrs *a, int64_t anchor, int64_t row, int64_t column, const double *offset,
                        int64_t step) {
  double stride = (double)a->feature_stride, ratio = (float)a->ratios.items[anchor / a->scales.count];
  double scale = a->scales.items[anchor % a->scales.count],
         side = roundf(sqrtf(floorf((float)(stride * stride / ratio))));
  double width = side * scale, height = roundf((float)(side * ratio)) * scale;
  double x = stride * (double)column + (stride - 1) / 2, y = stride * (double)row + (stride - 1) / 2;
  if (a->iou_loss) {
    Box box = read_box((double[]){x, y, width - 1, height - 1}, BOX_CENTER);
    return (Box){box.left + offset[0], box.top + offset[step], box.right + offset[2 * step],
                 box.bottom + offset[3 * step]};
  }
  return read_box((double[]){x + offset[0] * width, y + offset[step] * height, width * exp(offset[2 * step]) - 1,
                             height * exp(offset[3 * step]) - 1},
                  BOX_CENTER);
}

/* Sets every box of one image and its score, by row, column and anchor. The padding round an image scores -1. */
static void list_candidates(const Call *c, int64_t image, Box *boxes, Scored *ranked) {
  const ProposalAttrs *a = c->attrs;
  int64_t anchors = dim_of(c->in[SCORES], 1) / 2, width = dim_of(c->in[SCORES], 3);
  int64_t plane = dim_of(c->in[SCORES], 2) * width;
  const double *foreground = element_at(c->in[SCORES], (2 * image + 1) * anchors * plane);
  const double *offsets = element_at(c->in[OFFSETS], image * anchors * BOX_FIELDS * plane);
  const ImageInfo *info = element_at(c->in[IMAGE_INFO], image * INFO_FIELDS);
  double least = (double)a->rpn_min_size * info->scale, stride = (double)a->feature_stride;
  for (int64_t k = 0; k < plane * anchors; k++) {
    int64_t anchor = k % anchors, at = k / anchors, row = at / width, column = at % width;
    Box box = moved_anchor(a, anchor, row, column, offsets + anchor * BOX_FIELDS * plane + at, plane);
    box = (Box){clamped(box.left, info->width), clamped(box.top, info->height), clamped(box.right, info->width),
                clamped(box.bottom, info->height)};
    bool is_small = fmin(box.right - box.left, box.bottom - box.top) + 1 < least;
    bool is_padding = (double)(row + 1) * stride > info->height || (double)(column + 1) * stride > info->width;
    double margin = is_small ? least / 2 : 0;
    boxes[k] = (Box){box.left - margin, box.top - margin, box.right + margin, box.bottom + margin};
    ranked[k] = (Scored){is_small || is_padding ? -1 : foreground[anchor * plane + at], k};
  }
}

static Box with_far_edges(Box box) { return (Box){box.left, box.top, box.right + 1, box.bottom + 1}; }

/* Moves the survivors to the front of `ranked`, best first, and returns how many they are. */
static int64_t keep_survivors(const ProposalAttrs *a, const Box *boxes, Scored *ranked, int64_t count) {
  sort_by_score(ranked, count);
  if (a->rpn_pre_nms_top_n > 0) count = MIN(count, a->rpn_pre_nms_top_n);
  int64_t kept = 0;
  for (int64_t k = 0; k < count && kept < a->rpn_post_nms_top_n; k++) {
    Box box = with_far_edges(boxes[ranked[k].index]);
    int64_t better = 0;
    while (better < kept &&
           !(box_overlap(with_far_edges(boxes[ranked[better].index]), box) > threshold_of(a->threshold)))
      better++;
    if (better == kept) ranked[kept++] = ranked[k];
  }
  return kept;
}

static void proposal_kernel(const Call *c) {
  const ProposalAttrs *a = c->attrs;
  int64_t images = dim_of(c->in[SCORES], 0), count = size_of(c->in[SCORES]) / images / 2;
  Box *boxes = SCRATCH(c->scope, Box, count);
  Scored *ranked = SCRATCH(c->scope, Scored, count);
  double *region = data_of(c->out[0]), *score = data_of(c->out[1]);
  for (int64_t image = 0; !c->scope->failed && image < images; image++) {
    list_candidates(c, image, boxes, ranked);
    int64_t kept = keep_survivors(a, boxes, ranked, count);
    for (int64_t k = 0; k < a->rpn_post_nms_top_n; k++, region += REGION_FIELDS) {
      Scored survivor = ranked[k % kept];
      region[REGION_IMAGE] = (double)image;
      memcpy(region + REGION_LEFT, &boxes[survivor.index], sizeof(Box));
      *score++ = survivor.score;
    }
  }
}

static const Op op_proposal = {
    "_contrib_MultiProposal",
    "_contrib_Proposal",
    .doc =
        "Moves anchors by bbox_pred, and gives each image's best after suppression, as rows of (image, left, top, "
        "right, bottom); too few are repeated. cls_prob has all background scores first. A row of im_info is (height, "
        "width, scale).",
    .attrs = &proposal_attrs,
    .inputs = "cls_prob,bbox_pred,im_info",
    .outputs = "output,score",
    .arity.count_visible = visible_outputs,
    .shape = proposal_shape,
    .infer = proposal_infer,
    .kernel = proposal_kernel,
    .dtypes.kernel = IN_FLOAT64};

OPERATORS(proposals, &op_proposal);
