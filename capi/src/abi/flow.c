/* Loops and branches over a client's functions. */
#include "abi/segment.h"
#include "compile/capture.h"
#include "compile/flow/functions.h"
#include "dispatch/intrinsics.h"
#include "ops/primitive/copy.h"
#include "services/results.h"

static Segment *arg_function(Scope *s, MXAGForwardCallback function, void *context, const char *name) {
  ClientSegment *client = arg_segment(s, function, context, name);
  return client ? &client->segment : NULL;
}

typedef struct {
  const Val *in;
  int count;
} Inputs;

static Inputs enter(Scope *s, const char *call, int count, NDArrayHandle *inputs, int *num_outputs,
                    NDArrayHandle **outputs) {
  api_enter(s, call);
  ARG_POINTER(s, num_outputs);
  ARG_POINTER(s, outputs);
  count = arg_count(s, count, inputs, "inputs");
  const Val *in = arg_arrays(s, count, inputs, "inputs");
  for (int i = 0; i < count && !s->failed; i++) require_array_or_stand_in(in[i], "inputs");
  return (Inputs){in, s->failed ? 0 : count};
}

static int leave(Scope *s, Inputs given, Val *out, int count, int *num_outputs, NDArrayHandle **outputs) {
  separate_results(s, given.in, given.count, out, count);
  ret_array_list(s, out, count, num_outputs, outputs);
  return api_leave(s);
}

static bool check_flags(Scope *s, int flags, int allowed) {
  return REQUIRE(s, (flags & ~allowed) == 0, "flags: expected a sum of this call's MXAG_LOOP_* flags, got %d", flags);
}

int MXAGScan(MXAGForwardCallback body, void *context, int num_inputs, NDArrayHandle *inputs, int num_carries,
             int64_t length, int flags, int *num_outputs, NDArrayHandle **outputs) {
  Scope s;
  Inputs given = enter(&s, __func__, num_inputs, inputs, num_outputs, outputs);
  Segment *step = arg_function(&s, body, context, "body");
  Val *out = NULL;
  int count = 0;
  if (check_flags(&s, flags, MXAG_LOOP_NUMPY | MXAG_LOOP_REVERSE) &&
      REQUIRE(&s, num_carries >= 0 && num_carries <= given.count, "num_carries: expected 0 to %d, got %d", given.count,
              num_carries) &&
      REQUIRE(&s, length >= -1 && length <= MAX_ATTR_INT, "length: expected -1 or a number of steps, got %lld",
              (long long)length))
    out = scan(&s, step,
               &(Scan){given.in, num_carries, given.count - num_carries, length < 0 ? NONE : length,
                       flags & MXAG_LOOP_REVERSE, !(flags & MXAG_LOOP_NUMPY)},
               &count);
  return leave(&s, given, out, count, num_outputs, outputs);
}

int MXAGWhileLoop(MXAGForwardCallback condition, void *condition_context, MXAGForwardCallback body, void *body_context,
                  int num_inputs, NDArrayHandle *inputs, int *num_outputs, NDArrayHandle **outputs) {
  Scope s;
  Inputs given = enter(&s, __func__, num_inputs, inputs, num_outputs, outputs);
  Segment *test = arg_function(&s, condition, condition_context, "condition");
  Segment *step = arg_function(&s, body, body_context, "body");
  int count = 0;
  Val *out = s.failed ? NULL : while_loop(&s, test, step, given.in, given.count, &count);
  return leave(&s, given, out, count, num_outputs, outputs);
}

static Val arg_bound(Scope *s, NDArrayHandle array, int64_t number, const Shape *shape, const char *name) {
  if (!array)
    return REQUIRE(s, number >= -MAX_ATTR_INT / 2 && number <= MAX_ATTR_INT / 2,
                   "%s: expected an integer within 2^52, got %lld", name, (long long)number)
               ? literal(s, shape, INT64, (double)number)
               : poison(s);
  Val bound = arg_array(s, array, name);
  return REQUIRE(s, size_of(bound) == 1 && !dtype_is_float(dtype_of(bound)), "%s: expected one integer, got %s %s",
                 name, dtype_name(dtype_of(bound)), shape_text(shape_of(bound)).text)
             ? Reshape(Cast(bound, INT64), shape)
             : poison(s);
}

int MXAGForLoop(MXAGForwardCallback body, void *context, int num_inputs, NDArrayHandle *inputs, int64_t lower,
                NDArrayHandle lower_array, int64_t upper, NDArrayHandle upper_array, int flags, int *num_outputs,
                NDArrayHandle **outputs) {
  Scope s;
  Inputs given = enter(&s, __func__, num_inputs, inputs, num_outputs, outputs);
  Segment *step = arg_function(&s, body, context, "body");
  Shape shape = flags & MXAG_LOOP_NUMPY ? SCALAR_SHAPE : SHAPE(1);
  Val first = arg_bound(&s, lower_array, lower, &shape, "lower"),
      end = arg_bound(&s, upper_array, upper, &shape, "upper");
  bool is_fixed = !lower_array && !upper_array;
  Val *out = NULL;
  int count = 0;
  if (check_flags(&s, flags, MXAG_LOOP_NUMPY))
    out = counted_loop(step, first, is_fixed ? NO_VAL : end, is_fixed ? MAX(upper - lower, 0) : 0, given.in,
                       given.count, &count);
  return leave(&s, given, out, count, num_outputs, outputs);
}

int MXAGCond(NDArrayHandle condition, MXAGForwardCallback if_true, void *true_context, MXAGForwardCallback if_false,
             void *false_context, int num_inputs, NDArrayHandle *inputs, int *num_outputs, NDArrayHandle **outputs) {
  Scope s;
  Inputs given = enter(&s, __func__, num_inputs, inputs, num_outputs, outputs);
  Val verdict = arg_array(&s, condition, "condition");
  if (is_unset(verdict)) require_array(verdict, "condition");
  Segment *first = arg_function(&s, if_true, true_context, "if_true");
  Segment *second = arg_function(&s, if_false, false_context, "if_false");
  int count = 0;
  Val *out = s.failed ? NULL : branch(verdict, first, second, given.in, given.count, &count);
  return leave(&s, given, out, count, num_outputs, outputs);
}
