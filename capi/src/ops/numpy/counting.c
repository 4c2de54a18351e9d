/* Operators whose results have as many elements as the inputs' values call for. */
#include "ops/array/indexing.h"
#include "ops/array/joining.h"
#include "ops/array/slicing.h"
#include "ops/array/sorting.h"
#include "ops/array/transpose.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/elementwise/comparison.h"
#include "ops/elementwise/remainder.h"
#include "ops/numpy/axes.h"
#include "ops/numpy/operator.h"
#include "ops/numpy/taking.h"
#include "ops/primitive/broadcast.h"
#include "ops/primitive/copy.h"
#include "ops/primitive/gather.h"
#include "ops/primitive/range.h"
#include "ops/primitive/scan.h"

static Val true_positions(Val x) { return SelectedPositions(x.scope, size_of(x), array_item(Cast(Ravel(x), BOOL))); }

/* A vector of `length` zeros, with each value added at its position. */
static Val added_at(Val values, Val positions, int64_t length) {
  Lookup lookup = slice_lookup(values.scope, &SHAPE(length), 0, shape_of(positions), INDEX_CLIP);
  return ScatterAdd(values, positions, &lookup);
}

static Val argwhere(const Call *c) {
  Val x = c->in[0], positions = true_positions(x), coordinates[MAX_DIMS];
  if (ndim_of(x) == 0) return literal(c->scope, &SHAPE(size_of(positions), rules_of(c) == MXNET_RULES), INT64, 0);
  for (int axis = ndim_of(x) - 1; axis >= 0; axis--) {
    Val size = Like(positions, (double)dim_of(x, axis));
    coordinates[axis] = Mod(positions, size);
    positions = Div(positions, size);
  }
  return Stack(coordinates, ndim_of(x), 1);
}

/* ---- unique ---- */

typedef struct {
  bool return_index, return_inverse, return_counts, equal_nan;
  int64_t axis;
} UniqueAttrs;
static ATTRS(unique_attrs, UniqueAttrs,
             ATTR(UniqueAttrs, return_index, BOOL, "False", "Also give where each result first appears."),
             ATTR(UniqueAttrs, return_inverse, BOOL, "False", "Also give which result each element is."),
             ATTR(UniqueAttrs, return_counts, BOOL, "False", "Also give how often each result appears."),
             ATTR(UniqueAttrs, axis, OPTIONAL_INT, "None",
                  "Compare whole slices of this axis; None compares elements."),
             ATTR(UniqueAttrs, equal_nan, BOOL, "True", "In a vector, whether NaNs count as one element."));

static int unique_outputs(const void *attrs) {
  const UniqueAttrs *a = attrs;
  return 1 + a->return_index + a->return_inverse + a->return_counts;
}

/* Sorts by each column from the last to the first; equal entries keep the order that the later columns gave them. */
static Val dictionary_order(Val rows) {
  Scope *s = rows.scope;
  size_t mark = scope_mark(s);
  Val order = Arange(s, dim_of(rows, 0), INT64);
  for (int64_t column = dim_of(rows, 1) - 1; column >= 0 && size_of(order) > 1 && !s->failed; column--) {
    order = Take(order, Order(Take(Select(rows, 1, column), order, 0), 0, 0, true), 0);
    unwind_keeping(s, mark, &order, 1);
  }
  return order;
}

/* For each of the sorted rows, 1 if it differs from the one before it, as int64. */
static Val starts_of_runs(Val rows, bool equal_nan) {
  int64_t count = dim_of(rows, 0);
  Val first = literal(rows.scope, &SHAPE(MIN(count, 1)), INT64, 1);
  if (count <= 1) return first;
  Val earlier = SliceAxis(rows, 0, 0, count - 1), differs = NotEqual(earlier, SliceAxis(rows, 0, 1, count));
  if (equal_nan) differs = And(differs, Equal(earlier, earlier));
  return Concat((Val[]){first, Cast(Ravel(Sum(Cast(differs, BOOL), AXIS(1))), INT64)}, 2, 0);
}

static Val unique(const Call *c) {
  Scope *s = c->scope;
  const UniqueAttrs *a = c->attrs;
  Val x = c->in[0], *extra = c->out + 1;
  int axis = axis_or_flatten(&x, a->axis);
  int64_t count = dim_of(x, axis);
  Val rows = Reshape(MoveAxis(Detach(x), axis, 0), &SHAPE(count, reduced_count(shape_of(x), ~AXIS(axis))));
  Val order = dictionary_order(rows), is_new = starts_of_runs(Take(rows, order, 0), a->equal_nan && ndim_of(x) == 1);
  Val firsts = Take(order, true_positions(is_new), 0), groups = AddScalar(CumSum(is_new, 0), -1);
  bool keeps_shape = a->axis == NONE && rules_of(c) == NUMPY_RULES;
  if (a->return_index) *extra++ = firsts;
  if (a->return_inverse) *extra++ = Reshape(added_at(groups, order, count), shape_of(keeps_shape ? c->in[0] : order));
  if (a->return_counts) *extra = added_at(OnesLike(groups), groups, size_of(firsts));
  return s->failed ? x : Take(x, firsts, axis);
}

