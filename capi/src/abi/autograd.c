#include "abi/api.h"
#include "autograd/backward.h"
#include "autograd/variable.h"
#include "base/handle.h"
#include "services/deferred_backward.h"
#include "services/gradient_status.h"
#include "services/results.h"

int MXAutogradMarkVariables(uint32_t num_var, NDArrayHandle *var_handles, uint32_t *reqs_array,
                            NDArrayHandle *grad_handles) {
  Scope s;
  api_enter(&s, __func__);
  int count = arg_count(&s, num_var, var_handles, "var_handles");
  arg_count(&s, count, reqs_array, "reqs_array");
  arg_count(&s, count, grad_handles, "grad_handles");
  Val *variables = arg_arrays(&s, count, var_handles, "var_handles");
  const Val *gradients = arg_arrays(&s, count, grad_handles, "grad_handles");
  for (int i = 0; i < count && !s.failed; i++) variables[i] = mark_variable(variables[i], gradients[i], reqs_array[i]);
  for (int i = 0; i < count && !s.failed && !s.mode.trace; i++)
    note_gradient_attached(&s, variable_of(variables[i].t->node));
  for (int i = 0; i < count && !s.failed; i++) handle_rebind(var_handles[i], variables[i].t);
  return api_leave(&s);
}

static int run_backward(const char *call, int64_t num_heads, NDArrayHandle *heads, NDArrayHandle *head_grads,
                        int64_t num_variables, NDArrayHandle *variables, int flags, NDArrayHandle **grad_handles,
                        int **grad_stypes) {
  Scope s;
  api_enter(&s, call);
  BackwardRequest request = {.retain_graph = flags & MXAG_RETAIN_GRAPH,
                             .create_graph = flags & MXAG_CREATE_GRAPH,
                             .zeros_if_unreached = flags & MXAG_ZEROS_IF_UNREACHED,
                             .callback_training = flags & MXAG_TRAINING};
  request.num_heads = arg_count(&s, num_heads, heads, "output_handles");
  int count = request.num_variables = arg_count(&s, num_variables, variables, "var_handles");
  request.heads = arg_arrays(&s, request.num_heads, heads, "output_handles");
  request.head_grads = head_grads ? arg_optional_arrays(&s, request.num_heads, head_grads, "ograd_handles") : NULL;
  request.variables = arg_arrays(&s, count, variables, "var_handles");
  Val *gradients = request.gradients = SCRATCH(&s, Val, count);
  if (count > 0) ARG_POINTER(&s, grad_handles);
  if (!s.failed) (s.mode.trace ? backward_in_trace : backward)(&s, &request);
  if (count == 0 && !s.failed && !s.mode.trace) note_backward_pass();
  if (count == 0 || s.failed) return api_leave(&s);

  for (int i = 0; i < count; i++) {
    gradients[i] = owned_copy(gradients[i]);
    if (!s.failed) gradients[i].t->device = request.variables[i].t->device;
  }
  NDArrayHandle *handles = ret_arrays(&s, gradients, count);
  const int *types = ret_storage_types(&s, gradients, count);
  RET(&s, grad_handles, handles);
  if (grad_stypes) RET(&s, grad_stypes, (int *)types);
  return api_leave(&s);
}

int MXAutogradComputeGradient(uint32_t num_output, NDArrayHandle *output_handles) {
  return run_backward(__func__, num_output, output_handles, NULL, 0, NULL, MXAG_TRAINING, NULL, NULL);
}

int MXAutogradBackward(uint32_t num_output, NDArrayHandle *output_handles, NDArrayHandle *ograd_handles,
                       int retain_graph) {
  int flags = MXAG_TRAINING | (retain_graph ? MXAG_RETAIN_GRAPH : 0);
  return run_backward(__func__, num_output, output_handles, ograd_handles, 0, NULL, flags, NULL, NULL);
}

int MXAutogradBackwardEx(uint32_t num_output, NDArrayHandle *output_handles, NDArrayHandle *ograd_handles,
                         uint32_t num_variables, NDArrayHandle *var_handles, int retain_graph, int create_graph,
                         int is_train, NDArrayHandle **grad_handles, int **grad_stypes) {
  int flags =
      (is_train ? MXAG_TRAINING : 0) | (retain_graph ? MXAG_RETAIN_GRAPH : 0) | (create_graph ? MXAG_CREATE_GRAPH : 0);
  return run_backward(__func__, num_output, output_handles, ograd_handles, num_variables, var_handles, flags,
                      grad_handles, grad_stypes);
}

int MXAGAutogradBackward(int num_heads, NDArrayHandle *heads, NDArrayHandle *head_grads, int num_variables,
                         NDArrayHandle *variables, int flags, NDArrayHandle **grad_handles) {
  return run_backward(__func__, num_heads, heads, head_grads, num_variables, variables, flags, grad_handles, NULL);
}

int MXNDArrayGetGrad(NDArrayHandle handle, NDArrayHandle *out) {
  Scope s;
  api_enter(&s, __func__);
  Val x = arg_array(&s, handle, "handle");
  ret_array(&s, out, s.mode.trace ? variable_gradient_in_trace(x) : variable_gradient(x));
  return api_leave(&s);
}

int MXNDArrayGetGradState(NDArrayHandle handle, int *out) {
  Scope s;
  api_enter(&s, __func__);
  Variable *variable = variable_of(arg_array(&s, handle, "handle").t->node);
  RET(&s, out, variable && atomic_load(&variable->fresh));
  return api_leave(&s);
}

int MXNDArraySetGradState(NDArrayHandle handle, int state) {
  Scope s;
  api_enter(&s, __func__);
  Variable *variable = variable_of(arg_array(&s, handle, "handle").t->node);
  if (REQUIRE(&s, variable, "handle: expected a marked variable, got an array that is not one"))
    atomic_store(&variable->fresh, state != 0);
  return api_leave(&s);
}

int MXAGIsInGraph(NDArrayHandle handle, bool *out) {
  Scope s;
  api_enter(&s, __func__);
  Val x = arg_array(&s, handle, "handle");
  RET(&s, out, is_tracked(x));
  return api_leave(&s);
}
