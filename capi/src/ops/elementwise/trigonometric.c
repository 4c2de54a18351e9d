/* Trigonometric functions, their inverses, and units of angle. */
#include "base/constants.h"
#include "dispatch/registry.h"
#include "fuse/elementwise.h"
#include "kernels/branching_loops.h"
#include "kernels/vmath.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/elementwise/operators.h"
#include "ops/elementwise/power.h"

#define DEGREES_PER_RADIAN (180 / M_PI)
#define RADIANS_PER_DEGREE (M_PI / 180)
#define PERIODIC_LOOPS(name, function) \
  GUARDED_LOOPS(name, UNARY, 1, v_abs(x) > TRIG_LIMIT, v_##function(x), function((double)x), NULL)

PERIODIC_LOOPS(sin_loops, sin);
static Val sin_vjp(Val g, Val x, Val y UNUSED) { return Mul(g, APPLY(&op_cos, NULL, x)); }
const Op op_sin = {"sin", "_sparse_sin", UNARY(sin_loops, sin_vjp), .doc = "Sine of an angle in radians."};

PERIODIC_LOOPS(cos_loops, cos);
static Val cos_vjp(Val g, Val x, Val y UNUSED) { return Mul(g, Neg(APPLY(&op_sin, NULL, x))); }
const Op op_cos = {"cos", "_sparse_cos", UNARY(cos_loops, cos_vjp), .doc = "Cosine of an angle in radians."};

PERIODIC_LOOPS(tan_loops, tan);
static Val tan_vjp(Val g, Val x UNUSED, Val y) { return Mul(g, Add(Square(y), Like(y, 1))); }
const Op op_tan = {"tan", "_sparse_tan", UNARY(tan_loops, tan_vjp), .doc = "Tangent of an angle in radians."};

UNARY_LOOPS(arcsin_loops, COST_POLYNOMIAL, v_asin(x));
static Val arcsin_vjp(Val g, Val x, Val y UNUSED) { return Div(g, Sqrt(OneMinusSquare(x))); }
const Op op_arcsin = {"arcsin", "_sparse_arcsin", UNARY(arcsin_loops, arcsin_vjp),
                      .doc = "Inverse sine, in [-pi/2, pi/2]."};

UNARY_LOOPS(arccos_loops, COST_POLYNOMIAL, v_acos(x));
static Val arccos_vjp(Val g, Val x, Val y) { return Neg(arcsin_vjp(g, x, y)); }
const Op op_arccos = {"arccos", "_sparse_arccos", UNARY(arccos_loops, arccos_vjp),
                      .doc = "Inverse cosine, in [0, pi]."};

UNARY_LOOPS(arctan_loops, COST_POLYNOMIAL, v_atan(x));
static Val arctan_vjp(Val g, Val x, Val y UNUSED) { return Div(g, Add(Square(x), Like(x, 1))); }
const Op op_arctan = {"arctan", "_sparse_arctan", UNARY(arctan_loops, arctan_vjp),
                      .doc = "Inverse tangent, in [-pi/2, pi/2]."};

SCALAR_LOOPS(arctan2_loops, BINARY, 2, LIBM_FOR(a, atan2)(a, b));
/* Divides by the radius twice, because its square may overflow. */
static Val arctan2_lhs_vjp(Val g, Val a, Val b, Val y UNUSED) {
  Val radius = Hypot(a, b);
  return Mul(g, Div(Div(b, radius), radius));
}
static Val arctan2_rhs_vjp(Val g, Val a, Val b, Val y) { return Neg(arctan2_lhs_vjp(g, b, a, y)); }
static const ElementFunction angle = {&arctan2_loops, .binary_vjp = {arctan2_lhs_vjp, arctan2_rhs_vjp}};
const Op op_arctan2 = {"_arctan2", BROADCASTING(&angle), .doc = "The angle of the point (rhs, lhs), in [-pi, pi]."};

UNARY_LOOPS(degrees_loops, COST_ARITHMETIC, (real)DEGREES_PER_RADIAN *x);
static Val degrees_vjp(Val g, Val x UNUSED, Val y UNUSED) { return Mul(g, Like(g, DEGREES_PER_RADIAN)); }
const Op op_degrees = {"degrees", "_sparse_degrees", UNARY(degrees_loops, degrees_vjp),
                       .doc = "Converts radians to degrees."};

UNARY_LOOPS(radians_loops, COST_ARITHMETIC, (real)RADIANS_PER_DEGREE *x);
static Val radians_vjp(Val g, Val x UNUSED, Val y UNUSED) { return Mul(g, Like(g, RADIANS_PER_DEGREE)); }
const Op op_radians = {"radians", "_sparse_radians", UNARY(radians_loops, radians_vjp),
                       .doc = "Converts degrees to radians."};

OPERATORS(trigonometric, &op_sin, &op_cos, &op_tan, &op_arcsin, &op_arccos, &op_arctan, &op_arctan2, &op_degrees,
          &op_radians);
