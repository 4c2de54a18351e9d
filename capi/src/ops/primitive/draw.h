/* Random arrays. Each call takes one key from the scope's stream, so give it a statement of its own. */
#pragma once

#include "dispatch/intrinsics.h"

/* The first few are in the order of VectorDraw, which says what their parameters mean. */
typedef enum {
  UNIFORM,
  NORMAL,
  EXPONENTIAL,
  DROPOUT_MASK,
  GAMMA,
  POISSON,
  NEGATIVE_BINOMIAL,
  GENERALIZED_NEGATIVE_BINOMIAL,
  INTEGERS,
  BINOMIAL,
} Distribution;

typedef struct {
  int distribution;
  Shape shape;
  DType dtype;
} DrawAttrs;

/* `first` and `second` hold parameters and have one shape, with which the result's starts. No gradient reaches them.
 * `into` is as for apply_into(). */
Val DrawEach(const DrawAttrs *a, Val first, Val second, const Val *into);
Val Draw(Scope *s, const DrawAttrs *a, double first, double second, const Val *into);

static inline Val RandomUniform(Scope *s, const Shape *shape, DType dtype, double low, double high) {
  return Draw(s, &(DrawAttrs){UNIFORM, *shape, dtype}, low, high, NULL);
}

static inline Val RandomNormal(Scope *s, const Shape *shape, DType dtype, double mean, double deviation) {
  return Draw(s, &(DrawAttrs){NORMAL, *shape, dtype}, mean, deviation, NULL);
}
