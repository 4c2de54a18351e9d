/* Roots and powers. Builders of two arrays broadcast. */
#pragma once

#include "dispatch/intrinsics.h"

Val Square(Val x);
Val Sqrt(Val x);
Val Rsqrt(Val x);
Val Reciprocal(Val x);
Val Power(Val base, Val exponent);
Val Hypot(Val a, Val b);

/* 1 - x^2, without cancellation near 1 and -1. */
Val OneMinusSquare(Val x);
