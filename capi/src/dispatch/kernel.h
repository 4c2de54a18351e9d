/* The two halves of running a primitive, for apply() and for compiled plans. */
#pragma once

#include "dispatch/op.h"

/* The dtype that the inputs share, the free ones aside. Fails if they differ: there is no promotion. */
DType common_dtype(const Call *c);

static inline DType output_dtype(const Op *op, const void *attrs, DType input, int output) {
  return op->dtypes.output ? op->dtypes.output(op, attrs, input, output) : input;
}

/* Runs the kernel of a call that its `shape` hook accepted, into outputs that are ready to be written. Converts the
 * operands of a kernel that knows only float32 and float64. */
void run_kernel(const Call *c);

/* Runs the call's kernel on copies of its operands in the dtype `work`, the free ones aside. */
void run_converted(const Call *c, DType work);
