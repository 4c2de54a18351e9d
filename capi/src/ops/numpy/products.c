/* Products of vectors, matrices and tensors. */
#include "ops/numpy/products.h"
#include "ops/array/joining.h"
#include "ops/array/slicing.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/linalg/matmul.h"
#include "ops/numpy/axes.h"
#include "ops/numpy/contraction.h"
#include "ops/numpy/operator.h"
#include "ops/primitive/copy.h"

static bool require_same_size(Val a, int a_axis, Val b, int b_axis) {
  return REQUIRE(a.scope, dim_of(a, a_axis) == dim_of(b, b_axis),
                 "cannot multiply shapes %s and %s: the summed axis has size %lld in a and %lld in b",
                 shape_text(shape_of(a)).text, shape_text(shape_of(b)).text, (long long)dim_of(a, a_axis),
                 (long long)dim_of(b, b_axis));
}

/* first, first + 1... */
static Shape counting(int first, int count) {
  Shape list = {.ndim = count};
  for (int i = 0; i < count; i++) list.dim[i] = first + i;
  return list;
}

static Val TensorDot(Val a, Val b, const Shape *a_axes, const Shape *b_axes) {
  Scope *s = a.scope;
  if (!REQUIRE(s, a_axes->ndim == b_axes->ndim && a_axes->ndim >= 0,
               "axes: expected as many of a as of b, got %s and %s", shape_text(a_axes).text, shape_text(b_axes).text))
    return a;
  Axes summed[] = {numpy_axes(s, a_axes, ndim_of(a)), numpy_axes(s, b_axes, ndim_of(b))};
  Factor factors[] = {{a, counting(0, ndim_of(a))}, {b, counting(MAX_DIMS, ndim_of(b))}};
  for (int i = 0; i < a_axes->ndim; i++) {
    int in_a = numpy_axis(s, a_axes->dim[i], ndim_of(a)), in_b = numpy_axis(s, b_axes->dim[i], ndim_of(b));
    if (require_same_size(a, in_a, b, in_b)) factors[1].labels.dim[in_b] = in_a;
  }
  Shape output = SCALAR_SHAPE;
  for (int k = 0; k < 2; k++)
    for (int axis = 0; axis < factors[k].labels.ndim; axis++)
      if (!has_axis(summed[k], axis)) shape_append(s, &output, factors[k].labels.dim[axis]);
  return s->failed ? a : Contract(factors, 2, &output);
}

typedef struct {
  Shape a_axes_summed, b_axes_summed;
  int64_t axes;
} TensordotAttrs;
static ATTRS(tensordot_attrs, TensordotAttrs,
             ATTR(TensordotAttrs, a_axes_summed, TUPLE, REQUIRED, "The axes of a to sum over."),
             ATTR(TensordotAttrs, b_axes_summed, TUPLE, REQUIRED, "The axes of b that go with them."));
static ATTRS(int_axes_attrs, TensordotAttrs,
             ATTR(TensordotAttrs, axes, INT, REQUIRED, "How many last axes of a, and first axes of b, to sum over."));

/* MXNet ignores the axes if an operand has none. */
static bool only_scales(const Call *c) {
  return rules_of(c) == MXNET_RULES && (ndim_of(c->in[0]) == 0 || ndim_of(c->in[1]) == 0);
}

static Val tensordot(const Call *c) {
  const TensordotAttrs *a = c->attrs;
  return only_scales(c) ? Mul(c->in[0], c->in[1]) : TensorDot(c->in[0], c->in[1], &a->a_axes_summed, &a->b_axes_summed);
}

static Val tensordot_int_axes(const Call *c) {
  Val a = c->in[0], b = c->in[1];
  int64_t count = ((const TensordotAttrs *)c->attrs)->axes;
  int most = MIN(ndim_of(a), ndim_of(b));
  if (only_scales(c)) return Mul(a, b);
  if (!REQUIRE(c->scope, count >= 0 && count <= most, "axes: expected 0 to %d, got %lld", most, (long long)count))
    return a;
  Shape last = counting(ndim_of(a) - (int)count, (int)count), first = counting(0, (int)count);
  return TensorDot(a, b, &last, &first);
}

static Val Dot(Val a, Val b) {
  if (ndim_of(a) == 0 || ndim_of(b) == 0) return TensorDot(a, b, &SCALAR_SHAPE, &SCALAR_SHAPE);
  if (ndim_of(b) > 2 || !dtype_is_float(dtype_of(a)))
    return TensorDot(a, b, &SHAPE(-1), &SHAPE(MAX(ndim_of(b) - 2, 0)));
  Val product = Matmul(a, b, false, false);
  return ndim_of(a) == 1 && ndim_of(b) == 1 ? Reshape(product, &SCALAR_SHAPE) : product;
}

static Val dot(const Call *c) { return Dot(c->in[0], c->in[1]); }

/* Gluon defers a weight whose summed size is unknown. */
static void dot_infer(const Inference *i) {
  Shape *a = &i->in[0], *b = &i->in[1];
  if (a->ndim > 0 && b->ndim > 0) unify_sizes(i->scope, "b", &b->dim[MAX(b->ndim - 2, 0)], &a->dim[a->ndim - 1]);
}

/* The axes of both but their last `core`, broadcast together. */
static Shape common_batch(Val a, Val b, int core) {
  Shape first = *shape_of(a), second = *shape_of(b), both;
  first.ndim -= core;
  second.ndim -= core;
  return REQUIRE(a.scope, broadcast_shapes(&first, &second, &both),
                 "expected leading axes that broadcast, got shapes %s and %s", shape_text(shape_of(a)).text,
                 shape_text(shape_of(b)).text)
             ? both
             : SCALAR_SHAPE;
}

