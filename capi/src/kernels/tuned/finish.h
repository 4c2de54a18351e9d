/* The last step of a layer, done while its sums are still in registers. */
#pragma once

#include <math.h>

#include "kernels/conv/layer.h"
#include "kernels/tuned/fetch.h"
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

/* sum += a * b, kept in the order written. With 16 registers, GCC would load many factors first and spill sums. */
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

/* Neighbouring pixels from `pixel` on, and for each some vectors whose first channels are `gap` apart. The two counts
 * are constants. Its sums are listed pixel by pixel. */
typedef struct {
  int pixels, vectors;
  int64_t pixel, channel, gap;
} Patch;

enum { MAX_PATCH_SUMS = VECTOR_REGISTERS };

/* Runs the statement for each sum, which it sees as `*sum`, vector by vector. It is of pixel `i`, from `own_channel`
 * on. */
#define EACH_SUM(patch, sums, ...)                                    \
  UNROLLED                                                            \
  for (int k = 0; k < (patch).vectors; k++) {                         \
    UNROLLED                                                          \
    for (int i = 0; i < (patch).pixels; i++) {                        \
      vreal *sum = &(sums)[i * (patch).vectors + k];                  \
      int64_t own_channel UNUSED = (patch).channel + k * (patch).gap; \
      __VA_ARGS__;                                                    \
    }                                                                 \
  }

/* Finishes the sums, and stores `lanes` channels of each. */
ALWAYS_INLINE void finish_patch(const Finisher *f, vreal *sums, Patch patch, int64_t lanes) {
  EACH_SUM(
      patch, sums,
      *sum = (*sum + vload(f->offset + own_channel)) * vload(f->scale + own_channel) + vload(f->shift + own_channel));
  if (f->addend) {
    const real *addend = f->addend + patch.pixel * f->addend_stride + patch.channel;
    UNROLLED
    for (int i = 0; i < patch.pixels; i++, addend = opaque(addend + f->addend_stride)) {
      UNROLLED
      for (int k = 0; k < patch.vectors; k++) sums[i * patch.vectors + k] += vload_some(addend + k * patch.gap, lanes);
    }
  }
  if (f->activation == ACTIVATION_CLAMP) {
    EACH_SUM(patch, sums, *sum = vat_least(*sum, vsplat(f->lowest)));
    if (f->has_highest) {
      EACH_SUM(patch, sums, *sum = vat_most(*sum, vsplat(f->highest)));
    }
  } else if (f->activation == ACTIVATION_LEAKY) {
    EACH_SUM(patch, sums, *sum = vchoose((vindex)(*sum > 0), *sum, *sum * vload(f->slope + own_channel)));
  }
  int64_t stride = f->output.stride;
  real *to = pixel_at(&f->output, patch.pixel) + patch.channel;
  UNROLLED
  for (int i = 0; i < patch.pixels; i++, to = opaque(to + stride)) {
    UNROLLED
    for (int k = 0; k < patch.vectors; k++)
      if (lanes == LANES)
        vstore(to + k * patch.gap, sums[i * patch.vectors + k]);
      else
        vstore_pieces(to + k * patch.gap, sums[i * patch.vectors + k], lanes);
  }
}

/* Finishes and stores the part of a patch that exists: see finish_some(). It is defined once, in channel_layer.c. */
#define finish_edge KERNELS(finish_layer_edge)
void finish_edge(const Finisher *f, const vreal *sums, const Patch *patch, int64_t pixels, int64_t channels);

/* For a patch that may reach past the output, which has only `pixels` and `channels` from the patch's corner on. */
ALWAYS_INLINE void finish_some(const Finisher *f, vreal *sums, Patch patch, int64_t pixels, int64_t channels) {
  if (LIKELY(pixels >= patch.pixels && channels >= (patch.vectors - 1) * patch.gap + LANES)) {
    finish_patch(f, sums, patch, LANES);
    return;
  }
  vreal spilled[MAX_PATCH_SUMS]; /* passing `sums` itself would keep them out of registers */
  UNROLLED
  for (int i = 0; i < patch.pixels * patch.vectors; i++) spilled[i] = sums[i];
  Patch copy = patch; /* likewise, or its counts would not stay constants */
  finish_edge(f, spilled, &copy, pixels, channels);
}
