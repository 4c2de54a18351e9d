#include "autograd/summary.h"
#include "autograd/sweep.h"
#include "autograd/variable.h"
#include "base/warning.h"
#include "dispatch/trace.h"

static const char CONSUMED[] = "an earlier backward pass has freed its graph; give that pass retain_graph=True";

/* The innermost trace that made one of the heads, if any did. A capture may differentiate what was recorded before it
 * began, as vmap does to the function that vjp returns. The sweep then walks that graph, and captures its rules. */
static Trace *trace_of_heads(Scope *s, const BackwardRequest *request) {
  for (Trace *trace = current_trace(s); trace; trace = trace->outer)
    for (int i = 0; i < request->num_heads; i++)
      if (trace_made(trace, request->heads[i].t->node)) return trace;
  return NULL;
}

static Val *adopt_all(const Sweep *sweep, const Val *values, int count) {
  Val *adopted = SCRATCH(sweep->scope, Val, count);
  bool stay_outside = trace_of_heads(sweep->scope, sweep->request) != current_trace(sweep->scope);
  for (int i = 0; adopted && i < count; i++) adopted[i] = stay_outside ? values[i] : trace_adopt(values[i]);
  return adopted;
}

static bool check_head(Sweep *sweep, int i) {
  Scope *s = sweep->scope;
  Val head = sweep->heads[i], gradient = sweep->request->head_grads ? sweep->request->head_grads[i] : NO_VAL;
  const Node *node = head.t->node;
  if (!REQUIRE(s, node && node->tracked,
               "head %d: expected a recorded array, got one that is in no graph; compute it from a marked variable "
               "while recording",
               i) ||
      !REQUIRE(s, !node_is_consumed(node), "head %d: %s", i, CONSUMED) ||
      (!s->mode.trace && !require_array(head, "head")))
    return false;
  return !present(gradient) ||
         ((s->mode.trace || require_array(gradient, "head gradient")) &&
          REQUIRE(s, shape_equal(shape_of(gradient), shape_of(head)), "head gradient %d: expected shape %s, got %s", i,
                  shape_text(shape_of(head)).text, shape_text(shape_of(gradient)).text) &&
          REQUIRE(s, dtype_of(gradient) == dtype_of(head), "head gradient %d: expected dtype %s, got %s", i,
                  dtype_name(dtype_of(head)), dtype_name(dtype_of(gradient))));
}

static void number_outputs(Sweep *sweep) {
  for (size_t v = 0; v < sweep->walk.visits.count; v++) {
    sweep->notes[v].first_gradient = sweep->num_gradients;
    sweep->num_gradients += sweep->walk.visits.items[v].node->num_out;
  }
}

static OutputNote *output_note(const Sweep *sweep, int32_t visit, uint32_t output) {
  return &sweep->outputs[sweep->notes[visit].first_gradient + output];
}

static void cut_edges_of_summary(Sweep *sweep, int32_t v) {
  Scope *s = sweep->scope;
  const Visit *visit = &sweep->walk.visits.items[v];
  size_t mark = scope_mark(s);
  bool *is_reached = SCRATCH(s, bool, visit->node->num_out);
  if (!is_reached) return;
  for (uint32_t k = 0; k < visit->node->num_out; k++) is_reached[k] = output_note(sweep, v, k)->is_reached;
  Passage passage = find_passage(s, visit, is_reached);
  if (s->failed) return;
  for (uint32_t i = 0; i < visit->node->num_in; i++)
    if (!passage.reaches_input[i]) sweep->walk.edges.items[visit->first_edge + i] = NOT_FOUND;
  for (uint32_t k = 0; k < visit->node->num_out; k++)
    *output_note(sweep, v, k) = (OutputNote){is_reached[k], passage.passes_output[k], passage.spares_output[k]};
  scope_unwind(s, mark);
}

