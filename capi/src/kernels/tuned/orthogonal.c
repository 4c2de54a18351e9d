/* Factorisations by Householder reflections and plane rotations, all applied to contiguous rows. */
#include <float.h>
#include <math.h>

#include "kernels/linalg.h"
#include "kernels/tuned/rows.h"

enum { MAX_STEPS_PER_EIGENVALUE = 60 };

static real dot(const real *a, const real *b, int64_t count) {
  vreal even = {0}, odd = {0};
  int64_t i = 0;
  for (; i + 2 * LANES <= count; i += 2 * LANES) {
    even += vload(a + i) * vload(b + i);
    odd += vload(a + i + LANES) * vload(b + i + LANES);
  }
  real sum = 0;
  even += odd;
  for (int lane = 0; i > 0 && lane < LANES; lane++) sum += even[lane];
  for (; i < count; i++) sum += a[i] * b[i];
  return sum;
}

static real largest_magnitude(const real *x, int64_t count) {
  return count > 0 ? magnitude(x[position_of_largest(x, count, 1)]) : 0;
}

/* I - weight v v^T takes a row to (image, 0, ..., 0). */
typedef struct {
  double weight, image;
} Reflection;

/* Overwrites the row with v, which starts with 1. The image's sign is opposite to the first element's, which avoids
 * cancellation; a row that has its form already is not reflected. */
static Reflection make_reflection(real *row, int64_t count) {
  real scale = largest_magnitude(row, count);
  bool has_form = largest_magnitude(row + 1, count - 1) == 0;
  if (!has_form) divide_row(row, scale, count); /* keeps v accurate when the row is huge or subnormal */
  double first = row[0], squares = 0;
  row[0] = 1;
  if (has_form) return (Reflection){0, first};
  for (int64_t i = 1; i < count; i++) squares += (double)row[i] * row[i];
  double image = -copysign(sqrt(first * first + squares), first);
  divide_row(row + 1, (real)(first - image), count - 1);
  return (Reflection){(image - first) / image, image * scale};
}

static void reflect_rows(real *rows, int64_t count, int64_t stride, const real *v, int64_t length, double weight) {
  for (int64_t i = 0; i < count; i++)
    add_multiple(rows + i * stride, (real)-weight * dot(rows + i * stride, v, length), v, length);
}

/* The first rows of the product of the reflections, whose vectors start `shift` right of the diagonal of `work`. */
static void multiply_reflections(const MatrixJob *job, const Reflection *reflections, int64_t shift) {
  int64_t n = job->columns;
  real *q = job->out[0];
  set_identity(q, job->rows, n);
  for (int64_t at = job->rows - 1; at >= shift; at--)
    reflect_rows(q + at * n + at, job->rows - at, n, (const real *)job->work + (at - shift) * n + at, n - at,
                 reflections[at - shift].weight);
}

static bool lq(const MatrixJob *job) {
  int64_t m = job->rows, n = job->columns;
  real *a = job->work, *l = job->out[1];
  Reflection *reflections = job->panel;
  memcpy(a, job->in[0], (size_t)(m * n) * sizeof(real));
  for (int64_t i = 0; i < m; i++) {
    real *v = a + i * n + i;
    reflections[i] = make_reflection(v, n - i);
    if (i + 1 < m) reflect_rows(v + n, m - i - 1, n, v, n - i, reflections[i].weight);
    for (int64_t j = 0; j < m; j++) l[i * m + j] = j < i ? a[i * n + j] : j == i ? (real)reflections[i].image : 0;
  }
  multiply_reflections(job, reflections, 0);
  return true;
}

/* Reflects a symmetric matrix from both sides, as one update of rank two. `w` is scratch. */
static void reflect_symmetric(real *a, int64_t n, int64_t stride, const real *v, real weight, real *w) {
  for (int64_t i = 0; i < n; i++) w[i] = weight * dot(a + i * stride, v, n);
  add_multiple(w, -weight / 2 * dot(w, v, n), v, n);
  for (int64_t i = 0; i < n; i++) {
    real *row = a + i * stride, vi = v[i], wi = w[i];
    INDEPENDENT_ITERATIONS
    for (int64_t j = 0; j < n; j++) row[j] -= vi * w[j] + wi * v[j];
  }
}

