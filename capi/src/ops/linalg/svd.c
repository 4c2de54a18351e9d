#include "ops/linalg/svd.h"

#include "dispatch/registry.h"
#include "ops/array/reshape.h"
#include "ops/array/slicing.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/elementwise/comparison.h"
#include "ops/elementwise/where.h"
#include "ops/linalg/matmul.h"
#include "ops/primitive/batching.h"

static void svd_shape(const Call *c, Shape *out) {
  Val a = c->in[0];
  if (!require_wide(c)) return;
  out[0] = out[2] = *shape_of(a);
  out[0].dim[ndim_of(a) - 1] = dim_of(a, -2);
  out[1] = batch_shape(a, 1);
}

static void svd_kernel(const Call *c) {
  run_on_matrices(c, orthogonal_kernels(dtype_of(c->in[0]))->svd, (MatrixJob){0},
                  "matrices whose singular values converge");
}

/* How the gradient of some orthonormal rows turns them among themselves. */
static Val turning(Val rows, Val grad) {
  Val overlaps = BatchMatmul(rows, grad, false, true);
  return Sub(overlaps, Transposed(overlaps));
}

/* Equal singular values leave their vectors free to turn, and so do zero ones. That turning gets no gradient. */
static void svd_vjp(const Backward *b) {
  Val left = b->out[0], values = b->out[1], right = b->out[2];
  Val by_row = ExpandDims(values, -1), by_column = ExpandDims(values, -2);
  Val inner = Mul(ExpandDims(gradient_of(b, 1), -1), right);
  if (present(b->out_grad[0]) || present(b->out_grad[2])) {
    Val of_left = turning(left, gradient_of(b, 0)), of_right = turning(right, gradient_of(b, 2));
    Val together = QuotientOrZero(Add(of_left, of_right), Sub(by_column, by_row));
    Val apart = QuotientOrZero(Sub(of_left, of_right), Add(by_column, by_row));
    inner = Add(inner, Times(MulScalar(Add(together, apart), 0.5), right));
  }
  if (present(b->out_grad[2]) && dim_of(right, -2) < dim_of(right, -1)) {
    Val outside = Sub(b->out_grad[2], Times(BatchMatmul(b->out_grad[2], right, false, true), right));
    inner = Add(inner, QuotientOrZero(outside, by_row));
  }
  b->in_grad[0] = BatchMatmul(left, inner, true, false);
}

static const Op op_svd = {"_svd",
                          .doc =
                              "The left singular vectors as rows, the descending values, and the right vectors as "
                              "rows, of each matrix with no more rows than columns.",
                          .inputs = "A",
                          .outputs = "output0,output1,output2",
                          .shape = svd_shape,
                          .kernel = svd_kernel,
                          .vjp = svd_vjp,
                          .batch = batch_leading_axes,
                          .saves = {.outputs = ALL_POSITIONS}};

Svd FactorSvd(Val a) {
  bool is_tall = dim_of(a, -2) > dim_of(a, -1);
  Val out[3], wide = is_tall ? Transposed(a) : a;
  apply_all(a.scope, &op_svd, NULL, &wide, 1, out);
  return (Svd){out[is_tall ? 2 : 0], out[1], out[is_tall ? 0 : 2]};
}

/* NaN counts as above, so that it reaches the result. */
Val AboveCutoff(Val values, Val rcond) {
  return dim_of(values, -1) == 0 ? values : Not(LessEqual(values, Mul(SliceAxis(values, -1, 0, 1), rcond)));
}

static void pseudo_inverse_body(const Call *c) {
  if (!require_matrices(c)) return;
  Svd svd = FactorSvd(c->in[0]);
  Val kept = AboveCutoff(svd.values, c->in[1]);
  if (!REQUIRE(c->scope, shape_equal(shape_of(kept), shape_of(svd.values)),
               "rcond: expected one for all matrices or for each, got shape %s", shape_text(shape_of(c->in[1])).text))
    return;
  Val inverses = QuotientOrZero(kept, Mask(kept, svd.values));
  c->out[0] = BatchMatmul(svd.right, Mul(ExpandDims(inverses, -1), svd.left), true, false);
}

/* Golub and Pereyra's derivative (1973) at constant rank. Unlike the body's, it holds where singular values are equal,
 * as those of the identity are. */
static void pseudo_inverse_vjp(const Backward *b) {
  bool is_tall = dim_of(b->in[0], -2) > dim_of(b->in[0], -1); /* then transpose all, to keep the squares small */
  Val a = is_tall ? Transposed(b->in[0]) : b->in[0], p = is_tall ? Transposed(b->out[0]) : b->out[0];
  Val g = is_tall ? Transposed(b->out_grad[0]) : b->out_grad[0], overlap = BatchMatmul(p, g, true, false);
  Val left = BatchMatmul(overlap, p, true, true), right = BatchMatmul(BatchMatmul(p, p, true, false), g, false, true);
  Val off_range = Sub(left, Times(Times(a, p), left)), off_rows = Sub(right, Times(Times(right, p), a));
  Val grad = Sub(Add(off_range, off_rows), BatchMatmul(overlap, p, false, true));
  b->in_grad[0] = is_tall ? Transposed(grad) : grad;
}

static const Op op_pseudo_inverse = {
    "_pseudo_inverse",
    .doc = "The pseudo-inverse of each matrix, without the singular values up to rcond times the largest.",
    .inputs = "A,rcond",
    .body = pseudo_inverse_body,
    .vjp = pseudo_inverse_vjp,
    .saves = {AT(0), AT(0)},
    .gradient.never_for = AT(1)};

Val PseudoInverse(Val a, Val rcond) { return APPLY(&op_pseudo_inverse, NULL, a, rcond); }

OPERATORS(svd, &op_svd, &op_pseudo_inverse);
