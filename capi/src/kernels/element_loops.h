/* Stamps out the loops of an elementwise operator from one expression, for each real type and instruction set.
 *
 * The expression sees its operands as x (unary) or a, b, c, and their type as `real`. It must be free of side effects.
 * Write constants as integers or cast them to `real`, or float32 is computed in double. */
#pragma once

#include <stdint.h>

#include "base/compiler.h"
#include "kernels/isa.h"

/* Operands are contiguous. `out` may be exactly one of them. Operands beyond the arity are not read. */
typedef void (*ElementLoop)(size_t n, void *out, const void *first, const void *second, const void *third);

typedef struct ElementLoops {
  int arity;
  float cost; /* rough nanoseconds per float32 element, to decide on threads */
  ElementLoop real[ISA_COUNT][2];
  ElementLoop integer; /* over int64_t. Without it, integer arrays are computed in float64. */
  /* Optional, of a binary operator: the same with the first or the second operand as one element that is repeated. */
  const struct ElementLoops *repeating[2];
} ElementLoops;

/* Rough costs, for the second argument of the macros below. */
#define COST_ARITHMETIC 0.1F
#define COST_POLYNOMIAL 0.4F
#define COST_LIBM 15.0F

#define UNARY_OPERANDS real x = ((const real *)first)[i];
#define BINARY_OPERANDS real a = ((const real *)first)[i], b = ((const real *)second)[i];
#define REPEATED_A_OPERANDS real a = *(const real *)first, b = ((const real *)second)[i];
#define REPEATED_B_OPERANDS real a = ((const real *)first)[i], b = *(const real *)second;
#define TERNARY_OPERANDS BINARY_OPERANDS real c = ((const real *)third)[i];

#define ELEMENT_LOOP(target, name, Type, operands, expression)                                             \
  target static void name(size_t n, void *out, const void *first, const void *second, const void *third) { \
    typedef Type real;                                                                                     \
    (void)second, (void)third;                                                                             \
    INDEPENDENT_ITERATIONS                                                                                 \
    for (size_t i = 0; i < n; i++) {                                                                       \
      operands((real *)out)[i] = (real)(expression);                                                       \
    }                                                                                                      \
  }

#define REAL_LOOPS_OF_ISA(isa, name, kind, expression)                              \
  ELEMENT_LOOP(TARGET_##isa, name##_##isa##_32, float, kind##_OPERANDS, expression) \
  ELEMENT_LOOP(TARGET_##isa, name##_##isa##_64, double, kind##_OPERANDS, expression)
#define REAL_LOOPS_ROW(isa, name) {name##_##isa##_32, name##_##isa##_64},

#define LOOPS_TABLE(name, kind, arity, cost, expression, ...) \
  EACH_ISA(REAL_LOOPS_OF_ISA, name, kind, expression)         \
  static const ElementLoops name = {arity, cost, {EACH_ISA(REAL_LOOPS_ROW, name)}, .integer = __VA_ARGS__}

#define EXACT_LOOPS_TABLE(name, kind, arity, expression, integer_expression)   \
  ELEMENT_LOOP(, name##_integer, int64_t, kind##_OPERANDS, integer_expression) \
  LOOPS_TABLE(name, kind, arity, COST_ARITHMETIC, expression, name##_integer)

/* Each defines `static const ElementLoops name`. */
#define UNARY_LOOPS(name, cost, expression) LOOPS_TABLE(name, UNARY, 1, cost, expression, NULL)
#define BINARY_LOOPS(name, cost, expression) LOOPS_TABLE(name, BINARY, 2, cost, expression, NULL)
#define TERNARY_LOOPS(name, cost, expression) LOOPS_TABLE(name, TERNARY, 3, cost, expression, NULL)

/* For operators that are exact on integers too large for a double. The integer expression must not overflow or trap:
 * compute in uint64_t. */
#define EXACT_UNARY_LOOPS(name, expression, integers) EXACT_LOOPS_TABLE(name, UNARY, 1, expression, integers)
#define EXACT_BINARY_LOOPS(name, expression, integers) EXACT_LOOPS_TABLE(name, BINARY, 2, expression, integers)
#define EXACT_TERNARY_LOOPS(name, expression, integers) EXACT_LOOPS_TABLE(name, TERNARY, 3, expression, integers)
