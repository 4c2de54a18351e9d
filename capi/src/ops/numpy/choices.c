/* Random choices among given things. */
#include "ops/array/joining.h"
#include "ops/array/padding.h"
#include "ops/array/slicing.h"
#include "ops/array/sorting.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/elementwise/comparison.h"
#include "ops/elementwise/where.h"
#include "ops/numpy/axes.h"
#include "ops/numpy/checks.h"
#include "ops/numpy/operator.h"
#include "ops/primitive/broadcast.h"
#include "ops/primitive/copy.h"
#include "ops/primitive/draw.h"
#include "ops/primitive/scan.h"

typedef struct {
  int64_t a, n;
  Shape size;
  bool replace, weighted;
  Numbers pvals;
} ChoiceAttrs;
#define SIZE_ATTR ATTR(ChoiceAttrs, size, TUPLE, "None", "How many draws to make, as a shape.")
#define TRIALS_ATTR ATTR(ChoiceAttrs, n, INT, REQUIRED, "The number of trials.")
static ATTRS(choice_attrs, ChoiceAttrs,
             ATTR(ChoiceAttrs, a, OPTIONAL_INT, "None",
                  "How many there are to choose from; None for the first input's length."),
             SIZE_ATTR, CONTEXT_ATTR, ATTR(ChoiceAttrs, replace, BOOL, "True", "One may be chosen more than once."),
             ATTR(ChoiceAttrs, weighted, BOOL, "False", "The last input holds their probabilities."));
static ATTRS(multinomial_attrs, ChoiceAttrs, TRIALS_ATTR,
             ATTR(ChoiceAttrs, pvals, NUMBERS, "None", "The probabilities, or None if they are the input."), SIZE_ATTR);

static Shape size_in(const Call *c) {
  const Shape *size = &((const ChoiceAttrs *)c->attrs)->size;
  return size->ndim != UNKNOWN && check_shape(c->scope, size) ? *size : SCALAR_SHAPE;
}

/* How far from 1 probabilities may sum. It allows for those that were once float32, or that are float16. */
static double slack_for(Val p) { return dtype_of(p) == FLOAT16 ? 1e-2 : 1e-5; }

static Val as_weights(Val p) {
  Val weights = Cast(Detach(p), FLOAT64);
  return Checked(weights, GreaterEqual(weights, Like(weights, 0)), "expected probabilities, got a negative one or NaN");
}

static const char *choice_inputs(const void *attrs) {
  const ChoiceAttrs *a = attrs;
  return a->a == NONE && a->weighted ? "input1,input2" : a->a == NONE || a->weighted ? "input1" : "";
}

/* MXNet takes weights with any sum. */
static Val choice_weights(const Call *c, int64_t count) {
  if (!require_shape(c, c->num_in - 1, &SHAPE(count))) return c->in[0];
  Val p = c->in[c->num_in - 1], weights = as_weights(p), total = Sum(weights, AXIS(0));
  if (rules_of(c) == MXNET_RULES) return Checked(weights, total, "p: expected probabilities, got only zeros");
  Val is_near_one = And(Greater(total, Like(total, 1 - slack_for(p))), Less(total, Like(total, 1 + slack_for(p))));
  return Checked(weights, is_near_one, "p: expected probabilities that sum to 1");
}

/* Each candidate waits for an exponential time, with its weight as the rate, and the first to arrive are chosen. */
static Val first_to_arrive(Scope *s, Val weights, int64_t count, int64_t wanted) {
  Val times = Draw(s, &(DrawAttrs){EXPONENTIAL, SHAPE(count), FLOAT64}, 1, 0, NULL);
  if (present(weights)) {
    Val candidates = Sum(NotEqual(weights, Like(weights, 0)), AXIS(0));
    times = Div(times, Checked(weights, GreaterEqual(candidates, Like(weights, (double)wanted)),
                               "p: expected as many probabilities above 0 as there are draws without replacement"));
  }
  return Order(times, 0, wanted, true);
}

