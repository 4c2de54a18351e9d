#pragma once

#include "ops/primitive/window.h"

/* Where an array of shape `inner` lies once it is padded. */
Window padded_interior(Scope *s, const Shape *inner, const Shape *before, const Shape *after);

/* Surrounds `x` with `value`. `before` and `after` have a width of 0 or more for each axis. */
Val Pad(Val x, const Shape *before, const Shape *after, double value);

/* What lies before a b c, and likewise after it. */
typedef enum {
  MARGIN_EDGE,      /* a a | a b c */
  MARGIN_REFLECT,   /* c b | a b c */
  MARGIN_SYMMETRIC, /* b a | a b c */
  MARGIN_WRAP,      /* b c | a b c */
} MarginRule;

/* Extends an axis, which is not empty, with copies of its own slices. The margins may be wider than the axis. */
Val Extend(Val x, int axis, int64_t before, int64_t after, MarginRule rule);
