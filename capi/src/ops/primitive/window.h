/* Windows: boxes of evenly spaced elements within an array. Reading one and embedding one are each other's gradient,
 * and between them they slice, transpose, flip, pad, take diagonals and unfold. */
#pragma once

#include "dispatch/batch.h"
#include "dispatch/forward.h"
#include "dispatch/intrinsics.h"

/* Element (i, j, ...) of the window is element offset + i * stride[0] + j * stride[1] + ... of the whole array.
 * Strides may be negative, and may reach an element more than once. */
typedef struct {
  Shape whole, extent, stride;
  int64_t offset;
} Window;

/* The window on all of an array. */
Window whole_window(const Shape *whole);

/* Diagonal `k` across two different axes, as the last axis. It is above the main one if `k` is positive. */
Window diagonal_window(Scope *s, const Shape *whole, int rows, int columns, int64_t k);

/* Keeps `count` positions of an axis: first, first + step... The caller has checked that they exist. */
static inline void narrow_window(Window *window, int axis, int64_t first, int64_t count, int64_t step) {
  if (count > 0) window->offset += first * window->stride.dim[axis];
  if (count > 1) window->stride.dim[axis] *= step;
  window->extent.dim[axis] = count;
}

/* `x` has as many elements as the whole. */
Val ReadWindow(Val x, const Window *window);
/* An array of `background` that has `part` in the window. Values that meet in one element are summed. */
Val Embed(Val part, const Window *window, double background);

/* Square matrices that have the last axis of `x` on diagonal `k`, and zeros elsewhere. */
Val DiagonalMatrix(Val x, int64_t k);

/* For kernels: overwrites the window in `whole` with `part`, or with its one element. */
void write_window(Val whole, const Window *window, Val part);
/* For kernels: fills what lies outside the window, and perhaps what lies inside. */
void fill_around_window(Val whole, const Window *window, double value);
/* For kernels: copies between two windows of `whole` that have one extent and no element in common. */
void copy_within(Val whole, const Window *to, const Window *from);

/* An operator that reads a window of its first input:
 *   static const WindowOp op_flip = {{"flip", READS_WINDOW, ...}, flip_window};
 * `locate` checks the attributes against the inputs' shapes, and fails the scope if they do not fit. */
typedef struct {
  Op op;
  Window (*locate)(const Val *in, const void *attrs);
} WindowOp;

/* Its attributes are a Window. */
extern const WindowOp op_window;

void window_shape(const Call *c, Shape *out);
int64_t window_view(const Call *c);
void window_kernel(const Call *c);
void window_vjp(const Backward *b);
bool window_batch(const Batch *b);
void window_jvp(const Forward *f);
#define READS_WINDOW                                                                                                  \
  .shape = window_shape, .view = window_view, .kernel = window_kernel, .dtypes.kernel = ANY_DTYPE, .vjp = window_vjp, \
  .batch = window_batch, .jvp = window_jvp
