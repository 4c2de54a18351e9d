/* The KVStore. Each call has a twin for string keys. */
#include "services/kvstore.h"

#include "abi/api.h"
#include "base/handle.h"
#include "base/text.h"

int MXKVStoreCreate(const char *type, KVStoreHandle *out) {
  Scope s;
  api_enter(&s, __func__);
  if (ARG_POINTER(&s, type)) ret_handle(&s, out, new_kvstore(&s, type));
  return api_leave(&s);
}

int MXKVStoreFree(KVStoreHandle handle) { return api_free(__func__, handle, &kvstore_type); }

/* Opens the scope of a call on a store, which is never recorded. NULL on failure. */
static KVStore *enter_store(Scope *s, const char *call, KVStoreHandle handle) {
  api_enter(s, call);
  s->mode.recording = false;
  return REQUIRE(s, !s->mode.trace, "a KVStore cannot be captured") ? handle_pin(s, handle, &kvstore_type, "handle", -1)
                                                                    : NULL;
}

/* A client's list. Its keys are in `numbers` or in `names`. */
typedef struct {
  uint32_t count;
  NDArrayHandle *arrays;
  const int *numbers;
  const char **names;
} KeyList;

static Keyed arg_keyed(Scope *s, KeyList list) {
  int count = arg_count(s, list.count, list.arrays, "vals");
  if (!list.numbers) count = arg_strings(s, count, list.names, "keys");
  const char **texts = list.numbers ? SCRATCH(s, const char *, count) : list.names;
  for (int i = 0; list.numbers && i < count && !s->failed; i++) texts[i] = scope_print(s, "%d", list.numbers[i]);
  const Val *arrays = arg_arrays(s, count, list.arrays, "vals");
  return (Keyed){s->failed ? 0 : count, texts, list.numbers, arrays};
}

typedef void (*Put)(Scope *s, KVStore *store, const Keyed *values);

/* Puts values in, if there is a way to, and then pulls. */
static int exchange(const char *call, KVStoreHandle handle, Put put, KeyList in, KeyList out, bool skip_sparse) {
  Scope s;
  KVStore *store = enter_store(&s, call, handle);
  Keyed values = arg_keyed(&s, in), targets = arg_keyed(&s, out);
  if (put && !s.failed) put(&s, store, &values);
  if (!s.failed) kvstore_pull(&s, store, &targets, skip_sparse);
  return api_leave(&s);
}

static int pull_rows(const char *call, KVStoreHandle handle, KeyList out, const NDArrayHandle *row_ids) {
  Scope s;
  KVStore *store = enter_store(&s, call, handle);
  Keyed targets = arg_keyed(&s, out);
  const Val *rows = arg_arrays(&s, arg_count(&s, targets.count, row_ids, "row_ids"), row_ids, "row_ids");
  if (!s.failed) kvstore_pull_rows(&s, store, &targets, rows);
  return api_leave(&s);
}

/* NOLINTBEGIN(bugprone-macro-parentheses): the parameters are a type and a field */
#define KEYED_CALLS(Ex, Keys, field)                                                                               \
  int MXKVStoreInit##Ex(KVStoreHandle handle, uint32_t num, Keys keys, NDArrayHandle *vals) {                      \
    return exchange(__func__, handle, kvstore_init, (KeyList){num, vals, .field = keys}, (KeyList){0}, true);      \
  }                                                                                                                \
  int MXKVStorePush##Ex(KVStoreHandle handle, uint32_t num, Keys keys, NDArrayHandle *vals, int priority UNUSED) { \
    return exchange(__func__, handle, kvstore_push, (KeyList){num, vals, .field = keys}, (KeyList){0}, true);      \
  }                                                                                                                \
  int MXKVStorePull##Ex(KVStoreHandle handle, uint32_t num, Keys keys, NDArrayHandle *vals, int priority UNUSED) { \
    return exchange(__func__, handle, NULL, (KeyList){0}, (KeyList){num, vals, .field = keys}, true);              \
  }                                                                                                                \
  int MXKVStorePullWithSparse##Ex(KVStoreHandle handle, uint32_t num, Keys keys, NDArrayHandle *vals,              \
                                  int priority UNUSED, bool ignore_sparse) {                                       \
    return exchange(__func__, handle, NULL, (KeyList){0}, (KeyList){num, vals, .field = keys}, ignore_sparse);     \
  }                                                                                                                \
  int MXKVStorePullRowSparse##Ex(KVStoreHandle handle, uint32_t num, Keys keys, NDArrayHandle *vals,               \
                                 const NDArrayHandle *row_ids, int priority UNUSED) {                              \
    return pull_rows(__func__, handle, (KeyList){num, vals, .field = keys}, row_ids);                              \
  }                                                                                                                \
  int MXKVStoreBroadcast##Ex(KVStoreHandle handle, uint32_t vnum, Keys vkeys, uint32_t onum, Keys okeys,           \
                             NDArrayHandle *vals, NDArrayHandle *outs, int priority UNUSED) {                      \
    return exchange(__func__, handle, kvstore_init, (KeyList){vnum, vals, .field = vkeys},                         \
                    (KeyList){onum, outs, .field = okeys}, true);                                                  \
  }                                                                                                                \
  int MXKVStorePushPull##Ex(KVStoreHandle handle, uint32_t vnum, Keys vkeys, uint32_t onum, Keys okeys,            \
                            NDArrayHandle *vals, NDArrayHandle *outs, int priority UNUSED) {                       \
    return exchange(__func__, handle, kvstore_push, (KeyList){vnum, vals, .field = vkeys},                         \
                    (KeyList){onum, outs, .field = okeys}, true);                                                  \
  }
