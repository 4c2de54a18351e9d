/* Introspection: bindings generate their wrappers and docs from these calls. */
#include "abi/api.h"
#include "abi/missing_operators.h"
#include "abi/operator_signature.h"
#include "dispatch/registry.h"

static int list_names(const char *call, int num_missing, uint32_t *out_size, const char ***out_array) {
  Scope s;
  api_enter(&s, call);
  int count;
  const char *const *names = op_names(&count);
  const char **list = ret_buffer(&s, SHELF_TEXT, (size_t)count + (size_t)num_missing, sizeof *list);
  for (int i = 0; list && i < count + num_missing; i++) list[i] = i < count ? names[i] : missing_operators[i - count];
  ARG_POINTER(&s, out_array);
  RET(&s, out_size, (uint32_t)(count + num_missing));
  RET(&s, out_array, list);
  return api_leave(&s);
}

int MXListAllOpNames(uint32_t *out_size, const char ***out_array) {
  return list_names(__func__, missing_operator_count, out_size, out_array);
}
int NNListAllOpNames(uint32_t *out_size, const char ***out_array) {
  return list_names(__func__, missing_operator_count, out_size, out_array);
}

int MXAGListOpNames(uint32_t *out_size, const char ***out_array) {
  return list_names(__func__, 0, out_size, out_array);
}

int NNGetOpHandle(const char *op_name, OpHandle *op_out) {
  Scope s;
  api_enter(&s, __func__);
  const Op *op = ARG_POINTER(&s, op_name) ? find_op(op_name) : NULL;
  void *handle = op ? op_handle(op) : op_name ? missing_operator_handle(op_name) : NULL;
  if (REQUIRE(&s, handle, "op_name: expected the name of an operator, got '%.200s'", op_name)) RET(&s, op_out, handle);
  return api_leave(&s);
}

int MXSymbolListAtomicSymbolCreators(uint32_t *out_size, AtomicSymbolCreator **out_array) {
  Scope s;
  api_enter(&s, __func__);
  ARG_POINTER(&s, out_array);
  RET(&s, out_size, (uint32_t)op_count());
  RET(&s, out_array, op_handles());
  return api_leave(&s);
}

static ATTRS(any_arguments, char, IGNORED_ATTR("arg0"), IGNORED_ATTR("arg1"), IGNORED_ATTR("arg2"),
             IGNORED_ATTR("arg3"), IGNORED_ATTR("arg4"), IGNORED_ATTR("arg5"), IGNORED_ATTR("arg6"),
             IGNORED_ATTR("arg7"), IGNORED_ATTR("arg8"), IGNORED_ATTR("arg9"));

static const char stand_in_key; /* all missing operators share one signature */

/* A missing operator is described in `*stand_in`, as one that takes any call, so that the call reaches its error. */
static const Op *arg_described_op(Scope *s, AtomicSymbolCreator creator, Op *stand_in) {
  *stand_in = (Op){missing_operator_name(creator), .doc = "Not supported.", .attrs = &any_arguments};
  return stand_in->name ? stand_in : arg_op(s, creator, "creator");
}

int MXSymbolGetAtomicSymbolName(AtomicSymbolCreator creator, const char **name) {
  Scope s;
  api_enter(&s, __func__);
  Op stand_in;
  const Op *op = arg_described_op(&s, creator, &stand_in);
  RET(&s, name, op->name);
  return api_leave(&s);
}

int MXSymbolGetAtomicSymbolInfo(AtomicSymbolCreator creator, const char **name, const char **description,
                                uint32_t *num_args, const char ***arg_names, const char ***arg_type_infos,
                                const char ***arg_descriptions, const char **key_var_num_args,
                                const char **return_type) {
  Scope s;
  api_enter(&s, __func__);
  Op stand_in;
  const Op *op = arg_described_op(&s, creator, &stand_in);
  const Signature *signature =
      op ? signature_of(&s, op, op == &stand_in ? (const void *)&stand_in_key : creator) : NULL;
  if (!signature) return api_leave(&s);
  int count = signature->count;
  const char **lists = (const char **)signature->texts;
  RET(&s, name, op->name);
  RET(&s, description, op->doc);
  RET(&s, num_args, (uint32_t)count);
  RET(&s, arg_names, lists);
  RET(&s, arg_type_infos, lists + count);
  RET(&s, arg_descriptions, lists + 2 * (size_t)count);
  RET(&s, key_var_num_args, op->arity.variadic && find_attr(op->attrs, "num_args") ? "num_args" : "");
  bool may_give_list = op->arity.count_visible || op->arity.count_outputs || op_visible_count(op, NULL) != 1;
  if (return_type) RET(&s, return_type, may_give_list ? "NDArray-or-Symbol[]" : "NDArray-or-Symbol");
  return api_leave(&s);
}
