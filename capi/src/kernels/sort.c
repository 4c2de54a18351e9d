#include "kernels/sort.h"

#include <math.h>
#include <string.h>

#include "base/compiler.h"

enum { COUNTED_RUN = 8, RADIX_FROM = 256, DIGIT_BITS = 8, DIGITS = 1 << DIGIT_BITS, KEY_BITS = 64, LEAST_SPARE = 16 };
static const uint64_t SIGN_BIT = (uint64_t)1 << (KEY_BITS - 1);

/* Adding 0 turns -0 into 0. Negative numbers are negated as integers, which keeps a float32's trailing zeros. */
static inline uint64_t key_of_real(double value) {
  uint64_t bits;
  value += 0.0;
  memcpy(&bits, &value, sizeof bits);
  uint64_t negative = 0 - (bits >> (KEY_BITS - 1)), magnitude = bits & ~SIGN_BIT;
  return isnan(value) ? UINT64_MAX : SIGN_BIT + ((magnitude ^ negative) - negative);
}

static inline uint64_t key_at(const Line *line, int64_t position) {
  int64_t at = position * line->stride;
  uint64_t key = line->dtype == FLOAT32   ? key_of_real(((const float *)line->elements)[at])
                 : line->dtype == FLOAT64 ? key_of_real(((const double *)line->elements)[at])
                                          : ((const uint64_t *)line->elements)[at] ^ SIGN_BIT;
  return line->descending ? ~key : key;
}

/* An entry's place is the number of those that go before it. Unlike insertion, this has no branch to mispredict. */
static void sort_by_counting(const Ranked *from, Ranked *to, int64_t count) {
  for (int64_t i = 0; i < count; i++) {
    int64_t place = 0;
    for (int64_t j = 0; j < i; j++) place += from[j].key <= from[i].key;
    for (int64_t j = i + 1; j < count; j++) place += from[j].key < from[i].key;
    to[place] = from[i];
  }
}

static void merge(const Ranked *from, Ranked *to, int64_t middle, int64_t count) {
  int64_t left = 0, right = middle;
  while (left < middle && right < count) {
    int64_t takes_right = from[right].key < from[left].key;
    *to++ = from[left + ((right - left) & -takes_right)];
    right += takes_right;
    left += 1 - takes_right;
  }
  while (left < middle) *to++ = from[left++];
  while (right < count) *to++ = from[right++];
}

/* Sorting moves the entries back and forth between two buffers. They are in `full`. */
typedef struct {
  Ranked *full, *spare;
} Buffers;

static Buffers swapped(Buffers b) { return (Buffers){b.spare, b.full}; }

static Buffers merge_sort(Buffers b, int64_t count) {
  for (int64_t at = 0; at < count; at += COUNTED_RUN)
    sort_by_counting(b.full + at, b.spare + at, MIN(COUNTED_RUN, count - at));
  b = swapped(b);
  for (int64_t run = COUNTED_RUN; run < count; run *= 2, b = swapped(b))
    for (int64_t at = 0; at < count; at += 2 * run)
      merge(b.full + at, b.spare + at, MIN(run, count - at), MIN(2 * run, count - at));
  return b;
}

/* Lowest digit first, skipping bits in which all keys agree. */
static Buffers radix_sort(Buffers b, int64_t count) {
  uint64_t varying = 0;
  for (int64_t i = 1; i < count; i++) varying |= b.full[i].key ^ b.full[0].key;
  for (; varying; b = swapped(b)) {
    int shift = __builtin_ctzll(varying);
    varying &= ~((uint64_t)(DIGITS - 1) << shift);
    int64_t next[DIGITS] = {0}, total = 0;
    for (int64_t i = 0; i < count; i++) next[(b.full[i].key >> shift) % DIGITS]++;
    for (int digit = 0; digit < DIGITS; digit++) {
      total += next[digit];
      next[digit] = total - next[digit];
    }
    for (int64_t i = 0; i < count; i++) b.spare[next[(b.full[i].key >> shift) % DIGITS]++] = b.full[i];
  }
  return b;
}

static Buffers sort(Buffers b, int64_t count) {
  return count >= RADIX_FROM ? radix_sort(b, count) : merge_sort(b, count);
}

static int64_t capacity_for(int64_t length, int64_t k) { return MIN(length, k + MAX(k, LEAST_SPARE)); }

int64_t ranking_room(int64_t length, int64_t k) { return 2 * capacity_for(length, k); }

/* The first position from `position` on whose element may beat the one at `bar`. It compares reals as they are, which
 * is quicker than making keys. */
#define SKIP_WORSE(Type)                                                                                    \
  do {                                                                                                      \
    const Type *x = line->elements, sign = line->descending ? -1 : 1, limit = sign * x[bar * line->stride]; \
    while (position < line->length && sign * x[position * line->stride] >= limit) position++;               \
  } while (0)

static inline int64_t next_contender(const Line *line, int64_t position, int64_t bar) {
  if (line->dtype == FLOAT32) SKIP_WORSE(float);
  if (line->dtype == FLOAT64) SKIP_WORSE(double);
  return position;
}

/* For a small k: each element that beats the last of the best so far is inserted among them. */
static const Ranked *rank_by_insertion(const Line *line, int64_t k, Ranked *best) {
  for (int64_t position = 0; position < line->length; position++) {
    if (position >= k && (position = next_contender(line, position, best[k - 1].position)) == line->length) break;
    Ranked entry = {key_at(line, position), position};
    int64_t place = MIN(position, k);
    for (; place > 0 && entry.key < best[place - 1].key; place--) best[place] = best[place - 1];
    best[place] = entry;
  }
  return best;
}

/* Whenever the buffer is full, it is cut back to the best k. From then on, only an element that beats the last of those
 * may enter. */
const Ranked *rank_line(const Line *line, int64_t k, Ranked *room) {
  const Line local = *line;
  if (k <= LEAST_SPARE && k < local.length / 2) return rank_by_insertion(&local, k, room);
  int64_t capacity = capacity_for(local.length, k), position = 0;
  for (; position < capacity; position++) room[position] = (Ranked){key_at(&local, position), position};
  Buffers b = sort((Buffers){room, room + capacity}, capacity);
  while (position < local.length) {
    uint64_t bar = b.full[k - 1].key;
    int64_t count = k;
    for (; position < local.length && count < capacity; position++) {
      uint64_t key = key_at(&local, position);
      if (key < bar) b.full[count++] = (Ranked){key, position};
    }
    b = sort(b, count);
  }
  return b.full;
}
