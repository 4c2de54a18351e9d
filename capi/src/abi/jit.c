#include "services/jit.h"

#include "abi/segment.h"
#include "base/handle.h"

int MXAGJitCreate(MXAGJitHandle *out) {
  Scope s;
  api_enter(&s, __func__);
  ret_handle(&s, out, new_jit(&s));
  return api_leave(&s);
}

int MXAGJitFree(MXAGJitHandle handle) { return api_free(__func__, handle, &jit_type); }

int MXAGJitCall(MXAGJitHandle handle, int64_t key, int num_inputs, NDArrayHandle *inputs, MXAGForwardCallback function,
                void *context, const char **names, int64_t *form, int *num_outputs, NDArrayHandle **outputs) {
  Scope s;
  api_enter(&s, __func__);
  Jit *jit = handle_pin(&s, handle, &jit_type, "handle", -1);
  JitCall call = {key, .num_arguments = arg_count(&s, num_inputs, inputs, "inputs"), .names = names, .form = form};
  call.arguments = arg_arrays(&s, call.num_arguments, inputs, "inputs");
  if (names) arg_strings(&s, call.num_arguments + 1, names, "names");
  ClientSegment *client = function ? arg_segment(&s, function, context, "function") : NULL;
  call.function = client ? &client->segment : NULL;
  if (!ARG_POINTER(&s, form) || !ARG_POINTER(&s, num_outputs) || !ARG_POINTER(&s, outputs)) return api_leave(&s);
  int count;
  const Val *results = call_jit(&s, jit, &call, &count);
  NDArrayHandle *handles = ret_arrays(&s, results, MAX(count, 0));
  RET(&s, outputs, handles);
  RET(&s, num_outputs, count);
  return api_leave(&s);
}

int MXAGJitForget(MXAGJitHandle handle, int64_t key) {
  Scope s;
  api_enter(&s, __func__);
  Jit *jit = handle_pin(&s, handle, &jit_type, "handle", -1);
  if (jit) forget_captures(jit, key);
  return api_leave(&s);
}

int MXAGJitClosesOver(MXAGJitHandle handle, int64_t key, NDArrayHandle array, int *out) {
  Scope s;
  api_enter(&s, __func__);
  Jit *jit = handle_pin(&s, handle, &jit_type, "handle", -1);
  handle_pin(&s, array, &tensor_type, "array", -1);
  bool is_used = !s.failed && jit_closes_over(&s, jit, key, array);
  RET(&s, out, is_used);
  return api_leave(&s);
}
