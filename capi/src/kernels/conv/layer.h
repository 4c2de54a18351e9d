/* Layers for prediction, over images whose channels come last: (batch, height, width, channels). Vectors run along the
 * channels. Each element is summed in one fixed order, so no result depends on the number of threads. */
#pragma once

#include "kernels/convolution.h"
#include "kernels/isa.h"

typedef enum { ACTIVATION_NONE, ACTIVATION_CLAMP, ACTIVATION_LEAKY } Activation;

/* What is done to each sum before it is stored: activation((sum + offset) * scale + shift + addend). The vectors have
 * one entry for each channel, and FINISH_SLACK more that may be read. */
typedef struct {
  void *offset, *scale, *shift, *slope;
  const void *addend; /* NULL, or laid out like the output */
  Activation activation;
  double lowest, highest;
} Finish;

enum { FINISH_SLACK = 16 };

/* Where a Finish comes from. Each vector may be NULL, but those of a normalisation come together. */
typedef struct {
  const void *bias, *gamma, *beta, *mean, *variance, *slopes;
  double eps, slope; /* `slope` is for all channels, if there are no `slopes` */
} ChannelParameters;

typedef enum {
  LAYER_DIRECT,
  LAYER_WINOGRAD,
  LAYER_DEPTHWISE,
  LAYER_MAX_POOL,
  LAYER_SUM_POOL,
  LAYER_AVERAGE_POOL,        /* padding counts */
  LAYER_AVERAGE_INSIDE_POOL, /* it does not */
  LAYER_FINISH_ONLY,
} LayerMethod;

/* From LAYER_DEPTHWISE on, each channel is a group. The output overlaps nothing else. */
typedef struct {
  LayerMethod method;
  DType dtype;
  int64_t batch, groups, channels, filters; /* channels and filters are per group */
  ConvolutionAxis y, x;
  const void *input, *packed_weight;
  void *output;
  Finish finish;
} Layer;

/* A weight of shape (groups, filters, channels, taps) is packed as (groups, panels of filters, taps, channels, panel).
 * A panel is as wide as a tile of the result, but the last has only as many vectors as it needs. */
typedef struct {
  DType dtype;
  int64_t groups, filters, channels, taps;
} WeightLayout;

/* Sets the fastest method for a convolution, or returns false if the general kernels suit it better. One with too few
 * filters to fill a vector is accepted only if that `saves_conversion` of its input. */
bool choose_convolution_method(Layer *layer, bool saves_conversion);
/* Whether a depthwise or pooling layer's windows are small enough, and each holds some of the input. */
bool windows_suit(const Layer *layer);

WeightLayout weight_layout(const Layer *layer);
size_t packed_weight_bytes(const WeightLayout *layout);
void pack_weight(const void *layout, void *to, const void *from);

/* Fills the vectors of the layer's Finish from `parameters`, and computes the output. */
void run_layer(Scope *s, Layer layer, const ChannelParameters *parameters);

/* ---- For the kernels ---- */

enum {
  WINDOW_PIXELS = 4,           /* neighbouring outputs that a window kernel computes together */
  MAX_WINDOW_INPUTS = 512,     /* the input positions under them */
  LAYER_WINOGRAD_DEPTH = 64,   /* channels that are multiplied at a time */
  LAYER_WINOGRAD_PADDING = 16, /* keeps the matrices of the 36 points out of each other's cache sets */
};

/* Tiles [first, first + count) of a Winograd layer, counted through the images, and their inputs at the 36 points. */
typedef struct {
  const Layer *layer;
  int64_t first, count;
  void *points; /* (channels / depth, point, tile, depth), with padding after each point's matrix */
} TileBlock;

typedef struct {
  void (*pack_panel)(const WeightLayout *layout, int64_t panel, void *to, const void *from);
  /* Output pixels [begin, end) of panels [first_panel, end_panel). The input needs no padding. */
  void (*convolve)(const Layer *layer, int64_t begin, int64_t end, int64_t first_panel, int64_t end_panel);
  int tile_rows, panel_width, lanes;
} DirectLayerKernels;

typedef struct {
  void (*transform_inputs)(const TileBlock *block, int64_t begin, int64_t end, const void *zeros);
  /* `scratch` has room for a panel's weights at 6 points, and its sums for the block at all 36. */
  void (*convolve_panel)(const TileBlock *block, int64_t panel, void *scratch);
} WinogradLayerKernels;

typedef struct {
  void (*prepare_finish)(const Finish *finish, const ChannelParameters *parameters, int64_t channels);
  /* Output rows [begin, end), counted through the images. `outside` is a pixel that stands for the padding. */
  void (*slide)(const Layer *layer, int64_t begin, int64_t end, const void *outside);
  void (*finish_pixels)(const Layer *layer, int64_t begin, int64_t end);
} ChannelLayerKernels;

DECLARE_KERNELS(DirectLayerKernels, direct_layer);
DECLARE_KERNELS(WinogradLayerKernels, winograd_layer);
DECLARE_KERNELS(ChannelLayerKernels, channel_layer);