/* NOLINTEND(bugprone-macro-parentheses) */

KEYED_CALLS(, const int *, numbers)
KEYED_CALLS(Ex, const char **, names)

typedef struct {
  Updater updater;
  MXKVStoreUpdater *by_number;
  MXKVStoreStrUpdater *by_name;
  void *context;
} ClientUpdater;

static void updater_destroy(void *self) { mem_free(self, sizeof(ClientUpdater)); }
static const ObjectType updater_type = {"an updater", updater_destroy};

static void call_updater(const Updater *self, const char *name, int number, Val pushed, Val stored) {
  Scope *s = pushed.scope;
  const ClientUpdater *client = (const ClientUpdater *)self;
  bool by_name = name && client->by_name;
  ClientMode outer;
  if (!REQUIRE(s, by_name || client->by_number, "expected an updater for integer keys, got only one for strings"))
    return;
  NDArrayHandle *handles =
      enter_with_handles(s, (Mode){.training = s->mode.training}, (Val[]){pushed, stored}, 2, &outer);
  if (!handles) return;
  if (by_name)
    client->by_name(name, handles[0], handles[1], client->context);
  else
    client->by_number(number, handles[0], handles[1], client->context);
  leave_callback(outer);
}

static int set_updater(const char *call, KVStoreHandle handle, MXKVStoreUpdater by_number, MXKVStoreStrUpdater by_name,
                       void *context) {
  Scope s;
  KVStore *store = enter_store(&s, call, handle);
  ClientUpdater *client = by_number || by_name ? scope_new_object(&s, &updater_type, sizeof(ClientUpdater)) : NULL;
  if (client) {
    client->updater.update = call_updater;
    client->by_number = by_number;
    client->by_name = by_name;
    client->context = context;
  }
  if (!s.failed) shared_set(&store->updater, client);
  return api_leave(&s);
}

int MXKVStoreSetUpdater(KVStoreHandle handle, MXKVStoreUpdater *updater, void *updater_handle) {
  return set_updater(__func__, handle, updater, NULL, updater_handle);
}

int MXKVStoreSetUpdaterEx(KVStoreHandle handle, MXKVStoreUpdater *updater, MXKVStoreStrUpdater *str_updater,
                          void *updater_handle) {
  return set_updater(__func__, handle, updater, str_updater, updater_handle);
}

int MXKVStoreGetType(KVStoreHandle handle, const char **type) {
  Scope s;
  const KVStore *store = enter_store(&s, __func__, handle);
  RET(&s, type, store->type);
  return api_leave(&s);
}

static int answer_for(const char *call, KVStoreHandle handle, int *ret, int value) {
  Scope s;
  enter_store(&s, call, handle);
  RET(&s, ret, value);
  return api_leave(&s);
}

int MXKVStoreGetRank(KVStoreHandle handle, int *ret) { return answer_for(__func__, handle, ret, 0); }
int MXKVStoreGetGroupSize(KVStoreHandle handle, int *ret) { return answer_for(__func__, handle, ret, 1); }

static int check_store(const char *call, KVStoreHandle handle) {
  Scope s;
  enter_store(&s, call, handle);
  return api_leave(&s);
}

int MXKVStoreBarrier(KVStoreHandle handle) { return check_store(__func__, handle); }
int MXKVStoreSetBarrierBeforeExit(KVStoreHandle handle, int barrier_before_exit UNUSED) {
  return check_store(__func__, handle);
}
