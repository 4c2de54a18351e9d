#include "compile/layer_rewriting.h"

#include "compile/passes.h"

bool is_plan_input(const Plan *plan, ValueId id) {
  int base = value_at(plan, root_of(plan, id))->base;
  return base >= input_port(0) && base < input_port(plan->num_in);
}

void give_operand(const Plan *plan, LayerDraft *draft, LayerRole role, ValueId operand) {
  if (role == LAYER_WEIGHT) draft->attrs.weight_is_input = is_plan_input(plan, operand);
  draft->attrs.position[role] = draft->num_in;
  draft->in[draft->num_in++] = operand;
}

LayerDraft draft_of(const Plan *plan, const Instruction *layer) {
  LayerDraft draft = {*(const LayerAttrs *)layer->attrs, .num_in = layer->num_in};
  memcpy(draft.in, inputs_of(plan, layer), (size_t)layer->num_in * sizeof(ValueId));
  return draft;
}

void emit_layer(Scope *s, Plan *plan, const Instruction *like, LayerDraft *draft, ValueId out) {
  bool joins = draft->written_so_far != 0;
  draft->in[draft->num_in] = draft->written_so_far;
  emit_like(s, plan, like, &op_layer, &draft->attrs, draft->in, draft->num_in + joins, out);
  if (!s->failed) producer_of(plan, out)->accumulates = joins;
}

void rewrite_instructions(Scope *s, Plan *plan, Rewrite rewrite) {
  const int32_t *readers = count_readers(s, plan);
  Instructions old = take_instructions(s, plan);
  bool any = false;
  for (const Instruction *i = old.items; i < old.items + old.count && !s->failed; i++) {
    if (rewrite(s, plan, readers, i))
      any = true;
    else
      emit(s, plan, i);
  }
  if (any) prune(s, plan);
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
