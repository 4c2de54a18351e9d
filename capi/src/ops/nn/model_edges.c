/* Where arrays enter a converted model: its inputs, and its constants that are not weights. */
#include "dispatch/registry.h"
#include "ops/primitive/copy.h"

typedef struct {
  int64_t num_args, index;
  const char *label;
  Shape shape;
  DType dtype;
} InputAttrs;
static ATTRS(input_attrs, InputAttrs, ATTR(InputAttrs, num_args, INT, "0", "How many inputs the model has."),
             ATTR(InputAttrs, index, INT, REQUIRED, "Which of them to pass on."),
             ATTR(InputAttrs, label, TEXT, "data", "What an error calls it."),
             ATTR(InputAttrs, shape, TUPLE, REQUIRED, "The shape that it must have, with -1 for any size."),
             ATTR(InputAttrs, dtype, DTYPE, REQUIRED, "The type of the result."));

static bool fits(const Shape *shape, const Shape *pattern) {
  for (int axis = 0; axis < MIN(shape->ndim, pattern->ndim); axis++)
    if (pattern->dim[axis] != UNKNOWN && pattern->dim[axis] != shape->dim[axis]) return false;
  return shape->ndim == pattern->ndim;
}

static void input_body(const Call *c) {
  const InputAttrs *a = c->attrs;
  if (!REQUIRE(c->scope, a->index >= 0 && a->index < c->num_in, "index: expected 0 to %d, got %lld", c->num_in - 1,
               (long long)a->index))
    return;
  Val x = c->in[a->index];
  if (REQUIRE(c->scope, fits(shape_of(x), &a->shape),
              "%.200s: expected shape %s, which the model was made for, got %s; export it again, or convert it with "
              "--shape",
              a->label, shape_text(&a->shape).text, shape_text(shape_of(x)).text))
    c->out[0] = Cast(x, a->dtype);
}

/* It takes all the inputs because a Symbol lists its arguments in the order in which a walk from its outputs meets
 * them. This way they keep the model's order, and an input that nothing reads is still an argument. */
static const Op op_model_input = {"_model_input",
                                  .attrs = &input_attrs,
                                  .inputs = "data",
                                  .arity.variadic = true,
                                  .dtypes.free_inputs = ALL_POSITIONS,
                                  .dtypes.output = dtype_from_attr,
                                  .body = input_body,
                                  .doc = "One of a model's inputs, which must have a given shape, in a given dtype."};

static void constant_body(const Call *c) { c->out[0] = Detach(c->in[0]); }

/* `mutates` makes the input an auxiliary state, which no client hands to an optimizer. An argument behind BlockGrad
 * would still shrink under weight decay. */
static const Op op_model_constant = {
    "_model_constant",         .inputs = "data",
    .infer = infer_like_first, .effects.mutates = AT(0),
    .body = constant_body,     .doc = "The input as a constant, which a Symbol lists as an auxiliary state."};

OPERATORS(model_edges, &op_model_input, &op_model_constant);
