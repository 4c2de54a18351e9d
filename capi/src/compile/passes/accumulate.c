#include "compile/passes.h"
#include "ops/elementwise/arithmetic.h"

/* What computes an operand that only this sum reads, and reads whole; otherwise NULL. */
static Instruction *private_producer(const Plan *plan, const int32_t *readers, const Instruction *sum, int k) {
  ValueId operand = inputs_of(plan, sum)[k];
  Instruction *producer = producer_of(plan, operand);
  bool is_private = producer && producer->phase == sum->phase && readers[root_of(plan, operand)] == 1 &&
                    is_whole(plan, operand) &&
                    value_at(plan, operand)->size == value_at(plan, outputs_of(plan, sum)[0])->size;
  return is_private ? producer : NULL;
}

/* The kernel of the later term adds into the earlier term, so no instruction has to change its place in the plan. */
static bool absorb(Scope *s, Plan *plan, int32_t *readers, const Instruction *sum) {
  if (!is_fusable(plan, sum) || !is_addition(sum->op) || sum->num_in != 2) return false;
  if (!dtype_is_real(value_at(plan, outputs_of(plan, sum)[0])->dtype)) return false;
  /* A single number is better left to fusion, which takes the sum that gives it too. */
  if (value_at(plan, outputs_of(plan, sum)[0])->size == 1) return false;
  Instruction *first = private_producer(plan, readers, sum, 0), *second = private_producer(plan, readers, sum, 1);
  if (!first || !second || first == second) return false;
  Instruction *later = MAX(first, second);
  /* Fusion also does better with a large sum of elementwise results, since it never stores those results. */
  const Instruction *source = sum_sink(plan, later) == SINK_STORE ? NULL : producer_of(plan, inputs_of(plan, later)[0]);
  if (source && is_fusable(plan, source)) return false;
  ValueId *in = later->op->shortcuts.accumulates && later->num_out == 1 && !later->accumulates
                    ? SCRATCH(s, ValueId, later->num_in + 1)
                    : NULL;
  if (!in) return false;
  ValueId term = outputs_of(plan, later)[0], total = outputs_of(plan, sum)[0];
  memcpy(in, inputs_of(plan, later), (size_t)later->num_in * sizeof *in);
  in[later->num_in++] = inputs_of(plan, sum)[later == first];
  later->accumulates = true;
  set_operands(s, plan, later, in, &term);
  redirect_value(plan, total, term, 0);
  readers[term] = readers[total];
  return true;
}

void accumulate(Scope *s, Plan *plan) {
  int32_t *readers = count_readers(s, plan);
  Instructions old = take_instructions(s, plan);
  for (const Instruction *i = old.items; i < old.items + old.count && !s->failed; i++) {
    refresh_inputs(plan, i);
    if (!absorb(s, plan, readers, i)) emit(s, plan, i);
  }
  refresh_views(plan);
}
