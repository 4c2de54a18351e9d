#include "transforms/gradcheck.h"

#include <math.h>

#include "autograd/forward.h"
#include "base/text.h"
#include "dispatch/random_stream.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/primitive/copy.h"
#include "ops/primitive/draw.h"
#include "ops/primitive/reduction.h"
#include "tensor/sparse.h"
#include "transforms/linearize.h"

/* The backward pass of a function, as a function of its inputs and then of the gradients of its outputs. Checking the
 * first derivatives of that checks the function's second ones. */
typedef struct {
  Segment segment;
  Segment *function;
  int num_in;
} BackwardPass;

static bool check_same_count(Scope *s, int expected, int count) {
  return REQUIRE(s, count == expected, "outputs: expected the %d arrays of the first call, got %d", expected, count);
}

static Val *run_backward_pass(Segment *self, Scope *s, const Val *in, int num_in, int *num_out) {
  const BackwardPass *pass = (const BackwardPass *)self;
  GraphPart part = linearize(s, pass->function, in, pass->num_in);
  Val *gradients = SCRATCH(s, Val, pass->num_in);
  if (check_same_count(s, num_in - pass->num_in, part.num_out)) pull_back(s, &part, in + pass->num_in, gradients);
  *num_out = s->failed ? 0 : pass->num_in;
  return gradients;
}

typedef struct {
  Scope *scope;
  CheckOptions options;
  RandomStream directions; /* so that a check neither depends on the process's stream nor disturbs it */
  int num_arguments, order;
  Segment *function;
  const Val *point; /* the arguments, and then the weights of each lower order */
  int count;
  const Val *weights; /* per output: the check is of the outputs' weighted sum */
  int num_out;
} Check;

static Val random_like(Check *check, Val x) {
  Scope *s = check->scope;
  RandomStream *outer = s->mode.random;
  s->mode.random = &check->directions;
  Val values = RandomNormal(s, shape_of(x), FLOAT64, 0, 1);
  s->mode.random = outer;
  return Cast(values, dtype_of(x));
}

static double inner_product(Val a, Val b) {
  Val products = Mul(Cast(a, FLOAT64), Cast(b, FLOAT64));
  Val sum = densified(Sum(products, all_axes(products)));
  return require_value(sum, "outputs") ? *(const double *)data_of(sum) : 0;
}

static const Val *outputs_after_step(const Check *check, int position, Val step) {
  Scope *s = check->scope;
  Val *moved = SCRATCH(s, Val, check->count);
  if (!moved) return NULL;
  for (int i = 0; i < check->count; i++) moved[i] = i == position ? Add(check->point[i], step) : check->point[i];
  int count = 0;
  const Val *out = s->failed ? NULL : check->function->run(check->function, s, moved, check->count, &count);
  return check_same_count(s, check->num_out, count) ? out : NULL;
}

static double central_difference(const Check *check, int position, Val direction) {
  double step = check->options.step, change = 0;
  const Val *ahead = outputs_after_step(check, position, MulScalar(direction, step));
  const Val *behind = outputs_after_step(check, position, MulScalar(direction, -step));
  for (int k = 0; behind && k < check->num_out; k++)
    change += inner_product(Sub(ahead[k], behind[k]), check->weights[k]);
  return change / (2 * step);
}

static double forward_slope(const Check *check, const GraphPart *part, int position, Val direction) {
  Scope *s = check->scope;
  Val *tangents = ZEROED_SCRATCH(s, Val, check->count), *pushed = SCRATCH(s, Val, check->num_out);
  if (s->failed) return 0;
  tangents[position] = direction;
  push_forward(s, part, tangents, pushed);
  double slope = 0;
  for (int k = 0; k < check->num_out; k++)
    if (present(pushed[k])) slope += inner_product(pushed[k], check->weights[k]);
  return slope;
}

static void compare(const Check *check, int position, double expected, const char *mode, double found) {
  Scope *s = check->scope;
  const CheckOptions *options = &check->options;
  if (fabs(found - expected) <= options->absolute_tolerance + options->relative_tolerance * fabs(expected)) return;
  const char *by = position < check->num_arguments ? scope_print(s, "array %d", position) : "the incoming gradient";
  if (!s->failed)
    fail_as(s, "AssertionError", "order %d, by %s: finite differences give %s, %s %s", check->order, by,
            number_text(expected).text, mode, number_text(found).text);
}

/* Checks one order, and appends its weights to the point. Forward mode is checked only where a client supplied it. */
static void check_order(Check *check) {
  Scope *s = check->scope;
  int count = check->count;
  GraphPart part = linearize(s, check->function, check->point, count);
  Val *point = SCRATCH(s, Val, count + part.num_out), *gradients = SCRATCH(s, Val, count);
  if (s->failed) return;
  memcpy(point, check->point, (size_t)count * sizeof(Val));
  for (int k = 0; k < part.num_out; k++) point[count + k] = random_like(check, part.out[k]);
  check->point = point;
  check->weights = point + count;
  check->num_out = part.num_out;
  bool checks_forward = check->order == 1 && survey_part(s, &part).has_clients_jvp;
  pull_back(s, &part, check->weights, gradients);
  size_t mark = scope_mark(s);
  for (int i = 0; i < count && !s->failed; i++) {
    Val direction = random_like(check, point[i]);
    double expected = central_difference(check, i, direction);
    compare(check, i, expected, "backward", inner_product(gradients[i], direction));
    if (checks_forward) compare(check, i, expected, "forward mode", forward_slope(check, &part, i, direction));
    scope_unwind(s, mark);
  }
}

static bool check_options(Scope *s, CheckOptions options) {
  return REQUIRE(s, options.order >= 0 && options.order <= MAX_CHECKED_ORDER, "order: expected 0 to %d, got %d",
                 MAX_CHECKED_ORDER, options.order) &&
         REQUIRE(s, isfinite(options.step) && options.step != 0, "eps: expected a finite step other than 0, got %s",
                 number_text(options.step).text) &&
         REQUIRE(s, !s->mode.trace, "a gradient check cannot be captured, because it reads values");
}

void gradcheck(Scope *s, Segment *function, const Val *in, int num_in, CheckOptions options) {
  Val *point = SCRATCH(s, Val, num_in);
  if (!check_options(s, options)) return;
  bool recording = s->mode.recording;
  s->mode.recording = false;
  for (int i = 0; i < num_in && require_array(in[i], "inputs"); i++)
    point[i] = converted_copy(densified(in[i]), FLOAT64);
  Check check = {s, options, .num_arguments = num_in, .function = function, .point = point, .count = num_in};
  BackwardPass passes[MAX_CHECKED_ORDER];
  for (check.order = 1; check.order <= options.order && !s->failed; check.order++) {
    check_order(&check);
    BackwardPass *pass = &passes[check.order - 1];
    *pass = (BackwardPass){{.run = run_backward_pass}, check.function, check.count};
    check.function = &pass->segment;
    check.count += check.num_out;
  }
  s->mode.recording = recording;
}
