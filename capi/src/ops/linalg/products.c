/* Products of general and triangular matrices, and triangular solves. */
#include "dispatch/registry.h"
#include "ops/array/reshape.h"
#include "ops/array/transpose.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/linalg/matmul.h"
#include "ops/linalg/matrices.h"
#include "ops/primitive/batching.h"

typedef struct {
  bool transpose_a, transpose_b;
  double alpha, beta;
  int64_t axis;
} GemmAttrs;

#define ALPHA_ATTR(Struct) ATTR(Struct, alpha, FLOAT, "1", "Multiplies the result.")
#define PRODUCT_ATTRS                                                          \
  ATTR(GemmAttrs, transpose_a, BOOL, "False", "Read A as its transpose."),     \
      ATTR(GemmAttrs, transpose_b, BOOL, "False", "Read B as its transpose."), \
      ATTR(GemmAttrs, alpha, FLOAT, "1", "Multiplies the product.")
#define ROW_AXIS_ATTR \
  ATTR(GemmAttrs, axis, INT, "-2", "The axis of the matrices' rows. Their columns are the last axis.")

static ATTRS(gemm_attrs, GemmAttrs, PRODUCT_ATTRS, ATTR(GemmAttrs, beta, FLOAT, "1", "Multiplies C."), ROW_AXIS_ATTR);
static ATTRS(gemm2_attrs, GemmAttrs, PRODUCT_ATTRS, ROW_AXIS_ATTR);

static void gemm_body(const Call *c) {
  const GemmAttrs *a = c->attrs;
  int ndim = ndim_of(c->in[0]);
  if (!require_matrices(c) || !require_rank(c, 1, ndim, ndim)) return;
  int axis = resolve_axis(c->scope, "axis", a->axis, ndim);
  if (!REQUIRE(c->scope, axis < ndim - 1, "axis: expected any but the last, got %lld", (long long)a->axis)) return;
  Val product = BatchMatmul(MoveAxis(c->in[0], axis, ndim - 2), MoveAxis(c->in[1], axis, ndim - 2), a->transpose_a,
                            a->transpose_b);
  c->out[0] = Scaled(MoveAxis(product, ndim - 2, axis), a->alpha);
  if (c->num_in > 2 && require_shape(c, 2, shape_of(c->out[0]))) c->out[0] = Add(c->out[0], Scaled(c->in[2], a->beta));
}

/* Any two of A, B and the result give the third. */
static void gemm_infer(const Inference *i) {
  Scope *s = i->scope;
  const GemmAttrs *a = i->attrs;
  Shape *x = &i->in[0], *y = &i->in[1], *out = &i->out[0];
  if (i->num_in > 2) unify_input(i, 2, out);
  int ndim = MAX(out->ndim, MAX(x->ndim, y->ndim)), last = ndim - 1;
  if (ndim < 2 || !unify_rank(s, "A", x, ndim) || !unify_rank(s, "B", y, ndim) || !unify_rank(s, "output", out, ndim))
    return;
  int rows = resolve_axis(s, "axis", a->axis, ndim);
  if (rows == last) return;
  for (int axis = 0; axis < last; axis++) {
    if (axis == rows) continue;
    unify_sizes(s, "a batch axis", &x->dim[axis], &out->dim[axis]);
    unify_sizes(s, "a batch axis", &y->dim[axis], &out->dim[axis]);
    x->dim[axis] = out->dim[axis];
  }
  unify_sizes(s, "the summed axis", &x->dim[a->transpose_a ? rows : last], &y->dim[a->transpose_b ? last : rows]);
  unify_sizes(s, "the output's rows", &x->dim[a->transpose_a ? last : rows], &out->dim[rows]);
  unify_sizes(s, "the output's columns", &y->dim[a->transpose_b ? rows : last], &out->dim[last]);
  if (i->num_in > 2) unify_input(i, 2, out);
}

static const Op op_gemm = {LINALG_NAMES("gemm"), .doc = "alpha A B + beta C, for each matrix of a batch.",
                           .attrs = &gemm_attrs, .inputs = "A,B,C",
                           .infer = gemm_infer,  .body = gemm_body};
static const Op op_gemm2 = {LINALG_NAMES("gemm2"), .doc = "alpha A B, for each matrix of a batch.",
                            .attrs = &gemm2_attrs, .inputs = "A,B",
                            .infer = gemm_infer,   .body = gemm_body};

#define TRANSPOSE_ATTR ATTR(TriangularAttrs, transpose, BOOL, "False", "Read A as its transpose.")
static ATTRS(syrk_attrs, TriangularAttrs, TRANSPOSE_ATTR, ALPHA_ATTR(TriangularAttrs));

static void syrk_body(const Call *c) {
  const TriangularAttrs *a = c->attrs;
  if (require_matrices(c)) c->out[0] = Scaled(BatchMatmul(c->in[0], c->in[0], a->transpose, !a->transpose), a->alpha);
}

static const Op op_syrk = {LINALG_NAMES("syrk"), .doc = "alpha times the product of each matrix and its transpose.",
                           .attrs = &syrk_attrs, .inputs = "A", .body = syrk_body};

static ATTRS(triangular_attrs, TriangularAttrs, TRANSPOSE_ATTR,
             ATTR(TriangularAttrs, rightside, BOOL, "False", "A multiplies from the right."),
             LOWER_ATTR(TriangularAttrs), ALPHA_ATTR(TriangularAttrs));

