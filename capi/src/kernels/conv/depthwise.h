/* The loops of a depthwise convolution. Each lane of a vector has a channel, so that small images, strides and
 * dilations leave none idle. */
#pragma once

#include "kernels/conv/method.h"
#include "kernels/isa.h"

/* Up to one vector of channels of one image.
 *
 * `padded` holds a vector for each position of the padded input. The tables say, in elements, where each input position
 * lies in it, where each output's window starts, and how far into a window each tap is. Each table ends with
 * one copy of its last entry for each lane, so that a ragged last vector needs no test. */
typedef struct {
  int64_t channels, inputs, outputs, taps, padded_elements;
  int64_t inputs_per_output; /* rounded up */
  int64_t planes_to_next;    /* from this block's first plane to that of the block that its worker takes next */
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
