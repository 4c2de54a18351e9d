#include "compile/capture.h"

#include "abi/api.h"
#include "base/thread.h"

static void close_capture(void);

/* The reference behind the thread's Mode.trace. */
static _Thread_local struct {
  Trace *trace;
  int num_arguments;
  ThreadExit exit;
} capture = {.exit.run = close_capture};

static void close_capture(void) {
  Trace *trace = capture.trace;
  capture.trace = NULL;
  thread_mode()->trace = NULL;
  thread_mode()->guard = NULL;
  object_release(trace);
}

int MXAGCaptureBegin(int num_inputs, NDArrayHandle *inputs, NDArrayHandle **stand_ins) {
  Scope s;
  api_enter(&s, __func__);
  int count = arg_count(&s, num_inputs, inputs, "inputs");
  const Val *arguments = arg_arrays(&s, count, inputs, "inputs");
  Val *traced = SCRATCH(&s, Val, count);
  Trace *trace = ARG_POINTER(&s, stand_ins) ? begin_capture(&s, arguments, count, traced) : NULL;
  NDArrayHandle *handles = ret_arrays(&s, traced, count);
  if (s.failed) return api_leave(&s);
  close_capture();
  capture.trace = object_retain(trace);
  thread_mode()->trace = s.mode.trace;
  thread_mode()->guard = s.mode.guard;
  capture.num_arguments = count;
  thread_at_exit(&capture.exit);
  *stand_ins = handles;
  return api_leave(&s);
}

int MXAGCaptureEnd(int num_outputs, NDArrayHandle *outputs, SymbolHandle *symbol, int *num_inputs,
                   const int **arguments, NDArrayHandle **closed_over) {
  Scope s;
  api_enter(&s, __func__);
  int count = arg_count(&s, num_outputs, outputs, "outputs");
  const Val *heads = arg_arrays(&s, count, outputs, "outputs");
  if (!REQUIRE(&s, s.mode.trace, "expected a capture on this thread, got none") || !ARG_POINTER(&s, num_inputs) ||
      !ARG_POINTER(&s, arguments) || !ARG_POINTER(&s, closed_over))
    return api_leave(&s);
  CapturedGraph graph = captured_graph(&s, capture.num_arguments, heads, count);
  int *positions = ret_buffer(&s, SHELF_CODES, (size_t)graph.num_inputs, sizeof(int));
  NDArrayHandle *handles = ret_arrays(&s, graph.closed_over, graph.num_inputs);
  ret_handle(&s, symbol, graph.symbol);
  if (s.failed) return api_leave(&s);
  for (int i = 0; i < graph.num_inputs; i++) positions[i] = graph.arguments[i];
  *num_inputs = graph.num_inputs;
  *arguments = positions;
  *closed_over = handles;
  close_capture();
  return api_leave(&s);
}

int MXAGCaptureCancel(void) {
  close_capture();
  return 0;
}

int MXAGIsCapturing(void) { return thread_mode()->trace != NULL; }
