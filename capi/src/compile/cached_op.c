#include "compile/cached_op.h"

#include "autograd/checkpoint.h"
#include "autograd/forward.h"
#include "autograd/variable.h"
#include "compile/flow/segments.h"
#include "compile/forward_pass.h"
#include "dispatch/apply.h"
#include "dispatch/fingerprint.h"
#include "dispatch/intrinsics.h"
#include "dispatch/node.h"
#include "dispatch/trace.h"
#include "tensor/sparse.h"

static void cached_op_destroy(void *self) {
  CachedOp *op = self;
  object_release(op->cache);
  object_release(op->skeleton);
  object_release(op->monitor.object);
  mem_free(op, sizeof *op);
}

const ObjectType cached_op_type = {"a CachedOp", cached_op_destroy};

CachedOp *new_cached_op(Scope *s, const Symbol *symbol) {
  PlanCache *cache = new_plan_cache(s, runnable_snapshot(s, symbol));
  CachedOp *op = scope_new_object(s, &cached_op_type, sizeof(CachedOp));
  if (op) op->cache = object_retain(cache);
  return op;
}

/* Each wanted input gets a node of its own, so that its gradient counts only the paths through this graph, even if it
 * was given twice or was computed from another input. */
static GraphPart replay_on_tape(Scope *s, const ForwardPass *pass, const Val *saved, const bool *wanted) {
  const SymbolGraph *graph = pass->cache->graph;
  Val *in = SCRATCH(s, Val, input_count(graph)), *out = SCRATCH(s, Val, head_count(graph));
  if (s->failed) return (GraphPart){0};
  GraphPart part = {in, out, input_count(graph), head_count(graph), .is_reused = true, .earliest_birth = next_birth()};
  Conditions conditions = pass->conditions;
  Mode outer = start_repeating(s, &conditions);
  suspend_captures(&s->mode);
  s->mode.recording = true;
  for (int i = 0; i < part.num_in; i++) in[i] = wanted[i] ? Tie(saved[i], saved[i]) : saved[i];
  replay(s, graph, in, out, NULL);
  s->mode = outer;
  return part;
}

static void cached_op_jvp(const Forward *f) {
  bool *wanted = SCRATCH(f->scope, bool, f->num_in);
  for (int i = 0; wanted && i < f->num_in; i++) wanted[i] = present(f->in_tangent[i]);
  GraphPart part = replay_on_tape(f->scope, (const ForwardPass *)f->state, f->in, wanted);
  push_forward(f->scope, &part, f->in_tangent, f->out_tangent);
}

/* Forward had to guess which outputs would get a gradient, and guessed the same as last time. */
static const ForwardPass *pass_for_these_heads(const Backward *b, const ForwardPass *pass, const Val **out) {
  Scope *s = b->scope;
  const Plan *plan = pass->plan;
  bool *has_head = SCRATCH(s, bool, b->num_out + b->num_in);
  if (!has_head) return NULL;
  bool *wanted = has_head + b->num_out;
  for (int i = 0; i < b->num_out; i++) has_head[i] = present(b->out_grad[i]);
  Signature signature = {b->in, wanted, has_head};
  if (takes_heads_of(plan, &signature)) return pass;
  for (int i = 0; i < b->num_in; i++) wanted[i] = plan->wanted.items[i];
  Val *repeated = SCRATCH(s, Val, b->num_out);
  *out = repeated;
  return repeat_forward(s, pass->cache, pass->conditions, &signature, repeated);
}

static void cached_op_vjp(const Backward *b) {
  const ForwardPass *pass = (const ForwardPass *)b->state;
  if (b->scope->mode.recording || b->scope->mode.trace) {
    GraphPart part = replay_on_tape(b->scope, pass, b->in, b->wanted);
    differentiate_part(b->scope, &part, b->wanted, b->out_grad, b->in_grad);
    return;
  }
  const Val *out = b->out;
  if (!(pass = pass_for_these_heads(b, pass, &out))) return;
  for (int i = 0; i < b->num_in; i++)
    if (b->offers[i].buffer && !b->offers[i].holds_sum && has_port(pass->plan, gradient_port(pass->plan, i)))
      b->in_grad[i] = (Val){b->scope, b->offers[i].buffer};
  run_backward(b->scope, pass, b->in, out, b->out_grad, b->in_grad);
}

static const SymbolGraph *graph_of_pass(const Object *state) { return ((const ForwardPass *)state)->cache->graph; }

static const Op op_cached = {"_CachedOp",
                             .inputs = "data",
                             .arity.variadic = true,
                             .vjp = cached_op_vjp,
                             .jvp = cached_op_jvp,
                             .gradient.inner_graph = graph_of_pass,
                             .doc = "One call of a CachedOp."};

