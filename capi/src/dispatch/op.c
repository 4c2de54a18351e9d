#include "dispatch/op.h"

#include "base/text.h"
#include "dispatch/node.h"

static const char *input_names(const Op *op, const void *attrs) {
  return op->arity.used_inputs ? op->arity.used_inputs(attrs) : op->inputs;
}

/* A variadic operator may name its inputs for some attributes. */
static bool takes_list(const Op *op, const void *attrs) {
  return op->arity.variadic && !(op->arity.used_inputs && op->arity.used_inputs(attrs));
}

int op_input_count(const Op *op, const void *attrs) {
  if (op->arity.count_inputs) return op->arity.count_inputs(attrs);
  if (!takes_list(op, attrs)) return count_words(input_names(op, attrs));
  const Attr *num_args = find_attr(op->attrs, "num_args");
  int64_t count = num_args ? *(const int64_t *)attr_field(num_args, attrs) : 0;
  /* `num_args` counts an operator's graphs too. */
  return count > 0 ? as_count(count - op->attrs->num_graphs) : ANY_COUNT;
}

const char *op_input_name(Scope *s, const Op *op, const void *attrs, int position) {
  return takes_list(op, attrs) ? scope_print(s, "arg%d", position) : word_at(s, input_names(op, attrs), position);
}

int op_output_count(const Op *op, const void *attrs) {
  return op->arity.count_outputs ? op->arity.count_outputs(attrs) : op->outputs ? count_words(op->outputs) : 1;
}

int op_visible_count(const Op *op, const void *attrs) {
  return op->arity.count_visible ? op->arity.count_visible(attrs)
                                 : op_output_count(op, attrs) - op->arity.hidden_outputs;
}

bool check_arity(Scope *s, const Op *op, const void *attrs, int count) {
  if (s->failed) return false;
  int expected = op_input_count(op, attrs), outputs = op_output_count(op, attrs);
  if (op->arity.variadic &&
      !REQUIRE(s, count >= 1 && count <= MAX_OPERANDS, "expected 1 to %d inputs, got %d", MAX_OPERANDS, count))
    return false;
  const char *names = input_names(op, attrs);
  return REQUIRE(s, count == expected || (expected == ANY_COUNT && !op->arity.count_inputs),
                 "expected %d input%s (%s), got %d", expected, expected == 1 ? "" : "s", names ? names : "none",
                 count) &&
         REQUIRE(s, outputs >= 0 && outputs <= MAX_OPERANDS,
                 "expected at most %d outputs, but the parameters ask for %d", MAX_OPERANDS, outputs);
}

void shape_like_first(const Call *c, Shape *out) { out[0] = *shape_of(c->in[0]); }

void infer_like_first(const Inference *i) { unify_shapes(i->scope, "output", &i->out[0], &i->in[0]); }

void shape_all_same(const Call *c, Shape *out) {
  for (int k = 1; k < c->num_in; k++) require_shape(c, k, shape_of(c->in[0]));
  for (int k = 0; k < c->num_out; k++) out[k] = *shape_of(c->in[0]);
}

/* The first round gathers what is known, and the second hands it out. */
void infer_all_same(const Inference *i) {
  Shape common = UNKNOWN_SHAPE;
  for (int round = 0; round < 2; round++) {
    for (int k = 0; k < i->num_in; k++) unify_input(i, k, &common);
    for (int k = 0; k < i->num_out; k++) unify_shapes(i->scope, "output", &i->out[k], &common);
  }
}

void identity_vjp(const Backward *b) { b->in_grad[0] = b->out_grad[0]; }

int no_outputs(const void *attrs UNUSED) { return 0; }

int64_t whole_view(const Call *c UNUSED) { return 0; }

Saves saves_for_bilinear(const Call *c) {
  return (Saves){.inputs = (is_tracked(c->in[0]) ? AT(1) : 0) | (is_tracked(c->in[1]) ? AT(0) : 0)};
}

DType always_bool(const Op *op UNUSED, const void *attrs UNUSED, DType input UNUSED, int output UNUSED) { return BOOL; }

DType always_float32(const Op *op UNUSED, const void *attrs UNUSED, DType input UNUSED, int output UNUSED) {
  return FLOAT32;
}

DType always_int64(const Op *op UNUSED, const void *attrs UNUSED, DType input UNUSED, int output UNUSED) {
  return INT64;
}

DType dtype_from_attr(const Op *op, const void *attrs, DType input, int output UNUSED) {
  const Attr *attr = op->attrs->attrs;
  while (attr->kind != ATTR_DTYPE) attr++;
  DType chosen = *(const DType *)attr_field(attr, attrs);
  return chosen == DTYPE_UNKNOWN ? input : chosen;
}

bool require_dtype(const Call *c, int input, DType expected) {
  Scope *s = c->scope;
  DType dtype = dtype_of(c->in[input]);
  return REQUIRE(s, dtype == expected || s->mode.shapes_only, "%s: expected dtype %s, got %s",
                 op_input_name(s, c->op, c->attrs, input), dtype_name(expected), dtype_name(dtype));
}

bool require_shape(const Call *c, int input, const Shape *expected) {
  const Shape *shape = shape_of(c->in[input]);
  return REQUIRE(c->scope, shape_equal(shape, expected), "%s: expected shape %s, got %s",
                 op_input_name(c->scope, c->op, c->attrs, input), shape_text(expected).text, shape_text(shape).text);
}

bool require_rank(const Call *c, int input, int lowest, int highest) {
  Scope *s = c->scope;
  const Shape *shape = shape_of(c->in[input]);
  return REQUIRE(s, shape->ndim >= lowest && shape->ndim <= highest, "%s: expected %s dimensions, got shape %s",
                 op_input_name(s, c->op, c->attrs, input),
                 lowest == highest ? scope_print(s, "%d", lowest) : scope_print(s, "%d to %d", lowest, highest),
                 shape_text(shape).text);
}

bool require_float(Scope *s, const char *argument, DType dtype) {
  return REQUIRE(s, dtype_is_float(dtype), "%s: expected float16, float32 or float64, got %s", argument,
                 dtype_name(dtype));
}

bool unify_input(const Inference *i, int input, Shape *expected) {
  if (shape_equal(&i->in[input], expected)) return !i->scope->failed;
  size_t mark = scope_mark(i->scope);
  bool agree = unify_shapes(i->scope, op_input_name(i->scope, i->op, i->attrs, input), &i->in[input], expected);
  scope_unwind(i->scope, mark);
  return agree;
}
