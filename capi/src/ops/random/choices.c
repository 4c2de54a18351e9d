/* Random choices among given things: categories, orders and distinct classes. */
#include <math.h>

#include "base/index_map.h"
#include "base/parallel.h"
#include "dispatch/registry.h"
#include "kernels/convert.h"
#include "kernels/distributions.h"
#include "ops/array/indexing.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/elementwise/exponential.h"
#include "ops/primitive/copy.h"
#include "ops/primitive/range.h"

#define DRAWS_INDICES .dtypes.output = always_int64, .dtypes.kernel = ANY_DTYPE, .effects.random = true

typedef struct {
  Shape shape;
  bool get_prob;
  DType dtype;
} MultinomialAttrs;
static ATTRS(multinomial_attrs, MultinomialAttrs,
             ATTR(MultinomialAttrs, shape, TUPLE, "()", "The shape to draw from each distribution."),
             ATTR(MultinomialAttrs, get_prob, BOOL, "False",
                  "Also return each draw's log-probability, which has a gradient."),
             ATTR(MultinomialAttrs, dtype, DTYPE, "int32", "The type of the draws."));

static void categories_shape(const Call *c, Shape *out) {
  const Shape *each = &((const ShapeAttrs *)c->attrs)->shape;
  out[0] = *shape_of(c->in[0]);
  if (!REQUIRE(c->scope, out[0].ndim > 0 && dim_of(c->in[0], -1) > 0,
               "data: expected probabilities along a last axis, got shape %s", shape_text(&out[0]).text))
    return;
  out[0].ndim--;
  for (int axis = 0; axis < each->ndim; axis++) shape_append(c->scope, &out[0], each->dim[axis]);
  if (out[0].ndim == 0) out[0] = SHAPE(1);
}

typedef struct {
  const Call *call;
  const double *running_sums;
  int64_t categories, per_row;
} Choosing;

static void choose_categories(void *context, int64_t begin, int64_t end, int worker UNUSED) {
  const Choosing *job = context;
  for (int64_t i = begin; i < end; i++) {
    const double *sums = job->running_sums + i / job->per_row * job->categories;
    Generator g = generator_at(job->call->random_key, (uint64_t)i);
    double target = draw_unit(&g) * sums[job->categories - 1];
    int64_t first = 0;
    for (int64_t left = job->categories; left > 1; left -= left / 2)
      first += sums[first + left / 2 - 1] <= target ? left / 2 : 0;
    ((int64_t *)data_of(job->call->out[0]))[i] = first;
  }
}

static void categories_kernel(const Call *c) {
  const double nanoseconds_per_draw = 30;
  Scope *s = c->scope;
  int64_t categories = dim_of(c->in[0], -1), rows = size_of(c->in[0]) / categories, draws = size_of(c->out[0]);
  double *sums = data_of(converted_copy(c->in[0], FLOAT64));
  for (int64_t row = 0; row < rows && !s->failed; row++) {
    double total = 0, least = 0, *line = sums + row * categories;
    for (int64_t k = 0; k < categories; k++) {
      least = MIN(least, line[k]);
      line[k] = total += line[k];
    }
    if (least < 0 || !(total > 0 && isfinite(total)))
      fail(s, "data: expected probabilities, got %s %g in distribution %lld", least < 0 ? "the value" : "a sum of",
           least < 0 ? least : total, (long long)row);
  }
  if (!s->failed)
    parallel_for(parallel_workers((double)draws * nanoseconds_per_draw), draws, choose_categories,
                 &(Choosing){c, sums, categories, draws / rows});
}

static const Op op_categories = {
    "_categories",
    .attrs = &shape_attrs,
    .inputs = "data",
    .shape = categories_shape,
    .kernel = categories_kernel,
    DRAWS_INDICES,
    .doc = "For each line of the last axis, draws the given shape of positions, in proportion to its values."};

static DType multinomial_dtype(const Op *op, const void *attrs, DType input, int output) {
  return output == 0 ? dtype_from_attr(op, attrs, INT32, output) : input;
}

static void multinomial_body(const Call *c) {
  const MultinomialAttrs *a = c->attrs;
  Scope *s = c->scope;
  Val p = c->in[0];
  DType dtype = multinomial_dtype(c->op, a, dtype_of(p), 0);
  int64_t categories = dim_of(p, -1);
  if (!REQUIRE(s, dtype_can_number(dtype, categories), "dtype: expected one that can number %lld categories, got %s",
               (long long)categories, dtype_name(dtype)))
    return;
  Val chosen = APPLY(&op_categories, &(ShapeAttrs){a->shape}, Detach(p));
  c->out[0] = Cast(chosen, dtype);
  if (!a->get_prob || s->failed) return;
  int64_t rows = size_of(p) / categories;
  Val starts = Reshape(MulScalar(Arange(s, rows, INT64), (double)categories), &SHAPE(rows, 1));
  Val places = Add(starts, Reshape(chosen, &SHAPE(rows, size_of(chosen) / MAX(rows, 1))));
  c->out[1] = Log(Take(Reshape(p, &SHAPE(size_of(p))), Reshape(places, shape_of(chosen)), 0));
}

