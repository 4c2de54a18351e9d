/* An optimizer's step: checks, clipping, and one update operator for each parameter. */
#include <math.h>

#include "autograd/variable.h"
#include "base/text.h"
#include "dispatch/registry.h"
#include "kernels/convert.h"
#include "ops/optim/update.h"
#include "ops/primitive/copy.h"
#include "ops/primitive/reduction.h"
#include "services/optimizer.h"

enum { WEIGHT, GRADIENT, FIRST_SLOT };

static const ParameterState *state_at(const Parameters *p, int i) { return p->roster->members[i].state; }

static void require_like(Val x, Val weight, const char *what, const char *name) {
  if (!shape_equal(shape_of(x), shape_of(weight)) || dtype_of(x) != dtype_of(weight))
    fail_as(x.scope, "ValueError", "parameter %.100s: expected a %s of %s %s, got %s %s", name, what,
            dtype_name(dtype_of(weight)), shape_text(shape_of(weight)).text, dtype_name(dtype_of(x)),
            shape_text(shape_of(x)).text);
}

static Val gradient_buffer(const Parameters *p, int i) {
  Val weight = p->weights[i];
  const Variable *variable = variable_of(weight.t->node);
  bool is_marked = REQUIRE(weight.scope, variable, "parameter %.100s: expected a gradient buffer, got none; attach one",
                           state_at(p, i)->name);
  return is_marked ? (Val){weight.scope, variable->gradient} : poison(weight.scope);
}

/* Each parameter's gradient, as scratch, once nothing is left that an update could refuse. NULL on failure. */
static Val *checked_gradients(Scope *s, const Parameters *p, const Val *given) {
  Val *gradients = SCRATCH(s, Val, p->roster->num_listed);
  if (s->mode.trace) fail(s, "a captured function cannot take an optimizer's step");
  for (int i = 0; i < p->roster->num_listed && !s->failed; i++) {
    const ParameterState *state = state_at(p, i);
    Val weight = p->weights[i];
    gradients[i] = given ? given[i] : gradient_buffer(p, i);
    if (!require_array(weight, "parameters") || !require_array(gradients[i], "gradients")) break;
    if (!p->optimizer->has_client_slots && !dtype_is_float(dtype_of(weight)))
      fail(s, "parameter %.100s: expected floats, got %s", state->name, dtype_name(dtype_of(weight)));
    require_like(gradients[i], weight, "gradient", state->name);
    for (int k = 0; k < state->num_slots; k++) require_like((Val){s, state->slots[k]}, weight, "state", state->name);
  }
  return s->failed ? NULL : gradients;
}

static double norm_of(Val x) {
  Scope *s = x.scope;
  size_t mark = scope_mark(s);
  Val norm = APPLY(find_op("_euclidean_norm"), &(ReduceAttrs){.axis = UNKNOWN_SHAPE}, Cast(x, FLOAT64));
  double value = s->failed ? 0 : read_element(data_of(norm), FLOAT64, 0);
  scope_unwind(s, mark);
  return value;
}

/* What scales the gradients down to a joint norm of `clip_norm`. The wider sum neither overflows nor depends, in
 * practice, on the order in which a binding lists the parameters. */
static double clipping_factor(const Parameters *p, const Val *gradients) {
  double limit = p->optimizer->settings[CLIP_NORM];
  if (isinf(limit)) return 1;
  long double squares = 0;
  for (int i = 0; i < p->roster->num_listed; i++) {
    long double norm = norm_of(gradients[i]);
    squares += norm * norm;
  }
  double norm = (double)sqrtl(squares);
  return norm > limit ? limit / norm : 1;
}

Corrected bias_corrected(const Optimizer *optimizer, double rate, double step) {
  double root = sqrt(1 - pow(optimizer->settings[BETA2], step));
  return (Corrected){rate * root / (1 - pow(optimizer->settings[BETA1], step)), optimizer->settings[EPSILON] * root};
}

static const Op *update_operator(UpdateRule rule, int num_slots) {
  if (rule == RULE_SGD) return num_slots > 0 ? &op_sgd_mom_update : &op_sgd_update;
  return rule == RULE_ADAM ? find_op("adam_update") : &op_adamw_update;
}

static UpdateAttrs update_attrs(const Optimizer *optimizer, UpdateTerms terms, double step) {
  double rate = optimizer->settings[LEARNING_RATE];
  Corrected corrected = {rate, 0};
  if (optimizer->rule != RULE_SGD) corrected = bias_corrected(optimizer, optimizer->rule == RULE_ADAM ? rate : 1, step);
  return (UpdateAttrs){.step = {.lr = corrected.lr,
                                .eta = rate,
                                .epsilon = corrected.epsilon,
                                .wd = terms.wd,
                                .rescale_grad = terms.rescale_grad,
                                .clip_gradient = terms.clip_gradient,
                                .momentum = optimizer->settings[MOMENTUM],
                                .beta1 = optimizer->settings[BETA1],
                                .beta2 = optimizer->settings[BETA2]},
                       .lazy_update = terms.lazy_update};
}

