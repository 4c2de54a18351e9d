/* Operators that hold whole graphs, such as a loop's body. Their attributes start with a `Subgraphs *`, which is NULL
 * until the graphs are given: see AttrTable.num_graphs. */
#pragma once

#include "base/shared.h"
#include "symbol/graph.h"

/* Running or writing a subgraph recurses, so its depth is bounded. */
enum { MAX_SUBGRAPHS = 3, MAX_SUBGRAPH_DEPTH = 8 };

typedef struct Subgraphs {
  Object object;
  int count, depth;
  bool can_be_planned; /* every operator in them can */
  SymbolGraph *graphs[MAX_SUBGRAPHS];
  Shared compiled[MAX_SUBGRAPHS]; /* whatever compile/ keeps for each, once it has run */
} Subgraphs;

/* The Op of such an operator is the first member of this. */
typedef struct {
  Op op;
  /* For each input of the first graph, then of the second..., the position of the node's input that feeds it; as
   * scratch, and NULL on failure. Left out if the graphs never overwrite the node's inputs. */
  const int *(*routes)(Scope *s, const void *attrs, int num_in);
} GraphOp;

/* Owned by the scope; NULL on failure. */
Subgraphs *new_subgraphs(Scope *s, Symbol *const *symbols, int count);

/* NULL for an operator that has none, and for a variable. */
static inline Subgraphs *subgraphs_of(const GraphNode *node) {
  return node->op ? (Subgraphs *)attrs_graphs(node->op->attrs, node->attrs) : NULL;
}

static inline bool node_can_be_planned(const GraphNode *node) {
  const Subgraphs *subgraphs = subgraphs_of(node);
  return !node->op || (op_can_be_planned(node->op) && (!subgraphs || subgraphs->can_be_planned));
}

/* How many entries a list of routes has. */
int subgraph_input_count(const Subgraphs *subgraphs);

/* Per input of the node, whether it feeds an auxiliary state of a graph; as scratch, and NULL on failure. */
bool *inputs_overwritten_by(Scope *s, const Subgraphs *subgraphs, const int *routes, int num_in);

/* Cuts the nodes that share the first output's `__subgraph_name__` attribute loose from the rest. Each value that they
 * take from outside is listed in `outside`, and a new variable with its name takes its place. */
typedef struct {
  Symbol *inside, *outside;
} Cut;
Cut cut_subgraph(Scope *s, Symbol *symbol);
