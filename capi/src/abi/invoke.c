#include "abi/invoke.h"

#include "base/handle.h"
#include "base/memory.h"
#include "dispatch/attr_text.h"
#include "fuse/elementwise.h"
#include "ops/numpy/operator.h"
#include "services/invocation.h"

enum { FEW = 4 };

typedef struct {
  Object object;
  Invocation invocation;
  ParsedAttrs *parsed;
} PreparedOp;

void rebind_destination(NDArrayHandle handle, Val out, Val result) {
  Val successor = destination_successor(out, result);
  if (present(successor)) handle_rebind(handle, successor.t);
}

void ret_outputs(Scope *s, const Val *results, int count, int *num_outputs, NDArrayHandle **outputs,
                 const int **out_stypes) {
  NDArrayHandle *handles = *outputs ? *outputs : ret_arrays(s, results, count);
  const int *types = out_stypes ? ret_storage_types(s, results, count) : NULL;
  RET(s, outputs, handles);
  RET(s, num_outputs, count);
  if (out_stypes) RET(s, out_stypes, types);
}

/* Sets the first `count` of `out`, which has room for every output. `given` is NULL or has `count` handles. */
static void invoke(Scope *s, const Invocation *call, const Val *in, int num_in, const NDArrayHandle *given, int count,
                   Val *out) {
  const Val *targets = given ? arg_arrays(s, count, given, "outputs") : NULL;
  run_invocation(s, call, in, num_in, targets, count, out);
  for (int i = 0; targets && i < count && !s->failed; i++) rebind_destination(given[i], targets[i], out[i]);
}

/* MXNet's convention: with *outputs NULL the library makes the visible outputs, otherwise it writes to those given. */
static void invoke_lists(Scope *s, const Invocation *call, int num_inputs, NDArrayHandle *inputs, int *num_outputs,
                         NDArrayHandle **outputs, const int **out_stypes) {
  int num_in = arg_count(s, num_inputs, inputs, "inputs");
  const Val *in = arg_arrays(s, num_in, inputs, "inputs");
  if (!ARG_POINTER(s, num_outputs) || !ARG_POINTER(s, outputs) || !begin_invocation(s, call, in, num_in)) return;
  int total = op_output_count(call->op, call->attrs), visible = op_visible_count(call->op, call->attrs);
  int count = *outputs ? *num_outputs : visible;
  Val *out = SCRATCH(s, Val, total);
  if (!REQUIRE(s, count == visible || count == total, "outputs: expected %d, got %d", visible, count)) return;
  invoke(s, call, in, num_in, *outputs, count, out);
  ret_outputs(s, out, count, num_outputs, outputs, out_stypes);
}

static ParsedAttrs *parse_invocation(Scope *s, Invocation *call, OpHandle handle, int count, const char **keys,
                                     const char **values) {
  if (!(call->op = arg_op(s, handle, "creator"))) return NULL;
  s->subject = call->op->name;
  count = arg_strings(s, arg_strings(s, count, keys, "param_keys"), values, "param_vals");
  if (UNLIKELY(call->op->specialize) && !(call->op = call->op->specialize(s, count, keys, values))) return NULL;
  ParsedAttrs *parsed = parse_attrs(s, call->op->attrs, count, keys, values);
  if (!parsed) return NULL;
  call->attrs = parsed->attrs;
  call->device = parsed->device;
  return parsed;
}

/* MXNet's clients leave `num_args` for the library to fill in. It matters where it also counts the outputs. */
static bool parse_listed_call(Scope *s, Invocation *call, OpHandle handle, int num_inputs, int count, const char **keys,
                              const char **values) {
  ParsedAttrs *parsed = parse_invocation(s, call, handle, count, keys, values);
  const Attr *attr = parsed && call->op->arity.count_outputs ? find_attr(call->op->attrs, "num_args") : NULL;
  int64_t *num_args = attr ? attr_field(attr, parsed->attrs) : NULL;
  if (num_args && *num_args == 0) *num_args = num_inputs;
  return parsed;
}

int MXImperativeInvoke(AtomicSymbolCreator creator, int num_inputs, NDArrayHandle *inputs, int *num_outputs,
                       NDArrayHandle **outputs, int num_params, const char **param_keys, const char **param_vals) {
  Scope s;
  api_enter(&s, __func__);
  Invocation call = {.as_in_mxnet = true};
  if (parse_listed_call(&s, &call, creator, num_inputs, num_params, param_keys, param_vals))
    invoke_lists(&s, &call, num_inputs, inputs, num_outputs, outputs, NULL);
  return api_leave(&s);
}

int MXImperativeInvokeEx(AtomicSymbolCreator creator, int num_inputs, NDArrayHandle *inputs, int *num_outputs,
                         NDArrayHandle **outputs, int num_params, const char **param_keys, const char **param_vals,
                         const int **out_stypes) {
  Scope s;
  api_enter(&s, __func__);
  Invocation call = {.as_in_mxnet = true};
  if (parse_listed_call(&s, &call, creator, num_inputs, num_params, param_keys, param_vals) &&
      ARG_POINTER(&s, out_stypes))
    invoke_lists(&s, &call, num_inputs, inputs, num_outputs, outputs, out_stypes);
  return api_leave(&s);
}

static atomic_int_least64_t prepared_handles;

int64_t prepared_handle_count(void) { return atomic_load(&prepared_handles); }

