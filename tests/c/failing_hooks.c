/* Jobs under failing allocations in which the library runs the client's code, or watches it: a Custom operator, a
 * checkpoint, a jitted function, the profiler and anomaly mode. Usage: failing_hooks FOLDER */
#include <unistd.h>

#include "faults.h"

typedef int (*AnyCallback)(void);
#define CALLBACK(function) ((AnyCallback)(void (*)(void))(function))

/* The records that the library has been given and has not yet deleted. */
static int live_records;

static int delete_record(void *state) {
  CHECK(!state && live_records-- > 0);
  return true;
}

static int give_record(struct MXCallbackList *list, AnyCallback *callbacks, int count) {
  static void *no_contexts[MAX_HANDLES];
  *list = (struct MXCallbackList){count, callbacks, no_contexts};
  live_records++;
  return true;
}

static int list_nothing(char ***names, void *state) {
  static char *none[] = {NULL};
  *names = none;
  return !state;
}

static int list_one(char ***names, void *state) {
  static char *one[] = {"data", NULL};
  *names = one;
  return !state;
}

static int keep_the_shape(int count, int *ndims, int **shapes, void *state) {
  ndims[count - 1] = ndims[0];
  shapes[count - 1] = shapes[0];
  return !state;
}

static int need_the_gradient(const int *out_grad, const int *in_data, const int *out_data, int *count, int **needed,
                             void *state) {
  static int gradient;
  gradient = out_grad[0];
  *needed = &gradient;
  *count = 1;
  return in_data && out_data && !state;
}

/* Both passes of y = -x. */
static int negate(int count, void **arrays, int *tags, const int *requests, const int is_train, void *state) {
  enum { INPUT, OUTPUT, INPUT_GRADIENT, OUTPUT_GRADIENT, STATE, NUM_TAGS };
  NDArrayHandle tagged[NUM_TAGS] = {0};
  for (int i = 0; i < count; i++) tagged[tags[i]] = arrays[i];
  bool is_backward = tagged[INPUT_GRADIENT] != NULL;
  NDArrayHandle *to = &tagged[is_backward ? INPUT_GRADIENT : OUTPUT];
  bool succeeded = ok(MXImperativeInvoke(op("negative"), 1, &tagged[is_backward ? OUTPUT_GRADIENT : INPUT], &(int){1},
                                         &to, 0, NULL, NULL));
  for (int i = 0; i < count; i++) MUST(MXNDArrayFree(arrays[i]));
  CHECK(requests[0] == MXAG_GRAD_WRITE && is_train && !state);
  return succeeded;
}

static int create_negation(const char *context, int count, unsigned **shapes, const int *ndims, const int *dtypes,
                           struct MXCallbackList *list, void *state) {
  static AnyCallback callbacks[] = {CALLBACK(delete_record), CALLBACK(negate), CALLBACK(negate)};
  CHECK(context && count == 1 && shapes && ndims && dtypes && !state);
  return give_record(list, callbacks, COUNT_OF(callbacks));
}

static int describe_negation(const char *type, int count, const char **keys, const char **values,
                             struct MXCallbackList *list) {
  static AnyCallback callbacks[] = {CALLBACK(delete_record),  CALLBACK(list_one),       CALLBACK(list_one),
                                    CALLBACK(list_nothing),   CALLBACK(keep_the_shape), CALLBACK(need_the_gradient),
                                    CALLBACK(create_negation)};
  CHECK(type && count == 1 && keys && values);
  return give_record(list, callbacks, COUNT_OF(callbacks));
}

static float differentiate(NDArrayHandle head, NDArrayHandle x) {
  MXAGAutogradSetMode(MXAG_RECORDING, 0);
  TRY(MXAutogradComputeGradient(1, &head));
  return first_gradient(x);
}

