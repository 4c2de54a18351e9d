/* The loops of a depthwise convolution. Each lane of a vector has a channel, so that small images, strides and
 * dilations leave none idle. */
#pragma once

#include "kernels/conv/method.h"
#include "kernels/isa.h"

/* Up to one vector of channels of one image.
 *
 * `padded` holds a vector for each position of the padded input. The tables say, in elements, where each input position
 * lies in it, where each output's window starts, and how far into a window each tap is. The first two are followed by a
 * vector's worth of repeats. */
typedef struct {
  int64_t channels, inputs, outputs, taps, padded_elements;
  int64_t inputs_per_output, planes_to_next; /* rounded up; how far on the block that comes next starts */
  const int32_t *input_offsets, *window_offsets, *tap_offsets;
  const void *input, *weight, *output; /* the two that are read */
  ConvolutionResult result;
  void *padded;  /* a worker's scratch, which starts as zeros if the input is read */
  void *weights; /* scratch with a vector for each tap */
} DepthwiseBlock;

typedef void (*DepthwiseKernel)(const DepthwiseBlock *block);

typedef struct {
  DepthwiseKernel to_output, to_input, to_weight;
  int lanes;
} DepthwiseKernels;

DECLARE_KERNELS(DepthwiseKernels, depthwise);
