/* A treap: a search tree that is also a heap of pseudo-random priorities. That keeps its depth, and so the recursion
 * here, at a few dozen for millions of ranges. */
#include "base/range_tree.h"

#include "base/index_map.h"
#include "base/work.h"

static bool outranks(const Range *a, const Range *b) { return mix_bits((uintptr_t)a) > mix_bits((uintptr_t)b); }

static bool precedes(const char *start, const char *end, const Range *other) {
  return start == other->start ? end < other->end : start < other->start;
}

static Range *refreshed(Range *range) {
  range->furthest_end = range->end;
  if (range->left) range->furthest_end = MAX(range->furthest_end, range->left->furthest_end);
  if (range->right) range->furthest_end = MAX(range->furthest_end, range->right->furthest_end);
  return range;
}

/* NOLINTBEGIN(misc-no-recursion) */
Range *range_insert(Range *root, Range *range) {
  if (!root) {
    range->left = range->right = NULL;
    return refreshed(range);
  }
  bool goes_left = precedes(range->start, range->end, root);
  Range **side = goes_left ? &root->left : &root->right, *child = *side = range_insert(*side, range);
  if (!outranks(child, root)) return refreshed(root);
  Range **inner = goes_left ? &child->right : &child->left;
  *side = *inner;
  *inner = refreshed(root);
  return refreshed(child);
}

/* All of `left` precedes all of `right`. */
static Range *joined(Range *left, Range *right) {
  if (!left || !right) return left ? left : right;
  if (outranks(left, right)) {
    left->right = joined(left->right, right);
    return refreshed(left);
  }
  right->left = joined(left, right->left);
  return refreshed(right);
}

Range *range_remove(Range *root, const Range *range) {
  if (root == range) return joined(root->left, root->right);
  Range **side = precedes(range->start, range->end, root) ? &root->left : &root->right;
  *side = range_remove(*side, range);
  return refreshed(root);
}
/* NOLINTEND(misc-no-recursion) */

Range *range_find_equal(Range *root, const char *start, const char *end) {
  while (root && (root->start != start || root->end != end))
    root = precedes(start, end, root) ? root->left : root->right;
  return root;
}

/* If a range on the left ends after `start` and still does not overlap, it begins after `end`, as all on the right do.
 * So one side is always enough to search. */
Range *range_find_overlap(Range *root, const char *start, const char *end) {
  size_t steps = 0;
  for (; root && !(root->start < end && start < root->end); steps++)
    root = root->left && root->left->furthest_end > start ? root->left : root->right;
  count_work(steps);
  return root;
}
