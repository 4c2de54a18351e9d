/* Warnings where MXNet's classic rules give a result that cannot be what was meant, such as integers times 0.5. The
 * result stays MXNet's, since programs rely on it. Only the calls that start with MXAG ask for these. */
#pragma once

#include <float.h>

#include "dispatch/op.h"
#include "ops/array/key.h"

/* Call before applying the operator, which may overwrite its inputs. */
void warn_of_surprising_call(Scope *s, const Op *op, const void *attrs, const Val *in, int num_in);

/* Warns if a key has zeros and ones that look like a mask, but are taken as positions. */
void warn_of_surprising_key(Scope *s, const Key *key);

/* Most calls compute on floats that can number their elements, and this spares them the first function. */
static inline bool may_surprise(Val first_input) {
  return !dtype_is_real(dtype_of(first_input)) || size_of(first_input) > (int64_t)1 << FLT_MANT_DIG;
}
