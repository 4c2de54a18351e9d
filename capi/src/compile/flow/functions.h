/* Loops and branches over functions, each of which is captured once. A body takes the carries and then a row of each
 * sequence. It gives the next carries and then its results, and the loop gives the last carries and then those results
 * stacked. All return their outputs as scratch and set the count, which is 0 on failure. */
#pragma once

#include "autograd/segment.h"

typedef struct {
  const Val *in; /* the first carries, then the sequences */
  int num_carries, num_sequences;
  int64_t steps; /* NONE to take the sequences' length */
  bool reverse, classic_rows;
} Scan;

Val *scan(Scope *s, Segment *body, const Scan *request, int *num_out);

Val *while_loop(Scope *s, Segment *test, Segment *body, const Val *carries, int count, int *num_out);

/* The body takes the counter before the carries. The counter starts as `first`, an int64 with one element, and stops
 * before `end`, which is like it; or if that is absent, after `steps` steps. */
Val *counted_loop(Segment *body, Val first, Val end, int64_t steps, const Val *carries, int count, int *num_out);

/* Both branches take the operands. */
Val *branch(Val condition, Segment *if_true, Segment *if_false, const Val *operands, int count, int *num_out);
