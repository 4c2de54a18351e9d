/* Operators on integers alone: bitwise logic, shifts and the greatest common divisor. */
#include "dispatch/registry.h"
#include "fuse/elementwise.h"
#include "ops/elementwise/operators.h"

enum { WIDTH = 64 };

static uint64_t magnitude(int64_t x) { return x < 0 ? 0 - (uint64_t)x : (uint64_t)x; }

static uint64_t greatest_common_divisor(uint64_t a, uint64_t b) {
  for (uint64_t rest; b != 0; a = b, b = rest) rest = a % b;
  return a;
}

/* These operators have no loops for floats. */
static void integers_shape(const Call *c, Shape *out) {
  DType dtype = dtype_of(c->in[0]);
  if (REQUIRE(c->scope, !dtype_is_float(dtype) || c->scope->mode.shapes_only, "lhs: expected integers or bool, got %s",
              dtype_name(dtype)))
    shape_broadcast(c, out);
}

#define ON_INTEGERS(id, expression, text)                                            \
  ELEMENT_LOOP(, id##_loop, int64_t, BINARY_OPERANDS, expression)                    \
  static const ElementLoops id##_loops = {2, COST_ARITHMETIC, .integer = id##_loop}; \
  static const ElementFunction id##_function = {.loops = &id##_loops};               \
  const Op op_##id = {"_" #id,                                                       \
                      ELEMENTWISE(&id##_function),                                   \
                      .inputs = "lhs,rhs",                                           \
                      .shape = integers_shape,                                       \
                      .gradient.never_for = ALL_POSITIONS,                           \
                      .doc = text}

ON_INTEGERS(bitwise_and, (a & b), "lhs & rhs.");
ON_INTEGERS(bitwise_or, a | b, "lhs | rhs.");
ON_INTEGERS(bitwise_xor, a ^ b, "lhs ^ rhs.");
ON_INTEGERS(left_shift, (uint64_t)b < WIDTH ? (uint64_t)a << b : 0, "lhs << rhs; 0 if rhs is negative or too large.");
ON_INTEGERS(right_shift, a >> MIN((uint64_t)b, WIDTH - 1), "lhs >> rhs, which keeps the sign.");
ON_INTEGERS(gcd, greatest_common_divisor(magnitude(a), magnitude(b)), "The greatest common divisor.");

OPERATORS(integers, &op_bitwise_and, &op_bitwise_or, &op_bitwise_xor, &op_left_shift, &op_right_shift, &op_gcd);
