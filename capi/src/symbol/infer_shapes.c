#include "dispatch/intrinsics.h"
#include "dispatch/trace.h"
#include "ops/primitive/range.h"
#include "symbol/agenda.h"
#include "symbol/infer.h"
#include "symbol/subgraphs.h"

typedef struct {
  Scope *scope;
  const SymbolGraph *graph;
  Agenda *agenda;
  Shape *shapes; /* per value */
  bool *settled; /* per node: it has been run forwards on known inputs, so there is no more to learn from it */
} Solver;

Shape shape_from_legacy(Shape shape) {
  for (int axis = 0; axis < shape.ndim; axis++)
    if (shape.dim[axis] == 0) shape.dim[axis] = UNKNOWN;
  return shape.ndim == 0 ? UNKNOWN_SHAPE : shape;
}

bool parse_shape_hint(Scope *s, const char *text, Shape *shape) {
  static const Attr hint = {.name = "__shape__", .kind = ATTR_SLICE_TUPLE};
  if (!parse_attr(s, &hint, text, shape)) return false;
  for (int axis = 0; axis < shape->ndim; axis++)
    if (shape->dim[axis] == NONE) shape->dim[axis] = UNKNOWN;
  return true;
}

/* The `shape` parameter of a creation operator, or NULL. A literal's is exact in any mode. */
static const Attr *creation_shape(const GraphNode *node) {
  const Attr *attr =
      node->op && node->num_in == 0 && node->op != &op_literal ? find_attr(node->op->attrs, "shape") : NULL;
  return attr && attr->kind == ATTR_TUPLE ? attr : NULL;
}

static Shape stated_shape(const Scope *s, const GraphNode *node) {
  if (is_open_range(node->op, node->attrs)) return SHAPE(UNKNOWN);
  return shape_from_client(s, *(const Shape *)attr_field(creation_shape(node), node->attrs));
}

bool has_open_shape(const Scope *s, const GraphNode *node) {
  if (!creation_shape(node)) return is_open_range(node->op, node->attrs);
  Shape stated = stated_shape(s, node);
  return !shape_is_known(&stated);
}

const void *attrs_with_inferred_shape(Scope *s, const GraphNode *node, const Shape *shapes) {
  if (!shapes || !has_open_shape(s, node) || !shape_is_known(&shapes[node->first_out])) return node->attrs;
  void *attrs = scope_alloc(s, 1, node->op->attrs->bytes);
  if (!attrs) return node->attrs;
  memcpy(attrs, node->attrs, node->op->attrs->bytes);
  if (creation_shape(node))
    *(Shape *)attr_field(creation_shape(node), attrs) = shapes[node->first_out];
  else
    end_open_range(attrs, shape_size(&shapes[node->first_out]));
  return attrs;
}

/* Hooks multiply the sizes that they are given, so even a partly known shape must be one that an array could have. */
static bool check_partial_shape(Scope *s, const Shape *shape) {
  Shape smallest = *shape;
  for (int axis = 0; axis < shape->ndim; axis++)
    if (shape->dim[axis] == UNKNOWN) smallest.dim[axis] = 1;
  return shape->ndim == UNKNOWN || check_shape(s, &smallest);
}

static void learn(Solver *solver, int value, Shape shape) {
  Scope *s = solver->scope;
  Shape *known = &solver->shapes[value], before = *known;
  if (s->failed || shape_equal(known, &shape) || !check_partial_shape(s, &shape)) return;
  const char *name = before.ndim == UNKNOWN ? "" : graph_value_name(s, solver->graph, value);
  if (unify_shapes(s, name, known, &shape) && !shape_equal(known, &before) && check_partial_shape(s, known))
    agenda_note_change(solver->agenda, value);
}

static void run_hook(Solver *solver, const GraphNode *node) {
  Shape *in = SCRATCH(solver->scope, Shape, node->num_in + node->num_out);
  if (!in) return;
  Shape *out = in + node->num_in;
  for (int k = 0; k < node->num_in; k++) in[k] = solver->shapes[node->in[k]];
  for (int k = 0; k < node->num_out; k++) out[k] = solver->shapes[node->first_out + k];
  node->op->infer(&(Inference){solver->scope, node->op, node->attrs, in, out, node->num_in, node->num_out});
  for (int k = 0; k < node->num_in; k++) learn(solver, node->in[k], in[k]);
  for (int k = 0; k < node->num_out; k++) learn(solver, node->first_out + k, out[k]);
}

