/* The order in which a pass visits examples that can be read in any order. */
#pragma once

#include "services/data/iterator.h"

/* A zeroed one is empty. Its holder frees `items`, which stays empty while the order is that of the part itself. */
typedef struct {
  Part part;
  int64_t visited;
  VECTOR(int64_t) items;
} Order;

void shuffle_order(Scope *s, Order *order, RandomStream *random);

/* False after the last one. */
static inline bool next_in_order(Order *order, uint64_t *item) {
  if (order->visited == order->part.count) return false;
  *item = (uint64_t)(order->items.count ? order->items.items[order->visited] : order->part.first + order->visited);
  order->visited++;
  return true;
}

static inline uint64_t random_bits(RandomStream *random) {
  uint64_t bits = random_key_at(random, 0);
  random->position++;
  return bits;
}

/* From 0 to count - 1. */
static inline int64_t random_below(RandomStream *random, int64_t count) {
  return (int64_t)(random_bits(random) % (uint64_t)count);
}

/* From `low`, up to but not including `high`. */
static inline double random_between(RandomStream *random, double low, double high) {
  return low + (high - low) * (double)(random_bits(random) >> 11) * 0x1p-53;
}

/* A stream that depends on `seed` and on the part, so that workers with one seed do not all draw the same numbers. */
static inline RandomStream stream_for_part(uint64_t seed, const PartParameters *part) {
  return (RandomStream){random_key_at(&(RandomStream){seed, 0}, (uint64_t)part->part_index), 0};
}
