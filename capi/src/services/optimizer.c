/* An optimizer's settings, and the list of its parameters. */
#include "services/optimizer.h"

#include <math.h>

#include "base/handle.h"
#include "base/index_map.h"
#include "base/memory.h"
#include "base/text.h"
#include "dispatch/trace.h"
#include "tensor/sparse.h"

/* Up to here a double counts exactly. */
static const double MAX_STEP = 0x1p53;

static void optimizer_destroy(void *self) {
  Optimizer *optimizer = self;
  for (int i = 0; i < optimizer->num_client_slots; i++)
    mem_free(optimizer->client_slots[i], strlen(optimizer->client_slots[i]) + 1);
  object_release(optimizer->roster.object);
  object_release(optimizer->schedule.object);
  object_release(optimizer->groups.object);
  mem_free(optimizer, sizeof *optimizer);
}

static size_t state_bytes(const char *name) { return sizeof(ParameterState) + strlen(name) + 1; }

static void state_destroy(void *self) {
  ParameterState *state = self;
  for (int i = 0; i < state->num_slots; i++) object_release(state->slots[i]);
  mem_free(state, state_bytes(state->name));
}

static size_t roster_bytes(int count) { return sizeof(Roster) + (size_t)count * sizeof(struct Member); }

static void roster_destroy(void *self) {
  Roster *roster = self;
  for (int i = 0; i < roster->count; i++) object_release(roster->members[i].state);
  mem_free(roster, roster_bytes(roster->count));
}

const ObjectType optimizer_type = {"an optimizer", optimizer_destroy};
static const ObjectType state_type = {"a parameter's state", state_destroy};
static const ObjectType roster_type = {"an optimizer's parameters", roster_destroy};

static void add_client_slot(Scope *s, Optimizer *optimizer, const char *name) {
  for (int i = 0; i < optimizer->num_client_slots; i++)
    if (strcmp(name, optimizer->client_slots[i]) == 0)
      fail_as(s, "ValueError", "slots: expected each name once, got '%.100s' twice", name);
  size_t bytes = strlen(name) + 1;
  char *copy = s->failed ? NULL : mem_alloc(bytes);
  if (copy)
    optimizer->client_slots[optimizer->num_client_slots++] = memcpy(copy, name, bytes);
  else
    fail_out_of_memory(s, bytes);
}

Optimizer *new_optimizer(Scope *s, const char *rule, int num_slots, const char *const *slots) {
  int code = find_word(RULE_NAMES, rule);
  if (!REQUIRE(s, code >= 0, "rule: expected one of " RULE_NAMES ", got '%.100s'", rule) ||
      !REQUIRE(s, num_slots <= MAX_SLOTS, "slots: expected at most %d, got %d", MAX_SLOTS, num_slots))
    return NULL;
  Optimizer *optimizer = scope_new_object(s, &optimizer_type, sizeof *optimizer);
  Roster *empty = scope_new_object(s, &roster_type, roster_bytes(0));
  if (s->failed) return NULL;
  const double defaults[SETTING_COUNT] = {[LEARNING_RATE] = code == RULE_SGD ? 0.01 : 0.001,
                                          [WEIGHT_DECAY] = code == RULE_ADAMW ? 0.01 : 0,
                                          [CLIP_NORM] = INFINITY,
                                          [CLIP_VALUE] = INFINITY,
                                          [BETA1] = 0.9,
                                          [BETA2] = 0.999,
                                          [EPSILON] = 1e-8};
  for (int i = 0; i < SETTING_COUNT; i++) optimizer->settings[i] = defaults[i];
  optimizer->rule = (UpdateRule)code;
  optimizer->has_client_slots = slots || code == RULE_CUSTOM;
  for (int i = 0; slots && i < num_slots; i++) add_client_slot(s, optimizer, slots[i]);
  shared_set(&optimizer->roster, empty);
  return s->failed ? NULL : optimizer;
}

