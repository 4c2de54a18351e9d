/* Factorisations, inverses and determinants. The gradient of a symmetric input is symmetric. */
#include "ops/linalg/factors.h"

#include "dispatch/registry.h"
#include "kernels/cofactors.h"
#include "ops/array/reshape.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/elementwise/comparison.h"
#include "ops/elementwise/where.h"
#include "ops/linalg/matmul.h"
#include "ops/linalg/matrices.h"
#include "ops/primitive/batching.h"
#include "ops/primitive/copy.h"
#include "ops/primitive/range.h"
#include "ops/primitive/window.h"

static const EliminationKernels *elimination(const Call *c) { return elimination_kernels(dtype_of(c->in[0])); }
static void square_shape(const Call *c, Shape *out) {
  if (require_square(c)) shape_like_first(c, out);
}
#define SQUARE_TO_SQUARE .inputs = "A", .shape = square_shape, .infer = infer_like_first, .batch = batch_leading_axes

/* The symmetric matrices that share their lower triangle with `x`. */
static Val mirrored_lower(Val x) { return Sub(PlusTransposed(Triangle(x, true)), DiagonalMatrix(Diagonal(x, 0), 0)); }

/* The solution of l^T x = b. */
static Val solve_transposed(Val l, Val b) {
  return SolveTriangular(l, b, (TriangularAttrs){.transpose = true, .lower = true, .alpha = 1});
}

static ATTRS(cholesky_attrs, TriangularAttrs, LOWER_ATTR(TriangularAttrs));
static bool is_lower(const void *attrs) { return ((const TriangularAttrs *)attrs)->lower; }

static void potrf_kernel(const Call *c) {
  run_on_matrices(c, elimination(c)->cholesky, (MatrixJob){.lower = is_lower(c->attrs)}, "positive definite matrices");
}

static void gradient_shape(const Call *c, Shape *out) {
  if (require_square(c)) shape_all_same(c, out);
}

static void potrf_grad_body(const Call *c) {
  Shape shape;
  gradient_shape(c, &shape);
  bool lower = is_lower(c->attrs);
  Val l = Triangle(lower ? c->in[0] : Transposed(c->in[0]), true);
  Val half_solved = solve_transposed(l, mirrored_lower(BatchMatmul(l, c->in[1], true, !lower)));
  c->out[0] = MulScalar(solve_transposed(l, Transposed(half_solved)), 0.5);
}

static void potrf_grad_kernel(const Call *c) {
  run_on_matrices(c, elimination(c)->cholesky_gradient, (MatrixJob){.lower = is_lower(c->attrs), .multiplies = true},
                  NULL);
}

static const Op op_potrf_grad = {
    "_potrf_grad",
    .doc = "The gradient of each matrix, from its Cholesky factor A and that factor's gradient.",
    .attrs = &cholesky_attrs,
    .inputs = "A,grad",
    .shape = gradient_shape,
    .kernel = potrf_grad_kernel,
    .body = potrf_grad_body};

static void potrf_vjp(const Backward *b) { b->in_grad[0] = APPLY(&op_potrf_grad, b->attrs, b->out[0], b->out_grad[0]); }

static const Op op_potrf = {
    LINALG_NAMES("potrf"),
    .doc =
        "The Cholesky factor L, with A = L L^T, of each symmetric positive definite matrix; or, unless `lower`, L^T.",
    .attrs = &cholesky_attrs,
    SQUARE_TO_SQUARE,
    .kernel = potrf_kernel,
    .vjp = potrf_vjp,
    .saves = {.outputs = AT(0)}};

static void potri_kernel(const Call *c) {
  run_on_matrices(c, elimination(c)->cholesky_inverse, (MatrixJob){.lower = is_lower(c->attrs)}, "invertible factors");
}

static void potri_vjp(const Backward *b) {
  bool lower = is_lower(b->attrs);
  Val y = b->out[0], factor = Triangle(b->in[0], lower), g = Times(Times(y, PlusTransposed(b->out_grad[0])), y);
  b->in_grad[0] = Neg(Triangle(lower ? Times(g, factor) : Times(factor, g), lower));
}

static const Op op_potri = {
    LINALG_NAMES("potri"),    .doc = "The inverse of each symmetric matrix, from its Cholesky factor A.",
    .attrs = &cholesky_attrs, SQUARE_TO_SQUARE,
    .kernel = potri_kernel,   .vjp = potri_vjp,
    .saves = {AT(0), AT(0)}};

static void inverse_kernel(const Call *c) {
  run_on_matrices(c, elimination(c)->inverse, (MatrixJob){0}, "invertible matrices");
}
static void inverse_or_nan_kernel(const Call *c) { run_on_matrices(c, elimination(c)->inverse, (MatrixJob){0}, NULL); }

static void inverse_vjp(const Backward *b) {
  b->in_grad[0] = Neg(BatchMatmul(BatchMatmul(b->out[0], b->out_grad[0], true, false), b->out[0], false, true));
}

