/* The loops of -x and of the four arithmetic operators, and loops that apply two of them in one pass. A pair rounds
 * after each operator, so it gives the same bits as the two would apart. */
#pragma once

#include "kernels/element_loops.h"

extern const ElementLoops negative_loops, add_loops, sub_loops, mul_loops, div_loops;

/* The loops that compute `first` of operands a and b, and then `second` of that result and c. The result is operand
 * `position` (0 or 1) of `second`. NULL if there is no such pair. They take no integers. */
const ElementLoops *paired_loops(const ElementLoops *first, const ElementLoops *second, int position);

/* For kernels/tuned/arithmetic.c: F(first, second, ...) for each pair. */
#define EACH_SECOND(F, first, ...) \
  F(first, add, __VA_ARGS__) F(first, sub, __VA_ARGS__) F(first, sub_from, __VA_ARGS__) F(first, mul, __VA_ARGS__)
#define EACH_PAIR(F, ...)          \
  EACH_SECOND(F, add, __VA_ARGS__) \
  EACH_SECOND(F, sub, __VA_ARGS__) EACH_SECOND(F, mul, __VA_ARGS__) EACH_SECOND(F, negate, __VA_ARGS__)
