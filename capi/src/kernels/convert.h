/* Conversion between element types. */
#pragma once

#include <stdint.h>

#include "kernels/dtype.h"

/* Floats round to nearest, ties to even. A float becomes an integer by truncation towards zero, with NaN as 0 and
 * values beyond int64 at its limits; narrower integers then wrap. Anything but zero is true. The two arrays do not
 * overlap. */
void convert_elements(size_t n, void *to, DType to_type, const void *from, DType from_type);

double read_element(const void *elements, DType dtype, size_t index);
void write_element(void *elements, DType dtype, size_t index, double value);

/* Whether an element of this type can have exactly this value. */
bool dtype_holds(DType dtype, double value);
/* Whether it holds each of the positions 0 to count - 1. */
bool dtype_can_number(DType dtype, int64_t count);
