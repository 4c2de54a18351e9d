/* Gaussian elimination in its forms. Each works on FACTOR_BLOCK rows at a time and leaves the rest to gemm. */
#include <math.h>

#include "base/constants.h"
#include "kernels/block.h"
#include "kernels/linalg.h"
#include "kernels/tuned/rows.h"

ALWAYS_INLINE const real *entry(Matrix m, int64_t row, int64_t column) {
  return (const real *)m.data + row * m.row_stride + column * m.column_stride;
}

static Matrix corner(Matrix m, int64_t row, int64_t column) {
  m.data = entry(m, row, column);
  return m;
}

static const DType DTYPE = REAL_BITS == 32 ? FLOAT32 : FLOAT64;

static void copy_transposed(real *to, const real *from, int64_t n) {
  block_kernels(DTYPE)->transpose(&(Plane){n, n, .to_row = n, .to_column = 1, .from_row = 1, .from_column = n}, to,
                                  from);
}

static void mirror_lower(real *a, int64_t n) {
  for (int64_t i = 0; i < n; i++)
    for (int64_t j = 0; j < i; j++) a[j * n + i] = a[i * n + j];
}

static void transpose_square(real *a, int64_t n) {
  for (int64_t i = 0; i < n; i++)
    for (int64_t j = 0; j < i; j++) swap_rows(&a[i * n + j], &a[j * n + i], 1);
}

/* c -= a b, where `b` and `c` have rows `stride` apart, and `a`, which is m by k, fits in the panel. */
static void subtract_product(const MatrixJob *job, real *c, Matrix a, const real *b, int64_t stride, int64_t m,
                             int64_t n, int64_t k) {
  if (m == 0 || n == 0 || k == 0) return;
  real *negated = job->panel;
  bool by_columns = a.column_stride != 1;
  int64_t lines = by_columns ? k : m, length = by_columns ? m : k;
  for (int64_t i = 0; i < lines; i++) {
    const real *line = by_columns ? entry(a, 0, i) : entry(a, i, 0);
    for (int64_t j = 0; j < length; j++) negated[i * length + j] = -line[j];
  }
  Gemm product = {.dtype = DTYPE,
                  .m = m,
                  .n = n,
                  .k = k,
                  .a = matrix_at(negated, length, by_columns),
                  .b = matrix_at(b, stride, false),
                  .c = c,
                  .c_row_stride = stride,
                  .accumulate = true};
  gemm_serial(&product, 1, job->gemm_scratch);
}

/* row -= the sum of factors[k * factor_stride] times row k of `others`. */
static void subtract_rows(real *row, int64_t width, const real *factors, int64_t factor_stride, const real *others,
                          int64_t stride, int64_t count) {
  enum { HELD = 4 };
  if (width == 1) {
    real sum = *row;
    for (int64_t k = 0; k < count; k++) sum -= factors[k * factor_stride] * others[k * stride];
    *row = sum;
    return;
  }
  int64_t j = 0;
  for (; j + HELD * LANES <= width; j += HELD * LANES) {
    vreal held[HELD];
    for (int v = 0; v < HELD; v++) held[v] = vload(row + j + v * LANES);
    for (int64_t k = 0; k < count; k++)
      for (int v = 0; v < HELD; v++) held[v] -= factors[k * factor_stride] * vload(others + k * stride + j + v * LANES);
    for (int v = 0; v < HELD; v++) vstore(row + j + v * LANES, held[v]);
  }
  for (int64_t k = 0; j < width && k < count; k++)
    add_multiple(row + j, -factors[k * factor_stride], others + k * stride + j, width - j);
}

typedef struct {
  Matrix entries;
  int64_t size;
  bool lower, unit_diagonal;
  bool solves_lower_half; /* of an upper one: only the lower triangle of the solution is needed */
} Triangular;

/* Overwrites `x` with the solution of t y = x. */
static void substitute(const MatrixJob *job, Triangular t, real *x, int64_t width, int64_t stride) {
  for (int64_t done = 0; done < t.size; done += FACTOR_BLOCK) {
    int64_t rows = MIN(FACTOR_BLOCK, t.size - done);
    int64_t top = t.lower ? done : t.size - done - rows, solved = t.lower ? 0 : top + rows;
    if (t.solves_lower_half) width = top + rows;
    subtract_product(job, x + top * stride, corner(t.entries, top, solved), x + solved * stride, stride, rows, width,
                     done);
    for (int64_t step = 0; step < rows; step++) {
      int64_t i = t.lower ? top + step : top + rows - 1 - step, first = t.lower ? top : i + 1;
      subtract_rows(x + i * stride, width, entry(t.entries, i, first), t.entries.column_stride, x + first * stride,
                    stride, step);
      if (!t.unit_diagonal) divide_row(x + i * stride, *entry(t.entries, i, i), width);
    }
  }
}