Setting find_setting(Scope *s, const char *name) {
  int code = find_word(SETTING_NAMES, name);
  return REQUIRE(s, code >= 0, "name: expected one of " SETTING_NAMES ", got '%.100s'", name) ? (Setting)code
                                                                                              : LEARNING_RATE;
}

bool check_setting(Scope *s, Setting setting, double value) {
  bool fits = isfinite(value);
  const char *expected = "a finite number that is at least 0";
  if (setting == MOMENTUM || setting == BETA1 || setting == BETA2) {
    fits = value < 1;
    expected = "a number that is at least 0 and below 1";
  } else if (setting == CLIP_NORM || setting == CLIP_VALUE) {
    fits = true;
    expected = "a number that is at least 0";
  } else if (setting == STEP) {
    fits = value <= MAX_STEP && value == floor(value);
    expected = "a whole number that is at least 0 and at most 2^53";
  }
  if (!fits || !(value >= 0))
    fail_as(s, "ValueError", "%s: expected %s, got %s", word_at(s, SETTING_NAMES, (int)setting), expected,
            number_text(value).text);
  return !s->failed;
}

void change_setting(Scope *s, Optimizer *optimizer, Setting setting, double value) {
  const Roster *roster = check_setting(s, setting, value) ? shared_get(s, &optimizer->roster) : NULL;
  if (!roster) return;
  optimizer->settings[setting] = value;
  for (int i = 0; setting == STEP && i < roster->count; i++) {
    ParameterState *state = roster->members[i].state;
    state->missed = MIN(state->missed, (int64_t)value);
  }
}

static int slots_needed(const Optimizer *optimizer) {
  if (optimizer->has_client_slots) return optimizer->num_client_slots;
  return optimizer->rule == RULE_SGD ? optimizer->settings[MOMENTUM] != 0 : 2;
}

const char *slot_name(const Optimizer *optimizer, int slot) {
  if (optimizer->has_client_slots) return optimizer->client_slots[slot];
  return optimizer->rule == RULE_SGD ? "velocity" : slot == 0 ? "mean" : "variance";
}

/* In float16 the square of a gradient of 1e-4 is 0. A client's own update calls operators, which take one dtype. */
DType slot_dtype(const Optimizer *optimizer, Val weight) {
  return dtype_of(weight) == FLOAT16 && !optimizer->has_client_slots ? FLOAT32 : dtype_of(weight);
}

static ParameterState *new_state(const Optimizer *optimizer, const char *name, Val weight, int num_slots) {
  Scope *s = weight.scope;
  ParameterState *state = scope_new_object(s, &state_type, state_bytes(name));
  if (!state) return NULL;
  memcpy(state->name, name, strlen(name) + 1);
  state->shape = *shape_of(weight);
  state->dtype = dtype_of(weight);
  state->missed = (int64_t)optimizer->settings[STEP];
  s->mode.device = weight.t->device;
  while (state->num_slots < num_slots && require_array(weight, "parameters")) {
    Val zeros = new_zeros(s, storage_type_of(weight), shape_of(weight), slot_dtype(optimizer, weight));
    state->slots[state->num_slots++] = object_retain(zeros.t);
  }
  return state;
}

/* Sets each listed member's leader. Arrays may start at one address and differ in size, as `w` and `w[0]` do, so the
 * leaders at an address form a chain. */
static void find_ties(Scope *s, Roster *roster, const Val *weights) {
  PointerMap latest = {0};
  int *earlier = SCRATCH(s, int, roster->num_listed);
  for (int i = 0; i < roster->num_listed && !s->failed; i++) {
    const void *address = size_of(weights[i]) > 0 ? elements_address(weights[i]) : NULL;
    int k = earlier[i] = address ? (int)pointer_map_get(&latest, address) : NOT_FOUND;
    while (k != NOT_FOUND &&
           (size_of(weights[k]) != size_of(weights[i]) || dtype_of(weights[k]) != dtype_of(weights[i])))
      k = earlier[k];
    roster->members[i].leader = k == NOT_FOUND ? i : k;
    roster->has_ties |= k != NOT_FOUND;
    if (address && k == NOT_FOUND) pointer_map_put(s, &latest, address, i);
  }
  pointer_map_free(&latest);
}

