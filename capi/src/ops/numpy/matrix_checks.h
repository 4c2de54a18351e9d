/* NumPy's refusals of arrays that are no matrices. Each fails with a LinAlgError unless it holds. */
#pragma once

#include "dispatch/intrinsics.h"

static inline bool expect_matrices(Val a) {
  return ndim_of(a) >= 2 ||
         fail_as(a.scope, "LinAlgError", "a: expected matrices, got shape %s", shape_text(shape_of(a)).text);
}

static inline bool expect_square(Val a) {
  return (ndim_of(a) >= 2 && dim_of(a, -2) == dim_of(a, -1)) ||
         fail_as(a.scope, "LinAlgError", "a: expected square matrices, got shape %s", shape_text(shape_of(a)).text);
}
