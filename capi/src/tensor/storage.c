#include "tensor/storage.h"

#include <string.h>

#include "base/lock.h"
#include "base/memory.h"
#include "base/range_tree.h"
#include "base/work.h"
#include "tensor/digest.h"
#include "tensor/packed.h"
#include "tensor/tensor.h"

enum {
  INLINE_BYTES = 256, /* smaller arrays share a block with their header */
  BYTES_PER_STEP = 64 /* of counted work */
};

/* While `copy` is NULL, the view is in its storage's tree. It holds the storage even after that, so that a reader
 * that found the old address never touches freed memory. */
struct SavedView {
  Range range;
  Storage *storage;
  Storage *_Atomic copy;
  size_t users;
};

typedef struct {
  Storage storage;
  Object *owner;
} BorrowedStorage;

static size_t block_bytes(size_t bytes) { return MAX(bytes, (size_t)SMALL_BYTES + 1); }

static void storage_destroy(void *self) {
  Storage *storage = self;
  if (UNLIKELY(storage->packed)) drop_packed_copies(storage);
  if (storage->is_borrowed) {
    object_release(((BorrowedStorage *)self)->owner);
    mem_free(self, sizeof(BorrowedStorage));
  } else if (storage->bytes <= INLINE_BYTES) {
    mem_free(self, sizeof(Storage) + storage->bytes);
  } else {
    mem_free(storage->data, block_bytes(storage->bytes));
    mem_free(self, sizeof(Storage));
  }
}

static const ObjectType storage_type = {"array storage", storage_destroy};

static Storage *storage_init(const Scope *s, Storage *storage, char *data, size_t bytes, bool is_borrowed) {
  object_init(&storage->object, &storage_type);
  storage->data = data;
  storage->bytes = bytes;
  storage->is_borrowed = is_borrowed;
  storage->stamp = guard_stamp(s);
  atomic_init(&storage->saved, NULL);
  atomic_init(&storage->tag, 0);
  atomic_init(&storage->shared_outside, false);
  atomic_init(&storage->is_watched, false);
  atomic_init(&storage->address_is_out, false);
  atomic_init(&storage->loans, 0);
  storage->packed = NULL;
  atomic_init(&storage->recorded_writes, 0);
  return storage;
}

Storage *storage_new(Scope *s, size_t bytes) {
  if (bytes <= INLINE_BYTES) {
    Storage *storage = mem_alloc(sizeof(Storage) + bytes);
    if (storage) return storage_init(s, storage, (char *)(storage + 1), bytes, false);
  } else {
    count_work(bytes / BYTES_PER_STEP);
    Storage *storage = mem_alloc(sizeof(Storage));
    char *data = storage ? mem_alloc(block_bytes(bytes)) : NULL;
    if (data) return storage_init(s, storage, data, bytes, false);
    mem_free(storage, sizeof(Storage));
  }
  fail_out_of_memory(s, bytes);
  return NULL;
}

Storage *storage_borrow(Scope *s, void *data, size_t bytes, void *owner) {
  BorrowedStorage *borrowed = mem_alloc(sizeof *borrowed);
  if (!borrowed) {
    fail_out_of_memory(s, sizeof *borrowed);
    return NULL;
  }
  borrowed->owner = object_retain(owner);
  return storage_init(s, &borrowed->storage, data, bytes, true);
}

const Object *storage_owner(const Storage *storage) {
  return storage->is_borrowed ? ((const BorrowedStorage *)storage)->owner : NULL;
}

static Range *saved_ranges(Storage *storage) {
  return (Range *)atomic_load_explicit(&storage->saved, memory_order_acquire);
}

static void set_saved_ranges(Storage *storage, Range *root) {
  atomic_store_explicit(&storage->saved, (SavedView *)root, memory_order_release);
}

static void unlink_view(SavedView *view) {
  set_saved_ranges(view->storage, range_remove(saved_ranges(view->storage), &view->range));
}

static bool give_own_copy(Scope *s, SavedView *view) {
  Storage *copy = storage_new(s, (size_t)(view->range.end - view->range.start));
  if (!copy) return false;
  memcpy(copy->data, view->range.start, copy->bytes);
  unlink_view(view);
  atomic_store_explicit(&view->copy, copy, memory_order_release);
  return true;
}

