/* Reductions that are built on the plain ones: norms, moments and checks for overflow. */
#include <float.h>
#include <math.h>

#include "dispatch/registry.h"
#include "kernels/convert.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/elementwise/comparison.h"
#include "ops/elementwise/power.h"
#include "ops/elementwise/rounding.h"
#include "ops/elementwise/where.h"
#include "ops/primitive/copy.h"
#include "ops/primitive/reduction.h"

/* ---- norm ---- */

/* Whether no square can have overflowed, and none that underflowed can have mattered. */
static bool squares_were_in_range(Val sums) {
  double lowest = dtype_of(sums) == FLOAT32 ? FLT_MIN / FLT_EPSILON : DBL_MIN / DBL_EPSILON;
  Axes all = all_axes(sums);
  Val smallest = Min(sums, all), largest = Max(sums, all);
  return !sums.scope->failed && read_element(data_of(smallest), dtype_of(sums), 0) >= lowest &&
         isfinite(read_element(data_of(largest), dtype_of(sums), 0));
}

/* It looks at values, so it is a kernel, though one made of operators on a constant. */
static void euclidean_kernel(const Call *c) {
  Val x = alias_of(c->in[0]);
  Axes axes = chosen_axes(c->scope, c->attrs, ndim_of(x));
  Val squares = SquareSum(x, axes);
  if (size_of(x) == 0 || squares_were_in_range(squares)) {
    copy_values(c->out[0], Sqrt(squares));
    return;
  }
  Val largest = Max(Abs(x), axes), unit = Where(And(largest, IsFinite(largest)), largest, Like(x, 1));
  copy_values(c->out[0], Mul(unit, Sqrt(SquareSum(Div(x, unit), axes))));
}

/* Dividing by infinity where the norm is 0 makes every order 0 there. */
static void euclidean_vjp(const Backward *b) {
  Val norm = with_reduced_axes(b, b->out[0]);
  b->in_grad[0] = Mul(Div(b->in[0], Where(norm, norm, Like(norm, INFINITY))), with_reduced_axes(b, b->out_grad[0]));
}

static const Op op_euclidean_norm = {"_euclidean_norm",
                                     .attrs = &reduce_attrs,
                                     .inputs = "data",
                                     .shape = shape_reduced,
                                     .kernel = euclidean_kernel,
                                     .vjp = euclidean_vjp,
                                     .batch = batch_reduction,
                                     .saves = {AT(0), AT(0)},
                                     .doc = "The root of the sum of squares, even if those are out of range."};

typedef struct {
  int64_t ord;
  Shape axis;
  DType out_dtype;
  bool keepdims;
} NormAttrs;
static ATTRS(norm_attrs, NormAttrs, ATTR(NormAttrs, ord, INT, "2", "1 sums absolute values; 2 is the Euclidean norm."),
             ATTR(NormAttrs, axis, TUPLE, "None", "The axes to reduce; None for all of them."),
             ATTR(NormAttrs, out_dtype, DTYPE, "None", "The type of the result; None is the input's."),
             ATTR(NormAttrs, keepdims, BOOL, "False", "Keep the reduced axes, with size 1."));

static void norm_body(const Call *c) {
  const NormAttrs *attrs = c->attrs;
  if (!REQUIRE(c->scope, attrs->ord == 1 || attrs->ord == 2, "ord: expected 1 or 2, got %lld", (long long)attrs->ord))
    return;
  Val x = c->in[0];
  DType result = dtype_from_attr(c->op, attrs, dtype_of(x), 0);
  bool fits_float32 = accumulator_dtype(dtype_of(x)) == FLOAT32 && accumulator_dtype(result) == FLOAT32;
  x = Cast(x, fits_float32 ? FLOAT32 : FLOAT64);
  ReduceAttrs reduce = {attrs->axis, .keepdims = attrs->keepdims};
  Axes axes = chosen_axes(c->scope, &reduce, ndim_of(x));
  Shape shape = classic_reduced_shape(shape_of(x), axes, attrs->keepdims);
  c->out[0] =
      Cast(attrs->ord == 1 ? Reshape(Sum(Abs(x), axes), &shape) : APPLY(&op_euclidean_norm, &reduce, x), result);
}