static const Op op_inverse = {
    LINALG_NAMES("inverse"), .doc = "The inverse of each square matrix. A singular one is an error.",
    SQUARE_TO_SQUARE,        .kernel = inverse_kernel,
    .vjp = inverse_vjp,      .saves = {.outputs = AT(0)}};
static const Op op_inverse_or_nan = {
    "_inverse_or_nan",  .doc = "The inverse of each square matrix, and NaN for a singular one.",
    SQUARE_TO_SQUARE,   .kernel = inverse_or_nan_kernel,
    .vjp = inverse_vjp, .saves = {.outputs = AT(0)}};

static Val inverse_transposed(Val a) { return APPLY(&op_inverse_or_nan, NULL, Transposed(a)); }

static void cofactors_kernel(const Call *c) { run_on_matrices(c, elimination(c)->cofactors, (MatrixJob){0}, NULL); }

static void cofactors_grad_kernel(const Call *c) {
  int64_t n = dim_of(c->in[0], -1), size = size_of(c->in[0]);
  double *a = SCRATCH(c->scope, double, (n + 2) * n), *out = data_of(c->out[0]);
  int64_t *swaps = SCRATCH(c->scope, int64_t, 2 * n);
  if (!swaps) return;
  memcpy(out, data_of(c->in[1]), (size_t)size * sizeof *out);
  for (int64_t start = 0; start < size; start += n * n) {
    memcpy(a, (const double *)data_of(c->in[0]) + start, (size_t)(n * n) * sizeof *a);
    differentiate_cofactors(a, out + start, n, swaps, a + n * n);
  }
}

static const Op op_cofactors_grad;

/* The third derivative of the determinant, along `g` and `h`. Along `g`, the determinant changes by the sum over i of
 * the determinant with row i taken from `g`. In each term that row is a constant, so its second derivative leaves the
 * row out. This holds at singular matrices too, and takes n copies of `a`. */
static Val third_derivative(Val a, Val g, Val h) {
  int64_t n = dim_of(a, -1);
  Shape stack = SHAPE(shape_product(shape_of(a), 0, ndim_of(a) - 2), 1, n, n);
  Val rows = Arange(a.scope, n, INT64), zero = Like(a, 0);
  Val replaced = Cast(Equal(Reshape(rows, &SHAPE(n, 1, 1)), Reshape(rows, &SHAPE(n, 1))), dtype_of(a));
  Val terms = APPLY(&op_cofactors_grad, NULL, Where(replaced, Reshape(g, &stack), Reshape(a, &stack)),
                    Where(replaced, zero, Reshape(h, &stack)));
  return Reshape(Sum(Where(replaced, zero, terms), AXIS(1)), shape_of(a));
}

static void cofactors_grad_vjp(const Backward *b) {
  if (b->wanted[0]) b->in_grad[0] = third_derivative(b->in[0], b->in[1], b->out_grad[0]);
  if (b->wanted[1]) b->in_grad[1] = APPLY(&op_cofactors_grad, NULL, b->in[0], b->out_grad[0]);
}

static const Op op_cofactors_grad = {"_cofactors_grad",
                                     .doc = "The derivative of each matrix's cofactors in the direction `grad`.",
                                     .inputs = "A,grad",
                                     .shape = gradient_shape,
                                     .kernel = cofactors_grad_kernel,
                                     .vjp = cofactors_grad_vjp,
                                     .saves = {.inputs = ALL_POSITIONS},
                                     .batch = batch_leading_axes,
                                     .dtypes.kernel = IN_FLOAT64};

/* The cofactors are a gradient, so their Jacobian is symmetric. */
static void cofactors_vjp(const Backward *b) {
  b->in_grad[0] = APPLY(&op_cofactors_grad, NULL, b->in[0], b->out_grad[0]);
}

static const Op op_cofactors = {
    "_cofactors",         .doc = "The cofactors of each square matrix: the gradient of its determinant.",
    SQUARE_TO_SQUARE,     .kernel = cofactors_kernel,
    .vjp = cofactors_vjp, .saves = {.inputs = AT(0)}};

static void determinant_shape(const Call *c, Shape *out) {
  if (!require_square(c)) return;
  for (int k = 0; k < c->num_out; k++) out[k] = batch_shape(c->in[0], 2);
}

static void det_kernel(const Call *c) { run_on_matrices(c, elimination(c)->determinant, (MatrixJob){0}, NULL); }

static void det_vjp(const Backward *b) {
  b->in_grad[0] = Mul(PerMatrix(b->out_grad[0], b->in[0]), APPLY(&op_cofactors, NULL, b->in[0]));
}

static const Op op_det = {LINALG_NAMES("det"),
                          .doc = "The determinant of each square matrix.",
                          .inputs = "A",
                          .outputs = "output0",
                          .shape = determinant_shape,
                          .kernel = det_kernel,
                          .vjp = det_vjp,
                          .batch = batch_leading_axes,
                          .saves = {.inputs = AT(0)}};

