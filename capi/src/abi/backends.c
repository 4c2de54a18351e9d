/* MXNet's speed hints, which ask a backend such as oneDNN to take over groups of a graph's operators. Every graph is
 * fused here when it is compiled, so these check their arguments and change nothing. */
#include "abi/symbol.h"
#include "symbol/compose.h"

static void ret_same_graph(Scope *s, SymbolHandle sym_handle, SymbolHandle *ret_sym_handle) {
  const Symbol *symbol = arg_symbol(s, sym_handle, "sym_handle");
  if (symbol) ret_handle(s, ret_sym_handle, symbol_copy(s, symbol));
}

int MXGenBackendSubgraph(SymbolHandle sym_handle, const char *backend, SymbolHandle *ret_sym_handle) {
  Scope s;
  api_enter(&s, __func__);
  ARG_POINTER(&s, backend);
  ret_same_graph(&s, sym_handle, ret_sym_handle);
  return api_leave(&s);
}

/* A backend may add arrays to a graph's inputs. This says that none was added. */
static void ret_no_arrays(Scope *s, int *new_cnt, NDArrayHandle **new_handle, char ***new_names_handle) {
  RET(s, new_cnt, 0);
  RET(s, new_handle, NULL);
  RET(s, new_names_handle, NULL);
}

int MXOptimizeForBackend(SymbolHandle sym_handle, const char *backend_name, int dev_type UNUSED,
                         SymbolHandle *ret_sym_handle, uint32_t args_len, NDArrayHandle *in_args_handle,
                         uint32_t aux_len, NDArrayHandle *in_aux_handle, uint32_t num_options, const char **keys,
                         const char **vals, uint32_t num_input_shapes, const char **input_shape_names,
                         const int64_t *input_shape_data UNUSED, const uint32_t *input_shape_idx UNUSED,
                         uint32_t num_input_dtypes, const char **input_dtype_names, const int *input_dtypes UNUSED,
                         uint32_t num_input_stypes, const char **input_stype_names, const int *input_stypes UNUSED,
                         bool skip_infer UNUSED, int *new_args_cnt, NDArrayHandle **new_args_handle,
                         char ***new_arg_names_handle, int *new_aux_cnt, NDArrayHandle **new_aux_handle,
                         char ***new_aux_names_handle) {
  Scope s;
  api_enter(&s, __func__);
  ARG_POINTER(&s, backend_name);
  arg_optional_arrays(&s, arg_count(&s, args_len, in_args_handle, "in_args_handle"), in_args_handle, "in_args_handle");
  arg_optional_arrays(&s, arg_count(&s, aux_len, in_aux_handle, "in_aux_handle"), in_aux_handle, "in_aux_handle");
  arg_settings(&s, num_options, keys, vals);
  arg_strings(&s, num_input_shapes, input_shape_names, "input_shape_names");
  arg_strings(&s, num_input_dtypes, input_dtype_names, "input_dtype_names");
  arg_strings(&s, num_input_stypes, input_stype_names, "input_stype_names");
  ret_no_arrays(&s, new_args_cnt, new_args_handle, new_arg_names_handle);
  ret_no_arrays(&s, new_aux_cnt, new_aux_handle, new_aux_names_handle);
  ret_same_graph(&s, sym_handle, ret_sym_handle);
  return api_leave(&s);
}

int MXBuildSubgraphByOpNames(SymbolHandle sym_handle, const char *prop_name, uint32_t num_ops, const char **op_names,
                             SymbolHandle *ret_sym_handle) {
  Scope s;
  api_enter(&s, __func__);
  ARG_POINTER(&s, prop_name);
  arg_strings(&s, num_ops, op_names, "op_names");
  ret_same_graph(&s, sym_handle, ret_sym_handle);
  return api_leave(&s);
}

static int check_choice(const char *call, const char *prop_name, uint32_t num_ops, const char **op_names) {
  Scope s;
  api_enter(&s, call);
  ARG_POINTER(&s, prop_name);
  arg_strings(&s, num_ops, op_names, "op_names");
  return api_leave(&s);
}

int MXSetSubgraphPropertyOpNames(const char *prop_name, uint32_t num_ops, const char **op_names) {
  return check_choice(__func__, prop_name, num_ops, op_names);
}

int MXSetSubgraphPropertyOpNamesV2(const char *prop_name, uint32_t num_ops, const char **op_names) {
  return check_choice(__func__, prop_name, num_ops, op_names);
}

int MXRemoveSubgraphPropertyOpNames(const char *prop_name) { return check_choice(__func__, prop_name, 0, NULL); }
int MXRemoveSubgraphPropertyOpNamesV2(const char *prop_name) { return check_choice(__func__, prop_name, 0, NULL); }
