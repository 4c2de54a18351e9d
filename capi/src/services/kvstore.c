#include "services/kvstore.h"

#include <stdio.h>

#include "base/lock.h"
#include "base/text.h"
#include "base/warning.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/primitive/copy.h"
#include "ops/sparse/cast_storage.h"

/* In one process these all mean the same. */
static const char *const TYPES[] = {"local", "device", "local_update_cpu", "local_allreduce_cpu",
                                    "local_allreduce_device"};

/* A key and its array. It is never removed from its store, and the array keeps its shape and storage type. */
typedef struct KeyEntry {
  Object object;
  Shared array;
  int number;
  bool is_named;
  char key[];
} KeyEntry;

static size_t entry_bytes(const char *key) { return sizeof(KeyEntry) + strlen(key) + 1; }

static Val stored_value(Scope *s, KeyEntry *entry) {
  Tensor *array = shared_get(s, &entry->array);
  return array ? (Val){s, array} : poison(s);
}

static void entry_destroy(void *self) {
  KeyEntry *entry = self;
  object_release(entry->array.object);
  mem_free(entry, entry_bytes(entry->key));
}

static void kvstore_destroy(void *self) {
  KVStore *store = self;
  for (size_t i = 0; i < store->entries.count; i++) object_release(store->entries.items[i]);
  VECTOR_FREE(&store->entries);
  name_map_free(&store->positions);
  object_release(store->updater.object);
  mem_free(store, sizeof *store);
}

static const ObjectType entry_type = {"a KVStore's entry", entry_destroy};
const ObjectType kvstore_type = {"a KVStore", kvstore_destroy};

/* Whether a type asks for several processes or for GPUs, as "dist_sync" and "NCCL" do. */
static bool reaches_outside(const char *type) {
  for (; *type; type++) {
    char word[sizeof "dist"];
    snprintf(word, sizeof word, "%.4s", type);
    if (equal_ignoring_case(word, "dist") || equal_ignoring_case(word, "nccl")) return true;
  }
  return false;
}

KVStore *new_kvstore(Scope *s, const char *type) {
  if (!REQUIRE(s, !reaches_outside(type),
               "type: expected 'local' or 'device', got '%.100s', which is not supported. To train in several "
               "processes, use 'dist_sync' from Python, through mxautograd.compat and mpiexec",
               type))
    return NULL;
  int known = 0;
  while (known < COUNT_OF(TYPES) && !equal_ignoring_case(type, TYPES[known])) known++;
  /* MXNet takes any other name for "local", and clients rely on it. But it may be a misspelt "dist_sync". */
  if (known == COUNT_OF(TYPES)) {
    warn(s, "type: expected 'local' or 'device', got '%.100s'; the store is local to this process", type);
    known = 0;
  }
  KVStore *store = scope_new_object(s, &kvstore_type, sizeof(KVStore));
  if (store) store->type = TYPES[known];
  return store;
}

/* These two need the store's lock. */
static KeyEntry *entry_of(const KVStore *store, const char *key) {
  int64_t position = name_map_get(&store->positions, key);
  return position == NOT_FOUND ? NULL : store->entries.items[position];
}

static bool check_key_kind(Scope *s, const KVStore *store, const Keyed *list) {
  return REQUIRE(s,
                 list->count == 0 || store->entries.count == 0 || store->entries.items[0]->is_named == !list->numbers,
                 "keys: expected %s, like the store's other keys, got %s", list->numbers ? "strings" : "integers",
                 list->numbers ? "integers" : "strings");
}

/* Per key, the position at which it comes again, or NOT_FOUND. As scratch; NULL on failure. */
static const int *find_repeats(Scope *s, const Keyed *list) {
  int *next = SCRATCH(s, int, list->count);
  NameMap later = {0};
  for (int i = list->count - 1; i >= 0 && !s->failed; i--) {
    next[i] = (int)name_map_get(&later, list->texts[i]);
    name_map_put(s, &later, list->texts[i], i);
  }
  name_map_free(&later);
  return s->failed ? NULL : next;
}

static KeyEntry *new_entry(Scope *s, const Keyed *values, int i) {
  Val value = values->arrays[i];
  s->mode.device = value.t->device;
  Val copy = require_array(value, "vals") ? converted_copy(value, dtype_of(value)) : value;
  KeyEntry *entry = scope_new_object(s, &entry_type, entry_bytes(values->texts[i]));
  if (!entry) return NULL;
  entry->array.object = object_retain(copy.t);
  entry->is_named = !values->numbers;
  entry->number = values->numbers ? values->numbers[i] : 0;
  memcpy(entry->key, values->texts[i], strlen(values->texts[i]) + 1);
  return entry;
}