/* The matrix in the basis of the rows of `vectors`. beside[i] joins rows i and i + 1. */
typedef struct {
  int64_t size;
  double *diagonal, *beside;
  real *vectors;
} Tridiagonal;

static Tridiagonal tridiagonalize(const MatrixJob *job) {
  int64_t n = job->rows;
  real *a = job->work;
  Reflection *reflections = job->panel;
  double *numbers = (double *)(reflections + n);
  Tridiagonal t = {n, numbers, numbers + n, job->out[0]};
  for (int64_t i = 0; i + 1 < n; i++) {
    real *v = a + i * n + i + 1;
    reflections[i] = make_reflection(v, n - i - 1);
    t.beside[i] = reflections[i].image;
    reflect_symmetric(v + n, n - i - 1, n, v, (real)reflections[i].weight, job->out[1]);
  }
  for (int64_t i = 0; i < n; i++) t.diagonal[i] = a[i * n + i];
  multiply_reflections(job, reflections, 1);
  return t;
}

static void rotate_rows(real *restrict a, real *restrict b, real cosine, real sine, int64_t count) {
  for (int64_t i = 0; i < count; i++) {
    real x = a[i], y = b[i];
    a[i] = cosine * x + sine * y;
    b[i] = cosine * y - sine * x;
  }
}

/* One implicit QL step with Wilkinson's shift: chases a bulge from row `last` up to row `first`. */
static void ql_step(const Tridiagonal *t, int64_t first, int64_t last) {
  double *d = t->diagonal, *e = t->beside, half_gap = (d[first + 1] - d[first]) / 2;
  double shift = d[first] - e[first] * e[first] / (half_gap + copysign(hypot(half_gap, e[first]), half_gap));
  double kept = d[last] - shift, bulge = e[last - 1];
  for (int64_t k = last; k > first; k--) {
    double length = sqrt(kept * kept + bulge * bulge);
    double cosine = length > 0 ? kept / length : 1, sine = length > 0 ? bulge / length : 0;
    double mixed = sine * (d[k - 1] - d[k]) + 2 * cosine * e[k - 1];
    if (k < last) e[k] = length;
    d[k] += sine * mixed;
    d[k - 1] -= sine * mixed;
    kept = e[k - 1] = cosine * mixed - e[k - 1];
    if (k - 1 > first) {
      bulge = sine * e[k - 2];
      e[k - 2] *= cosine;
    }
    rotate_rows(t->vectors + k * t->size, t->vectors + (k - 1) * t->size, (real)cosine, (real)sine, t->size);
  }
}

/* The matrix was scaled so that its largest entry is 1, which gives the test a floor. */
static bool is_negligible(const Tridiagonal *t, int64_t i) {
  double epsilon = REAL_BITS == 32 ? FLT_EPSILON : DBL_EPSILON;
  return fabs(t->beside[i]) <= epsilon / 2 * (fabs(t->diagonal[i]) + fabs(t->diagonal[i + 1]) + epsilon);
}

static bool diagonalize(const Tridiagonal *t) {
  int64_t steps_left = MAX_STEPS_PER_EIGENVALUE * t->size;
  for (int64_t first = 0; first < t->size && steps_left > 0;) {
    int64_t last = first;
    while (last + 1 < t->size && !is_negligible(t, last)) last++;
    if (last == first) {
      first++;
    } else {
      ql_step(t, first, last);
      steps_left--;
    }
  }
  return steps_left > 0;
}

