/* One run of a plan's forward phase, with what it left for backward. CachedOp and Executor are both made of these. */
#pragma once

#include "autograd/summary.h"
#include "compile/plan_cache.h"
#include "dispatch/random_stream.h"

/* What it takes to repeat a forward pass exactly. */
typedef struct {
  RandomStream keys;
  bool training, numpy_shapes;
} Conditions;

/* Nothing changes it once it has run, so backward may follow any number of times, on any threads. */
typedef struct {
  Summary summary;
  PlanCache *cache;
  const Plan *plan;
  Tensor *saved;
  Conditions conditions;
} ForwardPass;

/* Finds the plan as find_plan() does, and takes its random keys. Owned by the scope; NULL on failure. */
ForwardPass *new_forward_pass(Scope *s, PlanCache *cache, const Signature *signature, bool any_heads);

/* Makes the arrays for those of the outputs that are absent. */
void make_outputs(Scope *s, const ForwardPass *pass, Val *out);

/* The outputs overlap neither the inputs nor each other. */
void run_forward(Scope *s, const ForwardPass *pass, const Val *in, const Val *out);

/* Puts the scope in the mode to repeat a forward pass in; `conditions` then holds the stream of its keys. Returns the
 * mode to put back. */
Mode start_repeating(Scope *s, Conditions *conditions);

/* Runs an earlier forward pass again for another signature, into new arrays. Auxiliary states stay as they are. */
ForwardPass *repeat_forward(Scope *s, PlanCache *cache, Conditions conditions, const Signature *signature, Val *out);

/* Of `in`, `out` and `head_grads`, only those that the plan reads in backward need values. An entry of `in_grads` is
 * where that gradient must go, overlapping nothing else; if it is absent and the plan gives one, it gets a new array.
 */
void run_backward(Scope *s, const ForwardPass *pass, const Val *in, const Val *out, const Val *head_grads,
                  Val *in_grads);

/* Whether an auxiliary state among a graph's inputs shares elements with another input. A plan writes states last, so
 * it would not see such a write through the other name, as operators called one by one do. */
bool states_overlap(Scope *s, const SymbolGraph *graph, const Val *in);
