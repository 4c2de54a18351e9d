/* What the ways of computing a matrix product share. */
#pragma once

#include "kernels/gemm.h"
#include "kernels/tuned/real.h"

/* One product of the batch, with its pointers typed. */
typedef struct {
  const Gemm *product;
  const real *a, *b;
  real *c;
  real *packed_a, *packed_b;
  bool packs_b;
  int worker;
} Operands;

static void finish(const Operands *x, const GemmBlock *block) {
  if (x->product->epilogue) x->product->epilogue(x->product->epilogue_context, block, x->worker);
}
