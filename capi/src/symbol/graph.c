#include "symbol/graph.h"

#include "symbol/subgraphs.h"

/* The most inputs that a graph's nodes may have between them, and the most outputs. */
enum { MAX_GRAPH_VALUES = 1 << 24 };

/* A few bytes of JSON can ask for many outputs, and each costs memory. An edge or a head takes bytes of its own, so
 * only the outputs beyond those need a tight bound. */
enum { MAX_UNUSED_OUTPUTS = 1 << 20 };

static void graph_destroy(void *self) {
  SymbolGraph *graph = self;
  for (size_t i = 0; i < graph->nodes.count; i++) {
    object_release(graph->nodes.items[i].label);
    object_release(graph->nodes.items[i].source);
  }
  VECTOR_FREE(&graph->nodes);
  VECTOR_FREE(&graph->producers);
  VECTOR_FREE(&graph->heads);
  VECTOR_FREE(&graph->inputs);
  VECTOR_FREE(&graph->arguments);
  VECTOR_FREE(&graph->auxiliaries);
  VECTOR_FREE(&graph->edges);
  mem_free(graph, sizeof *graph);
}

static const ObjectType graph_type = {"a snapshot of a Symbol", graph_destroy};

typedef struct {
  SymbolNode *node;
  int next_input;
} Frame;

typedef struct {
  Scope *scope;
  SymbolGraph *graph;
  VECTOR(Frame) stack;
  PointerMap first_values; /* of the nodes listed so far */
  int num_values, num_hidden;
} Lister;

static bool is_listed(const Lister *lister, const SymbolNode *node) {
  return pointer_map_get(&lister->first_values, node) != NOT_FOUND;
}

static int value_of(const Lister *lister, SymbolEntry entry) {
  return (int)pointer_map_get(&lister->first_values, entry.node) + entry.output;
}

static void list_node(Lister *lister, SymbolNode *node) {
  Scope *s = lister->scope;
  SymbolGraph *graph = lister->graph;
  int first_out = lister->num_values;
  size_t mark = scope_mark(s);
  Label *label = node_label(s, node);
  if (!label ||
      !REQUIRE(s,
               first_out + node->num_out <= MAX_GRAPH_VALUES && graph->edges.count + node->num_in <= MAX_GRAPH_VALUES,
               "expected a graph with at most %d edges and as many outputs of nodes, got more", MAX_GRAPH_VALUES) ||
      !VECTOR_RESERVE(s, &graph->nodes, 1) || !VECTOR_RESERVE(s, &graph->edges, (size_t)node->num_in) ||
      !pointer_map_put(s, &lister->first_values, node, first_out))
    return;
  for (int i = 0; i < node->num_in; i++) graph->edges.items[graph->edges.count++] = value_of(lister, node->in[i]);
  lister->num_values += node->num_out;
  lister->num_hidden += node->op ? node->op->arity.hidden_outputs : 0;
  graph->nodes.items[graph->nodes.count++] = (GraphNode){.op = node->op,
                                                         .attrs = label_attrs(label),
                                                         .name = label->name,
                                                         .num_in = node->num_in,
                                                         .num_out = node->num_out,
                                                         .first_out = first_out,
                                                         .label = object_retain(label),
                                                         .source = object_retain(node)};
  scope_unwind(s, mark);
}

static void list_from(Lister *lister, SymbolNode *root) {
  Scope *s = lister->scope;
  if (is_listed(lister, root) || !VECTOR_PUSH(s, &lister->stack, (Frame){root, 0})) return;
  while (lister->stack.count > 0 && !s->failed) {
    Frame *frame = &lister->stack.items[lister->stack.count - 1];
    if (frame->next_input == frame->node->num_in) {
      list_node(lister, frame->node);
      lister->stack.count--;
      continue;
    }
    SymbolNode *producer = frame->node->in[frame->next_input++].node;
    if (!is_listed(lister, producer)) (void)VECTOR_PUSH(s, &lister->stack, (Frame){producer, 0});
  }
}

static void list_producers(const Lister *lister) {
  Scope *s = lister->scope;
  SymbolGraph *graph = lister->graph;
  int unused = lister->num_values - lister->num_hidden - (int)(graph->edges.count + graph->heads.count);
  if (!REQUIRE(s, unused <= MAX_UNUSED_OUTPUTS,
               "expected a graph with at most %d outputs of nodes that nothing uses, got %d or more",
               MAX_UNUSED_OUTPUTS, unused) ||
      !VECTOR_RESERVE(s, &graph->producers, (size_t)lister->num_values))
    return;
  for (int i = 0; i < (int)graph->nodes.count; i++)
    for (int k = 0; k < graph->nodes.items[i].num_out; k++) graph->producers.items[graph->producers.count++] = i;
}

