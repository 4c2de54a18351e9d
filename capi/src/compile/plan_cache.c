#include "compile/plan_cache.h"

#include "base/lock.h"
#include "compile/passes.h"
#include "symbol/subgraphs.h"

/* Everything that a plan depends on, but for its head gradients, as a row of numbers. */
typedef struct {
  size_t count;
  int64_t *words;
} Key;

typedef struct CachedPlan {
  Object object;
  Plan *plan;
  size_t key_count;
  int64_t key[];
} CachedPlan;

static atomic_uint chosen_passes = (1U << PASS_COUNT) - 1;

unsigned choose_passes(unsigned passes) { return atomic_exchange(&chosen_passes, passes); }

static const struct {
  Pass bit;
  void (*run)(Scope *s, Plan *plan);
} pipeline[] = {{PASS_SIMPLIFY, simplify},
                {PASS_PRUNE, prune},
                {PASS_FUSE, split_short_axis},
                {PASS_FOLD_CONSTANTS, fold_constants},
                {PASS_MERGE_REPEATS, merge_repeats},
                {PASS_CHANNELS_LAST, put_channels_last},
                {PASS_PACK_DENSE, pack_dense_layers},
                {PASS_EPILOGUES, finish_layers},
                {PASS_ACCUMULATE, join_in_place},
                {PASS_FUSE, chain_layers},
                {PASS_RECOMPUTE, keep_steps},
                {PASS_EPILOGUES, clamp_norms},
                {PASS_RECOMPUTE, recompute},
                {PASS_ACCUMULATE, accumulate},
                {PASS_ACCUMULATE, join_embeds},
                {PASS_FUSE, fuse},
                {PASS_FUSE, read_through_slices},
                {PASS_EPILOGUES, attach_epilogues},
                {PASS_EPILOGUES, feed_embeds}};

static Plan *compile(Scope *s, const SymbolGraph *graph, const Signature *signature, unsigned passes) {
  Plan *plan = lower_graph(s, graph, signature);
  for (int i = 0; i < COUNT_OF(pipeline) && !s->failed; i++)
    if (passes >> pipeline[i].bit & 1) pipeline[i].run(s, plan);
  if (!s->failed) place(s, plan, passes >> PASS_REUSE_MEMORY & 1);
  return s->failed ? NULL : plan;
}

static size_t entry_bytes(size_t key_count) { return sizeof(CachedPlan) + key_count * sizeof(int64_t); }

static void entry_destroy(void *self) {
  CachedPlan *entry = self;
  object_release(entry->plan);
  mem_free(entry, entry_bytes(entry->key_count));
}

static void cache_destroy(void *self) {
  PlanCache *cache = self;
  for (int i = 0; i < cache->count; i++) object_release(cache->entries[i]);
  object_release(cache->graph);
  object_release(cache->segments.object);
  mem_free(cache, sizeof *cache);
}

static const ObjectType entry_type = {"a cached plan", entry_destroy};
static const ObjectType cache_type = {"a plan cache", cache_destroy};

PlanCache *new_plan_cache(Scope *s, SymbolGraph *graph) {
  PlanCache *cache = scope_new_object(s, &cache_type, sizeof(PlanCache));
  if (!cache) return NULL;
  cache->graph = object_retain(graph);
  cache->has_plans = true;
  for (size_t n = 0; n < graph->nodes.count; n++) cache->has_plans &= node_can_be_planned(&graph->nodes.items[n]);
  return cache;
}

static Key make_key(Scope *s, const SymbolGraph *graph, const Signature *signature, unsigned passes) {
  size_t room = 1;
  for (size_t i = 0; i < graph->inputs.count; i++) room += 1 + (size_t)ndim_of(signature->in[i]);
  Key key = {0, SCRATCH(s, int64_t, room)};
  if (!key.words) return key;
  key.words[key.count++] =
      (int64_t)passes << 3 | (signature->wanted != NULL) << 2 | s->mode.numpy_shapes << 1 | s->mode.training;
  for (size_t i = 0; i < graph->inputs.count; i++) {
    Val x = signature->in[i];
    key.words[key.count++] = (ndim_of(x) * DTYPE_COUNT + dtype_of(x)) << 1 | wants_gradient(signature, (int)i);
    for (int axis = 0; axis < ndim_of(x); axis++) key.words[key.count++] = shape_of(x)->dim[axis];
  }
  return key;
}

static bool matches(const CachedPlan *entry, Key key, const Signature *signature, bool any_heads) {
  return entry->key_count == key.count && memcmp(entry->key, key.words, key.count * sizeof(int64_t)) == 0 &&
         (any_heads || takes_heads_of(entry->plan, signature));
}

/* The entry that was at `position` is overwritten. */
static void put_first(PlanCache *cache, int position, CachedPlan *entry) {
  for (; position > 0; position--) cache->entries[position] = cache->entries[position - 1];
  cache->entries[0] = entry;
}

static Plan *look_up(PlanCache *cache, Key key, const Signature *signature, bool any_heads) {
  Plan *plan = NULL;
  Lock *lock = lock_address(LOCK_OBJECT, cache);
  for (int i = 0; i < cache->count && !plan; i++) {
    if (!matches(cache->entries[i], key, signature, any_heads)) continue;
    plan = object_retain(cache->entries[i]->plan);
    put_first(cache, i, cache->entries[i]);
  }
  unlock(lock);
  return plan;
}

/* If two threads compile one plan at once, both copies stay until they are the stalest. */
static void remember(Scope *s, PlanCache *cache, Key key, Plan *plan) {
  CachedPlan *entry = scope_new_object(s, &entry_type, entry_bytes(key.count));
  if (!entry) return;
  entry->plan = object_retain(plan);
  entry->key_count = key.count;
  memcpy(entry->key, key.words, key.count * sizeof(int64_t));
  Lock *lock = lock_address(LOCK_OBJECT, cache);
  CachedPlan *stalest = cache->count == MAX_CACHED_PLANS ? cache->entries[--cache->count] : NULL;
  put_first(cache, cache->count++, object_retain(entry));
  unlock(lock);
  object_release(stalest);
}

const Plan *find_plan(Scope *s, PlanCache *cache, const Signature *signature, bool any_heads) {
  size_t mark = scope_mark(s);
  unsigned passes = atomic_load_explicit(&chosen_passes, memory_order_relaxed);
  Key key = s->failed ? (Key){0} : make_key(s, cache->graph, signature, passes);
  if (s->failed) return NULL;
  Plan *plan = scope_own(s, look_up(cache, key, signature, any_heads));
  if (!plan) remember(s, cache, key, plan = compile(s, cache->graph, signature, passes));
  return scope_unwind_keeping(s, mark, plan);
}
