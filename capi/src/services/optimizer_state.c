/* The layout of an optimizer's saved state. Files in it exist, so it may grow but must not change:
 *   SLOT:NAME       each slot of each parameter. Tied names repeat the same values.
 *   step            one int64
 *   learning_rate   one float64
 *   step:NAME       one int64: how many steps have moved a parameter of Adam's. Left out if all of them have. */
#include "base/index_map.h"
#include "base/text.h"
#include "kernels/convert.h"
#include "services/optimizer.h"
#include "tensor/sparse.h"

typedef struct {
  NamedArrays list;
  const ParameterState **owners; /* per entry; NULL for "step" and "learning_rate" */
  int step_at;                   /* the slots come before this entry; "learning_rate" and each "step:NAME" after it */
} Layout;

static void add_entry(Layout *layout, const char *key, Val array, const ParameterState *owner) {
  int at = layout->list.count++;
  layout->list.keys[at] = key;
  layout->list.arrays[at] = array;
  layout->owners[at] = owner;
}

static Val number_array(Scope *s, DType dtype, double value) {
  Val array = new_array(s, &SHAPE(1), dtype);
  fill_values(array, value);
  return array;
}

static double number_in(Val x) {
  x = densified(x);
  return x.scope->failed ? 0 : read_element(data_of(x), dtype_of(x), 0);
}

static bool check_labels(Scope *s, const Roster *roster, int count, const char *const *labels) {
  NameMap seen = {0};
  for (int i = 0; labels && i < count; i++) name_map_put(s, &seen, labels[i], i);
  size_t distinct = seen.table.count;
  name_map_free(&seen);
  if (labels && (count != roster->count || distinct != (size_t)count))
    fail_as(s, "ValueError", "names: expected %d different names, got %zu among %d", roster->count, distinct, count);
  return !s->failed;
}

static ParameterState *leading_state(const Roster *roster, int i) {
  return roster->members[roster->members[i].leader].state;
}

static const char *key_of(Scope *s, const char *prefix, const Roster *roster, const char *const *labels, int i) {
  return scope_print(s, "%s:%s", prefix, labels ? labels[i] : roster->members[i].state->name);
}

/* With `every_count`, it has a "step:NAME" for each member of the roster, in order, if the rule has them at all. */
static Layout own_layout(Scope *s, const Optimizer *optimizer, const Roster *roster, const char *const *labels,
                         bool every_count) {
  size_t most = 2;
  for (int i = 0; i < roster->count; i++) most += 1 + (size_t)leading_state(roster, i)->num_slots;
  Layout layout = {{0, SCRATCH(s, const char *, most), SCRATCH(s, Val, most)},
                   .owners = SCRATCH(s, const ParameterState *, most)};
  if (s->failed) return (Layout){0};
  for (int i = 0; i < roster->count; i++) {
    const ParameterState *state = leading_state(roster, i);
    const Shape *shape = &roster->members[i].state->shape;
    for (int k = 0; k < state->num_slots; k++) {
      Val slot = {s, state->slots[k]};
      bool is_reshaped = !is_sparse(slot) && shape_size(shape) == size_of(slot);
      add_entry(&layout, key_of(s, slot_name(optimizer, k), roster, labels, i),
                view_of(slot, is_reshaped ? shape : shape_of(slot), 0), state);
    }
  }
  double step = optimizer->settings[STEP];
  layout.step_at = layout.list.count;
  add_entry(&layout, "step", number_array(s, INT64, step), NULL);
  add_entry(&layout, "learning_rate", number_array(s, FLOAT64, optimizer->settings[LEARNING_RATE]), NULL);
  for (int i = 0; i < roster->count && (optimizer->rule == RULE_ADAM || optimizer->rule == RULE_ADAMW); i++) {
    const ParameterState *state = leading_state(roster, i);
    if (every_count || state->missed > 0)
      add_entry(&layout, key_of(s, "step", roster, labels, i),
                number_array(s, INT64, MAX(step - (double)state->missed, 0)), state);
  }
  return s->failed ? (Layout){0} : layout;
}

/* NULL on failure. */
static const Roster *labelled_roster(Scope *s, Optimizer *optimizer, int num_labels, const char *const *labels) {
  notice_new_parameters(s, optimizer);
  const Roster *roster = shared_get(s, &optimizer->roster);
  bool is_sound = roster && check_labels(s, roster, num_labels, labels) &&
                  REQUIRE(s, !s->mode.trace, "a captured function cannot read or load an optimizer's state");
  return is_sound ? roster : NULL;
}

