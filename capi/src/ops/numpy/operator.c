#include "ops/numpy/operator.h"

#include <math.h>

#include "base/text.h"
#include "kernels/convert.h"
#include "ops/elementwise/operators.h"
#include "ops/primitive/copy.h"

enum { FEW = 4 };

#define NUMBER_ATTRS(is_int_by_default)                                                    \
  EXACT_ATTR("scalar", NumberAttrs, value.scalar, value.exact, FLOAT, "1", "The number."), \
      ATTR(NumberAttrs, is_int, BOOL, is_int_by_default, "Whether it counts as an integer.")
ATTRS(number_attrs, NumberAttrs, NUMBER_ATTRS("False"));
ATTRS(mxnet_number_attrs, NumberAttrs, NUMBER_ATTRS("True"));

Val number_array(Scope *s, const ScalarAttrs *number, DType dtype) {
  if (dtype != INT64 || !number->exact) return literal(s, &SCALAR_SHAPE, dtype, number->scalar);
  return APPLY(&op_add_scalar, number, literal(s, &SCALAR_SHAPE, INT64, 0));
}

/* MXNet's frontend leaves `is_int` at its default in eager calls, even for 0.5, so the value must agree. */
static DType with_number(Scope *s, const NumpyOp *op, DType dtype, const NumberAttrs *number) {
  if (dtype_is_float(dtype)) return dtype;
  bool gives_float = op->domain == SMALLEST_FLOAT || op->domain == DEFAULT_FLOAT;
  if (!number->is_int || number->value.scalar != floor(number->value.scalar))
    return gives_float ? default_float(op->rules) : FLOAT64;
  if (dtype == BOOL) dtype = INT64;
  const ScalarAttrs *value = &number->value;
  bool fits = value->exact ? dtype == INT64 : dtype_holds(dtype, value->scalar) && value->scalar < 0x1p63;
  if (gives_float || fits) return dtype;
  if (op->bool_outputs) return FLOAT64;
  if (op->rules == NUMPY_RULES)
    fail_as(s, "OverflowError", "scalar: expected an integer that %s holds, got %s", dtype_name(dtype),
            number_text(number->value.scalar).text);
  return dtype;
}

static DType in_domain(Scope *s, const NumpyOp *op, DType dtype) {
  bool is_float = dtype_is_float(dtype), wants_integers = op->domain == BITS || op->domain == WHOLE_NUMBERS;
  if (wants_integers && is_float && !s->mode.shapes_only)
    fail_as(s, "TypeError", "expected integers or bool, got %s", dtype_name(dtype));
  if (is_float) return dtype;
  switch (op->domain) {
    case NOT_BOOL:
      if (dtype == BOOL) fail_as(s, "TypeError", "expected numbers, got bool; use a logical operator, or cast first");
      return dtype;
    case BOOL_AS_INT8:
    case WHOLE_NUMBERS: return dtype == BOOL ? INT8 : dtype;
    case SMALLEST_FLOAT: return op->rules == NUMPY_RULES ? promote_types(NUMPY_RULES, dtype, FLOAT16) : FLOAT32;
    case DEFAULT_FLOAT: return default_float(op->rules);
    case SUMMABLE: return op->rules == NUMPY_RULES || dtype == BOOL ? INT64 : dtype;
    default: return dtype;
  }
}

typedef struct {
  DType operands, result;
} Dtypes;

/* A float narrower than the inputs is reached by rounding the result, not each input. MXNet treats an integer `dtype`
 * in that way too. */
static Dtypes choose_dtypes(Scope *s, const NumpyOp *op, const void *attrs, DType promoted) {
  const AttrTable *table = op->op.attrs;
  if (table == &number_attrs || table == &mxnet_number_attrs) promoted = with_number(s, op, promoted, attrs);
  for (int i = 0; table && i < table->count; i++) {
    DType asked = table->attrs[i].kind == ATTR_DTYPE ? *(DType *)attr_field(&table->attrs[i], attrs) : DTYPE_UNKNOWN;
    if (asked == DTYPE_UNKNOWN) continue;
    bool rounds_last = dtype_is_float(promoted) && (dtype_is_float(asked) || op->rules == MXNET_RULES);
    return (Dtypes){rounds_last ? promote_types(MXNET_RULES, promoted, asked) : asked, asked};
  }
  DType dtype = op->own_dtype ? op->own_dtype(attrs, op->rules, promoted) : in_domain(s, op, promoted);
  return (Dtypes){dtype, dtype};
}

