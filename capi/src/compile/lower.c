#include "compile/lower.h"

#include "compile/replay.h"
#include "dispatch/intrinsics.h"
#include "dispatch/trace.h"

typedef struct {
  Scope *scope;
  Plan *plan;
  const Trace *trace;
  Val *ports;            /* per base: the traced array, or absent */
  size_t forward_nodes;  /* the first so many of the trace */
  ValueId *first_output; /* per node */
} Lowering;

static void trace_backward(Lowering *l, const SymbolGraph *graph, const Signature *signature) {
  Scope *s = l->scope;
  const Plan *plan = l->plan;
  Val *in = l->ports + input_port(0), *out = l->ports + output_port(plan, 0);
  Val *heads = l->ports + head_gradient_port(plan, 0), *gradients = l->ports + gradient_port(plan, 0);
  s->mode.recording = false;
  for (int i = 0; i < plan->num_out; i++)
    if (gives_head(signature, i)) heads[i] = trace_input(s, shape_of(out[i]), dtype_of(out[i]), false);
  differentiate_replay(s, graph, in, signature->wanted, out, heads, gradients);
  for (int i = 0; i < plan->num_in; i++)
    if (present(gradients[i])) gradients[i] = trace_adopt(gradients[i]);
}

static void trace_graph(Lowering *l, const SymbolGraph *graph, const Signature *signature) {
  Scope *s = l->scope;
  Val *in = l->ports + input_port(0), *out = l->ports + output_port(l->plan, 0);
  Mode outer = start_trace(s);
  l->trace = current_trace(s);
  s->mode.recording = signature->wanted != NULL;
  s->mode.replaying = false;
  for (int i = 0; i < l->plan->num_in; i++)
    in[i] = trace_input(s, shape_of(signature->in[i]), dtype_of(signature->in[i]), wants_gradient(signature, i));
  replay(s, graph, in, out, NULL);
  for (int i = 0; i < l->plan->num_out; i++) out[i] = trace_adopt(out[i]);
  if (!s->failed) l->forward_nodes = l->trace->nodes.count;
  if (!s->failed && signature->wanted) trace_backward(l, graph, signature);
  s->mode = outer;
}

static ValueId id_of_output(const Lowering *l, const Node *node, uint32_t output) {
  return l->first_output[node->position] + (ValueId)output;
}
static ValueId id_of_tensor(const Lowering *l, const Tensor *t) {
  return id_of_output(l, t->node, (uint32_t)t->output);
}
static ValueId id_of_input(const Lowering *l, const Node *node, uint32_t input) {
  return id_of_output(l, node->slots[input].producer, node->slots[input].output);
}

static int64_t view_offset(Scope *s, Node *node) {
  Val *in = node->op->view ? SCRATCH(s, Val, node->num_in) : NULL;
  if (!in) return NOT_A_VIEW;
  for (uint32_t i = 0; i < node->num_in; i++) in[i] = slot_value(s, node, i, false);
  Call call = {s, node->op, node_attrs(node), in, (int)node->num_in, .num_out = 1};
  return s->failed ? NOT_A_VIEW : node->op->view(&call);
}

static void emit_node(const Lowering *l, const Node *node, Phase phase) {
  Scope *s = l->scope;
  ValueId *operands = SCRATCH(s, ValueId, node->num_in + node->num_out);
  if (!operands) return;
  for (uint32_t i = 0; i < node->num_in; i++) operands[i] = id_of_input(l, node, i);
  for (uint32_t i = 0; i < node->num_out; i++) operands[node->num_in + i] = id_of_output(l, node, i);
  Instruction instruction = {node->op,
                             node_attrs(node),
                             .num_in = (int32_t)node->num_in,
                             .num_out = (int32_t)node->num_out,
                             .random_ordinal = l->plan->random_draws,
                             .phase = phase,
                             .training = node->training};
  l->plan->random_draws += node->op->effects.random;
  set_operands(s, l->plan, &instruction, operands, operands + node->num_in);
  emit(s, l->plan, &instruction);
}

