/* Differences of neighbours, and polynomials. */
#include <math.h>

#include "ops/array/joining.h"
#include "ops/array/slicing.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/numpy/axes.h"
#include "ops/numpy/operator.h"

typedef struct {
  int64_t n, axis;
} DiffAttrs;
static ATTRS(diff_attrs, DiffAttrs, ATTR(DiffAttrs, n, INT, "1", "How many times to take differences."),
             ATTR(DiffAttrs, axis, INT, "-1", "The axis to take them along."));

/* For bool, a difference that is not 0 is true, as NumPy has it. */
static Val differences(Val x, int axis) {
  int64_t size = dim_of(x, axis);
  return size == 0 ? x : Sub(SliceAxis(x, axis, 1, size), SliceAxis(x, axis, 0, size - 1));
}

static Val diff(const Call *c) {
  Scope *s = c->scope;
  const DiffAttrs *a = c->attrs;
  Val x = c->in[0];
  if (a->n == 0 || !REQUIRE(s, a->n > 0, "n: expected 0 or more, got %lld", (long long)a->n) ||
      !require_rank(c, 0, 1, MAX_DIMS))
    return x;
  int axis = numpy_axis(s, a->axis, ndim_of(x));
  int64_t size = dim_of(x, axis);
  if (a->n >= size || size_of(x) == 0) return SliceAxis(x, axis, MIN(a->n, size), size);
  size_t mark = scope_mark(s);
  for (int64_t i = 0; i < a->n && !s->failed; i++) {
    x = differences(x, axis);
    unwind_keeping(s, mark, &x, 1);
  }
  return x;
}

typedef struct {
  bool begin_given, end_given;
  double begin, end;
} EdgesAttrs;
static ATTRS(edges_attrs, EdgesAttrs,
             NAMED_ATTR("to_begin_arr_given", EdgesAttrs, begin_given, BOOL, "False", "An input goes before them."),
             NAMED_ATTR("to_end_arr_given", EdgesAttrs, end_given, BOOL, "False", "The last input goes after them."),
             NAMED_ATTR("to_begin_scalar", EdgesAttrs, begin, OPTIONAL_FLOAT, "None",
                        "A number that goes before them."),
             NAMED_ATTR("to_end_scalar", EdgesAttrs, end, OPTIONAL_FLOAT, "None", "A number that goes after them."));

static const char *edges_inputs(const void *attrs) {
  static const char *const names[] = {"input1", "input1,input2", "input1,input2,input3"};
  const EdgesAttrs *a = attrs;
  return names[a->begin_given + a->end_given];
}

static Val edge(Val array, bool is_given, double number) {
  return is_given ? Ravel(array) : literal(array.scope, &SHAPE(!is_none(number)), dtype_of(array), number);
}

static Val ediff1d(const Call *c) {
  const EdgesAttrs *a = c->attrs;
  Val parts[] = {edge(c->in[a->begin_given], a->begin_given, a->begin), differences(Ravel(c->in[0]), 0),
                 edge(c->in[c->num_in - 1], a->end_given, a->end)};
  return Concat(parts, COUNT_OF(parts), 0);
}

/* Horner's scheme. */
static Val polyval(const Call *c) {
  Scope *s = c->scope;
  Val p = c->in[0], x = c->in[1], y = ZerosLike(x);
  if (!require_rank(c, 0, 1, 1) ||
      !REQUIRE(s, size_of(p) <= MAX_OPERANDS, "p: expected at most %d coefficients, got %lld", MAX_OPERANDS,
               (long long)size_of(p)))
    return x;
  Val *coefficients = SCRATCH(s, Val, size_of(p));
  if (coefficients) Unstack(p, 0, coefficients);
  size_t mark = scope_mark(s);
  for (int64_t i = 0; i < size_of(p) && !s->failed; i++) {
    y = Add(Mul(y, x), coefficients[i]);
    unwind_keeping(s, mark, &y, 1);
  }
  return y;
}

/* clang-format off */
OPERATORS(numpy_differences,
  TWINS(diff, "_npi_diff", "a", &diff_attrs, diff, ANY_TYPE, DOC("The differences of neighbours along an axis.")),
  TWINS(ediff1d, "_npi_ediff1d", "input1,input2,input3", &edges_attrs, ediff1d, NOT_BOOL,
        .op.arity.used_inputs = edges_inputs, DOC("The differences of neighbours in the flattened array.")),
  TWINS(polyval, "_npi_polyval", "p,x", NULL, polyval, ANY_TYPE,
        DOC("The polynomial with coefficients `p`, the highest power's first, at `x`.")));
/* clang-format on */
