#pragma once

#include "ops/primitive/window.h"

/* Where an array of shape `inner` lies once it is padded. */
Window padded_interior(Scope *s, const Shape *inner, const Shape *before, const Shape *after);

/* Surrounds `x` with `value`. `before` and `after` have a width of 0 or more for each axis. */
Val Pad(Val x, const Shape *before, const Shape *after, double value);
