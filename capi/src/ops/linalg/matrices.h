/* What the linear algebra operators share. A matrix is the last two axes of an array; the others are a batch. */
#pragma once

#include "dispatch/intrinsics.h"
#include "kernels/linalg.h"
#include "ops/primitive/reduction.h"

#define LINALG_NAMES(name) "_linalg_" name, .aliases = "linalg_" name

typedef struct {
  bool transpose, rightside, lower;
  double alpha;
} TriangularAttrs;
#define LOWER_ATTR(Struct) ATTR(Struct, lower, BOOL, "True", "Use the lower triangle, rather than the upper.")

/* Each fails unless in[0] is floating-point and has enough axes. Wide matrices have no more rows than columns. */
bool require_floats(const Call *c, int lowest_rank);
static inline bool require_matrices(const Call *c) { return require_floats(c, 2); }
bool require_square(const Call *c);
bool require_wide(const Call *c);

/* The shape of `x` less its last `dropped` axes, and (1,) if none is left. */
Shape batch_shape(Val x, int dropped);
/* Gives `x`, which has one number per matrix of `matrices`, two last axes of size 1. */
Val PerMatrix(Val x, Val matrices);
static inline Axes matrix_axes(Val x) { return axis_range(ndim_of(x) - 2, ndim_of(x)); }

/* For kernels: runs `kernel` on each matrix. If it refuses one, fails with the LinAlgError "A: expected
 * <expected>", unless that is NULL. */
void run_on_matrices(const Call *c, MatrixKernel kernel, MatrixJob job, const char *expected);

/* The matrix product. */
Val Times(Val a, Val b);
/* x / y element by element, and 0 where y is 0. */
Val QuotientOrZero(Val x, Val y);
Val Transposed(Val x);
/* x + x^T */
Val PlusTransposed(Val x);

Val Diagonal(Val x, int64_t offset);
/* Square matrices with zeros outside one triangle. */
Val Triangle(Val x, bool lower);

/* The solution x of a x = b or, on the right side, of x a = b. It reads one triangle of `a`. */
Val SolveTriangular(Val a, Val b, TriangularAttrs how);
