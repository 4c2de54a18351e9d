#include "kernels/convert.h"

#include <math.h>
#include <stdint.h>
#include <string.h>

#if defined(__x86_64__)
#include <immintrin.h>
#endif

#include "base/compiler.h"
#include "kernels/isa.h"
#include "kernels/vmath.h"

enum { STAGE_ELEMENTS = 512 };

/* These have no branches, so that loops over them vectorise. */
ALWAYS_INLINE float half_to_float(uint16_t half) {
  uint32_t bits = (uint32_t)(half & 0x7FFF) << 13;
  float magnitude;
  memcpy(&magnitude, &bits, sizeof bits);
  magnitude *= 0x1p112F; /* moves the exponent's bias, and normalises a subnormal */
  memcpy(&bits, &magnitude, sizeof bits);
  bits |= ((half & 0x7C00) == 0x7C00 ? 0x7F800000U : 0) | (uint32_t)(half & 0x8000) << 16;
  memcpy(&magnitude, &bits, sizeof bits);
  return magnitude;
}

/* Adding 2^13 times the value's own power of two, or that of the least normal half, rounds it to the half's precision
 * and leaves its significand in the lowest bits of the sum. */
ALWAYS_INLINE uint16_t float_to_half(float value) {
  enum { EXPONENT = 0x7F800000, LEAST_NORMAL = (127 - 14) << 23, OVERFLOWING = (127 + 16) << 23 };
  uint32_t bits, sum_bits;
  memcpy(&bits, &value, sizeof bits);
  int32_t magnitude_bits = (int32_t)(bits & INT32_MAX), bounded_bits = MIN(magnitude_bits, OVERFLOWING);
  int32_t power_bits = MAX(bounded_bits & EXPONENT, LEAST_NORMAL), rounder_bits = power_bits + (13 << 23);
  float bounded, sum;
  memcpy(&bounded, &bounded_bits, sizeof bounded);
  memcpy(&sum, &rounder_bits, sizeof sum);
  sum += bounded;
  memcpy(&sum_bits, &sum, sizeof sum);
  uint32_t half = (uint32_t)((power_bits - LEAST_NORMAL) >> 13) + (sum_bits - (uint32_t)rounder_bits);
  return (uint16_t)(half | (magnitude_bits > EXPONENT ? 0x200U : 0) | (bits >> 16 & 0x8000));
}

/* The bits that a float lacks stick to its last one, so that rounding happens only once on the way to a half. */
ALWAYS_INLINE float sticky_float(double value) {
  const uint64_t dropped = ((uint64_t)1 << 29) - 1;
  uint64_t bits;
  memcpy(&bits, &value, sizeof bits);
  bits = (bits | ((bits & dropped) + dropped)) & ~dropped;
  memcpy(&value, &bits, sizeof bits);
  return (float)value;
}

ALWAYS_INLINE uint16_t double_to_half(double value) { return float_to_half(sticky_float(value)); }

ALWAYS_INLINE int64_t double_to_integer(double value) {
  int64_t whole = (int64_t)(fabs(value) < 0x1p63 ? value : 0);
  return value >= 0x1p63 ? INT64_MAX : value <= -0x1p63 ? INT64_MIN : whole;
}

#define CONVERT(To, From, expression)                \
  do {                                               \
    for (size_t i = 0; i < n; i++) {                 \
      From x = ((const From *)from)[i];              \
      ((To *)to)[i] = (To)(expression); /* NOLINT */ \
    }                                                \
    return;                                          \
  } while (0)

ALWAYS_INLINE void from_double(size_t n, void *to, DType to_type, const void *from) {
  switch (to_type) {
    case FLOAT32: CONVERT(float, double, x);
    case FLOAT64: CONVERT(double, double, x);
    case FLOAT16: CONVERT(uint16_t, double, double_to_half(x));
    case UINT8:
    case INT8: CONVERT(uint8_t, double, double_to_integer(x));
    case INT32: CONVERT(uint32_t, double, double_to_integer(x));
    case INT64: CONVERT(int64_t, double, double_to_integer(x));
    default: CONVERT(uint8_t, double, x != 0);
  }
}

ALWAYS_INLINE void from_integer(size_t n, void *to, DType to_type, const void *from) {
  switch (to_type) {
    case FLOAT32: CONVERT(float, int64_t, x);
    case FLOAT64: CONVERT(double, int64_t, x);
    case FLOAT16: CONVERT(uint16_t, int64_t, double_to_half((double)x));
    case UINT8:
    case INT8: CONVERT(uint8_t, int64_t, x);
    case INT32: CONVERT(uint32_t, int64_t, x);
    case INT64: CONVERT(int64_t, int64_t, x);
    default: CONVERT(uint8_t, int64_t, x != 0);
  }
}

/* Floats to float64 and the rest to int64, which loses nothing. */
ALWAYS_INLINE void widen(size_t n, void *to, const void *from, DType from_type) {
  switch (from_type) {
    case FLOAT32: CONVERT(double, float, x);
    case FLOAT16: CONVERT(double, uint16_t, half_to_float(x));
    case UINT8: CONVERT(int64_t, uint8_t, x);
    case INT8: CONVERT(int64_t, int8_t, x);
    case INT32: CONVERT(int64_t, int32_t, x);
    default: CONVERT(int64_t, uint8_t, x != 0);
  }
}

/* Most instruction sets convert whole vectors only to int32, and only values that fit. Magnitudes are ordered like
 * their bits, NaN last, so subtracting one that is too large sets the sign bit. */
