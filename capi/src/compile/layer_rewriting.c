#include "compile/layer_rewriting.h"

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
