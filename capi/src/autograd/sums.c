/* Adds up the gradients that arrive at one array along different paths. Each term costs in proportion to its own size,
 * not to the sum's: a loop over the rows of a table gives a small term for every row. */
#include "autograd/sweep.h"
#include "dispatch/registry.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/primitive/copy.h"
#include "tensor/sparse.h"

/* A sum of sparse terms that has not been added to its slot yet. Those of one slot form a stack. */
typedef struct PartialSum {
  Tensor *sum;   /* retained; NULL once it has left the stack */
  int64_t below; /* in Sweep.partial_sums, or NOT_FOUND */
} PartialSum;

bool can_add_into(const Tensor *sum, const Shape *shape) {
  return has_private_elements(sum) && shape_equal(&sum->shape, shape);
}

/* A sparse gradient stays sparse. */
static Val gradient_in(DType dtype, Val gradient) {
  return is_sparse(gradient) ? in_dtype(gradient, dtype) : Cast(gradient, dtype);
}

/* float16 terms are summed in float32, or 5,000 uses of a weight would add up to 2048. take_sum() rounds the sum. */
static Val summable(Val term) { return UNLIKELY(dtype_of(term) == FLOAT16) ? gradient_in(FLOAT32, term) : term; }

static void replace(Tensor **slot, Val sum) {
  object_retain(sum.t);
  object_release(*slot);
  *slot = sum.t;
}

static void add_now(Tensor **slot, Val term, const Shape *shape) {
  Scope *s = term.scope;
  Val earlier = summable((Val){s, *slot});
  if (is_plain(s) && earlier.t == *slot && !earlier.t->node && can_add_into(*slot, shape))
    add_in_place(earlier, summable(term));
  else
    replace(slot, Add(earlier, summable(term)));
}

static int64_t stored_size(Val x) { return size_of(sparse_parts(x).values); }

/* Adds to `term`, and pops, the slot's partial sums: all, or only those that are not much larger than it. */
static Val merge_partial_sums(Sweep *sweep, Tensor **slot, Val term, bool all) {
  Scope *s = sweep->scope;
  int64_t top = pointer_map_get(&sweep->top_partial_sum, (void *)slot);
  for (; top != NOT_FOUND && !s->failed; top = sweep->partial_sums.items[top].below) {
    Val partial = hold(s, sweep->partial_sums.items[top].sum);
    if (!all && stored_size(partial) > 2 * stored_size(term)) break;
    term = present(term) ? Add(partial, term) : partial;
    object_release(sweep->partial_sums.items[top].sum);
    sweep->partial_sums.items[top].sum = NULL;
  }
  pointer_map_put(s, &sweep->top_partial_sum, (void *)slot, top);
  return term;
}

/* Adding two sparse arrays copies both. Adding only those of like size, as a merge sort does, copies each entry a
 * logarithmic number of times. */
static void add_later(Sweep *sweep, Tensor **slot, Val term) {
  Scope *s = sweep->scope;
  term = merge_partial_sums(sweep, slot, summable(term), false);
  int64_t below = pointer_map_get(&sweep->top_partial_sum, (void *)slot);
  if (!s->failed && VECTOR_PUSH(s, &sweep->partial_sums, (PartialSum){object_retain(term.t), below}))
    pointer_map_put(s, &sweep->top_partial_sum, (void *)slot, (int64_t)sweep->partial_sums.count - 1);
}

void add_term(Sweep *sweep, Tensor **slot, Val term, const Shape *shape) {
  if (sweep->scope->failed) return;
  if (!*slot)
    replace(slot, term);
  else if (UNLIKELY(is_sparse(term)) && (*slot)->sparse && storage_type_of(term) == ROW_SPARSE)
    add_later(sweep, slot, term);
  else
    add_now(slot, term, shape);
}

void record_added_term(Tensor **slot, Val term) {
  Scope *s = term.scope;
  Val in[] = {{s, *slot}, term}, sum = alias_of(in[0]);
  Call call = {s, find_op("broadcast_add"), NULL, in, COUNT_OF(in), 1, .out = &sum};
  if (any_tracked(in, COUNT_OF(in)) && record_node(&call, (Saves){0}, true, NULL)) replace(slot, sum);
}

Val take_sum(Sweep *sweep, Tensor **slot, DType dtype, bool keep) {
  Scope *s = sweep->scope;
  if (!*slot) return NO_VAL;
  Val rest = UNLIKELY(sweep->partial_sums.count > 0) ? merge_partial_sums(sweep, slot, NO_VAL, true) : NO_VAL;
  if (present(rest) && !s->failed) add_now(slot, rest, shape_of(rest));
  Tensor *sum = keep ? object_retain(*slot) : *slot;
  if (!keep) *slot = NULL;
  return scope_own(s, sum) ? gradient_in(dtype, (Val){s, sum}) : poison(s);
}

void free_sums(Sweep *sweep) {
  for (size_t i = 0; sweep->gradients && i < sweep->num_gradients; i++) object_release(sweep->gradients[i]);
  for (size_t i = 0; i < sweep->partial_sums.count; i++) object_release(sweep->partial_sums.items[i].sum);
  VECTOR_FREE(&sweep->partial_sums);
  pointer_map_free(&sweep->top_partial_sum);
}
