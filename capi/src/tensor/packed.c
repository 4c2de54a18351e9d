#include "tensor/packed.h"

#include <string.h>

#include "base/lock.h"
#include "base/memory.h"

enum { MAX_COPIES = 64 }; /* of one storage, such as the layers within an RNN's one array of parameters */

typedef struct PackedCopy {
  Object object;
  struct PackedCopy *next;
  const char *source;
  DType dtype;
  Packing packing;
  Storage *_Atomic elements; /* NULL until the second request; set once */
} PackedCopy;

static void copy_destroy(void *self) {
  object_release(((PackedCopy *)self)->elements);
  mem_free(self, sizeof(PackedCopy));
}

static const ObjectType copy_type = {"a packed weight", copy_destroy};

static bool is_copy_of(const PackedCopy *copy, Val weight, const Packing *packing) {
  return copy->source == data_of(weight) && copy->dtype == dtype_of(weight) && copy->packing.pack == packing->pack &&
         memcmp(copy->packing.sizes, packing->sizes, sizeof packing->sizes) == 0;
}

/* The entry that an earlier request left, owned by the scope. If there is none, this leaves one and returns NULL. */
static PackedCopy *earlier_request(Val weight, const Packing *packing) {
  Storage *storage = weight.t->storage;
  PackedCopy *fresh = scope_new_object(weight.scope, &copy_type, sizeof(PackedCopy));
  if (!fresh) return NULL;
  fresh->source = data_of(weight);
  fresh->dtype = dtype_of(weight);
  fresh->packing = *packing;
  Lock *lock = lock_address(LOCK_SAVED, storage);
  storage->is_watched = true;
  int count = 0;
  PackedCopy *found = storage->packed;
  for (; found && !is_copy_of(found, weight, packing); found = found->next) count++;
  object_retain(found);
  if (!found && count < MAX_COPIES && !is_within_reach(storage)) {
    fresh->next = storage->packed;
    storage->packed = object_retain(fresh);
  }
  unlock(lock);
  return found ? scope_own(weight.scope, found) : NULL;
}

const void *packed_copy(Val weight, const Packing *packing, const void *context, bool may_keep) {
  Scope *s = weight.scope;
  PackedCopy *entry = may_keep && !weight.t->storage->is_borrowed ? earlier_request(weight, packing) : NULL;
  if (entry && entry->elements) return entry->elements->data;
  Val copy = new_array(s, &SHAPE((int64_t)packing->bytes), UINT8);
  if (s->failed) return NULL;
  packing->pack(context, data_of(copy), data_of(weight));
  /* If the weight was written meanwhile, the entry has left its list, and goes when the scope does. */
  Storage *none = NULL;
  if (entry && atomic_compare_exchange_strong(&entry->elements, &none, copy.t->storage)) object_retain(copy.t->storage);
  return data_of(copy);
}

void drop_packed_copies(Storage *storage) {
  Lock *lock = lock_address(LOCK_SAVED, storage);
  PackedCopy *copy = storage->packed;
  storage->packed = NULL;
  unlock(lock);
  for (PackedCopy *next; copy; copy = next) {
    next = copy->next;
    object_release(copy);
  }
}

typedef struct {
  Object object;
  Storage *storage;
} Write;

static void write_destroy(void *self) {
  Write *write = self;
  if (write->storage) drop_packed_copies(write->storage);
  object_release(write->storage);
  mem_free(write, sizeof *write);
}

static const ObjectType write_type = {"a write to a packed weight", write_destroy};

bool drop_packed_copies_around_write(Scope *s, Storage *storage) {
  Write *write = scope_new_object(s, &write_type, sizeof(Write));
  if (!write) return false;
  write->storage = object_retain(storage);
  drop_packed_copies(storage);
  return true;
}
