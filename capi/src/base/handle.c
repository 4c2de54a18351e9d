#include "base/handle.h"

#include <stdio.h>

#include "base/lock.h"
#include "base/vector.h"

_Static_assert(sizeof(void *) == 8, "handles need 64 bits");

/* From the top: a zero bit, the generation (never 0), the slot, the shard. Each thread creates handles in one shard,
 * so threads rarely meet at a lock. */
enum { SHARDS = LOCKS_PER_RANK, MAX_SLOTS = (int)(((uint64_t)1 << 32) / SHARDS), MAX_GENERATION = INT32_MAX };

typedef struct {
  Object *object; /* NULL while free */
  uint32_t generation;
  uint32_t next_free; /* an index plus one; 0 ends the list */
} HandleSlot;

typedef struct {
  _Alignas(CACHE_LINE_BYTES) VECTOR(HandleSlot) slots;
  uint32_t first_free;
  int64_t live;
} Shard;

static Shard shards[SHARDS];

static unsigned shard_of(const void *handle) { return (uintptr_t)handle % SHARDS; }

/* The caller holds the shard's lock. */
static HandleSlot *live_slot(const void *handle) {
  Shard *shard = &shards[shard_of(handle)];
  uint32_t index = (uint32_t)(uintptr_t)handle / SHARDS;
  if (index >= shard->slots.count) return NULL;
  HandleSlot *slot = &shard->slots.items[index];
  return slot->object && slot->generation == (uintptr_t)handle >> 32 ? slot : NULL;
}

static bool add_free_slot(Scope *s, Shard *shard) {
  if (!REQUIRE(s, shard->slots.count < MAX_SLOTS, "too many live handles") ||
      !VECTOR_PUSH(s, &shard->slots, (HandleSlot){.generation = 1}))
    return false;
  shard->first_free = (uint32_t)shard->slots.count;
  return true;
}

void *handle_new(Scope *s, void *object) {
  unsigned number = (this_thread.number ? this_thread.number : thread_number()) % SHARDS;
  Shard *shard = &shards[number];
  uintptr_t handle = 0;
  Lock *lock = lock_numbered(LOCK_HANDLES, number);
  if (!s->failed && (shard->first_free || add_free_slot(s, shard))) {
    uint32_t index = shard->first_free - 1;
    HandleSlot *slot = &shard->slots.items[index];
    shard->first_free = slot->next_free;
    shard->live++;
    slot->object = object;
    handle = (uintptr_t)slot->generation << 32 | (index * SHARDS + number);
  }
  unlock(lock);
  if (!handle) object_release(object);
  return (void *)handle; /* NOLINT(performance-no-int-to-ptr): a handle is never dereferenced */
}

static NEVER_INLINE void refuse(Scope *s, const void *handle, const ObjectType *wanted, const ObjectType *found,
                                const char *argument, int64_t position) {
  char index[24] = "";
  if (position >= 0) snprintf(index, sizeof index, "[%lld]", (long long)position);
  if (found)
    fail(s, "%s%s: expected the handle of %s, got that of %s", argument, index, wanted->name, found->name);
  else if (handle)
    fail(s, "%s%s: expected the handle of %s, got %p, which was freed or never was a handle", argument, index,
         wanted->name, handle);
  else
    fail(s, "%s%s: expected the handle of %s, got NULL", argument, index, wanted->name);
}

void *handle_pin(Scope *s, const void *handle, const ObjectType *type, const char *argument, int64_t position) {
  if (s->failed) return NULL;
  Lock *lock = lock_numbered(LOCK_HANDLES, shard_of(handle));
  HandleSlot *slot = live_slot(handle);
  const ObjectType *found = slot ? slot->object->type : NULL;
  Object *object = slot && found == type ? object_retain(slot->object) : NULL;
  unlock(lock);
  if (UNLIKELY(!object)) refuse(s, handle, type, found, argument, position);
  return scope_own(s, object);
}

void *handle_find(Scope *s, const void *handle) {
  Lock *lock = lock_numbered(LOCK_HANDLES, shard_of(handle));
  HandleSlot *slot = live_slot(handle);
  Object *object = slot ? object_retain(slot->object) : NULL;
  unlock(lock);
  return scope_own(s, object);
}

void handle_rebind(const void *handle, void *object) {
  Object *old = NULL;
  Lock *lock = lock_numbered(LOCK_HANDLES, shard_of(handle));
  HandleSlot *slot = live_slot(handle);
  if (slot) {
    old = slot->object;
    slot->object = object_retain(object);
  }
  unlock(lock);
  object_release(old);
}

bool handle_free(Scope *s, const void *handle, const ObjectType *type) {
  if (!handle) return true;
  Shard *shard = &shards[shard_of(handle)];
  Lock *lock = lock_numbered(LOCK_HANDLES, shard_of(handle));
  HandleSlot *slot = live_slot(handle);
  const ObjectType *found = slot ? slot->object->type : NULL;
  Object *object = NULL;
  if (slot && found == type) {
    object = slot->object;
    *slot = (HandleSlot){.generation = slot->generation % MAX_GENERATION + 1, .next_free = shard->first_free};
    shard->first_free = (uint32_t)(slot - shard->slots.items) + 1;
    shard->live--;
  }
  unlock(lock);
  if (UNLIKELY(!object)) refuse(s, handle, type, found, "handle", -1);
  object_release(object);
  return object != NULL;
}

int64_t handle_live_count(void) {
  int64_t live = 0;
  for (unsigned number = 0; number < SHARDS; number++) {
    Lock *lock = lock_numbered(LOCK_HANDLES, number);
    live += shards[number].live;
    unlock(lock);
  }
  return live;
}
