#include "kernels/conv/depthwise.h"

#include "kernels/tuned/fetch.h"
#include "kernels/tuned/transpose.h"

/* Windows summed together: enough to hide the latency, and few enough for their addresses to stay in registers. */
enum { WINDOWS = MIN(LANES, 8), WAYS = MIN(LANES, 4) };

/* A block's planes are too short for the processor to prefetch by itself. So while the outputs from `p` on are worked
 * on, this fetches the matching part of the planes that lie `ahead` planes after `planes`. Each has `positions`
 * elements. */
ALWAYS_INLINE void prefetch_share(const DepthwiseBlock *block, const void *planes, int64_t positions, int64_t p,
                                  int64_t ahead) {
  size_t bytes = (size_t)positions * sizeof(vreal),
         share = (size_t)(positions > block->outputs ? block->inputs_per_output : 1) * LANES * sizeof(vreal);
  size_t first = (size_t)p / LANES * share;
  for (size_t at = first; at < MIN(first + share, bytes); at += CACHE_LINE_BYTES)
    fetch_for_later((uintptr_t)planes + (size_t)(ahead * positions) * sizeof(real) + at);
}

static void pad_input(const DepthwiseBlock *block) {
  real *padded = block->padded;
  for (int64_t p = 0; p < block->inputs; p += LANES) {
    vreal v[LANES];
    int64_t count = MIN(LANES, block->inputs - p);
    load_columns(v, (const real *)block->input + p, block->inputs, block->channels, count);
    /* The table repeats its last offset, so the spare vectors go there first and the true one overwrites them. */
    UNROLLED
    for (int i = LANES - 1; i >= 0; i--) vstore(padded + block->input_offsets[p + i], v[i]);
  }
}

static vreal bias_of(const DepthwiseBlock *block) {
  return block->result.bias ? vload_first(block->result.bias, block->channels) : (vreal){0};
}

static void to_output(const DepthwiseBlock *block) {
  const real *padded = block->padded, *weights = block->weights;
  vreal bias = bias_of(block);
  interleave_rows(block->weights, LANES, block->weight, block->taps, block->channels, block->taps);
  pad_input(block);
  for (int64_t p = 0; p < block->outputs; p += LANES) {
    prefetch_share(block, block->input, block->inputs, p, block->planes_to_next);
    prefetch_share(block, block->result.data, block->outputs, p, block->planes_to_next);
    vreal sums[LANES];
    int64_t count = MIN(LANES, block->outputs - p);
    UNROLLED
    for (int first = 0; first < LANES; first += WINDOWS) {
      UNROLLED
      for (int i = first; i < first + WINDOWS; i++) sums[i] = bias;
      for (int64_t t = 0; first < count && t < block->taps; t++) {
        const real *tap = opaque(padded + block->tap_offsets[t]);
        UNROLLED
        for (int i = first; i < first + WINDOWS; i++)
          sums[i] += vload(weights + t * LANES) * vload(tap + block->window_offsets[p + i]);
      }
    }
    store_columns((real *)block->result.data + p, block->outputs, sums, block->channels, count,
                  block->result.accumulate);
  }
}

static void to_input(const DepthwiseBlock *block) {
  real *padded = block->padded, *weights = block->weights;
  _Alignas(VECTOR_BYTES) real outputs[LANES * LANES];
  int64_t taps = block->taps;
  interleave_rows(weights, LANES, block->weight, taps, block->channels, taps);
  memset(padded, 0, (size_t)block->padded_elements * sizeof(real));
  for (int64_t p = 0; p < block->outputs; p += LANES) {
    int64_t count = MIN(LANES, block->outputs - p);
    prefetch_share(block, block->output, block->outputs, p, block->planes_to_next);
    prefetch_share(block, block->result.data, block->inputs, p, 0);
    const int32_t *windows = block->window_offsets + p;
    interleave_rows(outputs, LANES, (const real *)block->output + p, block->outputs, block->channels, count);
    for (int64_t t = 0; t < taps; t++) {
      real *tap = padded + block->tap_offsets[t];
      vreal weight = vload(weights + t * LANES);
      UNROLLED
      for (int i = 0; i < LANES; i++)
        if (i < count) vstore(tap + windows[i], vload(tap + windows[i]) + weight * vload(outputs + i * LANES));
    }
  }
  vreal bias = bias_of(block);
  for (int64_t p = 0; p < block->inputs; p += LANES) {
    vreal v[LANES];
    UNROLLED
    for (int i = 0; i < LANES; i++) v[i] = bias + vload(padded + block->input_offsets[p + i]);
    store_columns((real *)block->result.data + p, block->inputs, v, block->channels, MIN(LANES, block->inputs - p),
                  block->result.accumulate);
  }
}

static void to_weight(const DepthwiseBlock *block) {
  real *padded = block->padded, *sums = block->weights;
  int64_t taps = block->taps;
  pad_input(block);
  memset(sums, 0, (size_t)taps * sizeof(vreal));
  for (int64_t p = 0; p < block->outputs; p += LANES) {
    prefetch_share(block, block->input, block->inputs, p, block->planes_to_next);
    prefetch_share(block, block->output, block->outputs, p, block->planes_to_next);
    vreal outputs[LANES];
    int64_t count = MIN(LANES, block->outputs - p);
    load_columns(outputs, (const real *)block->output + p, block->outputs, block->channels, count);
    for (int64_t t = 0; t < taps; t++) {
      const real *tap = opaque(padded + block->tap_offsets[t]);
      vreal ways[WAYS] = {vload(sums + t * LANES)};
      UNROLLED
      for (int i = 0; i < LANES; i++)
        if (i < count) ways[i % WAYS] += outputs[i] * vload(tap + block->window_offsets[p + i]);
      UNROLLED
      for (int way = 1; way < WAYS; way++) ways[0] += ways[way];
      vstore(sums + t * LANES, ways[0]);
    }
  }
  deinterleave_rows(block->result.data, taps, sums, LANES, block->channels, taps, (vreal){0}, block->result.accumulate);
}

const DepthwiseKernels KERNELS(depthwise) = {to_output, to_input, to_weight, LANES};