static void apply_rule(UpdateRule rule, const UpdateAttrs *attrs, const Val *arrays, int count, Val out) {
  Scope *s = out.scope;
  size_t mark = scope_mark(s);
  const Op *op = update_operator(rule, count - FIRST_SLOT);
  Val in[FIRST_SLOT + MAX_SLOTS + 1], result;
  memcpy(in, arrays, (size_t)count * sizeof *in);
  s->mode.device = arrays[WEIGHT].t->device;
  if (rule == RULE_ADAMW) in[count++] = literal(s, &SHAPE(1), dtype_of(in[WEIGHT]), attrs->step.rescale_grad);
  if (check_arity(s, op, attrs, count)) apply_into(s, op, attrs, in, count, &out, &result);
  scope_unwind(s, mark);
}

static bool require_rule(Scope *s, const Optimizer *optimizer) {
  return REQUIRE(s, optimizer->rule != RULE_CUSTOM, "expected an optimizer with a built-in rule, got a custom one");
}

void optimizer_step(Scope *s, const Parameters *p, const Val *given) {
  Optimizer *optimizer = p->optimizer;
  s->mode.recording = false;
  const Val *gradients = require_rule(s, optimizer) ? checked_gradients(s, p, given) : NULL;
  if (!gradients) return;
  UpdateTerms terms = {optimizer->settings[WEIGHT_DECAY], clipping_factor(p, gradients),
                       optimizer->settings[CLIP_VALUE], .lazy_update = true};
  double step = optimizer->settings[STEP] + 1;
  UpdateAttrs attrs = update_attrs(optimizer, terms, step);
  for (int i = 0; i < p->roster->num_listed && !s->failed; i++) {
    const ParameterState *state = state_at(p, i);
    Val arrays[FIRST_SLOT + MAX_SLOTS] = {p->weights[i], gradients[i]};
    for (int k = 0; k < state->num_slots; k++) arrays[FIRST_SLOT + k] = (Val){s, state->slots[k]};
    apply_rule(optimizer->rule, &attrs, arrays, FIRST_SLOT + state->num_slots, p->weights[i]);
  }
  if (!s->failed) optimizer->settings[STEP] = step;
}

Val *begin_client_step(Scope *s, const Parameters *p, double *rescale_grad) {
  s->mode.recording = false;
  if (!REQUIRE(s, p->optimizer->has_client_slots, "expected an optimizer that was given its slots, got another"))
    return NULL;
  int width = 1 + p->optimizer->num_client_slots;
  const Val *gradients = checked_gradients(s, p, NULL);
  Val *arrays = ZEROED_SCRATCH(s, Val, p->roster->num_listed * width);
  if (s->failed) return NULL;
  *rescale_grad = clipping_factor(p, gradients);
  for (int i = 0; i < p->roster->num_listed; i++)
    for (int k = 0; k < width; k++)
      arrays[i * width + k] = alias_of(k == 0 ? gradients[i] : (Val){s, state_at(p, i)->slots[k - 1]});
  return arrays;
}

void update_arrays(Scope *s, Optimizer *optimizer, const Val *arrays, int count, Val out, UpdateTerms terms) {
  s->mode.recording = false;
  if (!require_rule(s, optimizer) ||
      !REQUIRE(s, count >= FIRST_SLOT && count <= FIRST_SLOT + MAX_SLOTS,
               "arrays: expected a weight, its gradient and its slots, got %d arrays", count))
    return;
  for (int i = 0; i < count; i++) require_array(arrays[i], "arrays");
  UpdateAttrs attrs = update_attrs(optimizer, terms, MAX(optimizer->settings[STEP], 1));
  if (require_array(out, "out")) apply_rule(optimizer->rule, &attrs, arrays, count, out);
}

void end_client_step(Scope *s, const Parameters *p, bool complete) {
  if (!s->failed && !complete) p->optimizer->settings[STEP] = MAX(p->optimizer->settings[STEP] - 1, 0);
}

void zero_gradients(Scope *s, const Parameters *p) {
  for (int i = 0; i < p->roster->num_listed && !s->failed; i++) {
    const Variable *variable = variable_of(p->weights[i].t->node);
    if (variable) fill_values((Val){s, variable->gradient}, 0);
  }
}
