/* Copies of a weight, in the order in which a kernel reads it, that last until the weight is next written.
 *
 * They hang on the weight's storage, so every plan, input shape and thread shares them. A copy is kept only once it is
 * asked for a second time with no write in between: a model that runs once, or whose weights change before each call,
 * holds them only once. */
#pragma once

#include "tensor/tensor.h"

/* With the address and the dtype of a weight, these sizes must decide every byte of its copy. */
typedef struct {
  int64_t sizes[4];
  size_t bytes;
  void (*pack)(const void *context, void *to, const void *from);
} Packing;

/* The copy, which the scope keeps alive; NULL on failure. `may_keep` says that each write to the weight is announced by
 * prepare_write(), which is not true of a plan's own temporaries. */
const void *packed_copy(Val weight, const Packing *packing, const void *context, bool may_keep);

void drop_packed_copies(Storage *storage);

/* Drops them now, and again when the scope unwinds: another thread may pack the weight while it is half written. */
bool drop_packed_copies_around_write(Scope *s, Storage *storage);
