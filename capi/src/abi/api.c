#include "abi/api.h"

#include <stdio.h>

#include "abi/capture.h"
#include "abi/shape_mode.h"
#include "base/handle.h"
#include "base/memory.h"
#include "dispatch/random_stream.h"

enum { MAX_NESTED_CALLBACKS = 64, SHELF_BUCKET_BITS = 6 };

typedef struct Returned {
  Object object;
  size_t bytes;
  const char *call; /* the entry point; with `shelf`, it names the shelf */
  Shelf shelf;
  int handles;                /* how many of `items` are handles that a failure must free */
  const ObjectType *kind;     /* of those */
  struct Returned *next;      /* from the same call, on the same shelf */
  struct Returned *neighbour; /* the top buffer of another shelf in the same bucket */
  void *items[];
} Returned;

typedef struct {
  ClientMode flags;
  int nested_callbacks;
  Returned *shelves[1 << SHELF_BUCKET_BITS]; /* a hash table of each shelf's top buffer */
  ThreadExit exit;
  char last_error[MESSAGE_BYTES];
} ClientThread;

static void clear_shelves(void);
static _Thread_local ClientThread client = {.flags.mode.device = {DEVICE_CPU, 0}, .exit.run = clear_shelves};

static void clear_shelves(void) {
  for (int bucket = 0; bucket < COUNT_OF(client.shelves); bucket++)
    for (Returned *top; (top = client.shelves[bucket]);) {
      client.shelves[bucket] = top->neighbour;
      object_release(top);
    }
}

static void returned_destroy(void *self) {
  Returned *returned = self;
  object_release(returned->next);
  mem_free(returned, returned->bytes);
}

static const ObjectType returned_type = {"a returned buffer", returned_destroy};

ClientMode *client_mode(void) {
  if (UNLIKELY(client.flags.recording_is_implied)) review_implied_recording(&client.flags);
  return &client.flags;
}

void api_enter(Scope *s, const char *call) {
  scope_open(s, call, *thread_mode());
  s->mode.numpy_shapes |= atomic_load_explicit(&numpy_shapes_everywhere, memory_order_relaxed);
}

/* The link that leads to the top buffer of the shelf where `returned` belongs. It is NULL if that shelf is empty. */
static Returned **find_shelf(const Returned *returned) {
  uint64_t hash = ((uintptr_t)returned->call + returned->shelf) * 0x9E3779B97F4A7C15U;
  Returned **link = &client.shelves[hash >> (64 - SHELF_BUCKET_BITS)];
  while (*link && ((*link)->call != returned->call || (*link)->shelf != returned->shelf)) link = &(*link)->neighbour;
  return link;
}

/* Old buffers go only now, because the call's own arguments may have pointed into them. */
static void shelve(Returned *returned, bool *filled) {
  Returned **shelf = find_shelf(returned);
  returned->neighbour = *shelf ? (*shelf)->neighbour : NULL;
  if (filled[returned->shelf])
    returned->next = *shelf;
  else
    object_release(*shelf);
  *shelf = object_retain(returned);
  filled[returned->shelf] = true;
  thread_at_exit(&client.exit);
}

int api_leave(Scope *s) {
  bool filled[SHELF_COUNT] = {0};
  for (size_t i = 0; i < s->count; i++) {
    if (s->owned[i]->type != &returned_type) continue;
    Returned *returned = (Returned *)s->owned[i];
    if (!s->failed) shelve(returned, filled);
    for (int k = 0; s->failed && k < returned->handles; k++) handle_free(s, returned->items[k], returned->kind);
  }
  scope_close(s);
  if (LIKELY(!s->failed)) return 0;
  return_random_keys(s);
  snprintf(client.last_error, sizeof client.last_error, "%s", s->message);
  return -1;
}

int api_free(const char *call, const void *handle, const ObjectType *type) {
  Scope s;
  scope_open(&s, call, (Mode){0});
  return handle_free(&s, handle, type) ? 0 : api_leave(&s);
}

const char *MXGetLastError(void) { return client.last_error; }

