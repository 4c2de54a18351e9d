/* Evenly spaced numbers. */
#pragma once

#include "dispatch/intrinsics.h"

/* 0, 1, ..., count - 1. */
Val Arange(Scope *s, int64_t count, DType dtype);

/* Whether this is a range that leaves its end to inference; and how to give such a range its length. */
bool is_open_range(const Op *op, const void *attrs);
void end_open_range(void *attrs, int64_t length);
