/* Runs a Symbol through apply(), operator by operator, in whatever mode the scope is in: eagerly, on the tape or in a
 * trace. This is what a graph means; a plan only gets there faster. */
#pragma once

#include "symbol/graph.h"

/* Is shown each operator's outputs as a graph is replayed. It is the first member of a client's record. */
typedef struct Monitor Monitor;
struct Monitor {
  Object object;
  void (*show)(const Monitor *self, const char *name, const Op *op, Val value);
  const char *(*input_name)(Scope *s, const GraphNode *node, int input); /* NULL unless inputs are shown too */
};

/* `in` has a value per entry of graph->inputs, and `out` gets one per head. `monitor` may be NULL. */
void replay(Scope *s, const SymbolGraph *graph, const Val *in, Val *out, const Monitor *monitor);

/* Stands in for apply_all() in a replay, so that the graph means something else: vmap's has an axis more. It is the
 * first member of a record. */
typedef struct Interpreter Interpreter;
struct Interpreter {
  void (*apply)(const Interpreter *self, const GraphNode *node, const Call *call);
  const Val *own_in; /* has the shapes of the inputs that the graph itself would be given */
};
void interpret(Scope *s, const SymbolGraph *graph, const Val *in, Val *out, const Interpreter *interpreter);

/* Differentiates a recorded replay. `in` are what it was given; those that are `wanted` are nodes that nothing else
 * uses, and get an entry of `in_grads`, which may be absent for zero. An absent head gradient is zero. The pass is
 * recorded if the scope is recording, and it keeps the graph. */
void differentiate_replay(Scope *s, const SymbolGraph *graph, const Val *in, const bool *wanted, const Val *out,
                          const Val *head_grads, Val *in_grads);

static inline int input_count(const SymbolGraph *graph) { return (int)graph->inputs.count; }
static inline int head_count(const SymbolGraph *graph) { return (int)graph->heads.count; }
static inline const GraphNode *input_node(const SymbolGraph *graph, int input) {
  return &graph->nodes.items[graph->inputs.items[input]];
}
static inline const char *input_name(const SymbolGraph *graph, int input) { return input_node(graph, input)->name; }
