/* A dense layer is a convolution over a row of pixels, with a window of one. */
#include "compile/layer_op.h"
#include "compile/passes.h"
#include "ops/linalg/matmul.h"
#include "ops/nn/lstm.h"

enum {
  MIN_ROWS = 8,           /* with fewer, the matrix kernel reads the weight where it lies */
  MIN_WEIGHTS = 16 << 10, /* a smaller weight is packed in about the time that it takes to find its copy */
};

static bool rewrite(Scope *s, Plan *plan, const Instruction *i) {
  if (i->op != &op_fully_connected || !has_real_operands(plan, i)) return false;
  const ValueId *in = inputs_of(plan, i);
  const Value *weight = value_at(plan, in[1]);
  int64_t filters = weight->shape.dim[0], channels = weight->shape.dim[1],
          rows = value_at(plan, in[0])->size / channels;
  Layer layer = {
      LAYER_DIRECT, weight->dtype, 1, 1, channels, filters, UNUSED_CONVOLUTION_AXIS, .x = {rows, rows, 1, 1, 1, 0}};
  if (rows < MIN_ROWS || weight->size < MIN_WEIGHTS || !choose_convolution_method(&layer, false)) return false;
  LayerDraft draft = draft_layer(layer, in[0]);
  for (int k = 1; k < i->num_in; k++) give_operand(plan, &draft, LAYER_WEIGHT + k - 1, in[k]);
  if (draft.attrs.weight_is_input) emit_layer(s, plan, i, &draft, outputs_of(plan, i)[0]);
  return draft.attrs.weight_is_input;
}

void pack_dense_layers(Scope *s, Plan *plan) {
  if (!only_predicts(plan)) return;
  Instructions old = take_instructions(s, plan);
  for (Instruction *i = old.items; i < old.items + old.count && !s->failed; i++) {
    if (applies(i, "_lstm_sweep") && has_real_operands(plan, i) && is_plan_input(plan, inputs_of(plan, i)[1]))
      i->op = &op_lstm_prediction;
    if (!rewrite(s, plan, i)) emit(s, plan, i);
  }
}
