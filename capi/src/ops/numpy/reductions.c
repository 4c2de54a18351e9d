/* Reductions and scans. Reducing every axis gives shape (), and `axis=()` reduces none. */
#include <math.h>

#include "ops/array/argmax.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/elementwise/comparison.h"
#include "ops/elementwise/power.h"
#include "ops/elementwise/where.h"
#include "ops/numpy/axes.h"
#include "ops/numpy/operator.h"
#include "ops/primitive/broadcast.h"
#include "ops/primitive/copy.h"
#include "ops/primitive/scan.h"

typedef struct {
  Shape axis;
  DType dtype;
  bool keepdims, returned, weighted;
  double initial, ddof;
} FoldAttrs;
#define AXES_ATTR ATTR(FoldAttrs, axis, TUPLE, "None", "The axes to reduce; None for all of them.")
#define DTYPE_ATTR(Struct) ATTR(Struct, dtype, DTYPE, "None", "The type of the result, if not the usual one.")
#define KEEPDIMS_ATTR(Struct) ATTR(Struct, keepdims, BOOL, "False", "Keep the reduced axes, with size 1.")
#define INITIAL_ATTR ATTR(FoldAttrs, initial, OPTIONAL_FLOAT, "None", "One more element for each result.")

static ATTRS(plain_attrs, FoldAttrs, AXES_ATTR, KEEPDIMS_ATTR(FoldAttrs));
static ATTRS(extreme_attrs, FoldAttrs, AXES_ATTR, KEEPDIMS_ATTR(FoldAttrs), INITIAL_ATTR);
static ATTRS(total_attrs, FoldAttrs, AXES_ATTR, DTYPE_ATTR(FoldAttrs), KEEPDIMS_ATTR(FoldAttrs), INITIAL_ATTR);
static ATTRS(mean_attrs, FoldAttrs, AXES_ATTR, DTYPE_ATTR(FoldAttrs), KEEPDIMS_ATTR(FoldAttrs),
             IGNORED_ATTR("initial"));
static ATTRS(spread_attrs, FoldAttrs, AXES_ATTR, DTYPE_ATTR(FoldAttrs),
             ATTR(FoldAttrs, ddof, FLOAT, "0", "The divisor is the number of elements less this."),
             KEEPDIMS_ATTR(FoldAttrs));
static ATTRS(average_attrs, FoldAttrs, AXES_ATTR,
             ATTR(FoldAttrs, returned, BOOL, "False", "Also give the sum of the weights."),
             ATTR(FoldAttrs, weighted, BOOL, "True", "Whether `weights` is given."), KEEPDIMS_ATTR(FoldAttrs));

/* NumPy lets an array without axes be reduced along axis 0 or -1. */
static Axes call_axes(const Call *c) {
  const Shape *axis = &((const FoldAttrs *)c->attrs)->axis;
  int ndim = ndim_of(c->in[0]);
  return numpy_axes(c->scope, axis, MAX(ndim, 1)) & axis_range(0, ndim);
}

static Shape result_shape(const Call *c) {
  return reduced_shape(shape_of(c->in[0]), call_axes(c), ((const FoldAttrs *)c->attrs)->keepdims);
}

static Val shaped(const Call *c, Val result) {
  Shape shape = result_shape(c);
  return Reshape(result, &shape);
}

/* Applies a classic reduction to `x`, which is shaped like the first input, with no more nodes than it takes. */
static Val reduce(const Call *c, const Op *op, Val x) {
  Axes axes = call_axes(c);
  if (!axes) return x;
  ReduceAttrs attrs = keeping_axes(axes);
  attrs.keepdims = ((const FoldAttrs *)c->attrs)->keepdims;
  if (op == &op_sum && !attrs.keepdims && axes == all_axes(x)) return SumTo(x, &SCALAR_SHAPE);
  return shaped(c, APPLY(op, &attrs, x));
}

static Val with_initial(const Call *c, Val (*Combine)(Val a, Val b), Val result) {
  double initial = ((const FoldAttrs *)c->attrs)->initial;
  return is_none(initial) ? result : Combine(result, Like(result, initial));
}

static double count_reduced(const Call *c) { return (double)reduced_count(shape_of(c->in[0]), call_axes(c)); }

static Val sum(const Call *c) { return with_initial(c, Add, reduce(c, &op_sum, c->in[0])); }
static Val prod(const Call *c) { return with_initial(c, Mul, reduce(c, &op_prod, c->in[0])); }

static Val extreme(const Call *c, const Op *op, Val (*Combine)(Val a, Val b)) {
  double initial = ((const FoldAttrs *)c->attrs)->initial;
  if (is_none(initial) || count_reduced(c) > 0) return with_initial(c, Combine, reduce(c, op, c->in[0]));
  Shape shape = result_shape(c);
  return literal(c->scope, &shape, dtype_of(c->in[0]), initial);
}