static void triangular_shape(const Call *c, Shape *out) {
  if (!require_square(c)) return;
  int free_axis = ((const TriangularAttrs *)c->attrs)->rightside ? -2 : -1;
  *out = *shape_of(c->in[0]);
  out->dim[out->ndim + free_axis] = dim_of(c->in[1], free_axis);
  require_shape(c, 1, out);
}

static void triangular_infer(const Inference *i) {
  if (!unify_input(i, 1, &i->out[0]) || i->in[1].ndim < 2) return;
  Shape square = i->in[1];
  int64_t *sides = &square.dim[square.ndim - 2];
  sides[0] = sides[1] = sides[((const TriangularAttrs *)i->attrs)->rightside];
  unify_input(i, 0, &square);
}

static void trmm_body(const Call *c) {
  const TriangularAttrs *a = c->attrs;
  Shape shape;
  triangular_shape(c, &shape);
  Val triangle = Triangle(c->in[0], a->lower), other = c->in[1];
  c->out[0] = Scaled(a->rightside ? BatchMatmul(other, triangle, false, a->transpose)
                                  : BatchMatmul(triangle, other, a->transpose, false),
                     a->alpha);
}

static const Op op_trmm = {
    LINALG_NAMES("trmm"),       .doc = "alpha A B, or alpha B A, for each triangular matrix A of a batch.",
    .attrs = &triangular_attrs, .inputs = "A,B",
    .infer = triangular_infer,  .body = trmm_body};

/* x a = b is solved as a^T x^T = b^T. */
static void trsm_kernel(const Call *c) {
  const TriangularAttrs *a = c->attrs;
  Val b = Scaled(a->rightside ? Transposed(alias_of(c->in[1])) : alias_of(c->in[1]), a->alpha);
  Val x = a->rightside ? new_array(c->scope, shape_of(b), dtype_of(b)) : c->out[0];
  if (c->scope->failed) return;
  Call left = *c;
  left.in = (Val[]){c->in[0], b};
  left.out = &x;
  run_on_matrices(&left, elimination_kernels(dtype_of(b))->solve,
                  (MatrixJob){.lower = a->lower, .transpose = a->transpose != a->rightside}, NULL);
  if (a->rightside) copy_values(c->out[0], Transposed(x));
}

static void trsm_vjp(const Backward *b) {
  const TriangularAttrs *a = b->attrs;
  Val g = SolveTriangular(b->in[0], b->out_grad[0], (TriangularAttrs){!a->transpose, a->rightside, a->lower, 1}),
      x = b->out[0];
  if (b->wanted[1]) b->in_grad[1] = Scaled(g, a->alpha);
  if (!b->wanted[0]) return;
  bool x_first = a->transpose != a->rightside;
  b->in_grad[0] = Neg(Triangle(BatchMatmul(x_first ? x : g, x_first ? g : x, a->rightside, !a->rightside), a->lower));
}

/* Items that share A become more right-hand sides, so that A is not copied. */
static bool trsm_batch(const Batch *b) {
  if (b->in_batched[0]) return batch_leading_axes(b);
  int free_axis = ndim_of(b->item_in[1]) - (((const TriangularAttrs *)b->attrs)->rightside ? 2 : 1);
  b->out[0] = Unfolded(APPLY(b->op, b->attrs, b->in[0], Folded(b->in[1], free_axis)), free_axis, b->size);
  return true;
}

static const Op op_trsm = {LINALG_NAMES("trsm"),
                           .doc = "Solves A X = alpha B, or X A = alpha B, for each triangular matrix A of a batch.",
                           .attrs = &triangular_attrs,
                           .inputs = "A,B",
                           .shape = triangular_shape,
                           .infer = triangular_infer,
                           .kernel = trsm_kernel,
                           .vjp = trsm_vjp,
                           .batch = trsm_batch,
                           .saves = {AT(0), AT(0)}};

Val SolveTriangular(Val a, Val b, TriangularAttrs how) { return APPLY(&op_trsm, &how, a, b); }

typedef struct {
  int64_t num_args;
} KhatriRaoAttrs;
static ATTRS(khatri_rao_attrs, KhatriRaoAttrs, ATTR(KhatriRaoAttrs, num_args, INT, "0", "How many inputs there are."));

static void khatri_rao_body(const Call *c) {
  Val product = c->in[0];
  int64_t columns = dim_of(product, 1);
  for (int k = 0; k < c->num_in && require_shape(c, k, &SHAPE(dim_of(c->in[k], 0), columns)); k++) {
    if (k == 0) continue;
    Val pairs = Mul(ExpandDims(product, 1), c->in[k]);
    product = Reshape(pairs, &SHAPE(shape_product(shape_of(pairs), 0, 2), columns));
  }
  c->out[0] = product;
}

static const Op op_khatri_rao = {
    "khatri_rao",           .attrs = &khatri_rao_attrs, .inputs = "args",
    .arity.variadic = true, .body = khatri_rao_body,    .doc = "The Kronecker product of matrices, column by column."};

OPERATORS(matrix_products, &op_gemm, &op_gemm2, &op_syrk, &op_trmm, &op_trsm, &op_khatri_rao);
