#include "ops/numpy/contraction.h"

#include <math.h>

#include "dispatch/registry.h"
#include "ops/array/transpose.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/linalg/matmul.h"
#include "ops/primitive/batching.h"
#include "ops/primitive/copy.h"
#include "ops/primitive/reduction.h"
#include "ops/primitive/window.h"

/* ---- Products of integers, which the matrix kernel would round beyond 2^53 ---- */

static void integer_product_shape(const Call *c, Shape *out) {
  if (!require_rank(c, 0, 3, 3) || !require_rank(c, 1, 3, 3) ||
      !require_dtype(c, 0, c->scope->mode.shapes_only ? dtype_of(c->in[0]) : INT64))
    return;
  Val a = c->in[0], b = c->in[1];
  require_shape(c, 1, &SHAPE(dim_of(a, 0), dim_of(a, 2), dim_of(b, 2)));
  out[0] = SHAPE(dim_of(a, 0), dim_of(a, 1), dim_of(b, 2));
}

static void integer_product_kernel(const Call *c) {
  int64_t rows = dim_of(c->in[0], 1), depth = dim_of(c->in[0], 2), columns = dim_of(c->in[1], 2);
  const uint64_t *a = data_of(c->in[0]), *b = data_of(c->in[1]);
  uint64_t *out = data_of(c->out[0]);
  memset(out, 0, bytes_of(c->out[0]));
  for (int64_t row = 0; row < dim_of(c->in[0], 0) * rows; row++, out += columns)
    for (int64_t k = 0; k < depth; k++) {
      const uint64_t factor = a[row * depth + k], *line = b + (row / rows * depth + k) * columns;
      for (int64_t j = 0; j < columns; j++) out[j] += factor * line[j];
    }
}

static void integer_product_vjp(const Backward *b) {
  if (b->wanted[0]) b->in_grad[0] = APPLY(b->op, NULL, b->out_grad[0], SwapAxes(b->in[1], 1, 2));
  if (b->wanted[1]) b->in_grad[1] = APPLY(b->op, NULL, SwapAxes(b->in[0], 1, 2), b->out_grad[0]);
}

static bool integer_product_batch(const Batch *b) {
  b->out[0] = APPLY(b->op, NULL, Folded(Stacked(b, 0), 0), Folded(Stacked(b, 1), 0));
  return true;
}

static const Op op_integer_product = {"_integer_batch_dot",
                                      .doc = "The exact product of each pair of int64 matrices, modulo 2^64.",
                                      .inputs = "lhs,rhs",
                                      .shape = integer_product_shape,
                                      .kernel = integer_product_kernel,
                                      .dtypes.kernel = ANY_DTYPE,
                                      .vjp = integer_product_vjp,
                                      .batch = integer_product_batch,
                                      .gradient.choose_saves = saves_for_bilinear};

/* ---- One factor ---- */

typedef uint64_t Labels;
static Labels label_bit(int64_t label) { return (Labels)1 << label; }

static Labels set_of(const Shape *labels) {
  Labels set = 0;
  for (int axis = 0; axis < labels->ndim; axis++) set |= label_bit(labels->dim[axis]);
  return set;
}

/* The rank, if no axis has the label. */
static int axis_with(const Shape *labels, int64_t label) {
  int axis = 0;
  while (axis < labels->ndim && labels->dim[axis] != label) axis++;
  return axis;
}

/* `list`, followed by those of `labels` that are in `wanted`. */
static Shape followed_by(Scope *s, Shape list, const Shape *labels, Labels wanted) {
  for (int axis = 0; axis < labels->ndim; axis++)
    if (wanted & label_bit(labels->dim[axis])) shape_append(s, &list, labels->dim[axis]);
  return list;
}

static Shape sizes_of(const Shape *labels, const int64_t *sizes) {
  Shape shape = *labels;
  for (int axis = 0; axis < shape.ndim; axis++) shape.dim[axis] = sizes[labels->dim[axis]];
  return shape;
}

static double elements_of(Labels set, const int64_t *sizes) {
  double count = 1;
  for (; set; set &= set - 1) count *= (double)sizes[__builtin_ctzll(set)];
  return count;
}

