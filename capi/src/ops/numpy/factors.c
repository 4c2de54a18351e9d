/* Determinants and factorisations, laid out as NumPy's are. */
#include "ops/linalg/factors.h"
#include "ops/array/joining.h"
#include "ops/array/padding.h"
#include "ops/array/reshape.h"
#include "ops/array/slicing.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/elementwise/rounding.h"
#include "ops/elementwise/where.h"
#include "ops/linalg/matmul.h"
#include "ops/linalg/svd.h"
#include "ops/numpy/matrix_checks.h"
#include "ops/numpy/operator.h"

typedef struct {
  bool upper, full_matrices;
  int UPLO;
} FactorAttrs;
static ATTRS(cholesky_attrs, FactorAttrs,
             ATTR(FactorAttrs, upper, BOOL, "False", "Read the upper triangle, and give the factor's transpose."));
static ATTRS(eigen_attrs, FactorAttrs, CHOICE_ATTR(FactorAttrs, UPLO, "L,U", "L", "Which triangle to read."));
static ATTRS(full_attrs, FactorAttrs,
             ATTR(FactorAttrs, full_matrices, BOOL, "False", "Make the orthogonal factors square."));

static const FactorAttrs *attrs_of(const Call *c) { return c->attrs; }

static Val one_per_matrix(Val x, Val matrices) {
  Shape shape = reduced_shape(shape_of(matrices), matrix_axes(matrices), false);
  return Reshape(x, &shape);
}

/* The kernels take no matrices without rows. Each stands for the matrix [[1]], which has the same determinant. */
static Val with_rows(Val a) { return dim_of(a, -1) > 0 ? a : AddScalar(Sum(a, matrix_axes(a)), 1); }

static Val det(const Call *c) {
  Val a = c->in[0];
  return expect_square(a) ? one_per_matrix(Determinant(with_rows(a)), a) : a;
}

static Val slogdet(const Call *c) {
  Val a = c->in[0], parts[2];
  if (!expect_square(a)) return a;
  LogDeterminant(with_rows(a), parts);
  c->out[1] = one_per_matrix(parts[1], a);
  return one_per_matrix(parts[0], a);
}

static Val cholesky(const Call *c) {
  return expect_square(c->in[0]) ? Cholesky(c->in[0], !attrs_of(c)->upper) : c->in[0];
}

/* The symmetric matrices that the lower triangles stand for. The other triangle is not read, so it gets no gradient. */
static Val mirrored_lower(Val a) {
  Val ones = literal(a.scope, &SHAPE(dim_of(a, -1), dim_of(a, -1)), dtype_of(a), 1);
  return Where(Triangle(ones, true), a, Transposed(a));
}

static Val eigh(const Call *c) {
  Val a = c->in[0];
  if (!expect_square(a)) return a;
  if (attrs_of(c)->UPLO) a = Transposed(a);
  Eigen eigen = SymmetricEigen(rules_of(c) == NUMPY_RULES ? mirrored_lower(a) : a);
  if (c->num_out > 1) c->out[1] = Transposed(eigen.vectors);
  return eigen.values;
}

/* Adds rows of zeros, up to `rows`. */
static Val with_zero_rows(Val x, int64_t rows) {
  Shape before = {.ndim = ndim_of(x)}, after = before;
  if (x.scope->failed) return x;
  after.dim[after.ndim - 2] = rows - dim_of(x, -2);
  return Pad(x, &before, &after, 0);
}

/* Extends orthonormal rows to a square matrix. Any basis of the space that they leave would do, so one is chosen as a
 * constant and then made orthogonal to them once more: to the derivatives, it turns no more than the rows force it to.
 */
static Val completed(Val rows) {
  int64_t count = dim_of(rows, -2), side = dim_of(rows, -1);
  if (count == side) return rows;
  Val chosen = SliceAxis(FactorLq(with_zero_rows(Detach(rows), side)).q, -2, count, NONE);
  Lq again = FactorLq(Concat((Val[]){rows, chosen}, 2, -2));
  Val others = Mul(ExpandDims(Sign(Diagonal(again.l, 0)), -1), again.q);
  return Concat((Val[]){rows, SliceAxis(others, -2, count, NONE)}, 2, -2);
}

/* The transposes of an LQ factorisation. Of a wide matrix, the leading square decides Q. */
static Val qr(const Call *c) {
  Val a = c->in[0];
  if (!expect_matrices(a)) return a;
  int64_t rows = dim_of(a, -2), columns = dim_of(a, -1);
  Lq lq = FactorLq(Transposed(rows < columns ? SliceAxis(a, -1, 0, rows) : a));
  Val r = Transposed(lq.l);
  if (rows < columns) r = Concat((Val[]){r, BatchMatmul(lq.q, SliceAxis(a, -1, rows, NONE), false, false)}, 2, -1);
  bool extends = attrs_of(c)->full_matrices && rows > columns;
  c->out[1] = extends ? with_zero_rows(r, rows) : r;
  return Transposed(extends ? completed(lq.q) : lq.q);
}

static Val svd(const Call *c) {
  if (!expect_matrices(c->in[0])) return c->in[0];
  Svd parts = FactorSvd(c->in[0]);
  bool full = attrs_of(c)->full_matrices;
  c->out[1] = parts.values;
  c->out[2] = full ? completed(parts.right) : parts.right;
  return Transposed(full ? completed(parts.left) : parts.left);
}

static Val svdvals(const Call *c) { return expect_matrices(c->in[0]) ? FactorSvd(c->in[0]).values : c->in[0]; }

#define TWO_OUTPUTS .op.outputs = "output0,output1"

/* clang-format off */
OPERATORS(numpy_factors,
  TWINS(det, "_npi_det", "A", NULL, det, DEFAULT_FLOAT, DOC("The determinant of each square matrix.")),
  TWINS(slogdet, "_npi_slogdet", "A", NULL, slogdet, DEFAULT_FLOAT, TWO_OUTPUTS,
        DOC("The sign of each determinant, and the logarithm of its magnitude.")),
  TWINS(cholesky, "_npi_cholesky", "A", &cholesky_attrs, cholesky, DEFAULT_FLOAT,
        DOC("The lower triangular L with A = L L^T, for each symmetric positive definite matrix.")),
  TWINS(eigh, "_npi_eigh", "A", &eigen_attrs, eigh, DEFAULT_FLOAT, TWO_OUTPUTS,
        DOC("The ascending eigenvalues of each symmetric matrix, and its eigenvectors as columns.")),
  TWINS(eigvalsh, "_npi_eigvalsh", "A", &eigen_attrs, eigh, DEFAULT_FLOAT,
        DOC("The ascending eigenvalues of each symmetric matrix.")),
  NUMPY_ONLY(qr, "A", &full_attrs, qr, DEFAULT_FLOAT, TWO_OUTPUTS,
             DOC("Q with orthonormal columns and upper triangular R, such that A = Q R.")),
  TWINS(svd, "_npi_svd", "A", &full_attrs, svd, DEFAULT_FLOAT, .op.outputs = "output0,output1,output2",
        DOC("U, the descending singular values S, and Vh, such that A = U diag(S) Vh.")),
  NUMPY_ONLY(svdvals, "A", NULL, svdvals, DEFAULT_FLOAT, DOC("The descending singular values of each matrix.")));
/* clang-format on */
