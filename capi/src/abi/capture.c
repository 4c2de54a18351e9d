#include "abi/capture.h"

#include "abi/api.h"
#include "base/thread.h"
#include "compile/capture.h"

static _Thread_local ThreadExit closing = {.run = close_client_captures};

/* The thread holds a reference to the trace of each capture that its client has open. */
static void close_innermost(void) {
  ClientMode *client = client_mode();
  Object *trace = client->mode.trace;
  leave_capture(&client->mode);
  client->open_captures--;
  object_release(trace);
}

void close_client_captures(void) {
  while (client_mode()->open_captures > 0) close_innermost();
}

int MXAGCaptureBegin(int num_inputs, NDArrayHandle *inputs, NDArrayHandle **stand_ins) {
  Scope s;
  api_enter(&s, __func__);
  int count = arg_count(&s, num_inputs, inputs, "inputs");
  const Val *arguments = arg_arrays(&s, count, inputs, "inputs");
  for (int i = 0; i < count && !s.failed; i++) require_array_or_stand_in(arguments[i], "inputs");
  Val *traced = SCRATCH(&s, Val, count);
  Trace *trace = ARG_POINTER(&s, stand_ins) ? begin_capture(&s, arguments, count, traced) : NULL;
  NDArrayHandle *handles = ret_arrays(&s, traced, count);
  if (s.failed) return api_leave(&s);
  ClientMode *client = client_mode();
  client->mode.trace = object_retain(trace);
  client->mode.guard = s.mode.guard;
  client->open_captures++;
  thread_at_exit(&closing);
  *stand_ins = handles;
  return api_leave(&s);
}

int MXAGCaptureEnd(int num_outputs, NDArrayHandle *outputs, SymbolHandle *symbol, int *num_inputs,
                   const int **arguments, NDArrayHandle **closed_over) {
  Scope s;
  api_enter(&s, __func__);
  int count = arg_count(&s, num_outputs, outputs, "outputs");
  const Val *heads = arg_arrays(&s, count, outputs, "outputs");
  if (!REQUIRE(&s, client_mode()->open_captures > 0, "expected a capture that MXAGCaptureBegin began, got none") ||
      !ARG_POINTER(&s, num_inputs) || !ARG_POINTER(&s, arguments) || !ARG_POINTER(&s, closed_over))
    return api_leave(&s);
  CapturedGraph graph = captured_graph(&s, heads, count);
  int *positions = ret_buffer(&s, SHELF_CODES, (size_t)graph.num_inputs, sizeof(int));
  NDArrayHandle *handles = ret_arrays(&s, graph.closed_over, graph.num_inputs);
  ret_handle(&s, symbol, graph.symbol);
  if (s.failed) return api_leave(&s);
  for (int i = 0; i < graph.num_inputs; i++) positions[i] = graph.arguments[i];
  *num_inputs = graph.num_inputs;
  *arguments = positions;
  *closed_over = handles;
  close_innermost();
  return api_leave(&s);
}

int MXAGCaptureCancel(void) {
  if (client_mode()->open_captures > 0) close_innermost();
  return 0;
}

int MXAGIsCapturing(void) {
  const Trace *trace = (const Trace *)thread_mode()->trace;
  return trace ? trace->depth : 0;
}
