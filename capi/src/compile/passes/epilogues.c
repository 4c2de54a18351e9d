#include "compile/passes.h"

enum { MIN_BYTES = 32 << 10 }; /* a smaller result is still in the first-level cache when its product is done */

static bool is_large_product(const Plan *plan, const Instruction *i) {
  if (!i->op || !i->op->shortcuts.product) return false;
  const Value *result = value_at(plan, outputs_of(plan, i)[0]);
  return dtype_is_real(result->dtype) && value_bytes(result) >= MIN_BYTES;
}

/* The program must go element for element with the product's result, and store all that it computes. */
static bool can_finish(const Plan *plan, const Instruction *product, const Instruction *next) {
  ValueId result = outputs_of(plan, product)[0];
  int64_t size = value_at(plan, result)->size;
  if (!next->program || next->phase != product->phase || value_at(plan, next->domain)->size != size) return false;
  bool reads_result = false;
  for (int k = 0; k < next->num_in; k++) {
    ValueId operand = inputs_of(plan, next)[k];
    if (root_of(plan, operand) == result && !is_whole(plan, operand)) return false;
    reads_result |= root_of(plan, operand) == result;
  }
  for (int k = 0; k < next->num_out; k++)
    if (value_at(plan, outputs_of(plan, next)[k])->size != size) return false;
  return reads_result;
}

void attach_epilogues(Scope *s UNUSED, Plan *plan) {
  Instruction *all = plan->instructions.items;
  for (size_t n = 0; n + 1 < plan->instructions.count; n++)
    all[n].has_epilogue = is_large_product(plan, &all[n]) && can_finish(plan, &all[n], &all[n + 1]);
}
