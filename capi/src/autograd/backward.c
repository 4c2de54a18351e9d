#include "autograd/sweep.h"
#include "autograd/variable.h"
#include "dispatch/watch.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/primitive/broadcast.h"
#include "ops/primitive/copy.h"
#include "ops/primitive/gather.h"
#include "ops/primitive/window.h"
#include "tensor/sparse.h"

enum { FEW = 6 };

static Tensor **gradient_slot(const Sweep *sweep, int32_t visit, size_t output) {
  return &sweep->gradients[sweep->notes[visit].first_gradient + output];
}

/* Sums the axes along which the input was broadcast. Axes that the gradient lacks stay unexpanded. */
static Val fit_gradient(const Backward *b, int input) {
  Val gradient = b->in_grad[input], x = b->in[input];
  if (!REQUIRE(b->scope, dtype_of(gradient) == dtype_of(x), "the rule of %s gave a %s gradient for a %s input",
               b->op->name, dtype_name(dtype_of(gradient)), dtype_name(dtype_of(x))) ||
      shape_equal(shape_of(gradient), shape_of(x)))
    return gradient;
  Shape fitted = {.ndim = MIN(ndim_of(gradient), ndim_of(x))};
  for (int axis = -fitted.ndim; axis < 0; axis++)
    fitted.dim[fitted.ndim + axis] = dim_of(gradient, axis) == 1 ? 1 : dim_of(x, axis);
  return SumTo(gradient, &fitted);
}

/* Whether the operator's gradient is zero but for a slice or some rows. Only adding that part into the sum, even when
 * recorded or in float16, keeps a loop over x[t] from costing the whole of `x` in every step. */
static bool reads_a_part(const Scope *s, const Op *op) {
  return op->vjp == window_vjp || op->vjp == gather_vjp || (op->vjp == gather_rows_sparse_vjp && !is_plain(s));
}

/* A sum of float16 terms is float32, so it takes them only from run_in_float32(). */
static bool can_offer_sum(const Scope *s, const Op *op, const Slot *slot, const Tensor *sum) {
  if (slot->dtype == FLOAT16) return sum->dtype == FLOAT32 && reads_a_part(s, op);
  return is_plain(s) ? !sum->node : reads_a_part(s, op);
}

/* A variable's own buffer is offered only for its sole path, since a partial sum there would be visible to callbacks
 * and other threads. */
static Offer make_offer(const Sweep *sweep, int32_t receiver, const Node *node, uint32_t input) {
  const Slot *slot = &node->slots[input];
  Tensor *sum = *gradient_slot(sweep, receiver, slot->output);
  if (sum) {
    Shape shape = slot_shape(node, input);
    return (Offer){can_offer_sum(sweep->scope, node->op, slot, sum) && can_add_into(sum, &shape) ? sum : NULL, true};
  }
  const Variable *variable =
      sweep->request->num_variables == 0 && is_plain(sweep->scope) ? variable_of(slot->producer) : NULL;
  if (!variable || variable->request == GRAD_ADD || variable->gradient->sparse || sweep->notes[receiver].paths != 1)
    return (Offer){0};
  return (Offer){variable->gradient, false};
}

/* Offers come first: making a buffer ready to be written may move a value that this very node saved. */
static void make_offers(const Sweep *sweep, const Visit *visit, bool *wanted, Offer *offers) {
  Scope *s = sweep->scope;
  for (uint32_t i = 0; i < visit->node->num_in; i++) {
    int32_t receiver = gradient_receiver(sweep, visit, i);
    wanted[i] = receiver != NOT_FOUND;
    offers[i] = (Offer){0};
    if (!wanted[i] || s->mode.trace) continue;
    offers[i] = make_offer(sweep, receiver, visit->node, i);
    if (offers[i].buffer && !offers[i].holds_sum) prepare_write((Val){s, offers[i].buffer});
  }
}