static int multinomial_outputs(const void *attrs) { return ((const MultinomialAttrs *)attrs)->get_prob ? 2 : 1; }

static const Op op_multinomial = {
    "_sample_multinomial",
    "sample_multinomial",
    .attrs = &multinomial_attrs,
    .inputs = "data",
    .arity.count_outputs = multinomial_outputs,
    .dtypes.output = multinomial_dtype,
    .body = multinomial_body,
    .doc = "Draws categories, with replacement, from the distributions along the last axis."};

static void permutation_shape(const Call *c, Shape *out) { out[0] = ((const ShapeAttrs *)c->attrs)->shape; }

/* Fisher and Yates's shuffle, inside out. */
static void permutation_kernel(const Call *c) {
  int64_t *order = data_of(c->out[0]), count = size_of(c->out[0]);
  Generator g = generator_at(c->random_key, 0);
  for (int64_t i = 0; i < count; i++) {
    uint64_t place = draw_below(&g, (uint64_t)i + 1);
    order[i] = i;
    order[i] = order[place];
    order[place] = i;
  }
}

static const Op op_permutation = {"_permutation",
                                  .attrs = &shape_attrs,
                                  .shape = permutation_shape,
                                  .kernel = permutation_kernel,
                                  DRAWS_INDICES,
                                  .doc = "0, 1, 2... in a random order."};

static void shuffle_body(const Call *c) {
  if (require_rank(c, 0, 1, MAX_DIMS))
    c->out[0] = Take(c->in[0], apply(c->scope, &op_permutation, &(ShapeAttrs){SHAPE(dim_of(c->in[0], 0))}, NULL, 0), 0);
}

static const Op op_shuffle = {"_shuffle",           "shuffle,_npi_shuffle",
                              .inputs = "data",     .infer = infer_like_first,
                              .body = shuffle_body, .doc = "Puts the slices along the first axis in a random order."};

typedef struct {
  int64_t range_max;
  Shape shape;
} ZipfianAttrs;
static ATTRS(zipfian_attrs, ZipfianAttrs, ATTR(ZipfianAttrs, range_max, INT, REQUIRED, "How many classes there are."),
             ATTR(ZipfianAttrs, shape, TUPLE, "None", "The number of rows, and of distinct classes in each."));

static void zipfian_shape(const Call *c, Shape *out) {
  const ZipfianAttrs *a = c->attrs;
  if (!REQUIRE(c->scope, a->shape.ndim == 2 && a->shape.dim[1] <= a->range_max,
               "shape: expected (rows, classes), with at most range_max = %lld classes, got %s",
               (long long)a->range_max, shape_text(&a->shape).text))
    return;
  out[0] = a->shape;
  out[1] = SHAPE(a->shape.dim[0]);
}

static void zipfian_kernel(const Call *c) {
  int64_t range = ((const ZipfianAttrs *)c->attrs)->range_max, wanted = dim_of(c->out[0], 1);
  int64_t *classes = data_of(c->out[0]), *trials = data_of(c->out[1]);
  double log_range = log1p((double)range);
  for (int64_t row = 0; row < size_of(c->out[1]); row++) {
    Generator g = generator_at(c->random_key, (uint64_t)row);
    PointerMap seen = {0};
    for (trials[row] = 0; (int64_t)seen.count < wanted && !c->scope->failed; trials[row]++) {
      int64_t rank = (int64_t)exp(draw_unit(&g) * log_range);
      const void *key = (const void *)(intptr_t)rank;  // NOLINT(performance-no-int-to-ptr): only ever compared
      if (rank <= range && pointer_map_get(&seen, key) == NOT_FOUND && pointer_map_put(c->scope, &seen, key, 0))
        *classes++ = rank - 1;
    }
    pointer_map_free(&seen);
  }
}

static const Op op_zipfian = {
    "_sample_unique_zipfian",
    .attrs = &zipfian_attrs,
    .outputs = "output0,output1",
    .shape = zipfian_shape,
    .kernel = zipfian_kernel,
    DRAWS_INDICES,
    .doc =
        "Draws class k with probability log((k + 2) / (k + 1)) / log(range_max + 1) until a row has enough distinct "
        "ones. Also returns how many draws each row took."};

OPERATORS(choices, &op_categories, &op_multinomial, &op_permutation, &op_shuffle, &op_zipfian);
