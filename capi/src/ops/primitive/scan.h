/* Running sums and products. */
#pragma once

#include "ops/primitive/reduction.h"

/* Along `axis`, which exists; each result includes its own element. */
Val CumSum(Val x, int axis);
Val CumProd(Val x, int axis);
/* For each element, the product of the others along `axes`. It divides by nothing, so zeros are no special case. */
Val ProductOfOthers(Val x, Axes axes);
