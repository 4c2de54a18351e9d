/* A graph, with the plans that were last used for it. Any number of threads may share one. */
#pragma once

#include "base/shared.h"
#include "compile/lower.h"

enum { MAX_CACHED_PLANS = 64 };

typedef struct {
  Object object;
  SymbolGraph *graph;
  bool has_plans;  /* false if an operator cannot be planned */
  Shared segments; /* what runs then: see flow/segments.h */
  int count;       /* this and the entries, latest first, are guarded by LOCK_OBJECT */
  struct CachedPlan *entries[MAX_CACHED_PLANS];
} PlanCache;

/* Owned by the scope; NULL on failure. */
PlanCache *new_plan_cache(Scope *s, SymbolGraph *graph);

/* The plan for a signature in the scope's mode, kept alive by the scope; NULL on failure. With `any_heads`, it may be
 * one for other head gradients than the signature's: whichever was used last. */
const Plan *find_plan(Scope *s, PlanCache *cache, const Signature *signature, bool any_heads);

/* Bits, for choose_passes(). */
typedef enum {
  PASS_SIMPLIFY,
  PASS_FOLD_CONSTANTS,
  PASS_MERGE_REPEATS,
  PASS_PRUNE,
  PASS_RECOMPUTE,
  PASS_ACCUMULATE,
  PASS_FUSE,
  PASS_EPILOGUES,
  PASS_REUSE_MEMORY,
  PASS_CHANNELS_LAST,
  PASS_PACK_DENSE,
  PASS_COUNT
} Pass;

/* Sets which passes the process uses from now on, and returns the previous set. */
unsigned choose_passes(unsigned passes);
