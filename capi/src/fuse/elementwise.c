#include "fuse/elementwise.h"

#include <limits.h>
#include <math.h>

#include "base/memo.h"
#include "fuse/rows.h"
#include "kernels/convert.h"

enum { DIRECT_ELEMENTS = 4096 /* below any size that threads would help */, STAGED_ELEMENTS = 512 };

ATTRS(scalar_attrs, ScalarAttrs, EXACT_ATTR("scalar", ScalarAttrs, scalar, exact, FLOAT, "1", "The scalar operand."),
      IGNORED_ATTR("is_int"));

void shape_broadcast(const Call *c, Shape *out) {
  out[0] = *shape_of(c->in[0]);
  for (int i = 1; i < c->num_in; i++) {
    const Shape *shape = shape_of(c->in[i]);
    if (!shape_equal(&out[0], shape) && !broadcast_shapes(&out[0], shape, &out[0]))
      fail(c->scope, "%s: expected a shape that broadcasts with %s, got %s",
           op_input_name(c->scope, c->op, c->attrs, i), shape_text(&out[0]).text, shape_text(shape).text);
  }
}

double scalar_operand_for(const Op *op, const void *attrs, int source, DType dtype) {
  double scalar = scalar_operand(attrs, source);
  if (dtype_is_float(dtype) || !op->element->takes_bounds) return scalar;
  double count = dtype == BOOL ? 2 : ldexp(1, CHAR_BIT * (int)dtype_bytes(dtype));
  double lowest = dtype == BOOL || dtype == UINT8 ? 0 : -count / 2;
  return fmin(fmax(scalar, lowest), lowest + count - 1);
}

static double as_operand_of(DType dtype, double scalar) {
  if (dtype_is_float(dtype)) return scalar;
  int64_t element;
  write_element(&element, dtype, 0, scalar);
  return read_element(&element, dtype, 0);
}

/* A predicate gives 0 or 1, which needs no rounding. So masks stay in floats from one comparison to the next. */
int program_operator(ProgramBuilder *builder, const Op *op, const void *attrs, DType dtype, const int *inputs,
                     int num_in) {
  bool is_predicate = op->element->is_predicate;
  builder->dtype = is_predicate && dtype == BOOL ? FLOAT32 : compute_dtype(op->element->loops, dtype);
  int operands[MAX_ARITY] = {0};
  for (int k = 0; k < op->element->loops->arity; k++) {
    int source = operand_source(op, num_in, k);
    operands[k] = source >= 0
                      ? inputs[source]
                      : program_constant(builder, as_operand_of(dtype, scalar_operand_for(op, attrs, source, dtype)));
  }
  int result = program_step(builder, op->element->loops, operands);
  return is_predicate ? result : program_convert(builder, result, dtype);
}

int64_t exact_scalar_operand(const Op *op, const void *attrs, int source) {
  return attr_exact(&op->attrs->attrs[-1 - source], attrs);
}

Operand element_operand(const Op *op, const void *attrs, const Val *in, int num_in, int operand, double *scalar) {
  static const Shape scalar_shape = {0};
  int source = operand_source(op, num_in, operand);
  if (source >= 0) return (Operand){data_of(in[source]), shape_of(in[source]), .dtype = dtype_of(in[source])};
  DType dtype = dtype_of(in[0]) == FLOAT16 ? FLOAT32 : dtype_of(in[0]);
  write_element(scalar, dtype, 0, scalar_operand_for(op, attrs, source, dtype));
  int64_t exact = dtype == INT64 ? exact_scalar_operand(op, attrs, source) : 0;
  if (exact) memcpy(scalar, &exact, sizeof exact);
  return (Operand){scalar, &scalar_shape, .dtype = dtype};
}

static const Program *one_step_program(Scope *s, const ElementLoops *loops, DType dtype) {
  const Program *known = memo_get(loops, (unsigned)dtype);
  if (known) return known;
  ProgramBuilder builder = {.scope = s, .dtype = dtype};
  int operands[MAX_ARITY] = {0};
  for (int k = 0; k < loops->arity; k++) operands[k] = program_input(&builder);
  program_output(&builder, program_step(&builder, loops, operands));
  return memo_put(s, loops, (unsigned)dtype, program_finish(&builder));
}

/* Small arrays of one shape need no blocks. A predicate with a bool result goes through one on the stack. */
static bool run_directly(const Call *c, const ElementLoops *loops) {
  Val y = c->out[0];
  DType dtype = dtype_of(c->in[0]);
  bool converts = dtype_of(y) != dtype;
  double block[STAGED_ELEMENTS];
  if (c->num_in != loops->arity || size_of(y) > (converts ? STAGED_ELEMENTS : DIRECT_ELEMENTS) || !dtype_is_real(dtype))
    return false;
  const void *operands[MAX_ARITY] = {0};
  for (int i = 0; i < c->num_in; i++) {
    if (size_of(c->in[i]) != size_of(y) || dtype_of(c->in[i]) != dtype) return false;
    operands[i] = data_of(c->in[i]);
  }
  choose_loop(loops, dtype)((size_t)size_of(y), converts ? block : data_of(y), operands[0], operands[1], operands[2]);
  if (converts) convert_elements((size_t)size_of(y), data_of(y), dtype_of(y), block, dtype);
  return true;
}

void elementwise_kernel(const Call *c) {
  const ElementLoops *loops = c->op->element->loops;
  if (run_directly(c, loops) || run_by_rows(c, loops)) return;
  Val y = c->out[0];
  const Program *program = one_step_program(c->scope, loops, compute_dtype(loops, dtype_of(c->in[0])));
  if (!program) return;
  Operand operands[MAX_ARITY];
  double scalars[MAX_ARITY];
  for (int k = 0; k < loops->arity; k++)
    operands[k] = element_operand(c->op, c->attrs, c->in, c->num_in, k, &scalars[k]);
  program_run(c->scope, program, shape_of(y), operands, &(Result){data_of(y), dtype_of(y), .sink = SINK_STORE});
}
