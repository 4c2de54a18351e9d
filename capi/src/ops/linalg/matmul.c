#include "ops/linalg/matmul.h"

#include "dispatch/intrinsics.h"
#include "dispatch/registry.h"
#include "kernels/gemm.h"
#include "ops/array/transpose.h"
#include "ops/primitive/bilinear.h"
#include "tensor/sparse.h"

static void run_product(const Call *c) {
  Gemm product;
  int64_t items = c->op->shortcuts.product(c, &product);
  gemm_batch(c->scope, &product, items);
}

/* For dense operands that follow each other through the batch. */
static Gemm dense_product(const Call *c, int64_t m, int64_t n, int64_t k, DotAttrs flags) {
  Gemm product = {.dtype = dtype_of(c->in[0]),
                  .m = m,
                  .n = n,
                  .k = k,
                  .a = matrix_at(data_of(c->in[0]), flags.transpose_a ? m : k, flags.transpose_a),
                  .b = matrix_at(data_of(c->in[1]), flags.transpose_b ? k : n, flags.transpose_b),
                  .c = data_of(c->out[0]),
                  .c_row_stride = n,
                  .c_batch_stride = m * n,
                  .accumulate = c->accumulate};
  product.a.batch_stride = m * k;
  product.b.batch_stride = k * n;
  return product;
}

static void product_gradient(const Backward *b, int position, const Op *op, Val x, bool transpose_x, Val y,
                             bool transpose_y) {
  apply_as_gradient(b, position, op, &(DotAttrs){transpose_x, transpose_y, 0}, (Val[]){x, y}, 2);
}

/* The rule for g = op(x, y), where all three are matrices or batches of them. */
static void product_gradients(const Backward *b, const Op *op, Val g, Val x, Val y, DotAttrs flags) {
  bool tx = flags.transpose_a, ty = flags.transpose_b;
  if (b->wanted[0] && tx) product_gradient(b, 0, op, y, ty, g, true);
  if (b->wanted[0] && !tx) product_gradient(b, 0, op, g, false, y, !ty);
  if (b->wanted[1] && ty) product_gradient(b, 1, op, g, true, x, tx);
  if (b->wanted[1] && !ty) product_gradient(b, 1, op, x, !tx, g, false);
}

/* The axes before `split` become the rows. */
static Val as_matrix(Val x, int split) {
  if (ndim_of(x) == 2 && split == 1) return x;
  return Reshape(x, &SHAPE(shape_product(shape_of(x), 0, split), shape_product(shape_of(x), split, ndim_of(x))));
}

static bool require_same_depth(const Call *c, int64_t lhs, int64_t rhs) {
  const DotAttrs *a = c->attrs;
  return REQUIRE(c->scope, lhs == rhs,
                 "cannot multiply shapes %s%s and %s%s: the summed axis has size %lld in lhs and %lld in rhs",
                 shape_text(shape_of(c->in[0])).text, a->transpose_a ? " transposed" : "",
                 shape_text(shape_of(c->in[1])).text, a->transpose_b ? " transposed" : "", (long long)lhs,
                 (long long)rhs);
}

static ATTRS(dot_attrs, DotAttrs, ATTR(DotAttrs, transpose_a, BOOL, "False", "Read lhs as its transpose."),
             ATTR(DotAttrs, transpose_b, BOOL, "False", "Read rhs as its transpose."),
             CHOICE_ATTR(DotAttrs, forward_stype, "None," STORAGE_TYPE_NAMES, "None",
                         "The storage type of the result, if an operand is sparse."));

/* An operand of dot sums over its first or its last axis, and keeps [begin, end). */
typedef struct {
  int summed, begin, end, split;
} DotAxes;

static DotAxes dot_axes(const DotAttrs *a, int operand, int ndim) {
  bool sums_first = operand == 0 ? a->transpose_a : !a->transpose_b;
  return sums_first ? (DotAxes){0, 1, ndim, 1} : (DotAxes){ndim - 1, 0, ndim - 1, ndim - 1};
}

