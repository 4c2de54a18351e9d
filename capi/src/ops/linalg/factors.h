/* Builders for factorisations, of each matrix of a batch. One that does not exist is a LinAlgError. */
#pragma once

#include "ops/linalg/matrices.h"

/* L with a = L L^T, from the lower triangle; or L^T, from the upper one. */
Val Cholesky(Val a, bool lower);
Val Inverse(Val a);
Val InverseOrNan(Val a);

/* For a single matrix, these have shape (1,). The second sets the sign, and the logarithm of the magnitude. */
Val Determinant(Val a);
void LogDeterminant(Val a, Val out[2]);

/* a = l q, for no more rows than columns. */
typedef struct {
  Val l, q;
} Lq;
Lq FactorLq(Val a);

/* From the lower triangle. The values ascend, and the vectors are rows. */
typedef struct {
  Val values, vectors;
} Eigen;
Eigen SymmetricEigen(Val a);
