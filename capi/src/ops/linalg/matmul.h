/* Matrix products. */
#pragma once

#include "dispatch/batch.h"

typedef struct {
  bool transpose_a, transpose_b;
  int forward_stype; /* 0 for None, or 1 + a StorageType */
} DotAttrs;

typedef struct {
  int64_t num_hidden;
  bool no_bias, flatten;
} FullyConnectedAttrs;

extern const Op op_dot, op_fully_connected;

/* The `sparse.apply` hook of dot. */
bool dot_sparse(const Call *c);

bool dot_batch(const Batch *b);
bool batch_dot_batch(const Batch *b);
bool fully_connected_batch(const Batch *b);

/* a b, where either may be read as its transpose, at no cost. */
static inline Val Matmul(Val a, Val b, bool transpose_a, bool transpose_b) {
  return APPLY(&op_dot, (&(DotAttrs){transpose_a, transpose_b, 0}), a, b);
}

/* The same over the last two axes, for each index of the leading ones, which must match. There may be none. */
Val BatchMatmul(Val a, Val b, bool transpose_a, bool transpose_b);

/* x weight^T + bias, over the last axis of x. The bias may be NO_VAL. */
Val Linear(Val x, Val weight, Val bias);
