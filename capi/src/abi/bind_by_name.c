/* Making an Executor from lists as a binding's users give them, so that no binding matches names itself. */
#include "abi/bind_lists.h"
#include "abi/executor.h"
#include "compile/bind.h"
#include "compile/replay.h"

static bool arg_strictness(Scope *s, int flags) {
  if (flags & ~MXAG_BIND_STRICT) fail(s, "flags: expected 0 or MXAG_BIND_STRICT, got %d", flags);
  return flags & MXAG_BIND_STRICT;
}

/* Per input of the graph, the array that the list has for it, or NULL. */
static Tensor **arg_arrays_for(Scope *s, const SymbolGraph *graph, InputRole role, Named list, const char *name,
                               bool strict) {
  const int *positions = arg_positions_for(s, graph, role, list, name, strict);
  const Val *given = positions ? arg_optional_arrays(s, (int)list.count, list.values, name) : NULL;
  Tensor **arrays = s->failed ? NULL : ZEROED_SCRATCH(s, Tensor *, input_count(graph));
  for (int i = 0; arrays && i < input_count(graph); i++)
    if (positions[i] != NOT_FOUND) arrays[i] = given[positions[i]].t;
  return arrays;
}

int MXAGExecutorBind(SymbolHandle symbol, int dev_type, int dev_id, int num_args, const char **arg_names,
                     NDArrayHandle *args, int num_grads, const char **grad_names, NDArrayHandle *grads,
                     int num_requests, const char **request_names, const char **requests, int num_aux,
                     const char **aux_names, NDArrayHandle *aux, ExecutorHandle shared_exec, int flags,
                     ExecutorHandle *out) {
  Scope s;
  api_enter(&s, __func__);
  SymbolGraph *graph = runnable_snapshot(&s, arg_symbol(&s, symbol, "symbol"));
  Device device = {dev_type, dev_id};
  check_device(&s, device);
  bool strict = arg_strictness(&s, flags);
  Tensor **arguments = arg_arrays_for(&s, graph, ARGUMENTS, (Named){num_args, arg_names, args}, "args", strict);
  Tensor **buffers = arg_arrays_for(&s, graph, ARGUMENTS, (Named){num_grads, grad_names, grads}, "args_grad", strict);
  Tensor **states = arg_arrays_for(&s, graph, AUXILIARY_STATES, (Named){num_aux, aux_names, aux}, "aux_states", strict);
  const GradRequest *wanted =
      arg_requests(&s, graph, (Named){num_requests, request_names, (const void *)requests}, strict);
  Binding *inputs = s.failed ? NULL : SCRATCH(&s, Binding, input_count(graph));
  for (int i = 0; inputs && i < input_count(graph); i++) {
    bool is_state = input_node(graph, i)->is_auxiliary;
    Tensor *gradient = wanted[i] == GRAD_NULL ? NULL : buffers[i];
    inputs[i] = (Binding){is_state ? states[i] : arguments[i], gradient, gradient ? wanted[i] : GRAD_NULL};
    if (!inputs[i].array)
      fail_as(&s, "ValueError", "%s: expected an array for '%.200s', got none", is_state ? "aux_states" : "args",
              input_name(graph, i));
  }
  const Executor *share = arg_optional_executor(&s, shared_exec);
  ret_handle(&s, out, new_executor(&s, new_plan_cache(&s, graph), inputs, device, share));
  return api_leave(&s);
}

int MXAGExecutorSimpleBind(SymbolHandle symbol, int dev_type, int dev_id, int num_shapes, const char **shape_names,
                           const int64_t *starts, const int64_t *sizes, int num_dtypes, const char **dtype_names,
                           const int *dtypes, int num_requests, const char **request_names, const char **requests,
                           int num_shared, const char **shared_names, int num_buffers, const char **buffer_names,
                           NDArrayHandle *buffers, ExecutorHandle shared_exec, int flags, NDArrayHandle **arrays,
                           ExecutorHandle *out) {
  Scope s;
  api_enter(&s, __func__);
  SymbolGraph *graph = runnable_snapshot(&s, arg_symbol(&s, symbol, "symbol"));
  ArrayPool pool = {0};
  SimpleBinding binding = {.device = {dev_type, dev_id}, .pool = &pool};
  check_device(&s, binding.device);
  bool strict = arg_strictness(&s, flags);
  const int *positions = arg_positions(&s, graph, (Named){num_shapes, shape_names, starts}, "shapes", strict);
  binding.shapes =
      arg_input_shapes(&s, graph, positions, &(ShapeTable){(uint32_t)num_shapes, starts, true, sizes, SIGNED_64});
  positions = arg_positions(&s, graph, (Named){num_dtypes, dtype_names, dtypes}, "dtypes", strict);
  binding.dtypes = arg_input_dtypes(&s, graph, positions, dtypes);
  binding.requests = arg_requests(&s, graph, (Named){num_requests, request_names, (const void *)requests}, strict);
  binding.shared = arg_shared_names(&s, graph, (Named){num_shared, shared_names, (const void *)shared_names});
  binding.share = arg_optional_executor(&s, shared_exec);
  int count = arg_strings(&s, arg_count(&s, num_buffers, buffers, "buffers"), buffer_names, "buffer_names");
  const Val *given = arg_arrays(&s, count, buffers, "buffers");
  for (int i = 0; i < count && !s.failed; i++) array_pool_put(&s, &pool, buffer_names[i], given[i].t);
  Executor *executor = ARG_POINTER(&s, arrays) ? simple_bind(&s, graph, &binding) : NULL;
  array_pool_free(&pool);
  NDArrayHandle *handles = ret_bound_arrays(&s, executor);
  ret_handle(&s, out, executor);
  if (!s.failed) *arrays = handles;
  return api_leave(&s);
}
