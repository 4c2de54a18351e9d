/* A set of address ranges, in which one that overlaps another is found in logarithmic time. The ranges are members of
 * the caller's own structures, so nothing here allocates. An empty tree is NULL. */
#pragma once

#include <stddef.h>

typedef struct Range {
  char *start, *end;
  struct Range *left, *right; /* ordered by start, and then by end */
  char *furthest_end;         /* in the subtree */
} Range;

/* These return the new root. The tree holds no two equal ranges. */
Range *range_insert(Range *root, Range *range);
Range *range_remove(Range *root, const Range *range);

/* These return NULL if there is none. */
Range *range_find_equal(Range *root, const char *start, const char *end);
Range *range_find_overlap(Range *root, const char *start, const char *end);