/* Sets each name's position among the old members, or NOT_FOUND, and marks those members. Returns how many it found. */
static int find_members(Scope *s, const Roster *old, int count, const char *const *names, int *found, bool *is_listed) {
  NameMap given = {0};
  for (int i = 0; i < count && !s->failed; i++) {
    found[i] = NOT_FOUND;
    if (name_map_get(&given, names[i]) != NOT_FOUND)
      fail_as(s, "ValueError", "names: expected each once, got '%.100s' twice", names[i]);
    name_map_put(s, &given, names[i], i);
  }
  int num_found = 0;
  for (int k = 0; k < old->count && !s->failed; k++) {
    int64_t i = name_map_get(&given, old->members[k].state->name);
    is_listed[k] = i != NOT_FOUND;
    if (is_listed[k]) found[i] = k;
    num_found += is_listed[k];
  }
  name_map_free(&given);
  return num_found;
}

void set_parameters(Scope *s, Optimizer *optimizer, int count, const char *const *names, const Val *parameters,
                    void *const *handles) {
  const Roster *old = shared_get(s, &optimizer->roster);
  if (!old) return;
  int *found = SCRATCH(s, int, count);
  bool *is_listed = SCRATCH(s, bool, old->count);
  int total = count + old->count - find_members(s, old, count, names, found, is_listed);
  Roster *roster = scope_new_object(s, &roster_type, roster_bytes(total));
  if (!roster) return;
  roster->num_listed = count;
  roster->count = total;
  find_ties(s, roster, parameters);
  for (int i = 0; i < count && !s->failed; i++) {
    struct Member *member = &roster->members[i];
    ParameterState *state = found[i] == NOT_FOUND ? NULL : old->members[found[i]].state;
    /* Slots may come late: SGD's when its momentum is first set, and a tied name's when it gets an array of its own. */
    int needed = member->leader == i && !is_unset(parameters[i]) ? slots_needed(optimizer) : 0;
    if (!state || state->num_slots < needed || state->shape.ndim == UNKNOWN)
      state = new_state(optimizer, names[i], parameters[i], needed);
    member->state = object_retain(state);
    member->handle = handles[i];
  }
  for (int k = 0, next = count; k < old->count && !s->failed; k++) {
    if (is_listed[k]) continue;
    roster->members[next] = (struct Member){object_retain(old->members[k].state), next, NULL};
    next++;
  }
  if (!s->failed) shared_set(&optimizer->roster, roster);
}

void notice_new_parameters(Scope *s, Optimizer *optimizer) {
  const Roster *roster = s->failed ? NULL : shared_get(s, &optimizer->roster);
  bool any = false;
  for (int i = 0; roster && i < roster->num_listed && !any; i++) {
    const struct Member *member = &roster->members[i];
    const Tensor *now = member->state->shape.ndim == UNKNOWN ? handle_find(s, member->handle) : NULL;
    any = now && now->shape.ndim != UNKNOWN;
  }
  if (!any) return;
  int count = roster->num_listed;
  const char **names = SCRATCH(s, const char *, count);
  void **handles = SCRATCH(s, void *, count);
  Val *parameters = SCRATCH(s, Val, count);
  for (int i = 0; i < count && !s->failed; i++) {
    names[i] = roster->members[i].state->name;
    handles[i] = roster->members[i].handle;
    parameters[i] = (Val){s, handle_pin(s, handles[i], &tensor_type, "parameters", i)};
  }
  Mode outer = s->mode;
  suspend_captures(&s->mode);
  if (!s->failed) set_parameters(s, optimizer, count, names, parameters, handles);
  s->mode = outer;
}
