#include "compile/capture.h"

#include "dispatch/capture_guard.h"
#include "dispatch/walk.h"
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
  check_gradients_are_whole(s, arguments);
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

static bool has_edge_to(const Walk *walk, const PointerMap *places) {
  for (size_t v = 0; v < walk->visits.count; v++) {
    const Visit *visit = &walk->visits.items[v];
    for (uint32_t i = 0; i < visit->node->num_in; i++)
      if (walk_producer(walk, visit, i) != NOT_FOUND &&
          pointer_map_get(places, output_slot(visit->node->slots[i].producer, visit->node->slots[i].output)) !=
              NOT_FOUND)
        return true;
  }
  return false;
}

bool any_derives_from(Scope *s, const Val *arrays, int count, const PointerMap *variables, uint64_t oldest) {
  if (variables->count == 0) return false;
  Walk walk = {.tracked_only = true, .earliest_birth = oldest + 1};
  for (int i = 0; i < count; i++)
    if (is_tracked(arrays[i]) && arrays[i].t->node->op != &op_variable) walk_from(s, &walk, arrays[i].t->node);
  bool derives = has_edge_to(&walk, variables);
  walk_close(&walk);
  return derives;
}

bool check_gradients_are_whole(Scope *s, const Val *arguments) {
  const Trace *trace = current_trace(s);
  int num_outside = (int)trace->captured.count, count = num_outside + trace->num_arguments;
  Val *arrays = trace->variables.count > 0 ? SCRATCH(s, Val, count) : NULL;
  PointerMap variables = {0};
  uint64_t oldest = UINT64_MAX;
  bool derives = false;
  for (int i = 0; arrays && i < count; i++) {
    Val x = arrays[i] = i < num_outside ? (Val){s, trace->captured.items[i].outside} : arguments[i - num_outside];
    if (!is_tracked(x) || pointer_map_get(&trace->variables, place_in_graph(x)) == NOT_FOUND) continue;
    derives |= i >= num_outside;
    pointer_map_put(s, &variables, place_in_graph(x), i);
    oldest = MIN(oldest, x.t->node->birth);
  }
  derives = derives || any_derives_from(s, arrays, count, &variables, oldest);
  pointer_map_free(&variables);
  return REQUIRE(s, !derives,
                 "the function asks for the gradient of an outside array, and also uses an array that was computed "
                 "from that one outside it; compute that array in the function, or detach it");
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