static void dot_shape(const Call *c, Shape *out) {
  if (!require_rank(c, 0, 1, MAX_DIMS) || !require_rank(c, 1, 1, MAX_DIMS)) return;
  int64_t depth[2];
  *out = SCALAR_SHAPE;
  for (int k = 0; k < 2; k++) {
    DotAxes axes = dot_axes(c->attrs, k, ndim_of(c->in[k]));
    depth[k] = dim_of(c->in[k], axes.summed);
    for (int axis = axes.begin; axis < axes.end; axis++) shape_append(c->scope, out, dim_of(c->in[k], axis));
  }
  if (out->ndim == 0) *out = SHAPE(1);
  require_same_depth(c, depth[0], depth[1]);
}

static void dot_infer(const Inference *i) {
  Scope *s = i->scope;
  if (i->in[0].ndim < 1 || i->in[1].ndim < 1) return;
  DotAxes axes[2] = {dot_axes(i->attrs, 0, i->in[0].ndim), dot_axes(i->attrs, 1, i->in[1].ndim)};
  unify_sizes(s, "the summed axis", &i->in[0].dim[axes[0].summed], &i->in[1].dim[axes[1].summed]);
  Shape out = SCALAR_SHAPE;
  for (int k = 0; k < 2; k++)
    for (int axis = axes[k].begin; axis < axes[k].end; axis++) shape_append(s, &out, i->in[k].dim[axis]);
  if (out.ndim == 0) out = SHAPE(1);
  if (s->failed || !unify_shapes(s, "output", &i->out[0], &out)) return;
  for (int k = 0, next = 0; k < 2; k++)
    for (int axis = axes[k].begin; axis < axes[k].end; axis++) i->in[k].dim[axis] = out.dim[next++];
}

static int64_t dot_product(const Call *c, Gemm *product) {
  const Shape *x = shape_of(c->in[0]), *y = shape_of(c->in[1]);
  DotAxes left = dot_axes(c->attrs, 0, x->ndim), right = dot_axes(c->attrs, 1, y->ndim);
  *product = dense_product(c, shape_product(x, left.begin, left.end), shape_product(y, right.begin, right.end),
                           x->dim[left.summed], *(const DotAttrs *)c->attrs);
  return 1;
}

static void dot_vjp(const Backward *b) {
  const DotAttrs *a = b->attrs;
  Val x = b->in[0], y = b->in[1];
  product_gradients(b, &op_dot, as_matrix(b->out_grad[0], ndim_of(x) - 1),
                    as_matrix(x, dot_axes(a, 0, ndim_of(x)).split), as_matrix(y, dot_axes(a, 1, ndim_of(y)).split), *a);
}

#define PRODUCT_OP(describe)                                                                                  \
  .shortcuts.product = (describe), .kernel = run_product, .jvp = bilinear_jvp, .shortcuts.accumulates = true, \
  .gradient.choose_saves = saves_for_bilinear

/* A csr matrix times a dense one reads only the rows of that one for which it has a column. */
static Positions dot_row_gradients(const Op *op UNUSED, const void *attrs, bool first_is_csr) {
  return first_is_csr && !((const DotAttrs *)attrs)->transpose_a ? AT(1) : 0;
}

const Op op_dot = {"dot",
                   .aliases = "_sparse_dot",
                   .doc =
                       "Sums products over the last axis of lhs and the first of rhs: for matrices, their product. A "
                       "transposed operand is summed over its axis at the other end.",
                   .attrs = &dot_attrs,
                   .inputs = "lhs,rhs",
                   .shape = dot_shape,
                   .infer = dot_infer,
                   PRODUCT_OP(dot_product),
                   .sparse = {dot_sparse, .row_gradients = dot_row_gradients},
                   .vjp = dot_vjp,
                   .batch = dot_batch};

/* Counted from the end. */
static int summed_axis(const DotAttrs *a, int operand) {
  return (operand == 0 ? a->transpose_a : !a->transpose_b) ? -2 : -1;
}
static int kept_axis(const DotAttrs *a, int operand) { return summed_axis(a, operand) == -1 ? -2 : -1; }

