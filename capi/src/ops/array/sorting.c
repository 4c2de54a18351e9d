/* Sorting, and picking the largest or smallest elements. */
#include "ops/array/sorting.h"

#include "base/parallel.h"
#include "dispatch/registry.h"
#include "kernels/convert.h"
#include "kernels/sort.h"
#include "ops/primitive/batching.h"
#include "ops/primitive/copy.h"
#include "ops/primitive/gather.h"

static const double NANOSECONDS_PER_ELEMENT = 2, NANOSECONDS_PER_RESULT = 15;

enum { RETURN_INDICES, RETURN_VALUES, RETURN_MASK, RETURN_BOTH };

typedef struct {
  int64_t axis, k;
  int ret_typ;
  bool is_ascend;
  DType dtype;
} OrderAttrs;
#define AXIS_ATTR ATTR(OrderAttrs, axis, OPTIONAL_INT, "-1", "The axis to sort along; None flattens the array.")
#define COUNT_ATTR ATTR(OrderAttrs, k, INT, "1", "How many elements to keep; 0 for all.")
#define DIRECTION_ATTR(fallback) ATTR(OrderAttrs, is_ascend, BOOL, fallback, "Whether the smallest comes first.")
#define INDEX_DTYPE_ATTR ATTR(OrderAttrs, dtype, DTYPE, "float32", "The type of the indices.")

static ATTRS(order_attrs, OrderAttrs, ATTR(OrderAttrs, axis, INT, "-1", "The axis to sort along."), COUNT_ATTR,
             DIRECTION_ATTR("True"));
static ATTRS(sort_attrs, OrderAttrs, AXIS_ATTR, DIRECTION_ATTR("True"));
static ATTRS(argsort_attrs, OrderAttrs, AXIS_ATTR, DIRECTION_ATTR("True"), INDEX_DTYPE_ATTR);
static ATTRS(topk_attrs, OrderAttrs, AXIS_ATTR, COUNT_ATTR,
             CHOICE_ATTR(OrderAttrs, ret_typ, "indices,value,mask,both", "indices",
                         "What to return: their indices, their values, ones in their places, or values and indices."),
             DIRECTION_ATTR("False"), INDEX_DTYPE_ATTR);

static void order_shape(const Call *c, Shape *out) {
  const OrderAttrs *a = c->attrs;
  out[0] = *shape_of(c->in[0]);
  int64_t *length = &out[0].dim[resolve_axis(c->scope, "axis", a->axis, out[0].ndim)];
  if (REQUIRE(c->scope, a->k <= *length, "k: expected at most the %lld elements of the axis, got %lld",
              (long long)*length, (long long)a->k) &&
      a->k > 0)
    *length = a->k;
}

typedef struct {
  Line first;
  int64_t k, room_each, *positions;
  Ranked *room;
} Ranking;

static void rank_lines(void *context, int64_t begin, int64_t end, int worker) {
  const Ranking *r = context;
  Line line = r->first;
  int64_t lanes = line.stride, k = r->k;
  for (int64_t i = begin; i < end; i++) {
    int64_t block = i / lanes, lane = i % lanes, *positions = r->positions + block * k * lanes + lane;
    line.elements =
        (const char *)r->first.elements + (size_t)(block * line.length * lanes + lane) * dtype_bytes(line.dtype);
    const Ranked *ranked = rank_line(&line, k, r->room + worker * r->room_each);
    for (int64_t j = 0; j < k; j++) positions[j * lanes] = ranked[j].position;
  }
}