/* Where an input was broadcast, each repetition must be counted, so the gradient has to be whole. It is also
 * expanded at once for a chain of sums from record_added_term(), or each of the terms would expand it again. */
static bool may_stay_compact(const Backward *b, const Node *node) {
  if (!b->op->gradient.takes_compact || !is_plain(b->scope)) return false;
  const Node *term = b->num_in == 2 && b->wanted[1] && is_addition(b->op) ? node->slots[1].producer : NULL;
  if (term && term->op->shortcuts.accumulates && !term->op->gradient.takes_compact) return false;
  for (int i = 0; i < b->num_in; i++)
    if (b->wanted[i] && size_of(b->in[i]) < size_of(b->out[0])) return false;
  return size_of(b->out[0]) > 0;
}

/* Moves a gradient from the sweep to the scope, so that a rule can tell when it is the only holder. */
static Val take_gradient(Sweep *sweep, int32_t visit, size_t output, DType dtype) {
  bool is_asked_for = sweep->notes[visit].is_target && sweep->request->num_variables > 0;
  return take_sum(sweep, gradient_slot(sweep, visit, output), dtype, is_asked_for);
}

/* Whether the rule took the offer to add the gradient's values to the sum: see apply_as_gradient(). */
static bool was_added(const Backward *b, int input) {
  Offer offer = b->offers[input];
  Val gradient = b->in_grad[input];
  return offer.holds_sum && offer.buffer &&
         (gradient.t == offer.buffer || (b->scope->mode.recording && !data_of(gradient) && !is_sparse(gradient)));
}

static void pass_gradients_on(Sweep *sweep, const Visit *visit, const Backward *b) {
  for (int i = 0; i < b->num_in && !b->scope->failed; i++) {
    if (!b->wanted[i] || !present(b->in_grad[i])) continue;
    Tensor **slot = gradient_slot(sweep, walk_producer(&sweep->walk, visit, (uint32_t)i), visit->node->slots[i].output);
    if (!was_added(b, i))
      add_term(sweep, slot, fit_gradient(b, i), shape_of(b->in[i]));
    else if (b->scope->mode.recording)
      record_added_term(slot, b->in_grad[i]);
  }
}

/* Skip the rule if every wanted input is empty, such as (0, 2^40): it would still loop over the large size. A node with
 * state runs all the same, because it may call a client's code. */
static bool is_worth_running(const Backward *b) {
  for (int i = 0; i < b->num_in; i++)
    if (b->wanted[i] && size_of(b->in[i]) > 0) return true;
  return b->state != NULL;
}

/* A fused elementwise rule computes float16 in float32 and rounds once, so one that is recorded or traced does too. In
 * float16 the x * x in the rule of 1 / x underflows for x = 0.0001, and a scalar operand of 100000 is infinite. */
static void run_in_float32(const Backward *narrow) {
  Backward b = *narrow;
  Val *in = SCRATCH(b.scope, Val, b.num_in), out = widened(b.out[0]), gradient = widened(b.out_grad[0]);
  if (b.scope->failed) return;
  for (int i = 0; i < b.num_in; i++) in[i] = widened(b.in[i]);
  b.in = in;
  b.out = &out;
  b.out_grad = &gradient;
  b.op->vjp(&b);
  for (int i = 0; i < b.num_in; i++)
    if (present(b.in_grad[i]) && !was_added(&b, i)) b.in_grad[i] = Cast(fit_gradient(&b, i), dtype_of(narrow->in[i]));
}

static bool needs_float32(const Backward *b) {
  if (dtype_of(b->out[0]) != FLOAT16) return false;
  for (int i = 0; i < b->num_in; i++)
    if (b->offers[i].holds_sum && b->offers[i].buffer && dtype_of(b->in[i]) == FLOAT16) return true;
  return b->op->element && !is_plain(b->scope);
}