void kvstore_init(Scope *s, KVStore *store, const Keyed *values) {
  KeyEntry **fresh = SCRATCH(s, KeyEntry *, values->count);
  const int *next = find_repeats(s, values);
  for (int i = 0; i < values->count && !s->failed; i++)
    if (REQUIRE(s, next[i] == NOT_FOUND, "keys: expected each once, got '%.100s' twice", values->texts[i]))
      fresh[i] = new_entry(s, values, i);
  if (s->failed) return;
  Lock *lock = lock_address(LOCK_OBJECT, store);
  for (int i = 0; i < values->count; i++)
    if (entry_of(store, fresh[i]->key)) fail(s, "keys: '%.100s' is initialised already", fresh[i]->key);
  bool fits = check_key_kind(s, store, values) && VECTOR_RESERVE(s, &store->entries, (size_t)values->count) &&
              name_map_reserve(s, &store->positions, (size_t)values->count);
  for (int i = 0; fits && i < values->count; i++) {
    size_t position = store->entries.count++;
    if (fresh[i]->is_named) fresh[i]->number = (int)position;
    store->entries.items[position] = object_retain(fresh[i]);
    name_map_put(s, &store->positions, fresh[i]->key, (int64_t)position);
  }
  unlock(lock);
}

/* The entry of each key, as scratch, if all exist and are shaped like their arrays. Otherwise NULL. */
static KeyEntry **find_entries(Scope *s, const KVStore *store, const Keyed *list) {
  KeyEntry **entries = SCRATCH(s, KeyEntry *, list->count);
  if (!entries) return NULL;
  Lock *lock = lock_address(LOCK_OBJECT, store);
  check_key_kind(s, store, list);
  for (int i = 0; i < list->count; i++) entries[i] = entry_of(store, list->texts[i]);
  unlock(lock);
  for (int i = 0; i < list->count; i++) {
    Val x = list->arrays[i];
    if (!REQUIRE(s, entries[i], "keys: '%.100s' has not been initialised", list->texts[i])) break;
    const Shape *shape = shape_of(stored_value(s, entries[i]));
    if (!require_array(x, "vals") ||
        !REQUIRE(s, shape_equal(shape_of(x), shape), "vals[%d]: expected shape %s for key '%.100s', got %s", i,
                 shape_text(shape).text, list->texts[i], shape_text(shape_of(x)).text))
      break;
  }
  return s->failed ? NULL : entries;
}

/* Sums the values for the key at `first`, and strikes them off `entries`. */
static Val take_sum(const Keyed *values, const int *next, KeyEntry **entries, int first) {
  Val sum = alias_of(values->arrays[first]);
  for (int i = next[first]; i != NOT_FOUND; i = next[i]) {
    sum = Add(sum, Cast(values->arrays[i], dtype_of(sum)));
    entries[i] = NULL;
  }
  return sum;
}

/* The entry takes the value's dtype too: 1.5 pushed onto an int32 entry is pulled as 1.5. */
static void replace_value(KeyEntry *entry, Val stored, Val value) {
  Val array = dtype_of(value) == dtype_of(stored) ? stored : converted_copy(stored, dtype_of(value));
  copy_values(array, value);
  if (!value.scope->failed) shared_set(&entry->array, array.t);
}

void kvstore_push(Scope *s, KVStore *store, const Keyed *values) {
  KeyEntry **entries = find_entries(s, store, values);
  const int *next = find_repeats(s, values);
  const Updater *updater = shared_get(s, &store->updater);
  size_t mark = scope_mark(s);
  for (int i = 0; i < values->count && !s->failed; i++) {
    KeyEntry *entry = entries[i];
    if (!entry) continue;
    Val stored = stored_value(s, entry);
    s->mode.device = stored.t->device;
    Val sum = take_sum(values, next, entries, i);
    if (s->failed) return;
    if (updater)
      updater->update(updater, entry->is_named ? entry->key : NULL, entry->number, sum, stored);
    else
      replace_value(entry, stored, sum);
    scope_unwind(s, mark);
  }
}

void kvstore_pull(Scope *s, KVStore *store, const Keyed *targets, bool skip_sparse) {
  KeyEntry **entries = find_entries(s, store, targets);
  for (int i = 0; i < targets->count && !s->failed; i++)
    if (!skip_sparse || !is_sparse(targets->arrays[i])) copy_values(targets->arrays[i], stored_value(s, entries[i]));
}

void kvstore_pull_rows(Scope *s, KVStore *store, const Keyed *targets, const Val *row_ids) {
  KeyEntry **entries = find_entries(s, store, targets);
  for (int i = 0; i < targets->count && !s->failed; i++) {
    StorageType stored = storage_type_of(stored_value(s, entries[i])), target = storage_type_of(targets->arrays[i]);
    if (require_array(row_ids[i], "row_ids") && (stored != ROW_SPARSE || target != ROW_SPARSE))
      fail(s, "vals[%d]: expected it and key '%.100s' to be row_sparse, got %s and %s", i, targets->texts[i],
           storage_type_name(target), storage_type_name(stored));
  }
  for (int i = 0; i < targets->count && !s->failed; i++)
    copy_values(targets->arrays[i], retained_rows(stored_value(s, entries[i]), row_ids[i]));
}
