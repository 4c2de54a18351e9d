#include "dispatch/capture_guard.h"
#include "tensor/sparse.h"

static _Atomic uint32_t captures_begun;

static uint32_t *stamp_of(Val x) {
  return is_sparse(x) ? &x.t->sparse->stamp : x.t->storage ? &x.t->storage->stamp : NULL;
}

bool is_private_to_capture(Val x) {
  const uint32_t *stamp = x.scope->mode.guard ? stamp_of(x) : NULL;
  return stamp && *stamp == guard_stamp(x.scope);
}

bool give_to_capture(Val x) {
  bool was_private = is_private_to_capture(x);
  if (was_private) *stamp_of(x) = 0;
  return was_private;
}

static bool require_private(Val x) {
  return REQUIRE(x.scope, is_private_to_capture(x),
                 "a captured function cannot read or copy in the values of an array, because later calls would not do "
                 "so again; compute with operators instead");
}

ElementGuard new_capture_guard(void) {
  ElementGuard guard = {require_private, 0};
  while (guard.stamp == 0) guard.stamp = atomic_fetch_add(&captures_begun, 1) + 1;
  return guard;
}
