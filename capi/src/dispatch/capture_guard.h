/* Captured code runs once, so whatever it read from an array or copied into one would be frozen into the graph. It may
 * touch only the elements of arrays that it made itself, until it gives them to the graph. */
#pragma once

#include "tensor/tensor.h"

/* For a capture that is beginning. Arrays that are made under this guard are private to that capture. */
ElementGuard new_capture_guard(void);

bool is_private_to_capture(Val x);

/* Returns whether `x` was private until now. */
bool give_to_capture(Val x);