#define CONVERT_IF_INT32_HOLDS(From, width)                                                              \
  do {                                                                                                   \
    uint##width##_t margins = 0, largest = bits_of_##width((From)0x1p31) - 1;                            \
    for (size_t i = 0; i < n; i++) margins |= largest - bits_of_##width(v_abs(((const From *)from)[i])); \
    if (margins <= INT##width##_MAX) CONVERT(int32_t, From, x);                                          \
  } while (0)

ALWAYS_INLINE void convert_stage(size_t n, void *restrict to, DType to_type, const void *restrict from,
                                 DType from_type) {
  if (to_type == FLOAT32 && from_type == FLOAT16) CONVERT(float, uint16_t, half_to_float(x));
  if (to_type == FLOAT32 && from_type == UINT8) CONVERT(float, uint8_t, x);
  if (to_type == FLOAT32 && from_type == BOOL) CONVERT(float, uint8_t, x != 0);
  if (to_type == BOOL && from_type == FLOAT32) CONVERT(uint8_t, float, x != 0);
  if (to_type == FLOAT32 && from_type == INT32) CONVERT(float, int32_t, x);
  if (to_type == FLOAT16 && from_type == FLOAT32) CONVERT(uint16_t, float, float_to_half(x));
  if (to_type == INT32 && from_type == FLOAT32) CONVERT_IF_INT32_HOLDS(float, 32);
  if (to_type == INT32 && from_type == FLOAT64) CONVERT_IF_INT32_HOLDS(double, 64);
  union {
    double reals[STAGE_ELEMENTS];
    int64_t integers[STAGE_ELEMENTS];
  } stage;
  DType wide = dtype_is_float(from_type) ? FLOAT64 : INT64;
  if (from_type != wide) {
    widen(n, to_type == wide ? to : &stage, from, from_type);
    from = &stage;
  }
  if (to_type == wide) return;
  if (wide == FLOAT64)
    from_double(n, to, to_type, from);
  else
    from_integer(n, to, to_type, from);
}

/* These convert what they can with the processor's own instructions for halves, and return how many elements that is.
 */
#define convert_halves_baseline(...) 0
#ifdef TARGET_avx2
#define convert_halves_avx512 convert_halves_avx2
TARGET_avx2 static size_t convert_halves_avx2(size_t n, void *to, DType to_type, const void *from, DType from_type) {
  enum { LANES = 8 };
  size_t done = 0;
  float stage[STAGE_ELEMENTS];
  if (to_type == FLOAT16 && from_type == FLOAT64) {
    for (size_t i = 0; i < n; i++) stage[i] = sticky_float(((const double *)from)[i]);
    from = stage;
    from_type = FLOAT32;
  }
  if (to_type == FLOAT16 && from_type == FLOAT32)
    for (; done + LANES <= n; done += LANES)
      _mm_storeu_si128((void *)((uint16_t *)to + done),
                       _mm256_cvtps_ph(_mm256_loadu_ps((const float *)from + done), _MM_FROUND_TO_NEAREST_INT));
  if (to_type == FLOAT32 && from_type == FLOAT16)
    for (; done + LANES <= n; done += LANES)
      _mm256_storeu_ps((float *)to + done,
                       _mm256_cvtph_ps(_mm_loadu_si128((const void *)((const uint16_t *)from + done))));
  return done;
}
#endif

#define DEFINE_STAGE(isa, unused)                                                                                \
  TARGET_##isa static void convert_##isa(size_t n, void *to, DType to_type, const void *from, DType from_type) { \
    size_t done = convert_halves_##isa(n, to, to_type, from, from_type);                                         \
    convert_stage(n - done, (char *)to + done * dtype_bytes(to_type), to_type,                                   \
                  (const char *)from + done * dtype_bytes(from_type), from_type);                                \
  }
#define LIST_STAGE(isa, unused) convert_##isa,
EACH_ISA(DEFINE_STAGE, _)

void convert_elements(size_t n, void *to, DType to_type, const void *from, DType from_type) {
  static void (*const stages[ISA_COUNT])(size_t, void *, DType, const void *, DType) = { EACH_ISA(LIST_STAGE, _) };
  if (n == 0) return;
  if (to_type == from_type) {
    memcpy(to, from, n * dtype_bytes(to_type));
    return;
  }
  for (size_t done = 0; done < n; done += STAGE_ELEMENTS)
    stages[active_isa](MIN(n - done, STAGE_ELEMENTS), (char *)to + done * dtype_bytes(to_type), to_type,
                       (const char *)from + done * dtype_bytes(from_type), from_type);
}

double read_element(const void *elements, DType dtype, size_t index) {
  double value = 0;
  convert_elements(1, &value, FLOAT64, (const char *)elements + index * dtype_bytes(dtype), dtype);
  return value;
}

void write_element(void *elements, DType dtype, size_t index, double value) {
  from_double(1, (char *)elements + index * dtype_bytes(dtype), dtype, &value);
}

bool dtype_holds(DType dtype, double value) {
  double element;
  write_element(&element, dtype, 0, value);
  return read_element(&element, dtype, 0) == value;
}

/* It tries the last two numbers, because a float type loses the odd ones first: float16 holds 2050 but not 2049. */
bool dtype_can_number(DType dtype, int64_t count) {
  return count < 2 || (dtype_holds(dtype, (double)(count - 1)) && dtype_holds(dtype, (double)(count - 2)));
}
