/* The operators that only plans for prediction hold. They have no gradients, and no graph can name them. */
#pragma once

#include "compile/plan.h"
#include "kernels/conv/layer.h"

typedef enum {
  LAYER_WEIGHT,
  LAYER_BIAS,
  LAYER_GAMMA,
  LAYER_BETA,
  LAYER_MEAN,
  LAYER_VARIANCE,
  LAYER_ADDEND,
  LAYER_SLOPES,
  LAYER_ROLES
} LayerRole;

typedef struct {
  Layer layer; /* without its addresses */
  double eps, slope;
  bool weight_is_input;      /* of the plan, so that its packed copy may be kept */
  int position[LAYER_ROLES]; /* among the inputs. The first input is the data, so 0 stands for none. */
} LayerAttrs;

/* A convolution, dense layer, pooling or normalisation with the channels last, and what finishes its sums. */
extern const Op op_layer;

/* From (batch, channels, height, width) to (batch, height, width, channels), and back. */
extern const Op op_channels_last, op_channels_first;

/* An instruction of op_layer while a pass puts it together. */
typedef struct {
  LayerAttrs attrs;
  ValueId in[1 + LAYER_ROLES];
  int num_in;
} LayerDraft;

static inline LayerDraft draft_layer(Layer layer, ValueId data) { return (LayerDraft){{.layer = layer}, {data}, 1}; }
void give_operand(const Plan *plan, LayerDraft *draft, LayerRole role, ValueId operand);
void emit_layer(Scope *s, Plan *plan, const Instruction *like, const LayerDraft *draft, ValueId out);

bool has_operator(const Plan *plan, const Op *op);

/* Whether the plan runs in prediction mode, has no backward pass and overwrites none of its inputs. */
bool only_predicts(const Plan *plan);

/* Whether the instruction's operands all have one dtype, float32 or float64, and none is empty. */
bool has_real_operands(const Plan *plan, const Instruction *i);

/* For operators whose files keep them and their attributes' types private. The attribute must exist. */
bool applies(const Instruction *i, const char *name);
void *attribute_of(const Instruction *i, const char *name);
