/* The singular value decomposition, of each matrix of a batch. */
#pragma once

#include "ops/linalg/matrices.h"

/* a = left^T diag(values) right. The values descend, and the vectors are rows: as many as the shorter side has. */
typedef struct {
  Val left, values, right;
} Svd;
Svd FactorSvd(Val a);

/* Which singular values exceed `rcond` times the largest. `rcond` has a last axis of size 1, or no axes. */
Val AboveCutoff(Val values, Val rcond);

/* The pseudo-inverse, where the other singular values count as 0. `rcond` gets no gradient. */
Val PseudoInverse(Val a, Val rcond);
