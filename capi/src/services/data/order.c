#include "services/data/order.h"

void shuffle_order(Scope *s, Order *order, RandomStream *random) {
  if (order->items.count == 0) {
    if (!VECTOR_RESERVE(s, &order->items, (size_t)order->part.count)) return;
    for (int64_t i = 0; i < order->part.count; i++) order->items.items[order->items.count++] = order->part.first + i;
  }
  int64_t *items = order->items.items;
  for (int64_t last = order->part.count - 1; last > 0; last--) {
    int64_t other = random_below(random, last + 1), item = items[last];
    items[last] = items[other];
    items[other] = item;
  }
}