static Triangular given_triangle(const MatrixJob *job, bool transpose) {
  return (Triangular){matrix_at(job->in[0], job->rows, transpose), job->rows, .lower = job->lower != transpose};
}

static bool has_zero_on_diagonal(const real *a, int64_t n) {
  for (int64_t i = 0; i < n; i++)
    if (a[i * n + i] == 0) return true;
  return false;
}

static bool solve(const MatrixJob *job) {
  memcpy(job->out[0], job->in[1], (size_t)(job->rows * job->columns) * sizeof(real));
  substitute(job, given_triangle(job, job->transpose), job->out[0], job->columns, job->columns);
  return true;
}

/* Builds the upper factor, whose rows are contiguous. */
static bool cholesky(const MatrixJob *job) {
  int64_t n = job->rows;
  real *u = job->lower ? job->work : job->out[0];
  if (job->lower)
    copy_transposed(u, job->in[0], n);
  else
    memcpy(u, job->in[0], (size_t)(n * n) * sizeof(real));
  for (int64_t top = 0; top < n; top += FACTOR_BLOCK) {
    int64_t rows = MIN(FACTOR_BLOCK, n - top);
    subtract_product(job, u + top * n + top, matrix_at(u + top, n, true), u + top, n, rows, n - top, top);
    for (int64_t i = top; i < top + rows; i++) {
      real *diagonal = u + i * n + i;
      subtract_rows(diagonal, n - i, u + top * n + i, n, u + top * n + i, n, i - top);
      if (!(*diagonal > 0)) return false;
      *diagonal = (real)sqrt(*diagonal);
      divide_row(diagonal + 1, *diagonal, n - i - 1);
      fill_row(u + i * n, 0, i);
    }
  }
  if (job->lower) copy_transposed(job->out[0], u, n);
  return true;
}

/* The lower triangle of u g / 2, for an upper triangular u. It leaves out the terms that are zero or not needed. */
static void multiply_for_lower_half(const MatrixJob *job, real *to, Matrix u, Matrix g) {
  int64_t n = job->rows;
  real *panel = job->panel;
  for (int64_t top = 0; top < n; top += FACTOR_BLOCK) {
    int64_t rows = MIN(FACTOR_BLOCK, n - top), depth = n - top;
    for (int64_t k = 0; k < depth; k++)
      for (int64_t i = 0; i < rows; i++) panel[k * rows + i] = k < i ? 0 : *entry(u, top + i, top + k) / 2;
    Gemm product = {DTYPE,
                    rows,
                    top + rows,
                    depth,
                    matrix_at(panel, rows, true),
                    corner(g, top, 0),
                    to + top * n,
                    .c_row_stride = n};
    gemm_serial(&product, 1, job->gemm_scratch);
  }
}

/* L^-T m L^-1, where the symmetric m shares its lower triangle with L^T g / 2. */
static bool cholesky_gradient(const MatrixJob *job) {
  int64_t n = job->rows;
  real *m = job->work, *x = job->out[0];
  Triangular u = given_triangle(job, job->lower);
  multiply_for_lower_half(job, m, u.entries, matrix_at(job->in[1], n, !job->lower));
  mirror_lower(m, n);
  substitute(job, u, m, n, n);
  copy_transposed(x, m, n);
  u.solves_lower_half = true;
  substitute(job, u, x, n, n);
  mirror_lower(x, n);
  return true;
}

static bool cholesky_inverse(const MatrixJob *job) {
  int64_t n = job->rows;
  real *x = job->out[0];
  if (has_zero_on_diagonal(job->in[0], n)) return false;
  set_identity(x, n, n);
  substitute(job, given_triangle(job, !job->lower), x, n, n);
  substitute(job, given_triangle(job, job->lower), x, n, n);
  mirror_lower(x, n);
  return true;
}

