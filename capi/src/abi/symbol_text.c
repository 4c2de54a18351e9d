/* A Symbol's names and attributes. */
#include "abi/symbol.h"
#include "base/text.h"

typedef VECTOR(const char *) Texts;

/* Frees the list. The client counts `per_item` texts as one item. */
static void publish(Scope *s, Texts *texts, size_t per_item, uint32_t *out_size, const char ***out_array) {
  const char **list = ret_texts(s, texts->items, texts->count);
  ARG_POINTER(s, out_array);
  RET(s, out_size, (uint32_t)(texts->count / per_item));
  RET(s, out_array, list);
  VECTOR_FREE(texts);
}

static int list_inputs(const char *call, SymbolHandle symbol, int option, uint32_t *out_size, const char ***out_array) {
  Scope s;
  api_enter(&s, call);
  const SymbolGraph *graph = symbol_snapshot(&s, arg_symbol(&s, symbol, "symbol"));
  const Indices *nodes = arg_input_option(&s, graph, option);
  Texts names = {0};
  for (size_t i = 0; nodes && i < nodes->count; i++)
    (void)VECTOR_PUSH(&s, &names, graph->nodes.items[nodes->items[i]].name);
  publish(&s, &names, 1, out_size, out_array);
  return api_leave(&s);
}

int NNSymbolListInputNames(SymbolHandle symbol, int option, uint32_t *out_size, const char ***out_str_array) {
  return list_inputs(__func__, symbol, option, out_size, out_str_array);
}

int MXSymbolListArguments(SymbolHandle symbol, uint32_t *out_size, const char ***out_str_array) {
  return list_inputs(__func__, symbol, LIST_ARGUMENTS, out_size, out_str_array);
}

int MXSymbolListAuxiliaryStates(SymbolHandle symbol, uint32_t *out_size, const char ***out_str_array) {
  return list_inputs(__func__, symbol, LIST_AUXILIARY_STATES, out_size, out_str_array);
}

int MXSymbolListOutputs(SymbolHandle symbol, uint32_t *out_size, const char ***out_str_array) {
  Scope s;
  api_enter(&s, __func__);
  const Symbol *source = arg_symbol(&s, symbol, "symbol");
  Texts names = {0};
  for (int i = 0; source && i < source->count; i++) (void)VECTOR_PUSH(&s, &names, entry_name(&s, source->outputs[i]));
  publish(&s, &names, 1, out_size, out_str_array);
  return api_leave(&s);
}

/* NULL for a group of several nodes. */
static const Label *only_label(Scope *s, SymbolHandle symbol) {
  SymbolNode *node = symbol_only_node(arg_symbol(s, symbol, "symbol"));
  return node ? node_label(s, node) : NULL;
}

static void publish_if_any(Scope *s, const char *text, const char **out, int *success) {
  const char *copy = text ? ret_text(s, text) : NULL;
  ARG_POINTER(s, success);
  RET(s, out, copy);
  RET(s, success, text != NULL);
}

int MXSymbolGetName(SymbolHandle symbol, const char **out, int *success) {
  Scope s;
  api_enter(&s, __func__);
  const Label *label = only_label(&s, symbol);
  publish_if_any(&s, label ? label->name : NULL, out, success);
  return api_leave(&s);
}

static int get_attr(const char *call, SymbolHandle symbol, const char *key, const char **out, int *success) {
  Scope s;
  api_enter(&s, call);
  const Symbol *source = arg_symbol(&s, symbol, "symbol");
  if (ARG_POINTER(&s, key)) publish_if_any(&s, symbol_attr(&s, source, key), out, success);
  return api_leave(&s);
}

int MXSymbolGetAttr(SymbolHandle symbol, const char *key, const char **out, int *success) {
  return get_attr(__func__, symbol, key, out, success);
}

int NNSymbolGetAttr(SymbolHandle symbol, const char *key, const char **out, int *success) {
  return get_attr(__func__, symbol, key, out, success);
}

static void set_attrs(Scope *s, SymbolHandle symbol, const Setting *settings, int count) {
  SymbolNode *node = symbol_only_node(arg_symbol(s, symbol, "symbol"));
  if (REQUIRE(s, node, "symbol: expected the outputs of one node, got a group"))
    node_set_attrs(s, node, settings, count);
}

int MXSymbolSetAttr(SymbolHandle symbol, const char *key, const char *value) {
  Scope s;
  api_enter(&s, __func__);
  if (ARG_POINTER(&s, key) && ARG_POINTER(&s, value)) set_attrs(&s, symbol, &(Setting){key, value}, 1);
  return api_leave(&s);
}

int NNSymbolSetAttrs(SymbolHandle symbol, uint32_t num_param, const char **keys, const char **vals) {
  Scope s;
  api_enter(&s, __func__);
  const Setting *settings = arg_settings(&s, num_param, keys, vals);
  if (settings) set_attrs(&s, symbol, settings, (int)num_param);
  return api_leave(&s);
}

static void add_pair(Scope *s, Texts *texts, const char *node, const char *key, const char *value) {
  if (key && VECTOR_PUSH(s, texts, node ? scope_print(s, "%s$%s", node, key) : key)) (void)VECTOR_PUSH(s, texts, value);
}

/* `node` is NULL, or the name to put before each key. */
static void add_settings(Scope *s, Texts *texts, const Label *label, const char *node) {
  for (int i = 0; i < label->count; i++) {
    add_pair(s, texts, node, label->settings[i].key, label->settings[i].value);
    add_pair(s, texts, node, short_key(s, label->settings[i].key), label->settings[i].value);
  }
}

/* NNSymbolListAttrs's options. */
enum { OF_ALL_NODES, OF_ONE_NODE };

static int list_attrs(const char *call, SymbolHandle symbol, int option, uint32_t *out_size, const char ***out) {
  Scope s;
  api_enter(&s, call);
  Texts texts = {0};
  if (option == OF_ALL_NODES) {
    const SymbolGraph *graph = symbol_snapshot(&s, arg_symbol(&s, symbol, "symbol"));
    for (size_t i = 0; graph && i < graph->nodes.count; i++)
      add_settings(&s, &texts, graph->nodes.items[i].label, graph->nodes.items[i].name);
  } else if (REQUIRE(&s, option == OF_ONE_NODE, "recursive_option: expected 0 (all nodes) or 1 (one), got %d",
                     option)) {
    const Label *label = only_label(&s, symbol);
    if (label) add_settings(&s, &texts, label, NULL);
  }
  publish(&s, &texts, 2, out_size, out);
  return api_leave(&s);
}

int MXSymbolListAttr(SymbolHandle symbol, uint32_t *out_size, const char ***out) {
  return list_attrs(__func__, symbol, OF_ALL_NODES, out_size, out);
}

int MXSymbolListAttrShallow(SymbolHandle symbol, uint32_t *out_size, const char ***out) {
  return list_attrs(__func__, symbol, OF_ONE_NODE, out_size, out);
}

int NNSymbolListAttrs(SymbolHandle symbol, int recursive_option, uint32_t *out_size, const char ***out) {
  return list_attrs(__func__, symbol, recursive_option, out_size, out);
}

int MXSymbolPrint(SymbolHandle symbol, const char **out_str) {
  Scope s;
  api_enter(&s, __func__);
  const char *text = ret_text(&s, graph_description(&s, symbol_snapshot(&s, arg_symbol(&s, symbol, "symbol"))));
  RET(&s, out_str, text);
  return api_leave(&s);
}
