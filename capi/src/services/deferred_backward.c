#include "services/deferred_backward.h"

#include "autograd/variable.h"
#include "compile/deferred.h"
#include "dispatch/intrinsics.h"
#include "dispatch/walk.h"
#include "services/gradient_status.h"

static Variable *receiving_variable(const Action *action, const Val *arrays, size_t input) {
  return variable_of(arrays[action->inputs.items[input].array].t->node);
}

static Val *list_buffers(Scope *s, const Action *action, const Val *arrays, int *count) {
  Val *buffers = SCRATCH(s, Val, action->inputs.count);
  for (size_t i = 0; buffers && i < action->inputs.count; i++)
    buffers[(*count)++] = (Val){s, receiving_variable(action, arrays, i)->gradient};
  return buffers;
}

static void deliver_all(Scope *s, const Action *action, const Val *arrays, const Val *gradients) {
  for (size_t i = 0; i < action->inputs.count; i++)
    deliver_gradient(s, receiving_variable(action, arrays, i), gradients[i]);
  note_backward_pass();
}

static const ActionKind delivery = {.list_writes = list_buffers, .take = deliver_all};

/* A trace never consumes its nodes, so this notes the ones that a plain backward would. */
static void walk_behind_heads(Scope *s, Deferred *deferred, const BackwardRequest *request, Walk *walk) {
  for (int i = 0; i < request->num_heads && !s->failed; i++) {
    Val head = trace_adopt(request->heads[i]);
    if (is_tracked(head)) walk_from(s, walk, head.t->node);
  }
  bool frees = request->num_variables == 0 && !request->retain_graph && !request->create_graph;
  for (size_t v = 0; v < walk->visits.count && !s->failed; v++) {
    const Node *node = walk->visits.items[v].node;
    if (pointer_map_get(&deferred->freed, node) != NOT_FOUND)
      deferred->obstacle = "it differentiates through arrays whose graph an earlier backward pass has freed";
    else if (frees && node->op != &op_variable)
      pointer_map_put(s, &deferred->freed, node, 0);
  }
}

/* The stand-ins that the walk reached and whose real arrays take a gradient, as scratch. */
static Val *reached_variables(Scope *s, Deferred *deferred, const Walk *walk, int *count) {
  const Trace *trace = deferred->trace;
  for (size_t v = 0; v < walk->visits.count; v++)
    if (walk->visits.items[v].node->op == &op_detach)
      fail(s, "backward in a jitted function cannot reach an array that the function marks; mark it beforehand");
  Val *variables = SCRATCH(s, Val, trace->captured.count);
  for (size_t i = 0; i < trace->captured.count && !s->failed; i++) {
    const Captured *captured = &trace->captured.items[i];
    Receiver receiver = receiver_of((Val){s, captured->outside});
    if (receiver == DROPS || walk_find(walk, captured->stand_in->node) == NOT_FOUND) continue;
    variables[(*count)++] = (Val){s, captured->stand_in};
    if (receiver == STORES_SPARSELY) deferred->obstacle = "its backward pass writes a sparse gradient";
    if (receiver == PASSES_ON) deferred->obstacle = "its backward pass goes on into a graph that was recorded outside";
  }
  return variables;
}

static void defer_delivery(Scope *s, Deferred *deferred, BackwardRequest request, const Val *variables, int count) {
  request.variables = variables;
  request.num_variables = count;
  request.gradients = SCRATCH(s, Val, count);
  request.zeros_if_unreached = request.stop_at_variables = true;
  if (!s->failed) backward(s, &request);
  Action *action = defer(s, deferred, &delivery, NULL, request.gradients, count);
  for (int i = 0; action && i < count; i++) action->inputs.items[i].leaf = (int)variables[i].t->node->position;
  deferred->has_backward |= action != NULL;
}

void backward_in_trace(Scope *s, const BackwardRequest *request) {
  Deferred *deferred = current_deferred(s);
  Walk walk = {.tracked_only = true};
  if (deferred && (request->num_variables == 0 || deferred->has_backward))
    walk_behind_heads(s, deferred, request, &walk);
  if (deferred && request->num_variables == 0) {
    int count = 0;
    const Val *variables = reached_variables(s, deferred, &walk, &count);
    if (request->create_graph) deferred->obstacle = "its backward pass records the gradients in their buffers";
    /* The plain call has the error or the warning for this. */
    if (count == 0) deferred->obstacle = "its backward pass reaches no variable";
    if (count > 0) defer_delivery(s, deferred, *request, variables, count);
  } else if (!s->failed) {
    backward(s, request);
  }
  walk_close(&walk);
}

/* The entry of an outside array, or of the argument that `x` stands in for; NULL if there is none. */
static const Captured *captured_as(const Trace *trace, Val x) {
  for (size_t i = 0; i < trace->captured.count; i++)
    if (trace->captured.items[i].outside == x.t || trace->captured.items[i].stand_in == x.t)
      return &trace->captured.items[i];
  return NULL;
}

/* The latest delivery to a stand-in's variable. NULL if there is none, or if buffers have been cleared since. */
static const ActionInput *latest_delivery(const Deferred *deferred, const Node *leaf) {
  for (size_t a = deferred->actions.count; a-- > 0 && !deferred->actions.items[a].kind->clears_buffers;) {
    const Action *action = &deferred->actions.items[a];
    for (size_t i = 0; i < action->inputs.count; i++)
      if (action->inputs.items[i].leaf == (int)leaf->position) return &action->inputs.items[i];
  }
  return NULL;
}

/* The traced gradient is handed out as a view, which a capture refuses to write to. Otherwise `w.grad *= 2` would be
 * accepted and never reach the real buffer. */
Val variable_gradient_in_trace(Val x) {
  Scope *s = x.scope;
  Deferred *deferred = current_deferred(s);
  const Captured *captured = deferred && !s->failed ? captured_as(deferred->trace, x) : NULL;
  if (!captured || deferred->actions.count == 0) return variable_gradient(x);
  Val real = {s, captured->outside};
  const ActionInput *input = latest_delivery(deferred, captured->stand_in->node);
  if (input && receiver_of(real) == OVERWRITES) return Detach(input->value ? (Val){s, input->value} : ZerosLike(x));
  /* The buffer that is read now would stay in the graph, though the next call may pass another variable. */
  if (x.t != real.t && variable_of(real.t->node))
    deferred->obstacle = "it reads the gradient buffer of an argument, other than right after backward has written it";
  return variable_gradient(real);
}
