/* Operators that follow NumPy's rules. Each is a row in the table that ends its file, and a body:
 *
 *   static Val cube(const Call *c) { return Mul(c->in[0], Square(c->in[0])); }
 *   OPERATORS(numpy_example, TWINS(cube, "_npi_cube", "x", NULL, cube, BOOL_AS_INT8, DOC("The third power.")));
 *
 * That row defines twins with one body. `_numpy_cube` follows NumPy 2, and `_npi_cube` follows MXNet's mx.np.
 * The row, not the body, decides dtypes: the inputs reach the body promoted to one dtype, and its results are converted
 * afterwards. So Symbols infer dtypes from the row alone. */
#pragma once

#include "dispatch/intrinsics.h"
#include "dispatch/registry.h"
#include "fuse/elementwise.h"
#include "ops/numpy/promotion.h"

/* What becomes of the dtype that the inputs promote to. A `dtype` parameter, if given, replaces the outcome. */
typedef enum {
  ANY_TYPE,
  NOT_BOOL, /* bool is a TypeError */
  BOOL_AS_INT8,
  BITS,           /* floats are a TypeError */
  WHOLE_NUMBERS,  /* the same, and bool becomes int8 */
  SMALLEST_FLOAT, /* an integer becomes the smallest float that holds it, as for sin */
  DEFAULT_FLOAT,  /* an integer becomes default_float(), as for a quotient or a mean */
  SUMMABLE,       /* an integer becomes int64 */
} Domain;

typedef struct {
  Op op;
  Rules rules;
  Domain domain;
  Val (*body)(const Call *c); /* returns the first output, and sets any others in Call.out */
  DType (*own_dtype)(const void *attrs, Rules rules, DType promoted); /* for a rule that is no Domain */
  /* Inputs that keep their dtype, such as indices. If all do, the first one's is the result's. */
  Positions unpromoted;
  Positions bool_outputs, index_outputs; /* these are bool and int64, whatever the inputs are */
} NumpyOp;

void numpy_call(const Call *c);
void numpy_dtypes(Scope *s, const Op *base, const void *attrs, const DType *in, int num_in, DType *out);

/* The fields of a NumpyOp. After `domain` come any others, such as DOC(...) and `.op.arity.variadic = true`. */
#define NUMPY_FIELDS(...) NUMPY_FIELDS_IN(, __VA_ARGS__)
/* The same, for a NumpyOp that is the member `in` of a larger structure. */
#define NUMPY_FIELDS_IN(in, names, table, function, ...)                                                 \
  in.op.body = numpy_call, in.op.dtypes.free_inputs = ALL_POSITIONS, in.op.dtypes.choose = numpy_dtypes, \
  in.op.inputs = names, in.op.attrs = table, in.body = function, in.domain = __VA_ARGS__
#define DOC(text) .op.doc = text
#define NEEDS_VALUES .op.effects.needs_values = true

/* Rows: (name, inputs, attribute table, body, domain, other fields...). TWINS takes MXNet's name second. */
#define NUMPY_ONLY(id, ...) (&(const NumpyOp){.op.name = "_numpy_" #id, NUMPY_FIELDS(__VA_ARGS__)}.op)
#define MXNET_ONLY(mxnet_name, ...) \
  (&(const NumpyOp){.op.name = mxnet_name, .rules = MXNET_RULES, NUMPY_FIELDS(__VA_ARGS__)}.op)
#define TWINS(id, mxnet_name, ...) \
  NUMPY_ONLY(id, __VA_ARGS__),     \
      (&(const NumpyOp){.op.name = mxnet_name, .rules = MXNET_RULES, NUMPY_FIELDS(__VA_ARGS__)}.op)
/* In the place of MXNet's name, if it has a second one. */
#define ALIASED(name, alias) name, .op.aliases = alias

static inline Rules rules_of(const Call *c) { return ((const NumpyOp *)c->op)->rules; }
/* For a body: the dtype of its outputs, the bool and index ones aside. */
DType result_dtype(const Call *c);

/* An operand that is a number of the client's language. As in NumPy 2 it is weak: it decides between integers and
 * floats, and the array decides the width. */
typedef struct {
  ScalarAttrs value; /* first, so that a classic operator can take the same attributes */
  bool is_int;
} NumberAttrs;
extern const AttrTable number_attrs, mxnet_number_attrs;

/* The number as an array without axes. In int64 it is exact beyond 2^53 too. */
Val number_array(Scope *s, const ScalarAttrs *number, DType dtype);
