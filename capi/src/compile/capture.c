#include "compile/capture.h"

#include "dispatch/capture_guard.h"
#include "symbol/from_graph.h"

/* The stand-ins are the first nodes. All of them want gradients, so that the graph holds whichever are asked for. */
Trace *begin_capture(Scope *s, const Val *arguments, int count, Val *stand_ins) {
  Trace *enclosing = current_trace(s);
  int depth = enclosing ? enclosing->depth + 1 : 1;
  if (!REQUIRE(s, depth <= MAX_NESTED_CAPTURES,
               "expected at most %d captures inside each other, such as vmap in vmap or a loop in a loop, got more",
               MAX_NESTED_CAPTURES))
    return NULL;
  Mode outer = start_trace(s);
  for (int i = 0; i < count && !s->failed; i++) {
    s->mode.device = arguments[i].t->device;
    stand_ins[i] = trace_input(s, shape_of(arguments[i]), dtype_of(arguments[i]), true);
  }
  if (s->failed) {
    s->mode = outer;
    return NULL;
  }
  Trace *trace = current_trace(s);
  trace->num_arguments = count;
  trace->depth = depth;
  trace->outer = enclosing;
  trace->outer_guard = outer.guard;
  trace->guard = new_capture_guard();
  s->mode.guard = &trace->guard;
  return trace;
}

void leave_capture(Mode *mode) {
  const Trace *trace = (const Trace *)mode->trace;
  mode->trace = (Object *)trace->outer;
  mode->guard = trace->outer_guard;
}

CapturedGraph captured_graph(Scope *s, const Val *outputs, int num_outputs) {
  const Trace *trace = current_trace(s);
  Val *heads = SCRATCH(s, Val, num_outputs);
  if (!REQUIRE(s, num_outputs > 0, "outputs: expected at least one array, got none")) return (CapturedGraph){0};
  for (int i = 0; i < num_outputs; i++) heads[i] = trace_adopt(outputs[i]);
  if (s->failed) return (CapturedGraph){0};
  Recording recording = symbol_from_graph(s, heads, num_outputs, trace->effects.items, (int)trace->effects.count);
  CapturedGraph result = {recording.symbol, recording.graph,
                          .num_inputs = recording.graph ? (int)recording.graph->inputs.count : 0};
  result.arguments = SCRATCH(s, int, result.num_inputs);
  result.closed_over = SCRATCH(s, Val, result.num_inputs);
  Tensor **outside = ZEROED_SCRATCH(s, Tensor *, trace->nodes.count);
  if (s->failed) return (CapturedGraph){0};
  for (size_t i = 0; i < trace->captured.count; i++)
    outside[trace->captured.items[i].stand_in->node->position] = trace->captured.items[i].outside;
  for (int i = 0; i < result.num_inputs; i++) {
    int position = (int)recording.origins[i].node->position;
    result.arguments[i] = position < trace->num_arguments ? position : NOT_FOUND;
    result.closed_over[i] = (Val){s, outside[position]};
  }
  return result;
}

CapturedGraph capture_segment(Scope *s, Segment *segment, const Val *arguments, int count, const Val **outputs) {
  Val *stand_ins = SCRATCH(s, Val, count);
  if (!begin_capture(s, arguments, count, stand_ins)) return (CapturedGraph){0};
  int num_outputs;
  const Val *results = segment->run(segment, s, stand_ins, count, &num_outputs);
  CapturedGraph captured = captured_graph(s, results, num_outputs);
  leave_capture(&s->mode);
  if (outputs) *outputs = results;
  return captured;
}

Val *captured_inputs(Scope *s, const CapturedGraph *captured, const Val *arguments) {
  Val *in = SCRATCH(s, Val, captured->num_inputs);
  for (int i = 0; in && i < captured->num_inputs; i++)
    in[i] = captured->arguments[i] == NOT_FOUND ? captured->closed_over[i] : arguments[captured->arguments[i]];
  return in;
}

bool check_replaceable(Val x) {
  Scope *s = x.scope;
  const Trace *trace = current_trace(s);
  bool is_own = trace_owns(x);
  const Node *node = (is_own ? trace_adopt(x) : x).t->node;
  if (!REQUIRE(
          s, trace_made(trace, node) && (is_own || node->op != &op_variable),
          "out: a captured function cannot write to an argument or to an outside array; return the new value instead"))
    return false;
  if (!node->op->view && !node->has_view) return true;
  /* An error kind of its own lets a binding that tracks views use MXAGNDArrayWithItem instead. */
  fail_as(s, "NotImplementedError",
          "out: a captured function cannot write to a view, or to an array that has one; write x = x + y");
  return false;
}
