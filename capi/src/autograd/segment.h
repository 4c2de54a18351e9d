/* Code that computes with operators and that the library runs: a client's callback, or a function of its own. */
#pragma once

#include "tensor/tensor.h"

/* Embed it first in an object of your own. */
typedef struct Segment {
  Object object;
  /* Runs in the scope's mode. Returns the outputs as scratch, and sets their count; on failure that is 0. */
  Val *(*run)(struct Segment *self, Scope *s, const Val *in, int num_in, int *num_out);
} Segment;