static void slogdet_kernel(const Call *c) { run_on_matrices(c, elimination(c)->log_determinant, (MatrixJob){0}, NULL); }

static void slogdet_vjp(const Backward *b) {
  if (present(b->out_grad[1])) b->in_grad[0] = Mul(PerMatrix(b->out_grad[1], b->in[0]), inverse_transposed(b->in[0]));
}

static const Op op_slogdet = {
    LINALG_NAMES("slogdet"),
    .doc = "The sign of each square matrix's determinant, and the logarithm of its magnitude.",
    .inputs = "A",
    .outputs = "output0,output1",
    .shape = determinant_shape,
    .kernel = slogdet_kernel,
    .vjp = slogdet_vjp,
    .batch = batch_leading_axes,
    .saves = {.inputs = AT(0)}};

static void gelqf_shape(const Call *c, Shape *out) {
  Val a = c->in[0];
  if (!require_wide(c)) return;
  out[0] = out[1] = *shape_of(a);
  out[1].dim[ndim_of(a) - 1] = dim_of(a, -2);
}

static void gelqf_kernel(const Call *c) {
  run_on_matrices(c, orthogonal_kernels(dtype_of(c->in[0]))->lq, (MatrixJob){0}, NULL);
}

static void gelqf_vjp(const Backward *b) {
  Val q = b->out[0], l = b->out[1], q_grad = gradient_of(b, 0);
  Val mixed = Sub(BatchMatmul(l, gradient_of(b, 1), true, false), BatchMatmul(q_grad, q, false, true));
  b->in_grad[0] = solve_transposed(l, Add(q_grad, Times(mirrored_lower(mixed), q)));
}

static const Op op_gelqf = {
    LINALG_NAMES("gelqf"),
    .doc = "Q with orthonormal rows and lower triangular L, such that A = L Q, for each matrix of a batch.",
    .inputs = "A",
    .outputs = "output0,output1",
    .shape = gelqf_shape,
    .infer = infer_like_first,
    .kernel = gelqf_kernel,
    .vjp = gelqf_vjp,
    .batch = batch_leading_axes,
    .saves = {.outputs = ALL_POSITIONS}};

static void syevd_shape(const Call *c, Shape *out) {
  square_shape(c, out);
  out[1] = batch_shape(c->in[0], 1);
}

static void syevd_kernel(const Call *c) {
  run_on_matrices(c, orthogonal_kernels(dtype_of(c->in[0]))->eigen, (MatrixJob){0},
                  "matrices whose eigenvalues converge");
}

/* Equal eigenvalues leave their vectors free to turn, so that turning gets no gradient. */
static void syevd_vjp(const Backward *b) {
  Val u = b->out[0], values = b->out[1], inner = DiagonalMatrix(gradient_of(b, 1), 0);
  if (present(b->out_grad[0])) {
    Val gaps = Sub(ExpandDims(values, -2), ExpandDims(values, -1));
    Val turning = QuotientOrZero(BatchMatmul(u, b->out_grad[0], false, true), gaps);
    inner = Add(inner, MulScalar(PlusTransposed(turning), 0.5));
  }
  b->in_grad[0] = Times(BatchMatmul(u, inner, true, false), u);
}

static const Op op_syevd = {LINALG_NAMES("syevd"),
                            .doc =
                                "The eigenvectors, as rows, and the ascending eigenvalues of each symmetric matrix. "
                                "The entry of a vector that is largest in magnitude is positive.",
                            .inputs = "A",
                            .outputs = "output0,output1",
                            .shape = syevd_shape,
                            .infer = infer_like_first,
                            .kernel = syevd_kernel,
                            .vjp = syevd_vjp,
                            .batch = batch_leading_axes,
                            .saves = {.outputs = ALL_POSITIONS}};

Val Cholesky(Val a, bool lower) { return APPLY(&op_potrf, &(TriangularAttrs){.lower = lower}, a); }
Val Inverse(Val a) { return APPLY(&op_inverse, NULL, a); }
Val InverseOrNan(Val a) { return APPLY(&op_inverse_or_nan, NULL, a); }
Val Determinant(Val a) { return APPLY(&op_det, NULL, a); }
void LogDeterminant(Val a, Val out[2]) { apply_all(a.scope, &op_slogdet, NULL, &a, 1, out); }

Lq FactorLq(Val a) {
  Val out[2];
  apply_all(a.scope, &op_gelqf, NULL, &a, 1, out);
  return (Lq){.q = out[0], .l = out[1]};
}

Eigen SymmetricEigen(Val a) {
  Val out[2];
  apply_all(a.scope, &op_syevd, NULL, &a, 1, out);
  return (Eigen){.vectors = out[0], .values = out[1]};
}

OPERATORS(matrix_factors, &op_potrf, &op_potrf_grad, &op_potri, &op_inverse, &op_inverse_or_nan, &op_cofactors,
          &op_cofactors_grad, &op_det, &op_slogdet, &op_gelqf, &op_syevd);
