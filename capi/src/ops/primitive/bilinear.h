/* The forward rule of products: d(a b + c) = da b + a db + dc. */
#pragma once

#include "dispatch/forward.h"

/* For an operator that is linear in each of its first two inputs, and adds its third if it has one. */
void bilinear_jvp(const Forward *f);
