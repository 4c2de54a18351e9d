/* Preparing one image, or a batch of them, for a network. */
#include "dispatch/registry.h"
#include "ops/array/joining.h"
#include "ops/array/transpose.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/primitive/copy.h"

enum { IMAGE_RANK = 3, CHANNEL_AXIS = -IMAGE_RANK, BRIGHTEST = 255 };

static void to_tensor_body(const Call *c) {
  if (!require_rank(c, 0, IMAGE_RANK, IMAGE_RANK + 1)) return;
  Val planes = Cast(MoveAxis(c->in[0], -1, CHANNEL_AXIS), FLOAT32);
  c->out[0] = Div(planes, Like(planes, BRIGHTEST));
}

static const Op op_to_tensor = {
    "_image_to_tensor",     "_npx__image_to_tensor",
    .inputs = "data",       .dtypes.output = always_float32,
    .body = to_tensor_body, .doc = "Turns (H, W, C) images of 0 to 255 into float32 (C, H, W) ones of 0 to 1."};

typedef struct {
  Numbers mean, std;
} NormalizeAttrs;
static ATTRS(normalize_attrs, NormalizeAttrs, ATTR(NormalizeAttrs, mean, NUMBERS, "0", "One mean, or one per channel."),
             ATTR(NormalizeAttrs, std, NUMBERS, "1", "One standard deviation, or one per channel."));

static Val per_channel(Val x, const char *name, Numbers numbers) {
  Scope *s = x.scope;
  int64_t channels = dim_of(x, CHANNEL_AXIS);
  Val *planes = SCRATCH(s, Val, numbers.count);
  if (!REQUIRE(s, numbers.count == 1 || (numbers.count == channels && channels > 0 && channels <= MAX_OPERANDS),
               "%s: expected 1 or %lld numbers, got %lld", name, (long long)channels, (long long)numbers.count))
    return poison(s);
  for (int64_t i = 0; i < numbers.count; i++) planes[i] = literal(s, &SHAPE(1, 1, 1), dtype_of(x), numbers.items[i]);
  return Concat(planes, (int)numbers.count, 0);
}

static void normalize_body(const Call *c) {
  const NormalizeAttrs *a = c->attrs;
  Val x = c->in[0];
  if (!require_rank(c, 0, IMAGE_RANK, IMAGE_RANK + 1)) return;
  Val centred = Sub(x, per_channel(x, "mean", a->mean));
  c->out[0] = Div(centred, per_channel(x, "std", a->std));
}

static const Op op_normalize = {"_image_normalize",
                                "_npx__image_normalize",
                                .attrs = &normalize_attrs,
                                .inputs = "data",
                                .infer = infer_like_first,
                                .body = normalize_body,
                                .doc = "(data - mean) / std for each channel of (C, H, W) images."};

OPERATORS(to_tensor, &op_to_tensor, &op_normalize);
