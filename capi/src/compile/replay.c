#include "compile/replay.h"

#include "autograd/backward.h"
#include "base/text.h"
#include "dispatch/apply.h"
#include "symbol/infer.h"

typedef struct {
  Scope *scope;
  const SymbolGraph *graph;
  const Monitor *monitor;
  const Interpreter *interpreter;
  const Shape *shapes; /* inferred, if an operator leaves its shape open */
  Tensor **values;     /* retained while they have readers left */
  int *readers;
} Replay;

static const Shape *shapes_if_needed(Scope *s, const SymbolGraph *graph, const Val *in) {
  bool needed = false;
  for (size_t n = 0; n < graph->nodes.count && !needed; n++)
    needed = graph->nodes.items[n].op && has_open_shape(s, &graph->nodes.items[n]);
  Shape *given = needed ? SCRATCH(s, Shape, input_count(graph)) : NULL;
  for (int i = 0; given && i < input_count(graph); i++) given[i] = *shape_of(in[i]);
  return given ? infer_shapes(s, graph, given) : NULL;
}

static void put_value(Replay *r, int value, Val x) {
  if (r->readers[value] > 0 && !r->scope->failed) r->values[value] = object_retain(x.t);
}

static Val take_value(Replay *r, int value) {
  if (r->scope->failed) return poison(r->scope);
  Val x = hold(r->scope, r->values[value]);
  if (--r->readers[value] == 0) {
    object_release(r->values[value]);
    r->values[value] = NULL;
  }
  return x;
}

static void show_node(const Replay *r, const GraphNode *node, const Val *in, const Val *out) {
  Scope *s = r->scope;
  const Monitor *monitor = r->monitor;
  for (int i = 0; monitor->input_name && i < node->num_in && !s->failed; i++)
    monitor->show(monitor, scope_print(s, "%s_%s", node->name, monitor->input_name(s, node, i)), node->op, in[i]);
  for (int i = 0; i < op_visible_count(node->op, node->attrs) && !s->failed; i++)
    monitor->show(monitor, graph_value_name(s, r->graph, node->first_out + i), node->op, out[i]);
}

static void replay_node(Replay *r, const GraphNode *node) {
  Scope *s = r->scope;
  Val *in = SCRATCH(s, Val, node->num_in + node->num_out);
  if (!in) return;
  Val *out = in + node->num_in;
  for (int i = 0; i < node->num_in; i++) in[i] = take_value(r, node->in[i]);
  s->subject = node->name;
  bool is_open = r->shapes && has_open_shape(s, node);
  const void *attrs = is_open ? attrs_with_inferred_shape(s, node, r->shapes) : node->attrs;
  if (s->failed) return;
  if (r->interpreter)
    r->interpreter->apply(r->interpreter, node,
                          &(Call){s, node->op, attrs, in, node->num_in, node->num_out, .out = out});
  else
    apply_all(s, node->op, attrs, in, node->num_in, out);
  if (r->monitor) show_node(r, node, in, out);
  for (int i = 0; i < node->num_out; i++) put_value(r, node->first_out + i, out[i]);
}

static void replay_nodes(Replay *r, const Val *in) {
  Scope *s = r->scope;
  const SymbolGraph *graph = r->graph;
  for (size_t n = 0; n < graph->nodes.count; n++)
    for (int i = 0; i < graph->nodes.items[n].num_in; i++) r->readers[graph->nodes.items[n].in[i]]++;
  for (int i = 0; i < head_count(graph); i++) r->readers[graph->heads.items[i]]++;
  for (int i = 0; i < input_count(graph); i++) put_value(r, input_node(graph, i)->first_out, in[i]);
  size_t mark = scope_mark(s);
  for (size_t n = 0; n < graph->nodes.count && !s->failed; n++) {
    if (graph->nodes.items[n].op) replay_node(r, &graph->nodes.items[n]);
    scope_unwind(s, mark);
  }
}

static void run_replay(Replay r, const Val *in, Val *out) {
  Scope *s = r.scope;
  const SymbolGraph *graph = r.graph;
  size_t mark = scope_mark(s), count = graph->producers.count;
  const char *subject = s->subject;
  r.shapes = shapes_if_needed(s, graph, r.interpreter ? r.interpreter->own_in : in);
  r.values = ZEROED_SCRATCH(s, Tensor *, count);
  r.readers = ZEROED_SCRATCH(s, int, count);
  if (!s->failed) replay_nodes(&r, in);
  for (int i = 0; i < head_count(graph); i++) out[i] = take_value(&r, graph->heads.items[i]);
  for (size_t value = 0; r.values && value < count; value++) object_release(r.values[value]);
  unwind_keeping(s, mark, out, head_count(graph));
  s->subject = subject;
}

void replay(Scope *s, const SymbolGraph *graph, const Val *in, Val *out, const Monitor *monitor) {
  run_replay((Replay){s, graph, .monitor = monitor}, in, out);
}

void interpret(Scope *s, const SymbolGraph *graph, const Val *in, Val *out, const Interpreter *interpreter) {
  run_replay((Replay){s, graph, .interpreter = interpreter}, in, out);
}

void differentiate_replay(Scope *s, const SymbolGraph *graph, const Val *in, const bool *wanted, const Val *out,
                          const Val *head_grads, Val *in_grads) {
  differentiate_part(s, &(GraphPart){in, out, input_count(graph), head_count(graph), .is_reused = true}, wanted,
                     head_grads, in_grads);
}
