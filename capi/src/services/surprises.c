#include "services/surprises.h"

#include "base/text.h"
#include "base/warning.h"
#include "fuse/elementwise.h"
#include "kernels/convert.h"
#include "ops/array/argmax.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/elementwise/remainder.h"
#include "ops/primitive/reduction.h"

/* In a capture there are none, so what depends on values goes unchecked there. */
static bool has_values(Val x) { return data_of(x) && !x.scope->mode.trace; }

static bool is_all_zeros(Val x) {
  const uint8_t *bytes = data_of(x);
  uint8_t any = 0;
  for (size_t i = 0; !x.scope->failed && i < bytes_of(x); i++) any |= bytes[i];
  return !any;
}

/* ---- Numbers and quotients ---- */

/* Returns whether it warned. */
static bool warn_of_scalars(const Call *c) {
  DType dtype = dtype_of(c->in[0]);
  for (int k = 0; k < c->op->element->loops->arity; k++) {
    int source = operand_source(c->op, c->num_in, k);
    double scalar = source < 0 ? scalar_operand_for(c->op, c->attrs, source, dtype) : 0, stored;
    if (dtype_holds(dtype, scalar)) continue;
    write_element(&stored, dtype, 0, scalar);
    warn(c->scope, "%s: %s cannot hold %s, so %s is used in its place; cast the array to a float type first",
         c->op->name, dtype_name(dtype), number_text(scalar).text, number_text(read_element(&stored, dtype, 0)).text);
    return true;
  }
  return false;
}

static Val division_operand(const Call *c, int operand) {
  int source = operand_source(c->op, c->num_in, operand);
  if (source >= 0) return alias_of(c->in[source]);
  Val number = new_array(c->scope, &SCALAR_SHAPE, dtype_of(c->in[0]));
  double element;
  element_operand(c->op, c->attrs, c->in, c->num_in, operand, &element);
  if (!c->scope->failed) memcpy(data_of(number), &element, bytes_of(number));
  return number;
}

static bool drops_remainder(const Call *c) {
  Val first = c->in[0], last = c->in[c->num_in - 1];
  if (c->scope->mode.trace) return c->num_in == 1; /* by a number, as in pixels / 255 */
  Shape joint;
  if (!has_values(first) || !has_values(last) || dtype_of(first) != dtype_of(last) ||
      !broadcast_shapes(shape_of(first), shape_of(last), &joint))
    return false;
  return !is_all_zeros(Mod(division_operand(c, 0), division_operand(c, 1)));
}

static void warn_of_integer_arithmetic(const Call *c) {
  if (!warn_of_scalars(c) && is_division(c->op) && drops_remainder(c))
    warn(c->scope,
         "%s: the quotient has the operands' dtype, %s, so its fraction is lost; cast to a float type first, or use "
         "floor division (//, _floor_divide) if that is meant",
         c->op->name, dtype_name(dtype_of(c->in[0])));
}

/* ---- Sums and means ---- */

static void warn_of_integer_total(const Call *c) {
  Scope *s = c->scope;
  Val x = c->in[0];
  DType dtype = dtype_of(x);
  if (!has_values(x) || (c->op == &op_sum && dtype == INT64)) return;
  Axes axes = chosen_axes(s, c->attrs, ndim_of(x));
  Shape shape = reduced_shape(shape_of(x), axes, true);
  int64_t count = reduced_count(shape_of(x), axes);
  if (count == 0 || size_of(x) == 0) return;
  Val totals = new_array(s, &shape, INT64);
  if (!s->failed) run_reduction(&(Call){s, .in = &x, .num_in = 1, .num_out = 1, .out = &totals}, REDUCE_SUM, axes, 1);
  for (int64_t i = 0; i < size_of(totals) && !s->failed; i++) {
    int64_t total = ((const int64_t *)data_of(totals))[i];
    if (c->op == &op_sum ? dtype_holds(dtype, (double)total) : total % count == 0) continue;
    /* The message leaves the value out, so that a host can tell a repeat in a loop from a new warning. */
    warn(s, "%s: the result has the input's dtype, %s, which cannot hold it; cast the input to %s first", c->op->name,
         dtype_name(dtype), c->op == &op_sum ? "int64" : "a float type");
    return;
  }
}

/* ---- Positions ---- */

static void warn_of_positions(const Call *c) {
  DType dtype = dtype_of(c->in[0]);
  int64_t length = searched_length(c);
  if (length > 0 && !dtype_can_number(dtype, length))
    warn(c->scope,
         "%s: positions have the input's dtype, %s, which cannot hold all those up to %lld; cast the input to float64 "
         "or int64 first",
         c->op->name, dtype_name(dtype), (long long)length - 1);
}

void warn_of_surprising_call(Scope *s, const Op *op, const void *attrs, const Val *in, int num_in) {
  const Call call = {s, op, attrs, in, .num_in = num_in};
  size_t mark = scope_mark(s);
  if (!dtype_is_float(dtype_of(in[0])) && op->element)
    warn_of_integer_arithmetic(&call);
  else if (!dtype_is_float(dtype_of(in[0])) && (op == &op_sum || op == &op_mean))
    warn_of_integer_total(&call);
  else
    warn_of_positions(&call);
  scope_unwind(s, mark);
}

/* ---- Masks ---- */

static bool has_only_zeros_and_ones(Val x) {
  for (int64_t i = 0; i < size_of(x); i++) {
    double value = read_element(data_of(x), dtype_of(x), (size_t)i);
    if (value != 0 && value != 1) return false;
  }
  return true;
}

enum { FEW_POSITIONS = 8 };

/* It has the shape of the axes that a mask would cover, and comes from a comparison. One that was computed from
 * comparisons, as in (x > 0) * (x < 9), is told by its values, unless 0 and 1 are all the positions that there are. A
 * list such as x[[0, 0, 1]] arrives as int64, so a short array of that type is taken at its word. */
static bool looks_like_mask(const Key *key, KeyArray indexer) {
  Val x = indexer.array;
  if (dtype_of(x) == BOOL || ndim_of(x) == 0 || indexer.axis + ndim_of(x) > key->whole.ndim) return false;
  for (int axis = 0; axis < ndim_of(x); axis++)
    if (dim_of(x, axis) != key->whole.dim[indexer.axis + axis]) return false;
  if (x.t->is_comparison) return true;
  return key->num_arrays == 1 && dim_of(x, 0) > 2 && size_of(x) > (dtype_of(x) == INT64 ? FEW_POSITIONS : 0) &&
         has_values(x) && has_only_zeros_and_ones(x);
}

void warn_of_surprising_key(Scope *s, const Key *key) {
  for (int k = 0; k < key->num_arrays; k++)
    if (looks_like_mask(key, key->arrays[k]))
      warn(s,
           "the index is a %s array of zeros and ones, such as a comparison gives, so it picks positions 0 and 1; cast "
           "it to bool to use it as a mask",
           dtype_name(dtype_of(key->arrays[k].array)));
}
