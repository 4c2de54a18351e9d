/* Hyperbolic functions and their inverses. */
#pragma once

#include "dispatch/intrinsics.h"

Val Tanh(Val x);
