#include "dispatch/intrinsics.h"

#include "dispatch/batch.h"
#include "dispatch/forward.h"
#include "dispatch/registry.h"
#include "dispatch/sparse.h"

static ATTRS(literal_attrs, LiteralAttrs, ATTR(LiteralAttrs, value, FLOAT, REQUIRED, "The value of every element."),
             ATTR(LiteralAttrs, dtype, DTYPE, "float32", "The type of the result."),
             ATTR(LiteralAttrs, shape, TUPLE, "()", "The shape of the result; () is a scalar."));

static void literal_shape(const Call *c, Shape *out) { out[0] = ((const LiteralAttrs *)c->attrs)->shape; }
static void literal_kernel(const Call *c) { fill_values(c->out[0], ((const LiteralAttrs *)c->attrs)->value); }

const Op op_literal = {"_literal",
                       .attrs = &literal_attrs,
                       .shape = literal_shape,
                       .dtypes.output = dtype_from_attr,
                       .kernel = literal_kernel,
                       .dtypes.kernel = ANY_DTYPE,
                       .doc = "A constant inside a formula."};

Val literal(Scope *s, const Shape *shape, DType dtype, double value) {
  if (s->mode.trace) return apply(s, &op_literal, &(LiteralAttrs){value, dtype, *shape}, NULL, 0);
  Val x = new_array(s, shape, dtype);
  fill_values(x, value);
  if (!s->failed) x.t->is_literal = true;
  return x;
}

ATTRS(shape_attrs, ShapeAttrs, ATTR(ShapeAttrs, shape, TUPLE, REQUIRED, "The shape of the result."));

static void view_shape(const Call *c, Shape *out) {
  out[0] = ((const ShapeAttrs *)c->attrs)->shape;
  if (check_shape(c->scope, &out[0]) && shape_size(&out[0]) != size_of(c->in[0]))
    fail(c->scope, "shape: expected one with the %lld elements of %s, got %s", (long long)size_of(c->in[0]),
         shape_text(shape_of(c->in[0])).text, shape_text(&out[0]).text);
}

void reshape_vjp(const Backward *b) { b->in_grad[0] = Reshape(b->out_grad[0], shape_of(b->in[0])); }

const Op op_view = {"_view",
                    .attrs = &shape_attrs,
                    .inputs = "data",
                    .shape = view_shape,
                    .view = whole_view,
                    .vjp = reshape_vjp,
                    .batch = batch_reshape,
                    .jvp = reshape_jvp,
                    .doc = "The same elements in exactly the given shape."};

Val Reshape(Val x, const Shape *shape) {
  return shape_equal(shape_of(x), shape) ? x : APPLY(&op_view, &(ShapeAttrs){*shape}, x);
}

const Op op_detach = {"_detach",
                      .inputs = "data",
                      .shape = shape_like_first,
                      .infer = infer_like_first,
                      .view = whole_view,
                      .sparse.apply = sparse_as_is,

                      .doc = "The input, as a constant."};

Val Detach(Val x) {
  Scope *s = x.scope;
  bool recording = s->mode.recording;
  s->mode.recording = false;
  Val constant = APPLY(&op_detach, NULL, x);
  s->mode.recording = recording;
  return constant;
}

const Op op_tie = {"_tie",
                   .inputs = "data,anchor",
                   .shape = shape_like_first,
                   .infer = infer_like_first,
                   .dtypes.free_inputs = AT(1),
                   .view = whole_view,
                   .sparse.apply = sparse_as_is,
                   .vjp = identity_vjp,
                   .batch = batch_passing_on,
                   .jvp = reshape_jvp,
                   .gradient.never_for = AT(1),
                   .gradient.takes_compact = true,
                   .doc = "The first input, joined to the graph of the second."};

Val Tie(Val x, Val anchor) { return APPLY(&op_tie, NULL, x, anchor); }

static void overwritten_vjp(const Backward *b) { b->in_grad[1] = b->out_grad[0]; }

static const Op op_overwritten = {"_overwritten",
                                  .inputs = "value,target",
                                  .shape = shape_all_same,
                                  .infer = infer_all_same,
                                  .view = whole_view,
                                  .vjp = overwritten_vjp,
                                  .gradient.never_for = AT(0),
                                  .doc = "The values of the first input, in the second's place in the graph."};

Val Overwritten(Val target, Val value) {
  Scope *s = target.scope;
  Val constant = Detach(value);
  bool recording = s->mode.recording;
  s->mode.recording = true;
  Val result = APPLY(&op_overwritten, NULL, constant, target);
  s->mode.recording = recording;
  return result;
}

static void assign_kernel(const Call *c) { copy_values(c->in[0], c->in[1]); }

const Op op_assign = {"_assign",
                      .inputs = "target,value",
                      .arity.count_outputs = no_outputs,
                      .shape = shape_all_same,
                      .infer = infer_all_same,
                      .kernel = assign_kernel,
                      .dtypes.kernel = ANY_DTYPE,
                      .effects.mutates = AT(0),
                      .doc = "Overwrites the first input with the second."};

void Assign(Val target, Val value) {
  if (!target.scope->mode.replaying) APPLY(&op_assign, NULL, target, value);
}

OPERATORS(intrinsic, &op_literal, &op_view, &op_detach, &op_tie, &op_overwritten, &op_assign);
