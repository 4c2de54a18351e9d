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
