#include "services/gradient_status.h"

#include "tensor/sparse.h"

enum { WRITTEN, ATTACHED, GONE, FIRST_STEP };

/* Both count steps of all optimizers, because backward may run on one thread and the step on another. */
static _Atomic uint64_t next_step = FIRST_STEP, first_step_after_backward = FIRST_STEP;

/* The storage that carries the tag of the variable's buffer, or NULL. A sparse array's values get new storage, with no
 * tag, when its rows change. */
static Storage *tagged_storage(Scope *s, const Variable *variable) {
  Val buffer = {s, variable->gradient}, values = is_sparse(buffer) ? unchecked_parts(buffer).values : buffer;
  if (s->failed) return NULL;
  return is_sparse(buffer) || bytes_of(values) == values.t->storage->bytes ? values.t->storage : NULL;
}

static bool is_all_zeros(const Storage *storage) {
  return storage->bytes == 0 ||
         (storage->data[0] == 0 && memcmp(storage->data, storage->data + 1, storage->bytes - 1) == 0);
}

GradientStatus gradient_status(Scope *s, const Variable *variable) {
  if (variable->request == GRAD_NULL) return GRADIENT_NONE;
  const Storage *storage = tagged_storage(s, variable);
  uint64_t tag = storage ? storage_tag(storage) : WRITTEN;
  if (tag == WRITTEN || (tag == ATTACHED && !is_all_zeros(storage))) return GRADIENT_NEW;
  return tag < first_step_after_backward ? GRADIENT_NONE : GRADIENT_USED;
}

uint64_t new_step_tag(void) { return next_step++; }

void note_gradient_used(Scope *s, const Variable *variable, uint64_t tag) {
  Storage *storage = tagged_storage(s, variable);
  if (storage) storage_set_tag(storage, tag);
}

bool is_unwritten_since(Scope *s, const Variable *variable, uint64_t tag) {
  const Storage *storage = tagged_storage(s, variable);
  return tag != WRITTEN && storage && !storage->shared_outside && storage_tag(storage) == tag;
}

void note_gradient_gone(Scope *s, const Variable *variable) { note_gradient_used(s, variable, GONE); }

void note_gradient_attached(Scope *s, const Variable *variable) { note_gradient_used(s, variable, ATTACHED); }

void note_backward_pass(void) {
  uint64_t step = next_step;
  if (first_step_after_backward < step) first_step_after_backward = step;
}
