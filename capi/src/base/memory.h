/* All of the library's memory comes from here. Freed blocks are cached by size, within bounds.
 *
 * Blocks are aligned to 16 bytes, and to 64 above SMALL_BYTES. The caller tells mem_free() the size it asked for, so
 * blocks carry no header. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/compiler.h"
#include "base/thread.h"

/* Small sizes are 8 past a multiple of 16, which fills malloc's chunks exactly. */
enum { SMALL_BYTES = 16 * (SMALL_CLASSES - 1) + 8 };

static inline size_t small_class(size_t bytes) { return (bytes + 7) / 16; }
static inline size_t small_class_bytes(size_t size_class) { return 16 * size_class + 8; }

void *mem_alloc_uncached(size_t bytes);
void mem_free_uncached(void *block, size_t bytes);

/* NULL when there is no memory. */
static inline void *mem_alloc(size_t bytes) {
  if (LIKELY(bytes <= SMALL_BYTES)) {
    ThreadState *thread = &this_thread;
    size_t size_class = small_class(bytes);
    void **block = thread->free_blocks[size_class];
    if (LIKELY(block)) {
      thread->free_blocks[size_class] = *block;
      thread->cache_room += small_class_bytes(size_class);
      return block;
    }
  }
  return mem_alloc_uncached(bytes);
}

/* `block` may be NULL, and may come from another thread. */
static inline void mem_free(void *block, size_t bytes) {
  if (!block) return;
  ThreadState *thread = &this_thread;
  if (LIKELY(bytes <= SMALL_BYTES && thread->cache_room > SMALL_BYTES)) {
    size_t size_class = small_class(bytes);
    *(void **)block = thread->free_blocks[size_class];
    thread->free_blocks[size_class] = block;
    thread->cache_room -= small_class_bytes(size_class);
    return;
  }
  mem_free_uncached(block, bytes);
}

/* Moves a block to a new size. On failure it returns NULL and the old block stays. */
void *mem_resize(void *block, size_t old_bytes, size_t new_bytes);

/* Gives the shared cache, and the calling thread's, back to the system. */
void mem_empty_cache(void);

typedef struct {
  int64_t large_bytes;      /* in use, in blocks above SMALL_BYTES */
  int64_t peak_large_bytes; /* the most that was in use since the cache was last emptied */
  int64_t cached_bytes;     /* in the shared cache */
  int64_t system_blocks;    /* taken from the system and not given back, whether in use or cached */
  int64_t system_requests;  /* times the system was asked, ever */
} MemoryUse;

MemoryUse mem_use(void);