static Val largest(const Call *c) { return extreme(c, &op_max, Maximum); }
static Val smallest(const Call *c) { return extreme(c, &op_min, Minimum); }

static Val ptp(const Call *c) {
  Val top = reduce(c, &op_max, c->in[0]);
  return Sub(top, reduce(c, &op_min, c->in[0]));
}

/* A sum of bool is true if any term is. */
static Val any(const Call *c) { return reduce(c, &op_sum, Convert(NUMPY_RULES, c->in[0], BOOL)); }
static Val all(const Call *c) { return reduce(c, &op_prod, Convert(NUMPY_RULES, c->in[0], BOOL)); }
static Val count_nonzero(const Call *c) {
  return reduce(c, &op_sum, Cast(Convert(NUMPY_RULES, c->in[0], BOOL), INT64));
}

/* ---- moments ---- */

/* With an integer `dtype`, the sum wraps round in that type before it is divided. */
static Val mean(const Call *c) {
  Val x = c->in[0];
  if (dtype_is_float(dtype_of(x))) return reduce(c, &op_mean, x);
  Val total = Cast(reduce(c, &op_sum, x), FLOAT64);
  return Div(total, Like(total, count_reduced(c)));
}

static Val widened(Val x) { return Cast(x, dtype_of(x) == FLOAT16 || dtype_of(x) == FLOAT32 ? FLOAT32 : FLOAT64); }

static Val variance(const Call *c) {
  Val x = widened(c->in[0]);
  Axes axes = call_axes(c);
  double divisor = fmax(count_reduced(c) - ((const FoldAttrs *)c->attrs)->ddof, 0);
  return shaped(c, Div(SquareSum(Sub(x, Mean(x, axes)), axes), Like(x, divisor)));
}

static Val deviation(const Call *c) { return Sqrt(variance(c)); }

static const char *average_inputs(const void *attrs) {
  return ((const FoldAttrs *)attrs)->weighted ? "a,weights" : "a";
}
static int average_outputs(const void *attrs) { return ((const FoldAttrs *)attrs)->returned ? 2 : 1; }

/* The weights have the shape of `a`, or that of its reduced axes in ascending order. */
static Val aligned_weights(const Call *c) {
  Val x = c->in[0], weights = c->in[1];
  if (shape_equal(shape_of(x), shape_of(weights))) return weights;
  Axes others = all_axes(x) & ~call_axes(c);
  Shape expected = reduced_shape(shape_of(x), others, false), aligned = reduced_shape(shape_of(x), others, true);
  if (((const FoldAttrs *)c->attrs)->axis.ndim == UNKNOWN)
    fail_as(c->scope, "TypeError", "axis: expected one, since `a` and `weights` differ in shape, got None");
  return require_shape(c, 1, &expected) ? Reshape(weights, &aligned) : weights;
}

static Val average(const Call *c) {
  Shape shape = result_shape(c);
  Val x = widened(c->in[0]), weights = c->num_in > 1 ? widened(aligned_weights(c)) : NO_VAL;
  Val total = present(weights) ? Sum(weights, call_axes(c)) : Like(x, count_reduced(c));
  Val sums = Sum(present(weights) ? Mul(x, weights) : x, call_axes(c));
  if (c->num_out > 1) c->out[1] = Reshape(BroadcastTo(total, shape_of(sums)), &shape);
  return Reshape(Div(sums, total), &shape);
}

/* ---- skipping NaN. Where every element is NaN, so is the result. ---- */

static Val nan_extreme(const Call *c, const Op *op, double neutral) {
  Val x = c->in[0];
  if (!dtype_is_float(dtype_of(x))) return reduce(c, op, x);
  Val is_number = Equal(x, x), found = reduce(c, op, Where(is_number, x, Like(x, neutral)));
  return Where(reduce(c, &op_max, is_number), found, Like(x, NAN));
}

static Val nanmax(const Call *c) { return nan_extreme(c, &op_max, -INFINITY); }
static Val nanmin(const Call *c) { return nan_extreme(c, &op_min, INFINITY); }

static Val nanmean(const Call *c) {
  Val x = widened(c->in[0]), is_number = Equal(x, x), total = reduce(c, &op_sum, Mask(is_number, x));
  return Div(total, reduce(c, &op_sum, is_number));
}

/* ---- along one axis ---- */

