#include "compile/flow/reach.h"

static bool passes_gradients(const Op *op) { return op && (op->vjp || op->body); }

/* `reached` has a flag for each value of the graph. Those of the heads spread to what they were computed from. */
static void spread_back(const SymbolGraph *graph, bool *reached) {
  for (size_t n = graph->nodes.count; n-- > 0;) {
    const GraphNode *node = &graph->nodes.items[n];
    if (!passes_gradients(node->op) || !memchr(reached + node->first_out, true, (size_t)node->num_out)) continue;
    for (int i = 0; i < node->num_in; i++) reached[node->in[i]] = true;
  }
}

static void mark_operands(Scope *s, const Flow *flow, int position, const bool *is_chosen, bool *behind) {
  const SymbolGraph *graph = flow->graphs->graphs[position];
  const int *routes = routes_of(flow, position);
  bool *reached = ZEROED_SCRATCH(s, bool, graph->producers.count);
  if (!reached) return;
  for (int k = 0; k < head_count(graph); k++) reached[graph->heads.items[k]] |= is_chosen[k];
  const int *carried = graph->heads.items + stacked_count(flow);
  for (int i = 0; i < flow->num_carries; i++) behind[flow->carries[i]] |= is_chosen[stacked_count(flow) + i];
  /* What one step reads as a carry, the step before gave. */
  for (bool grew = true; grew;) {
    spread_back(graph, reached);
    for (int j = 0; j < input_count(graph); j++) behind[routes[j]] |= reached[input_node(graph, j)->first_out];
    grew = false;
    for (int i = 0; i < flow->num_carries; i++)
      if (behind[flow->carries[i]] && !reached[carried[i]]) grew = reached[carried[i]] = true;
  }
}

const bool *operands_behind(Scope *s, const Flow *flow, const bool *is_chosen) {
  bool *behind = ZEROED_SCRATCH(s, bool, flow->num_operands);
  for (int k = has_test(flow); behind && k < flow->graphs->count; k++) mark_operands(s, flow, k, is_chosen, behind);
  return s->failed ? NULL : behind;
}
