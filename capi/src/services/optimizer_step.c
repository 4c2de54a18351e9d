/* An optimizer's step: one update operator for each parameter that has a gradient. */
#include <math.h>

#include "dispatch/registry.h"
#include "ops/optim/update.h"
#include "services/optimizer.h"
#include "tensor/sparse.h"

enum { WEIGHT, GRADIENT, FIRST_SLOT };

static ParameterState *state_at(const Parameters *p, int i) { return p->roster->members[i].state; }

Corrected bias_corrected(const Optimizer *optimizer, double rate, double step) {
  double root = sqrt(1 - pow(optimizer->settings[BETA2], step));
  return (Corrected){rate * root / (1 - pow(optimizer->settings[BETA1], step)), optimizer->settings[EPSILON] * root};
}

static const Op *update_operator(UpdateRule rule, int num_slots) {
  if (rule == RULE_SGD) return num_slots > 0 ? &op_sgd_mom_update : &op_sgd_update;
  return rule == RULE_ADAM ? find_op("adam_update") : &op_adamw_update;
}

static UpdateAttrs update_attrs(const Optimizer *optimizer, UpdateTerms terms, double rate, double step) {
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

/* Updates float16 weights in float32, the dtype of their slots, and rounds once. */
static void apply_rule_widened(UpdateRule rule, const UpdateAttrs *attrs, Val *arrays, int count) {
  Scope *s = arrays[WEIGHT].scope;
  size_t mark = scope_mark(s);
  Val weight = arrays[WEIGHT], wide[FIRST_SLOT + MAX_SLOTS];
  /* As in the operators, a row_sparse gradient costs only its rows. AdamW decays every row. */
  bool by_rows = storage_type_of(arrays[GRADIENT]) == ROW_SPARSE && rule != RULE_ADAMW && !is_sparse(weight);
  Val rows = by_rows ? entry_keys(arrays[GRADIENT]) : NO_VAL;
  for (int i = 0; i < count; i++)
    wide[i] = in_dtype(by_rows ? entries_at(arrays[i], ROW_SPARSE, rows) : arrays[i], FLOAT32);
  apply_rule(rule, attrs, wide, count, wide[WEIGHT]);
  if (by_rows) {
    write_entries(weight, ROW_SPARSE, rows, in_dtype(wide[WEIGHT], FLOAT16));
    for (int i = FIRST_SLOT; i < count; i++) write_entries(stored_densely(arrays[i]), ROW_SPARSE, rows, wide[i]);
  } else {
    copy_values(weight, wide[WEIGHT]);
  }
  scope_unwind(s, mark);
}

/* Which of its own steps the optimizer's `step` is for a parameter, from 1. */
static double own_step(const ParameterState *state, double step) { return MAX(step - (double)state->missed, 1); }

static void note_who_moves(const Parameters *p, const Val *gradients) {
  for (int i = 0; i < p->roster->count; i++) state_at(p, i)->moves = i < p->roster->num_listed && present(gradients[i]);
}

static void count_missed_steps(const Parameters *p) {
  for (int i = 0; i < p->roster->count; i++)
    if (!state_at(p, i)->moves) state_at(p, i)->missed++;
}

void optimizer_step(Scope *s, const Parameters *p, const Val *given) {
  Optimizer *optimizer = p->optimizer;
  s->mode.recording = false;
  const Val *gradients = require_rule(s, optimizer) ? choose_gradients(s, p, given) : NULL;
  if (!gradients) return;
  UpdateTerms terms = {optimizer->settings[WEIGHT_DECAY], clipping_factor(p, gradients),
                       optimizer->settings[CLIP_VALUE], .lazy_update = true};
  double step = optimizer->settings[STEP] + 1, rate = scheduled_rate(s, optimizer);
  const Object *groups = shared_get(s, &optimizer->groups);
  for (int i = 0; i < p->roster->num_listed && !s->failed; i++) {
    if (!present(gradients[i])) continue;
    const ParameterState *state = state_at(p, i);
    ParameterGroup group = group_of(optimizer, groups, state->name);
    terms.wd = group.weight_decay;
    UpdateAttrs attrs = update_attrs(optimizer, terms, rate * group.rate_factor, own_step(state, step));
    Val weight = p->weights[i], arrays[FIRST_SLOT + MAX_SLOTS] = {weight, gradients[i]};
    for (int k = 0; k < state->num_slots; k++) arrays[FIRST_SLOT + k] = (Val){s, state->slots[k]};
    if (state->num_slots > 0 && dtype_of(arrays[FIRST_SLOT]) != dtype_of(weight))
      apply_rule_widened(optimizer->rule, &attrs, arrays, FIRST_SLOT + state->num_slots);
    else
      apply_rule(optimizer->rule, &attrs, arrays, FIRST_SLOT + state->num_slots, weight);
  }
  if (s->failed) return;
  optimizer->settings[STEP] = step;
  note_who_moves(p, gradients);
  count_missed_steps(p);
  if (!given) note_buffers_used(s, p);
}

Val *begin_client_step(Scope *s, const Parameters *p, double *rescale_grad) {
  s->mode.recording = false;
  if (!REQUIRE(s, p->optimizer->has_client_slots, "expected an optimizer that was given its slots, got another"))
    return NULL;
  int width = 1 + p->optimizer->num_client_slots;
  const Val *gradients = choose_gradients(s, p, NULL);
  Val *arrays = ZEROED_SCRATCH(s, Val, p->roster->num_listed * width);
  if (s->failed) return NULL;
  *rescale_grad = clipping_factor(p, gradients);
  note_who_moves(p, gradients);
  for (int i = 0; i < p->roster->num_listed; i++)
    for (int k = 0; k < width && present(gradients[i]); k++)
      arrays[i * width + k] = alias_of(k == 0 ? gradients[i] : (Val){s, state_at(p, i)->slots[k - 1]});
  return arrays;
}

void end_client_step(Scope *s, const Parameters *p, bool complete) {
  if (complete) {
    count_missed_steps(p);
    note_buffers_used(s, p);
  } else {
    p->optimizer->settings[STEP] = MAX(p->optimizer->settings[STEP] - 1, 0);
  }
}

/* The step number of the parameter that `slot` is the first slot of, or else the optimizer's. */
static double step_for_slot(Optimizer *optimizer, Val slot) {
  const Roster *roster = shared_get(slot.scope, &optimizer->roster);
  for (int i = 0; roster && i < roster->num_listed; i++) {
    const ParameterState *state = roster->members[i].state;
    if (state->num_slots > 0 && elements_address((Val){slot.scope, state->slots[0]}) == elements_address(slot))
      return own_step(state, optimizer->settings[STEP]);
  }
  return MAX(optimizer->settings[STEP], 1);
}

void update_arrays(Scope *s, Optimizer *optimizer, const Val *arrays, int count, Val out, UpdateTerms terms) {
  s->mode.recording = false;
  if (!require_rule(s, optimizer) ||
      !REQUIRE(s, count >= FIRST_SLOT && count <= FIRST_SLOT + MAX_SLOTS,
               "arrays: expected a weight, its gradient and its slots, got %d arrays", count))
    return;
  for (int i = 0; i < count; i++) require_array(arrays[i], "arrays");
  UpdateAttrs attrs = update_attrs(optimizer, terms, optimizer->settings[LEARNING_RATE],
                                   count > FIRST_SLOT ? step_for_slot(optimizer, arrays[FIRST_SLOT]) : 1);
  if (require_array(out, "out")) apply_rule(optimizer->rule, &attrs, arrays, count, out);
}
