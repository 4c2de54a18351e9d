/* Turns a flow into its node. One traced step shows the shapes of the outputs, and whether the graphs draw. */
#include "compile/flow/node.h"
#include "dispatch/trace.h"
#include "ops/primitive/draw.h"
#include "ops/sparse/cast_storage.h"

static Val *traced_results(Scope *s, const Flow *flow, int graph, const Val *seen) {
  Val *in = routed_operands(s, flow, graph, seen), *out = SCRATCH(s, Val, head_count(flow->graphs->graphs[graph]));
  if (out) replay(s, flow->graphs->graphs[graph], in, out, NULL);
  return s->failed ? NULL : out;
}

static void check_branches(Scope *s, const Val *first, const Val *second, int count) {
  for (int i = 0; i < count && !s->failed; i++)
    if (!shape_equal(shape_of(first[i]), shape_of(second[i])) ||
        (dtype_of(first[i]) != dtype_of(second[i]) && !s->mode.shapes_only))
      fail(s, "the branches: result %d: expected one shape and dtype from both, got %s %s and %s %s", i,
           dtype_name(dtype_of(first[i])), shape_text(shape_of(first[i])).text, dtype_name(dtype_of(second[i])),
           shape_text(shape_of(second[i])).text);
}

static void describe_outputs(Scope *s, const Flow *flow, const Val *operands, Val *like) {
  Val *seen = as_a_step_sees(s, flow, operands);
  for (int i = 0; seen && i < flow->num_operands; i++)
    seen[i] = trace_input(s, shape_of(seen[i]), dtype_of(seen[i]), false);
  const Val *verdict = has_test(flow) ? traced_results(s, flow, 0, seen) : NULL;
  if (verdict) check_test(*verdict);
  const Val *results = traced_results(s, flow, flow->graphs->count - 1, seen);
  if (is_branch(flow)) check_branches(s, traced_results(s, flow, 1, seen), results, flow_output_count(flow));
  int stacked = stacked_count(flow);
  for (int i = 0; i < flow_output_count(flow) && !s->failed; i++) {
    Shape shape = *shape_of(results[i]);
    if (i < stacked)
      shape_insert(s, &shape, 0, flow->steps);
    else if (!is_branch(flow))
      check_carry(i - stacked, operands[flow->carries[i - stacked]], results[i]);
    like[i] = new_placeholder(s, &shape, dtype_of(results[i]));
  }
}

bool trace_draws(const Scope *s) {
  for (size_t n = 0; !s->failed && n < current_trace(s)->nodes.count; n++)
    if (current_trace(s)->nodes.items[n]->op->effects.random) return true;
  return false;
}

/* Sets a placeholder for each output, and returns whether a step draws random numbers. */
static bool trace_one_step(Scope *s, const Flow *flow, const Val *operands, Val *like) {
  Mode outer = start_trace(s);
  s->mode.recording = false;
  describe_outputs(s, flow, operands, like);
  bool draws = trace_draws(s);
  s->mode = outer;
  return draws;
}

/* Graphs that cannot be traced, such as those that call a client, run on the caller's own tape. */
static void run_untraced(Scope *s, const Flow *flow, const Val *operands, Val *out) {
  Val *dense = SCRATCH(s, Val, flow->num_operands);
  if (!dense) return;
  for (int i = 0; i < flow->num_operands; i++) dense[i] = operands[i];
  for (int i = 0; i < flow->num_sequences; i++)
    dense[flow->sequences[i]] = CastStorage(operands[flow->sequences[i]], DENSE);
  run_flow(s, flow, dense, out);
  if (stacked_count(flow) > 0 && !present(out[0]))
    fail(s, "expected at least one step, since only running this body shows the shapes of its results");
}

static void apply_as_node(Scope *s, const FlowNode *node, const Val *operands, Val *out) {
  const Flow *flow = &node->flow;
  Level base = node->levels[0];
  Val *in = SCRATCH(s, Val, base.num_in), *like = SCRATCH(s, Val, base.num_out), *all = SCRATCH(s, Val, base.num_out);
  if (!check_sequences(s, flow, operands)) return;
  int outputs = flow_output_count(flow);
  for (int i = 0, state = outputs; i < flow->num_operands; i++) {
    in[i] = operands[i];
    if (node->is_state[i]) like[state++] = operands[i];
  }
  in[flow->num_operands] = trace_one_step(s, flow, operands, like)
                               ? Draw(s, &(DrawAttrs){INTEGERS, SCALAR_SHAPE, INT64}, 0, (double)MAX_ATTR_INT, NULL)
                               : literal(s, &SCALAR_SHAPE, INT64, 0);
  apply_flow_node(s, node, in, like, all);
  if (s->failed) return;
  for (int i = 0; i < outputs; i++) out[i] = all[i];
  for (int i = 0, state = outputs; i < flow->num_operands; i++)
    if (node->is_state[i]) Assign(operands[i], all[state++]);
}

void ControlFlow(Scope *s, const Flow *flow, const Val *operands, Val *out) {
  size_t mark = scope_mark(s);
  FlowNode node = flow_node(s, flow);
  if (s->failed) return;
  if (flow->graphs->can_be_planned || s->mode.trace)
    apply_as_node(s, &node, operands, out);
  else
    run_untraced(s, flow, operands, out);
  for (int i = 0; s->failed && i < flow_output_count(flow); i++) out[i] = poison(s);
  unwind_keeping(s, mark, out, flow_output_count(flow));
}
