#include "compile/passes.h"
#include "fuse/elementwise.h"
#include "ops/array/creation.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/primitive/broadcast.h"
#include "ops/primitive/copy.h"
#include "ops/primitive/reduction.h"

/* Makes `out`, a root, the broadcast of `source`. */
static void broadcast_into(Scope *s, Plan *plan, const Instruction *like, ValueId source, ValueId out) {
  if (s->failed) return;
  if (value_at(plan, source)->size == value_at(plan, out)->size)
    redirect_value(plan, out, source, 0);
  else
    emit_like(s, plan, like, &op_expand, &(ShapeAttrs){value_at(plan, out)->shape}, &source, 1, out);
}

/* What was broadcast to give this value, or the value itself. */
static ValueId before_broadcast(Scope *s, Plan *plan, ValueId id) {
  const Instruction *producer = producer_of(plan, id);
  if (!producer || producer->op != &op_expand) return id;
  ValueId source = inputs_of(plan, producer)[0];
  if (value_at(plan, source)->size == 1) return add_view(s, plan, source, SCALAR_SHAPE, 0);
  return shape_equal(&value_at(plan, id)->shape, &value_at(plan, root_of(plan, id))->shape) ? source : id;
}

static void lower_fill(Scope *s, Plan *plan, const Instruction *i, double number) {
  ValueId out = outputs_of(plan, i)[0], scalar = add_root(s, plan, SCALAR_SHAPE, value_at(plan, out)->dtype);
  value_at(plan, scalar)->constant = literal(s, &SCALAR_SHAPE, value_at(plan, out)->dtype, number).t;
  broadcast_into(s, plan, i, scalar, out);
}

static bool is_one(const Plan *plan, ValueId id) {
  double number;
  return is_known_scalar(plan, id, &number) && number == 1;
}

/* The input that a product with 1 equals, or NO_VALUE. */
static ValueId factor_beside_one(const Plan *plan, const Instruction *i) {
  const ValueId *in = inputs_of(plan, i);
  if (!is_multiplication(i->op)) return NO_VALUE;
  if (i->num_in == 1) return ((const ScalarAttrs *)i->attrs)->scalar == 1 ? in[0] : NO_VALUE;
  return is_one(plan, in[0]) ? in[1] : is_one(plan, in[1]) ? in[0] : NO_VALUE;
}

/* An elementwise kernel broadcasts its operands, whatever the operator's own rule for shapes is. */
static void simplify_elementwise(Scope *s, Plan *plan, const Instruction *i) {
  Shape joined = SCALAR_SHAPE;
  for (int k = 0; k < i->num_in; k++) {
    ValueId operand = inputs_of(plan, i)[k] = before_broadcast(s, plan, inputs_of(plan, i)[k]);
    Shape so_far = joined;
    broadcast_shapes(&so_far, &value_at(plan, operand)->shape, &joined);
  }
  ValueId out = outputs_of(plan, i)[0], result = factor_beside_one(plan, i);
  if (result == NO_VALUE) {
    result = out;
    if (shape_size(&joined) < value_at(plan, out)->size)
      result = outputs_of(plan, i)[0] = add_root(s, plan, joined, value_at(plan, out)->dtype);
    emit(s, plan, i);
  }
  if (result != out) broadcast_into(s, plan, i, result, out);
}

static bool only_copies(const Plan *plan, const Instruction *i) {
  return is_copy(i->op) &&
         value_at(plan, inputs_of(plan, i)[0])->dtype == value_at(plan, outputs_of(plan, i)[0])->dtype;
}

static bool reduces_everything(const Plan *plan, const Instruction *i) {
  if (i->op != &op_sum && i->op != &op_mean) return false;
  const Value *in = value_at(plan, inputs_of(plan, i)[0]), *out = value_at(plan, outputs_of(plan, i)[0]);
  return out->size == 1 && in->size > 1 && dtype_is_real(in->dtype);
}

/* Spells it the one way that fusion knows. */
static void lower_total(Scope *s, Plan *plan, const Instruction *i) {
  ValueId in = inputs_of(plan, i)[0], out = outputs_of(plan, i)[0];
  ValueId total = add_root(s, plan, SCALAR_SHAPE, value_at(plan, out)->dtype);
  emit_like(s, plan, i, &op_sum_to, &(ShapeAttrs){SCALAR_SHAPE}, &in, 1, total);
  if (i->op == &op_sum)
    redirect_value(plan, out, total, 0);
  else
    emit_like(s, plan, i, &op_div_scalar, &(ScalarAttrs){.scalar = (double)value_at(plan, in)->size}, &total, 1, out);
}

/* A sum over some axes is spelled that way too. */
static void lower_sum(Scope *s, Plan *plan, const Instruction *i) {
  ValueId in = inputs_of(plan, i)[0], out = outputs_of(plan, i)[0];
  Shape from = value_at(plan, in)->shape, kept = reduced_shape(&from, chosen_axes(s, i->attrs, from.ndim), true);
  ValueId sums = add_root(s, plan, kept, value_at(plan, out)->dtype);
  emit_like(s, plan, i, &op_sum_to, &(ShapeAttrs){kept}, &in, 1, sums);
  if (!s->failed) redirect_value(plan, out, sums, 0);
}

static bool sums_some_axes(const Plan *plan, const Instruction *i) {
  if (i->op != &op_sum) return false;
  const Value *in = value_at(plan, inputs_of(plan, i)[0]), *out = value_at(plan, outputs_of(plan, i)[0]);
  return in->size > out->size && dtype_is_real(in->dtype);
}

void simplify(Scope *s, Plan *plan) {
  Instructions old = take_instructions(s, plan);
  for (const Instruction *i = old.items; i < old.items + old.count && !s->failed; i++) {
    refresh_inputs(plan, i);
    double number;
    if (fills_with_number(i->op, i->attrs, &number))
      lower_fill(s, plan, i, number);
    else if (i->op == &op_expand || only_copies(plan, i))
      broadcast_into(s, plan, i, before_broadcast(s, plan, inputs_of(plan, i)[0]), outputs_of(plan, i)[0]);
    else if (is_fusable(plan, i))
      simplify_elementwise(s, plan, i);
    else if (reduces_everything(plan, i))
      lower_total(s, plan, i);
    else if (sums_some_axes(plan, i))
      lower_sum(s, plan, i);
    else
      emit(s, plan, i);
  }
  refresh_views(plan);
}
