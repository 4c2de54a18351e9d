/* The layout of an optimizer's saved state: "SLOT:NAME" for each slot of each parameter, then "step" (one int64) and
 * "learning_rate" (one float64). Files in this layout exist, so it may grow but must not change. */
#include "base/index_map.h"
#include "base/text.h"
#include "kernels/convert.h"
#include "services/optimizer.h"

static void add_array(NamedArrays *list, const char *key, Val array) {
  list->keys[list->count] = key;
  list->arrays[list->count++] = array;
}

static void add_number(Scope *s, NamedArrays *list, const char *key, DType dtype, double value) {
  Val array = new_array(s, &SHAPE(1), dtype);
  fill_values(array, value);
  add_array(list, key, array);
}

static double number_in(Val x) { return x.scope->failed ? 0 : read_element(data_of(x), dtype_of(x), 0); }

static bool check_labels(Scope *s, const Roster *roster, int count, const char *const *labels) {
  NameMap seen = {0};
  for (int i = 0; labels && i < count; i++) name_map_put(s, &seen, labels[i], i);
  size_t distinct = seen.table.count;
  name_map_free(&seen);
  if (labels && (count != roster->count || distinct != (size_t)count))
    fail_as(s, "ValueError", "names: expected %d different names, got %zu among %d", roster->count, distinct, count);
  return !s->failed;
}

NamedArrays optimizer_state(Scope *s, Optimizer *optimizer, int num_labels, const char *const *labels) {
  const Roster *roster = shared_get(s, &optimizer->roster);
  if (!roster || !check_labels(s, roster, num_labels, labels) ||
      !REQUIRE(s, !s->mode.trace, "a captured function cannot read or load an optimizer's state"))
    return (NamedArrays){0};
  size_t most = 2;
  for (int i = 0; i < roster->count; i++) most += (size_t)roster->members[i].state->num_slots;
  NamedArrays list = {0, SCRATCH(s, const char *, most), SCRATCH(s, Val, most)};
  if (s->failed) return (NamedArrays){0};
  for (int i = 0; i < roster->count; i++) {
    const ParameterState *state = roster->members[i].state;
    for (int k = 0; k < state->num_slots; k++)
      add_array(&list, scope_print(s, "%s:%s", slot_name(optimizer, k), labels ? labels[i] : state->name),
                alias_of((Val){s, state->slots[k]}));
  }
  add_number(s, &list, "step", INT64, optimizer->settings[STEP]);
  add_number(s, &list, "learning_rate", FLOAT64, optimizer->settings[LEARNING_RATE]);
  return s->failed ? (NamedArrays){0} : list;
}

static const char *layout_text(Scope *s, Val x) {
  return present(x) ? scope_print(s, "%s %s", dtype_name(dtype_of(x)), shape_text(shape_of(x)).text) : "nothing";
}

static void refuse_entry(Scope *s, const char *key, Val expected, Val found) {
  fail_as(s, "ValueError", "state: %.200s: expected %s, got %s", key, layout_text(s, expected), layout_text(s, found));
}

/* The stored array for each of the optimizer's own, as scratch. NULL unless the two lists have one layout. */
static Val *match_arrays(Scope *s, const NamedArrays *own, const NamedArrays *stored) {
  Val *matched = ZEROED_SCRATCH(s, Val, own->count);
  NameMap positions = {0};
  for (int i = 0; i < own->count; i++) name_map_put(s, &positions, own->keys[i], i);
  int stray = NOT_FOUND;
  for (int k = 0; k < stored->count && require_array(stored->arrays[k], "state"); k++) {
    int64_t i = name_map_get(&positions, stored->keys[k]);
    if (i != NOT_FOUND && !present(matched[i]))
      matched[i] = stored->arrays[k];
    else if (stray == NOT_FOUND)
      stray = k;
  }
  name_map_free(&positions);
  for (int i = 0; i < own->count && !s->failed; i++)
    if (!present(matched[i]) || !shape_equal(shape_of(matched[i]), shape_of(own->arrays[i])) ||
        dtype_of(matched[i]) != dtype_of(own->arrays[i]))
      refuse_entry(s, own->keys[i], own->arrays[i], matched[i]);
  if (stray != NOT_FOUND) refuse_entry(s, stored->keys[stray], NO_VAL, stored->arrays[stray]);
  return s->failed ? NULL : matched;
}

void load_optimizer_state(Scope *s, Optimizer *optimizer, int num_labels, const char *const *labels,
                          const NamedArrays *stored) {
  NamedArrays own = optimizer_state(s, optimizer, num_labels, labels);
  const Val *matched = match_arrays(s, &own, stored);
  if (!matched) return;
  int step_at = own.count - 2, rate_at = own.count - 1;
  copy_values(own.arrays[step_at], matched[step_at]);
  copy_values(own.arrays[rate_at], matched[rate_at]);
  double step = number_in(own.arrays[step_at]), rate = number_in(own.arrays[rate_at]);
  if (!check_setting(s, STEP, step) || !check_setting(s, LEARNING_RATE, rate)) return;
  for (int i = 0; i < step_at; i++) copy_values(own.arrays[i], matched[i]);
  if (s->failed) return;
  optimizer->settings[STEP] = step;
  optimizer->settings[LEARNING_RATE] = rate;
}
