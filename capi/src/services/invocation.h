/* A user's call of one operator: apply(), with the checks before it and the rules of services/results.h after it. */
#pragma once

#include "dispatch/op.h"

/* An operator with its attributes parsed. */
typedef struct {
  const Op *op;
  const void *attrs;
  Device device;          /* of type 0 to follow the first input */
  bool inputs_join_graph; /* as in MXNet: a recorded call may not write to one, even if it is a constant */
} Invocation;

/* Checks the inputs, and has new arrays take the call's device. */
bool begin_invocation(Scope *s, const Invocation *call, const Val *in, int num_in);

/* Sets the first `count` of `out`, which has room for every output. `targets` is NULL, or has the `count` arrays that
 * must receive them. */
void run_invocation(Scope *s, const Invocation *call, const Val *in, int num_in, const Val *targets, int count,
                    Val *out);
