#include "base/scope.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "base/os/process.h"
#include "base/text.h"

enum { SCRATCH_ALIGNMENT = 64 };

typedef struct {
  Object object;
  size_t bytes;
} Scratch;

static void scratch_destroy(void *self) { mem_free(self, ((Scratch *)self)->bytes); }
static const ObjectType scratch_type = {"scratch memory", scratch_destroy};

void scope_close(Scope *s) {
  scope_unwind(s, 0);
  if (s->owned != s->inline_owned) mem_free(s->owned, s->capacity * sizeof(Object *));
}

static void keep_error(Scope *s, const char *kind, const char *format, va_list arguments) {
  if (s->failed) return;
  s->failed = true;
  int used = s->subject ? snprintf(s->message, MESSAGE_BYTES, "%s: %s: %.300s: ", kind, s->call, s->subject)
                        : snprintf(s->message, MESSAGE_BYTES, "%s: %s: ", kind, s->call);
  vsnprintf(s->message + used, (size_t)(MESSAGE_BYTES - used), format, arguments);
  make_printable(s->message);
}

bool fail(Scope *s, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  keep_error(s, "MXNetError", format, arguments);
  va_end(arguments);
  return false;
}

bool fail_as(Scope *s, const char *kind, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  keep_error(s, kind, format, arguments);
  va_end(arguments);
  return false;
}

bool fail_out_of_memory(Scope *s, size_t bytes) {
  return fail(s, "out of memory: could not allocate %zu bytes", bytes);
}

bool scope_grow(Scope *s) {
  size_t bytes = s->capacity * sizeof(Object *);
  Object **grown = mem_alloc(2 * bytes);
  if (!grown) return fail_out_of_memory(s, 2 * bytes);
  memcpy(grown, s->owned, bytes);
  if (s->owned != s->inline_owned) mem_free(s->owned, bytes);
  s->owned = grown;
  s->capacity *= 2;
  return true;
}

void *scope_new_object(Scope *s, const ObjectType *type, size_t bytes) {
  if (s->failed || (s->count == s->capacity && !scope_grow(s))) return NULL;
  Object *object = mem_alloc(bytes);
  if (!object) {
    fail_out_of_memory(s, bytes);
    return NULL;
  }
  memset(object, 0, bytes);
  object_init(object, type);
  return scope_own(s, object);
}

void *scope_alloc(Scope *s, size_t count, size_t item_bytes) {
  if (s->failed) return NULL;
  size_t bytes;
  if (__builtin_mul_overflow(count, item_bytes, &bytes) ||
      __builtin_add_overflow(bytes, sizeof(Scratch) + SCRATCH_ALIGNMENT, &bytes))
    bytes = SIZE_MAX;
  Scratch *scratch = mem_alloc(bytes);
  if (!scratch) {
    fail_out_of_memory(s, bytes);
    return NULL;
  }
  object_init(&scratch->object, &scratch_type);
  scratch->bytes = bytes;
  if (!scope_own(s, scratch)) return NULL;
  char *start = (char *)(scratch + 1);
  return start + -(uintptr_t)start % SCRATCH_ALIGNMENT;
}

void *scope_alloc_zeroed(Scope *s, size_t count, size_t item_bytes) {
  void *items = scope_alloc(s, count, item_bytes);
  return items ? memset(items, 0, count * item_bytes) : NULL;
}

bool fail_with_errno(Scope *s, const char *action) { return fail(s, "could not %s: %s", action, os_error_text()); }
