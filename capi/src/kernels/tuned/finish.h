/* The last step of a layer, done while its sums are still in registers. */
#pragma once

#include <math.h>

#include "kernels/conv/layer.h"
#include "kernels/tuned/fold.h"

/* NaN in `v` stays NaN: the x86 instructions give their second operand if either is one. */
#if defined(__AVX512F__)
#define BOUND(instruction, order, v, bound) REAL_INTRINSIC(_mm512_##instruction)(bound, v)
#elif defined(__AVX2__)
#define BOUND(instruction, order, v, bound) REAL_INTRINSIC(_mm256_##instruction)(bound, v)
#else
#define BOUND(instruction, order, v, bound) vchoose((vindex)((v)order(bound)), bound, v)
#endif
ALWAYS_INLINE vreal vat_least(vreal v, vreal lowest) { return BOUND(max, <, v, lowest); }
ALWAYS_INLINE vreal vat_most(vreal v, vreal highest) { return BOUND(min, >, v, highest); }

/* sum += a * b, in the order written. Left to itself with 16 registers, GCC loads many factors first and spills sums.
 */
#if defined(__AVX2__) && REAL_BITS == 32
#define ADD_PRODUCT(sum, a, b) __asm__ volatile("vfmadd231ps %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b))
#elif defined(__AVX2__)
#define ADD_PRODUCT(sum, a, b) __asm__ volatile("vfmadd231pd %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b))
#else
#define ADD_PRODUCT(sum, a, b) ((sum) += (a) * (b))
#endif

ALWAYS_INLINE real *pixel_at(const Pixels *pixels, int64_t pixel) {
  return (real *)pixels->data + (pixel - pixels->first) * pixels->stride;
}

/* Copied out of a Layer, so that the compiler knows that no store changes it. */
typedef struct {
  const real *offset, *scale, *shift, *slope, *addend;
  Pixels output;
  int64_t addend_stride;
  Activation activation;
  bool has_highest;
  real lowest, highest;
} Finisher;

ALWAYS_INLINE Finisher finisher_of(const Layer *layer) {
  const Finish *f = &layer->finish;
  return (Finisher){f->offset,
                    f->scale,
                    f->shift,
                    f->slope,
                    f->addend,
                    layer->output,
                    output_channels(layer),
                    f->activation,
                    f->highest < INFINITY,
                    (real)f->lowest,
                    (real)f->highest};
}

/* These take numbers, not pointers, because they may be asked for what lies past the end of an array. */
/* NOLINTBEGIN(performance-no-int-to-ptr) */
ALWAYS_INLINE void fetch_for_later(uintptr_t address) { __builtin_prefetch((const void *)address, 0, 2); }
ALWAYS_INLINE void fetch_for_now(uintptr_t address) { __builtin_prefetch((const void *)address); }
/* NOLINTEND(performance-no-int-to-ptr) */

ALWAYS_INLINE void fetch_pixels(const real *first, int64_t stride, int count, int vectors) {
  uintptr_t at = (uintptr_t)first;
  UNROLLED
  for (int i = 0; i < count; i++, at += (size_t)stride * sizeof(real)) {
    UNROLLED
    for (int byte = 0; byte < vectors * VECTOR_BYTES; byte += CACHE_LINE_BYTES) fetch_for_now(at + byte);
  }
}

/* Brings what finishing will touch into the cache while the sums run. */
ALWAYS_INLINE void fetch_destination(const Finisher *f, int count, int64_t pixel, int64_t channel, int vectors) {
  fetch_pixels(pixel_at(&f->output, pixel) + channel, f->output.stride, count, vectors);
  if (f->addend) fetch_pixels(f->addend + pixel * f->addend_stride + channel, f->addend_stride, count, vectors);
}

/* Stores the first `lanes` lanes in pieces of 4, 2 and 1. A masked store takes AMD's processors far longer. */
ALWAYS_INLINE void vstore_pieces(real *to, vreal v, int64_t lanes) {
#if defined(__AVX512F__)
  vstore_first(to, v, lanes);
#else
  real all[LANES];
  vstore(all, v);
  UNROLLED
  for (int piece = LANES; piece > 0; piece /= 2)
    if (lanes & piece) memcpy(to + (lanes & -2 * piece), all + (lanes & -2 * piece), piece * sizeof(real));
#endif
}

typedef enum { ALONG_PIXELS, ALONG_CHANNELS } Direction;

/* Finishes and stores `count` vectors of `lanes` channels: one of each of some neighbouring pixels, or neighbouring
 * ones of one pixel. `count` and `direction` are constants. */
ALWAYS_INLINE void finish_vectors(const Finisher *f, vreal *v, int count, Direction direction, int64_t pixel,
                                  int64_t channel, int64_t lanes) {
  int step = direction == ALONG_CHANNELS ? LANES : 0;
  const real *offset = f->offset + channel, *scale = f->scale + channel, *shift = f->shift + channel;
  UNROLLED
  for (int i = 0; i < count; i++)
    v[i] = (v[i] + vload(offset + i * step)) * vload(scale + i * step) + vload(shift + i * step);
  if (f->addend) {
    const real *addend = f->addend + pixel * f->addend_stride + channel;
    UNROLLED
    for (int i = 0; i < count; i++, addend = step ? addend + step : opaque(addend + f->addend_stride))
      v[i] += vload_some(addend, lanes);
  }
  if (f->activation == ACTIVATION_CLAMP) {
    UNROLLED
    for (int i = 0; i < count; i++) v[i] = vat_least(v[i], vsplat(f->lowest));
    if (f->has_highest) {
      UNROLLED
      for (int i = 0; i < count; i++) v[i] = vat_most(v[i], vsplat(f->highest));
    }
  } else if (f->activation == ACTIVATION_LEAKY) {
    UNROLLED
    for (int i = 0; i < count; i++)
      v[i] = vchoose((vindex)(v[i] > 0), v[i], v[i] * vload(f->slope + channel + i * step));
  }
  int64_t stride = f->output.stride;
  real *to = pixel_at(&f->output, pixel) + channel;
  UNROLLED
  for (int i = 0; i < count; i++, to = step ? to + step : opaque(to + stride))
    if (lanes == LANES)
      vstore(to, v[i]);
    else
      vstore_pieces(to, v[i], lanes);
}

static __attribute__((noinline)) void finish_edge(const Finisher *f, const vreal *v, int64_t count, int64_t pixel,
                                                  int64_t channel, int64_t lanes) {
  Finisher finisher = *f;
  int64_t i = 0;
  for (; i + 2 <= count; i += 2)
    finish_vectors(&finisher, (vreal[]){v[i], v[i + 1]}, 2, ALONG_PIXELS, pixel + i, channel, lanes);
  if (i < count) finish_vectors(&finisher, (vreal[]){v[i]}, 1, ALONG_PIXELS, pixel + i, channel, lanes);
}

enum { MAX_FINISHED_PIXELS = 8 };

/* The same where only the first `wanted` of the pixels may exist. */
ALWAYS_INLINE void finish_some(const Finisher *f, vreal *v, int count, int64_t wanted, int64_t pixel, int64_t channel,
                               int64_t lanes) {
  if (LIKELY(wanted >= count && lanes >= LANES)) {
    finish_vectors(f, v, count, ALONG_PIXELS, pixel, channel, LANES);
    return;
  }
  vreal spilled[MAX_FINISHED_PIXELS]; /* passing `v` itself would keep it out of registers */
  UNROLLED
  for (int i = 0; i < count; i++) spilled[i] = v[i];
  finish_edge(f, spilled, MIN(wanted, count), pixel, channel, MIN(lanes, LANES));
}
