/* Loops and branches. One node stands for the whole of either, so tracing a loop costs the same whatever its count.
 *
 * The number of graphs says which it is:
 *   body              a loop of `steps` steps
 *   test, body        a loop that runs while the test gives true, for at most `steps` steps
 *   test, then, else  a branch
 * A body gives its results of one step, then the next carries. The loop gives those results stacked, with zeros for
 * steps that did not run, then the last carries. */
#pragma once

#include "compile/cached_op.h"
#include "symbol/subgraphs.h"

typedef struct {
  Subgraphs *graphs;
  int num_operands, num_carries, num_sequences;
  /* These hold positions among the operands. */
  const int *routes;    /* see GraphOp.routes */
  const int *carries;   /* those that each step replaces */
  const int *sequences; /* those of which each step sees one row */
  int64_t steps;        /* NONE for no limit */
  bool reverse;         /* the rows are read and written from the last to the first */
  bool classic_rows;    /* a row of a vector has shape (1,), as in mx.nd */
} Flow;

enum { MAX_STACKED_STEPS = 1 << 24 };

static inline bool has_test(const Flow *flow) { return flow->graphs->count > 1; }
static inline bool is_branch(const Flow *flow) { return flow->graphs->count == MAX_SUBGRAPHS; }
static inline int flow_output_count(const Flow *flow) {
  return head_count(flow->graphs->graphs[flow->graphs->count - 1]);
}
/* The first so many outputs are stacked. */
static inline int stacked_count(const Flow *flow) {
  return is_branch(flow) ? 0 : flow_output_count(flow) - flow->num_carries;
}

/* The part of Flow.routes for one graph. */
const int *routes_of(const Flow *flow, int graph);

/* The operands that one graph takes, in its order; as scratch, and NULL on failure. */
Val *routed_operands(Scope *s, const Flow *flow, int graph, const Val *operands);

/* The shape in which a step sees a sequence, which has at least one axis. */
Shape row_shape(const Flow *flow, Shape sequence);

/* The operands, with a placeholder for one row in the place of each sequence; as scratch, and NULL on failure. */
Val *as_a_step_sees(Scope *s, const Flow *flow, const Val *operands);

/* first, first + 1...; as scratch. */
const int *position_range(Scope *s, int first, int count);

/* A list of positions below `limit`, from an attribute; as scratch, and NULL on failure. */
const int *checked_positions(Scope *s, const char *name, Numbers list, int limit);

/* Fails unless the graphs have the outputs that the flow needs. All other functions rely on this. */
bool check_flow(Scope *s, const Flow *flow);
/* These fail unless the operands fit the flow, the test gave one element, and a step kept its carry's shape and dtype.
 */
bool check_sequences(Scope *s, const Flow *flow, const Val *operands);
bool check_test(Val verdict);
bool check_carry(int position, Val before, Val after);

/* What a flow means: runs it on arrays with values, one compiled call a step, which the tape records like any other.
 * A stacked output is absent if no step ran. */
void run_flow(Scope *s, const Flow *flow, const Val *operands, Val *out);

/* The same as one operator, in any mode. */
void ControlFlow(Scope *s, const Flow *flow, const Val *operands, Val *out);

/* One of the graphs, compiled once for all who share `subgraphs`; and a call of it. */
CachedOp *compiled_subgraph(Scope *s, Subgraphs *subgraphs, int graph);
void call_subgraph(Scope *s, Subgraphs *subgraphs, int graph, const Val *in, Val *out);

/* `_CachedOp`, which calls its one graph on all its inputs. */
extern const GraphOp op_subgraph;