/* P A = L U with partial pivoting, into `work`; step i swaps rows i and pivots[i]. Returns the determinant of P. */
static real factor_lu(const MatrixJob *job) {
  int64_t n = job->rows;
  real *a = job->work, sign = 1;
  memcpy(a, job->in[0], (size_t)(n * n) * sizeof(real));
  for (int64_t top = 0; top < n; top += FACTOR_BLOCK) {
    int64_t end = MIN(top + FACTOR_BLOCK, n);
    for (int64_t i = top; i < end; i++) {
      real *pivot = a + i * n + i;
      job->pivots[i] = i + position_of_largest(pivot, n - i, n);
      if (job->pivots[i] != i) sign = -sign;
      swap_rows(a + i * n, a + job->pivots[i] * n, n);
      for (int64_t below = 1; *pivot != 0 && below < n - i; below++) {
        real *row = pivot + below * n;
        *row /= *pivot;
        add_multiple(row + 1, -*row, pivot + 1, end - i - 1);
      }
    }
    if (end == n) break;
    Matrix panel = matrix_at(a + top * n + top, n, false);
    substitute(job, (Triangular){panel, end - top, .lower = true, .unit_diagonal = true}, a + top * n + end, n - end,
               n);
    subtract_product(job, a + end * n + end, corner(panel, end - top, 0), a + top * n + end, n, n - end, n - end,
                     end - top);
  }
  return sign;
}

static bool inverse(const MatrixJob *job) {
  int64_t n = job->rows;
  real *x = job->out[0];
  factor_lu(job);
  if (has_zero_on_diagonal(job->work, n)) {
    fill_row(x, (real)NAN, n * n);
    return false;
  }
  set_identity(x, n, n);
  for (int64_t i = 0; i < n; i++) swap_rows(x + i * n, x + job->pivots[i] * n, n);
  substitute(job, (Triangular){matrix_at(job->work, n, false), n, .lower = true, .unit_diagonal = true}, x, n, n);
  substitute(job, (Triangular){matrix_at(job->work, n, false), n, .lower = false}, x, n, n);
  return true;
}

/* The determinant is the result times 2^exponent, so that no partial product overflows. */
static double scaled_determinant(const MatrixJob *job, int *exponent) {
  double fraction = factor_lu(job);
  *exponent = 0;
  for (int64_t i = 0; i < job->rows; i++) {
    int shift = 0;
    fraction = frexp(fraction * ((const real *)job->work)[i * job->rows + i], &shift);
    *exponent += shift;
  }
  return fraction == 0 ? 0 : fraction;
}

static bool determinant(const MatrixJob *job) {
  int exponent;
  double fraction = scaled_determinant(job, &exponent);
  *(real *)job->out[0] = (real)ldexp(fraction, exponent);
  return true;
}

static bool log_determinant(const MatrixJob *job) {
  int exponent;
  double fraction = scaled_determinant(job, &exponent);
  *(real *)job->out[0] = (real)(fraction > 0 ? 1 : fraction < 0 ? -1 : fraction);
  *(real *)job->out[1] = (real)(log(fabs(fraction)) + exponent * M_LN2);
  return true;
}

/* Back substitution with entry (i, j) of the inverse multiplied by pivots i to j, which leaves no division. The other
 * pivots join at the end. */
static void adjugate_of_upper(const real *u, real *x, int64_t n) {
  set_identity(x, n, n);
  for (int64_t i = n - 1; i >= 0; i--) {
    real between = 1;
    for (int64_t k = i + 1; k < n; k++) {
      add_multiple(x + i * n + k, -u[i * n + k] * between, x + k * n + k, n - k);
      between *= u[k * n + k];
    }
  }
  real before = 1;
  for (int64_t i = 0; i < n; i++) {
    real outside = before;
    for (int64_t j = n - 1; j >= i; j--) {
      x[i * n + j] *= outside;
      outside *= u[j * n + j];
    }
    before *= u[i * n + i];
  }
}

/* The cofactors of A are det(P) P^T L^-T adj(U)^T, whether or not it is singular. */
static bool cofactors(const MatrixJob *job) {
  int64_t n = job->rows;
  real *x = job->out[0], sign = factor_lu(job);
  adjugate_of_upper(job->work, x, n);
  transpose_square(x, n);
  substitute(job, (Triangular){matrix_at(job->work, n, true), n, .unit_diagonal = true}, x, n, n);
  for (int64_t i = n - 1; i >= 0; i--) swap_rows(x + i * n, x + job->pivots[i] * n, n);
  scale_row(x, sign, n * n);
  return true;
}

const EliminationKernels KERNELS(elimination) = {solve,       cholesky,        cholesky_inverse, inverse,
                                                 determinant, log_determinant, cofactors,        cholesky_gradient};