static void run_rule(Sweep *sweep, int32_t v) {
  Scope *s = sweep->scope;
  const Visit *visit = &sweep->walk.visits.items[v];
  Node *node = visit->node;
  uint32_t slots = node->num_in + node->num_out;
  Val few_values[FEW], *values = LOCAL_OR_SCRATCH(s, few_values, slots);
  Val few_gradients[FEW], *gradients = LOCAL_OR_SCRATCH(s, few_gradients, slots);
  Offer few_offers[FEW], *offers = LOCAL_OR_SCRATCH(s, few_offers, node->num_in);
  bool few_wanted[FEW], *wanted = LOCAL_OR_SCRATCH(s, few_wanted, node->num_in);
  if (s->failed) return;
  make_offers(sweep, visit, wanted, offers);
  for (uint32_t i = 0; i < slots; i++) {
    values[i] = value_for_rule(s, node, i, !is_plain(s));
    gradients[i] = i < node->num_in ? NO_VAL : take_gradient(sweep, v, i - node->num_in, dtype_of(values[i]));
    if (any_sparse(&gradients[i], 1)) gradients[i] = densified(gradients[i]);
  }
  Backward b = {.scope = s,
                .op = node->op,
                .attrs = node_attrs(node),
                .state = node->state,
                .in = values,
                .out = values + node->num_in,
                .num_in = (int)node->num_in,
                .num_out = (int)node->num_out,
                .out_grad = gradients + node->num_in,
                .wanted = wanted,
                .in_grad = gradients,
                .offers = offers,
                .callback_training = sweep->request->callback_training};
  if (s->failed || !is_worth_running(&b)) return;
  if (!may_stay_compact(&b, node))
    for (uint32_t i = node->num_in; i < slots; i++)
      if (present(gradients[i])) gradients[i] = BroadcastTo(gradients[i], shape_of(values[i]));
  s->mode.training = node->training;
  void (*rule)(const Backward *) = needs_float32(&b) ? run_in_float32 : node->op->vjp;
  if (s->failed) return;
  if (is_watched(s))
    watch_backward(&b, rule);
  else
    rule(&b);
  pass_gradients_on(sweep, visit, &b);
}

static bool has_gradient(const Sweep *sweep, int32_t v) {
  for (uint32_t i = 0; i < sweep->walk.visits.items[v].node->num_out; i++)
    if (*gradient_slot(sweep, v, i)) return true;
  return false;
}

/* See is_tracked(). */
static void strand_spared_outputs(const Sweep *sweep, int32_t v) {
  Node *node = sweep->walk.visits.items[v].node;
  for (uint32_t k = 0; k < node->num_out; k++)
    if (sweep->outputs[sweep->notes[v].first_gradient + k].is_spared) output_slot(node, k)->output = OUTPUT_IS_STRANDED;
}

/* Asking for some gradients leaves the rest of the graph alone, so that a later pass can continue from there. */
static void process(Sweep *sweep, int32_t v) {
  Scope *s = sweep->scope;
  const BackwardRequest *request = sweep->request;
  Visit *visit = &sweep->walk.visits.items[v];
  const Note *note = &sweep->notes[v];
  bool is_leaf = visit->node->op == &op_variable, to_buffers = request->num_variables == 0;
  bool is_used = note->feeds_target && has_gradient(sweep, v);
  size_t mark = scope_mark(s);
  if (is_leaf && note->is_target && to_buffers)
    deliver_gradient(s, variable_of(visit->node), take_gradient(sweep, v, 0, (DType)visit->node->slots[0].dtype));
  else if (is_used)
    run_rule(sweep, v);
  scope_unwind(s, mark);
  bool consumes =
      is_plain(s) && !request->retain_graph && !s->failed && !is_leaf && !note->is_cut_off && (to_buffers || is_used);
  if (consumes && sweep->outputs) strand_spared_outputs(sweep, v);
  walk_leave(visit, consumes);
}

/* Tying a recorded seed to its head keeps a gradient that turns out constant in the graph of its variables. A given
 * one whose storage others share might be a gradient buffer that this very sweep overwrites. */
