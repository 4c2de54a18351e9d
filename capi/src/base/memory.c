#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

#include "base/lock.h"
#include "base/os/memory.h"

/* A sanitizer can only see a use after free if the block really goes back to it. */
#ifdef MXAG_NO_MEMORY_CACHE
enum { CACHING = 0 };
#else
enum { CACHING = 1 };
#endif

enum {
  ALIGNMENT = 64,
  CLASSES_PER_DOUBLING = 8,
  LARGE_CLASSES = 48 * CLASSES_PER_DOUBLING,
  STAGGER_BYTES = 4096,     /* addresses this far apart compete for one set of the first-level cache */
  MAPPED_BYTES = 256 << 10, /* from here on, blocks bypass malloc, whose heap would keep them after we let go */
  THREAD_CACHE_BYTES = 2 << 20,
  CACHE_SLACK_BYTES = 32 << 20,
  CACHE_LIMIT_BYTES = 1 << 30,
};
/* A sanitizer prints a warning for each request of a terabyte or more. */
static const size_t MAX_BLOCK_BYTES = (size_t)1 << (CACHING ? 46 : 39);

typedef struct CachedBlock {
  struct CachedBlock *next;
} CachedBlock;

/* Guarded by the one LOCK_MEMORY in use. */
static struct {
  CachedBlock *blocks[LARGE_CLASSES];
  uint64_t last_used[LARGE_CLASSES], clock;
  int64_t in_use, peak, cached;
} large;

static _Atomic int64_t system_requests, system_releases;

static int large_class(size_t bytes) {
  int doubling = 63 - __builtin_clzll(bytes - 1);
  return doubling * CLASSES_PER_DOUBLING + (int)(((bytes - 1) >> (doubling - 3)) % CLASSES_PER_DOUBLING);
}

static size_t large_class_bytes(int size_class) {
  size_t steps = CLASSES_PER_DOUBLING + size_class % CLASSES_PER_DOUBLING + 1;
  return steps << (size_class / CLASSES_PER_DOUBLING - 3);
}

/* Arrays that start at the same offset in a page evict each other from the first-level cache when a loop streams
 * through several, so mapped blocks start at staggered offsets in their first page. */
static void *map_block(size_t bytes) {
  char *mapped = os_map_pages(bytes + STAGGER_BYTES);
  if (!mapped) return NULL;
  return mapped + atomic_load_explicit(&system_requests, memory_order_relaxed) * 5 * ALIGNMENT % STAGGER_BYTES;
}

static void *system_alloc(size_t bytes) {
  void *block;
  if (bytes <= SMALL_BYTES)
    block = malloc(bytes);
  else if (CACHING && bytes >= MAPPED_BYTES)
    block = map_block(bytes);
  else
    block = os_alloc_aligned(ALIGNMENT, bytes);
  if (block) atomic_fetch_add_explicit(&system_requests, 1, memory_order_relaxed);
  return block;
}

static void system_free(void *block, size_t bytes) {
  if (bytes <= SMALL_BYTES)
    free(block);
  else if (CACHING && bytes >= MAPPED_BYTES)
    os_unmap_pages((char *)block - (uintptr_t)block % STAGGER_BYTES, bytes + STAGGER_BYTES);
  else
    os_free_aligned(block);
  atomic_fetch_add_explicit(&system_releases, 1, memory_order_relaxed);
}

static CachedBlock *pop_cached(int size_class) {
  CachedBlock *block = large.blocks[size_class];
  if (block) {
    large.blocks[size_class] = block->next;
    large.cached -= (int64_t)large_class_bytes(size_class);
  }
  return block;
}

static int stalest_class(void) {
  int stalest = -1;
  for (int c = 0; c < LARGE_CLASSES; c++)
    if (large.blocks[c] && (stalest < 0 || large.last_used[c] < large.last_used[stalest])) stalest = c;
  return stalest;
}

static void shrink_cache(int64_t keep_bytes) {
  for (;;) {
    Lock *lock = lock_numbered(LOCK_MEMORY, 0);
    int size_class = large.cached > keep_bytes ? stalest_class() : -1;
    CachedBlock *block = size_class < 0 ? NULL : pop_cached(size_class);
    unlock(lock);
    if (!block) return;
    system_free(block, large_class_bytes(size_class));
  }
}