static bool eigen(const MatrixJob *job) {
  int64_t n = job->rows;
  const real *given = job->in[0];
  real *a = job->work, *vectors = job->out[0], *values = job->out[1];
  for (int64_t i = 0; i < n; i++)
    for (int64_t j = 0; j <= i; j++) a[i * n + j] = a[j * n + i] = given[i * n + j];
  real scale = largest_magnitude(a, n * n);
  if (!isfinite(scale)) {
    fill_row(vectors, (real)NAN, n * n);
    fill_row(values, (real)NAN, n);
    return true;
  }
  if (scale > 0) divide_row(a, scale, n * n);
  Tridiagonal t = tridiagonalize(job);
  if (!diagonalize(&t)) return false;
  for (int64_t i = 0; i < n; i++) {
    int64_t least = i;
    for (int64_t j = i + 1; j < n; j++)
      if (t.diagonal[j] < t.diagonal[least]) least = j;
    values[i] = (real)(t.diagonal[least] * scale);
    t.diagonal[least] = t.diagonal[i];
    real *vector = vectors + i * n;
    swap_rows(vector, vectors + least * n, n);
    if (vector[position_of_largest(vector, n, 1)] < 0) scale_row(vector, -1, n);
  }
  return true;
}

/* The matrix is left^T B right, where B has `diagonal`, and beside[i] below diagonal[i]. `left` is square. */
typedef struct {
  int64_t size, columns;
  double *diagonal, *beside;
  real *left, *right;
} Bidiagonal;

/* Reflects each column of `count` rows. `w` is scratch for one row. */
static void reflect_columns(real *rows, int64_t count, int64_t stride, int64_t width, const real *v, double weight,
                            real *w) {
  fill_row(w, 0, width);
  for (int64_t i = 0; i < count; i++) add_multiple(w, v[i], rows + i * stride, width);
  for (int64_t i = 0; i < count; i++) add_multiple(rows + i * stride, (real)-weight * v[i], w, width);
}

/* Until the outputs are due, the values hold one column and the right vectors are scratch. */
static Bidiagonal bidiagonalize(const MatrixJob *job) {
  int64_t m = job->rows, n = job->columns;
  real *a = job->work, *column = job->out[1];
  Reflection *reflections = job->panel;
  double *numbers = (double *)(reflections + m);
  Bidiagonal b = {m, n, numbers, numbers + m, job->out[0], job->out[2]};
  set_identity(b.left, m, m);
  for (int64_t i = 0; i < m; i++) {
    real *v = a + i * n + i;
    int64_t below = m - i - 1;
    reflections[i] = make_reflection(v, n - i);
    b.diagonal[i] = reflections[i].image;
    if (below == 0) break;
    reflect_rows(v + n, below, n, v, n - i, reflections[i].weight);
    for (int64_t k = 0; k < below; k++) column[k] = v[(k + 1) * n];
    Reflection down = make_reflection(column, below);
    b.beside[i] = down.image;
    reflect_columns(v + n + 1, below, n, n - i - 1, column, down.weight, b.right);
    reflect_columns(b.left + (i + 1) * m, below, m, m, column, down.weight, b.right);
  }
  MatrixJob right = *job;
  right.out[0] = b.right;
  multiply_reflections(&right, reflections, 0);
  return b;
}

/* Takes (kept, removed) to (length, 0). */
typedef struct {
  double cosine, sine, length;
} Rotation;

/* Makes that rotation, and applies it to rows `i` and `j` of `vectors`. */
static Rotation rotate_away(double kept, double removed, real *vectors, int64_t width, int64_t i, int64_t j) {
  double length = hypot(kept, removed);
  Rotation r = {length > 0 ? kept / length : 1, length > 0 ? removed / length : 0, length};
  rotate_rows(vectors + i * width, vectors + j * width, (real)r.cosine, (real)r.sine, width);
  return r;
}

