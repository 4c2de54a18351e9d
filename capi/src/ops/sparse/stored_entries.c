/* Operators that see only the entries that a sparse array stores, zeros included.
 *
 * Each has a rule of its own, even where its body would do. A capture keeps an operator with a rule as one node, and so
 * a jitted function still sees the storage of its arguments. */
#include <math.h>

#include "dispatch/intrinsics.h"
#include "dispatch/registry.h"
#include "dispatch/sparse.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/elementwise/comparison.h"
#include "ops/elementwise/where.h"
#include "ops/primitive/copy.h"
#include "ops/primitive/reduction.h"

typedef struct {
  int64_t axis;
} CountAttrs;
static ATTRS(count_attrs, CountAttrs,
             ATTR(CountAttrs, axis, OPTIONAL_INT, "None", "The axis to count along, or both."));

static void count_body(const Call *c) {
  if (!require_rank(c, 0, 2, 2)) return;
  int64_t axis = ((const CountAttrs *)c->attrs)->axis;
  Val x = Detach(c->in[0]);
  Axes axes = axis == NONE ? all_axes(x) : AXIS(resolve_axis(c->scope, "axis", axis, 2));
  Val counts = Sum(Cast(NotEqual(x, Like(x, 0)), INT64), axes);
  c->out[0] = Reshape(counts, &SHAPE(size_of(counts)));
}

static bool count_sparse(const Call *c) {
  if (storage_type_of(c->in[0]) != CSR) return false;
  int64_t axis = ((const CountAttrs *)c->attrs)->axis, columns = dim_of(c->in[0], 1);
  if (axis != NONE) axis = resolve_axis(c->scope, "axis", axis, 2);
  Val keys = entry_keys(c->in[0]);
  c->out[0] = new_zeros(c->scope, DENSE, &SHAPE(axis == NONE ? 1 : dim_of(c->in[0], axis == 0)), INT64);
  int64_t *counts = data_of(c->out[0]);
  const int64_t *key = data_of(keys);
  for (int64_t i = 0; !c->scope->failed && i < size_of(keys); i++)
    counts[axis == NONE ? 0 : axis == 0 ? key[i] % columns : key[i] / columns]++;
  return true;
}

static void count_vjp(const Backward *b UNUSED) {}

static const Op op_stored_count = {
    "_contrib_getnnz",
    .attrs = &count_attrs,
    .inputs = "data",
    .dtypes.output = always_int64,
    .sparse.apply = count_sparse,
    .body = count_body,
    .vjp = count_vjp,
    .gradient.never_for = AT(0),
    .doc = "How many entries a csr matrix stores; of any other matrix, how many are not 0."};

typedef struct {
  double scalar;
} ShiftAttrs;
static ATTRS(shift_attrs, ShiftAttrs, ATTR(ShiftAttrs, scalar, FLOAT, "1", "The number."), IGNORED_ATTR("is_int"));

static const Op op_minus;

static void entrywise_body(const Call *c) {
  if (c->num_in == 1)
    c->out[0] = AddScalar(c->in[0], (c->op == &op_minus ? -1 : 1) * ((const ShiftAttrs *)c->attrs)->scalar);
  else if (require_shape(c, 1, shape_of(c->in[0])))
    c->out[0] = Div(c->in[0], c->in[1]);
}

/* A tape cannot save a sparse array, so a recorded call also computes the result from dense copies, for its history. */
static Val with_dense_history(const Call *c, Val result, Val keys, Val values) {
  Val stored = densified(from_entries(storage_type_of(result), shape_of(result), keys, OnesLike(values)));
  Val in[] = {densified(c->in[0]), Where(stored, densified(c->in[c->num_in - 1]), Like(stored, 1))};
  return with_history_of(result, Mask(stored, apply(c->scope, c->op, c->attrs, in, c->num_in)));
}

static bool entrywise_sparse(const Call *c) {
  StorageType type = storage_type_of(c->in[0]);
  Val last = c->in[c->num_in - 1];
  if (type == DENSE || (type == CSR && c->num_in > 1) || !shape_equal(shape_of(last), shape_of(c->in[0]))) return false;
  Val keys = entry_keys(c->in[0]);
  Val in[] = {entries_at(c->in[0], type, keys),
              entries_at(storage_type_of(last) == type ? last : densified(last), type, keys)};
  Val values = apply(c->scope, c->op, c->attrs, in, c->num_in);
  c->out[0] = from_entries(type, shape_of(last), keys, values);
  if (is_recorded(c)) c->out[0] = with_dense_history(c, c->out[0], keys, values);
  return true;
}

/* True at the entries that the call worked on, which a capture learns only when it runs. Given NaN as its second
 * operand, the operator puts NaN at just those. */
static Val reached_entries(const Backward *b) {
  Val data = Detach(b->in[0]);
  Val in[] = {data, literal(b->scope, shape_of(data), dtype_of(data), NAN)};
  Val marked = apply(b->scope, b->op, &(ShiftAttrs){NAN}, in, b->num_in);
  return NotEqual(marked, marked);
}

static void entrywise_vjp(const Backward *b) {
  Val reached = reached_entries(b), g = Mask(reached, b->out_grad[0]);
  Val divisor = b->num_in > 1 ? Where(reached, b->in[1], Like(g, 1)) : NO_VAL;
  if (present(divisor)) g = Div(g, divisor);
  if (b->wanted[0]) b->in_grad[0] = g;
  if (present(divisor) && b->wanted[1]) b->in_grad[1] = Neg(Div(Mul(g, b->in[0]), divisor));
}

#define ENTRYWISE                                                                                          \
  .infer = infer_all_same, .sparse.apply = entrywise_sparse, .body = entrywise_body, .vjp = entrywise_vjp, \
  .saves = {.inputs = AT(0) | AT(1)}

static const Op op_plus = {"_scatter_plus_scalar", .attrs = &shift_attrs, .inputs = "data", ENTRYWISE,
                           .doc = "Adds a number to the entries that an array stores."};
static const Op op_minus = {"_scatter_minus_scalar", .attrs = &shift_attrs, .inputs = "data", ENTRYWISE,
                            .doc = "Subtracts a number from the entries that an array stores."};
static const Op op_div = {"_scatter_elemwise_div", .inputs = "lhs,rhs", ENTRYWISE,
                          .doc = "Divides the rows that a row_sparse lhs stores, or all of any other."};

OPERATORS(stored_entries, &op_stored_count, &op_plus, &op_minus, &op_div);
