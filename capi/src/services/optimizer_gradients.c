/* Which parameters a step moves, and by which gradients. */
#include <float.h>
#include <math.h>

#include "base/index_map.h"
#include "dispatch/registry.h"
#include "kernels/convert.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/primitive/copy.h"
#include "ops/primitive/reduction.h"
#include "services/gradient_status.h"
#include "services/optimizer.h"

static const Variable *variable_at(const Parameters *p, int i) { return variable_of(p->weights[i].t->node); }

static void require_like(Val x, Val weight, DType dtype, const char *what, const char *name) {
  if (!shape_equal(shape_of(x), shape_of(weight)) || dtype_of(x) != dtype)
    fail_as(x.scope, "ValueError", "parameter %.100s: expected a %s of %s %s, got %s %s", name, what, dtype_name(dtype),
            shape_text(shape_of(weight)).text, dtype_name(dtype_of(x)), shape_text(shape_of(x)).text);
}

/* Fails for anything that the update of parameter `i` would refuse. */
static bool check_update(const Parameters *p, int i, Val gradient) {
  Val weight = p->weights[i];
  Scope *s = weight.scope;
  const ParameterState *state = p->roster->members[i].state;
  if (!require_array(weight, "parameters") || !require_array(gradient, "gradients")) return false;
  if (!p->optimizer->has_client_slots && !dtype_is_float(dtype_of(weight)))
    fail(s, "parameter %.100s: expected floats, got %s", state->name, dtype_name(dtype_of(weight)));
  require_like(gradient, weight, dtype_of(weight), "gradient", state->name);
  for (int k = 0; k < state->num_slots; k++)
    require_like((Val){s, state->slots[k]}, weight, slot_dtype(p->optimizer, weight), "state", state->name);
  return !s->failed;
}

/* If no buffer has been written since the last step, this step uses the same gradients again. If the user has written
 * some by hand, only those count: the ones that this optimizer has used already are out of date. */
static void read_buffers(Scope *s, const Parameters *p, Val *gradients) {
  bool any_new = false;
  for (int i = 0; i < p->roster->num_listed; i++) {
    const Variable *variable = variable_at(p, i);
    if (is_unset(p->weights[i])) continue;
    if (!REQUIRE(s, variable, "parameter %.100s: expected a gradient buffer, got none; attach one",
                 p->roster->members[i].state->name))
      return;
    GradientStatus status = gradient_status(s, variable);
    any_new |= status == GRADIENT_NEW;
    if (status != GRADIENT_NONE) gradients[i] = (Val){s, variable->gradient};
  }
  for (int i = 0; any_new && i < p->roster->num_listed; i++)
    if (present(gradients[i]) && is_unwritten_since(s, variable_at(p, i), p->optimizer->last_tag))
      gradients[i] = NO_VAL;
}

/* Tied names whose gradients are one and the same have the same source: a buffer, or else a place in the graph. */
static const void *gradient_source(Val weight, Val gradient, bool is_buffer) {
  if (is_buffer) return elements_address(gradient);
  return weight.t->node ? (const void *)weight.t->node : elements_address(weight);
}

/* One array under two names gets its gradient once. Two variables over the same elements get the sum of theirs. */
static void gather_ties(Scope *s, const Parameters *p, Val *gradients, bool are_buffers) {
  PointerMap counted = {0};
  for (int i = 0; i < p->roster->num_listed && !s->failed; i++) {
    int leader = p->roster->members[i].leader;
    Val gradient = gradients[i];
    if (!present(gradient)) continue;
    const void *source = gradient_source(p->weights[i], gradient, are_buffers);
    bool is_repeat = pointer_map_get(&counted, source) == leader;
    pointer_map_put(s, &counted, source, leader);
    if (leader == i) continue;
    gradients[i] = NO_VAL;
    if (is_repeat) continue;
    gradient = Reshape(gradient, shape_of(p->weights[leader]));
    gradients[leader] = present(gradients[leader]) ? Add(gradients[leader], gradient) : gradient;
    check_update(p, leader, gradients[leader]);
  }
  pointer_map_free(&counted);
}

Val *choose_gradients(Scope *s, const Parameters *p, const Val *given) {
  Val *gradients = ZEROED_SCRATCH(s, Val, p->roster->num_listed);
  if (!gradients) return NULL;
  if (!given) read_buffers(s, p, gradients);
  for (int i = 0; i < p->roster->num_listed && !s->failed; i++) {
    const Variable *variable = variable_at(p, i);
    if (given && !(variable && variable->request == GRAD_NULL)) gradients[i] = given[i];
    if (present(gradients[i])) check_update(p, i, gradients[i]);
    if (!given) p->roster->members[i].state->gives_gradient = present(gradients[i]);
  }
  if (p->roster->has_ties) gather_ties(s, p, gradients, !given);
  return s->failed ? NULL : gradients;
}

void note_buffers_used(Scope *s, const Parameters *p) {
  uint64_t tag = new_step_tag();
  p->optimizer->last_tag = tag;
  for (int i = 0; i < p->roster->num_listed; i++) {
    const Variable *variable = variable_at(p, i);
    if (!variable || variable->request == GRAD_NULL) continue;
    if (p->roster->members[i].state->gives_gradient)
      note_gradient_used(s, variable, tag);
    else
      note_gradient_gone(s, variable);
  }
}

void zero_gradients(Scope *s, const Parameters *p) {
  for (int i = 0; i < p->roster->num_listed && !s->failed; i++) {
    const Variable *variable = variable_at(p, i);
    if (!variable) continue;
    fill_values((Val){s, variable->gradient}, 0);
    note_gradient_gone(s, variable);
  }
}

static double norm_of(Val x) {
  Scope *s = x.scope;
  size_t mark = scope_mark(s);
  Val values = Cast(x, FLOAT64);
  Val norm = APPLY(find_op("_euclidean_norm"), &(ReduceAttrs){.axis = UNKNOWN_SHAPE}, values);
  double value = s->failed ? 0 : read_element(data_of(norm), FLOAT64, 0);
  scope_unwind(s, mark);
  return value;
}

/* Where long double is wider than double, the sum does not depend, in practice, on the order in which a binding lists
 * the parameters. It is no wider on Apple silicon, so the norms are divided by a power of two near the largest so far.
 * That is exact, and keeps their squares in range. */
double clipping_factor(const Parameters *p, const Val *gradients) {
  double limit = p->optimizer->settings[CLIP_NORM];
  if (isinf(limit)) return 1;
  long double squares = 0;
  int exponent = DBL_MIN_EXP;
  for (int i = 0; i < p->roster->num_listed; i++) {
    double norm = present(gradients[i]) ? norm_of(gradients[i]) : 0;
    if (isnormal(norm) && ilogb(norm) > exponent) {
      squares = ldexpl(squares, 2 * (exponent - ilogb(norm)));
      exponent = ilogb(norm);
    }
    long double scaled = ldexpl(norm, -exponent);
    squares += scaled * scaled;
  }
  double norm = (double)ldexpl(sqrtl(squares), exponent);
  return norm > limit ? limit / norm : 1;
}