bool enter_callback(Scope *s, Mode mode, ClientMode *outer) {
  if (!REQUIRE(s, client.nested_callbacks < MAX_NESTED_CALLBACKS, "expected at most %d nested callbacks, got more",
               MAX_NESTED_CALLBACKS))
    return false;
  client.nested_callbacks++;
  *outer = client.flags;
  client.flags.mode.recording = mode.recording;
  client.flags.mode.training = mode.training;
  client.flags.mode.replaying = mode.replaying || (outer->mode.replaying && !mode.trace);
  client.flags.mode.trace = mode.trace;
  client.flags.mode.guard = mode.guard;
  client.flags.recording_is_implied = false;
  client.flags.open_captures = 0;
  return true;
}

void leave_callback(ClientMode outer) {
  close_client_captures();
  client.nested_callbacks--;
  client.flags = outer;
}

void free_handles(Scope *s, const NDArrayHandle *handles, int count) {
  for (int i = 0; i < count; i++) handle_free(s, handles[i], &tensor_type);
}

NDArrayHandle *enter_with_handles(Scope *s, Mode mode, const Val *values, int count, ClientMode *outer) {
  NDArrayHandle *handles = ZEROED_SCRATCH(s, NDArrayHandle, count);
  if (!handles) return NULL;
  for (int i = 0; i < count; i++) ret_array(s, &handles[i], values[i]);
  if (enter_callback(s, mode, outer)) return handles;
  free_handles(s, handles, count);
  return NULL;
}

void ret_handle(Scope *s, void **out, void *object) {
  if (ARG_POINTER(s, out)) *out = object ? handle_new(s, object_retain(object)) : NULL;
}

static Returned *new_returned(Scope *s, Shelf shelf, size_t count, size_t item_bytes) {
  size_t bytes = sizeof(Returned) + count * item_bytes;
  Returned *returned = scope_new_object(s, &returned_type, bytes);
  if (!returned) return NULL;
  returned->bytes = bytes;
  returned->call = s->call;
  returned->shelf = shelf;
  return returned;
}

void *ret_buffer(Scope *s, Shelf shelf, size_t count, size_t item_bytes) {
  Returned *returned = new_returned(s, shelf, count, item_bytes);
  return returned ? (void *)returned->items : NULL;
}

Object *buffer_owner(void *buffer) { return (Object *)((char *)buffer - offsetof(Returned, items)); }

const char *ret_text(Scope *s, const char *text) {
  size_t bytes = strlen(text) + 1;
  char *copy = ret_buffer(s, SHELF_TEXT, bytes, 1);
  return copy ? memcpy(copy, text, bytes) : NULL;
}

const char **ret_texts(Scope *s, const char *const *texts, size_t count) {
  const char **list = ret_buffer(s, SHELF_TEXT, count, sizeof *list);
  for (size_t i = 0; list && i < count; i++) list[i] = ret_text(s, texts[i]);
  return list;
}

static void **new_handle_list(Scope *s, const ObjectType *type, int count) {
  Returned *returned = new_returned(s, SHELF_HANDLES, (size_t)count, sizeof(void *));
  if (!returned) return NULL;
  returned->handles = count;
  returned->kind = type;
  return returned->items;
}

NDArrayHandle *ret_arrays(Scope *s, const Val *values, int count) {
  NDArrayHandle *list = new_handle_list(s, &tensor_type, count);
  for (int i = 0; list && i < count; i++) ret_array(s, &list[i], values[i]);
  return list;
}

void ret_array_list(Scope *s, const Val *values, int count, int *out_count, NDArrayHandle **out_list) {
  NDArrayHandle *list = ret_arrays(s, values, count);
  RET(s, out_list, list);
  RET(s, out_count, count);
}

void **ret_handles(Scope *s, const ObjectType *type, void *const *objects, int count) {
  void **list = new_handle_list(s, type, count);
  for (int i = 0; list && i < count; i++) ret_handle(s, &list[i], objects[i]);
  return list;
}

const int *ret_storage_types(Scope *s, const Val *values, int count) {
  int *types = ret_buffer(s, SHELF_CODES, (size_t)count, sizeof(int));
  for (int i = 0; types && i < count; i++) types[i] = storage_type_code(values[i]);
  return types;
}
