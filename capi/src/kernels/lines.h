/* Softmax and the normalisations: kernels that take statistics of a line of elements and then rewrite that line while
 * it is still in the cache. No line depends on another, so threads do not change the results. */
#pragma once

#include "kernels/reduce.h"

/* Lines run along the middle axis. y = softmax(scale * x), or its logarithm. `to` may be `from` or `gradient`. */
typedef struct {
  AxisSplit split;
  double scale;
  bool logarithm;
  void *to;
  const void *from;     /* x; backward, y */
  const void *gradient; /* of y. NULL forward. */
} SoftmaxJob;

/* relu or clip. The first differs in its gradient, which is 0 at the bound too, and NaN for NaN. */
typedef struct {
  bool is_set, rectifies;
  double lowest, highest;
} Clamp;

/* y = (x - mean) / sqrt(var + eps) * gamma + beta, where gamma and beta vary along the middle axis. */
typedef struct {
  AxisSplit split;
  bool per_channel;      /* a line is all that lies at one position of the middle axis, instead of running along it */
  bool given_statistics; /* `mean` and `var` are constants to read, not results; only per channel */
  double eps;
  const void *x, *gamma, *beta;
  void *mean, *var;     /* one per line */
  void *to;             /* y; backward, the gradient of x */
  const void *gradient; /* of y. NULL forward. */
  void *gamma_gradient, *beta_gradient;
  Clamp clamp; /* of y. Only with measured statistics per channel, and `inner` above 1. Backward it needs beta. */
} NormalizeJob;

void softmax_lines(const SoftmaxJob *job, DType dtype);
/* It can fail for want of scratch. */
void normalize_lines(Scope *s, NormalizeJob job, DType dtype);

/* Lines that lie side by side are handled `lanes` at a time, as one bundle; any other line is a bundle by itself. The
 * loops take bundles [begin, end). */
typedef struct {
  int lanes;
  void (*softmax)(const SoftmaxJob *job, int64_t begin, int64_t end);
} SoftmaxKernels;

typedef struct {
  int lanes;
  void (*channels)(const NormalizeJob *job, int64_t begin, int64_t end);
  /* Backward, the gradients of gamma and beta are those of these bundles alone. */
  void (*layers)(const NormalizeJob *job, int64_t begin, int64_t end);
} NormalizeKernels;

DECLARE_KERNELS(SoftmaxKernels, softmax);
DECLARE_KERNELS(NormalizeKernels, normalize);
