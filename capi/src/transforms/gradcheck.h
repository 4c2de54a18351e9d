/* Checks derivatives against finite differences. */
#pragma once

#include "autograd/segment.h"

enum { MAX_CHECKED_ORDER = 16 };

typedef struct {
  int order;
  double step, absolute_tolerance, relative_tolerance;
} CheckOptions;

/* Works in float64, along one fixed random direction for each array. A derivative that is wrong fails the scope, with
 * the kind "AssertionError". */
void gradcheck(Scope *s, Segment *function, const Val *in, int num_in, CheckOptions options);
