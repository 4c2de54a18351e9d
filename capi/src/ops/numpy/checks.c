/* Operators that answer a question about their inputs. */
#include "ops/numpy/checks.h"

#include "ops/elementwise/operators.h"
#include "ops/elementwise/where.h"
#include "ops/numpy/operator.h"

typedef struct {
  const char *msg;
} ConstraintAttrs;
static ATTRS(constraint_attrs, ConstraintAttrs,
             ATTR(ConstraintAttrs, msg, TEXT, "Constraint violated.", "The message of the error."));

static void constraint_shape(const Call *c UNUSED, Shape *out) { out[0] = SCALAR_SHAPE; }

static void constraint_kernel(const Call *c) {
  Val holds = in_dtype(c->in[0], BOOL);
  if (!c->scope->failed && memchr(data_of(holds), 0, bytes_of(holds)))
    fail_as(c->scope, "ValueError", "%.500s", ((const ConstraintAttrs *)c->attrs)->msg);
  if (!c->scope->failed) fill_values(c->out[0], 1);
}

static const Op op_constraint_check = {"_npx_constraint_check",
                                       .attrs = &constraint_attrs,
                                       .inputs = "input",
                                       .shape = constraint_shape,
                                       .kernel = constraint_kernel,
                                       .dtypes.kernel = ANY_DTYPE,
                                       .dtypes.output = always_bool,
                                       .doc = "True if every element is; otherwise a ValueError."};

Val Required(Val condition, const char *message) {
  return APPLY(&op_constraint_check, &(ConstraintAttrs){message}, condition);
}

Val Checked(Val x, Val condition, const char *message) { return Mask(Required(condition, message), x); }

static Val shares_memory(const Call *c) {
  Val a = c->in[0], b = c->in[1];
  bool known = require_value(a, "a") && require_value(b, "b");
  return literal(c->scope, &SCALAR_SHAPE, BOOL, known && size_of(a) > 0 && size_of(b) > 0 && overlaps(a, b));
}

/* clang-format off */
OPERATORS(numpy_checks, &op_constraint_check,
  TWINS(shares_memory, "_npi_share_memory", "a,b", NULL, shares_memory, ANY_TYPE, .unpromoted = ALL_POSITIONS,
        .bool_outputs = AT(0), NEEDS_VALUES, DOC("Whether two arrays have an element in common.")));
/* clang-format on */
