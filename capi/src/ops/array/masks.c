/* Operators that select or replace elements by a mask. */
#include "dispatch/registry.h"
#include "ops/array/subscript.h"
#include "ops/primitive/copy.h"

typedef struct {
  double value;
  int64_t axis;
} MaskAttrs;

#define START_AXIS NAMED_ATTR("start_axis", MaskAttrs, axis, INT, "0", "The first axis that the mask covers.")
static ATTRS(select_attrs, MaskAttrs, ATTR(MaskAttrs, axis, INT, "0", "The axis that the mask covers."));
static ATTRS(fill_attrs, MaskAttrs, ATTR(MaskAttrs, value, FLOAT, REQUIRED, "The value to write."), START_AXIS);
static ATTRS(assign_attrs, MaskAttrs, START_AXIS);

/* The key of data[:, ..., :, mask]. A mask of any dtype is true where it is not 0. */
static bool mask_key(const Call *c, Key *key) {
  Scope *s = c->scope;
  int64_t given = ((const MaskAttrs *)c->attrs)->axis;
  int axis = given == 0 ? 0 : resolve_axis(s, "axis", given, ndim_of(c->in[0]));
  KeyItem items[MAX_DIMS];
  for (int i = 0; i < axis; i++) items[i] = WHOLE_AXIS;
  items[axis] = (KeyItem){KEY_ARRAY, .array = Cast(c->in[1], BOOL)};
  return resolve_key(s, shape_of(c->in[0]), items, axis + 1, key);
}

static void select_body(const Call *c) {
  Key key;
  if (require_rank(c, 1, 1, 1) && mask_key(c, &key)) c->out[0] = GetItem(c->in[0], &key);
}

/* Every size but the one under the mask is known beforehand. */
static void select_infer(const Inference *i) {
  Shape shape = i->in[0];
  if (shape.ndim == UNKNOWN) return;
  shape.dim[resolve_axis(i->scope, "axis", ((const MaskAttrs *)i->attrs)->axis, shape.ndim)] = UNKNOWN;
  unify_shapes(i->scope, "output", &i->out[0], &shape);
}

static const Op op_boolean_mask = {"_contrib_boolean_mask",
                                   "_npi_boolean_mask",
                                   .attrs = &select_attrs,
                                   .inputs = "data,index",
                                   .body = select_body,
                                   .infer = select_infer,
                                   .dtypes.free_inputs = AT(1),
                                   .effects.needs_values = true,
                                   .doc = "The slices of `data` along an axis at which the vector `index` is not 0."};

static void assign_body(const Call *c) {
  Key key;
  ItemValue value = {c->num_in > 2 ? c->in[2] : NO_VAL, ((const MaskAttrs *)c->attrs)->value};
  if (mask_key(c, &key)) c->out[0] = WithItem(c->in[0], &key, value, c->into && present(c->into[0]) ? c->into : NULL);
}

static const Op op_mask_fill = {"_npi_boolean_mask_assign_scalar",
                                .attrs = &fill_attrs,
                                .inputs = "data,mask",
                                .body = assign_body,
                                .infer = infer_like_first,
                                .dtypes.free_inputs = AT(1),
                                .doc = "`data`, with one number wherever the mask is not 0."};
static const Op op_mask_assign = {"_npi_boolean_mask_assign_tensor", .attrs = &assign_attrs,
                                  .inputs = "data,mask,value",       .body = assign_body,
                                  .infer = infer_like_first,         .dtypes.free_inputs = AT(1) | AT(2),
                                  .effects.needs_values = true,      .doc = "What `data` is after data[mask] = value."};

OPERATORS(masks, &op_boolean_mask, &op_mask_fill, &op_mask_assign);
