#include "abi/api.h"
#include "base/handle.h"
#include "services/gradient_status.h"
#include "services/optimizer_calls.h"

static Optimizer *arg_optimizer(Scope *s, MXAGOptimizerHandle handle) {
  return handle_pin(s, handle, &optimizer_type, "optimizer", -1);
}

int MXAGOptimizerCreate(const char *rule, int num_slots, const char **slots, MXAGOptimizerHandle *out) {
  Scope s;
  api_enter(&s, __func__);
  int count = arg_strings(&s, num_slots, slots, "slots");
  if (s.mode.trace) fail(&s, "a captured function cannot make an optimizer; make it beforehand");
  if (ARG_POINTER(&s, rule)) ret_handle(&s, out, new_optimizer(&s, rule, count, slots));
  return api_leave(&s);
}

int MXAGOptimizerFree(MXAGOptimizerHandle optimizer) { return api_free(__func__, optimizer, &optimizer_type); }

int MXAGOptimizerSet(MXAGOptimizerHandle optimizer, const char *name, double value) {
  Scope s;
  api_enter(&s, __func__);
  Optimizer *self = arg_optimizer(&s, optimizer);
  if (ARG_POINTER(&s, name)) set_unless_captured(&s, self, name, value);
  return api_leave(&s);
}

int MXAGOptimizerGet(MXAGOptimizerHandle optimizer, const char *name, double *out) {
  Scope s;
  api_enter(&s, __func__);
  const Optimizer *self = arg_optimizer(&s, optimizer);
  Setting setting = ARG_POINTER(&s, name) ? find_setting(&s, name) : LEARNING_RATE;
  leave_to_plain_calls(&s, "reading an optimizer's setting", "it reads an optimizer's setting or its count of steps");
  RET(&s, out, self->settings[setting]);
  return api_leave(&s);
}

int MXAGOptimizerSetParameters(MXAGOptimizerHandle optimizer, int num_parameters, const char **names,
                               NDArrayHandle *parameters) {
  Scope s;
  api_enter(&s, __func__);
  Optimizer *self = arg_optimizer(&s, optimizer);
  int count = arg_count(&s, arg_strings(&s, num_parameters, names, "names"), parameters, "parameters");
  const Val *weights = arg_arrays(&s, count, parameters, "parameters");
  /* The state of a new parameter is real, even if a captured function lists it. */
  s.mode.trace = NULL;
  s.mode.guard = NULL;
  if (!s.failed) set_parameters(&s, self, count, names, weights, parameters);
  return api_leave(&s);
}

int MXAGOptimizerSetSchedule(MXAGOptimizerHandle optimizer, int num_options, const char **keys, const char **vals) {
  Scope s;
  api_enter(&s, __func__);
  Optimizer *self = arg_optimizer(&s, optimizer);
  int count = arg_pairs(&s, num_options, keys, vals);
  if (!s.failed) set_schedule(&s, self, count, keys, vals);
  return api_leave(&s);
}

int MXAGOptimizerGetRate(MXAGOptimizerHandle optimizer, double *out) {
  Scope s;
  api_enter(&s, __func__);
  Optimizer *self = arg_optimizer(&s, optimizer);
  leave_to_plain_calls(&s, "reading an optimizer's setting", "it reads an optimizer's learning rate");
  double rate = self ? scheduled_rate(&s, self) : 0;
  RET(&s, out, rate);
  return api_leave(&s);
}

int MXAGOptimizerSetGroups(MXAGOptimizerHandle optimizer, int num_groups, const char **patterns,
                           const double *rate_factors, const double *weight_decays) {
  Scope s;
  api_enter(&s, __func__);
  Optimizer *self = arg_optimizer(&s, optimizer);
  int count = arg_count(&s, arg_strings(&s, num_groups, patterns, "patterns"), rate_factors, "rate_factors");
  ParameterGroup *groups = SCRATCH(&s, ParameterGroup, arg_count(&s, count, weight_decays, "weight_decays"));
  for (int i = 0; groups && i < count; i++)
    groups[i] = (ParameterGroup){patterns[i], rate_factors[i], weight_decays[i]};
  if (!s.failed) set_groups(&s, self, groups, count);
  return api_leave(&s);
}

int MXAGOptimizerStep(MXAGOptimizerHandle optimizer, int num_gradients, NDArrayHandle *gradients) {
  Scope s;
  api_enter(&s, __func__);
  Parameters parameters;
  int count = arg_count(&s, num_gradients, gradients, "gradients");
  if (!find_parameters(&s, optimizer, &parameters)) return api_leave(&s);
  const Val *given = gradients && check_gradient_count(&s, &parameters, (size_t)count)
                         ? arg_optional_arrays(&s, count, gradients, "gradients")
                         : NULL;
  step_now_or_later(&s, optimizer, &parameters, given, count);
  return api_leave(&s);
}

int MXAGOptimizerZeroGrad(MXAGOptimizerHandle optimizer) {
  Scope s;
  api_enter(&s, __func__);
  Parameters parameters;
  if (find_parameters(&s, optimizer, &parameters)) clear_now_or_later(&s, optimizer, &parameters);
  return api_leave(&s);
}

