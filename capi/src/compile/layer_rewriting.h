/* For the passes that recognise instructions and replace them with the operators of compile/layer_op.h. */
#pragma once

#include "compile/layer_op.h"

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

/* Has `rewrite` emit what replaces each instruction, keeps those for which it returns false, and prunes if any went.
 * It is given how many operands read each root at the start. */
typedef bool (*Rewrite)(Scope *s, Plan *plan, const int32_t *readers, const Instruction *i);
void rewrite_instructions(Scope *s, Plan *plan, Rewrite rewrite);

bool is_plan_input(const Plan *plan, ValueId id);
bool has_operator(const Plan *plan, const Op *op);

/* Whether the plan runs in prediction mode, has no backward pass and overwrites none of its inputs. */
bool only_predicts(const Plan *plan);

/* Whether the instruction's operands all have one dtype, float32 or float64, and none is empty. */
bool has_real_operands(const Plan *plan, const Instruction *i);

/* These find an operator and its attribute by name, where its file declares neither. The attribute must exist. */
bool applies(const Instruction *i, const char *name);
void *attribute_of(const Instruction *i, const char *name);
