/* Runs a graph for many items at once, by replaying it with a leading axis. dispatch/batch.h describes the rules. */
#pragma once

#include "symbol/graph.h"

/* Like replay(), it runs eagerly, on the tape or in a trace. An input that is `in_batched` has `size` items along its
 * first axis, each what the graph expects; the items share the others. `out_batched` says the same of each head: one
 * that depends on no batched input and on no random draw is computed once. */
void batch_graph(Scope *s, const SymbolGraph *graph, int64_t size, const Val *in, const bool *in_batched, Val *out,
                 bool *out_batched);

/* The same, where each batched input holds rows of an identity matrix from row `*first_one` on, unless that is NULL. */
void batch_graph_on_identity(Scope *s, const SymbolGraph *graph, int64_t size, const int64_t *first_one, const Val *in,
                             const bool *in_batched, Val *out, bool *out_batched);

/* A placeholder like one item of `x`. */
Val item_like(Val x, bool is_batched);
