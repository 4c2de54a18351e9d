/* Elementwise operators: one expression and one rule.
 *
 *   UNARY_LOOPS(tanh_loops, COST_POLYNOMIAL, v_tanh(x));
 *   static Val tanh_vjp(Val g, Val x UNUSED, Val y) { return Mul(g, Sub(Like(y, 1), Square(y))); }
 *   const Op op_tanh = {"tanh", UNARY(tanh_loops, tanh_vjp), .doc = "Hyperbolic tangent."};
 *
 * A rule is made of elementwise operators and Like(), and looks at nothing about its arguments but their dtype. It is
 * traced once and run as one pass, and the trace says which values the tape must save. When backward is recorded or
 * traced, the same rule runs operator by operator. A NULL rule means no gradient.
 *
 * Each element of the result depends on one element of each operand, so the same rule serves forward mode, with an
 * operand's tangent as g. vmap needs nothing more either. */
#pragma once

#include "dispatch/intrinsics.h"
#include "fuse/program.h"

/* g is the gradient of the result, y. There is one rule per operand. */
typedef Val (*UnaryRule)(Val g, Val x, Val y);
typedef Val (*BinaryRule)(Val g, Val a, Val b, Val y);
typedef Val (*TernaryRule)(Val g, Val a, Val b, Val c);

/* An operator's operands are its inputs and then, up to the arity, the doubles that its attributes start with. So one
 * function serves x * y, x * 2 and clip(x, 0, 6), and no rule is traced again for a new scalar. */
typedef struct ElementFunction {
  const ElementLoops *loops;
  UnaryRule unary_vjp;
  BinaryRule binary_vjp[2];
  TernaryRule ternary_vjp[MAX_ARITY];
  bool zero_absorbs; /* one sparse operand makes the result sparse */
  bool takes_bounds; /* its scalars are limits, so one beyond an integer dtype counts as that dtype's own limit */
  bool is_predicate; /* it gives only 0 and 1 */
} ElementFunction;

typedef struct {
  double scalar;
  int64_t exact; /* see EXACT_ATTR */
} ScalarAttrs;
extern const AttrTable scalar_attrs;

void shape_broadcast(const Call *c, Shape *out);
void elementwise_kernel(const Call *c);
bool elementwise_sparse(const Call *c);
void elementwise_vjp(const Backward *b);
Saves elementwise_saves(const Call *c);

/* Parts of an Op's initialiser. `function` is the address of an ElementFunction. */
#define ELEMENTWISE(function)                                                                                  \
  .element = (function), .kernel = elementwise_kernel, .dtypes.kernel = ANY_DTYPE, .shortcuts.in_place = true, \
  .vjp = elementwise_vjp, .sparse.apply = elementwise_sparse, .gradient.choose_saves = elementwise_saves,      \
  .gradient.takes_compact = true
#define ON_ONE_ARRAY(function) \
  ELEMENTWISE(function), .inputs = "data", .shape = shape_like_first, .infer = infer_like_first
#define UNARY(loops, rule) ON_ONE_ARRAY((&(const ElementFunction){&(loops), .unary_vjp = (rule)}))
#define SAME_SHAPES(function) \
  ELEMENTWISE(function), .inputs = "lhs,rhs", .shape = shape_all_same, .infer = infer_all_same
#define BROADCASTING(function) ELEMENTWISE(function), .inputs = "lhs,rhs", .shape = shape_broadcast
#define WITH_SCALAR(function) ON_ONE_ARRAY(function), .attrs = &scalar_attrs
#define WITH_SCALAR_FIRST(function) WITH_SCALAR(function), .scalar_first = true

/* Which input an operand is, or -1 - k for the k-th scalar attribute. */
static inline int operand_source(const Op *op, int num_in, int operand) {
  if (op->scalar_first) return operand - 1;
  return operand < num_in ? operand : num_in - operand - 1;
}

static inline double scalar_operand(const void *attrs, int source) { return ((const double *)attrs)[-1 - source]; }

/* That scalar, as it meets arrays of `dtype`. */
double scalar_operand_for(const Op *op, const void *attrs, int source, DType dtype);

/* That scalar's attr_exact(). */
int64_t exact_scalar_operand(const Op *op, const void *attrs, int source);

/* What arrays of `dtype` are computed in. */
static inline DType compute_dtype(const ElementLoops *loops, DType dtype) {
  if (dtype_is_float(dtype)) return dtype == FLOAT64 ? FLOAT64 : FLOAT32;
  return loops->integer ? INT64 : FLOAT64;
}

/* Appends an elementwise operator on arrays of `dtype` to a program, with the result that it has on its own. `inputs`
 * are values of that program. They and the result hold their arrays' numbers exactly, but may do so in a wider dtype.
 */
int program_operator(ProgramBuilder *builder, const Op *op, const void *attrs, DType dtype, const int *inputs,
                     int num_in);

/* An input or a scalar attribute as a program's operand. `scalar` is room for the latter, which is first rounded to
 * an integer `dtype`, as MXNet does. */
Operand element_operand(const Op *op, const void *attrs, const Val *in, int num_in, int operand, double *scalar);