int MXAGOptimizerGetState(MXAGOptimizerHandle optimizer, int num_labels, const char **labels, int *out_size,
                          const char ***out_keys, NDArrayHandle **out_arr) {
  Scope s;
  api_enter(&s, __func__);
  Optimizer *self = arg_optimizer(&s, optimizer);
  int count = arg_strings(&s, num_labels, labels, "labels");
  if (!ARG_POINTER(&s, out_size) || !ARG_POINTER(&s, out_keys) || !ARG_POINTER(&s, out_arr)) return api_leave(&s);
  NamedArrays state = optimizer_state(&s, self, count, labels);
  const char **keys = ret_texts(&s, state.keys, (size_t)state.count);
  ret_array_list(&s, state.arrays, state.count, out_size, out_arr);
  RET(&s, out_keys, keys);
  return api_leave(&s);
}

int MXAGOptimizerSetState(MXAGOptimizerHandle optimizer, int num_labels, const char **labels, int num_arrays,
                          const char **keys, NDArrayHandle *arrays) {
  Scope s;
  api_enter(&s, __func__);
  Optimizer *self = arg_optimizer(&s, optimizer);
  int label_count = arg_strings(&s, num_labels, labels, "labels");
  int count = arg_count(&s, arg_strings(&s, num_arrays, keys, "keys"), arrays, "arrays");
  NamedArrays stored = {count, keys, arg_arrays(&s, count, arrays, "arrays")};
  if (!s.failed) load_optimizer_state(&s, self, label_count, labels, &stored);
  return api_leave(&s);
}

int MXAGOptimizerBeginStep(MXAGOptimizerHandle optimizer, double *rescale_grad, int *out_size,
                           NDArrayHandle **out_arr) {
  Scope s;
  api_enter(&s, __func__);
  Parameters parameters;
  if (!find_parameters(&s, optimizer, &parameters) || !ARG_POINTER(&s, rescale_grad) || !ARG_POINTER(&s, out_size) ||
      !ARG_POINTER(&s, out_arr))
    return api_leave(&s);
  double factor = 1;
  int count = parameters.roster->num_listed * (1 + parameters.optimizer->num_client_slots);
  bool is_traced = leave_to_plain_calls(&s, "an optimizer's step", "its optimizer has an update of its own");
  const Val *given = is_traced ? ZEROED_SCRATCH(&s, Val, count) : begin_client_step(&s, &parameters, &factor);
  NDArrayHandle *arrays = ret_arrays(&s, given, count);
  if (s.failed) return api_leave(&s);
  if (!is_traced) parameters.optimizer->settings[STEP] = parameters.optimizer->settings[STEP] + 1;
  *rescale_grad = factor;
  *out_size = count;
  *out_arr = arrays;
  return api_leave(&s);
}

int MXAGOptimizerEndStep(MXAGOptimizerHandle optimizer, int complete) {
  Scope s;
  api_enter(&s, __func__);
  Parameters parameters;
  if (find_parameters(&s, optimizer, &parameters) && !s.mode.trace) end_client_step(&s, &parameters, complete);
  return api_leave(&s);
}

int MXAGOptimizerUpdate(MXAGOptimizerHandle optimizer, int num_arrays, NDArrayHandle *arrays, double wd,
                        double rescale_grad, double clip_gradient, int lazy_update, NDArrayHandle out) {
  Scope s;
  api_enter(&s, __func__);
  Optimizer *self = arg_optimizer(&s, optimizer);
  int count = arg_count(&s, num_arrays, arrays, "arrays");
  const Val *in = arg_arrays(&s, count, arrays, "arrays");
  Val target = arg_array(&s, out, "out");
  if (!s.failed)
    update_arrays(&s, self, in, count, target, (UpdateTerms){wd, rescale_grad, clip_gradient, lazy_update});
  return api_leave(&s);
}

int MXAGOptimizerCorrectBias(MXAGOptimizerHandle optimizer, double rate, double *out_lr, double *out_epsilon) {
  Scope s;
  api_enter(&s, __func__);
  const Optimizer *self = arg_optimizer(&s, optimizer);
  if (!ARG_POINTER(&s, out_lr) || !ARG_POINTER(&s, out_epsilon)) return api_leave(&s);
  Corrected corrected = bias_corrected(self, rate, MAX(self->settings[STEP], 1));
  *out_lr = corrected.lr;
  *out_epsilon = corrected.epsilon;
  return api_leave(&s);
}

int MXAGGetGradStatus(NDArrayHandle handle, int *out_request, int *out_status) {
  Scope s;
  api_enter(&s, __func__);
  const Variable *variable = variable_of(arg_array(&s, handle, "handle").t->node);
  if (!ARG_POINTER(&s, out_request) || !ARG_POINTER(&s, out_status) ||
      !REQUIRE(&s, !s.mode.trace, "a captured function cannot ask what a gradient buffer holds"))
    return api_leave(&s);
  GradientStatus status = variable ? gradient_status(&s, variable) : GRADIENT_NONE;
  RET(&s, out_request, variable ? (int)variable->request : MXAG_GRAD_NULL);
  RET(&s, out_status, (int)status);
  return api_leave(&s);
}
