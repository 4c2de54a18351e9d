/* What the normalisation layers are made of: y = (x - mean) / sqrt(var + eps) * gamma + beta.
 *
 * gamma and beta are vectors along `axis`. Everything has one floating-point dtype. */
#pragma once

#include "dispatch/intrinsics.h"

/* The statistics keep the reduced axes, with size 1. The variance is the biased one. All three are differentiable. */
typedef struct {
  Val y, mean, var;
} Standardized;

/* With statistics over all axes but `axis`. */
Standardized StandardizeChannels(Val x, Val gamma, Val beta, int axis, double eps);
/* With statistics along `axis`. */
Standardized StandardizeLayers(Val x, Val gamma, Val beta, int axis, double eps);
/* With statistics that are vectors along `axis` too, and get no gradient. */
Val StandardizeWith(Val x, Val gamma, Val beta, Val mean, Val var, int axis, double eps);

/* For bodies and `shape` hooks. Fails unless in[0] is floating-point and inputs [begin, end) are vectors of `size`. */
bool require_parameters(const Call *c, int begin, int end, int64_t size);
/* For `infer` hooks: out[0] is like in[0], and every other input is a vector along its `axis`. */
void infer_parameters(const Inference *i, int64_t axis);