static void order_kernel(const Call *c) {
  const OrderAttrs *a = c->attrs;
  Val x = c->in[0], out = c->out[0];
  int axis = resolve_axis(c->scope, "axis", a->axis, ndim_of(x));
  int64_t length = dim_of(x, axis), k = dim_of(out, axis), lines = size_of(out) / k;
  Line first = {
      .length = length, .stride = shape_product(shape_of(x), axis + 1, ndim_of(x)), .descending = !a->is_ascend};
  int workers =
      parallel_workers((double)size_of(x) * NANOSECONDS_PER_ELEMENT + (double)size_of(out) * NANOSECONDS_PER_RESULT);
  workers = (int)MIN(workers, lines);
  if (!dtype_is_real(dtype_of(x)) && dtype_of(x) != INT64) x = converted_copy(x, FLOAT64);
  first.elements = data_of(x);
  first.dtype = dtype_of(x);
  int64_t room_each = ranking_room(length, k);
  Ranking ranking = {first, k, room_each, data_of(out), SCRATCH(c->scope, Ranked, workers * room_each)};
  if (!c->scope->failed) parallel_for(workers, lines, rank_lines, &ranking);
}

static const Op op_order = {"_order",
                            .attrs = &order_attrs,
                            .inputs = "data",
                            .shape = order_shape,
                            .dtypes.output = always_int64,
                            .kernel = order_kernel,
                            .batch = batch_along_axis,
                            .dtypes.kernel = ANY_DTYPE,
                            .doc = "The positions of the first k elements in sorted order, as int64."};

Val Order(Val x, int axis, int64_t k, bool ascending) {
  return APPLY(&op_order, (&(OrderAttrs){axis, k, .is_ascend = ascending}), x);
}

static Val positions_as(Val positions, DType dtype, int64_t length) {
  if (dtype == DTYPE_UNKNOWN) dtype = FLOAT32;
  if (!dtype_can_number(dtype, length))
    fail(positions.scope, "dtype: expected a type that holds indices up to %lld, got %s", (long long)length - 1,
         dtype_name(dtype));
  return Cast(positions, dtype);
}

static void select_in_order(const Call *c, int64_t k, int wanted) {
  const OrderAttrs *a = c->attrs;
  Val x = a->axis == NONE ? Reshape(c->in[0], &SHAPE(size_of(c->in[0]))) : c->in[0];
  int axis = a->axis == NONE ? 0 : resolve_axis(c->scope, "axis", a->axis, ndim_of(x));
  Val positions = Order(x, axis, k, a->is_ascend);
  if (c->scope->failed) return;
  Lookup lookup = line_lookup(shape_of(x), axis, shape_of(positions), INDEX_CLIP);
  if (wanted == RETURN_MASK)
    c->out[0] =
        Reshape(ScatterAdd(literal(c->scope, &lookup.values, dtype_of(x), 1), positions, &lookup), shape_of(c->in[0]));
  if (wanted == RETURN_VALUES || wanted == RETURN_BOTH) c->out[0] = Gather(x, positions, &lookup);
  if (wanted == RETURN_VALUES && c->num_out > 1) c->out[1] = positions;
  if (wanted == RETURN_INDICES || wanted == RETURN_BOTH)
    c->out[c->num_out - 1] = positions_as(positions, a->dtype, lookup.length);
}

static void sort_body(const Call *c) { select_in_order(c, 0, RETURN_VALUES); }
static void argsort_body(const Call *c) { select_in_order(c, 0, RETURN_INDICES); }

static void topk_body(const Call *c) {
  const OrderAttrs *a = c->attrs;
  select_in_order(c, a->k, a->ret_typ);
}

static DType topk_dtype(const Op *op, const void *attrs, DType input, int output) {
  int wanted = ((const OrderAttrs *)attrs)->ret_typ;
  if (wanted == RETURN_VALUES && output == 1) return INT64;
  bool holds_indices = wanted == RETURN_INDICES || (wanted == RETURN_BOTH && output == 1);
  return holds_indices ? dtype_from_attr(op, attrs, input, output) : input;
}

/* As in MXNet, the values come with their indices as a hidden output, so a Symbol calls them "output0". */
static int topk_outputs(const void *attrs) {
  int wanted = ((const OrderAttrs *)attrs)->ret_typ;
  return wanted == RETURN_BOTH || wanted == RETURN_VALUES ? 2 : 1;
}

