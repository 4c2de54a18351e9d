/* Applies an operator: runs it, records it or traces it, as the scope's mode says.
 *
 * A result may share storage with an input, or be one. That is safe because nothing here writes to an array that
 * others can see; abi/ copies such a result before a user gets it. */
#pragma once

#include "dispatch/op.h"

/* The first output. */
Val apply(Scope *s, const Op *op, const void *attrs, const Val *in, int num_in);

/* APPLY(&op_add, NULL, a, b) */
#define APPLY(op, attrs, ...) apply_to(op, attrs, (const Val[]){__VA_ARGS__}, COUNT_OF(((const Val[]){__VA_ARGS__})))
static inline Val apply_to(const Op *op, const void *attrs, const Val *in, int num_in) {
  return apply(in[0].scope, op, attrs, in, num_in);
}

/* Sets all op_output_count() outputs, hidden ones included. */
void apply_all(Scope *s, const Op *op, const void *attrs, const Val *in, int num_in, Val *out);

/* The same, but `into` has, per output, an array that must receive it, or NO_VAL. It may be one of the inputs. A
 * kernel writes straight there when that is safe. `out` then has the values, and the history if there is any. */
void apply_into(Scope *s, const Op *op, const void *attrs, const Val *in, int num_in, const Val *into, Val *out);

/* Sets the outputs of a call on dense arrays, and leaves delivering them to the caller. */
void apply_dense(Call *c);

/* For a body that changes state: fails before it does, unless the output fits the array that it will end up in. */
bool check_destination(const Call *c, int output, const Shape *shape, DType dtype);

/* Fails unless the array that is to receive a result has its shape and dtype. */
bool check_fits(Val into, const Shape *shape, DType dtype);

/* For rules: makes the operator's only output the gradient of input `position`. When the sweep offers a buffer and the
 * output has as many elements, it is computed or accumulated there; in any case it takes the input's shape.
 * A recorded term that was accumulated is left as a placeholder, which has its history. */
void apply_as_gradient(const Backward *b, int position, const Op *op, const void *attrs, const Val *in, int num_in);