Val BroadcastMatmul(Val a, Val b) {
  enum { ROWS = MAX_DIMS - 2, COLUMNS, SUMMED };
  if (ndim_of(a) == 1 || ndim_of(b) <= 2) return Dot(a, b);
  int rank = common_batch(a, b, 2).ndim + 2;
  if (!require_same_size(a, -1, b, -2)) return a;
  Factor factors[] = {{a, counting(MAX_DIMS - ndim_of(a), ndim_of(a))},
                      {b, counting(MAX_DIMS - ndim_of(b), ndim_of(b))}};
  factors[0].labels.dim[ndim_of(a) - 1] = factors[1].labels.dim[ndim_of(b) - 2] = SUMMED;
  Shape output = counting(MAX_DIMS - rank, rank);
  return Contract(factors, 2, &output);
}

static bool require_axes(const Call *c) { return require_rank(c, 0, 1, MAX_DIMS) && require_rank(c, 1, 1, MAX_DIMS); }

static Val matmul(const Call *c) { return require_axes(c) ? BroadcastMatmul(c->in[0], c->in[1]) : c->in[0]; }

static Val vecdot(const Call *c) {
  Val a = c->in[0], b = c->in[1];
  if (!require_axes(c) || !require_same_size(a, -1, b, -1)) return a;
  int rank = common_batch(a, b, 1).ndim + 1;
  if (c->scope->failed) return a;
  Factor factors[] = {{a, counting(rank - ndim_of(a), ndim_of(a))}, {b, counting(rank - ndim_of(b), ndim_of(b))}};
  Shape output = counting(0, rank - 1);
  return Contract(factors, 2, &output);
}

static Val without_bool(Val x) { return dtype_of(x) == BOOL ? Cast(x, INT8) : x; }

/* Each axis of the result is an axis of `a` with one of `b` inside it. Axes of size 1 are left out on the way, so that
 * the pairs fit in an array's rank whenever they can. */
static Val kron(const Call *c) {
  Scope *s = c->scope;
  Shape result = {.ndim = MAX(ndim_of(c->in[0]), ndim_of(c->in[1]))}, spread[2] = {SCALAR_SHAPE, SCALAR_SHAPE};
  for (int axis = -result.ndim; axis < 0; axis++) {
    Shape pair = SHAPE(1, 1);
    for (int k = 0; k < 2; k++) {
      if (axis < -ndim_of(c->in[k]) || dim_of(c->in[k], axis) == 1) continue;
      shape_append(s, &spread[k], pair.dim[k] = dim_of(c->in[k], axis));
      shape_append(s, &spread[1 - k], 1);
    }
    result.dim[result.ndim + axis] = shape_size(&pair);
  }
  if (!check_shape(s, &result)) return c->in[0];
  return Reshape(Mul(Reshape(without_bool(c->in[0]), &spread[0]), Reshape(without_bool(c->in[1]), &spread[1])),
                 &result);
}

/* A vector with two components has 0 for its third. That term is left out, since 0 times infinity would be NaN. */
static Val cross_term(Val a, int j, Val b, int k) {
  return j < dim_of(a, -1) && k < dim_of(b, -1) ? Mul(Select(a, -1, j), Select(b, -1, k)) : Like(a, 0);
}

static Val cross_component(Val a, Val b, int i) {
  int j = (i + 1) % 3, k = (i + 2) % 3;
  return Sub(cross_term(a, j, b, k), cross_term(a, k, b, j));
}

static Val cross(const Call *c) {
  Val a = c->in[0], b = c->in[1];
  if (!require_axes(c)) return a;
  int64_t fewest = MIN(dim_of(a, -1), dim_of(b, -1)), most = MAX(dim_of(a, -1), dim_of(b, -1));
  if (!REQUIRE(c->scope, fewest >= 2 && most <= 3, "expected vectors of 2 or 3 components, got shapes %s and %s",
               shape_text(shape_of(a)).text, shape_text(shape_of(b)).text))
    return a;
  if (most == 2) return cross_component(a, b, 2);
  return Stack((Val[]){cross_component(a, b, 0), cross_component(a, b, 1), cross_component(a, b, 2)}, 3, -1);
}

/* clang-format off */
OPERATORS(numpy_products,
  TWINS(dot, "_np_dot", "a,b", NULL, dot, ANY_TYPE, .op.infer = dot_infer,
        DOC("Sums products over the last axis of a and the last but one of b, or its only one.")),
  TWINS(matmul, "_npi_matmul", "a,b", NULL, matmul, ANY_TYPE,
        DOC("The matrix product over the last two axes. The others broadcast.")),
  TWINS(tensordot, "_npi_tensordot", "a,b", &tensordot_attrs, tensordot, ANY_TYPE,
        DOC("Sums products over pairs of axes.")),
  TWINS(tensordot_int_axes, "_npi_tensordot_int_axes", "a,b", &int_axes_attrs, tensordot_int_axes, ANY_TYPE,
        DOC("Sums products over the last axes of a and the first of b.")),
  NUMPY_ONLY(vecdot, "a,b", NULL, vecdot, ANY_TYPE, DOC("Sums products over the last axis. The others broadcast.")),
  NUMPY_ONLY(kron, "a,b", NULL, kron, ANY_TYPE, DOC("The Kronecker product: a copy of b for each element of a.")),
  NUMPY_ONLY(cross, "a,b", NULL, cross, NOT_BOOL, DOC("The cross product of the vectors along the last axis.")));
/* clang-format on */