static float run_a_custom_operator(void) {
  static bool is_registered;
  if (!is_registered) TRY(MXCustomOpRegister("negation", describe_negation));
  is_registered = true;
  NDArrayHandle x = array(variable(1, 2, 3, MXAG_GRAD_WRITE)), y, *list = NULL;
  MXAGAutogradSetMode(MXAG_RECORDING | MXAG_TRAINING, MXAG_RECORDING | MXAG_TRAINING);
  TRY(MXImperativeInvoke(op("Custom"), 1, &x, &(int){0}, &list, 2, (const char *[]){"op_type", "colour"},
                         (const char *[]){"negation", "red"}));
  own_arrays(&y, list, 1);
  float slope = differentiate(apply("broadcast_mul", y, x), x);
  CHECK(isnan(slope) || slope == -6);
  return slope;
}

static int cube(int count, NDArrayHandle *inputs, int *num_outputs, NDArrayHandle **outputs, void *context) {
  static NDArrayHandle result;
  NDArrayHandle square = MXAGUnary(op("square"), inputs[0]);
  result = square ? MXAGBinary(op("broadcast_mul"), square, inputs[0]) : NULL;
  ok(result ? 0 : -1);
  CHECK(count == 1 && !context && MXNDArrayFree(square) == 0 && MXNDArrayFree(inputs[0]) == 0);
  *outputs = &result;
  *num_outputs = 1;
  return result ? 0 : -1;
}

static void release_checkpoint(void *context) { delete_record(context); }

static float recompute_a_checkpoint(void) {
  NDArrayHandle x = array(variable(1, 2, 2, MXAG_GRAD_WRITE)), y, *list;
  MXAGAutogradSetMode(MXAG_RECORDING, MXAG_RECORDING);
  TRY(MXAGCheckpoint(1, &x, cube, release_checkpoint, NULL, &(int){0}, &list));
  live_records++;
  own_arrays(&y, list, 1);
  float slope = differentiate(y, x);
  CHECK(isnan(slope) || slope == 12);
  return slope;
}

/* The first call captures, and the second finds that capture. */
static float call_a_jitted_function(void) {
  NDArrayHandle x = array(variable(1, 2, 2, MXAG_GRAD_WRITE)), y, *list;
  MXAGJitHandle jit;
  TRY(MXAGJitCreate(&jit));
  own(jit, MXAGJitFree);
  MXAGAutogradSetMode(MXAG_RECORDING, MXAG_RECORDING);
  for (int call = 0; call < 2; call++) {
    int64_t form = call == 0 ? 7 : 0;
    int count;
    TRY(MXAGJitCall(jit, 0, 1, &x, call == 0 ? cube : NULL, NULL, NULL, &form, &count, &list));
    CHECK(count == 1 && form == 7);
    own_arrays(&y, list, 1);
  }
  float slope = differentiate(y, x);
  CHECK(isnan(slope) || slope == 12);
  return slope;
}

/* Gives x * w and the gradient of that by x, where `context` is w. */
static int product_and_slope(int count, NDArrayHandle *inputs, int *num_outputs, NDArrayHandle **outputs,
                             void *context) {
  static NDArrayHandle results[2];
  NDArrayHandle *gradients;
  results[0] = MXAGBinary(op("broadcast_mul"), inputs[0], context);
  bool worked = ok(results[0] ? MXAGAutogradBackward(1, results, NULL, 1, inputs, MXAG_CREATE_GRAPH, &gradients) : -1);
  results[1] = worked ? gradients[0] : NULL;
  CHECK(count == 1 && MXNDArrayFree(inputs[0]) == 0 && (worked || MXNDArrayFree(results[0]) == 0));
  *outputs = results;
  *num_outputs = COUNT_OF(results);
  return worked ? 0 : -1;
}

