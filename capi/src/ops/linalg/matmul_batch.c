/* The batch rules of the matrix products. */
#include "ops/array/reshape.h"
#include "ops/array/slicing.h"
#include "ops/array/transpose.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/linalg/matmul.h"
#include "ops/primitive/batching.h"

/* An operand whose last two axes are a matrix. */
typedef struct {
  Val matrices;
  bool is_transposed, is_batched;
  const int64_t *first_one; /* see Batch.in_first_one */
} Factor;

static Factor transposed(Factor x) { return (Factor){x.matrices, !x.is_transposed, x.is_batched, x.first_one}; }

/* A single row or column is its own transpose in memory. Reading it that way saves moving any element. */
static Factor untransposed_if_vector(Factor x) {
  bool is_vector = dim_of(x.matrices, -1) == 1 || dim_of(x.matrices, -2) == 1;
  return x.is_transposed && is_vector ? (Factor){SwapAxes(x.matrices, -2, -1), false, x.is_batched, x.first_one} : x;
}

/* Rows of the identity matrix times y are rows of y. That saves a Jacobian its first product. */
static Val chosen_rows(Factor y, int64_t first, int64_t count) {
  Val rows = SliceAxis(y.matrices, y.is_transposed, first, first + count);
  return ExpandDims(y.is_transposed ? SwapAxes(rows, 0, 1) : rows, 1);
}

/* For a batched x and a shared y: the rows of all items make one tall matrix, so that y is neither copied nor read
 * more than once. */
static Val tall_product(Factor x, Factor y) {
  x = untransposed_if_vector(x);
  int64_t size = dim_of(x.matrices, 0);
  int rows = ndim_of(y.matrices) - 2;
  if (x.first_one && rows == 0 && !x.is_transposed && dim_of(x.matrices, 1) == 1)
    return chosen_rows(y, *x.first_one, size);
  Val tall = Folded(x.matrices, rows + x.is_transposed);
  return Unfolded(BatchMatmul(tall, y.matrices, x.is_transposed, y.is_transposed), rows, size);
}

static Val stacked_product(Factor x, Factor y) {
  if (x.matrices.scope->failed) return x.matrices;
  if (!y.is_batched) return tall_product(x, y);
  if (!x.is_batched) return SwapAxes(tall_product(transposed(y), transposed(x)), -2, -1);
  return BatchMatmul(x.matrices, y.matrices, x.is_transposed, y.is_transposed);
}

/* An input whose items are read as matrices: the axes before `split` are the rows. */
static Factor as_factor(const Batch *b, int input, int split, bool is_transposed) {
  const Shape *item = shape_of(b->item_in[input]);
  Shape shape = SHAPE(shape_product(item, 0, split), shape_product(item, split, item->ndim));
  if (b->in_batched[input]) shape_insert(b->scope, &shape, 0, b->size);
  return (Factor){Reshape(b->in[input], &shape), is_transposed, b->in_batched[input], b->in_first_one[input]};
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
  b->out[0] = stacked_product((Factor){b->in[0], a->transpose_a, b->in_batched[0], NULL},
                              (Factor){b->in[1], a->transpose_b, b->in_batched[1], NULL});
  return true;
}

bool fully_connected_batch(const Batch *b) {
  enum { DATA, WEIGHT, BIAS };
  if (b->num_in > BIAS && ndim_of(b->item_in[BIAS]) > 1) return false;
  Factor x = as_factor(b, DATA, ndim_of(b->item_out[0]) - 1, false), weight = as_factor(b, WEIGHT, 1, true);
  bool is_one_layer = !weight.is_batched && !x.first_one, has_bias = b->num_in > BIAS;
  bool adds_bias = has_bias && is_one_layer && !b->in_batched[BIAS];
  Val y =
      is_one_layer ? Linear(x.matrices, weight.matrices, adds_bias ? b->in[BIAS] : NO_VAL) : stacked_product(x, weight);
  b->out[0] = has_bias && !adds_bias ? Add(y, Aligned(b, BIAS, 2)) : y;
  return true;
}