static const Op op_norm = {"norm",
                           "_sparse_norm",
                           .attrs = &norm_attrs,
                           .inputs = "data",
                           .dtypes.output = dtype_from_attr,
                           .body = norm_body,
                           .doc = "The L1 or L2 norm over the given axes. Its gradient at 0 is 0."};

/* ---- moments ---- */

static ATTRS(moments_attrs, ReduceAttrs,
             NAMED_ATTR("axes", ReduceAttrs, axis, TUPLE, "None", "The axes to reduce; None for all of them."),
             ATTR(ReduceAttrs, keepdims, BOOL, "False", "Keep the reduced axes, with size 1."));

static void moments_body(const Call *c) {
  DType dtype = dtype_of(c->in[0]);
  if (!require_float(c->scope, "data", dtype)) return;
  Val x = Cast(c->in[0], accumulator_dtype(dtype));
  Axes axes = chosen_axes(c->scope, c->attrs, ndim_of(x));
  Shape shape = classic_reduced_shape(shape_of(x), axes, ((const ReduceAttrs *)c->attrs)->keepdims);
  Val mean = Mean(x, axes), count = Like(x, (double)reduced_count(shape_of(x), axes));
  c->out[0] = Cast(Reshape(mean, &shape), dtype);
  c->out[1] = Cast(Reshape(Div(SquareSum(Sub(x, mean), axes), count), &shape), dtype);
}

static const Op op_moments = {"moments",
                              .attrs = &moments_attrs,
                              .inputs = "data",
                              .outputs = "output0,output1",
                              .body = moments_body,
                              .doc = "The mean and the biased variance over the given axes."};

/* ---- all_finite ---- */

typedef struct {
  int64_t num_arrays;
  bool init_output;
} FiniteAttrs;
#define INIT_OUTPUT_ATTR \
  ATTR(FiniteAttrs, init_output, BOOL, "True", "If False, `out` is left as it is when every element is finite.")
static ATTRS(all_finite_attrs, FiniteAttrs, INIT_OUTPUT_ATTR);
static ATTRS(multi_all_finite_attrs, FiniteAttrs, ATTR(FiniteAttrs, num_arrays, INT, "1", "How many arrays there are."),
             INIT_OUTPUT_ATTR);

static int count_arrays(const void *attrs) { return as_count(((const FiniteAttrs *)attrs)->num_arrays); }

static void all_finite_body(const Call *c) {
  bool continues = !((const FiniteAttrs *)c->attrs)->init_output && c->into && present(c->into[0]);
  Val verdict = continues ? Detach(c->into[0]) : literal(c->scope, &SHAPE(1), FLOAT32, 1);
  for (int i = 0; i < c->num_in; i++) {
    Val x = c->in[i];
    if (size_of(x) == 0 || !dtype_is_float(dtype_of(x))) continue;
    Val finite = And(IsFinite(Min(x, all_axes(x))), IsFinite(Max(x, all_axes(x))));
    verdict = Mask(Reshape(finite, &SHAPE(1)), verdict);
  }
  c->out[0] = Reshape(verdict, &SHAPE(1));
}

#define CHECKS_FINITENESS .inputs = "data", .dtypes.output = always_float32, .body = all_finite_body

static const Op op_all_finite = {"all_finite", .attrs = &all_finite_attrs, CHECKS_FINITENESS,
                                 .doc = "1 if no element is infinite or NaN, else 0."};
static const Op op_multi_all_finite = {"multi_all_finite",
                                       .attrs = &multi_all_finite_attrs,
                                       CHECKS_FINITENESS,
                                       .arity.variadic = true,
                                       .arity.count_inputs = count_arrays,
                                       .dtypes.free_inputs = ALL_POSITIONS,
                                       .doc = "1 if no element of any array is infinite or NaN, else 0."};

OPERATORS(norms, &op_euclidean_norm, &op_norm, &op_moments, &op_all_finite, &op_multi_all_finite);
