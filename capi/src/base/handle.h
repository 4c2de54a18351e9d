/* Handles: numbers that stand for objects outside the library. A handle is a slot and that slot's generation, so a
 * freed, truncated or invented one is recognised without reading through it. All of this is thread-safe. */
#pragma once

#include "base/scope.h"

/* A new handle that takes over one reference to `object`. On failure it is NULL and the reference is released. */
void *handle_new(Scope *s, void *object);

/* The handle's object, kept alive by the scope even if another thread frees the handle. Fails, naming `argument`,
 * unless it is a live handle of `type`. `position` is the index in a list of handles, or -1. */
void *handle_pin(Scope *s, const void *handle, const ObjectType *type, const char *argument, int64_t position);

/* The same for a handle that was live once, but NULL without a failure if it has been freed since. */
void *handle_find(Scope *s, const void *handle);

/* Points the handle at `object`, which is retained. Does nothing if the handle was freed meanwhile. */
void handle_rebind(const void *handle, void *object);

/* NULL succeeds. Works in a failed scope too. */
bool handle_free(Scope *s, const void *handle, const ObjectType *type);

int64_t handle_live_count(void);
