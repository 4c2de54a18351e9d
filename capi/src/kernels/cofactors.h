/* The second derivative of a determinant, without dividing by it. */
#pragma once

#include <stdint.h>

/* Replaces `g` with the derivative of the cofactors of `a` in the direction `g`. Both are n by n, and `a`, which may be
 * singular, is destroyed. `swaps` and `work` are scratch for 2 n entries each. */
void differentiate_cofactors(double *a, double *g, int64_t n, int64_t *swaps, double *work);
