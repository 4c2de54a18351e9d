#include "dispatch/walk.h"

#include "base/work.h"

typedef struct WalkFrame {
  Visit visit;
  uint32_t next_input;
  bool may_recur;
} WalkFrame;

static bool enter(Scope *s, Walk *walk, Node *node, bool may_recur) {
  if (!VECTOR_RESERVE(s, &walk->stack, 1) || !VECTOR_RESERVE(s, &walk->edges, node->num_in)) return false;
  Visit visit = {object_retain(node), walk->edges.count, !node_claim(node)};
  for (uint32_t i = 0; i < node->num_in; i++) walk->edges.items[walk->edges.count++] = NOT_FOUND;
  bool stops = visit.consumed || node->birth < walk->earliest_birth;
  walk->has_summaries |= node->is_summary;
  walk->stack.items[walk->stack.count++] = (WalkFrame){visit, stops ? node->num_in : 0, may_recur};
  return true;
}

/* Moves the top frame to the list and tells the frame below where it went. */
static bool finish(Scope *s, Walk *walk) {
  const WalkFrame *frame = &walk->stack.items[walk->stack.count - 1];
  int32_t index = (int32_t)walk->visits.count;
  if (!REQUIRE(s, index < INT32_MAX, "the graph has too many nodes") ||
      (frame->may_recur && !pointer_map_put(s, &walk->seen, frame->visit.node, index)) ||
      !VECTOR_PUSH(s, &walk->visits, frame->visit))
    return false;
  if (--walk->stack.count > 0) walk->edges.items[frame[-1].visit.first_edge + frame[-1].next_input - 1] = index;
  return true;
}

static bool step(Scope *s, Walk *walk) {
  WalkFrame *frame = &walk->stack.items[walk->stack.count - 1];
  if (frame->next_input == frame->visit.node->num_in) return finish(s, walk);
  uint32_t input = frame->next_input++;
  Node *producer = frame->visit.node->slots[input].producer;
  if (!producer || (walk->tracked_only && !producer->tracked)) return true;
  /* A node that only this edge holds cannot be met again, which spares most nodes the map. */
  bool may_recur = !object_is_unshared(producer);
  int32_t known = may_recur ? walk_find(walk, producer) : NOT_FOUND;
  if (known == NOT_FOUND) return enter(s, walk, producer, may_recur);
  walk->edges.items[frame->visit.first_edge + input] = known;
  return true;
}

int32_t walk_from(Scope *s, Walk *walk, Node *root) {
  if (s->failed) return NOT_FOUND;
  int32_t known = walk_find(walk, root);
  if (known != NOT_FOUND) return known;
  for (bool sound = enter(s, walk, root, true); sound && walk->stack.count > 0;) sound = step(s, walk);
  return s->failed ? NOT_FOUND : (int32_t)walk->visits.count - 1;
}

void walk_stop_at(Scope *s, Walk *walk, Node *node) {
  if (!s->failed && walk_find(walk, node) == NOT_FOUND && enter(s, walk, node, true)) finish(s, walk);
}

void walk_leave(Visit *visit, bool consume) {
  if (!visit->node) return;
  if (!visit->consumed) node_unclaim(visit->node, consume);
  object_release(visit->node);
  visit->node = NULL;
}

void walk_close(Walk *walk) {
  count_work(walk->visits.count);
  for (size_t i = 0; i < walk->stack.count; i++) walk_leave(&walk->stack.items[i].visit, false);
  for (size_t i = 0; i < walk->visits.count; i++) walk_leave(&walk->visits.items[i], false);
  VECTOR_FREE(&walk->visits);
  VECTOR_FREE(&walk->edges);
  VECTOR_FREE(&walk->stack);
  pointer_map_free(&walk->seen);
}
