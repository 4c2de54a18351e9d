#include "tensor/overlap.h"

#include <stdlib.h>

#include "base/work.h"

/* For so few arrays, a scan of the others costs less than sorting them. */
enum { FEW = 8 };

/* Addresses, not storages, because two storages may borrow the same memory. */
typedef struct {
  uintptr_t start, end;
  int position;
} Extent;

/* A sparse array is known by the address of its cell, and one without elements by its own. */
static Extent extent_of(Val x, int position) {
  bool has_elements = data_of(x) && size_of(x) > 0;
  uintptr_t start = has_elements ? (uintptr_t)data_of(x) : is_sparse(x) ? (uintptr_t)x.t->sparse : (uintptr_t)x.t;
  return (Extent){start, start + (has_elements ? bytes_of(x) : 1), position};
}

static int compare_starts(const void *a, const void *b) {
  const Extent *x = a, *y = b;
  return x->start == y->start ? x->position - y->position : x->start < y->start ? -1 : 1;
}

typedef struct {
  Extent *items;
  int count;
} Extents;

/* As scratch; empty on failure. */
static Extents sorted_extents(Scope *s, const Val *arrays, int count) {
  Extents extents = {SCRATCH(s, Extent, count), 0};
  if (!extents.items) return extents;
  for (int i = 0; i < count; i++)
    if (present(arrays[i])) extents.items[extents.count++] = extent_of(arrays[i], i);
  count_work((size_t)extents.count);
  qsort(extents.items, (size_t)extents.count, sizeof(Extent), compare_starts);
  return extents;
}

bool *find_overlaps(Scope *s, const Val *arrays, int count, const Val *others, int num_others) {
  bool *found = ZEROED_SCRATCH(s, bool, count);
  Extents own = sorted_extents(s, arrays, count);
  if (own.count <= FEW) {
    for (int i = 0; i < own.count; i++)
      found[own.items[i].position] = shares_with_any(arrays[own.items[i].position], others, num_others);
    return s->failed ? NULL : found;
  }
  Extents other = sorted_extents(s, others, num_others);
  for (int i = 0, k = 0; i < own.count; i++) {
    while (k < other.count && other.items[k].end <= own.items[i].start) k++;
    found[own.items[i].position] = k < other.count && other.items[k].start < own.items[i].end;
  }
  return s->failed ? NULL : found;
}

void mark_mutual_overlaps(Scope *s, const Val *arrays, int count, bool *marked) {
  Extents extents = sorted_extents(s, arrays, count);
  uintptr_t taken_until = 0;
  for (int i = 0; i < extents.count; i++) {
    Extent extent = extents.items[i];
    marked[extent.position] |= extent.start < taken_until;
    if (!marked[extent.position]) taken_until = extent.end;
  }
}

bool any_overlap_with(Scope *s, const Val *arrays, const bool *chosen, int count) {
  Extents extents = sorted_extents(s, arrays, count);
  uintptr_t any_until = 0, chosen_until = 0;
  for (int i = 0; i < extents.count; i++) {
    Extent extent = extents.items[i];
    if (extent.start < (chosen[extent.position] ? any_until : chosen_until)) return true;
    any_until = MAX(any_until, extent.end);
    if (chosen[extent.position]) chosen_until = extent.end;
  }
  return false;
}
