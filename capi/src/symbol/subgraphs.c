#include "symbol/subgraphs.h"

#include "symbol/compose.h"

static void subgraphs_destroy(void *self) {
  Subgraphs *subgraphs = self;
  for (int i = 0; i < subgraphs->count; i++) {
    object_release(subgraphs->graphs[i]);
    object_release(subgraphs->compiled[i].object);
  }
  mem_free(subgraphs, sizeof *subgraphs);
}

static const ObjectType subgraphs_type = {"an operator's graphs", subgraphs_destroy};

Subgraphs *new_subgraphs(Scope *s, Symbol *const *symbols, int count) {
  if (!REQUIRE(s, count >= 1 && count <= MAX_SUBGRAPHS, "expected 1 to %d subgraphs, got %d", MAX_SUBGRAPHS, count))
    return NULL;
  Subgraphs *subgraphs = scope_new_object(s, &subgraphs_type, sizeof *subgraphs);
  if (!subgraphs) return NULL;
  subgraphs->depth = 1;
  subgraphs->can_be_planned = true;
  for (int i = 0; i < count; i++) {
    SymbolGraph *graph = runnable_snapshot(s, symbols[i]);
    if (!graph) return NULL;
    subgraphs->graphs[subgraphs->count++] = object_retain(graph);
    for (size_t n = 0; n < graph->nodes.count; n++) {
      const Subgraphs *inner = subgraphs_of(&graph->nodes.items[n]);
      if (inner) subgraphs->depth = MAX(subgraphs->depth, inner->depth + 1);
      subgraphs->can_be_planned &= node_can_be_planned(&graph->nodes.items[n]);
    }
  }
  return REQUIRE(s, subgraphs->depth <= MAX_SUBGRAPH_DEPTH,
                 "body: expected loops, branches and subgraphs nested at most %d deep, got more", MAX_SUBGRAPH_DEPTH)
             ? subgraphs
             : NULL;
}

int subgraph_input_count(const Subgraphs *subgraphs) {
  int count = 0;
  for (int i = 0; i < subgraphs->count; i++) count += (int)subgraphs->graphs[i]->inputs.count;
  return count;
}

bool *inputs_overwritten_by(Scope *s, const Subgraphs *subgraphs, const int *routes, int num_in) {
  bool *overwritten = ZEROED_SCRATCH(s, bool, num_in);
  for (int i = 0; overwritten && i < subgraphs->count; i++) {
    const SymbolGraph *graph = subgraphs->graphs[i];
    for (size_t k = 0; k < graph->inputs.count; k++)
      overwritten[*routes++] |= graph->nodes.items[graph->inputs.items[k]].is_auxiliary;
  }
  return overwritten;
}

#define SUBGRAPH_NAME "__subgraph_name__"

static bool belongs_to(const GraphNode *node, const char *subgraph) {
  const char *own = label_get(node->label, SUBGRAPH_NAME);
  return own && strcmp(own, subgraph) == 0;
}

Cut cut_subgraph(Scope *s, Symbol *symbol) {
  const SymbolGraph *graph = symbol_snapshot(s, symbol);
  if (!graph) return (Cut){0};
  const char *name = symbol->count > 0 ? node_attr(s, symbol->outputs[0].node, SUBGRAPH_NAME) : NULL;
  if (!name) return (Cut){symbol, new_symbol(s, NULL, 0)};
  SymbolEntry *entries = ZEROED_SCRATCH(s, SymbolEntry, graph->producers.count);
  SymbolEntry *outside = SCRATCH(s, SymbolEntry, graph->producers.count);
  int num_outside = 0;
  for (size_t n = 0; n < graph->nodes.count && !s->failed; n++) {
    const GraphNode *node = &graph->nodes.items[n];
    if (!belongs_to(node, name)) continue;
    for (int k = 0; k < node->num_in; k++) {
      if (entries[node->in[k]].node) continue;
      outside[num_outside++] = node->source->in[k];
      entries[node->in[k]].node = new_variable_node(s, graph_value_name(s, graph, node->in[k]), NULL, 0);
    }
    if (!s->failed) copy_graph_node(s, node, node->label, entries);
  }
  for (size_t i = 0; i < graph->heads.count && !s->failed; i++)
    if (!entries[graph->heads.items[i]].node) entries[graph->heads.items[i]] = symbol->outputs[i];
  return (Cut){symbol_of_heads(s, graph, entries), new_symbol(s, outside, num_outside)};
}
