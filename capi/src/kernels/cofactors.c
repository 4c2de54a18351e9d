/* Row and column operations turn `a` into a diagonal matrix and change its determinant only in sign. At a diagonal
 * matrix the Hessian is a table of products. So `g` goes through the same operations, then through that table, and then
 * back through the operations' transposes. Each pivot is the largest entry left, so no multiplier exceeds 1. */
#include "kernels/cofactors.h"

#include <math.h>

static void swap_entries(double *x, double *y, int64_t count, int64_t stride) {
  for (int64_t i = 0; i < count * stride; i += stride) {
    double first = x[i];
    x[i] = y[i];
    y[i] = first;
  }
}

/* Swaps row k with row to[0] and column k with column to[1], in the part of `x` from (from, from) on. */
static void swap_lines(double *x, int64_t n, int64_t from, int64_t k, const int64_t *to) {
  swap_entries(x + k * n + from, x + to[0] * n + from, n - from, 1);
  swap_entries(x + from * n + k, x + from * n + to[1], n - from, n);
}

static void subtract_multiple(double *y, double factor, const double *x, int64_t count) {
  for (int64_t i = 0; i < count; i++) y[i] -= factor * x[i];
}

static void find_pivot(const double *a, int64_t n, int64_t k, int64_t *at) {
  double largest = -1;
  at[0] = at[1] = k;
  for (int64_t i = k; i < n; i++)
    for (int64_t j = k; j < n; j++)
      if (fabs(a[i * n + j]) > largest) largest = fabs(a[i * n + j]), at[0] = i, at[1] = j;
}

/* Clears row and column k of `a`, and keeps the multipliers in their place. After a pivot of 0, all that is left is 0.
 */
static void eliminate(double *a, double *g, int64_t n, int64_t k) {
  double *row = a + k * n, pivot = row[k] == 0 ? 1 : row[k];
  int64_t next = k + 1;
  for (int64_t i = next; i < n; i++) {
    double multiplier = a[i * n + k] /= pivot;
    subtract_multiple(a + i * n + next, multiplier, row + next, n - next);
    subtract_multiple(g + i * n, multiplier, g + k * n, n);
  }
  for (int64_t j = next; j < n; j++) row[j] /= pivot;
  for (int64_t i = 0; i < n; i++) subtract_multiple(g + i * n + next, g[i * n + k], row + next, n - next);
}

static void eliminate_transposed(const double *a, double *g, int64_t n, int64_t k) {
  for (int64_t i = 0; i < n; i++) {
    double sum = 0;
    for (int64_t j = k + 1; j < n; j++) sum += g[i * n + j] * a[k * n + j];
    g[i * n + k] -= sum;
  }
  for (int64_t i = k + 1; i < n; i++) subtract_multiple(g + k * n, a[i * n + k], g + i * n, n);
}

/* With p the product of the diagonal of `a` without entries i and j, entry (i, j) becomes -p g[j][i], and entry (i, i)
 * the sum over j of p g[j][j]. `after` and `diagonal` are scratch for n numbers. */
static void apply_diagonal_hessian(const double *a, double *g, int64_t n, double sign, double *after,
                                   double *diagonal) {
  for (int64_t j = n - 1; j >= 0; j--) {
    after[j] = j == n - 1 ? 1 : after[j + 1] * a[(j + 1) * (n + 1)];
    diagonal[j] = g[j * (n + 1)];
    g[j * (n + 1)] = 0;
  }
  double before = sign;
  for (int64_t i = 0; i < n; before *= a[i * (n + 1)], i++) {
    double up_to_j = before;
    for (int64_t j = i + 1; j < n; up_to_j *= a[j * (n + 1)], j++) {
      double p = up_to_j * after[j], upper = g[i * n + j];
      g[i * n + j] = -p * g[j * n + i];
      g[j * n + i] = -p * upper;
      g[i * (n + 1)] += p * diagonal[j];
      g[j * (n + 1)] += p * diagonal[i];
    }
  }
}

void differentiate_cofactors(double *a, double *g, int64_t n, int64_t *swaps, double *work) {
  double sign = 1;
  for (int64_t k = 0; k < n; k++) {
    int64_t *pivot = swaps + 2 * k;
    find_pivot(a, n, k, pivot);
    swap_lines(a, n, k, k, pivot);
    swap_lines(g, n, 0, k, pivot);
    if ((pivot[0] != k) != (pivot[1] != k)) sign = -sign;
    eliminate(a, g, n, k);
  }
  apply_diagonal_hessian(a, g, n, sign, work, work + n);
  for (int64_t k = n - 1; k >= 0; k--) {
    eliminate_transposed(a, g, n, k);
    swap_lines(g, n, 0, k, swaps + 2 * k);
  }
}
