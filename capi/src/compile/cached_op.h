/* A graph that is called like an operator: on any shapes, from any number of threads, and differentiable to any order.
 */
#pragma once

#include "autograd/summary.h"
#include "base/shared.h"
#include "compile/plan_cache.h"
#include "compile/replay.h"

typedef struct {
  Object object;
  PlanCache *cache;
  Shared monitor; /* while there is one, calls are replayed */
  /* Only jit sets these. Without a skeleton, backward from any output reaches every input, as in MXNet. */
  Skeleton *skeleton;
  bool skips_overlap_check; /* its caller has made the check of states_overlap() */
} CachedOp;

extern const ObjectType cached_op_type;

/* Owned by the scope; NULL on failure. */
CachedOp *new_cached_op(Scope *s, const Symbol *symbol);

/* Sets an output per head of the graph. As with apply(), one may share storage with an input or another output.
 * `targets` is NULL, or where the caller will put them: a misfit is refused before an auxiliary state changes. */
void call_cached_op(Scope *s, CachedOp *op, const Val *in, int num_in, const Val *targets, Val *out);
