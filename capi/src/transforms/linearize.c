#include "transforms/linearize.h"

#include "autograd/custom.h"
#include "autograd/forward.h"
#include "compile/capture.h"
#include "dispatch/intrinsics.h"
#include "dispatch/trace.h"
#include "symbol/subgraphs.h"

/* Inside a recording, the variable keeps the history that the argument has. */
static Val own_variable(Val x, int position) {
  Scope *s = x.scope;
  require_array_or_stand_in(x, "inputs");
  if (!REQUIRE(s, dtype_is_float(dtype_of(x)), "inputs[%d]: expected floats to differentiate by, got %s", position,
               dtype_name(dtype_of(x))))
    return poison(s);
  return s->mode.recording && is_tracked(x) ? Tie(x, x) : fresh_variable(x);
}

GraphPart linearize(Scope *s, Segment *function, const Val *in, int num_in) {
  Val *variables = SCRATCH(s, Val, num_in);
  if (!REQUIRE(s, num_in > 0, "inputs: expected at least one array to differentiate by, got none"))
    return (GraphPart){0};
  for (int i = 0; i < num_in; i++) variables[i] = own_variable(in[i], i);
  bool recording = s->mode.recording;
  s->mode.recording = true;
  int num_out = 0;
  Val *out = s->failed ? NULL : function->run(function, s, variables, num_in, &num_out);
  s->mode.recording = recording;
  for (int k = 0; k < num_out; k++) {
    require_array_or_stand_in(out[k], "outputs");
    out[k] = trace_adopt(out[k]);
  }
  if (!REQUIRE(s, num_out > 0, "outputs: expected at least one array, got none")) return (GraphPart){0};
  return (GraphPart){variables, out, num_in, num_out, .is_reused = true};
}

Val settled(Val derivative, Val model, Val anchor) {
  if (!present(derivative)) derivative = ZerosLike(model);
  return model.scope->mode.recording && !is_tracked(derivative) ? Tie(derivative, anchor) : derivative;
}

void pull_back(Scope *s, const GraphPart *part, const Val *cotangents, Val *gradients) {
  bool *all = SCRATCH(s, bool, part->num_in);
  if (!all) return;
  differentiate_part(s, part, memset(all, true, (size_t)part->num_in), cotangents, gradients);
  for (int i = 0; i < part->num_in; i++) gradients[i] = settled(gradients[i], part->in[i], part->in[i]);
}

static void check_tangent(Val tangent, Val x, int position) {
  Scope *s = x.scope;
  require_array_or_stand_in(tangent, "tangents");
  if (!shape_equal(shape_of(tangent), shape_of(x)))
    fail(s, "tangents[%d]: expected its input's shape %s, got %s", position, shape_text(shape_of(x)).text,
         shape_text(shape_of(tangent)).text);
  if (dtype_of(tangent) != dtype_of(x))
    fail(s, "tangents[%d]: expected its input's dtype %s, got %s", position, dtype_name(dtype_of(x)),
         dtype_name(dtype_of(tangent)));
}

Pushed jvp(Scope *s, Segment *function, const Val *in, const Val *tangents, int num_in) {
  for (int i = 0; i < num_in && !s->failed; i++)
    if (present(tangents[i])) check_tangent(tangents[i], in[i], i);
  GraphPart part = linearize(s, function, in, num_in);
  Pushed pushed = {part.num_out, SCRATCH(s, Val, part.num_out), SCRATCH(s, Val, part.num_out)};
  const Op *hidden = survey_part(s, &part).hidden_loss_head;
  if (hidden) refuse_loss_head(s, hidden);
  if (s->failed) return (Pushed){0};
  push_forward(s, &part, tangents, pushed.tangents);
  for (int k = 0; k < part.num_out; k++) {
    pushed.outputs[k] = s->mode.recording ? part.out[k] : Detach(part.out[k]);
    pushed.tangents[k] = settled(pushed.tangents[k], part.out[k], part.in[0]);
  }
  return s->failed ? (Pushed){0} : pushed;
}

static const Op *loss_head_inside(const Op *op, const void *attrs);

/* These two give a loss head or NULL. NOLINTNEXTLINE(misc-no-recursion): once for each loop in a loop */
static const Op *loss_head_of(const SymbolGraph *graph) {
  const Op *found = NULL;
  for (const GraphNode *node = graph->nodes.items; !found && node < graph->nodes.items + graph->nodes.count; node++)
    if (node->op) found = is_loss_head(node->op, node->attrs) ? node->op : loss_head_inside(node->op, node->attrs);
  return found;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static const Op *loss_head_inside(const Op *op, const void *attrs) {
  const Subgraphs *subgraphs = (const Subgraphs *)attrs_graphs(op->attrs, attrs);
  const Op *found = NULL;
  for (int k = 0; !found && subgraphs && k < subgraphs->count; k++) found = loss_head_of(subgraphs->graphs[k]);
  return found;
}

/* On a tape, a node with a state and no inner graph is a custom function, or a checkpoint that may hide one. */
static void survey_node(Survey *survey, const Node *node) {
  const Op *op = node->op;
  const SymbolGraph *inner = op->gradient.inner_graph ? op->gradient.inner_graph(node->state) : NULL;
  const Op *hidden = inner ? loss_head_of(inner) : loss_head_inside(op, node_attrs(node));
  bool has_jvp = custom_function_has_jvp(node), calls_client = !node->traced && node->state && !inner && op->vjp;
  if (hidden) survey->hidden_loss_head = hidden;
  survey->has_clients_jvp |= has_jvp;
  survey->calls_client |= calls_client;
  survey->needs_reverse_mode |= (calls_client && !has_jvp) || hidden || is_loss_head(op, node_attrs(node));
}

Survey survey_part(Scope *s, const GraphPart *part) {
  Survey survey = {0};
  Walk walk = walk_part(s, part);
  for (const Visit *visit = walk.visits.items; visit < walk.visits.items + walk.visits.count; visit++)
    if (!visit->consumed && visit->node->birth >= walk.earliest_birth) survey_node(&survey, visit->node);
  walk_close(&walk);
  return survey;
}
