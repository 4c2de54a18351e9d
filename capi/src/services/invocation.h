/* A user's call of one operator: apply(), with the checks before it and the rules of services/results.h after it. */
#pragma once

#include "dispatch/op.h"

/* An operator with its attributes parsed. */
typedef struct {
  const Op *op;
  const void *attrs;
  Device device; /* of type 0 to follow the first input */
  /* It came through MXNet's own entry point, and behaves exactly as there: it warns of nothing, and a recorded call may
   * not write to one of its inputs, even a constant one. */
  bool as_in_mxnet;
} Invocation;

/* Checks the inputs, and has new arrays take the call's device. */
bool begin_invocation(Scope *s, const Invocation *call, const Val *in, int num_in);

/* Sets the first `count` of `out`, which has room for every output. `targets` is NULL, or has the `count` arrays that
 * must receive them. */
void run_invocation(Scope *s, const Invocation *call, const Val *in, int num_in, const Val *targets, int count,
                    Val *out);