NamedArrays optimizer_state(Scope *s, Optimizer *optimizer, int num_labels, const char *const *labels) {
  const Roster *roster = labelled_roster(s, optimizer, num_labels, labels);
  return roster ? own_layout(s, optimizer, roster, labels, false).list : (NamedArrays){0};
}

static const char *layout_text(Scope *s, Val x) {
  return present(x) ? scope_print(s, "%s %s", dtype_name(dtype_of(x)), shape_text(shape_of(x)).text) : "nothing";
}

static void refuse_entry(Scope *s, const char *key, Val expected, Val found) {
  fail_as(s, "ValueError", "state: %.200s: expected %s, got %s", key, layout_text(s, expected), layout_text(s, found));
}

/* Files exist in which the slots of a float16 weight are float16 too. */
static bool entry_fits(const Layout *own, int i, Val stored) {
  if (!present(stored)) return i > own->step_at + 1;
  return shape_equal(shape_of(stored), shape_of(own->list.arrays[i])) &&
         (dtype_of(stored) == dtype_of(own->list.arrays[i]) ||
          (i < own->step_at && dtype_of(stored) == own->owners[i]->dtype));
}

/* The stored array for each entry, as scratch. NULL unless all of them fit and none is left over. */
static Val *match_arrays(Scope *s, const Layout *own, const NamedArrays *stored) {
  Val *matched = ZEROED_SCRATCH(s, Val, own->list.count);
  NameMap positions = {0};
  for (int i = 0; i < own->list.count; i++) name_map_put(s, &positions, own->list.keys[i], i);
  int stray = NOT_FOUND;
  for (int k = 0; k < stored->count && require_array(stored->arrays[k], "state"); k++) {
    int64_t i = name_map_get(&positions, stored->keys[k]);
    if (i != NOT_FOUND && !present(matched[i]))
      matched[i] = stored->arrays[k];
    else if (stray == NOT_FOUND)
      stray = k;
  }
  name_map_free(&positions);
  for (int i = 0; i < own->list.count && !s->failed; i++)
    if (!entry_fits(own, i, matched[i])) refuse_entry(s, own->list.keys[i], own->list.arrays[i], matched[i]);
  if (stray != NOT_FOUND) refuse_entry(s, stored->keys[stray], NO_VAL, stored->arrays[stray]);
  return s->failed ? NULL : matched;
}

/* How many of `step` steps each member of the roster has missed, as scratch. */
static int64_t *stored_misses(Scope *s, const Layout *own, const Val *matched, int num_members, double step) {
  int64_t *missed = ZEROED_SCRATCH(s, int64_t, num_members);
  for (int i = 0, at = own->step_at + 2; at < own->list.count && !s->failed; i++, at++) {
    double taken = present(matched[at]) ? number_in(matched[at]) : step;
    if (taken >= 0 && taken <= step)
      missed[i] = (int64_t)(step - taken);
    else
      fail_as(s, "ValueError", "state: %.200s: expected 0 to %s, got %s", own->list.keys[at], number_text(step).text,
              number_text(taken).text);
  }
  return missed;
}

void load_optimizer_state(Scope *s, Optimizer *optimizer, int num_labels, const char *const *labels,
                          const NamedArrays *stored) {
  const Roster *roster = labelled_roster(s, optimizer, num_labels, labels);
  if (!roster) return;
  Layout own = own_layout(s, optimizer, roster, labels, true);
  const Val *matched = match_arrays(s, &own, stored);
  if (!matched) return;
  double step = number_in(matched[own.step_at]), rate = number_in(matched[own.step_at + 1]);
  if (!check_setting(s, STEP, step) || !check_setting(s, LEARNING_RATE, rate)) return;
  const int64_t *missed = stored_misses(s, &own, matched, roster->count, step);
  /* Backwards, so that of tied names the first has the last word. */
  for (int i = own.step_at - 1; i >= 0; i--) copy_values(own.list.arrays[i], matched[i]);
  if (s->failed) return;
  for (int i = 0; i < roster->count; i++) roster->members[i].state->missed = missed[i];
  optimizer->settings[STEP] = step;
  optimizer->settings[LEARNING_RATE] = rate;
}
