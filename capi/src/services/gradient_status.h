/* Whether a variable's buffer holds a gradient that a step should apply.
 *
 * Backward leaves alone the buffers that it does not reach, so their values cannot tell. Instead a step tags each
 * buffer that it has used, and any write takes the tag off: backward's, a user's, or that of an average over ranks.
 * A buffer that is only a part of its storage is never tagged, so it always counts as new. */
#pragma once

#include "autograd/variable.h"

/* The codes of the public header. */
typedef enum {
  GRADIENT_NONE, /* frozen, never written, cleared, or used by a step before the latest backward pass */
  GRADIENT_NEW,  /* written since a step last used it */
  GRADIENT_USED, /* used since the latest backward pass; a second optimizer over the same array may use it too */
} GradientStatus;

GradientStatus gradient_status(Scope *s, const Variable *variable);

/* The number of a new step, for the next two functions. */
uint64_t new_step_tag(void);
void note_gradient_used(Scope *s, const Variable *variable, uint64_t tag);
/* False if NumPy or DLPack shares the buffer, since they may have written the same values again. */
bool is_unwritten_since(Scope *s, const Variable *variable, uint64_t tag);

/* The buffer holds no gradient until it is next written. */
void note_gradient_gone(Scope *s, const Variable *variable);
/* The same for a new variable, unless its buffer came with values other than zero. */
void note_gradient_attached(Scope *s, const Variable *variable);

/* For a backward pass that writes to buffers. */
void note_backward_pass(void);
