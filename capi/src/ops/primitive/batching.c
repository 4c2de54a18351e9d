#include "ops/primitive/batching.h"

#include "fuse/program.h"
#include "ops/primitive/broadcast.h"
#include "ops/primitive/window.h"

Shape stacked_shape(Scope *s, int64_t size, const Shape *item) {
  Shape shape = *item;
  shape_insert(s, &shape, 0, size);
  return shape;
}

Val Stacked(const Batch *b, int input) {
  Shape shape = stacked_shape(b->scope, b->size, shape_of(b->item_in[input]));
  return BroadcastTo(b->in[input], &shape);
}

Val Aligned(const Batch *b, int input, int ndim) {
  Shape shape = *shape_of(b->in[input]);
  for (int axis = ndim_of(b->item_in[input]); b->in_batched[input] && axis < ndim; axis++)
    shape_insert(b->scope, &shape, 1, 1);
  return Reshape(b->in[input], &shape);
}

/* Reads `x` as (first, second, rest), and gives it as (second, first, rest), in `shape`. */
static Val swap_leading(Val x, int64_t first, int64_t second, const Shape *shape) {
  if (first <= 1 || second <= 1) return Reshape(x, shape);
  int64_t rest = size_of(x) / first / second;
  Window swapped = {*shape_of(x), SHAPE(second, first, rest), SHAPE(rest, second * rest, 1), 0};
  return Reshape(ReadWindow(x, &swapped), shape);
}

Val Folded(Val stack, int axis) {
  if (stack.scope->failed) return stack;
  Shape shape = *shape_of(stack);
  shape_remove(&shape, 0);
  shape.dim[axis] *= dim_of(stack, 0);
  return swap_leading(stack, dim_of(stack, 0), shape_product(&shape, 0, axis), &shape);
}

Val Unfolded(Val folded, int axis, int64_t size) {
  if (folded.scope->failed) return folded;
  Shape item = *shape_of(folded);
  item.dim[axis] /= size;
  Shape shape = stacked_shape(folded.scope, size, &item);
  return swap_leading(folded, shape_product(&item, 0, axis), size, &shape);
}

bool apply_to_stacks(const Batch *b, const void *attrs) {
  Val *in = SCRATCH(b->scope, Val, b->num_in);
  for (int i = 0; in && i < b->num_in; i++) in[i] = Stacked(b, i);
  if (in) apply_all(b->scope, b->op, attrs, in, b->num_in, b->out);
  return true;
}

bool batch_elementwise(const Batch *b) {
  if (b->op->shape == shape_all_same) return apply_to_stacks(b, b->attrs);
  Val in[MAX_ARITY];
  for (int i = 0; i < b->num_in; i++) in[i] = Aligned(b, i, ndim_of(b->item_out[0]));
  b->out[0] = apply(b->scope, b->op, b->attrs, in, b->num_in);
  return true;
}

bool batch_leading_axes(const Batch *b) { return apply_to_stacks(b, b->attrs); }

bool batch_along_axis(const Batch *b) {
  const AttrTable *table = b->op->attrs;
  const Attr *attr = find_attr(table, "axis");
  void *attrs = scope_alloc(b->scope, 1, table->bytes);
  if (!attrs) return true;
  int64_t *axis = attr_field(attr ? attr : find_attr(table, "dim"), memcpy(attrs, b->attrs, table->bytes));
  *axis = stacked_axis(*axis);
  return apply_to_stacks(b, attrs);
}
