#include "ops/elementwise/comparison.h"

#include "dispatch/registry.h"
#include "fuse/elementwise.h"
#include "ops/elementwise/operators.h"
#include "ops/elementwise/rounding.h"

#define TRUTH(condition) ((condition) ? (real)1 : 0)

#define GIVES_BOOL .dtypes.output = always_bool, .gradient.never_for = ALL_POSITIONS

/* The same-shape, broadcasting and scalar forms of one predicate, and the last two again with a bool result. None is
 * reversed: clients swap the comparison. */
#define PREDICATE(name, alias, scalar_alias, truth, relation)                                                \
  EXACT_BINARY_LOOPS(name##_loops, truth, truth);                                                            \
  static const ElementFunction name##_function = {&name##_loops, .is_predicate = true};                      \
  static const Op op_##name = {"_" #name, alias, SAME_SHAPES(&name##_function),                              \
                               .doc = "1 where lhs " relation " rhs, else 0."};                              \
  static const Op op_broadcast_##name = {"broadcast_" #name, BROADCASTING(&name##_function),                 \
                                         .doc = "1 where lhs " relation " rhs, else 0, with broadcasting."}; \
  static const Op op_##name##_scalar = {"_" #name "_scalar", scalar_alias, WITH_SCALAR(&name##_function),    \
                                        .doc = "1 where data " relation " scalar, else 0."};                 \
  const Op op_is_##name = {"_is_" #name, BROADCASTING(&name##_function), GIVES_BOOL,                         \
                           .doc = "Whether lhs " relation " rhs."};                                          \
  const Op op_is_##name##_scalar = {"_is_" #name "_scalar", WITH_SCALAR(&name##_function), GIVES_BOOL,       \
                                    .doc = "Whether data " relation " scalar."}
#define FORMS(name) &op_##name, &op_broadcast_##name, &op_##name##_scalar, &op_is_##name, &op_is_##name##_scalar

PREDICATE(equal, "_Equal", "_EqualScalar", TRUTH(a == b), "==");
PREDICATE(not_equal, "_Not_Equal", "_NotEqualScalar", TRUTH(a != b), "!=");
PREDICATE(greater, "_Greater", "_GreaterScalar", TRUTH(a > b), ">");
PREDICATE(greater_equal, "_Greater_Equal", "_GreaterEqualScalar", TRUTH(a >= b), ">=");
PREDICATE(lesser, "_Lesser", "_LesserScalar", TRUTH(a < b), "<");
PREDICATE(lesser_equal, "_Lesser_Equal", "_LesserEqualScalar", TRUTH(a <= b), "<=");
PREDICATE(logical_and, "_Logical_And", "_LogicalAndScalar", a != 0 ? TRUTH(b != 0) : 0, "and");
PREDICATE(logical_or, "_Logical_Or", "_LogicalOrScalar", a != 0 ? 1 : TRUTH(b != 0), "or");
PREDICATE(logical_xor, "_Logical_Xor", "_LogicalXorScalar", a != 0 ? TRUTH(b == 0) : TRUTH(b != 0), "xor");

EXACT_UNARY_LOOPS(logical_not_loops, TRUTH(x == 0), x == 0);
static const ElementFunction negation = {&logical_not_loops, .is_predicate = true};
static const Op op_logical_not = {"logical_not", ON_ONE_ARRAY(&negation), .doc = "1 where the input is 0, else 0."};

Val Equal(Val a, Val b) { return APPLY(&op_broadcast_equal, NULL, a, b); }
Val NotEqual(Val a, Val b) { return APPLY(&op_broadcast_not_equal, NULL, a, b); }
Val Greater(Val a, Val b) { return APPLY(&op_broadcast_greater, NULL, a, b); }
Val GreaterEqual(Val a, Val b) { return APPLY(&op_broadcast_greater_equal, NULL, a, b); }
Val Less(Val a, Val b) { return APPLY(&op_broadcast_lesser, NULL, a, b); }
Val LessEqual(Val a, Val b) { return APPLY(&op_broadcast_lesser_equal, NULL, a, b); }
Val And(Val a, Val b) { return APPLY(&op_broadcast_logical_and, NULL, a, b); }
Val Or(Val a, Val b) { return APPLY(&op_broadcast_logical_or, NULL, a, b); }
Val Not(Val x) { return APPLY(&op_logical_not, NULL, x); }
Val IsFinite(Val x) { return Less(Abs(x), Like(x, INFINITY)); }

OPERATORS(comparison, FORMS(equal), FORMS(not_equal), FORMS(greater), FORMS(greater_equal), FORMS(lesser),
          FORMS(lesser_equal), FORMS(logical_and), FORMS(logical_or), FORMS(logical_xor), &op_logical_not);
