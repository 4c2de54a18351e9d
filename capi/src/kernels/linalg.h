/* Factorisations and triangular solves of dense, row-major matrices. All of them end on any data, NaN included. */
#pragma once

#include "kernels/gemm.h"

enum { MATRIX_OPERANDS = 3, FACTOR_BLOCK = 32 };

/* One matrix of a batch, with scratch. The last input is `rows` by `columns`. */
typedef struct {
  int64_t rows, columns;
  const void *in[MATRIX_OPERANDS];
  void *out[MATRIX_OPERANDS];
  bool lower, transpose; /* which triangle of in[0] is read, and whether as its transpose */
  void *work;            /* rows * columns elements */
  void *panel;           /* rows * FACTOR_BLOCK elements */
  int64_t *pivots;       /* `rows` of them */
  void *gemm_scratch;    /* only if rows > FACTOR_BLOCK, or if the kernel `multiplies` at any size */
  bool multiplies;
} MatrixJob;

/* False if the matrix has no such factor or inverse. */
typedef bool (*MatrixKernel)(const MatrixJob *job);

typedef struct {
  MatrixKernel solve; /* in[0] out[0] = in[1] */
  MatrixKernel cholesky, cholesky_inverse;
  MatrixKernel inverse; /* gives NaN where it fails */
  MatrixKernel determinant, log_determinant, cofactors;
  MatrixKernel cholesky_gradient; /* of the matrix, from its factor in[0] and that one's gradient in[1] */
} EliminationKernels;

typedef struct {
  MatrixKernel lq;    /* Q, L */
  MatrixKernel eigen; /* eigenvectors as rows, ascending eigenvalues; NaN unless the matrix is finite */
  /* For no more rows than columns: the left singular vectors as rows, the descending values, and the right vectors as
   * rows. NaN unless the matrix is finite. */
  MatrixKernel svd;
} OrthogonalKernels;

DECLARE_KERNELS(EliminationKernels, elimination);
DECLARE_KERNELS(OrthogonalKernels, orthogonal);
