/* A Scope lasts for one ABI call. It owns every temporary and the first error.
 *
 * Once it has failed, functions that take it do nothing and return NULL, false or a poison value, so callers check
 * only where they are about to touch raw memory or change something that outlives the call. */
#pragma once

#include <stddef.h>

#include "base/compiler.h"
#include "base/object.h"

enum { SCOPE_INLINE_OBJECTS = 32, MESSAGE_BYTES = 1024 };

/* MXNet's context. Every array lives in host memory; the label is kept because clients compare it. */
typedef struct {
  int32_t type, id;
} Device;
enum { DEVICE_CPU = 1, DEVICE_GPU = 2, DEVICE_PINNED = 3, DEVICE_SHARED = 5 };

/* How operators behave when they are applied. Code that changes it puts the old one back. */
typedef struct {
  bool recording;       /* results of tracked inputs are differentiable */
  bool training;        /* Dropout drops; BatchNorm uses the batch */
  bool replaying;       /* a forward pass is being repeated: auxiliary states stay as they are */
  bool numpy_shapes;    /* () and zero sizes are real shapes, not "unknown" */
  bool shapes_only;     /* shapes are being inferred: dtypes are stand-ins, and nothing will run */
  bool finds_anomalies; /* an operator that produces a NaN or an infinity fails */
  bool inside_operator; /* see dispatch/watch.h */
  Device device;        /* the label of new arrays */
  /* Higher layers attach these, and only they look inside. */
  Object *trace;                    /* when set, operators go to it and compute nothing */
  const struct ElementGuard *guard; /* when set, it decides whose elements may be touched */
  struct RandomStream *random;      /* where random keys come from; NULL for the process's stream */
} Mode;

typedef struct Scope {
  const char *call;    /* the ABI function */
  const char *subject; /* the operator or file that the user named, if any */
  bool failed;
  Mode mode;
  uint64_t drawn_from, drawn_until; /* its latest unbroken run of keys from the process's random stream */
  size_t count, capacity;
  Object **owned;
  Object *inline_owned[SCOPE_INLINE_OBJECTS];
  char message[MESSAGE_BYTES]; /* valid once failed: "Kind: call: subject: text" */
} Scope;

static inline void scope_open(Scope *s, const char *call, Mode mode) {
  s->call = call;
  s->subject = NULL;
  s->failed = false;
  s->mode = mode;
  s->drawn_from = s->drawn_until = 0;
  s->count = 0;
  s->capacity = SCOPE_INLINE_OBJECTS;
  s->owned = s->inline_owned;
}

void scope_close(Scope *s);

/* Keep the first error and return false. Say which argument, what was expected and what came. */
bool fail(Scope *s, const char *format, ...) PRINTF_LIKE(2) __attribute__((cold));
/* `kind` picks the exception class in MXNet's frontend, such as "IndexError"; fail() says "MXNetError". */
bool fail_as(Scope *s, const char *kind, const char *format, ...) PRINTF_LIKE(3) __attribute__((cold));
bool fail_out_of_memory(Scope *s, size_t bytes) __attribute__((cold));
/* Fails with "could not <action>" and the system's reason. */
bool fail_with_errno(Scope *s, const char *action);

/* True if the scope is sound and the condition holds. Otherwise fails with the message, evaluated only then. */
#define REQUIRE(s, condition, ...) (LIKELY(!(s)->failed) && (LIKELY(condition) || (fail(s, __VA_ARGS__), false)))

bool scope_grow(Scope *s);

/* Hands one reference to the scope and returns the object, or releases it and returns NULL if that fails. */
static inline void *scope_own(Scope *s, void *object) {
  if (!object) return NULL;
  if (UNLIKELY(s->count == s->capacity) && !scope_grow(s)) {
    object_release(object);
    return NULL;
  }
  return s->owned[s->count++] = object;
}

/* A zeroed object of `bytes` bytes, owned by the scope: retain it to keep it longer. */
void *scope_new_object(Scope *s, const ObjectType *type, size_t bytes);

/* Uninitialised scratch for `count` items, aligned to 64 bytes, that lives until the scope unwinds past it. */
void *scope_alloc(Scope *s, size_t count, size_t item_bytes);
void *scope_alloc_zeroed(Scope *s, size_t count, size_t item_bytes);
#define SCRATCH(s, Type, count) ((Type *)scope_alloc(s, (size_t)(count), sizeof(Type)))
#define ZEROED_SCRATCH(s, Type, count) ((Type *)scope_alloc_zeroed(s, (size_t)(count), sizeof(Type)))

/* `local`, an array on the caller's stack, if `count` items fit in it; otherwise scratch. */
#define LOCAL_OR_SCRATCH(s, local, count) \
  ((size_t)(count) <= (size_t)COUNT_OF(local) ? (void *)(local) : scope_alloc(s, (size_t)(count), sizeof((local)[0])))

/* A loop takes a mark and unwinds to it after each step, which releases what the step made. */
static inline size_t scope_mark(const Scope *s) { return s->count; }

static inline void scope_unwind(Scope *s, size_t mark) {
  while (s->count > mark) object_release(s->owned[--s->count]);
}

/* Unwinds, but goes on owning `object`, which may be NULL. Returns it, or NULL once the scope has failed. */
static inline void *scope_unwind_keeping(Scope *s, size_t mark, void *object) {
  object_retain(object);
  scope_unwind(s, mark);
  scope_own(s, object);
  return s->failed ? NULL : object;
}
