/* What the ways of computing a convolution have in common. */
#pragma once

#include "kernels/convolution.h"

/* The three functions of kernels/convolution.h, for operands that are not empty. */
typedef struct {
  void (*to_output)(Scope *s, const Convolution *conv, const void *input, const void *weight, ConvolutionResult output);
  void (*to_input)(Scope *s, const Convolution *conv, const void *output, const void *weight, ConvolutionResult input);
  void (*to_weight)(Scope *s, const Convolution *conv, const void *input, const void *output, ConvolutionResult weight);
} ConvolutionMethod;

/* Any convolution, as products with small matrices of patches. */
extern const ConvolutionMethod convolution_by_patches;
/* Each of these is faster, but may be given only a convolution that its function below accepts. */
extern const ConvolutionMethod depthwise_convolution, pointwise_convolution, winograd_convolution;
bool depthwise_suits(const Convolution *conv);
bool pointwise_suits(const Convolution *conv);
bool winograd_suits(const Convolution *conv);

/* The size of the fewest equal steps, of at most `limit`, that cover `total`. */
static inline int64_t even_step(int64_t total, int64_t limit) { return CEIL_DIV(total, CEIL_DIV(total, limit)); }

static inline int64_t padded_size(const ConvolutionAxis *axis) { return axis->input + 2 * axis->pad; }

/* How many input positions a window spans. */
static inline int64_t window_reach(const ConvolutionAxis *axis) { return (axis->kernel - 1) * axis->dilation + 1; }

static inline bool is_pointwise(const ConvolutionAxis *axis) {
  return axis->kernel == 1 && axis->stride == 1 && axis->pad == 0;
}

static inline int64_t input_positions(const Convolution *c) {
  return c->axis[0].input * c->axis[1].input * c->axis[2].input;
}

static inline int64_t output_positions(const Convolution *c) {
  return c->axis[0].output * c->axis[1].output * c->axis[2].output;
}

static inline int64_t kernel_taps(const Convolution *c) {
  return c->axis[0].kernel * c->axis[1].kernel * c->axis[2].kernel;
}

static inline int64_t weight_elements(const Convolution *c) {
  return c->groups * c->filters * c->channels * kernel_taps(c);
}

static inline double convolution_multiply_adds(const Convolution *c) {
  return (double)(c->batch * output_positions(c)) * (double)weight_elements(c);
}

/* The address of element `index`. NULL stays NULL, for a bias that is absent. */
static inline void *element_at(const Convolution *c, const void *elements, int64_t index) {
  return elements ? (char *)elements + index * (int64_t)(c->dtype == FLOAT32 ? sizeof(float) : sizeof(double)) : NULL;
}

/* An equal share of scratch for each worker. */
typedef struct {
  char *data;
  size_t stride;
} WorkerScratch;

/* Shares start on cache lines, and hold zeros if `zeroed`. */
WorkerScratch worker_scratch(Scope *s, const Convolution *conv, int workers, int64_t elements, bool zeroed);
static inline void *scratch_of(WorkerScratch scratch, int worker) { return scratch.data + worker * scratch.stride; }

/* A small weight has too few blocks to share out, so chunks of the batch each sum a gradient of their own: the first
 * in the result, and the others in scratch that is added to it, in order, at the end. */
void *new_chunk_sums(Scope *s, const Convolution *conv, int64_t chunks);
void *chunk_sum(const Convolution *conv, ConvolutionResult weight, void *sums, int64_t chunk);
void add_chunk_sums(const Convolution *conv, ConvolutionResult weight, void *sums, int64_t chunks);
