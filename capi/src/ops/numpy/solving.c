/* Inverses, powers and systems of linear equations. */
#include <float.h>
#include <math.h>

#include "ops/array/reshape.h"
#include "ops/array/transpose.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/elementwise/comparison.h"
#include "ops/linalg/factors.h"
#include "ops/linalg/svd.h"
#include "ops/numpy/axes.h"
#include "ops/numpy/matrix_checks.h"
#include "ops/numpy/operator.h"
#include "ops/numpy/products.h"
#include "ops/primitive/broadcast.h"
#include "ops/primitive/copy.h"
#include "ops/primitive/range.h"

typedef struct {
  int64_t ind, n;
  Shape a_axes;
  double rcond;
  bool hermitian;
} SolveAttrs;
#define HERMITIAN_ATTR ATTR(SolveAttrs, hermitian, BOOL, "False", "The matrices are symmetric; this changes nothing.")
static ATTRS(tensorinv_attrs, SolveAttrs, ATTR(SolveAttrs, ind, INT, "2", "How many first axes make the rows."));
static ATTRS(tensorsolve_attrs, SolveAttrs,
             ATTR(SolveAttrs, a_axes, TUPLE, "()", "Axes of a to move to its end first."));
static ATTRS(power_attrs, SolveAttrs, ATTR(SolveAttrs, n, INT, REQUIRED, "The exponent."));
static ATTRS(pinv_attrs, SolveAttrs, HERMITIAN_ATTR);
static ATTRS(scalar_rcond_attrs, SolveAttrs,
             ATTR(SolveAttrs, rcond, FLOAT, "1e-15", "Singular values up to this times the largest count as 0."),
             HERMITIAN_ATTR);

static ATTRS(lstsq_attrs, SolveAttrs,
             ATTR(SolveAttrs, rcond, OPTIONAL_FLOAT, "None",
                  "Singular values up to this times the largest count as 0. None is the level of rounding error."));

static const SolveAttrs *attrs_of(const Call *c) { return c->attrs; }

static Val inv(const Call *c) { return expect_square(c->in[0]) ? Inverse(c->in[0]) : c->in[0]; }

/* The inverse alone leaves a residual that grows with the condition number. Solving for the residual removes it. */
static Val Solve(Val a, Val b) {
  Val inverse = Inverse(a), x = BroadcastMatmul(inverse, b);
  return Add(x, BroadcastMatmul(inverse, Sub(b, BroadcastMatmul(a, x))));
}

/* NumPy 2 reads `b` as a vector only if it has one axis. MXNet also reads it as a batch of vectors if it has one axis
 * fewer than `a`. */
static Val solve(const Call *c) {
  Val a = c->in[0], b = c->in[1];
  if (!expect_square(a) || !require_rank(c, 1, 1, MAX_DIMS)) return a;
  bool vectors = ndim_of(b) == 1 || (rules_of(c) == MXNET_RULES && ndim_of(b) == ndim_of(a) - 1);
  if (!REQUIRE(c->scope, dim_of(b, vectors ? -1 : -2) == dim_of(a, -1), "b: expected %lld rows, as a has, got shape %s",
               (long long)dim_of(a, -1), shape_text(shape_of(b)).text))
    return a;
  return vectors ? Squeeze(Solve(a, ExpandDims(b, -1)), -1) : Solve(a, b);
}

/* `a` as a square matrix, whose columns are its axes from `split` on. Sets `columns` to their sizes. */
static Val as_square(Val a, int split, Shape *columns) {
  *columns = *shape_of(a);
  for (int axis = 0; axis < split; axis++) shape_remove(columns, 0);
  int64_t rows = shape_product(shape_of(a), 0, split);
  if (rows != shape_size(columns))
    fail_as(a.scope, "LinAlgError",
            "a: expected as many elements along the first %d axes as along the others, got shape %s", split,
            shape_text(shape_of(a)).text);
  return Reshape(a, &SHAPE(rows, rows));
}

static Val tensorinv(const Call *c) {
  Val a = c->in[0];
  int64_t ind = attrs_of(c)->ind;
  if (!REQUIRE(c->scope, ind > 0, "ind: expected 1 or more, got %lld", (long long)ind)) return a;
  int split = (int)MIN(ind, ndim_of(a));
  Shape shape;
  Val inverse = Inverse(as_square(a, split, &shape));
  for (int axis = 0; axis < split; axis++) shape_append(c->scope, &shape, dim_of(a, axis));
  return Reshape(inverse, &shape);
}

static Val tensorsolve(const Call *c) {
  Val a = c->in[0], b = c->in[1];
  const Shape *last = &attrs_of(c)->a_axes;
  int ndim = ndim_of(a);
  if (last->ndim > 0) {
    Axes moved = numpy_axes(c->scope, last, ndim);
    Shape order = SCALAR_SHAPE;
    for (int axis = 0; axis < ndim; axis++)
      if (!has_axis(moved, axis)) shape_append(c->scope, &order, axis);
    for (int i = 0; i < last->ndim; i++) shape_append(c->scope, &order, last->dim[i]);
    a = Transpose(a, &order);
  }
  /* NumPy's answer has the shape a.shape[b.ndim - a.ndim:], by Python's rules for such a slice. */
  int start = ndim_of(b) - ndim, split = start < 0 ? ndim_of(b) : MIN(start, ndim);
  Shape shape;
  if (c->scope->failed) return a;
  Val square = as_square(a, split, &shape);
  return Reshape(Solve(square, Reshape(b, &SHAPE(dim_of(square, 0), 1))), &shape);
}

