/* A graph in which some operators cannot be planned, because they need values, still compiles: each run of the others
 * becomes one `_CachedOp` node. */
#pragma once

#include "compile/plan_cache.h"

/* As replay(), for a cache that has no plans of its own. */
void run_in_segments(Scope *s, PlanCache *cache, const Val *in, Val *out);