/* One step of Golub and Kahan's (1965): an implicit QR step on B B^T, with Wilkinson's shift. */
static void golub_kahan_step(const Bidiagonal *b, int64_t first, int64_t last) {
  double *d = b->diagonal, *e = b->beside, above = last - 1 > first ? e[last - 2] : 0;
  double corner = d[last] * d[last] + e[last - 1] * e[last - 1], joint = d[last - 1] * e[last - 1];
  double half_gap = (d[last - 1] * d[last - 1] + above * above - corner) / 2;
  double shift = corner - joint * joint / (half_gap + copysign(hypot(half_gap, joint), half_gap));
  double kept = d[first] * d[first] - shift, bulge = d[first] * e[first];
  for (int64_t k = first; k < last; k++) {
    Rotation l = rotate_away(kept, bulge, b->left, b->size, k, k + 1);
    if (k > first) e[k - 1] = l.length;
    double beside = l.cosine * e[k] - l.sine * d[k], next = l.cosine * d[k + 1];
    Rotation r = rotate_away(l.cosine * d[k] + l.sine * e[k], l.sine * d[k + 1], b->right, b->columns, k, k + 1);
    d[k] = r.length;
    d[k + 1] = r.cosine * next - r.sine * beside;
    kept = e[k] = r.cosine * beside + r.sine * next;
    if (k + 1 == last) break;
    bulge = r.sine * e[k + 1];
    e[k + 1] *= r.cosine;
  }
}

/* A zero on the diagonal would stall those steps. Rotating its neighbour away splits the matrix there. */
static void split_at_zero(const Bidiagonal *b, int64_t zero, int64_t last) {
  double bulge = b->beside[zero];
  b->diagonal[zero] = b->beside[zero] = 0;
  for (int64_t k = zero + 1; k <= last; k++) {
    Rotation r = rotate_away(b->diagonal[k], bulge, b->right, b->columns, k, zero);
    b->diagonal[k] = r.length;
    if (k == last) break;
    bulge = -r.sine * b->beside[k];
    b->beside[k] *= r.cosine;
  }
}

/* The matrix was scaled so that its largest entry is 1, so an entry below DBL_EPSILON is rounding error. */
static bool diagonalize_bidiagonal(const Bidiagonal *b) {
  const Tridiagonal entries = {b->size, b->diagonal, b->beside, NULL};
  int64_t steps_left = MAX_STEPS_PER_EIGENVALUE * b->size;
  for (int64_t last = b->size - 1; last > 0 && steps_left > 0; steps_left--) {
    int64_t first = last;
    while (first > 0 && !is_negligible(&entries, first - 1)) first--;
    if (first > 0) b->beside[first - 1] = 0;
    int64_t zero = first;
    while (zero < last && fabs(b->diagonal[zero]) > DBL_EPSILON) zero++;
    if (first == last)
      last--;
    else if (zero < last)
      split_at_zero(b, zero, last);
    else
      golub_kahan_step(b, first, last);
  }
  return steps_left > 0;
}

static bool svd(const MatrixJob *job) {
  int64_t m = job->rows, n = job->columns;
  real *values = job->out[1], scale = largest_magnitude(job->in[0], m * n);
  if (!isfinite(scale)) {
    fill_row(job->out[0], (real)NAN, m * m);
    fill_row(values, (real)NAN, m);
    fill_row(job->out[2], (real)NAN, m * n);
    return true;
  }
  memcpy(job->work, job->in[0], (size_t)(m * n) * sizeof(real));
  if (scale > 0) divide_row(job->work, scale, m * n);
  Bidiagonal b = bidiagonalize(job);
  if (!diagonalize_bidiagonal(&b)) return false;
  for (int64_t i = 0; i < m; i++) {
    int64_t most = i;
    for (int64_t j = i + 1; j < m; j++)
      if (fabs(b.diagonal[j]) > fabs(b.diagonal[most])) most = j;
    real *left = b.left + i * m, *right = b.right + i * n;
    swap_rows(left, b.left + most * m, m);
    swap_rows(right, b.right + most * n, n);
    bool flips = left[position_of_largest(left, m, 1)] < 0;
    if (flips) scale_row(left, -1, m);
    if (flips != (b.diagonal[most] < 0)) scale_row(right, -1, n);
    values[i] = (real)(fabs(b.diagonal[most]) * scale);
    b.diagonal[most] = b.diagonal[i];
  }
  return true;
}

const OrthogonalKernels KERNELS(orthogonal) = {lq, eigen, svd};