static void batch_dot_shape(const Call *c, Shape *out) {
  Val x = c->in[0], y = c->in[1];
  int ndim = ndim_of(x);
  if (!require_rank(c, 0, 3, MAX_DIMS) || !require_rank(c, 1, ndim, ndim)) return;
  *out = *shape_of(x);
  out->dim[ndim - 2] = dim_of(y, -2);
  out->dim[ndim - 1] = dim_of(y, -1);
  if (!require_shape(c, 1, out)) return;
  out->dim[ndim - 2] = dim_of(x, kept_axis(c->attrs, 0));
  out->dim[ndim - 1] = dim_of(y, kept_axis(c->attrs, 1));
  require_same_depth(c, dim_of(x, summed_axis(c->attrs, 0)), dim_of(y, summed_axis(c->attrs, 1)));
}

static bool has_known_matrices(const Shape *x) {
  return x->ndim >= 3 && x->dim[x->ndim - 2] != UNKNOWN && x->dim[x->ndim - 1] != UNKNOWN;
}

/* As in MXNet, only batch sizes may be open. */
static void batch_dot_infer(const Inference *i) {
  Scope *s = i->scope;
  Shape *x = &i->in[0], *y = &i->in[1], *out = &i->out[0];
  if (!has_known_matrices(x) || !has_known_matrices(y)) return;
  int ndim = x->ndim;
  if (!unify_rank(s, "rhs", y, ndim) || !unify_rank(s, "output", out, ndim)) return;
  for (int axis = 0; axis < ndim - 2; axis++) {
    unify_sizes(s, "a batch axis", &x->dim[axis], &out->dim[axis]);
    unify_sizes(s, "a batch axis", &y->dim[axis], &out->dim[axis]);
    x->dim[axis] = out->dim[axis];
  }
  unify_sizes(s, "the summed axis", &x->dim[ndim + summed_axis(i->attrs, 0)], &y->dim[ndim + summed_axis(i->attrs, 1)]);
  unify_sizes(s, "the output's rows", &x->dim[ndim + kept_axis(i->attrs, 0)], &out->dim[ndim - 2]);
  unify_sizes(s, "the output's columns", &y->dim[ndim + kept_axis(i->attrs, 1)], &out->dim[ndim - 1]);
}

static int64_t batch_dot_product(const Call *c, Gemm *product) {
  Val out = c->out[0];
  *product = dense_product(c, dim_of(out, -2), dim_of(out, -1), dim_of(c->in[0], summed_axis(c->attrs, 0)),
                           *(const DotAttrs *)c->attrs);
  return shape_product(shape_of(out), 0, ndim_of(out) - 2);
}

static void batch_dot_vjp(const Backward *b) {
  product_gradients(b, b->op, b->out_grad[0], b->in[0], b->in[1], *(const DotAttrs *)b->attrs);
}

static const Op op_batch_dot = {"batch_dot",
                                .aliases = "_npx_batch_dot",
                                .doc = "The matrix product over the last two axes, for each index of the leading ones.",
                                .attrs = &dot_attrs,
                                .inputs = "lhs,rhs",
                                .shape = batch_dot_shape,
                                .infer = batch_dot_infer,
                                PRODUCT_OP(batch_dot_product),
                                .vjp = batch_dot_vjp,
                                .batch = batch_dot_batch};

Val BatchMatmul(Val a, Val b, bool transpose_a, bool transpose_b) {
  bool single = ndim_of(a) == 2 && ndim_of(b) == 2;
  return APPLY(single ? &op_dot : &op_batch_dot, (&(DotAttrs){transpose_a, transpose_b, 0}), a, b);
}

static ATTRS(fully_connected_attrs, FullyConnectedAttrs,
             ATTR(FullyConnectedAttrs, num_hidden, INT, REQUIRED, "The number of outputs for each row."),
             ATTR(FullyConnectedAttrs, no_bias, BOOL, "False", "Take no bias."),
             ATTR(FullyConnectedAttrs, flatten, BOOL, "True",
                  "A row is everything after the first axis, instead of the last axis alone."));

static const char *fully_connected_inputs(const void *attrs) {
  return ((const FullyConnectedAttrs *)attrs)->no_bias ? "data,weight" : "data,weight,bias";
}

static int first_feature_axis(const FullyConnectedAttrs *a, int ndim) { return a->flatten ? 1 : ndim - 1; }

static bool check_num_hidden(Scope *s, const FullyConnectedAttrs *a) {
  return REQUIRE(s, a->num_hidden >= 0, "num_hidden: expected 0 or more, got %lld", (long long)a->num_hidden);
}