static DType promote_further(const NumpyOp *op, DType so_far, int position, DType input) {
  if (has_position(op->unpromoted, position)) return so_far;
  return so_far == DTYPE_UNKNOWN ? input : promote_types(op->rules, so_far, input);
}

static Dtypes call_dtypes(const Call *c) {
  const NumpyOp *op = (const NumpyOp *)c->op;
  DType promoted = DTYPE_UNKNOWN;
  for (int i = 0; i < c->num_in; i++) promoted = promote_further(op, promoted, i, dtype_of(c->in[i]));
  if (promoted == DTYPE_UNKNOWN) promoted = c->num_in > 0 ? dtype_of(c->in[0]) : default_float(op->rules);
  return choose_dtypes(c->scope, op, c->attrs, promoted);
}

DType result_dtype(const Call *c) { return call_dtypes(c).result; }

static DType dtype_of_output(const NumpyOp *op, int output, DType result) {
  return has_position(op->bool_outputs, output) ? BOOL : has_position(op->index_outputs, output) ? INT64 : result;
}

void numpy_dtypes(Scope *s, const Op *base, const void *attrs, const DType *in, int num_in, DType *out) {
  const NumpyOp *op = (const NumpyOp *)base;
  DType promoted = DTYPE_UNKNOWN;
  for (int i = 0; i < num_in; i++) promoted = promote_further(op, promoted, i, in[i]);
  if (promoted == DTYPE_UNKNOWN) promoted = num_in > 0 ? in[0] : default_float(op->rules);
  DType result = choose_dtypes(s, op, attrs, promoted).result;
  for (int i = 0; i < op_output_count(base, attrs); i++) out[i] = dtype_of_output(op, i, result);
}

/* The classic operators that bodies are made of refuse shapes and parameters, for which NumPy raises ValueError. */
static void name_numpy_error(Scope *s) {
  static const char classic[] = "MXNetError", numpy[] = "ValueError";
  if (strncmp(s->message, classic, strlen(classic)) == 0 && !strstr(s->message, "out of memory"))
    memcpy(s->message, numpy, sizeof numpy - 1);
}

static void check_destinations(const Call *c, DType result) {
  for (int i = 0; i < c->num_out; i++) {
    DType expected = dtype_of_output((const NumpyOp *)c->op, i, result);
    if (present(c->into[i]) && dtype_of(c->into[i]) != expected)
      fail_as(c->scope, "TypeError", "out: expected dtype %s, got %s", dtype_name(expected),
              dtype_name(dtype_of(c->into[i])));
  }
}

void numpy_call(const Call *c) {
  Scope *s = c->scope;
  const NumpyOp *op = (const NumpyOp *)c->op;
  Dtypes dtypes = call_dtypes(c);
  if (c->into) check_destinations(c, dtypes.result);
  Val few[FEW], *in = LOCAL_OR_SCRATCH(s, few, c->num_in);
  if (s->failed) return;
  for (int i = 0; i < c->num_in; i++)
    in[i] = has_position(op->unpromoted, i) ? c->in[i] : Convert(op->rules, c->in[i], dtypes.operands);
  Call promoted = *c;
  promoted.in = in;
  if (!s->failed) c->out[0] = op->body(&promoted);
  for (int i = 0; i < c->num_out && !s->failed; i++)
    c->out[i] = Convert(op->rules, c->out[i], dtype_of_output(op, i, dtypes.result));
  /* A capture refuses writes to its arguments, and would take copy(x) for x itself. Plans drop the copy again. */
  for (int i = 0; s->mode.trace && i < c->num_in && !s->failed; i++)
    if (c->out[0].t == c->in[i].t) c->out[0] = Copy(c->in[i]);
  if (UNLIKELY(s->failed) && op->rules == NUMPY_RULES) name_numpy_error(s);
}
