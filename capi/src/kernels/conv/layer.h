/* Layers for prediction, over images whose channels come last: (batch, height, width, channels). Vectors run along the
 * channels. Each element is summed in one fixed order, so no result depends on the number of threads. */
#pragma once

#include "kernels/conv/method.h"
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
  LAYER_COPY, /* surrounds the input with its padding, and has no Finish */
} LayerMethod;

/* Pixels are counted through the images. `data` holds those from number `first` on, `stride` elements apart. */
typedef struct {
  void *data;
  int64_t first, stride;
} Pixels;

/* For LAYER_DEPTHWISE and the methods after it, `groups` counts the channels, and `channels` and `filters` are 1. The
 * layer must not read any element that it writes, though both may lie in one array. */
typedef struct {
  LayerMethod method;
  DType dtype;
  int64_t batch, groups, channels, filters; /* channels and filters are per group */
  ConvolutionAxis y, x;
  Pixels input, output;
  bool input_is_planar; /* it is (batch, channels, height, width); for LAYER_DIRECT and LAYER_COPY */
  int64_t ring_rows;    /* if not 0, the input holds row r at r % ring_rows; for the methods that slide */
  const void *packed_weight;
  void *outside; /* a pixel that stands for the padding, for the methods that slide and for Winograd's */
  Finish finish;
} Layer;

/* Whether the layer is a depthwise convolution or a pooling. */
static inline bool slides(const Layer *layer) {
  return layer->method >= LAYER_DEPTHWISE && layer->method <= LAYER_AVERAGE_INSIDE_POOL;
}
static inline int64_t input_channels(const Layer *layer) { return layer->groups * layer->channels; }
static inline int64_t output_channels(const Layer *layer) { return layer->groups * layer->filters; }
static inline int64_t output_pixels(const Layer *layer) { return layer->batch * layer->y.output * layer->x.output; }

/* A weight of shape (groups, filters, channels, taps) is packed as (groups, panels of filters, taps, channels, panel).
 * A panel is as wide as a tile of the result, but the last has only as many vectors as it needs. After the
 * weights comes a bool for each panel, which says whether its weights are all finite. */
typedef struct {
  DType dtype;
  int64_t groups, filters, channels, taps;
} WeightLayout;

enum { MIN_LAYER_FILTERS = 8 }; /* fewer leave lanes idle */

/* Sets the fastest method for a convolution, or returns false if the general kernels suit it better. One with fewer
 * than MIN_LAYER_FILTERS is accepted only if it `saves_conversion`: its input already has the channels last. */
bool choose_convolution_method(Layer *layer, bool saves_conversion);
/* Whether a depthwise or pooling layer's windows are small enough, and each holds some of the input. */
bool windows_suit(const Layer *layer);

WeightLayout weight_layout(const Layer *layer);
size_t packed_weight_bytes(const WeightLayout *layout);
void pack_weight(const void *layout, void *to, const void *from);

/* Gives the layer `outside` and the vectors of its Finish, in memory that the scope owns. */
void prepare_layer(Scope *s, Layer *layer, const ChannelParameters *parameters);

/* Roughly what one thread needs for the whole layer. */
double layer_nanoseconds(const Layer *layer);

/* These two are for kernels/conv/chain.h, which first gives a direct layer an input that is padded and not planar.
 * The first computes the whole output. The second computes some of its rows, counted through the images, on the
 * calling thread, by any method but Winograd's. */
void run_layer(Scope *s, const Layer *layer);
void compute_rows(const Layer *layer, int64_t begin, int64_t end);

/* ---- For the kernels ---- */

enum {
  SKIPPING_PANELS = 4,       /* that a tile which skips zeros needs at least */
  SKIPPING_PIXELS = 100,     /* that pass by one block of its weights, at most */
  WINDOW_PIXELS = 4,         /* neighbouring outputs that a window kernel computes together */
  MAX_WINDOW_INPUTS = 512,   /* the input positions under them */
  LAYER_WINOGRAD_DEPTH = 64, /* channels that are multiplied at a time */
};

static inline int64_t window_terms(const Layer *layer) { return layer->y.kernel * layer->x.kernel * layer->channels; }

/* A direct layer's window is `down` by `across` runs of `length` neighbouring elements. */
typedef struct {
  int64_t down, across, length, down_stride, across_stride;
} WindowRuns;

static inline WindowRuns window_runs(const Layer *layer) {
  const ConvolutionAxis *y = &layer->y, *x = &layer->x;
  int64_t stride = layer->input.stride;
  bool rows_are_runs = stride == layer->channels && x->dilation == 1;
  return (WindowRuns){y->kernel, rows_are_runs ? 1 : x->kernel, layer->channels * (rows_are_runs ? x->kernel : 1),
                      y->dilation * x->input * stride, x->dilation * stride};
}

/* Tiles [first, first + count) of a Winograd layer, counted through the images, and their inputs at the 36 points. */
typedef struct {
  const Layer *layer;
  int64_t first, count;
  int64_t depth; /* LAYER_WINOGRAD_DEPTH, or fewer whole vectors if they hold all the channels */
  void *points;  /* (channels / depth, point, tile, depth), with padding after each point's matrix */
} TileBlock;

/* Computes output pixels [begin, end) of panels [first_panel, end_panel). The input needs no padding. */
typedef void (*DirectKernel)(const Layer *layer, int64_t begin, int64_t end, int64_t first_panel, int64_t end_panel);

typedef struct {
  /* Returns whether the panel's weights are all finite. */
  bool (*pack_panel)(const WeightLayout *layout, int64_t panel, void *to, const void *from);
  DirectKernel convolve;
  int tile_rows, panel_width, lanes;
} DirectLayerKernels;

/* For a direct layer with one group. Both are NULL for an instruction set that has no such kernel. */
typedef struct {
  /* Whether the inputs of these output pixels have enough zeros, judging by a few of them. */
  bool (*pays)(const Layer *layer, int64_t begin, int64_t end);
  DirectKernel convolve;
} SkippingLayerKernels;

typedef struct {
  void (*transform_inputs)(const TileBlock *block, int64_t begin, int64_t end);
  /* `scratch` has room for a panel's weights at 6 points, and its sums for the block at all 36. */
  void (*convolve_panel)(const TileBlock *block, int64_t panel, void *scratch);
} WinogradLayerKernels;

typedef struct {
  void (*prepare)(const Layer *layer, const ChannelParameters *parameters);
  void (*finish_pixels)(const Layer *layer, int64_t begin, int64_t end);
  void (*copy_row)(const Layer *layer, int64_t row);
} ChannelLayerKernels;

typedef struct {
  void (*slide_row)(const Layer *layer, int64_t row);
} WindowLayerKernels;

DECLARE_KERNELS(DirectLayerKernels, direct_layer);
DECLARE_KERNELS(SkippingLayerKernels, skipping_layer);
DECLARE_KERNELS(WinogradLayerKernels, winograd_layer);
DECLARE_KERNELS(ChannelLayerKernels, channel_layer);
DECLARE_KERNELS(WindowLayerKernels, window_layer);
