#include "ops/numpy/promotion.h"

#include "ops/primitive/copy.h"

static DType wider(DType a, DType b) { return dtype_bytes(a) >= dtype_bytes(b) ? a : b; }

DType promote_different_types(Rules rules, DType a, DType b) {
  if (a == BOOL || b == BOOL) return a == BOOL ? b : a;
  if (dtype_is_float(a) == dtype_is_float(b)) return dtype_bytes(a) == dtype_bytes(b) ? INT32 : wider(a, b);
  DType fraction = dtype_is_float(a) ? a : b, integer = dtype_is_float(a) ? b : a;
  return rules == MXNET_RULES || dtype_bytes(integer) == 1 ? fraction : FLOAT64;
}

Val convert_different_type(Rules rules, Val x, DType dtype) {
  return rules == NUMPY_RULES && !dtype_is_float(dtype) ? StopGradient(Cast(x, dtype)) : Cast(x, dtype);
}
