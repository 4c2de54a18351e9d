#include "compile/cached_op.h"

#include "abi/invoke.h"
#include "abi/monitor.h"
#include "abi/symbol.h"
#include "dispatch/apply.h"
#include "services/cut_gradients.h"

/* They steer MXNet's memory planning and scheduling, which a plan does for itself. */
typedef struct {
  bool static_alloc, static_shape, is_dynamic;
  int64_t inline_limit, forward_bulk_size, backward_bulk_size;
  Numbers data_indices, param_indices;
  const char *subgraph;
} Flags;
static ATTRS(flag_attrs, Flags, ATTR(Flags, static_alloc, BOOL, "False", ""),
             ATTR(Flags, static_shape, BOOL, "False", ""), ATTR(Flags, is_dynamic, BOOL, "False", ""),
             ATTR(Flags, inline_limit, INT, "2", ""), ATTR(Flags, forward_bulk_size, INT, "15", ""),
             ATTR(Flags, backward_bulk_size, INT, "15", ""), ATTR(Flags, data_indices, NUMBERS, "()", ""),
             ATTR(Flags, param_indices, NUMBERS, "()", ""), ATTR(Flags, subgraph, TEXT, "", ""));

static int create(const char *call, SymbolHandle symbol, int num_flags, const char **keys, const char **vals,
                  CachedOpHandle *out) {
  Scope s;
  api_enter(&s, call);
  parse_attrs(&s, &flag_attrs, arg_pairs(&s, num_flags, keys, vals), keys, vals);
  ret_handle(&s, out, new_cached_op(&s, arg_symbol(&s, symbol, "handle")));
  return api_leave(&s);
}

int MXCreateCachedOp(SymbolHandle handle, CachedOpHandle *out) { return create(__func__, handle, 0, NULL, NULL, out); }

int MXCreateCachedOpEx(SymbolHandle handle, int num_flags, const char **keys, const char **vals, CachedOpHandle *out) {
  return create(__func__, handle, num_flags, keys, vals, out);
}

int MXCreateCachedOpEX(SymbolHandle handle, int num_flags, const char **keys, const char **vals, CachedOpHandle *out,
                       bool thread_safe UNUSED) {
  return create(__func__, handle, num_flags, keys, vals, out);
}

int MXFreeCachedOp(CachedOpHandle handle) { return api_free(__func__, handle, &cached_op_type); }

static CachedOp *arg_cached_op(Scope *s, CachedOpHandle handle) {
  return handle_pin(s, handle, &cached_op_type, "handle", -1);
}

static void write_results(Scope *s, const NDArrayHandle *handles, const Val *targets, const Val *results, int count) {
  for (int i = 0; i < count; i++)
    if (!is_unset(targets[i])) check_fits(targets[i], shape_of(results[i]), dtype_of(results[i]));
  for (int i = 0; i < count && !s->mode.trace; i++)
    if (!is_unset(targets[i])) copy_values(targets[i], results[i]);
  for (int i = 0; i < count && !s->failed; i++) rebind_destination(handles[i], targets[i], results[i]);
}

static void invoke(Scope *s, CachedOpHandle handle, int num_inputs, NDArrayHandle *inputs, int *num_outputs,
                   NDArrayHandle **outputs, const int **out_stypes) {
  CachedOp *op = arg_cached_op(s, handle);
  int num_in = arg_count(s, num_inputs, inputs, "inputs");
  const Val *in = arg_arrays(s, num_in, inputs, "inputs");
  if (!ARG_POINTER(s, num_outputs) || !ARG_POINTER(s, outputs)) return;
  int count = head_count(op->cache->graph);
  if (*outputs && !REQUIRE(s, *num_outputs == count, "outputs: expected %d, got %d", count, *num_outputs)) return;
  const Val *targets = *outputs ? arg_arrays(s, count, *outputs, "outputs") : NULL;
  for (int i = 0; targets && i < count; i++) check_writable(targets[i]);
  Val *results = SCRATCH(s, Val, count);
  if (!results) return;
  warn_of_cut_gradients(s, in, num_in);
  call_cached_op(s, op, in, num_in, targets, results);
  separate_results(s, in, num_in, results, count);
  if (targets && !s->failed) write_results(s, *outputs, targets, results, count);
  ret_outputs(s, results, count, num_outputs, outputs, out_stypes);
}

int MXInvokeCachedOp(CachedOpHandle handle, int num_inputs, NDArrayHandle *inputs, int *num_outputs,
                     NDArrayHandle **outputs) {
  Scope s;
  api_enter(&s, __func__);
  invoke(&s, handle, num_inputs, inputs, num_outputs, outputs, NULL);
  return api_leave(&s);
}

int MXInvokeCachedOpEx(CachedOpHandle handle, int num_inputs, NDArrayHandle *inputs, int *num_outputs,
                       NDArrayHandle **outputs, const int **out_stypes) {
  Scope s;
  api_enter(&s, __func__);
  if (ARG_POINTER(&s, out_stypes)) invoke(&s, handle, num_inputs, inputs, num_outputs, outputs, out_stypes);
  return api_leave(&s);
}

int MXCachedOpRegisterOpHook(NDArrayHandle handle, CachedOpMonitorCallback callback, bool monitor_all) {
  Scope s;
  api_enter(&s, __func__);
  CachedOp *op = arg_cached_op(&s, handle);
  Monitor *monitor = cached_op_monitor(&s, callback, monitor_all);
  if (!s.failed) shared_set(&op->monitor, monitor);
  return api_leave(&s);
}

_Static_assert(MXAG_ALL_PASSES == (1 << PASS_COUNT) - 1 && MXAG_PASS_REUSE_MEMORY == 1 << PASS_REUSE_MEMORY,
               "the header lists the passes in the same order");

int MXAGSetPasses(int passes, int *previous) {
  Scope s;
  api_enter(&s, __func__);
  if (REQUIRE(&s, (passes & ~MXAG_ALL_PASSES) == 0, "passes: expected a sum of MXAG_PASS_* flags, got %d", passes))
    RET(&s, previous, (int)choose_passes((unsigned)passes));
  return api_leave(&s);
}