static SavedView *find_or_add_view(Storage *storage, char *data, size_t bytes) {
  Range *root = saved_ranges(storage);
  SavedView *view = root ? (SavedView *)range_find_equal(root, data, data + bytes) : NULL;
  if (view || !(view = mem_alloc(sizeof *view))) return view;
  *view = (SavedView){{.start = data, .end = data + bytes}, .storage = object_retain(storage)};
  set_saved_ranges(storage, range_insert(root, &view->range));
  return view;
}

SavedView *storage_save(Scope *s, Storage *storage, char *data, size_t bytes) {
  Lock *lock = lock_address(LOCK_SAVED, storage);
  SavedView *view = find_or_add_view(storage, data, bytes);
  if (view) view->users++;
  bool saved =
      view && (!atomic_load_explicit(&storage->shared_outside, memory_order_relaxed) || give_own_copy(s, view));
  unlock(lock);
  if (saved) return view;
  fail_out_of_memory(s, sizeof *view);
  saved_view_release(view);
  return NULL;
}

void saved_view_release(SavedView *view) {
  if (!view) return;
  Lock *lock = lock_address(LOCK_SAVED, view->storage);
  Storage *copy = atomic_load_explicit(&view->copy, memory_order_relaxed);
  bool unused = --view->users == 0;
  if (unused && !copy) unlink_view(view);
  unlock(lock);
  if (!unused) return;
  object_release(copy);
  object_release(view->storage);
  mem_free(view, sizeof *view);
}

Storage *saved_view_locate(const SavedView *view, char **data) {
  Storage *copy = atomic_load_explicit(&((SavedView *)view)->copy, memory_order_acquire);
  *data = copy ? copy->data : view->range.start;
  return copy ? copy : view->storage;
}

static bool copy_saved_views(Scope *s, Storage *storage, const char *data, size_t bytes) {
  if (s->failed || !saved_ranges(storage)) return !s->failed;
  Lock *lock = lock_address(LOCK_SAVED, storage);
  for (Range *range; !s->failed && (range = range_find_overlap(saved_ranges(storage), data, data + bytes));)
    give_own_copy(s, (SavedView *)range);
  unlock(lock);
  return !s->failed;
}

bool storage_prepare_write(Scope *s, Storage *storage, const char *data, size_t bytes) {
  if (!copy_saved_views(s, storage, data, bytes)) return false;
  if (UNLIKELY(storage->is_watched) && !drop_packed_copies_around_write(s, storage)) return false;
  atomic_store_explicit(&storage->tag, 0, memory_order_relaxed);
  return true;
}

static uint64_t fingerprint_of(const Storage *storage) { return digest_bytes(0, storage->data, storage->bytes); }

static bool may_change_unseen(const Storage *storage) { return storage->shared_outside && is_within_reach(storage); }

/* For a storage that has just come within a client's reach. */
static void start_watching(Storage *storage, bool could_change_unseen) {
  if (storage->is_watched) drop_packed_copies(storage);
  if (!could_change_unseen && may_change_unseen(storage) && storage->tag != 0)
    storage->fingerprint = fingerprint_of(storage);
}

void storage_give_address(Storage *storage) {
  bool could_change_unseen = may_change_unseen(storage);
  storage->address_is_out = true;
  start_watching(storage, could_change_unseen);
}

bool storage_lend(Scope *s, Storage *storage) {
  bool could_change_unseen = may_change_unseen(storage);
  storage->loans++;
  storage->shared_outside = true;
  start_watching(storage, could_change_unseen);
  return copy_saved_views(s, storage, storage->data, storage->bytes);
}

void storage_end_loan(Storage *storage) {
  uint64_t tag = storage->tag;
  if (storage_tag(storage) == 0) atomic_compare_exchange_strong(&storage->tag, &tag, 0);
  storage->loans--;
}

/* A loan that never ends. */
bool storage_share_outside(Scope *s, Storage *storage) { return !s->failed && storage_lend(s, storage); }

void storage_set_tag(Storage *storage, uint64_t tag) {
  if (may_change_unseen(storage)) storage->fingerprint = fingerprint_of(storage);
  atomic_store_explicit(&storage->tag, tag, memory_order_relaxed);
}

uint64_t storage_tag(const Storage *storage) {
  uint64_t tag = storage->tag;
  return tag != 0 && may_change_unseen(storage) && storage->fingerprint != fingerprint_of(storage) ? 0 : tag;
}