/* An operator without a `shape` hook shows its shapes by running in a trace that nobody keeps. */
static void shapes_from_body(const Call *c, Shape *shapes) {
  Scope *s = c->scope;
  Val *in = SCRATCH(s, Val, c->num_in + c->num_out);
  if (!in) return;
  Val *out = in + c->num_in;
  Mode outer = start_trace(s);
  s->mode.recording = s->mode.training = false;
  for (int k = 0; k < c->num_in; k++) in[k] = trace_input(s, shape_of(c->in[k]), dtype_of(c->in[k]), false);
  apply_all(s, c->op, c->attrs, in, c->num_in, out);
  s->mode = outer;
  for (int k = 0; k < c->num_out; k++) shapes[k] = *shape_of(out[k]);
}

static void run_forwards(Solver *solver, const GraphNode *node) {
  Scope *s = solver->scope;
  Val *in = SCRATCH(s, Val, node->num_in);
  Shape *out = ZEROED_SCRATCH(s, Shape, node->num_out);
  for (int k = 0; in && k < node->num_in; k++) in[k] = new_placeholder(s, &solver->shapes[node->in[k]], FLOAT32);
  Call call = {s,  node->op,     attrs_with_inferred_shape(s, node, solver->shapes),
               in, node->num_in, .num_out = node->num_out};
  if (s->failed) return;
  (node->op->shape ? node->op->shape : shapes_from_body)(&call, out);
  for (int k = 0; k < node->num_out && !s->failed; k++)
    if (check_shape(s, &out[k])) learn(solver, node->first_out + k, out[k]);
}

/* A body that needs values, such as a mask's, cannot show its shapes: only its `infer` hook says anything of them. */
static bool can_run(const Solver *solver, const GraphNode *node) {
  if (!node->op->shape && !node_can_be_planned(node)) return false;
  for (int k = 0; k < node->num_in; k++)
    if (!shape_is_known(&solver->shapes[node->in[k]])) return false;
  return !has_open_shape(solver->scope, node) || shape_is_known(&solver->shapes[node->first_out]);
}

static void visit(Solver *solver, const GraphNode *node) {
  if (has_open_shape(solver->scope, node))
    learn(solver, node->first_out, stated_shape(solver->scope, node));
  else if (node->op->infer && !can_run(solver, node))
    run_hook(solver, node);
  if (solver->scope->failed || !can_run(solver, node)) return;
  run_forwards(solver, node);
  solver->settled[node - solver->graph->nodes.items] = true;
}

static void start_variable(Solver *solver, const GraphNode *node, Shape given) {
  const char *hint = given.ndim == UNKNOWN ? label_get(node->label, "__shape__") : NULL;
  if (hint && parse_shape_hint(solver->scope, hint, &given)) given = shape_from_client(solver->scope, given);
  learn(solver, node->first_out, given);
}

Shape *infer_shapes(Scope *s, const SymbolGraph *graph, const Shape *given) {
  if (s->failed) return NULL;
  Solver solver = {s, graph, .shapes = SCRATCH(s, Shape, graph->producers.count)};
  size_t start = scope_mark(s);
  solver.agenda = new_agenda(s, graph);
  solver.settled = ZEROED_SCRATCH(s, bool, graph->nodes.count);
  if (s->failed) return NULL;
  for (size_t value = 0; value < graph->producers.count; value++) solver.shapes[value] = UNKNOWN_SHAPE;
  const char *subject = s->subject;
  for (size_t i = 0; i < graph->inputs.count; i++) {
    const GraphNode *variable = &graph->nodes.items[graph->inputs.items[i]];
    s->subject = variable->name;
    start_variable(&solver, variable, given[i]);
  }
  size_t mark = scope_mark(s);
  bool shapes_only = s->mode.shapes_only;
  s->mode.shapes_only = true;
  for (const GraphNode *node; !s->failed && (node = agenda_next(solver.agenda)); scope_unwind(s, mark)) {
    if (solver.settled[node - graph->nodes.items]) continue;
    s->subject = graph_node_title(s, node);
    visit(&solver, node);
    s->subject = subject;
  }
  s->subject = subject;
  s->mode.shapes_only = shapes_only;
  scope_unwind(s, start);
  return s->failed ? NULL : solver.shapes;
}
