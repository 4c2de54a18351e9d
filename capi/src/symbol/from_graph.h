/* Turns the nodes of a tape or a trace into a Symbol.
 *
 * Leaves and constants become variables, literals become `_literal` nodes, `_tie` disappears (unless a capture
 * `keeps_ties`), and an operator with an `inner_graph` is replaced by that graph. Where a trace used a tracked value
 * without recording, `_detach` is put in.
 */
#pragma once

#include "dispatch/node.h"
#include "symbol/graph.h"

/* What a variable of the new Symbol stands for. */
typedef struct {
  /* The leaf, or a node that backward has consumed; NULL for a constant on a tape. In a trace, compare it with the
   * `node` of what trace_input() returned, or of a Captured.stand_in. It is not retained. */
  const Node *node;
  uint32_t output; /* which of that node's outputs; for a constant, its Tensor.serial */
} Origin;

/* Owned by the scope. */
typedef struct {
  Symbol *symbol;
  SymbolGraph *graph;    /* its snapshot */
  const Origin *origins; /* per entry of graph->inputs. A leaf that nothing uses has no variable. */
} Recording;

/* Each head has a node; there is at least one. `effects` are Trace.effects: the Symbol's last output is made to depend
 * on them, in their order, so running the Symbol repeats them. All members are NULL on failure. */
Recording symbol_from_graph(Scope *s, const Val *heads, int num_heads, Node *const *effects, int num_effects);