/* Takes the diagonal where a label comes twice, and drops axes of size 1, so that nothing is left to broadcast. */
static Factor simplified(Factor f) {
  Window whole = whole_window(shape_of(f.x)), kept = {.whole = whole.whole};
  Shape labels = SCALAR_SHAPE;
  bool has_diagonal = false;
  for (int axis = 0; axis < f.labels.ndim; axis++) {
    if (dim_of(f.x, axis) == 1) continue;
    int place = axis_with(&labels, f.labels.dim[axis]);
    has_diagonal |= place < labels.ndim;
    labels.ndim = kept.extent.ndim = kept.stride.ndim = MAX(labels.ndim, place + 1);
    labels.dim[place] = f.labels.dim[axis];
    kept.extent.dim[place] = dim_of(f.x, axis);
    kept.stride.dim[place] += whole.stride.dim[axis];
  }
  return (Factor){has_diagonal ? ReadWindow(f.x, &kept) : Reshape(f.x, &kept.extent), labels};
}

static Factor summed_down_to(Factor f, Labels needed, const int64_t *sizes) {
  Axes axes = 0;
  for (int axis = 0; axis < f.labels.ndim; axis++)
    if (!(needed & label_bit(f.labels.dim[axis]))) axes |= AXIS(axis);
  if (!axes) return f;
  Shape labels = followed_by(f.x.scope, SCALAR_SHAPE, &f.labels, needed), shape = sizes_of(&labels, sizes);
  return (Factor){Reshape(Sum(f.x, axes), &shape), labels};
}

/* The factor with its axes in the order that their labels have in `order`, which may have others too. */
static Val in_order(Factor f, const Shape *order) {
  Shape axes = followed_by(f.x.scope, SCALAR_SHAPE, order, set_of(&f.labels));
  if (shape_equal(&axes, &f.labels)) return f.x;
  for (int axis = 0; axis < axes.ndim; axis++) axes.dim[axis] = axis_with(&f.labels, axes.dim[axis]);
  return Transpose(f.x, &axes);
}

/* The same, with an axis of size 1 for each of those others. */
static Val aligned(Factor f, const Shape *order, const int64_t *sizes) {
  Shape shape = sizes_of(order, sizes);
  for (int axis = 0; axis < shape.ndim; axis++)
    if (!(set_of(&f.labels) & label_bit(order->dim[axis]))) shape.dim[axis] = 1;
  return Reshape(in_order(f, order), &shape);
}

/* ---- Two factors ---- */

/* The factor as a batch of matrices. If they lie in memory as their transposes, those are given instead of a copy. */
static Val as_matrices(Factor f, const Shape *batch, Shape rows, Shape columns, const int64_t *sizes,
                       bool *transposed) {
  Scope *s = f.x.scope;
  Shape order = followed_by(s, followed_by(s, *batch, &columns, ~(Labels)0), &rows, ~(Labels)0);
  bool is_float = dtype_is_float(dtype_of(f.x));
  *transposed = is_float && rows.ndim > 0 && columns.ndim > 0 && shape_equal(&order, &f.labels);
  if (!*transposed) order = followed_by(s, followed_by(s, *batch, &rows, ~(Labels)0), &columns, ~(Labels)0);
  Shape items = sizes_of(batch, sizes), first = sizes_of(*transposed ? &columns : &rows, sizes);
  Shape second = sizes_of(*transposed ? &rows : &columns, sizes);
  Shape shape = SHAPE(shape_size(&items), shape_size(&first), shape_size(&second));
  if (is_float && batch->ndim == 0) shape_remove(&shape, 0);
  return Reshape(in_order(f, &order), &shape);
}

static Factor multiplied(Factor a, Factor b, Labels needed, const int64_t *sizes) {
  Scope *s = a.x.scope;
  Labels shared = set_of(&a.labels) & set_of(&b.labels);
  if (!(shared & ~needed)) {
    Shape labels = followed_by(s, a.labels, &b.labels, ~shared);
    return (Factor){Mul(aligned(a, &labels, sizes), aligned(b, &labels, sizes)), labels};
  }
  Shape batch = followed_by(s, SCALAR_SHAPE, &a.labels, shared & needed);
  Shape summed = followed_by(s, SCALAR_SHAPE, &a.labels, shared & ~needed);
  bool transpose_a, transpose_b;
  Val x = as_matrices(a, &batch, followed_by(s, SCALAR_SHAPE, &a.labels, ~shared), summed, sizes, &transpose_a);
  Val y = as_matrices(b, &batch, summed, followed_by(s, SCALAR_SHAPE, &b.labels, ~shared), sizes, &transpose_b);
  Val product = dtype_is_float(dtype_of(x)) ? BatchMatmul(x, y, transpose_a, transpose_b)
                                            : APPLY(&op_integer_product, NULL, x, y);
  Shape labels = followed_by(s, followed_by(s, batch, &a.labels, ~shared), &b.labels, ~shared);
  Shape shape = sizes_of(&labels, sizes);
  return (Factor){Reshape(product, &shape), labels};
}

