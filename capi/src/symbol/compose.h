/* Making Symbols out of others. Results are owned by the scope, and NULL on failure. */
#pragma once

#include "symbol/graph.h"

typedef struct {
  const char *name;        /* for the node of the first output; "" keeps the one it has */
  const char *const *keys; /* NULL if the arguments go by position */
  Symbol *const *arguments;
  int count;
} Composition;

/* Gives an atomic Symbol its inputs, or replaces variables of any other, by name. */
Symbol *symbol_compose(Scope *s, const Symbol *symbol, const Composition *composition);

/* A node over `in`, in which each empty entry first becomes a new variable, named like "fc1_weight". */
SymbolNode *node_with_default_inputs(Scope *s, const Op *op, Label *label, SymbolEntry *in, int num_in);

/* The same graph made of new nodes, so that setting an attribute in one leaves the other alone. */
Symbol *symbol_copy(Scope *s, const Symbol *symbol);

/* A copy without the casts of mixed-precision training, amp_cast and amp_multicast. */
Symbol *symbol_without_amp_casts(Scope *s, const Symbol *symbol);

/* One step of rebuilding a graph. `entries` has what stands for each value so far: this makes a node like `node` over
 * them, and enters its outputs. */
void copy_graph_node(Scope *s, const GraphNode *node, Label *label, SymbolEntry *entries);

/* The Symbol of those entries that stand for the graph's heads. */
Symbol *symbol_of_heads(Scope *s, const SymbolGraph *graph, const SymbolEntry *entries);
