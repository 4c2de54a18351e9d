/* A dense layer is a convolution over a row of pixels, with a window of one. */
#include "compile/layer_rewriting.h"
#include "compile/passes.h"
#include "ops/linalg/matmul.h"
#include "ops/nn/lstm.h"

enum {
  MIN_ROWS = 8,           /* with fewer, the matrix kernel reads the weight where it lies */
  MIN_WEIGHTS = 16 << 10, /* a smaller weight is packed in about the time that it takes to find its copy */
};

static bool pack_dense(Scope *s, Plan *plan, const Instruction *i) {
  const ValueId *in = inputs_of(plan, i);
  const Value *weight = value_at(plan, in[1]);
  int64_t filters = weight->shape.dim[0], channels = weight->shape.dim[1],
          rows = value_at(plan, in[0])->size / channels;
  Layer layer = {
      LAYER_DIRECT, weight->dtype, 1, 1, channels, filters, UNUSED_CONVOLUTION_AXIS, .x = {rows, rows, 1, 1, 1, 0}};
  if (rows < MIN_ROWS || weight->size < MIN_WEIGHTS || !choose_convolution_method(&layer, false)) return false;
  LayerDraft draft = draft_layer(layer, in[0]);
  for (int k = 1; k < i->num_in; k++) give_operand(plan, &draft, LAYER_WEIGHT + k - 1, in[k]);
  emit_layer(s, plan, i, &draft, outputs_of(plan, i)[0]);
  return true;
}

static bool rewrite(Scope *s, Plan *plan, const int32_t *readers UNUSED, const Instruction *i) {
  bool is_dense = i->op == &op_fully_connected;
  if (!is_dense && !applies(i, "_lstm_sweep")) return false;
  /* Only the packed copy of one of the plan's inputs lasts from call to call. */
  if (!has_real_operands(plan, i) || !is_plan_input(plan, inputs_of(plan, i)[1])) return false;
  if (is_dense) return pack_dense(s, plan, i);
  Instruction packed = *i;
  packed.op = &op_lstm_prediction;
  emit(s, plan, &packed);
  return true;
}

void pack_dense_layers(Scope *s, Plan *plan) {
  if (only_predicts(plan)) rewrite_instructions(s, plan, rewrite);
}