static void prepared_destroy(void *self) {
  object_release(((PreparedOp *)self)->parsed);
  mem_free(self, sizeof(PreparedOp));
}

static const ObjectType prepared_type = {"a prepared operator", prepared_destroy};

int MXAGPrepareOp(OpHandle op, int num_params, const char **keys, const char **vals, int *num_outputs,
                  MXAGPreparedHandle *out) {
  Scope s;
  api_enter(&s, __func__);
  PreparedOp *prepared = scope_new_object(&s, &prepared_type, sizeof *prepared);
  if (!prepared) return api_leave(&s);
  prepared->parsed = object_retain(parse_invocation(&s, &prepared->invocation, op, num_params, keys, vals));
  RET(&s, num_outputs, op_visible_count(prepared->invocation.op, prepared->invocation.attrs));
  ret_handle(&s, out, prepared);
  int status = api_leave(&s);
  if (status == 0) atomic_fetch_add(&prepared_handles, 1);
  return status;
}

int MXAGFreePreparedOp(MXAGPreparedHandle handle) {
  int status = api_free(__func__, handle, &prepared_type);
  if (status == 0 && handle) atomic_fetch_sub(&prepared_handles, 1);
  return status;
}

static const Invocation *arg_prepared(Scope *s, MXAGPreparedHandle handle) {
  const PreparedOp *prepared = handle_pin(s, handle, &prepared_type, "prepared", -1);
  if (!prepared) return NULL;
  s->subject = prepared->invocation.op->name;
  return &prepared->invocation;
}

int MXAGCallMany(MXAGPreparedHandle prepared, int num_inputs, NDArrayHandle *inputs, int *num_outputs,
                 NDArrayHandle **outputs) {
  Scope s;
  api_enter(&s, __func__);
  const Invocation *call = arg_prepared(&s, prepared);
  if (call) invoke_lists(&s, call, num_inputs, inputs, num_outputs, outputs, NULL);
  return api_leave(&s);
}

/* Ends a narrow call: leaves the scope, and returns the handle of the one visible output. */
static NDArrayHandle finish_narrow(Scope *s, const Invocation *call, const NDArrayHandle *inputs, int num_in,
                                   NDArrayHandle given) {
  Val in[FEW], few[FEW];
  NDArrayHandle result = given;
  for (int i = 0; i < num_in; i++) in[i] = arg_array(s, inputs[i], "input");
  if (begin_invocation(s, call, in, num_in)) {
    int visible = op_visible_count(call->op, call->attrs), total = op_output_count(call->op, call->attrs);
    Val *out = LOCAL_OR_SCRATCH(s, few, total);
    if (REQUIRE(s, visible == 1, "expected an operator with one output, got one with %d", visible)) {
      invoke(s, call, in, num_in, given ? &given : NULL, 1, out);
      if (!given) ret_array(s, &result, out[0]);
    }
  }
  return api_leave(s) == 0 ? result : NULL;
}

NDArrayHandle MXAGCall(MXAGPreparedHandle prepared, NDArrayHandle first, NDArrayHandle second, NDArrayHandle third,
                       NDArrayHandle out) {
  Scope s;
  api_enter(&s, __func__);
  int num_in = third ? 3 : second ? 2 : first != NULL;
  return finish_narrow(&s, arg_prepared(&s, prepared), (NDArrayHandle[]){first, second, third}, num_in, out);
}

static Invocation with_default_attrs(Scope *s, OpHandle handle) {
  Invocation call = {.op = arg_op(s, handle, "op")};
  if (call.op) s->subject = call.op->name;
  if (call.op && call.op->attrs) parse_invocation(s, &call, handle, 0, NULL, NULL);
  return call;
}

NDArrayHandle MXAGUnary(OpHandle op, NDArrayHandle x) {
  Scope s;
  api_enter(&s, __func__);
  Invocation call = with_default_attrs(&s, op);
  return finish_narrow(&s, &call, &x, 1, NULL);
}

NDArrayHandle MXAGBinary(OpHandle op, NDArrayHandle lhs, NDArrayHandle rhs) {
  Scope s;
  api_enter(&s, __func__);
  Invocation call = with_default_attrs(&s, op);
  return finish_narrow(&s, &call, (NDArrayHandle[]){lhs, rhs}, 2, NULL);
}

static NDArrayHandle finish_with_number(Scope *s, OpHandle op, NDArrayHandle x, const NumberAttrs *number) {
  Invocation call = {arg_op(s, op, "op"), .attrs = number};
  if (call.op && REQUIRE(s, call.op->attrs == &scalar_attrs || call.op->attrs == &number_attrs,
                         "op: expected an operator such as _plus_scalar, got %s", call.op->name))
    s->subject = call.op->name;
  return finish_narrow(s, &call, &x, 1, NULL);
}

NDArrayHandle MXAGScalar(OpHandle op, NDArrayHandle x, double scalar) {
  Scope s;
  api_enter(&s, __func__);
  return finish_with_number(&s, op, x, &(NumberAttrs){.value.scalar = scalar});
}

NDArrayHandle MXAGIntegerScalar(OpHandle op, NDArrayHandle x, int64_t scalar) {
  Scope s;
  api_enter(&s, __func__);
  ScalarAttrs value = {(double)scalar, scalar > MAX_ATTR_INT || scalar < -MAX_ATTR_INT ? scalar : 0};
  return finish_with_number(&s, op, x, &(NumberAttrs){value, .is_int = true});
}
