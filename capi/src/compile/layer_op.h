/* The operators that only plans for prediction hold. They have no gradients, and no graph can name them. */
#pragma once

#include "compile/plan.h"
#include "kernels/conv/chain.h"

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
  Layer layer;           /* without its addresses. A stride of 0 stands for pixels with no gaps between them. */
  int64_t first_channel; /* where its results go in each pixel of the output */
  double eps, slope;
  bool weight_is_input;      /* of the plan, so that its packed copy may be kept */
  int position[LAYER_ROLES]; /* among the inputs. The first input is the data, so 0 stands for none. */
} LayerAttrs;

/* A convolution, dense layer, pooling or normalisation with the channels last, and what finishes its sums. */
extern const Op op_layer;

/* Layers that each read the one before. The inputs are the first one's data, and then the other operands of all. */
typedef struct {
  int count;
  LayerAttrs layers[MAX_CHAINED_LAYERS];
} ChainAttrs;

extern const Op op_layer_chain;

/* From (batch, channels, height, width) to (batch, height, width, channels), and back. */
extern const Op op_channels_last, op_channels_first;

/* A convolution with a window of one pixel, from images with the channels last to images with the channels first. Its
 * inputs are the data, the weight and perhaps a bias. */
extern const Op op_mix_to_planes;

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

/* Has `rewrite` emit what replaces each instruction, keeps those for which it returns false, and then prunes. It is
 * given how many operands read each root at the start. */
typedef bool (*Rewrite)(Scope *s, Plan *plan, const int32_t *readers, const Instruction *i);
void rewrite_instructions(Scope *s, Plan *plan, Rewrite rewrite);

bool is_plan_input(const Plan *plan, ValueId id);
bool has_operator(const Plan *plan, const Op *op);

/* Whether the plan runs in prediction mode, has no backward pass and overwrites none of its inputs. */
bool only_predicts(const Plan *plan);

/* Whether the instruction's operands all have one dtype, float32 or float64, and none is empty. */
bool has_real_operands(const Plan *plan, const Instruction *i);

/* For operators whose files keep them and their attributes' types private. The attribute must exist. */
bool applies(const Instruction *i, const char *name);
void *attribute_of(const Instruction *i, const char *name);
