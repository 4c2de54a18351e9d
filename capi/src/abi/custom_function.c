/* The two protocols by which a client supplies a gradient: MXNet's, and ours. */
#include "abi/custom_function.h"

#include "autograd/custom.h"
#include "autograd/variable.h"
#include "base/handle.h"
#include "base/memory.h"
#include "dispatch/intrinsics.h"
#include "services/cut_gradients.h"
#include "services/results.h"

enum { SLOT_BACKWARD, SLOT_DELETE, SLOT_COUNT };

typedef struct {
  CustomFunction function;
  AnyFunction backward, jvp, release;
  void *backward_context, *release_context;
} ClientFunction;

static void client_function_destroy(void *self) {
  ClientFunction client = *(ClientFunction *)self;
  mem_free(self, sizeof client);
  if (!client.release) return;
  if (client.function.once_differentiable)
    ((CustomFunctionDelFunc)client.release)(client.release_context);
  else
    ((MXAGReleaseCallback)client.release)(client.release_context);
}

static const ObjectType client_function_type = {"a custom function", client_function_destroy};

void make_gradient_arrays(const Backward *b, Val *values, Val *buffers) {
  for (int i = 0; i < b->num_out; i++) values[i] = converted_copy(gradient_of(b, i), dtype_of(b->out[i]));
  for (int i = 0; i < b->num_in; i++) buffers[i] = b->in_grad[i] = alias_of(ZerosLike(b->in[i]));
}

static void fail_callback(Scope *s, const char *name) {
  fail(s, "the %s callback of a custom function reported a failure", name);
}

/* Always asking for `write` into scratch, and accumulating here, avoids two faults of MXNet's Python frontend. */
static void mxnet_backward(CustomFunction *self, const Backward *b, const Val *saved UNUSED, int num_saved UNUSED) {
  Scope *s = b->scope;
  const ClientFunction *client = (const ClientFunction *)self;
  Val *values = SCRATCH(s, Val, b->num_out + b->num_in);
  int *requests = SCRATCH(s, int, b->num_in);
  if (s->failed) return;
  make_gradient_arrays(b, values, values + b->num_out);
  for (int i = 0; i < b->num_in; i++) requests[i] = GRAD_WRITE;
  ClientMode outer;
  NDArrayHandle *handles =
      enter_with_handles(s, (Mode){.training = b->callback_training}, values, b->num_out + b->num_in, &outer);
  if (!handles) return;
  int succeeded = ((CustomFunctionBwdFunc)client->backward)(b->num_out, b->num_in, handles, requests,
                                                            b->callback_training, client->backward_context);
  leave_callback(outer);
  if (!succeeded) fail_callback(s, "backward");
}

/* Our backward and jvp callbacks have one form: derivatives at one end of the function, for those at the other. */
typedef struct {
  const char *name;
  AnyFunction callback;
  const Val *given;
  Val *results;
  int num_given, num_results;
  bool training;
} OwnRule;

static void call_own_rule(Scope *s, const ClientFunction *client, OwnRule rule, const Val *saved, int num_saved) {
  Val *values = SCRATCH(s, Val, rule.num_given + num_saved);
  NDArrayHandle *results = ZEROED_SCRATCH(s, NDArrayHandle, rule.num_results);
  if (s->failed) return;
  for (int i = 0; i < rule.num_given; i++) values[i] = present(rule.given[i]) ? owned_copy(rule.given[i]) : NO_VAL;
  for (int i = 0; i < num_saved; i++) values[rule.num_given + i] = saved[i];
  ClientMode outer;
  Mode mode = {.recording = s->mode.recording, .training = rule.training};
  NDArrayHandle *handles = enter_with_handles(s, mode, values, rule.num_given + num_saved, &outer);
  if (!handles) return;
  int status = ((MXAGBackwardCallback)rule.callback)(rule.num_given, handles, num_saved, handles + rule.num_given,
                                                     rule.num_results, results, client->backward_context);
  leave_callback(outer);
  if (status != 0) fail_callback(s, rule.name);
  for (int i = 0; i < rule.num_results; i++)
    if (results[i]) rule.results[i] = arg_array(s, results[i], "a custom function's derivative");
  free_handles(s, results, rule.num_results);
  /* The client may reuse an array that it still holds, before the sweep has read it. */
  for (int i = 0; i < rule.num_results && !s->failed; i++)
    if (results[i] && data_of(rule.results[i])) rule.results[i] = owned_copy(rule.results[i]);
}

static void own_backward(CustomFunction *self, const Backward *b, const Val *saved, int num_saved) {
  const ClientFunction *client = (const ClientFunction *)self;
  OwnRule rule = {"backward", client->backward, b->out_grad, b->in_grad, b->num_out, b->num_in, b->callback_training};
  call_own_rule(b->scope, client, rule, saved, num_saved);
}

static void own_jvp(CustomFunction *self, const Forward *f, const Val *saved, int num_saved) {
  const ClientFunction *client = (const ClientFunction *)self;
  OwnRule rule = {"jvp", client->jvp, f->in_tangent, f->out_tangent, f->num_in, f->num_out, f->scope->mode.training};
  call_own_rule(f->scope, client, rule, saved, num_saved);
}

