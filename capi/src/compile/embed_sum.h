/* The sum of several parts, each embedded in zeros, as one operator of a plan. No graph can name it. */
#pragma once

#include "dispatch/op.h"
#include "fuse/program.h"
#include "kernels/strided.h"

enum { MOST_PARTS = 9, BAND_BYTES = 8 << 10, NOT_FED = -1 };

typedef struct {
  StridedWalk walk;
  int64_t offset;
  int source; /* the output of the feeding program that it is, or NOT_FED */
} EmbeddedPart;

/* The sum is cut into slabs of `slab` elements. Each step along a part's first axis lies within the next slab. */
typedef struct {
  int64_t slab;
  EmbeddedPart parts[MOST_PARTS];
  /* The fed parts have one walk, whose last axis is contiguous. They start in slabs `nearest` to `farthest`. */
  int64_t nearest, farthest;
  int first_fed;
} EmbedSumAttrs;

extern const Op op_embed_sum;

/* Does the work of the call and of the program that feeds it, slab by slab, so that the parts never leave the cache.
 * The program suits a RowRunner, and overwrites no operand. */
void run_fed_embed_sum(const Call *c, const Program *program, const Operand *in, const Result *out);
