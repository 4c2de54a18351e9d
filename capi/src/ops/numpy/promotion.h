/* Which dtype mixed operands are computed in. */
#pragma once

#include "tensor/tensor.h"

/* NumPy 2's, or those of MXNet 1.9.1's mx.np. docs/architecture.md lists where they differ. */
typedef enum { NUMPY_RULES, MXNET_RULES } Rules;

static inline DType default_float(Rules rules) { return rules == NUMPY_RULES ? FLOAT64 : FLOAT32; }

DType promote_different_types(Rules rules, DType a, DType b);
/* int8 with uint8 gives int32, since there is no int16. */
static inline DType promote_types(Rules rules, DType a, DType b) {
  return a == b ? a : promote_different_types(rules, a, b);
}

Val convert_different_type(Rules rules, Val x, DType dtype);
/* A cast. By NumPy's rules, one to an integer or to bool ends the gradient. */
static inline Val Convert(Rules rules, Val x, DType dtype) {
  return dtype_of(x) == dtype ? x : convert_different_type(rules, x, dtype);
}
