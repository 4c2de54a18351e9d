/* FlowNet's comparison of patches between two images. */
#include "dispatch/registry.h"
#include "ops/array/joining.h"
#include "ops/array/padding.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/elementwise/where.h"
#include "ops/primitive/reduction.h"
#include "ops/primitive/window.h"
#include "ops/vision/images.h"

typedef struct {
  int64_t kernel_size, max_displacement, stride1, stride2, pad_size;
  bool is_multiply;
} CorrelationAttrs;

static ATTRS(correlation_attrs, CorrelationAttrs,
             ATTR(CorrelationAttrs, kernel_size, INT, "1", "The side of a patch; odd."),
             ATTR(CorrelationAttrs, max_displacement, INT, "1", "How far the patch of data2 moves each way."),
             ATTR(CorrelationAttrs, stride1, INT, "1", "The step between patches of data1."),
             ATTR(CorrelationAttrs, stride2, INT, "1", "The step between displacements."),
             ATTR(CorrelationAttrs, pad_size, INT, "0", "Zeros added on every side."),
             ATTR(CorrelationAttrs, is_multiply, BOOL, "True",
                  "Compare by products, instead of absolute differences."));

static int64_t footprint(const CorrelationAttrs *a) { return 2 * a->max_displacement + a->kernel_size; }

static bool check_correlation(const Call *c) {
  const CorrelationAttrs *a = c->attrs;
  Scope *s = c->scope;
  long long side = MIN(dim_of(c->in[0], 2), dim_of(c->in[0], 3)) + 2 * a->pad_size;
  return require_images(c, 0) && require_shape(c, 1, shape_of(c->in[0])) &&
         REQUIRE(s, a->kernel_size > 0 && a->kernel_size % 2 == 1,
                 "kernel_size: expected a positive odd number, got %lld", (long long)a->kernel_size) &&
         REQUIRE(s, a->stride1 > 0 && a->stride2 > 0, "stride1, stride2: expected 1 or more, got %lld and %lld",
                 (long long)a->stride1, (long long)a->stride2) &&
         REQUIRE(s, a->max_displacement >= 0 && a->pad_size >= 0,
                 "max_displacement, pad_size: expected 0 or more, got %lld and %lld", (long long)a->max_displacement,
                 (long long)a->pad_size) &&
         REQUIRE(s, side >= footprint(a), "data1: expected padded sides of at least %lld, got %lld",
                 (long long)footprint(a), side);
}

/* Shape (batch, channels, patch rows, patch columns, rows, columns). */
static Val displaced_patches(Val padded, const CorrelationAttrs *a, int64_t down, int64_t right) {
  const int64_t *dim = shape_of(padded)->dim, height = dim[2], width = dim[3],
                step = MIN(a->stride1, MAX(height, width));
  Window window = {*shape_of(padded),
                   SHAPE(dim[0], dim[1], a->kernel_size, a->kernel_size, (height - footprint(a)) / step + 1,
                         (width - footprint(a)) / step + 1),
                   SHAPE(dim[1] * height * width, height * width, width, 1, MIN(step, height) * width, step),
                   (a->max_displacement + down) * width + a->max_displacement + right};
  return ReadWindow(padded, &window);
}

/* In a tie, the gradient is that of a - b. */
static Val distance(Val a, Val b) {
  Val difference = Sub(a, b);
  return Maximum(difference, Neg(difference));
}

static void correlation_body(const Call *c) {
  const CorrelationAttrs *a = c->attrs;
  Scope *s = c->scope;
  if (!check_correlation(c)) return;
  int64_t radius = a->max_displacement / a->stride2, side = 2 * radius + 1, count = shape_size(&SHAPE(side, side));
  if (!REQUIRE(s, count <= MAX_OPERANDS, "max_displacement: expected at most %d displacements, got %lld", MAX_OPERANDS,
               (long long)count))
    return;
  Shape pad = SHAPE(0, 0, a->pad_size, a->pad_size);
  Val first = Pad(c->in[0], &pad, &pad, 0), second = Pad(c->in[1], &pad, &pad, 0), *planes = SCRATCH(s, Val, count);
  if (s->failed) return;
  Val fixed = displaced_patches(first, a, 0, 0);
  for (int64_t k = 0; k < count && !s->failed; k++) {
    size_t mark = scope_mark(s);
    Val moved = displaced_patches(second, a, (k / side - radius) * a->stride2, (k % side - radius) * a->stride2);
    planes[k] = Mean(a->is_multiply ? Mul(fixed, moved) : distance(fixed, moved), axis_range(1, 4));
    unwind_keeping(s, mark, &planes[k], 1);
  }
  if (!s->failed)
    c->out[0] =
        Reshape(Concat(planes, (int)count, 1), &SHAPE(dim_of(fixed, 0), count, dim_of(fixed, -2), dim_of(fixed, -1)));
}

static void correlation_infer(const Inference *i) { unify_input(i, 1, &i->in[0]); }

static const Op op_correlation = {"Correlation",
                                  .doc =
                                      "Compares patches of data1 with displaced patches of data2, and gives the mean "
                                      "over each, with one channel per displacement.",
                                  .attrs = &correlation_attrs,
                                  .inputs = "data1,data2",
                                  .infer = correlation_infer,
                                  .body = correlation_body};

OPERATORS(correlation, &op_correlation);
