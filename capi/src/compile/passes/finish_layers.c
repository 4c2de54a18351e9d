/* A normalisation, addition or activation that follows a layer, such as a relu after a convolution, is replaced by a
 * copy of the layer that also does that step. Pruning then drops the original layer. A layer normalises, then adds,
 * then activates, so it takes on these steps only in that order. */
#include <math.h>

#include "compile/layer_rewriting.h"
#include "compile/passes.h"
#include "fuse/elementwise.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/elementwise/operators.h"

/* The layer that computes input `k`, if nothing else reads that and it has no activation yet; otherwise NULL. */
static const Instruction *open_layer(const Plan *plan, const int32_t *readers, const Instruction *i, int k) {
  ValueId operand = inputs_of(plan, i)[k];
  const Instruction *layer = producer_of(plan, operand);
  bool is_private = layer && layer->op == &op_layer && readers[root_of(plan, operand)] == 1 &&
                    is_whole(plan, operand) &&
                    value_at(plan, operand)->size == value_at(plan, outputs_of(plan, i)[0])->size;
  return is_private && ((const LayerAttrs *)layer->attrs)->layer.finish.activation == ACTIVATION_NONE ? layer : NULL;
}

static int64_t channels_of(const LayerAttrs *a) { return output_channels(&a->layer); }

static bool take_normalization(const Plan *plan, LayerDraft *draft, const Instruction *i) {
  const LayerAttrs *next = i->attrs;
  if (next->layer.method != LAYER_FINISH_ONLY || channels_of(next) != channels_of(&draft->attrs) ||
      draft->attrs.position[LAYER_GAMMA] || draft->attrs.position[LAYER_ADDEND])
    return false;
  for (LayerRole role = LAYER_GAMMA; role <= LAYER_VARIANCE; role++)
    give_operand(plan, draft, role, inputs_of(plan, i)[next->position[role]]);
  draft->attrs.eps = next->eps;
  return true;
}

static bool take_addend(const Plan *plan, LayerDraft *draft, const Instruction *i, ValueId addend) {
  if (draft->attrs.position[LAYER_ADDEND] ||
      value_at(plan, addend)->size != value_at(plan, outputs_of(plan, i)[0])->size)
    return false;
  give_operand(plan, draft, LAYER_ADDEND, addend);
  return true;
}

static bool take_bounds(LayerDraft *draft, double lowest, double highest) {
  draft->attrs.layer.finish = (Finish){.activation = ACTIVATION_CLAMP, .lowest = lowest, .highest = highest};
  return lowest <= highest;
}

static bool take_slopes(const Plan *plan, LayerDraft *draft, const Instruction *i) {
  draft->attrs.layer.finish.activation = ACTIVATION_LEAKY;
  if (i->num_in == 1) {
    draft->attrs.slope = ((const ScalarAttrs *)i->attrs)->scalar;
    return true;
  }
  const Value *slopes = value_at(plan, inputs_of(plan, i)[1]);
  give_operand(plan, draft, LAYER_SLOPES, inputs_of(plan, i)[1]);
  return slopes->size == channels_of(&draft->attrs) && slopes->shape.ndim > 0 &&
         slopes->shape.dim[slopes->shape.ndim - 1] == slopes->size;
}

/* Whether the draft, which computes input `k`, has taken on the instruction's work. If not, it may be half changed and
 * must be dropped. */
static bool take(const Plan *plan, LayerDraft *draft, const Instruction *i, int k) {
  if (is_addition(i->op)) return i->num_in == 2 && take_addend(plan, draft, i, inputs_of(plan, i)[1 - k]);
  if (k > 0) return false;
  if (i->op == &op_layer) return take_normalization(plan, draft, i);
  if (i->op == &op_relu) return take_bounds(draft, 0, INFINITY);
  if (applies(i, "clip"))
    return take_bounds(draft, *(double *)attribute_of(i, "a_min"), *(double *)attribute_of(i, "a_max"));
  return (applies(i, "_leaky") || applies(i, "_leaky_scalar")) && take_slopes(plan, draft, i);
}

static bool absorb(Scope *s, Plan *plan, const int32_t *readers, const Instruction *i) {
  for (int k = 0; i->num_out == 1 && k < MIN(i->num_in, 2); k++) {
    const Instruction *layer = open_layer(plan, readers, i, k);
    if (!layer || !has_real_operands(plan, i)) continue;
    LayerDraft draft = draft_of(plan, layer);
    if (!take(plan, &draft, i, k)) continue;
    emit_layer(s, plan, i, &draft, outputs_of(plan, i)[0]);
    return true;
  }
  return false;
}

void finish_layers(Scope *s, Plan *plan) {
  if (has_operator(plan, &op_layer)) rewrite_instructions(s, plan, absorb);
}
