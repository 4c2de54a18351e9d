#include "services/optimizer_calls.h"

#include "autograd/variable.h"
#include "base/handle.h"
#include "compile/deferred.h"

bool find_parameters(Scope *s, const void *handle, Parameters *parameters) {
  Optimizer *optimizer = handle_pin(s, handle, &optimizer_type, "optimizer", -1);
  notice_new_parameters(s, optimizer);
  const Roster *roster = optimizer ? shared_get(s, &optimizer->roster) : NULL;
  Val *weights = roster ? SCRATCH(s, Val, roster->num_listed) : NULL;
  for (int i = 0; weights && i < roster->num_listed; i++)
    weights[i] = (Val){s, handle_pin(s, roster->members[i].handle, &tensor_type, "parameters", i)};
  *parameters = (Parameters){optimizer, roster, weights};
  return weights && !s->failed;
}

static Val *list_weights(Scope *s, const Action *action, const Val *arrays UNUSED, int *count) {
  Parameters parameters;
  if (!find_parameters(s, action->handle, &parameters)) return NULL;
  Val *written = SCRATCH(s, Val, parameters.roster->num_listed);
  for (int i = 0; written && i < parameters.roster->num_listed; i++) written[(*count)++] = parameters.weights[i];
  return written;
}

static Val *list_buffers(Scope *s, const Action *action, const Val *arrays, int *count) {
  Val *written = list_weights(s, action, arrays, count);
  for (int i = 0; i < *count; i++) {
    const Variable *variable = variable_of(written[i].t->node);
    written[i] = variable ? (Val){s, variable->gradient} : NO_VAL;
  }
  return written;
}

bool check_gradient_count(Scope *s, const Parameters *parameters, size_t count) {
  if (count != (size_t)parameters->roster->num_listed)
    fail_as(s, "ValueError", "gradients: expected one for each of the %d parameters, got %zu",
            parameters->roster->num_listed, count);
  return !s->failed;
}

static void take_step(Scope *s, const Action *action, const Val *arrays UNUSED, const Val *gradients) {
  Parameters parameters;
  size_t count = action->inputs.count;
  if (find_parameters(s, action->handle, &parameters) && (count == 0 || check_gradient_count(s, &parameters, count)))
    optimizer_step(s, &parameters, count > 0 ? gradients : NULL);
}

static void clear_buffers(Scope *s, const Action *action, const Val *arrays UNUSED, const Val *values UNUSED) {
  Parameters parameters;
  if (find_parameters(s, action->handle, &parameters)) zero_gradients(s, &parameters);
}

static const ActionKind stepping = {.list_writes = list_weights, .take = take_step};
static const ActionKind clearing = {.list_writes = list_buffers, .take = clear_buffers, .clears_buffers = true};

bool leave_to_plain_calls(Scope *s, const char *what, const char *obstacle) {
  Deferred *deferred = s->mode.trace ? require_deferred(s, what) : NULL;
  if (deferred) deferred->obstacle = obstacle;
  return s->mode.trace != NULL;
}

void step_now_or_later(Scope *s, void *handle, const Parameters *parameters, const Val *given, int count) {
  if (s->mode.trace)
    defer(s, require_deferred(s, "an optimizer's step"), &stepping, handle, given, count);
  else
    optimizer_step(s, parameters, given);
}

void clear_now_or_later(Scope *s, void *handle, const Parameters *parameters) {
  if (s->mode.trace)
    defer(s, require_deferred(s, "clearing gradients"), &clearing, handle, NULL, 0);
  else
    zero_gradients(s, parameters);
}

void set_unless_captured(Scope *s, Optimizer *optimizer, const char *name, double value) {
  Setting setting = find_setting(s, name);
  const Deferred *deferred = current_deferred(s);
  if (!s->mode.trace)
    change_setting(s, optimizer, setting, value);
  else if (!s->failed && optimizer->settings[setting] != value && !(deferred && deferred->obstacle))
    fail(s, "%s: a captured function cannot change a setting, because later calls would not; change it between calls",
         name);
}