typedef struct {
  int64_t axis;
  DType dtype;
  bool keepdims;
} LineAttrs;
#define LINE_ATTR ATTR(LineAttrs, axis, OPTIONAL_INT, "None", "The axis to go along; None flattens the array.")
static ATTRS(search_attrs, LineAttrs, LINE_ATTR, KEEPDIMS_ATTR(LineAttrs));
static ATTRS(scan_attrs, LineAttrs, LINE_ATTR, DTYPE_ATTR(LineAttrs));

static Val search(const Call *c, Val (*Find)(Val x, int axis)) {
  const LineAttrs *a = c->attrs;
  Val x = c->in[0];
  int axis = axis_or_flatten(&x, a->axis);
  Shape shape = reduced_shape(shape_of(c->in[0]), a->axis == NONE ? all_axes(c->in[0]) : AXIS(axis), a->keepdims);
  return Reshape(Find(x, axis), &shape);
}

static Val argmax(const Call *c) { return search(c, ArgMax); }
static Val argmin(const Call *c) { return search(c, ArgMin); }

static Val scan(const Call *c, Val (*Run)(Val x, int axis)) {
  Val x = c->in[0];
  int axis = axis_or_flatten(&x, ((const LineAttrs *)c->attrs)->axis);
  return Run(x, axis);
}

static Val cumsum(const Call *c) { return scan(c, CumSum); }
static Val cumprod(const Call *c) { return scan(c, CumProd); }

/* clang-format off */
OPERATORS(numpy_reductions,
  TWINS(sum, "_np_sum", "a", &total_attrs, sum, SUMMABLE, DOC("The sum over the given axes.")),
  TWINS(prod, ALIASED("_np_prod", "_np_product"), "a", &total_attrs, prod, SUMMABLE,
        DOC("The product over the given axes.")),
  TWINS(max, ALIASED("_np_max", "_np_amax"), "a", &extreme_attrs, largest, ANY_TYPE,
        DOC("The largest element over the given axes. Ties share the gradient.")),
  TWINS(min, ALIASED("_np_min", "_np_amin"), "a", &extreme_attrs, smallest, ANY_TYPE,
        DOC("The smallest element over the given axes. Ties share the gradient.")),
  TWINS(any, ALIASED("_np_any", "_np_sometrue"), "data", &plain_attrs, any, ANY_TYPE, .bool_outputs = AT(0),
        DOC("Whether any element over the given axes is not 0.")),
  TWINS(all, "_np_all", "data", &plain_attrs, all, ANY_TYPE, .bool_outputs = AT(0),
        DOC("Whether no element over the given axes is 0.")),
  NUMPY_ONLY(count_nonzero, "a", &plain_attrs, count_nonzero, ANY_TYPE, .index_outputs = AT(0),
             DOC("How many elements over the given axes are not 0.")),
  TWINS(mean, "_npi_mean", "a", &mean_attrs, mean, DEFAULT_FLOAT, DOC("The mean over the given axes.")),
  TWINS(var, "_npi_var", "a", &spread_attrs, variance, DEFAULT_FLOAT, DOC("The variance over the given axes.")),
  TWINS(std, "_npi_std", "a", &spread_attrs, deviation, DEFAULT_FLOAT,
        DOC("The standard deviation over the given axes.")),
  TWINS(average, "_npi_average", "a,weights", &average_attrs, average, DEFAULT_FLOAT,
        .op.arity.used_inputs = average_inputs, .op.arity.count_outputs = average_outputs,
        DOC("The weighted mean over the given axes.")),
  NUMPY_ONLY(ptp, "a", &plain_attrs, ptp, NOT_BOOL, DOC("The largest element less the smallest, over the given axes.")),
  NUMPY_ONLY(nanmax, "a", &plain_attrs, nanmax, ANY_TYPE, DOC("The largest element that is not NaN.")),
  NUMPY_ONLY(nanmin, "a", &plain_attrs, nanmin, ANY_TYPE, DOC("The smallest element that is not NaN.")),
  NUMPY_ONLY(nanmean, "a", &plain_attrs, nanmean, DEFAULT_FLOAT, DOC("The mean of the elements that are not NaN.")),
  TWINS(argmax, "_npi_argmax", "data", &search_attrs, argmax, ANY_TYPE, .index_outputs = AT(0),
        DOC("The position of the first largest element, or of the first NaN.")),
  TWINS(argmin, "_npi_argmin", "data", &search_attrs, argmin, ANY_TYPE, .index_outputs = AT(0),
        DOC("The position of the first smallest element, or of the first NaN.")),
  NUMPY_ONLY(cumsum, "a", &scan_attrs, cumsum, SUMMABLE, DOC("Cumulative sums along an axis.")),
  NUMPY_ONLY(cumprod, "a", &scan_attrs, cumprod, SUMMABLE, DOC("Cumulative products along an axis.")));
/* clang-format on */