/* The walk went behind every input of a summary node. This leaves what a walk over its operators would have found. */
static void cut_off_unreached(Sweep *sweep) {
  const Walk *walk = &sweep->walk;
  if (!(sweep->outputs = ZEROED_SCRATCH(sweep->scope, OutputNote, sweep->num_gradients))) return;
  for (const Val *head = sweep->heads; head < sweep->heads + sweep->request->num_heads; head++)
    output_note(sweep, walk_find(walk, head->t->node), (uint32_t)head->t->output)->is_reached = true;
  for (int32_t v = (int32_t)walk->visits.count; v-- > 0;) {
    const Visit *visit = &walk->visits.items[v];
    bool is_reached = false;
    for (uint32_t k = 0; k < visit->node->num_out; k++) is_reached |= output_note(sweep, v, k)->is_reached;
    sweep->notes[v].is_cut_off = !is_reached;
    if (is_reached && skeleton_of(visit)) cut_edges_of_summary(sweep, v);
    for (uint32_t i = 0; is_reached && i < visit->node->num_in; i++) {
      int32_t producer = walk_producer(walk, visit, i);
      if (producer != NOT_FOUND) output_note(sweep, producer, visit->node->slots[i].output)->is_reached = true;
    }
  }
}

/* Whether some of the paths to a variable lie hidden in a summary node, where the sweep would miss them. */
static bool has_hidden_paths(const Sweep *sweep, const Tensor *variable, int32_t visit) {
  if (!variable->node || sweep->request->stop_at_variables) return false;
  return (variable->node->is_bypassed && sweep->walk.has_summaries) ||
         (sweep->outputs && visit != NOT_FOUND && output_note(sweep, visit, (uint32_t)variable->output)->is_passed);
}

static void mark_requested_variables(Sweep *sweep) {
  Scope *s = sweep->scope;
  for (int i = 0; i < sweep->request->num_variables; i++) {
    const Node *node = sweep->variables[i].t->node;
    int32_t visit = node ? walk_find(&sweep->walk, node) : NOT_FOUND;
    if (has_hidden_paths(sweep, sweep->variables[i].t, visit))
      fail(s,
           "variable %d: expected an array that the heads reach through recorded operators, got one that they reach "
           "inside a call of jit or checkpoint; take this gradient in that function, or end the function at this array",
           i);
    else if (visit != NOT_FOUND && !sweep->notes[visit].is_cut_off)
      sweep->notes[visit].is_target = true;
    else if (is_unset(sweep->variables[i]))
      require_array(sweep->variables[i], "variable");
    else if (!sweep->request->zeros_if_unreached)
      fail(s, "variable %d: expected an array that the heads depend on, got one that %s", i,
           node && node->tracked ? "they do not reach" : "is neither marked (attach_grad) nor recorded");
  }
}

static bool mark_wanting_leaves(Sweep *sweep) {
  bool any = false;
  for (size_t v = 0; v < sweep->walk.visits.count; v++) {
    const Variable *variable = variable_of(sweep->walk.visits.items[v].node);
    any |= sweep->notes[v].is_target = variable && variable->request != GRAD_NULL && !sweep->notes[v].is_cut_off;
  }
  return any;
}

/* What lay behind a consumed node is unknown, so it counts as leading to a target, unless it is too old for that. */
static void mark_feeders(Sweep *sweep) {
  for (size_t v = 0; v < sweep->walk.visits.count; v++) {
    const Visit *visit = &sweep->walk.visits.items[v];
    Note *note = &sweep->notes[v];
    note->feeds_target = visit->consumed && !note->is_target && visit->node->birth >= sweep->walk.earliest_birth;
    for (uint32_t i = 0; i < visit->node->num_in && !note->feeds_target; i++)
      note->feeds_target = gradient_receiver(sweep, visit, i) != NOT_FOUND;
  }
}

static void add_path(Note *note) { note->paths = MIN(note->paths + 1, 2); }

