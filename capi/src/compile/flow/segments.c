#include "compile/flow/segments.h"

#include "compile/flow/flow.h"
#include "symbol/compose.h"
#include "symbol/infer.h"

typedef struct {
  Object object;
  SymbolGraph *graph;
  Indices routes; /* per input of that graph, the input of the whole one */
} Segments;

static void segments_destroy(void *self) {
  Segments *segments = self;
  object_release(segments->graph);
  VECTOR_FREE(&segments->routes);
  mem_free(segments, sizeof *segments);
}

static const ObjectType segments_type = {"a graph's segments", segments_destroy};

typedef struct {
  Scope *scope;
  const SymbolGraph *graph;
  int *last_reader;    /* per value, a node; past the last one for a head */
  SymbolEntry *outer;  /* per value, what gives it in the new graph */
  SymbolEntry *inner;  /* the same within the present segment */
  int *segment_of;     /* per value, the first node of the segment that `inner` is for, plus 1 */
  PointerMap value_of; /* from a segment's variable to the value that it stands for */
} Cutter;

static void copy_into_segment(Cutter *c, const GraphNode *node, int segment) {
  Scope *s = c->scope;
  for (int k = 0; k < node->num_in && !s->failed; k++) {
    int value = node->in[k];
    if (c->segment_of[value] == segment) continue;
    c->segment_of[value] = segment;
    c->inner[value] = (SymbolEntry){new_variable_node(s, graph_value_name(s, c->graph, value), NULL, 0), 0};
    if (!s->failed) pointer_map_put(s, &c->value_of, c->inner[value].node, value);
  }
  if (!s->failed) copy_graph_node(s, node, node->label, c->inner);
  for (int k = 0; k < node->num_out; k++) c->segment_of[node->first_out + k] = segment;
}

static SymbolNode *node_for_segment(Cutter *c, Symbol *segment) {
  Scope *s = c->scope;
  Subgraphs *subgraphs = new_subgraphs(s, &segment, 1);
  const SymbolGraph *graph = subgraphs ? subgraphs->graphs[0] : NULL;
  SymbolEntry *in = graph ? SCRATCH(s, SymbolEntry, input_count(graph)) : NULL;
  if (!in) return NULL;
  for (int i = 0; i < input_count(graph); i++)
    in[i] = c->outer[pointer_map_get(&c->value_of, input_node(graph, i)->source)];
  Label *label = label_with_graphs(s, new_label(s, &op_subgraph.op, "segment", NULL, 0), &subgraphs->object);
  return new_symbol_node(s, &op_subgraph.op, label, in, input_count(graph));
}

/* The operators among nodes [begin, end) can all be planned. One operator alone gains nothing from a plan. */
static void add_segment(Cutter *c, int begin, int end) {
  Scope *s = c->scope;
  const GraphNode *nodes = c->graph->nodes.items;
  int operators = 0, edges = 0, values = 0;
  bool reads_outside = false;
  for (const GraphNode *node = nodes + begin; node < nodes + end; node++) {
    operators += node->op != NULL;
    edges += node->num_in;
    values += node->num_out;
    for (int k = 0; k < node->num_in; k++) reads_outside |= c->outer[node->in[k]].node != NULL;
  }
  bool is_worth_it = operators > 1 && reads_outside && edges + values <= MAX_OPERANDS;
  int *results = SCRATCH(s, int, values), count = 0;
  SymbolEntry *heads = SCRATCH(s, SymbolEntry, values);
  for (const GraphNode *node = nodes + begin; node < nodes + end && !s->failed; node++) {
    if (!node->op) continue;
    if (!is_worth_it) {
      copy_graph_node(s, node, node->label, c->outer);
      continue;
    }
    copy_into_segment(c, node, begin + 1);
    for (int value = node->first_out; value < node->first_out + node->num_out; value++) {
      if (c->last_reader[value] < end) continue;
      results[count] = value;
      heads[count++] = c->inner[value];
    }
  }
  SymbolNode *segment = count > 0 ? node_for_segment(c, new_symbol(s, heads, count)) : NULL;
  for (int i = 0; i < count; i++) c->outer[results[i]] = (SymbolEntry){segment, i};
}

static Symbol *cut_into_segments(Cutter *c) {
  Scope *s = c->scope;
  const SymbolGraph *graph = c->graph;
  int count = (int)graph->nodes.count, begin = 0;
  for (int n = 0; n < count; n++) {
    const GraphNode *node = &graph->nodes.items[n];
    if (has_open_shape(s, node)) return graph_outputs(s, graph); /* only the whole graph shows that shape */
    if (!node->op) c->outer[node->first_out] = (SymbolEntry){node->source, 0};
    for (int k = 0; k < node->num_in; k++) c->last_reader[node->in[k]] = n;
  }
  for (int i = 0; i < head_count(graph); i++) c->last_reader[graph->heads.items[i]] = count;
  for (int n = 0; n <= count && !s->failed; n++) {
    const GraphNode *node = &graph->nodes.items[n];
    if (n < count && node_can_be_planned(node)) continue;
    add_segment(c, begin, n);
    if (n < count && !s->failed) copy_graph_node(s, node, node->label, c->outer);
    begin = n + 1;
  }
  return symbol_of_heads(s, graph, c->outer);
}

static Segments *new_segments(Scope *s, const SymbolGraph *graph) {
  size_t values = graph->producers.count;
  Cutter c = {s, graph, .last_reader = ZEROED_SCRATCH(s, int, values)};
  c.outer = ZEROED_SCRATCH(s, SymbolEntry, values);
  c.inner = ZEROED_SCRATCH(s, SymbolEntry, values);
  c.segment_of = ZEROED_SCRATCH(s, int, values);
  Segments *segments = scope_new_object(s, &segments_type, sizeof *segments);
  if (!segments) return NULL;
  segments->graph = object_retain(runnable_snapshot(s, cut_into_segments(&c)));
  PointerMap input_of = {0};
  for (int i = 0; i < input_count(graph) && !s->failed; i++)
    pointer_map_put(s, &input_of, input_node(graph, i)->source, i);
  for (int i = 0; !s->failed && i < input_count(segments->graph); i++)
    (void)VECTOR_PUSH(s, &segments->routes, (int)pointer_map_get(&input_of, input_node(segments->graph, i)->source));
  pointer_map_free(&input_of);
  pointer_map_free(&c.value_of);
  return s->failed ? NULL : segments;
}

void run_in_segments(Scope *s, PlanCache *cache, const Val *in, Val *out) {
  size_t mark = scope_mark(s);
  Segments *segments = shared_get(s, &cache->segments);
  if (!segments && (segments = scope_unwind_keeping(s, mark, new_segments(s, cache->graph))))
    shared_set(&cache->segments, segments);
  Val *routed = segments ? SCRATCH(s, Val, segments->routes.count) : NULL;
  for (size_t i = 0; routed && i < segments->routes.count; i++) routed[i] = in[segments->routes.items[i]];
  replay(s, routed ? segments->graph : cache->graph, routed, out, NULL);
}
