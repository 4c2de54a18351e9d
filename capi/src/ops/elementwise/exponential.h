/* Exponentials and logarithms. */
#pragma once

#include "dispatch/intrinsics.h"

Val Exp(Val x);
Val Log(Val x);
