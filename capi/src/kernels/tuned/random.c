#include "kernels/random.h"

#include "base/constants.h"
#include "kernels/tuned/real.h"
#include "kernels/vmath.h"

typedef struct {
  uint32_t low, high;
} RandomBlock;

/* Threefry-2x32 with 20 rounds (Salmon, Moraes, Dror and Shaw, 2011). It needs no wide multiplication, so a loop over
 * counters vectorises on every instruction set. */
ALWAYS_INLINE RandomBlock random_block(uint64_t key, uint32_t counter_low, uint32_t counter_high) {
  enum { ROUNDS = 20, ROUNDS_PER_KEY = 4, KEY_PARITY = 0x1BD11BDA };
  const int rotations[] = {13, 15, 26, 6, 17, 29, 16, 24};
  const uint32_t keys[] = {(uint32_t)key, (uint32_t)(key >> 32), (uint32_t)(key ^ (key >> 32) ^ KEY_PARITY)};
  RandomBlock x = {counter_low + keys[0], counter_high + keys[1]};
#pragma GCC unroll 20
  for (int round = 0; round < ROUNDS; round++) {
    int by = rotations[round % COUNT_OF(rotations)];
    x.low += x.high;
    x.high = (x.high << by | x.high >> (32 - by)) ^ x.low;
    if ((round + 1) % ROUNDS_PER_KEY == 0) {
      int turn = (round + 1) / ROUNDS_PER_KEY;
      x.low += keys[turn % COUNT_OF(keys)];
      x.high += keys[(turn + 1) % COUNT_OF(keys)] + (uint32_t)turn;
    }
  }
  return x;
}

/* Loops run over whole groups, so that none has a scalar tail. */
enum { GROUP = 32, DRAWS_PER_BLOCK = 64 / REAL_BITS, BLOCKS_PER_CHUNK = DRAW_CHUNK / DRAWS_PER_BLOCK };

/* Uniform on [0, 1), and exact, so the same on every instruction set. */
static void fill_units(uint64_t key, uint64_t chunk, int n, real *restrict units) {
  uint64_t first = chunk * BLOCKS_PER_CHUNK;
  for (size_t i = 0; i < (size_t)n / DRAWS_PER_BLOCK; i++) {
    RandomBlock block = random_block(key, (uint32_t)first + (uint32_t)i, (uint32_t)(first >> 32));
#if REAL_BITS == 32
    units[2 * i] = (real)(int32_t)(block.low >> 8) * 0x1p-24F;
    units[2 * i + 1] = (real)(int32_t)(block.high >> 8) * 0x1p-24F;
#else
    units[i] = (real)(int32_t)(block.low >> 1) * 0x1p-31 + (real)(int32_t)(block.high >> 10) * 0x1p-53;
#endif
  }
}

/* The Box-Muller transform, on the two halves of each group. */
static void units_to_normals(int n, real *x) {
  for (real *group = x; group < x + n; group += GROUP) {
#pragma GCC unroll 1
    for (int i = 0; i < GROUP / 2; i++) {
      real radius = v_sqrt(-2 * v_log(1 - group[i])), angle = v_abs((real)(2 * M_PI) * group[GROUP / 2 + i]);
      group[i] = radius * v_cos(angle);
      group[GROUP / 2 + i] = radius * v_sin(angle);
    }
  }
}

/* Rounding may carry a draw up to the excluded bound. */
ALWAYS_INLINE real between(real unit, real low, real high) {
  real x = (low - unit * low) + unit * high;
  return x == high ? low : x;
}

ALWAYS_INLINE void apply_parameters(VectorDraw kind, int n, real *restrict out, const real *x, const double *a,
                                    const double *b, size_t step) {
  size_t count = (size_t)n;
  if (kind == DRAW_UNIFORM)
    for (size_t i = 0; i < count; i++) out[i] = between(x[i], (real)a[i * step], (real)b[i * step]);
  else if (kind == DRAW_NORMAL)
    for (size_t i = 0; i < count; i++) out[i] = (real)a[i * step] + (real)b[i * step] * x[i];
  else if (kind == DRAW_EXPONENTIAL)
    for (size_t i = 0; i < count; i++) out[i] = v_abs(v_log(1 - x[i])) / (real)a[i * step];
  else
    for (size_t i = 0; i < count; i++) out[i] = (real)(x[i] >= (real)a[i * step]) * (real)b[i * step];
}

static void draw(VectorDraw kind, uint64_t key, uint64_t chunk, int n, void *out, const double *a, const double *b,
                 bool each) {
  real x[DRAW_CHUNK];
  fill_units(key, chunk, ROUND_UP(n, GROUP), x);
  if (kind == DRAW_NORMAL) units_to_normals(n, x);
  if (each)
    apply_parameters(kind, n, out, x, a, b, 1);
  else
    apply_parameters(kind, n, out, x, a, b, 0);
}

const RandomKernels KERNELS(random) = {draw};
