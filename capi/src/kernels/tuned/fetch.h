/* Asking for memory before it is needed. Addresses are numbers, because they may lie past the end of an array. */
#pragma once

#include <stdint.h>

#include "base/compiler.h"

/* Into the second-level cache, and into the first. */
/* NOLINTBEGIN(performance-no-int-to-ptr) */
ALWAYS_INLINE void fetch_for_later(uintptr_t address) { __builtin_prefetch((const void *)address, 0, 2); }
ALWAYS_INLINE void fetch_for_now(uintptr_t address) { __builtin_prefetch((const void *)address); }
/* NOLINTEND(performance-no-int-to-ptr) */
