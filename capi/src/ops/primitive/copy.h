/* Builders that pass values on unchanged. */
#pragma once

#include "dispatch/intrinsics.h"

/* The values of `x` in storage of their own. */
Val Copy(Val x);
/* `x` itself if it has that dtype already. */
Val Cast(Val x, DType dtype);
/* The values of `x`, still in its graph, but passing no gradient back. */
Val StopGradient(Val x);

/* Part of the initialiser of an operator whose output is like its only input. */
#define PASSES_DATA_ON .inputs = "data", .shape = shape_like_first, .infer = infer_like_first

/* The one operator whose `out=` may have another dtype. */
extern const Op op_copy_to;

/* Whether the operator copies its input, perhaps to another dtype. */
bool is_copy(const Op *op);
