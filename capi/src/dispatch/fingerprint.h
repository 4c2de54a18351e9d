/* Digests of arrays and operators, by which a checkpoint tells whether two runs did exactly the same. */
#pragma once

#include "dispatch/op.h"
#include "tensor/digest.h"

uint64_t digest_shape(uint64_t digest, const Shape *shape, DType dtype);
/* The shape and the dtype, and the elements if it has any. */
uint64_t digest_array(uint64_t digest, Val x);
uint64_t digest_operator(uint64_t digest, const Op *op, const void *attrs);
