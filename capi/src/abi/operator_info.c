/* Introspection: bindings generate their wrappers and docs from these calls. */
#include "abi/api.h"
#include "abi/missing_operators.h"
#include "base/text.h"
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
  AtomicSymbolCreator *creators = ret_buffer(&s, SHELF_HANDLES, (size_t)op_count(), sizeof *creators);
  for (int i = 0; creators && i < op_count(); i++) creators[i] = op_handle(op_at(i));
  ARG_POINTER(&s, out_array);
  RET(&s, out_size, (uint32_t)op_count());
  RET(&s, out_array, creators);
  return api_leave(&s);
}

static ATTRS(any_arguments, char, IGNORED_ATTR("arg0"), IGNORED_ATTR("arg1"), IGNORED_ATTR("arg2"),
             IGNORED_ATTR("arg3"), IGNORED_ATTR("arg4"), IGNORED_ATTR("arg5"), IGNORED_ATTR("arg6"),
             IGNORED_ATTR("arg7"), IGNORED_ATTR("arg8"), IGNORED_ATTR("arg9"));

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

static const char *choices_text(Scope *s, const char *choices) {
  Text text = {0};
  for (Words words = {.rest = choices}; next_word(&words);)
    text_print(s, &text, "%s'%.*s'", text.count ? ", " : "{", words.length, words.word);
  text_print(s, &text, "}");
  return text_finish(s, &text);
}

static const char *type_text(Scope *s, const Attr *attr) {
  switch (attr->kind) {
    case ATTR_INT: return "int";
    case ATTR_OPTIONAL_INT: return "int or None";
    case ATTR_FLOAT: return "double";
    case ATTR_OPTIONAL_FLOAT: return "double or None";
    case ATTR_BOOL: return "boolean";
    case ATTR_OPTIONAL_BOOL: return "boolean or None";
    case ATTR_CHOICE: return choices_text(s, attr->choices);
    case ATTR_DTYPE: return choices_text(s, DTYPE_NAMES);
    case ATTR_TUPLE: return "Shape(tuple)";
    case ATTR_SLICE_TUPLE: return "tuple of <int or None>";
    case ATTR_NUMBERS: return "tuple of <double>";
    case ATTR_IGNORED: return "any";
    default: return "string";
  }
}

/* Three lists of `count` entries: the names, the types and the descriptions. */
static const char **describe_arguments(Scope *s, const Op *op, int count) {
  const char **names = ret_buffer(s, SHELF_TEXT, 3 * (size_t)count, sizeof *names);
  if (!names) return NULL;
  const char **types = names + count, **docs = types + count;
  int inputs = count_words(op->inputs);
  for (int i = 0; i < inputs; i++) {
    names[i] = ret_text(s, word_at(s, op->inputs, i));
    types[i] = op->arity.variadic ? "NDArray-or-Symbol[]" : "NDArray-or-Symbol";
    docs[i] = i > 0 && op->arity.used_inputs ? "Some parameters may leave this input out." : "";
  }
  for (int i = inputs; i < count; i++) {
    const Attr *attr = &op->attrs->attrs[i - inputs];
    const char *type = type_text(s, attr);
    names[i] = attr->name;
    types[i] = ret_text(s, attr->fallback ? scope_print(s, "%s, optional, default=%s", type, attr->fallback)
                                          : scope_print(s, "%s, required", type));
    docs[i] = attr->doc;
  }
  return names;
}

int MXSymbolGetAtomicSymbolInfo(AtomicSymbolCreator creator, const char **name, const char **description,
                                uint32_t *num_args, const char ***arg_names, const char ***arg_type_infos,
                                const char ***arg_descriptions, const char **key_var_num_args,
                                const char **return_type) {
  Scope s;
  api_enter(&s, __func__);
  Op stand_in;
  const Op *op = arg_described_op(&s, creator, &stand_in);
  if (!op) return api_leave(&s);
  int count = count_words(op->inputs) + (op->attrs ? op->attrs->count : 0);
  const char **lists = describe_arguments(&s, op, count);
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
