/* A block of array memory, and the views of it that tapes have saved.
 *
 * Backward must see the values that forward saw. So every write into existing storage is announced with
 * storage_prepare_write(), which first gives each saved view in the way its own copy. */
#pragma once

#include "base/scope.h"

typedef struct SavedView SavedView;

typedef struct Storage {
  Object object;
  char *data;
  size_t bytes;
  SavedView *_Atomic saved;          /* changed under LOCK_SAVED */
  bool is_borrowed;                  /* the memory belongs to another object, which this one keeps alive */
  atomic_bool shared_outside;        /* others may write without telling us, so a view is copied when it is saved */
  _Atomic uint16_t recorded_writes;  /* how many: see services/cut_gradients.h */
  uint32_t stamp;                    /* see ElementGuard */
  atomic_bool is_watched;            /* something has asked for a packed copy: see tensor/packed.h */
  atomic_bool address_is_out;        /* a client has the address of the bytes, so no packed copy is kept */
  _Atomic uint32_t loans;            /* clients that have that address only until they say so */
  struct PackedCopy *packed;         /* a list, guarded by LOCK_SAVED */
  _Atomic uint64_t tag, fingerprint; /* see storage_tag() */
  _Atomic size_t written_from, written_until; /* the bytes of the latest recorded write */
} Storage;

static inline uint16_t recorded_writes_of(Storage *storage) {
  return storage ? atomic_load_explicit(&storage->recorded_writes, memory_order_relaxed) : 0;
}

/* Uninitialised memory, with one reference for the caller. NULL on failure. */
Storage *storage_new(Scope *s, size_t bytes);

/* Wraps memory that `owner`, an Object, keeps alive; retains it. */
Storage *storage_borrow(Scope *s, void *data, size_t bytes, void *owner);

/* That owner; NULL for memory of its own. */
const Object *storage_owner(const Storage *storage);

/* Remembers the present value of `bytes` bytes at `data`. NULL on failure. */
SavedView *storage_save(Scope *s, Storage *storage, char *data, size_t bytes);
void saved_view_release(SavedView *view);

/* Where the remembered value is now. Valid while the view is held. */
Storage *saved_view_locate(const SavedView *view, char **data);

bool storage_prepare_write(Scope *s, Storage *storage, const char *data, size_t bytes);

/* Announces that from now on the memory may change without storage_prepare_write(). */
bool storage_share_outside(Scope *s, Storage *storage);

/* The same, until storage_end_loan(), which follows even a failure. Saved views are copied ever after, but packed
 * copies and tags cost nothing more once the last loan has ended. */
bool storage_lend(Scope *s, Storage *storage);
void storage_end_loan(Storage *storage);

/* Announces that a client has the address of the bytes for good. */
void storage_give_address(Storage *storage);

static inline bool is_within_reach(const Storage *storage) { return storage->address_is_out || storage->loans > 0; }

/* A tag is a number that stays on the storage until its bytes are next written; then it reads as 0. Writes to
 * storage that is shared outside are found by a fingerprint of the bytes, so only those that change them count. */
void storage_set_tag(Storage *storage, uint64_t tag);
uint64_t storage_tag(const Storage *storage);