/* The cache may lift the footprint to half as much again as the program's own peak: room for a training step whose
 * sizes are not all live at once, and a bound when shapes keep changing. */
static void *alloc_large(size_t bytes) {
  int size_class = large_class(bytes);
  int64_t rounded = (int64_t)large_class_bytes(size_class);
  Lock *lock = lock_numbered(LOCK_MEMORY, 0);
  void *block = pop_cached(size_class);
  large.last_used[size_class] = ++large.clock;
  int64_t in_use = large.in_use + rounded, peak = MAX(large.peak, in_use);
  if (!block) {
    unlock(lock);
    shrink_cache(peak + peak / 2 + CACHE_SLACK_BYTES - in_use);
    size_t wanted = CACHING ? (size_t)rounded : bytes;
    if (!(block = system_alloc(wanted))) {
      shrink_cache(0);
      if (!(block = system_alloc(wanted))) return NULL;
    }
    lock = lock_numbered(LOCK_MEMORY, 0);
  }
  large.in_use += rounded;
  large.peak = MAX(large.peak, large.in_use);
  unlock(lock);
  return block;
}

static void free_large(CachedBlock *block, size_t bytes) {
  int size_class = large_class(bytes);
  int64_t rounded = (int64_t)large_class_bytes(size_class);
  bool keep = CACHING && rounded <= CACHE_LIMIT_BYTES / 2;
  Lock *lock = lock_numbered(LOCK_MEMORY, 0);
  large.in_use -= rounded;
  if (keep) {
    block->next = large.blocks[size_class];
    large.blocks[size_class] = block;
    large.cached += rounded;
  }
  bool overfull = large.cached > CACHE_LIMIT_BYTES;
  unlock(lock);
  if (!keep) system_free(block, (size_t)rounded);
  if (overfull) shrink_cache(CACHE_LIMIT_BYTES);
}

static void empty_thread_cache(void) {
  for (size_t c = 0; c < SMALL_CLASSES; c++)
    while (this_thread.free_blocks[c]) {
      void **block = this_thread.free_blocks[c];
      this_thread.free_blocks[c] = *block;
      system_free(block, small_class_bytes(c));
    }
  this_thread.cache_room = 0;
}

void *mem_alloc_uncached(size_t bytes) {
  if (bytes <= SMALL_BYTES) return system_alloc(CACHING ? small_class_bytes(small_class(bytes)) : MAX(bytes, 1));
  return bytes <= MAX_BLOCK_BYTES ? alloc_large(bytes) : NULL;
}

void mem_free_uncached(void *block, size_t bytes) {
  static _Thread_local ThreadExit cache_exit = {.run = empty_thread_cache};
  if (bytes > SMALL_BYTES) {
    free_large(block, bytes);
    return;
  }
  system_free(block, bytes);
  if (CACHING && this_thread.cache_room == 0) {
    thread_at_exit(&cache_exit);
    if (cache_exit.registered) this_thread.cache_room = THREAD_CACHE_BYTES;
  }
}

void *mem_resize(void *block, size_t old_bytes, size_t new_bytes) {
  void *moved = mem_alloc(new_bytes);
  if (!moved || !block) return moved;
  memcpy(moved, block, MIN(old_bytes, new_bytes));
  mem_free(block, old_bytes);
  return moved;
}

void mem_empty_cache(void) {
  empty_thread_cache();
  shrink_cache(0);
  Lock *lock = lock_numbered(LOCK_MEMORY, 0);
  large.peak = large.in_use;
  unlock(lock);
}

MemoryUse mem_use(void) {
  Lock *lock = lock_numbered(LOCK_MEMORY, 0);
  MemoryUse use = {.large_bytes = large.in_use, .peak_large_bytes = large.peak, .cached_bytes = large.cached};
  unlock(lock);
  use.system_requests = atomic_load(&system_requests);
  use.system_blocks = use.system_requests - atomic_load(&system_releases);
  return use;
}