/* ---- The order of many ---- */

/* A set of factors, by position. */
typedef uint64_t Group;
enum { MOST_TO_SEARCH = 8 };

/* The labels that the product of a group must keep, because the output or another factor has them. */
static Labels kept_by(const Factor *factors, int count, Group group, Labels output) {
  Labels inside = 0, outside = output;
  for (int i = 0; i < count; i++) *(group >> i & 1 ? &inside : &outside) |= set_of(&factors[i].labels);
  return inside & outside;
}

static bool is_single(Group group) { return !(group & (group - 1)); }

/* The first two factors to multiply, in the order with the fewest multiplications of all. */
static Group best_pair(const Factor *factors, int count, Labels output, const int64_t *sizes) {
  struct {
    Labels kept;
    double cost;
    Group first_pair;
  } best[1 << MOST_TO_SEARCH];
  Group all = ((Group)1 << count) - 1;
  for (Group group = 1; group <= all; group++) {
    best[group].kept = kept_by(factors, count, group, output);
    best[group].cost = 0;
    best[group].first_pair = 0;
    for (Group part = (group - 1) & group; part; part = (part - 1) & group) {
      Group rest = group ^ part;
      double cost = best[part].cost + best[rest].cost + elements_of(best[part].kept | best[rest].kept, sizes);
      if (best[group].first_pair && !(cost < best[group].cost)) continue;
      best[group].cost = cost;
      best[group].first_pair = !is_single(rest)   ? best[rest].first_pair
                               : !is_single(part) ? best[part].first_pair
                                                  : group;
    }
  }
  return best[all].first_pair;
}

/* For too many factors to search: the two whose product saves the most memory. */
static Group greedy_pair(const Factor *factors, int count, Labels output, const int64_t *sizes) {
  Group chosen = 3;
  double least = INFINITY;
  for (int i = 0; i < count; i++)
    for (int j = 0; j < i; j++) {
      Group pair = (Group)1 << i | (Group)1 << j;
      double growth = elements_of(kept_by(factors, count, pair, output), sizes) - (double)size_of(factors[i].x) -
                      (double)size_of(factors[j].x);
      if (growth < least) least = growth, chosen = pair;
    }
  return chosen;
}

Val Contract(Factor *factors, int count, const Shape *output) {
  Scope *s = factors[0].x.scope;
  int64_t sizes[MAX_LABELS];
  Labels wanted = set_of(output);
  for (int label = 0; label < MAX_LABELS; label++) sizes[label] = 1;
  for (int i = 0; i < count && !s->failed; i++) {
    Factor *f = &factors[i];
    if (!dtype_is_float(dtype_of(f->x))) f->x = Cast(f->x, INT64);
    if (!s->failed) *f = simplified(*f);
    for (int axis = 0; axis < f->labels.ndim && !s->failed; axis++) sizes[f->labels.dim[axis]] = dim_of(f->x, axis);
  }
  for (int i = 0; i < count; i++)
    factors[i] = summed_down_to(factors[i], kept_by(factors, count, (Group)1 << i, wanted), sizes);
  for (; count > 1 && !s->failed; count--) {
    Group pair = count == 2 ? 3 : (count <= MOST_TO_SEARCH ? best_pair : greedy_pair)(factors, count, wanted, sizes);
    int first = __builtin_ctzll(pair), second = __builtin_ctzll(pair & (pair - 1));
    factors[first] = multiplied(factors[first], factors[second], kept_by(factors, count, pair, wanted), sizes);
    factors[second] = factors[count - 1];
  }
  return aligned(factors[0], output, sizes);
}

OPERATORS(numpy_contraction, &op_integer_product);