static int topk_visible(const void *attrs) { return ((const OrderAttrs *)attrs)->ret_typ == RETURN_BOTH ? 2 : 1; }

static const Op op_sort = {"sort",
                           "_npi_sort",
                           .attrs = &sort_attrs,
                           .inputs = "data",
                           .outputs = "output0",
                           .body = sort_body,
                           .doc = "Sorts along an axis. NaN is above every number."};
static const Op op_argsort = {"argsort",
                              "_npi_argsort",
                              .attrs = &argsort_attrs,
                              .inputs = "data",
                              .dtypes.output = dtype_from_attr,
                              .body = argsort_body,
                              .doc = "The indices that sort along an axis. Equal elements keep their order."};
static const Op op_topk = {"topk",
                           "_npx_topk",
                           .attrs = &topk_attrs,
                           .inputs = "data",
                           .arity.count_outputs = topk_outputs,
                           .arity.count_visible = topk_visible,
                           .dtypes.output = topk_dtype,
                           .body = topk_body,
                           .doc = "The k largest or smallest elements along an axis, in order."};

/* ---- searching ---- */

typedef struct {
  bool or_equal;
} SearchAttrs;
static ATTRS(search_attrs, SearchAttrs, ATTR(SearchAttrs, or_equal, BOOL, "False", "Count equal elements too."));

#define IS_BELOW(a, b) ((a) < (b) || ((b) != (b) && (a) == (a)))
#define SEARCH_LOOP(name, Type)                                                          \
  static int64_t name(const Type *rising, int64_t length, Type value, bool or_equal) {   \
    int64_t low = 0;                                                                     \
    for (int64_t high = length; low < high;) {                                           \
      int64_t middle = low + (high - low) / 2;                                           \
      if (or_equal ? !IS_BELOW(value, rising[middle]) : IS_BELOW(rising[middle], value)) \
        low = middle + 1;                                                                \
      else                                                                               \
        high = middle;                                                                   \
    }                                                                                    \
    return low;                                                                          \
  }
SEARCH_LOOP(search_floats, double)
SEARCH_LOOP(search_integers, int64_t)

static void search_shape(const Call *c, Shape *out) {
  require_rank(c, 0, 1, 1);
  out[0] = *shape_of(c->in[1]);
}

static void search_kernel(const Call *c) {
  DType dtype = dtype_is_float(dtype_of(c->in[0])) ? FLOAT64 : INT64;
  const void *rising = data_of(in_dtype(c->in[0], dtype)), *values = data_of(in_dtype(c->in[1], dtype));
  bool or_equal = ((const SearchAttrs *)c->attrs)->or_equal;
  int64_t length = size_of(c->in[0]), *counts = data_of(c->out[0]);
  for (int64_t i = 0; i < size_of(c->out[0]) && !c->scope->failed; i++)
    counts[i] = dtype == FLOAT64 ? search_floats(rising, length, ((const double *)values)[i], or_equal)
                                 : search_integers(rising, length, ((const int64_t *)values)[i], or_equal);
}

static bool search_batch(const Batch *b) {
  if (!b->in_batched[0]) b->out[0] = apply(b->scope, b->op, b->attrs, b->in, b->num_in);
  return !b->in_batched[0];
}

static const Op op_search_sorted = {"_search_sorted",
                                    .attrs = &search_attrs,
                                    .inputs = "rising,values",
                                    .shape = search_shape,
                                    .kernel = search_kernel,
                                    .batch = search_batch,
                                    .dtypes.kernel = ANY_DTYPE,
                                    .dtypes.output = always_int64,
                                    .doc = "For each value, how many elements of a rising vector are below it."};

Val SearchSorted(Val rising, Val values, bool or_equal) {
  return APPLY(&op_search_sorted, &(SearchAttrs){or_equal}, rising, values);
}

OPERATORS(sorting, &op_order, &op_search_sorted, &op_sort, &op_argsort, &op_topk);