static void seed_head(Sweep *sweep, int i) {
  Scope *s = sweep->scope;
  Val head = sweep->heads[i], seed = sweep->request->head_grads ? sweep->request->head_grads[i] : NO_VAL;
  if (present(seed)) seed = densified(seed);
  if (!present(seed))
    seed = Like(head, 1);
  else if (sweep->request->num_variables == 0 && !s->failed && !object_is_unshared(seed.t->storage))
    seed = Copy(seed);
  else if (!s->mode.recording && seed.t->node)
    seed = Detach(seed);
  if (s->mode.recording) seed = Tie(seed, head);
  add_term(sweep, gradient_slot(sweep, walk_find(&sweep->walk, head.t->node), (size_t)head.t->output), seed,
           shape_of(head));
}

static Val collect_gradient(Sweep *sweep, Val variable) {
  Scope *s = sweep->scope;
  int32_t visit = variable.t->node ? walk_find(&sweep->walk, variable.t->node) : NOT_FOUND;
  Val gradient =
      visit == NOT_FOUND ? NO_VAL : take_gradient(sweep, visit, (size_t)variable.t->output, dtype_of(variable));
  if (!present(gradient) && sweep->request->stop_at_variables) return NO_VAL;
  gradient = present(gradient) ? BroadcastTo(gradient, shape_of(variable)) : ZerosLike(variable);
  return s->mode.recording && !is_tracked(gradient) ? Tie(gradient, variable) : gradient;
}

void backward(Scope *s, const BackwardRequest *request) {
  Mode outer = s->mode;
  size_t mark = scope_mark(s);
  Sweep sweep = {.scope = s, .request = request};
  for (int i = 0; i < request->num_variables; i++) request->gradients[i] = poison(s);
  if (plan_sweep(&sweep)) {
    s->mode.recording = request->create_graph;
    s->mode.inside_operator = true;
    s->mode.device = sweep.heads[0].t->device;
    for (int i = 0; i < request->num_heads; i++) seed_head(&sweep, i);
    for (size_t v = sweep.walk.visits.count; v-- > 0 && !s->failed;) process(&sweep, (int32_t)v);
    for (int i = 0; i < request->num_variables; i++)
      request->gradients[i] = collect_gradient(&sweep, sweep.variables[i]);
  }
  free_sums(&sweep);
  walk_close(&sweep.walk);
  unwind_keeping(s, mark, request->gradients, request->num_variables);
  s->mode = outer;
}

void differentiate_part(Scope *s, const GraphPart *part, const bool *wanted, const Val *head_grads, Val *in_grads) {
  const Val *in = part->in, *out = part->out;
  int num_in = part->num_in, num_out = part->num_out;
  Val *heads = SCRATCH(s, Val, num_out), *seeds = SCRATCH(s, Val, num_out);
  Val *variables = SCRATCH(s, Val, num_in), *gradients = SCRATCH(s, Val, num_in);
  for (int i = 0; i < num_in; i++) in_grads[i] = NO_VAL;
  if (s->failed) return;
  BackwardRequest request = {.heads = heads,
                             .head_grads = seeds,
                             .variables = variables,
                             .gradients = gradients,
                             .zeros_if_unreached = true,
                             .stop_at_variables = true,
                             .earliest_birth = part->earliest_birth,
                             .retain_graph = part->is_reused,
                             .create_graph = s->mode.recording,
                             .callback_training = s->mode.training};
  for (int i = 0; i < num_out; i++) {
    if (!present(head_grads[i]) || !is_tracked(out[i])) continue;
    heads[request.num_heads] = out[i];
    seeds[request.num_heads++] = head_grads[i];
  }
  for (int i = 0; i < num_in; i++)
    if (wanted[i]) variables[request.num_variables++] = in[i];
  if (request.num_heads == 0 || request.num_variables == 0) return;
  backward(s, &request);
  for (int i = 0, next = 0; i < num_in; i++)
    if (wanted[i]) in_grads[i] = gradients[next++];
}
