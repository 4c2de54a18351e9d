#include "dispatch/apply.h"

#include "base/work.h"
#include "dispatch/intrinsics.h"
#include "dispatch/kernel.h"
#include "dispatch/random_stream.h"
#include "dispatch/sparse.h"
#include "dispatch/trace.h"
#include "dispatch/watch.h"
#include "tensor/overlap.h"

enum { FEW = 4 };

static Val destination(const Call *c, int output) { return c->into ? c->into[output] : NO_VAL; }

bool check_fits(Val into, const Shape *shape, DType dtype) {
  return REQUIRE(into.scope, shape_equal(shape_of(into), shape), "out: expected shape %s, got %s",
                 shape_text(shape).text, shape_text(shape_of(into)).text) &&
         REQUIRE(into.scope, dtype_of(into) == dtype, "out: expected dtype %s, got %s", dtype_name(dtype),
                 dtype_name(dtype_of(into)));
}

bool check_destination(const Call *c, int output, const Shape *shape, DType dtype) {
  Val into = destination(c, output);
  return !present(into) || (require_array(into, "out") && check_fits(into, shape, dtype));
}

static bool can_write_directly(const Call *c, Val into) {
  if (UNLIKELY(c->num_in > FEW)) count_work((size_t)c->num_in);
  for (int i = 0; i < c->num_in; i++) {
    Val x = c->in[i];
    bool identical = data_of(x) == data_of(into) && size_of(x) == size_of(into) && dtype_of(x) == dtype_of(into);
    if (overlaps(x, into) && !(identical && c->op->shortcuts.in_place)) return false;
  }
  return true;
}

/* Which destinations overlap an input, as scratch. NULL if there are so few outputs or inputs that can_write_directly()
 * may compare all pairs. */
static const bool *find_blocked_destinations(const Call *c) {
  if (!c->into || c->scope->mode.trace || c->num_out <= FEW || c->num_in <= FEW) return NULL;
  return find_overlaps(c->scope, c->into, c->num_out, c->in, c->num_in);
}

/* A recorded output needs a Tensor of its own to carry the node, and its inputs must be saved before any is lost. */
static Val make_output(const Call *c, int output, const Shape *shape, DType dtype, bool tracked,
                       const bool *is_blocked) {
  Val into = destination(c, output);
  if (c->scope->mode.trace) return new_placeholder(c->scope, shape, dtype);
  if (present(into) && !tracked && (is_blocked ? !is_blocked[output] : can_write_directly(c, into)) &&
      prepare_write(into))
    return into;
  return new_array(c->scope, shape, dtype);
}

static void record(const Call *c, bool tracked, Expansion *expansion) {
  Scope *s = c->scope;
  if (s->failed || !(tracked || s->mode.trace)) return;
  const Op *op = c->op;
  Saves saves = s->mode.trace ? (Saves){0} : op->gradient.choose_saves ? op->gradient.choose_saves(c) : op->saves;
  record_node(c, saves, tracked, expansion);
}

static void compute(Call *c) {
  Scope *s = c->scope;
  for (int i = 0; i < c->num_in; i++)
    if (UNLIKELY(!data_of(c->in[i]))) require_value(c->in[i], op_input_name(s, c->op, c->attrs, i));
  if (c->op->effects.random && !s->failed) {
    RandomStream stream = reserve_random_keys(s, 1);
    c->random_key = random_key_at(&stream, 0);
  }
  run_kernel(c);
}

static void apply_primitive(Call *c, bool tracked) {
  Scope *s = c->scope;
  Shape few[FEW], *shapes = LOCAL_OR_SCRATCH(s, few, c->num_out);
  DType dtype = common_dtype(c);
  if (!s->failed) c->op->shape(c, shapes);
  for (int i = 0; c->into && i < c->num_out && !s->failed; i++)
    check_destination(c, i, &shapes[i], output_dtype(c->op, c->attrs, dtype, i));
  if (s->failed) return;
  int64_t offset = c->op->view ? c->op->view(c) : NOT_A_VIEW;
  if (offset != NOT_A_VIEW) {
    c->out[0] = check_shape(s, &shapes[0]) ? view_of(c->in[0], &shapes[0], offset) : poison(s);
  } else {
    const bool *is_blocked = find_blocked_destinations(c);
    for (int i = 0; i < c->num_out; i++)
      c->out[i] = make_output(c, i, &shapes[i], output_dtype(c->op, c->attrs, dtype, i), tracked, is_blocked);
    if (!s->mode.trace) compute(c);
  }
  record(c, tracked, NULL);
}

static void expand_body(const Call *c) {
  size_t mark = scope_mark(c->scope);
  common_dtype(c);
  for (int i = 0; i < c->num_out; i++) c->out[i] = poison(c->scope);
  if (!c->scope->failed) c->op->body(c);
  unwind_keeping(c->scope, mark, c->out, c->num_out);
}

/* An output that depends on no tracked input, such as a count, is tied to one all the same: backward from it then
 * gives zeros, as it does from any output of a primitive, instead of failing. */
static void apply_recorded_body(const Call *c) {
  expand_body(c);
  const Val *anchor = c->in;
  while (anchor < c->in + c->num_in - 1 && !is_tracked(*anchor)) anchor++;
  for (int i = 0; i < c->num_out; i++)
    if (!is_tracked(c->out[i])) c->out[i] = Tie(c->out[i], *anchor);
}

