/* OpenCV's borders around an image of shape (height, width, channels). */
#include <inttypes.h>
#include <math.h>

#include "dispatch/registry.h"
#include "ops/array/joining.h"
#include "ops/array/padding.h"
#include "ops/array/slicing.h"
#include "ops/vision/picture.h"

enum { BORDER_CONSTANT, BORDER_REPLICATE, BORDER_REFLECT, BORDER_WRAP, BORDER_REFLECT_101, BORDER_ISOLATED = 16 };
enum { ALPHA = 3, MOST_FILL_CHANNELS = 4 };

typedef struct {
  int64_t top, bot, left, right, type;
  double value;
  Numbers values;
} BorderAttrs;

static ATTRS(border_attrs, BorderAttrs, ATTR(BorderAttrs, top, INT, REQUIRED, "Rows above."),
             ATTR(BorderAttrs, bot, INT, REQUIRED, "Rows below."),
             ATTR(BorderAttrs, left, INT, REQUIRED, "Columns on the left."),
             ATTR(BorderAttrs, right, INT, REQUIRED, "Columns on the right."),
             ATTR(BorderAttrs, type, INT, "0",
                  "0 fills, 1 repeats the edge, 2 mirrors, 3 wraps round, and 4 mirrors without repeating the edge."),
             ATTR(BorderAttrs, value, FLOAT, "0", "What fills the colour channels; a fourth channel gets 0."),
             ATTR(BorderAttrs, values, NUMBERS, "()", "In place of `value`, one number for each of up to 4 channels."));

static Val filled_channels(Val x, const BorderAttrs *a, double value) {
  if (dtype_of(x) == UINT8) value = to_level((float)value);
  return Pad(x, &SHAPE(a->top, a->left, 0), &SHAPE(a->bot, a->right, 0), value);
}

static Val filled(Val x, const BorderAttrs *a) {
  int64_t channels = dim_of(x, 2), given = a->values.count;
  if (given == 0 && channels != MOST_FILL_CHANNELS) return filled_channels(x, a, a->value);
  if (given == 1) return filled_channels(x, a, a->values.items[0]);
  if (!REQUIRE(x.scope, channels <= MOST_FILL_CHANNELS && (given == 0 || given >= channels),
               "values: expected a number for each of up to 4 channels, got %" PRId64 " for %" PRId64, given, channels))
    return poison(x.scope);
  Val planes[MOST_FILL_CHANNELS];
  for (int k = 0; k < channels; k++)
    planes[k] = filled_channels(SliceAxis(x, 2, k, k + 1), a, given ? a->values.items[k] : k == ALPHA ? 0 : a->value);
  return Concat(planes, (int)channels, 2);
}

static Val extended(Val x, const BorderAttrs *a, int64_t type) {
  static const MarginRule rules[] = {[BORDER_REPLICATE] = MARGIN_EDGE,
                                     [BORDER_REFLECT] = MARGIN_SYMMETRIC,
                                     [BORDER_WRAP] = MARGIN_WRAP,
                                     [BORDER_REFLECT_101] = MARGIN_REFLECT};
  return Extend(Extend(x, 1, a->left, a->right, rules[type]), 0, a->top, a->bot, rules[type]);
}

static void border_body(const Call *c) {
  const BorderAttrs *a = c->attrs;
  Val x = c->in[0];
  int64_t type = a->type & ~BORDER_ISOLATED;
  if (require_rank(c, 0, 3, 3) &&
      REQUIRE(c->scope, size_of(x) > 0, "src: expected pixels, got shape %s", shape_text(shape_of(x)).text) &&
      REQUIRE(c->scope, MIN(MIN(a->top, a->bot), MIN(a->left, a->right)) >= 0,
              "top, bot, left, right: expected widths of 0 or more, got %s",
              shape_text(&SHAPE(a->top, a->bot, a->left, a->right)).text) &&
      REQUIRE(c->scope, type >= 0 && type <= BORDER_REFLECT_101, "type: expected 0 to 4, got %" PRId64, a->type) &&
      check_shape(c->scope, &SHAPE(dim_of(x, 0) + a->top + a->bot, dim_of(x, 1) + a->left + a->right, dim_of(x, 2))))
    c->out[0] = type == BORDER_CONSTANT ? filled(x, a) : extended(x, a, type);
}

static const Op op_border = {"_cvcopyMakeBorder", .doc = "Adds a border around an image, for mx.image.copyMakeBorder.",
                             .attrs = &border_attrs, .inputs = "src", .body = border_body};

OPERATORS(borders, &op_border);
