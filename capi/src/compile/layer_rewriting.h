/* For the passes that recognise instructions and replace them with the operators of compile/layer_op.h. */
#pragma once

#include "compile/layer_op.h"
#include "compile/rewriting.h"

/* An instruction of op_layer while a pass puts it together. */
typedef struct {
  LayerAttrs attrs;
  ValueId in[1 + LAYER_ROLES + 1];
  int num_in;
  ValueId written_so_far; /* the output with the channels that other layers have put in it; 0 for none */
} LayerDraft;

static inline LayerDraft draft_layer(Layer layer, ValueId data) {
  return (LayerDraft){{.layer = layer}, {data}, .num_in = 1};
}
LayerDraft draft_of(const Plan *plan, const Instruction *layer);
void give_operand(const Plan *plan, LayerDraft *draft, LayerRole role, ValueId operand);
void emit_layer(Scope *s, Plan *plan, const Instruction *like, LayerDraft *draft, ValueId out);
