/* Products with a csr matrix. They cost what it stores, and so do their gradients. */
#include "base/parallel.h"
#include "dispatch/intrinsics.h"
#include "dispatch/kernel.h"
#include "dispatch/node.h"
#include "dispatch/registry.h"
#include "dispatch/sparse.h"
#include "kernels/csr.h"
#include "ops/array/indexing.h"
#include "ops/array/transpose.h"
#include "ops/linalg/matmul.h"
#include "ops/sparse/cast_storage.h"

enum { VALUES, INDICES, INDPTR, OTHER };

typedef struct {
  int64_t columns;
  bool transpose;
} CsrAttrs;
static ATTRS(csr_attrs, CsrAttrs, ATTR(CsrAttrs, columns, INT, REQUIRED, "How many columns the csr matrix has."),
             ATTR(CsrAttrs, transpose, BOOL, "False", "Read it as its transpose."));

static Shape matrix_shape(const Call *c) {
  return SHAPE(size_of(c->in[INDPTR]) - 1, ((const CsrAttrs *)c->attrs)->columns);
}

static void csr_dot_shape(const Call *c, Shape *out) {
  Shape matrix = matrix_shape(c);
  bool transpose = ((const CsrAttrs *)c->attrs)->transpose;
  int64_t width = dim_of(c->in[OTHER], 1);
  check_shape(c->scope, &matrix);
  require_shape(c, OTHER, &SHAPE(matrix.dim[!transpose], width));
  out[0] = SHAPE(matrix.dim[transpose], width);
}

static void csr_dot_kernel(const Call *c) {
  const double nanoseconds_per_product = 0.15;
  Shape matrix = matrix_shape(c);
  SparseParts parts = {c->in[VALUES], in_dtype(c->in[INDICES], INT64), in_dtype(c->in[INDPTR], INT64)};
  if (!check_parts(&matrix, parts, false)) return;
  const CsrKernels *kernels = csr_kernels(dtype_of(parts.values));
  CsrProduct product = {data_of(parts.values), data_of(parts.indices), data_of(parts.indptr), matrix.dim[0],
                        data_of(c->in[OTHER]), data_of(c->out[0]),     dim_of(c->out[0], 1)};
  int workers = parallel_workers((double)size_of(parts.values) * (double)product.width * nanoseconds_per_product);
  bool transpose = ((const CsrAttrs *)c->attrs)->transpose;
  fill_values(c->out[0], 0);
  parallel_for(workers, dim_of(c->out[0], 0), transpose ? kernels->add_transposed : kernels->add, &product);
}

static void csr_dot_vjp(const Backward *b) {
  const CsrAttrs *a = b->attrs;
  b->in_grad[OTHER] = APPLY(b->op, (&(CsrAttrs){a->columns, !a->transpose}), b->in[VALUES], b->in[INDICES],
                            b->in[INDPTR], b->out_grad[0]);
}

static const Op op_csr_dot = {"_csr_dot",
                              .attrs = &csr_attrs,
                              .inputs = "data,indices,indptr,rhs",
                              .shape = csr_dot_shape,
                              .dtypes.free_inputs = AT(INDICES) | AT(INDPTR),
                              .kernel = csr_dot_kernel,
                              .vjp = csr_dot_vjp,
                              .saves = {.inputs = AT(OTHER) - 1},
                              .gradient.never_for = AT(OTHER) - 1,
                              .doc = "The product of a constant csr matrix, given as its parts, and a dense one."};

static Val CsrProductOf(SparseParts parts, int64_t columns, bool transpose, Val other) {
  return APPLY(&op_csr_dot, (&(CsrAttrs){columns, transpose}), parts.values, parts.indices, parts.indptr, other);
}

static bool wants_gradient(Val x) { return x.scope->mode.recording && is_tracked(x); }

/* Leaving out the columns that store nothing keeps the other operand, its gradient or the result row_sparse. */
static Val Product(Val csr, bool transpose, Val other, bool dense_result) {
  SparseParts parts = sparse_parts(csr);
  int64_t columns = dim_of(csr, 1);
  bool uses_all = transpose ? dense_result || wants_gradient(other) : !is_sparse(other) && !wants_gradient(other);
  if (uses_all || size_of(other) == 0) return CsrProductOf(parts, columns, transpose, other);
  Val used = distinct_keys(parts.indices, columns, &parts.indices);
  if (!transpose) return CsrProductOf(parts, size_of(used), false, TakeSparseRows(other, used));
  return from_entries(ROW_SPARSE, &SHAPE(columns, dim_of(other, 1)), used,
                      CsrProductOf(parts, size_of(used), true, other));
}

static Val Transposed(Val x, bool transpose) { return transpose ? SwapAxes(x, 0, 1) : x; }

/* MXNet's choices. */
static StorageType result_type(const Call *c) {
  const DotAttrs *a = c->attrs;
  StorageType lhs = storage_type_of(c->in[0]), rhs = storage_type_of(c->in[1]);
  if (a->forward_stype > 0) return (StorageType)(a->forward_stype - 1);
  if (lhs == CSR && rhs != CSR && a->transpose_a && !a->transpose_b) return ROW_SPARSE;
  return lhs == DENSE && rhs == CSR && !a->transpose_a && !a->transpose_b ? CSR : DENSE;
}

bool dot_sparse(const Call *c) {
  const DotAttrs *a = c->attrs;
  StorageType type = result_type(c);
  bool on_left = storage_type_of(c->in[0]) == CSR;
  Val csr = c->in[!on_left], other = c->in[on_left];
  if (storage_type_of(csr) != CSR || wants_gradient(csr) || ndim_of(other) > 2) return give_result_as(c, type);
  Shape shape;
  common_dtype(c);
  c->op->shape(c, &shape);
  other = ndim_of(other) == 1 ? Reshape(other, &SHAPE(size_of(other), 1))
                              : Transposed(other, on_left ? a->transpose_b : !a->transpose_a);
  Val product = Product(csr, on_left ? a->transpose_a : !a->transpose_b, other, !on_left || type != ROW_SPARSE);
  if (!c->scope->failed) c->out[0] = CastStorage(Reshape(Transposed(product, !on_left), &shape), type);
  return true;
}

OPERATORS(csr_dot, &op_csr_dot);