/* The body gives the values, or in a trace the shapes; the graph gets one node for the whole operator. */
static void apply_opaque_body(const Call *c, bool tracked) {
  Scope *s = c->scope;
  Call inner = *c;
  inner.into = NULL;
  bool recording = s->mode.recording;
  s->mode.recording = false;
  expand_body(&inner);
  s->mode.recording = recording;
  for (int i = 0; s->mode.trace && i < c->num_out; i++) c->out[i] = trace_adopt(c->out[i]);
  Expansion *expansion = s->mode.trace ? new_expansion(s, c->out, c->num_out) : NULL;
  for (int i = 0; i < c->num_out; i++) c->out[i] = alias_of(c->out[i]);
  record(c, tracked, expansion);
}

static void adopt_inputs(Call *c) {
  Val *adopted = SCRATCH(c->scope, Val, c->num_in);
  if (!adopted) return;
  for (int i = 0; i < c->num_in; i++) adopted[i] = trace_adopt(c->in[i]);
  if (c->op == &op_assign) adopted[0] = trace_assignment_target(adopted[0]);
  c->in = adopted;
}

static void deliver(const Call *c) {
  for (int i = 0; i < c->num_out; i++) check_destination(c, i, shape_of(c->out[i]), dtype_of(c->out[i]));
  /* A result that is a view of an input must not be lost to the delivery of an earlier one. */
  for (int i = 0; i < c->num_out && c->num_out > 1; i++)
    if (present(c->into[i]) && c->out[i].t != c->into[i].t && c->out[i].t->storage &&
        !object_is_unshared(c->out[i].t->storage) && !c->out[i].t->node)
      c->out[i] = converted_copy(c->out[i], dtype_of(c->out[i]));
  for (int i = 0; i < c->num_out; i++)
    if (present(c->into[i])) copy_values(c->into[i], c->out[i]);
}

void apply_dense(Call *c) {
  Scope *s = c->scope;
  const Op *op = c->op;
  bool tracked = s->mode.recording && any_tracked(c->in, c->num_in);
  bool kernel_will_do = op->kernel && (op->vjp || !tracked) && !(s->mode.trace && op->effects.mutates);
  if (!op->body || kernel_will_do)
    apply_primitive(c, tracked);
  else if (op->vjp || (UNLIKELY(s->mode.trace) && current_trace(s)->keeps_composites && !op->effects.needs_values))
    apply_opaque_body(c, tracked);
  else if (tracked)
    apply_recorded_body(c);
  else
    expand_body(c);
}

static void dispatch(Call *c) {
  Scope *s = c->scope;
  if (s->mode.trace) adopt_inputs(c);
  if (!s->failed) (UNLIKELY(involves_sparse(c)) && !s->mode.trace ? apply_sparse : apply_dense)(c);
  if (c->into && !s->failed) deliver(c);
  for (int i = 0; s->failed && i < c->num_out; i++) c->out[i] = poison(s);
}

static inline void start(Call *c) {
  if (is_watched(c->scope) && !c->scope->mode.inside_operator)
    watch_forward(c, dispatch);
  else
    dispatch(c);
}

void apply_into(Scope *s, const Op *op, const void *attrs, const Val *in, int num_in, const Val *into, Val *out) {
  start(&(Call){s, op, attrs, in, num_in, op_output_count(op, attrs), out, .into = into});
}

void apply_all(Scope *s, const Op *op, const void *attrs, const Val *in, int num_in, Val *out) {
  apply_into(s, op, attrs, in, num_in, NULL, out);
}

Val apply(Scope *s, const Op *op, const void *attrs, const Val *in, int num_in) {
  int num_out = op_output_count(op, attrs);
  Val few[FEW], *out = LOCAL_OR_SCRATCH(s, few, num_out);
  if (!out) return poison(s);
  start(&(Call){s, op, attrs, in, num_in, num_out, .out = out});
  return num_out > 0 ? out[0] : NO_VAL;
}

/* No offer is made in a trace, so the kernel can be run. */
static bool take_offer(Offer offer, Call *c) {
  Scope *s = c->scope;
  const Op *op = c->op;
  if (!offer.buffer || !op->kernel || op->view || (offer.holds_sum && !op->shortcuts.accumulates)) return false;
  Shape shape;
  DType dtype = output_dtype(op, c->attrs, common_dtype(c), 0);
  if (!s->failed) op->shape(c, &shape);
  Val buffer = {s, offer.buffer};
  if (s->failed || (s->mode.recording && !shape_equal(&shape, shape_of(buffer)))) return false;
  if (shape_size(&shape) != size_of(buffer) || dtype != dtype_of(buffer) || !can_write_directly(c, buffer))
    return false;
  size_t mark = scope_mark(s);
  c->out[0] = view_of(buffer, &shape, 0);
  c->accumulate = offer.holds_sum;
  compute(c);
  scope_unwind(s, mark);
  return true;
}

void apply_as_gradient(const Backward *b, int position, const Op *op, const void *attrs, const Val *in, int num_in) {
  Val gradient;
  Call call = {b->scope, op, attrs, in, num_in, 1, .out = &gradient};
  if (take_offer(b->offers[position], &call)) {
    gradient = (Val){b->scope, b->offers[position].buffer};
    if (b->scope->mode.recording) {
      gradient = new_placeholder(b->scope, shape_of(gradient), dtype_of(gradient));
      record(&call, any_tracked(in, num_in), NULL);
    }
    b->in_grad[position] = gradient;
    return;
  }
  gradient = apply(b->scope, op, attrs, in, num_in);
  Val input = b->in[position];
  b->in_grad[position] = size_of(gradient) == size_of(input) ? Reshape(gradient, shape_of(input)) : gradient;
}