static void unwrap_call(Scope *s, CustomCall *call, int num_inputs, NDArrayHandle *inputs, int num_results,
                        NDArrayHandle *results) {
  call->num_inputs = arg_count(s, num_inputs, inputs, "inputs");
  call->num_results = arg_count(s, num_results, results, "outputs");
  call->inputs = arg_arrays(s, call->num_inputs, inputs, "inputs");
  call->results = arg_arrays(s, call->num_results, results, "outputs");
}

static bool check_callback_list(Scope *s, const struct MXCallbackList *callbacks) {
  return ARG_POINTER(s, callbacks) &&
         REQUIRE(s,
                 callbacks->num_callbacks >= SLOT_COUNT && callbacks->callbacks && callbacks->contexts &&
                     callbacks->callbacks[SLOT_BACKWARD],
                 "callbacks: expected a backward and a delete callback with their contexts, got an incomplete list");
}

int MXCustomFunctionRecord(int num_inputs, NDArrayHandle *inputs, int num_outputs, NDArrayHandle *outputs,
                           struct MXCallbackList *callbacks) {
  Scope s;
  api_enter(&s, __func__);
  CustomCall call = {0};
  unwrap_call(&s, &call, num_inputs, inputs, num_outputs, outputs);
  if (!s.mode.recording) fail(&s, "expected recording to be on, but it is off");
  for (int i = 0; i < call.num_results && !s.failed; i++)
    if (is_tracked(call.results[i]))
      fail(&s, "outputs[%d]: expected a new array, got one that is already in a graph", i);
  Val *recorded = SCRATCH(&s, Val, call.num_results);
  ClientFunction *client =
      check_callback_list(&s, callbacks) ? scope_new_object(&s, &client_function_type, sizeof *client) : NULL;
  if (!client) return api_leave(&s);
  client->function.backward = mxnet_backward;
  client->function.once_differentiable = true;
  client->backward = (AnyFunction)callbacks->callbacks[SLOT_BACKWARD];
  client->backward_context = callbacks->contexts[SLOT_BACKWARD];
  call.function = &client->function;
  record_custom_function(&s, &call, recorded);
  if (s.failed) return api_leave(&s);
  client->release = (AnyFunction)callbacks->callbacks[SLOT_DELETE];
  client->release_context = callbacks->contexts[SLOT_DELETE];
  for (int i = 0; i < call.num_results; i++) handle_rebind(outputs[i], recorded[i].t);
  return api_leave(&s);
}

static int record_own_function(const char *name, int num_inputs, NDArrayHandle *inputs, int num_results,
                               NDArrayHandle *results, int num_saved, NDArrayHandle *saved,
                               MXAGBackwardCallback backward, MXAGBackwardCallback jvp, MXAGReleaseCallback release,
                               void *context, NDArrayHandle **outputs) {
  Scope s;
  api_enter(&s, name);
  CustomCall call = {0};
  unwrap_call(&s, &call, num_inputs, inputs, num_results, results);
  call.num_saved = arg_count(&s, num_saved, saved, "saved");
  call.saved = arg_arrays(&s, call.num_saved, saved, "saved");
  if (!backward) fail(&s, "backward: expected a function, got NULL");
  ARG_POINTER(&s, outputs);
  Val *recorded = SCRATCH(&s, Val, call.num_results);
  ClientFunction *client = scope_new_object(&s, &client_function_type, sizeof *client);
  if (!client) return api_leave(&s);
  warn_of_cut_gradients(&s, call.inputs, call.num_inputs);
  client->function.backward = own_backward;
  client->function.jvp = jvp ? own_jvp : NULL;
  client->backward = (AnyFunction)backward;
  client->jvp = (AnyFunction)jvp;
  client->backward_context = client->release_context = context;
  call.function = &client->function;
  record_custom_function(&s, &call, recorded);
  separate_results(&s, call.inputs, call.num_inputs, recorded, call.num_results);
  NDArrayHandle *handles = ret_arrays(&s, recorded, call.num_results);
  RET(&s, outputs, handles);
  if (!s.failed) client->release = (AnyFunction)release;
  return api_leave(&s);
}

int MXAGCustomFunctionRecord(int num_inputs, NDArrayHandle *inputs, int num_results, NDArrayHandle *results,
                             int num_saved, NDArrayHandle *saved, MXAGBackwardCallback backward,
                             MXAGReleaseCallback release, void *context, NDArrayHandle **outputs) {
  return record_own_function(__func__, num_inputs, inputs, num_results, results, num_saved, saved, backward, NULL,
                             release, context, outputs);
}

int MXAGCustomFunctionRecordEx(int num_inputs, NDArrayHandle *inputs, int num_results, NDArrayHandle *results,
                               int num_saved, NDArrayHandle *saved, MXAGBackwardCallback backward,
                               MXAGBackwardCallback jvp, MXAGReleaseCallback release, void *context,
                               NDArrayHandle **outputs) {
  return record_own_function(__func__, num_inputs, inputs, num_results, results, num_saved, saved, backward, jvp,
                             release, context, outputs);
}