static DType power_dtype(const void *attrs, Rules rules, DType dtype) {
  return ((const SolveAttrs *)attrs)->n < 0 && !dtype_is_float(dtype) ? default_float(rules) : dtype;
}

static Val matrix_power(const Call *c) {
  Val a = c->in[0], result = NO_VAL;
  int64_t n = attrs_of(c)->n;
  if (!expect_square(a)) return a;
  if (n == 0) {
    Val places = Arange(c->scope, dim_of(a, -1), INT64);
    return Tie(BroadcastTo(Cast(Equal(ExpandDims(places, 1), places), dtype_of(a)), shape_of(a)), a);
  }
  if (n < 0) a = Inverse(a), n = -n;
  for (; n > 0; n /= 2) {
    if (n % 2) result = present(result) ? Cast(BroadcastMatmul(result, a), dtype_of(a)) : a;
    if (n > 1) a = Cast(BroadcastMatmul(a, a), dtype_of(a));
  }
  return result;
}

static Val per_matrix(Val tolerance, Val a) { return ExpandDims(Cast(tolerance, dtype_of(a)), -1); }

static Val pinv(const Call *c) {
  Val a = c->in[0];
  return expect_matrices(a) ? PseudoInverse(a, c->num_in > 1 ? per_matrix(c->in[1], a) : Like(a, attrs_of(c)->rcond))
                            : a;
}

static Val count_true(Val truths) { return Squeeze(Sum(Cast(Detach(truths), INT64), last_axis(truths)), -1); }

static Val matrix_rank(const Call *c) {
  Val a = Detach(c->in[0]);
  if (!expect_matrices(a)) return a;
  Val values = FactorSvd(a).values;
  return count_true(And(AboveCutoff(values, per_matrix(c->in[1], a)), Greater(values, per_matrix(c->in[2], a))));
}

/* As in NumPy, a negative `rcond` stands for the dtype's precision. */
static double lstsq_cutoff(Val a, double rcond) {
  double precision = dtype_of(a) == FLOAT64 ? DBL_EPSILON : dtype_of(a) == FLOAT32 ? FLT_EPSILON : 0x1p-10;
  return isnan(rcond) ? precision * (double)MAX(dim_of(a, 0), dim_of(a, 1)) : rcond < 0 ? precision : rcond;
}

static Val lstsq(const Call *c) {
  Val a = c->in[0], b = c->in[1];
  if (ndim_of(a) != 2 || ndim_of(b) < 1 || ndim_of(b) > 2 || dim_of(a, 0) != dim_of(b, 0)) {
    fail_as(c->scope, "LinAlgError", "expected a matrix, and a b with as many rows, got shapes %s and %s",
            shape_text(shape_of(a)).text, shape_text(shape_of(b)).text);
    return a;
  }
  Val rcond = Like(a, lstsq_cutoff(a, attrs_of(c)->rcond)), columns = ndim_of(b) == 1 ? ExpandDims(b, 1) : b;
  Val x = BroadcastMatmul(PseudoInverse(a, rcond), columns), values = FactorSvd(a).values;
  c->out[1] = Squeeze(SquareSum(Sub(columns, BroadcastMatmul(a, x)), AXIS(0)), 0);
  c->out[2] = count_true(AboveCutoff(values, rcond));
  c->out[3] = values;
  return ndim_of(b) == 1 ? Squeeze(x, 1) : x;
}

/* clang-format off */
OPERATORS(numpy_solving,
  TWINS(inv, "_npi_inv", "A", NULL, inv, DEFAULT_FLOAT, DOC("The inverse of each square matrix.")),
  TWINS(solve, "_npi_solve", "A,B", NULL, solve, DEFAULT_FLOAT, DOC("The solution of A X = B, for each square A.")),
  TWINS(tensorinv, "_npi_tensorinv", "a", &tensorinv_attrs, tensorinv, DEFAULT_FLOAT,
        DOC("The inverse under tensordot.")),
  TWINS(tensorsolve, "_npi_tensorsolve", "a,b", &tensorsolve_attrs, tensorsolve, DEFAULT_FLOAT,
        DOC("The x for which tensordot(a, x, x.ndim) is b.")),
  NUMPY_ONLY(matrix_power, "A", &power_attrs, matrix_power, ANY_TYPE, .own_dtype = power_dtype,
             DOC("Each square matrix to a whole power.")),
  TWINS(pinv, "_npi_pinv", "A,rcond", &pinv_attrs, pinv, DEFAULT_FLOAT, .unpromoted = AT(1),
        DOC("The pseudo-inverse of each matrix. Singular values up to rcond times the largest count as 0.")),
  MXNET_ONLY("_npi_pinv_scalar_rcond", "A", &scalar_rcond_attrs, pinv, DEFAULT_FLOAT,
             DOC("The pseudo-inverse of each matrix.")),
  NUMPY_ONLY(lstsq, "a,b", &lstsq_attrs, lstsq, DEFAULT_FLOAT, .op.outputs = "x,residuals,rank,values",
             .index_outputs = AT(2),
             DOC("The least-squares solution of a x = b, each column's sum of squared residuals, and a's rank and "
                 "singular values.")),
  NUMPY_ONLY(matrix_rank, "A,rtol,tol", NULL, matrix_rank, DEFAULT_FLOAT, .unpromoted = AT(1) | AT(2),
             .index_outputs = AT(0), DOC("How many singular values exceed both tol, and rtol times the largest.")));
/* clang-format on */
