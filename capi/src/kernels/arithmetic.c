#include "kernels/arithmetic.h"

/* Division by zero gives 0, and the one quotient that overflows wraps; the processor would trap on both. */
static inline int64_t divide_integers(int64_t a, int64_t b) {
  return b == 0 ? 0 : b == -1 ? (int64_t)(0 - (uint64_t)a) : a / b;
}

typedef void Loop(size_t n, void *out, const void *first, const void *second, const void *third);
#define DECLARE_LOOPS(isa, name) Loop name##_##isa##_32, name##_##isa##_64;

#define TUNED_LOOPS(name, tuned, kind, arity, integers, ...)         \
  EACH_ISA(DECLARE_LOOPS, tuned)                                     \
  ELEMENT_LOOP(, name##_integer, int64_t, kind##_OPERANDS, integers) \
  const ElementLoops name = {arity, COST_ARITHMETIC, {EACH_ISA(REAL_LOOPS_ROW, tuned)}, name##_integer, {__VA_ARGS__}}

/* These are so cheap that writing out a broadcast operand would double their time, so they have repeating loops. */
#define ARITHMETIC_LOOPS(name, tuned, expression, integers)                \
  LOOPS_TABLE(name##_a, REPEATED_A, 2, COST_ARITHMETIC, expression, NULL); \
  LOOPS_TABLE(name##_b, REPEATED_B, 2, COST_ARITHMETIC, expression, NULL); \
  TUNED_LOOPS(name, tuned, BINARY, 2, integers, &name##_a, &name##_b)

TUNED_LOOPS(negative_loops, only_negate, UNARY, 1, 0 - (uint64_t)x, NULL);
ARITHMETIC_LOOPS(add_loops, only_add, a + b, (uint64_t)a + (uint64_t)b);
ARITHMETIC_LOOPS(sub_loops, only_sub, a - b, (uint64_t)a - (uint64_t)b);
ARITHMETIC_LOOPS(mul_loops, only_mul, (a * b), ((uint64_t)a * (uint64_t)b));
ARITHMETIC_LOOPS(div_loops, only_divide, a / b, divide_integers(a, b));

#define DECLARE_PAIR(first, second, unused) EACH_ISA(DECLARE_LOOPS, first##_then_##second)
#define PAIR_ROW(first, second, unused) \
  {3, 2 * COST_ARITHMETIC, {EACH_ISA(REAL_LOOPS_ROW, first##_then_##second)}, .integer = NULL},
EACH_PAIR(DECLARE_PAIR, 0)
static const ElementLoops pairs[] = {EACH_PAIR(PAIR_ROW, 0)};

const ElementLoops *paired_loops(const ElementLoops *first, const ElementLoops *second, int position) {
  enum { ADD, SUB, SUB_FROM, MUL, SECONDS };
  static const ElementLoops *const firsts[] = {&add_loops, &sub_loops, &mul_loops, &negative_loops};
  if (second != &add_loops && second != &sub_loops && second != &mul_loops) return NULL;
  int column = second == &add_loops ? ADD : second == &mul_loops ? MUL : position == 0 ? SUB : SUB_FROM;
  for (int row = 0; row < COUNT_OF(firsts); row++)
    if (first == firsts[row]) return &pairs[row * SECONDS + column];
  return NULL;
}
