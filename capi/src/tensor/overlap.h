/* Which of many arrays share elements with many others, without comparing all pairs. */
#pragma once

#include "tensor/tensor.h"

/* Absent entries of a list are skipped, here and below. */
static inline bool shares_with_any(Val x, const Val *others, int count) {
  for (int i = 0; i < count; i++)
    if (present(others[i]) && (x.t == others[i].t || overlaps(x, others[i]))) return true;
  return false;
}

/* shares_with_any() for each of the arrays, as scratch; NULL on failure. */
bool *find_overlaps(Scope *s, const Val *arrays, int count, const Val *others, int num_others);

/* Marks more of the arrays, until those that stay unmarked share nothing with each other. */
void mark_mutual_overlaps(Scope *s, const Val *arrays, int count, bool *marked);

/* Whether one of the arrays that are `chosen` shares elements with any other in the list. */
bool any_overlap_with(Scope *s, const Val *arrays, const bool *chosen, int count);
