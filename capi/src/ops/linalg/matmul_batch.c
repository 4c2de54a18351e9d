/* The batch rules of the matrix products. */
#include "ops/array/transpose.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/linalg/matmul.h"
#include "ops/primitive/batching.h"

/* An operand whose last two axes are a matrix. */
typedef struct {
  Val matrices;
  bool is_transposed, is_batched;
} Factor;

static Factor transposed(Factor x) { return (Factor){x.matrices, !x.is_transposed, x.is_batched}; }

/* A single row or column is its own transpose in memory. Reading it that way saves moving any element. */
static Factor untransposed_if_vector(Factor x) {
  bool is_vector = dim_of(x.matrices, -1) == 1 || dim_of(x.matrices, -2) == 1;
  return x.is_transposed && is_vector ? (Factor){SwapAxes(x.matrices, -2, -1), false, x.is_batched} : x;
}

/* For a batched x and a shared y: the rows of all items make one tall matrix, so that y is neither copied nor read
 * more than once. */
static Val tall_product(Factor x, Factor y) {
  x = untransposed_if_vector(x);
  int64_t size = dim_of(x.matrices, 0);
  int rows = ndim_of(y.matrices) - 2;
  Val tall = Folded(x.matrices, rows + x.is_transposed);
  return Unfolded(BatchMatmul(tall, y.matrices, x.is_transposed, y.is_transposed), rows, size);
}

static Val stacked_product(Factor x, Factor y) {
  if (x.matrices.scope->failed) return x.matrices;
  if (!y.is_batched) return tall_product(x, y);
  if (!x.is_batched) return SwapAxes(tall_product(transposed(y), transposed(x)), -2, -1);
  if (dim_of(x.matrices, x.is_transposed ? -2 : -1) != 1)
    return BatchMatmul(x.matrices, y.matrices, x.is_transposed, y.is_transposed);
  /* An outer product, such as one example's gradient of a weight, has nothing to sum. */
  return Mul(untransposed_if_vector(x).matrices, untransposed_if_vector(y).matrices);
}

/* An input whose items are read as matrices: the axes before `split` are the rows. */
static Factor as_factor(const Batch *b, int input, int split, bool is_transposed) {
  const Shape *item = shape_of(b->item_in[input]);
  Shape shape = SHAPE(shape_product(item, 0, split), shape_product(item, split, item->ndim));
  if (b->in_batched[input]) shape_insert(b->scope, &shape, 0, b->size);
  return (Factor){Reshape(b->in[input], &shape), is_transposed, b->in_batched[input]};
}

bool dot_batch(const Batch *b) {
  const DotAttrs *a = b->attrs;
  Factor x = as_factor(b, 0, a->transpose_a ? 1 : ndim_of(b->item_in[0]) - 1, a->transpose_a);
  Factor y = as_factor(b, 1, a->transpose_b ? ndim_of(b->item_in[1]) - 1 : 1, a->transpose_b);
  b->out[0] = stacked_product(x, y);
  return true;
}

bool batch_dot_batch(const Batch *b) {
  const DotAttrs *a = b->attrs;
  b->out[0] = stacked_product((Factor){b->in[0], a->transpose_a, b->in_batched[0]},
                              (Factor){b->in[1], a->transpose_b, b->in_batched[1]});
  return true;
}

bool fully_connected_batch(const Batch *b) {
  enum { DATA, WEIGHT, BIAS };
  Factor x = as_factor(b, DATA, ndim_of(b->item_out[0]) - 1, false), weight = as_factor(b, WEIGHT, 1, true);
  bool has_bias = b->num_in > BIAS, shares_bias = has_bias && !b->in_batched[BIAS];
  Val y = weight.is_batched ? stacked_product(x, weight)
                            : Linear(x.matrices, weight.matrices, shares_bias ? b->in[BIAS] : NO_VAL);
  b->out[0] = has_bias && (weight.is_batched || !shares_bias) ? Add(y, Aligned(b, BIAS, 2)) : y;
  return true;
}