static void lower_node(const Lowering *l, Node *node, Phase phase) {
  Scope *s = l->scope;
  Plan *plan = l->plan;
  ValueId first = l->first_output[node->position] = (ValueId)plan->values.count;
  for (uint32_t i = node->num_in; i < node->num_in + node->num_out; i++)
    add_root(s, plan, slot_shape(node, i), (DType)node->slots[i].dtype);
  if (s->failed || node->op == &op_variable || node->op == &op_assign) return;
  const Expansion *expansion = (const Expansion *)node->state;
  int64_t offset = expansion ? NOT_A_VIEW : view_offset(s, node);
  if (expansion)
    for (int i = 0; i < expansion->count; i++)
      redirect_value(plan, first + i, id_of_tensor(l, expansion->results[i]), 0);
  else if (offset != NOT_A_VIEW)
    redirect_value(plan, first, id_of_input(l, node, 0), offset);
  else
    emit_node(l, node, phase);
}

static void lower_nodes(const Lowering *l, size_t begin, size_t end, Phase phase) {
  size_t mark = scope_mark(l->scope);
  for (size_t n = begin; n < end && !l->scope->failed; n++) {
    lower_node(l, l->trace->nodes.items[n], phase);
    scope_unwind(l->scope, mark);
  }
}

static void take_ports(const Lowering *l, int first, int count) {
  for (int port = first; port < first + count && !l->scope->failed; port++) {
    if (!present(l->ports[port])) continue;
    ValueId id = l->plan->ports.items[port] = id_of_tensor(l, l->ports[port].t);
    value_at(l->plan, id)->base = port;
  }
}

static void give_ports(const Lowering *l, int first, int count, Phase phase) {
  Scope *s = l->scope;
  for (int port = first; port < first + count && !s->failed; port++) {
    Val result = l->ports[port];
    if (!present(result)) continue;
    ValueId source = id_of_tensor(l, result.t), id = add_root(s, l->plan, *shape_of(result), dtype_of(result));
    l->plan->ports.items[port] = id;
    value_at(l->plan, id)->base = port;
    emit_like(s, l->plan, &(Instruction){.phase = phase}, &op_deliver, NULL, &source, 1, id);
  }
}

/* Writes come last, when everything has read the old values. One to a temporary changes nothing that can be seen. */
static void emit_assignments(const Lowering *l) {
  for (size_t n = 0; n < l->trace->effects.count && !l->scope->failed; n++) {
    const Node *node = l->trace->effects.items[n];
    if (node->position < l->forward_nodes &&
        value_at(l->plan, root_of(l->plan, id_of_input(l, node, 0)))->base != NO_BASE)
      emit_node(l, node, FORWARD);
  }
}

Plan *lower_graph(Scope *s, const SymbolGraph *graph, const Signature *signature) {
  Plan *plan = new_plan(s, input_count(graph), head_count(graph));
  Lowering l = {s, plan, .ports = plan ? ZEROED_SCRATCH(s, Val, base_count(plan)) : NULL};
  if (!l.ports) return NULL;
  for (int i = 0; i < plan->num_in; i++) (void)VECTOR_PUSH(s, &plan->wanted, wants_gradient(signature, i));
  trace_graph(&l, graph, signature);
  if (s->failed || !(l.first_output = SCRATCH(s, ValueId, l.trace->nodes.count))) return NULL;

  /* Most nodes give one value and one instruction, and the passes add a few. */
  size_t expected = l.trace->nodes.count + l.trace->nodes.count / 4 + (size_t)base_count(plan);
  if (!VECTOR_RESERVE(s, &plan->values, expected) || !VECTOR_RESERVE(s, &plan->instructions, expected)) return NULL;
  lower_nodes(&l, 0, l.forward_nodes, FORWARD);
  take_ports(&l, input_port(0), plan->num_in);
  give_ports(&l, output_port(plan, 0), plan->num_out, FORWARD);
  emit_assignments(&l);
  lower_nodes(&l, l.forward_nodes, l.trace->nodes.count, BACKWARD);
  take_ports(&l, head_gradient_port(plan, 0), plan->num_out);
  give_ports(&l, gradient_port(plan, 0), plan->num_in, BACKWARD);
  for (size_t i = 0; i < l.trace->captured.count && !s->failed; i++) {
    Captured made_by_a_body = l.trace->captured.items[i];
    value_at(plan, id_of_tensor(&l, made_by_a_body.stand_in))->constant = made_by_a_body.outside;
  }
  return s->failed ? NULL : plan;
}
