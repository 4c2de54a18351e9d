/* Operators that fill an array with one number. Bodies and rules call literal() instead. */
#pragma once

#include "dispatch/intrinsics.h"

/* Whether every element of the operator's result is one number, whatever its inputs hold. */
bool fills_with_number(const Op *op, const void *attrs, double *number);