static float chain_calls_with_two_results(void) {
  NDArrayHandle x = array(variable(1, 2, 2, MXAG_GRAD_WRITE)), w = array(variable(1, 2, 3, MXAG_GRAD_WRITE)), y[2],
                *list;
  MXAGJitHandle jit;
  TRY(MXAGJitCreate(&jit));
  own(jit, MXAGJitFree);
  MXAGAutogradSetMode(MXAG_RECORDING, MXAG_RECORDING);
  TRY(MXAGJitCall(jit, 0, 1, &x, product_and_slope, w, NULL, &(int64_t){0}, &(int){0}, &list));
  own_arrays(y, list, COUNT_OF(y));
  TRY(MXAGCheckpoint(1, y, product_and_slope, NULL, w, &(int){0}, &list));
  own_arrays(y, list, COUNT_OF(y));
  float slope = differentiate(y[0], w);
  CHECK(isnan(slope) || slope == 12);
  return slope;
}

static int square_the_carry(int count, NDArrayHandle *inputs, int *num_outputs, NDArrayHandle **outputs,
                            void *context) {
  static NDArrayHandle results[2];
  results[0] = MXAGUnary(op("square"), inputs[0]);
  results[1] = results[0] ? MXAGBinary(op("broadcast_mul"), inputs[0], inputs[1]) : NULL;
  ok(results[1] ? 0 : -1);
  CHECK(count == 2 && !context && MXNDArrayFree(inputs[0]) == 0 && MXNDArrayFree(inputs[1]) == 0);
  if (!results[1]) CHECK(MXNDArrayFree(results[0]) == 0);
  *outputs = results;
  *num_outputs = 2;
  return results[1] ? 0 : -1;
}

/* Two steps give x^4. */
static float differentiate_a_loop(void) {
  NDArrayHandle x = array(variable(1, 2, 2, MXAG_GRAD_WRITE)), rows = array(variable(2, 2, 1, MXAG_GRAD_WRITE));
  NDArrayHandle results[2], *list;
  MXAGAutogradSetMode(MXAG_RECORDING, MXAG_RECORDING);
  TRY(MXAGScan(square_the_carry, NULL, 2, (NDArrayHandle[]){x, rows}, 1, -1, 0, &(int){0}, &list));
  own_arrays(results, list, 2);
  float slope = differentiate(apply("broadcast_add", results[0], apply("zeros_like", results[1], NULL)), x);
  CHECK(isnan(slope) || slope == 2 * 32);
  return slope;
}

static float profile_and_look_for_anomalies(void) {
  TRY(MXSetProfilerConfig(1, (const char *[]){"filename"}, (const char *[]){"trace.json"}));
  TRY(MXSetProfilerState(true));
  ProfileHandle domain, task;
  TRY(MXProfileCreateDomain("training", &domain));
  TRY(MXProfileCreateTask(own(domain, MXProfileDestroyHandle), "step", &task));
  TRY(MXProfileDurationStart(own(task, MXProfileDestroyHandle)));
  MXAGSetAnomalyMode(true);
  NDArrayHandle x = array(variable(1, 2, 3, MXAG_GRAD_WRITE));
  MXAGAutogradSetMode(MXAG_RECORDING, MXAG_RECORDING);
  float slope = differentiate(apply("square", x, NULL), x);
  TRY(MXProfileDurationStop(task));
  TRY(MXProfileSetMarker(domain, "done", "process"));
  const char *table;
  TRY(MXAggregateProfileStatsPrint(&table, true));
  TRY(MXDumpProfile(true));
  CHECK(isnan(slope) || slope == 6);
  return slope;
}

int main(int argc, char **argv) {
  CHECK(argc == 2 && chdir(argv[1]) == 0);
  check_job("run a Custom operator", run_a_custom_operator);
  check_job("recompute a checkpoint", recompute_a_checkpoint);
  check_job("differentiate a loop", differentiate_a_loop);
  CHECK(live_records == 0);
  check_job("call a jitted function", call_a_jitted_function);
  check_job("chain calls with two results", chain_calls_with_two_results);
  check_job("profile, and look for anomalies", profile_and_look_for_anomalies);
  return 0;
}
