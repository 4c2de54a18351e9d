#include "ops/elementwise/where.h"

#include "dispatch/registry.h"
#include "fuse/elementwise.h"
#include "ops/elementwise/comparison.h"
#include "ops/elementwise/operators.h"
#include "ops/primitive/copy.h"

/* ---- where ---- */

EXACT_TERNARY_LOOPS(select_loops, a != 0 ? b : c, a != 0 ? b : c);
static Val select_true_vjp(Val g, Val condition, Val a UNUSED, Val b UNUSED) { return Mask(condition, g); }
static Val select_false_vjp(Val g, Val condition, Val a UNUSED, Val b UNUSED) {
  return Where(condition, Like(g, 0), g);
}
static const ElementFunction selection = {&select_loops, .ternary_vjp = {NULL, select_true_vjp, select_false_vjp}};
static const Op op_select = {"_select", ELEMENTWISE(&selection), .inputs = "condition,x,y", .shape = shape_broadcast,
                             .doc = "x where the condition is not 0, else y. All three broadcast and have one dtype."};

Val Where(Val condition, Val a, Val b) {
  /* Converting first would turn a small fraction into 0. */
  if (dtype_of(condition) != dtype_of(a) && dtype_of(condition) != BOOL)
    condition = NotEqual(condition, Like(condition, 0));
  return APPLY(&op_select, NULL, Cast(condition, dtype_of(a)), a, b);
}

Val Mask(Val condition, Val x) { return Where(condition, x, Like(x, 0)); }

static void where_body(const Call *c) {
  Val condition = c->in[0], x = c->in[1];
  Shape shape = *shape_of(x);
  bool picks_rows = ndim_of(condition) == 1 && shape.ndim > 1;
  for (int axis = 1; picks_rows && axis < shape.ndim; axis++) shape.dim[axis] = 1;
  if (require_shape(c, 2, shape_of(x)) && require_shape(c, 0, picks_rows ? &SHAPE(shape.dim[0]) : &shape))
    c->out[0] = Where(Reshape(condition, &shape), x, c->in[2]);
}

/* Nothing follows from a partly known condition, as in MXNet. */
static void where_infer(const Inference *i) {
  Shape *condition = &i->in[0], *out = &i->out[0];
  if (!shape_is_known(condition)) return;
  if (condition->ndim != 1) unify_input(i, 0, out);
  unify_input(i, 1, out);
  unify_input(i, 2, out);
  unify_input(i, 1, out);
}

static const Op op_where = {
    "where",
    "_sparse_where",
    .inputs = "condition,x,y",
    .dtypes.free_inputs = AT(0),
    .infer = where_infer,
    .body = where_body,
    .doc = "x where the condition is not 0, else y. The condition has their shape, or is a vector that picks rows."};

/* ---- maximum and minimum ---- */

EXACT_BINARY_LOOPS(maximum_loops, a != a ? a : (a > b ? a : b), MAX(a, b));
static Val maximum_lhs_vjp(Val g, Val a, Val b, Val y UNUSED) { return Mask(GreaterEqual(a, b), g); }
static Val maximum_rhs_vjp(Val g, Val a, Val b, Val y UNUSED) { return Mask(Less(a, b), g); }
static const ElementFunction maximum = {&maximum_loops, .binary_vjp = {maximum_lhs_vjp, maximum_rhs_vjp}};
static const Op op_maximum = {"_maximum", "_Maximum", SAME_SHAPES(&maximum), .doc = "The larger of lhs and rhs."};
const Op op_broadcast_maximum = {"broadcast_maximum", "_npi_maximum", BROADCASTING(&maximum),
                                 .doc = "The larger of lhs and rhs, with broadcasting."};
const Op op_maximum_scalar = {"_maximum_scalar", "_MaximumScalar,_npi_maximum_scalar", WITH_SCALAR(&maximum),
                              .doc = "The larger of data and scalar."};
Val Maximum(Val a, Val b) { return APPLY(&op_broadcast_maximum, NULL, a, b); }

EXACT_BINARY_LOOPS(minimum_loops, a != a ? a : (a < b ? a : b), MIN(a, b));
static Val minimum_lhs_vjp(Val g, Val a, Val b, Val y UNUSED) { return Mask(LessEqual(a, b), g); }
static Val minimum_rhs_vjp(Val g, Val a, Val b, Val y UNUSED) { return Mask(Greater(a, b), g); }
static const ElementFunction minimum = {&minimum_loops, .binary_vjp = {minimum_lhs_vjp, minimum_rhs_vjp}};
static const Op op_minimum = {"_minimum", "_Minimum", SAME_SHAPES(&minimum), .doc = "The smaller of lhs and rhs."};
const Op op_broadcast_minimum = {"broadcast_minimum", "_npi_minimum", BROADCASTING(&minimum),
                                 .doc = "The smaller of lhs and rhs, with broadcasting."};
const Op op_minimum_scalar = {"_minimum_scalar", "_MinimumScalar,_npi_minimum_scalar", WITH_SCALAR(&minimum),
                              .doc = "The smaller of data and scalar."};
Val Minimum(Val a, Val b) { return APPLY(&op_broadcast_minimum, NULL, a, b); }

/* ---- clip ---- */

typedef struct {
  double a_min, a_max;
  int64_t exact_min, exact_max;
} ClipAttrs;
static ATTRS(clip_attrs, ClipAttrs,
             EXACT_ATTR("a_min", ClipAttrs, a_min, exact_min, FLOAT, REQUIRED, "The lower bound."),
             EXACT_ATTR("a_max", ClipAttrs, a_max, exact_max, FLOAT, REQUIRED, "The upper bound."));

EXACT_TERNARY_LOOPS(clip_loops, a > c ? c : MAX(b, a), a > c ? c : MAX(b, a));
static Val clip_vjp(Val g, Val x, Val lowest, Val highest) {
  return Where(Or(Less(x, lowest), Greater(x, highest)), Like(g, 0), g);
}
static const ElementFunction clip = {&clip_loops, .ternary_vjp = {clip_vjp}, .takes_bounds = true};
static const Op op_clip = {"clip", "_npi_clip,_sparse_clip", ON_ONE_ARRAY(&clip), .attrs = &clip_attrs,
                           .doc = "Limits values to [a_min, a_max]."};
Val Clip(Val x, double lowest, double highest) { return APPLY(&op_clip, (&(ClipAttrs){lowest, .a_max = highest}), x); }

OPERATORS(where, &op_select, &op_where, &op_maximum, &op_broadcast_maximum, &op_maximum_scalar, &op_minimum,
          &op_broadcast_minimum, &op_minimum_scalar, &op_clip);
