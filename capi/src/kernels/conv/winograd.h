/* Winograd's F(4x4, 3x3): a tile of 4 by 4 outputs takes 36 multiplications for each channel and filter, not 144.
 *
 * Inputs, weights and outputs are carried to 36 points, at each of which the convolution is a matrix product. The
 * transforms work on vectors of channels, so images are first interleaved: (image, channel / lanes, position, lane). */
#pragma once

#include "kernels/conv/method.h"
#include "kernels/isa.h"

enum {
  WINOGRAD_TILE = 4,
  WINOGRAD_KERNEL = 3,
  WINOGRAD_SIDE = WINOGRAD_TILE + WINOGRAD_KERNEL - 1,
  WINOGRAD_POINTS = WINOGRAD_SIDE * WINOGRAD_SIDE,
  WINOGRAD_PADDING =
      16, /* elements after each point's matrix, which keep the matrices out of each other's cache sets */
  WINOGRAD_CHANNEL_BYTES = 128, /* the channels that are multiplied at a time take this much of a row, at most */
};

/* Interleaved images. Tile (y, x) starts at row 4 y - pad_top and column 4 x - pad_left. */
typedef struct {
  void *data;
  int64_t channels, height, width, pad_top, pad_left;
  int64_t tiles_down, tiles_across;
} TiledImages;

/* One matrix for each point, and the part of the problem that they hold. Rows are tiles, counted through the images,
 * or for weights the channels that are read; columns are channels or filters, from a multiple of the lanes on. */
typedef struct {
  void *data;
  int64_t point_stride, row_stride;
  int64_t row, rows, column, columns;
} PointMatrices;

/* A weight of shape (filters, channels, 3, 3). The adjoint swaps filters with channels and reverses the taps. */
typedef struct {
  void *data;
  int64_t channels;
  bool adjoint;
} WinogradWeight;

typedef struct {
  /* Between up to one vector of channels, `stride` elements apart, and their interleaved form. */
  void (*interleave)(void *to, const void *from, int64_t stride, int64_t channels, int64_t positions);
  void (*deinterleave)(ConvolutionResult to, int64_t stride, const void *from, int64_t channels, int64_t positions);

  void (*input_to_points)(const PointMatrices *points, const TiledImages *input);
  void (*weight_to_points)(const PointMatrices *points, const WinogradWeight *weight);
  void (*points_to_output)(const PointMatrices *points, const TiledImages *output);
  /* The adjoints of the last two, for the weight's gradient. */
  void (*output_to_points)(const PointMatrices *points, const TiledImages *output);
  void (*points_to_weight)(const PointMatrices *points, const WinogradWeight *weight, bool accumulate);

  /* At each point, sets c to the product of a and b, or adds that to it. */
  void (*multiply)(const PointMatrices *c, const PointMatrices *a, bool transpose_a, const PointMatrices *b,
                   bool accumulate);
  int lanes;
} WinogradKernels;

DECLARE_KERNELS(WinogradKernels, winograd);