/* ---- counts as inputs and as results ---- */

static int64_t read_integer(Val x, const char *argument) {
  return require_value(x, argument) ? *(int64_t *)data_of(x) : 0;
}

static Val checked_counts(Val counts, const char *argument) {
  if (size_of(counts) == 0) return Cast(counts, INT64);
  if (dtype_is_float(dtype_of(counts)))
    fail_as(counts.scope, "TypeError", "%s: expected integers, got %s", argument, dtype_name(dtype_of(counts)));
  counts = Cast(Detach(counts), INT64);
  int64_t least = read_integer(Min(counts, all_axes(counts)), argument);
  int64_t most = read_integer(Max(counts, all_axes(counts)), argument);
  if (least < 0 || most >= MAX_ELEMENTS)
    fail_as(counts.scope, "ValueError", "%s: expected integers from 0 to 2^48, got %lld", argument,
            (long long)(least < 0 ? least : most));
  return counts;
}

typedef struct {
  int64_t minlength, axis;
  bool has_weights;
} CountAttrs;
static ATTRS(bincount_attrs, CountAttrs, ATTR(CountAttrs, minlength, INT, "0", "The least length of the result."),
             ATTR(CountAttrs, has_weights, BOOL, "False", "Whether `weights` is given."));
static ATTRS(repeat_attrs, CountAttrs,
             ATTR(CountAttrs, axis, OPTIONAL_INT, "None", "The axis; None flattens the array."));

static const char *bincount_inputs(const void *attrs) {
  return ((const CountAttrs *)attrs)->has_weights ? "data,weights" : "data";
}

static DType bincount_dtype(const void *attrs, Rules rules, DType promoted) {
  return !((const CountAttrs *)attrs)->has_weights ? INT64 : rules == NUMPY_RULES ? FLOAT64 : promoted;
}

static Val bincount(const Call *c) {
  int64_t length = ((const CountAttrs *)c->attrs)->minlength;
  Val bins = checked_counts(c->in[0], "data");
  if (!require_rank(c, 0, 1, 1) || !require_shape(c, c->num_in - 1, shape_of(bins)) ||
      !REQUIRE(c->scope, length >= 0, "minlength: expected 0 or more, got %lld", (long long)length))
    return bins;
  int64_t needed = size_of(bins) > 0 ? read_integer(Max(bins, AXIS(0)), "data") + 1 : 0;
  return added_at(c->num_in > 1 ? c->in[1] : OnesLike(bins), bins, MAX(length, needed));
}

/* Each position of the result belongs to the first slice whose copies end after it. */
static Val repeat_each(const Call *c) {
  Val x = c->in[0], counts = checked_counts(c->in[1], "repeats");
  int axis = axis_or_flatten(&x, ((const CountAttrs *)c->attrs)->axis);
  Val ends = CumSum(BroadcastTo(counts, &SHAPE(dim_of(x, axis))), 0);
  int64_t total = size_of(ends) > 0 ? read_integer(Select(ends, 0, -1), "repeats") : 0;
  return Take(x, SearchSorted(ends, Arange(c->scope, total, INT64), true), axis);
}

/* clang-format off */
OPERATORS(numpy_counting,
  TWINS(argwhere, ALIASED("_npx_nonzero", "_npi_nonzero"), "x", NULL, argwhere, ANY_TYPE, .index_outputs = AT(0),
        NEEDS_VALUES, DOC("The coordinates of the elements that are not 0, one row for each.")),
  TWINS(unique, "_npi_unique", "data", &unique_attrs, unique, ANY_TYPE, .index_outputs = ~AT(0), NEEDS_VALUES,
        .op.outputs = "output0", .op.arity.count_outputs = unique_outputs, DOC("The distinct elements, sorted.")),
  TWINS(bincount, "_npi_bincount", "data,weights", &bincount_attrs, bincount, ANY_TYPE, .unpromoted = AT(0),
        .own_dtype = bincount_dtype, .op.arity.used_inputs = bincount_inputs, NEEDS_VALUES,
        DOC("How often each integer from 0 on appears, or the sum of its weights.")),
  NUMPY_ONLY(repeat_each, "a,repeats", &repeat_attrs, repeat_each, ANY_TYPE, .unpromoted = AT(1), NEEDS_VALUES,
             DOC("Repeats each slice of an axis as often as its own count says.")));
/* clang-format on */
