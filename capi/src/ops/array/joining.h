/* Joining arrays along an axis, and splitting them. Axes may be negative, and `count` is at least 1. */
#pragma once

#include "dispatch/intrinsics.h"

Val Concat(const Val *parts, int count, int axis);
/* Along a new axis. */
Val Stack(const Val *parts, int count, int axis);
typedef struct {
  int64_t num_args, axis;
} JoinAttrs;
extern const Op op_stack;

/* Sets `count` parts of equal size. */
void Split(Val x, int axis, int count, Val *parts);
/* Sets one part from each of `starts` on. They rise from 0. */
void SplitAt(Val x, int axis, Numbers starts, Val *parts);
/* Sets one part per position of the axis, without that axis. */
void Unstack(Val x, int axis, Val *parts);

/* For the `infer` hook of an operator that is Concat() of its inputs. */
void infer_joined(Inference i, int64_t axis);
