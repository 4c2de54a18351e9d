/* Transforms of a client's function. */
#include "abi/segment.h"
#include "services/results.h"
#include "transforms/gradcheck.h"
#include "transforms/jacobian.h"
#include "transforms/vmap.h"

_Static_assert((int)MXAG_NO_AXIS == NO_AXIS && (int)MXAG_FORWARD_MODE == FORWARD_MODE &&
                   (int)MXAG_REVERSE_MODE == REVERSE_MODE,
               "the codes are the ABI's");

/* What each of these calls begins with. */
typedef struct {
  const Val *in;
  int num_in;
  Segment *function;
} Application;

static Application arg_application(Scope *s, int num_inputs, NDArrayHandle *inputs, MXAGForwardCallback function,
                                   void *context) {
  int count = arg_count(s, num_inputs, inputs, "inputs");
  const Val *in = arg_arrays(s, count, inputs, "inputs");
  return (Application){in, count, (Segment *)arg_segment(s, function, context, "function")};
}

static MappedAxes arg_axes(Scope *s, const struct MXAGAxes *given, const char *name) {
  if (!given) return (MappedAxes){0};
  MappedAxes axes = {arg_count(s, given->count, given->axes, name), given->axes, given->names};
  if (axes.names) arg_strings(s, axes.count, axes.names, name);
  return axes;
}

/* The function may have returned an array that it closed over, which the call's inputs do not list. */
static NDArrayHandle *ret_results(Scope *s, Val *results, int count) {
  for (int k = 0; k < count && !s->failed; k++) results[k] = owned_copy(results[k]);
  return ret_arrays(s, results, count);
}

int MXAGVmap(int num_inputs, NDArrayHandle *inputs, const struct MXAGAxes *in_axes, MXAGForwardCallback function,
             void *context, const struct MXAGAxes *out_axes, int *num_outputs, NDArrayHandle **outputs) {
  Scope s;
  api_enter(&s, __func__);
  Application call = arg_application(&s, num_inputs, inputs, function, context);
  ARG_POINTER(&s, num_outputs);
  ARG_POINTER(&s, outputs);
  const Mapping *mapping =
      capture_for_one_item(&s, call.function, call.in, call.num_in, arg_axes(&s, in_axes, "in_axes"));
  int count;
  Val *out = run_for_all_items(&s, mapping, arg_axes(&s, out_axes, "out_axes"), &count);
  NDArrayHandle *handles = ret_results(&s, out, count);
  RET(&s, outputs, handles);
  RET(&s, num_outputs, count);
  return api_leave(&s);
}

int MXAGJvp(int num_inputs, NDArrayHandle *inputs, NDArrayHandle *tangents, MXAGForwardCallback function, void *context,
            int *num_outputs, NDArrayHandle **outputs, NDArrayHandle **output_tangents) {
  Scope s;
  api_enter(&s, __func__);
  Application call = arg_application(&s, num_inputs, inputs, function, context);
  const Val *directions =
      arg_optional_arrays(&s, arg_count(&s, call.num_in, tangents, "tangents"), tangents, "tangents");
  ARG_POINTER(&s, num_outputs);
  ARG_POINTER(&s, outputs);
  ARG_POINTER(&s, output_tangents);
  Pushed pushed = jvp(&s, call.function, call.in, directions, call.num_in);
  NDArrayHandle *values = ret_results(&s, pushed.outputs, pushed.count);
  NDArrayHandle *derivatives = ret_results(&s, pushed.tangents, pushed.count);
  RET(&s, outputs, values);
  RET(&s, output_tangents, derivatives);
  RET(&s, num_outputs, pushed.count);
  return api_leave(&s);
}

int MXAGJacobian(int num_inputs, NDArrayHandle *inputs, MXAGForwardCallback function, void *context, int mode,
                 int *num_outputs, NDArrayHandle **blocks) {
  Scope s;
  api_enter(&s, __func__);
  Application call = arg_application(&s, num_inputs, inputs, function, context);
  if (mode < MXAG_CHEAPER_MODE || mode > MXAG_REVERSE_MODE)
    fail(&s, "mode: expected 0 (the cheaper), 1 (forward) or 2 (reverse), got %d", mode);
  ARG_POINTER(&s, num_outputs);
  ARG_POINTER(&s, blocks);
  GraphPart part = linearize(&s, call.function, call.in, call.num_in);
  Val *results = jacobian(&s, &part, (JacobianMode)mode);
  NDArrayHandle *handles = ret_results(&s, results, results ? part.num_in * part.num_out : 0);
  RET(&s, blocks, handles);
  RET(&s, num_outputs, part.num_out);
  return api_leave(&s);
}

int MXAGHessian(int num_inputs, NDArrayHandle *inputs, MXAGForwardCallback function, void *context,
                NDArrayHandle **blocks) {
  Scope s;
  api_enter(&s, __func__);
  Application call = arg_application(&s, num_inputs, inputs, function, context);
  ARG_POINTER(&s, blocks);
  GraphPart part = linearize(&s, call.function, call.in, call.num_in);
  Val *results = hessian(&s, &part);
  NDArrayHandle *handles = ret_results(&s, results, results ? part.num_in * part.num_in : 0);
  RET(&s, blocks, handles);
  return api_leave(&s);
}

int MXAGGradCheck(int num_inputs, NDArrayHandle *inputs, MXAGForwardCallback function, void *context, int order,
                  double eps, double atol, double rtol) {
  Scope s;
  api_enter(&s, __func__);
  Application call = arg_application(&s, num_inputs, inputs, function, context);
  gradcheck(&s, call.function, call.in, call.num_in, (CheckOptions){order, eps, atol, rtol});
  return api_leave(&s);
}
