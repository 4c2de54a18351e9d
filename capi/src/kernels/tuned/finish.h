/* The last step of a layer, done while its sums are still in registers. */
#pragma once

#include "kernels/conv/layer.h"
#include "kernels/tuned/fold.h"

/* NaN stays NaN: these instructions give their second operand if either is one. */
ALWAYS_INLINE vreal vclamp(vreal v, vreal lowest, vreal highest) {
#if defined(__AVX512F__)
  return REAL_INTRINSIC(_mm512_min)(highest, REAL_INTRINSIC(_mm512_max)(lowest, v));
#elif defined(__AVX2__)
  return REAL_INTRINSIC(_mm256_min)(highest, REAL_INTRINSIC(_mm256_max)(lowest, v));
#else
  return vchoose((vindex)(v > highest), highest, vchoose((vindex)(v < lowest), lowest, v));
#endif
}

/* Copied out of a Layer, so that the compiler knows that no store changes it. */
typedef struct {
  const real *offset, *scale, *shift, *slope, *addend;
  real *output;
  int64_t pixel_stride;
  Activation activation;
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
                    layer->groups * layer->filters,
                    f->activation,
                    (real)f->lowest,
                    (real)f->highest};
}

/* These take numbers, not pointers, because they may be asked for what lies past the end of an array. */
/* NOLINTBEGIN(performance-no-int-to-ptr) */
ALWAYS_INLINE void fetch_for_later(uintptr_t address) { __builtin_prefetch((const void *)address, 0, 2); }
ALWAYS_INLINE void fetch_for_now(uintptr_t address) { __builtin_prefetch((const void *)address); }
/* NOLINTEND(performance-no-int-to-ptr) */

/* Brings what finishing will touch into the cache while the sums run. */
ALWAYS_INLINE void fetch_destination(const Finisher *f, int count, int64_t pixel, int64_t channel, int vectors) {
  size_t stride = (size_t)f->pixel_stride * sizeof(real), at = (size_t)pixel * stride + (size_t)channel * sizeof(real);
  UNROLLED
  for (int i = 0; i < count; i++, at += stride) {
    UNROLLED
    for (int byte = 0; byte < vectors * VECTOR_BYTES; byte += CACHE_LINE_BYTES) {
      fetch_for_now((uintptr_t)f->output + at + byte);
      if (f->addend) fetch_for_now((uintptr_t)f->addend + at + byte);
    }
  }
}

/* Finishes and stores `lanes` channels of `count` neighbouring pixels. `count` is a constant. */
ALWAYS_INLINE void finish_vectors(const Finisher *f, vreal *v, int count, int64_t pixel, int64_t channel,
                                  int64_t lanes) {
  int64_t stride = f->pixel_stride, at = pixel * stride + channel;
  vreal offset = vload(f->offset + channel), scale = vload(f->scale + channel), shift = vload(f->shift + channel);
  UNROLLED
  for (int i = 0; i < count; i++) v[i] = (v[i] + offset) * scale + shift;
  if (f->addend) {
    const real *addend = f->addend + at;
    UNROLLED
    for (int i = 0; i < count; i++, addend = opaque(addend + stride)) v[i] += vload_some(addend, lanes);
  }
  if (f->activation == ACTIVATION_CLAMP) {
    UNROLLED
    for (int i = 0; i < count; i++) v[i] = vclamp(v[i], vsplat(f->lowest), vsplat(f->highest));
  } else if (f->activation == ACTIVATION_LEAKY) {
    vreal slope = vload(f->slope + channel);
    UNROLLED
    for (int i = 0; i < count; i++) v[i] = vchoose((vindex)(v[i] > 0), v[i], v[i] * slope);
  }
  real *to = f->output + at;
  UNROLLED
  for (int i = 0; i < count; i++, to = opaque(to + stride)) vstore_some(to, v[i], lanes);
}

static __attribute__((noinline)) void finish_edge(const Finisher *f, const vreal *v, int64_t count, int64_t pixel,
                                                  int64_t channel, int64_t lanes) {
  for (int64_t i = 0; i < count; i++) {
    vreal one = v[i];
    finish_vectors(f, &one, 1, pixel + i, channel, lanes);
  }
}

enum { MAX_FINISHED_PIXELS = 8 };

/* The same where only the first `wanted` of the pixels may exist. */
ALWAYS_INLINE void finish_some(const Finisher *f, vreal *v, int count, int64_t wanted, int64_t pixel, int64_t channel,
                               int64_t lanes) {
  if (LIKELY(wanted >= count && lanes >= LANES)) {
    finish_vectors(f, v, count, pixel, channel, LANES);
    return;
  }
  vreal spilled[MAX_FINISHED_PIXELS]; /* passing `v` itself would keep it out of registers */
  UNROLLED
  for (int i = 0; i < count; i++) spilled[i] = v[i];
  finish_edge(f, spilled, MIN(wanted, count), pixel, channel, MIN(lanes, LANES));
}