/* A bias may be a column, since a row_sparse one cannot be a vector. */
static Shape bias_shape(const FullyConnectedAttrs *a, const Shape *given) {
  return given->ndim == 2 ? SHAPE(a->num_hidden, 1) : SHAPE(a->num_hidden);
}

static void fully_connected_shape(const Call *c, Shape *out) {
  const FullyConnectedAttrs *a = c->attrs;
  if (!check_num_hidden(c->scope, a) || !require_rank(c, 0, 1, MAX_DIMS)) return;
  *out = *shape_of(c->in[0]);
  int split = first_feature_axis(a, out->ndim);
  require_shape(c, 1, &SHAPE(a->num_hidden, shape_product(out, split, out->ndim)));
  if (!a->no_bias) {
    Shape bias = bias_shape(a, shape_of(c->in[2]));
    require_shape(c, 2, &bias);
  }
  out->dim[split] = a->num_hidden;
  out->ndim = split + 1;
}

static void fully_connected_infer(const Inference *i) {
  Scope *s = i->scope;
  const FullyConnectedAttrs *a = i->attrs;
  Shape *data = &i->in[0], weight = SHAPE(a->num_hidden, UNKNOWN);
  if (!a->flatten && i->out[0].ndim >= 1) unify_rank(s, "data", data, i->out[0].ndim);
  if (!check_num_hidden(s, a) || data->ndim < 1 || !unify_input(i, 1, &weight)) return;
  if (!a->no_bias) {
    Shape bias = bias_shape(a, &i->in[2]);
    unify_input(i, 2, &bias);
  }
  int split = first_feature_axis(a, data->ndim);
  Shape out = *data, features = *data;
  for (int axis = 0; axis < split; axis++) features.dim[axis] = 1;
  if (shape_is_known(&features))
    unify_input(i, 1, &SHAPE(a->num_hidden, shape_size(&features)));
  else if (split == data->ndim - 1)
    data->dim[split] = weight.dim[1];
  out.dim[split] = a->num_hidden;
  out.ndim = split + 1;
  if (!unify_shapes(s, "output", &i->out[0], &out)) return;
  for (int axis = 0; axis < split; axis++) data->dim[axis] = out.dim[axis];
}

static int64_t fully_connected_product(const Call *c, Gemm *product) {
  const Shape *out = shape_of(c->out[0]);
  *product = dense_product(c, shape_product(out, 0, out->ndim - 1), dim_of(c->in[1], 0), dim_of(c->in[1], 1),
                           (DotAttrs){.transpose_b = true});
  if (c->num_in > 2) product->column_bias = data_of(c->in[2]);
  return 1;
}

static void fully_connected_vjp(const Backward *b) {
  int split = first_feature_axis(b->attrs, ndim_of(b->in[0]));
  Val g = as_matrix(b->out_grad[0], split);
  product_gradients(b, &op_dot, g, as_matrix(b->in[0], split), b->in[1], (DotAttrs){.transpose_b = true});
  if (b->num_in > 2 && b->wanted[2]) b->in_grad[2] = ndim_of(b->in[2]) == 1 ? g : SwapAxes(g, 0, 1);
}

const Op op_fully_connected = {"FullyConnected",
                               .aliases = "_npx_fully_connected,_sparse_FullyConnected",
                               .doc = "A dense layer: each row of data times the transposed weight, plus the bias.",
                               .attrs = &fully_connected_attrs,
                               .inputs = "data,weight,bias",
                               .arity.used_inputs = fully_connected_inputs,
                               .shape = fully_connected_shape,
                               .infer = fully_connected_infer,
                               PRODUCT_OP(fully_connected_product),
                               .vjp = fully_connected_vjp,
                               .batch = fully_connected_batch};

Val Linear(Val x, Val weight, Val bias) {
  FullyConnectedAttrs attrs = {.num_hidden = dim_of(weight, 0), .no_bias = !present(bias)};
  return apply(x.scope, &op_fully_connected, &attrs, (Val[]){x, weight, bias}, present(bias) ? 3 : 2);
}

OPERATORS(matmul, &op_dot, &op_batch_dot, &op_fully_connected);