static Val choice(const Call *c) {
  Scope *s = c->scope;
  const ChoiceAttrs *a = c->attrs;
  Shape size = size_in(c);
  int64_t count = a->a != NONE                      ? a->a
                  : require_rank(c, 0, 1, MAX_DIMS) ? dim_of(c->in[0], 0)
                                                    : 0,
          draws = shape_size(&size);
  int64_t fewest = a->replace ? MIN(draws, 1) : draws;
  if (!REQUIRE(s, count >= fewest, "a: expected at least %lld to choose from, got %lld", (long long)fewest,
               (long long)count) ||
      draws == 0)
    return literal(s, &size, INT64, 0);
  Val weights = a->weighted ? choice_weights(c, count) : NO_VAL;
  if (!a->replace) return Reshape(first_to_arrive(s, weights, count, draws), &size);
  if (!a->weighted) return Draw(s, &(DrawAttrs){INTEGERS, size, INT64}, 0, (double)count, NULL);
  Val sums = CumSum(weights, 0), points = RandomUniform(s, &size, FLOAT64, 0, 1);
  return SearchSorted(Div(sums, Select(sums, 0, -1)), points, true);
}

static const char *multinomial_inputs(const void *attrs) {
  return ((const ChoiceAttrs *)attrs)->pvals.count > 0 ? "" : "a";
}

static Val given_probabilities(const Call *c) {
  if (c->num_in > 0) return c->in[0];
  Numbers pvals = ((const ChoiceAttrs *)c->attrs)->pvals;
  Val *each = SCRATCH(c->scope, Val, pvals.count);
  for (int64_t i = 0; each && i < pvals.count; i++) each[i] = literal(c->scope, &SHAPE(1), FLOAT64, pvals.items[i]);
  return each ? Concat(each, (int)pvals.count, 0) : poison(c->scope);
}

/* Splits each count in `counts` between the two halves of its run of categories. */
static Val halved(Val counts, Val weights) {
  int64_t draws = dim_of(counts, 0), runs = dim_of(counts, 1);
  Val halves = Sum(Reshape(weights, &SHAPE(runs, 2, size_of(weights) / MAX(2 * runs, 1))), AXIS(2)),
      whole = Sum(halves, AXIS(1));
  Val share = Ravel(Div(SliceAxis(halves, 1, 0, 1), Where(whole, whole, Like(whole, 1))));
  Val first =
      DrawEach(&(DrawAttrs){BINOMIAL, *shape_of(counts), FLOAT64}, counts, BroadcastTo(share, shape_of(counts)), NULL);
  return Reshape(Stack((Val[]){first, Sub(counts, first)}, 2, -1), &SHAPE(draws, 2 * runs));
}

/* As in NumPy, the last category gets whatever probability the others leave. */
static Val multinomial(const Call *c) {
  Scope *s = c->scope;
  Val p = given_probabilities(c);
  if (!REQUIRE(s, ndim_of(p) == 1 && size_of(p) > 0, "pvals: expected a vector of probabilities, got shape %s",
               shape_text(shape_of(p)).text))
    return p;
  int64_t categories = size_of(p), padded = 1;
  while (padded < categories) padded *= 2;
  Val others = SliceAxis(as_weights(p), 0, 0, categories - 1), rest = Sub(Like(others, 1), Sum(others, AXIS(0)));
  rest = Checked(Maximum(rest, Like(rest, 0)), Greater(rest, Like(rest, -slack_for(p))),
                 "pvals: expected a sum of at most 1");
  Val weights = Pad(Concat((Val[]){others, rest}, 2, 0), &SHAPE(0), &SHAPE(padded - categories), 0);
  Shape shape = size_in(c);
  int64_t trials = ((const ChoiceAttrs *)c->attrs)->n;
  if (!REQUIRE(s, trials >= 0, "n: expected 0 or more, got %lld", (long long)trials)) return p;
  Val counts = literal(s, &SHAPE(shape_size(&shape), 1), FLOAT64, (double)trials);
  for (int64_t runs = 1; runs < padded; runs *= 2) counts = halved(counts, weights);
  shape_append(s, &shape, categories);
  return Reshape(SliceAxis(counts, 1, 0, categories), &shape);
}

#define GIVES_INT64 ANY_TYPE, .unpromoted = ALL_POSITIONS, .index_outputs = AT(0)

/* clang-format off */
OPERATORS(numpy_choices,
  TWINS(random_choice, "_npi_choice", "input1,input2", &choice_attrs, choice, GIVES_INT64,
        .op.arity.used_inputs = choice_inputs, DOC("Draws positions, with or without replacement.")),
  TWINS(random_multinomial, "_npi_multinomial", "a", &multinomial_attrs, multinomial, GIVES_INT64,
        .op.arity.used_inputs = multinomial_inputs, DOC("How many of n trials fall in each category.")));
/* clang-format on */