/* Auxiliary states are left out, because a checkpoint's first run has updated them by the time of its second. */
static uint64_t fingerprint_of(const ForwardPass *pass, const Val *in) {
  const SymbolGraph *graph = pass->cache->graph;
  uint64_t digest = digest_bytes(0, graph->heads.items, graph->heads.count * sizeof(int));
  for (size_t n = 0; n < graph->nodes.count; n++) {
    const GraphNode *node = &graph->nodes.items[n];
    if (node->op)
      digest =
          digest_bytes(digest_operator(digest, node->op, node->attrs), node->in, (size_t)node->num_in * sizeof(int));
  }
  for (int i = 0; i < input_count(graph); i++)
    if (!input_node(graph, i)->is_auxiliary) digest = digest_array(digest, in[i]);
  return digest;
}

/* Every input is saved, for a replay, and before the plan can overwrite an auxiliary state. */
static void run_recorded(Scope *s, ForwardPass *pass, const Val *in, Val *out) {
  const Plan *plan = pass->plan;
  Call call = {s, &op_cached, NULL, in, plan->num_in, plan->num_out, .out = out};
  Node *node = record_node(&call, (Saves){.inputs = ALL_POSITIONS}, true, pass);
  if (!node) return;
  node->is_summary = true;
  if (inside_checkpoint()) pass->summary.fingerprint = fingerprint_of(pass, in);
  run_forward(s, pass, in, out);
  for (int i = 0; i < plan->num_out; i++)
    if (plan->read_in_backward.items[output_port(plan, i)]) node_save(node, (uint32_t)(plan->num_in + i), out[i]);
}

/* Plans for different head gradients may round differently, so a checkpoint does not take whichever was used last. */
static void run_planned(Scope *s, const CachedOp *op, const Val *in, Val *out) {
  int num_in = input_count(op->cache->graph);
  bool *wanted = s->mode.recording && any_tracked(in, num_in) ? SCRATCH(s, bool, num_in) : NULL;
  for (int i = 0; wanted && i < num_in; i++) wanted[i] = is_tracked(in[i]);
  ForwardPass *pass = new_forward_pass(s, op->cache, &(Signature){in, wanted, NULL}, !inside_checkpoint());
  if (!pass) return;
  pass->summary.skeleton = object_retain(op->skeleton);
  make_outputs(s, pass, out);
  if (wanted)
    run_recorded(s, pass, in, out);
  else
    run_forward(s, pass, in, out);
}

/* A plan holds only dense arrays, so a sparse input or gradient buffer needs the operators themselves. */
static bool needs_sparse_kernels(const Val *in, int num_in) {
  for (int i = 0; i < num_in; i++) {
    const Variable *variable = in[i].scope->mode.recording ? variable_of(in[i].t->node) : NULL;
    if (is_sparse(in[i]) || (variable && variable->gradient->sparse)) return true;
  }
  return false;
}

static void check_targets(Scope *s, PlanCache *cache, const Val *in, const Val *targets) {
  const Plan *plan = find_plan(s, cache, &(Signature){in, NULL, NULL}, true);
  for (int i = 0; plan && i < plan->num_out; i++) {
    const Value *output = value_at(plan, plan->ports.items[output_port(plan, i)]);
    if (!is_unset(targets[i])) check_fits(targets[i], &output->shape, output->dtype);
  }
}

void call_cached_op(Scope *s, CachedOp *op, const Val *in, int num_in, const Val *targets, Val *out) {
  const SymbolGraph *graph = op->cache->graph;
  if (!REQUIRE(s, num_in == input_count(graph), "inputs: expected %d, one for each of the symbol's list_inputs, got %d",
               input_count(graph), num_in) ||
      !REQUIRE(s, num_in + head_count(graph) <= MAX_OPERANDS, "expected at most %d inputs and outputs, got more",
               MAX_OPERANDS))
    return;
  for (int i = 0; i < num_in; i++)
    if (UNLIKELY(!data_of(in[i])) && (!s->mode.trace || is_unset(in[i]))) require_array(in[i], input_name(graph, i));
  for (int i = 0; i < head_count(graph); i++) out[i] = NO_VAL;
  if (num_in > 0) s->mode.device = in[0].t->device;
  if (targets && graph->auxiliaries.count > 0 && op->cache->has_plans && !s->mode.trace && !s->failed)
    check_targets(s, op->cache, in, targets);
  const Monitor *monitor = s->mode.trace ? NULL : shared_get(s, &op->monitor);
  if (s->mode.trace || monitor || s->mode.finds_anomalies || needs_sparse_kernels(in, num_in) ||
      (!op->skips_overlap_check && states_overlap(s, graph, in)))
    replay(s, graph, in, out, monitor);
  else if (!op->cache->has_plans)
    run_in_segments(s, op->cache, in, out);
  else
    run_planned(s, op, in, out);
}
