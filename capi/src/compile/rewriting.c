#include "compile/rewriting.h"

#include "compile/passes.h"

void rewrite_instructions(Scope *s, Plan *plan, Rewrite rewrite) {
  const int32_t *readers = count_readers(s, plan);
  Instructions old = take_instructions(s, plan);
  bool any = false;
  for (const Instruction *i = old.items; i < old.items + old.count && !s->failed; i++) {
    if (any) refresh_inputs(plan, i);
    if (rewrite(s, plan, readers, i))
      any = true;
    else
      emit(s, plan, i);
  }
  if (!any) return;
  refresh_views(plan);
  prune(s, plan);
}

bool is_plan_input(const Plan *plan, ValueId id) {
  int base = value_at(plan, root_of(plan, id))->base;
  return base >= input_port(0) && base < input_port(plan->num_in);
}

bool has_operator(const Plan *plan, const Op *op) {
  for (size_t n = 0; n < plan->instructions.count; n++)
    if (plan->instructions.items[n].op == op) return true;
  return false;
}

bool only_predicts(const Plan *plan) {
  for (size_t n = 0; n < plan->instructions.count; n++) {
    const Instruction *i = &plan->instructions.items[n];
    if (i->phase != FORWARD || i->training || (i->op && i->op->effects.mutates)) return false;
  }
  return true;
}

bool has_real_operands(const Plan *plan, const Instruction *i) {
  DType dtype = value_at(plan, outputs_of(plan, i)[0])->dtype;
  for (int k = 0; k <= i->num_in; k++) {
    const Value *value = value_at(plan, inputs_of(plan, i)[k]);
    if (value->dtype != dtype || value->size == 0) return false;
  }
  return dtype_is_real(dtype);
}

bool applies(const Instruction *i, const char *name) { return i->op && strcmp(i->op->name, name) == 0; }
void *attribute_of(const Instruction *i, const char *name) {
  return attr_field(find_attr(i->op->attrs, name), i->attrs);
}

const Val *input_placeholders(Scope *s, const Plan *plan, const Instruction *i) {
  Val *in = SCRATCH(s, Val, i->num_in);
  for (int k = 0; in && k < i->num_in; k++) {
    const Value *value = value_at(plan, inputs_of(plan, i)[k]);
    in[k] = new_placeholder(s, &value->shape, value->dtype);
  }
  return in;
}
