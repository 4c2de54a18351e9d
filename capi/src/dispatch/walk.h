/* Lists the nodes behind some roots, producers first, without recursion. A walk keeps its notes to itself, so any
 * number may cover the same nodes at once. A zeroed one is empty; its holder calls walk_close(). */
#pragma once

#include "base/index_map.h"
#include "base/vector.h"
#include "dispatch/node.h"

typedef struct {
  Node *node;        /* retained, and claimed unless `consumed`; NULL once left */
  size_t first_edge; /* see walk_producer() */
  bool consumed;     /* its inputs are gone, so the walk stopped here */
} Visit;

typedef struct {
  VECTOR(Visit) visits;
  VECTOR(int32_t) edges;
  VECTOR(struct WalkFrame) stack;
  PointerMap seen;
  bool tracked_only;       /* do not cross into nodes that gradients cannot reach */
  uint64_t earliest_birth; /* an older node is listed, but nothing behind it */
  bool has_summaries;      /* one of the nodes `is_summary` */
} Walk;

/* Adds `root` and whatever behind it is not listed yet. Returns the index of its visit, or NOT_FOUND on failure. */
int32_t walk_from(Scope *s, Walk *walk, Node *root);

/* Lists `node` as if it had no producers, so that no later walk_from() goes behind it. */
void walk_stop_at(Scope *s, Walk *walk, Node *node);

/* The visit of the producer of an input; NOT_FOUND for a constant. */
static inline int32_t walk_producer(const Walk *walk, const Visit *visit, uint32_t input) {
  return walk->edges.items[visit->first_edge + input];
}

/* The visit of a node that a live tensor points to, or NOT_FOUND. */
static inline int32_t walk_find(const Walk *walk, const Node *node) {
  return (int32_t)pointer_map_get(&walk->seen, node);
}

/* Lets go of one node early. */
void walk_leave(Visit *visit, bool consume);
void walk_close(Walk *walk);