static void mark_auxiliaries(Scope *s, SymbolGraph *graph, const GraphNode *node) {
  size_t mark = scope_mark(s);
  const Subgraphs *subgraphs = subgraphs_of(node);
  const GraphOp *op = (const GraphOp *)node->op;
  const int *routes = subgraphs && op->routes ? op->routes(s, node->attrs, node->num_in) : NULL;
  const bool *overwritten = routes ? inputs_overwritten_by(s, subgraphs, routes, node->num_in) : NULL;
  for (int k = 0; k < node->num_in; k++) {
    GraphNode *producer = &graph->nodes.items[graph->producers.items[node->in[k]]];
    producer->is_auxiliary |=
        !producer->op && (overwritten ? overwritten[k] : has_position(node->op->effects.mutates, k));
  }
  scope_unwind(s, mark);
}

/* Done last, because the edges move while they grow. */
static void link_inputs(Scope *s, SymbolGraph *graph) {
  size_t first_edge = 0;
  for (size_t i = 0; i < graph->nodes.count; i++) {
    GraphNode *node = &graph->nodes.items[i];
    if (node->num_in == 0) continue;
    node->in = graph->edges.items + first_edge;
    first_edge += (size_t)node->num_in;
    mark_auxiliaries(s, graph, node);
  }
}

static void list_variables(Scope *s, SymbolGraph *graph) {
  for (int i = 0; i < (int)graph->nodes.count; i++) {
    const GraphNode *node = &graph->nodes.items[i];
    Indices *kind = node->is_auxiliary ? &graph->auxiliaries : &graph->arguments;
    if (!node->op && !(VECTOR_PUSH(s, &graph->inputs, i) && VECTOR_PUSH(s, kind, i))) return;
  }
}

SymbolGraph *symbol_snapshot(Scope *s, const Symbol *symbol) {
  SymbolGraph *graph = symbol ? scope_new_object(s, &graph_type, sizeof *graph) : NULL;
  if (!graph) return NULL;
  Lister lister = {.scope = s, .graph = graph};
  for (int i = 0; i < symbol->count && !s->failed; i++) {
    list_from(&lister, symbol->outputs[i].node);
    (void)VECTOR_PUSH(s, &graph->heads, value_of(&lister, symbol->outputs[i]));
  }
  list_producers(&lister);
  VECTOR_FREE(&lister.stack);
  pointer_map_free(&lister.first_values);
  if (s->failed) return NULL;
  link_inputs(s, graph);
  list_variables(s, graph);
  return s->failed ? NULL : graph;
}

SymbolGraph *runnable_snapshot(Scope *s, const Symbol *symbol) {
  SymbolGraph *graph = symbol_snapshot(s, symbol);
  for (size_t i = 0; graph && i < graph->nodes.count; i++) {
    const GraphNode *node = &graph->nodes.items[i];
    if (!REQUIRE(s, !node->source->awaits_inputs, "%.300s: expected an operator with inputs, got one never composed",
                 graph_node_title(s, node)))
      return NULL;
  }
  return graph;
}

Symbol *graph_internals(Scope *s, const SymbolGraph *graph) {
  SymbolEntry *entries = graph ? SCRATCH(s, SymbolEntry, graph->producers.count) : NULL;
  if (!entries) return NULL;
  int count = 0;
  for (size_t i = 0; i < graph->nodes.count; i++) {
    const GraphNode *node = &graph->nodes.items[i];
    int visible = node->op ? op_visible_count(node->op, node->attrs) : 1;
    for (int k = 0; k < visible; k++) entries[count++] = (SymbolEntry){node->source, k};
  }
  return new_symbol(s, entries, count);
}

Symbol *graph_outputs(Scope *s, const SymbolGraph *graph) {
  SymbolEntry *entries = SCRATCH(s, SymbolEntry, graph->heads.count);
  for (size_t i = 0; entries && i < graph->heads.count; i++) {
    const GraphNode *node = graph_producer(graph, graph->heads.items[i]);
    entries[i] = (SymbolEntry){node->source, graph->heads.items[i] - node->first_out};
  }
  return new_symbol(s, entries, (int)graph->heads.count);
}