static void count_paths(Sweep *sweep) {
  for (int i = 0; i < sweep->request->num_heads; i++)
    add_path(&sweep->notes[walk_find(&sweep->walk, sweep->heads[i].t->node)]);
  for (size_t v = sweep->walk.visits.count; v-- > 0;) {
    const Visit *visit = &sweep->walk.visits.items[v];
    if (!sweep->notes[v].paths || !sweep->notes[v].feeds_target) continue;
    if (!REQUIRE(sweep->scope, !visit->consumed, "the heads depend on a result of %s, but %s", visit->node->op->name,
                 CONSUMED))
      return;
    for (uint32_t i = 0; i < visit->node->num_in; i++) {
      int32_t receiver = gradient_receiver(sweep, visit, i);
      if (receiver != NOT_FOUND) add_path(&sweep->notes[receiver]);
    }
  }
}

/* Nothing older than the oldest variable can depend on any of them. Not walking there keeps the cost of a gradient in
 * each step of a long recorded loop from growing with the steps before it. */
static uint64_t earliest_useful_birth(const Sweep *sweep) {
  uint64_t earliest = sweep->request->num_variables > 0 ? UINT64_MAX : 0;
  for (int i = 0; i < sweep->request->num_variables && !sweep->scope->failed; i++)
    if (sweep->variables[i].t->node) earliest = MIN(earliest, sweep->variables[i].t->node->birth + 1);
  return MAX(earliest, sweep->request->earliest_birth);
}

/* A gradient may have parts that run outside a capture: see any_derives_from() in compile/capture.h. */
static void tell_captures(Scope *s, const BackwardRequest *request) {
  for (Trace *trace = trace_of_heads(s, request); trace; trace = trace->outer) {
    trace->keeps_composites = false; /* tells an export to capture again */
    trace->frees_graph |= !request->retain_graph && !request->create_graph;
    for (int i = 0; i < request->num_variables && !s->failed; i++)
      if (request->variables[i].t->node)
        pointer_map_put(s, &trace->variables, place_in_graph(request->variables[i]), i);
  }
}

bool plan_sweep(Sweep *sweep) {
  Scope *s = sweep->scope;
  const BackwardRequest *request = sweep->request;
  if (!REQUIRE(s, request->num_heads > 0, "expected at least one head, got none") ||
      !REQUIRE(s, request->num_variables > 0 || !s->mode.trace,
               "a captured function cannot write gradient buffers; ask for the gradients of its variables instead"))
    return false;
  sweep->heads = adopt_all(sweep, request->heads, request->num_heads);
  sweep->variables = adopt_all(sweep, request->variables, request->num_variables);
  for (int i = 0; s->mode.trace && i < request->num_variables && !s->failed; i++)
    sweep->variables[i] = trace_assignment_target(sweep->variables[i]);
  if (s->mode.guard) tell_captures(s, request);
  sweep->walk.tracked_only = true;
  sweep->walk.earliest_birth = earliest_useful_birth(sweep);
  for (int i = 0; request->stop_at_variables && i < request->num_variables && !s->failed; i++)
    walk_stop_at(s, &sweep->walk, sweep->variables[i].t->node);
  for (int i = 0; i < request->num_heads && !s->failed && check_head(sweep, i); i++)
    walk_from(s, &sweep->walk, sweep->heads[i].t->node);
  if (!(sweep->notes = ZEROED_SCRATCH(s, Note, sweep->walk.visits.count))) return false;

  number_outputs(sweep);
  if (sweep->walk.has_summaries) cut_off_unreached(sweep);
  mark_requested_variables(sweep);
  bool has_target = request->num_variables > 0 || mark_wanting_leaves(sweep);
  mark_feeders(sweep);
  count_paths(sweep);
  sweep->gradients = ZEROED_SCRATCH(s, Tensor *, sweep->num_gradients);
  if (!has_target && !s->failed) warn(s, "the heads depend on no variable that wants a gradient, so none was written");
  return !s->failed;
}
