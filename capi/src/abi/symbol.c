/* Making Symbols, and taking them apart. */
#include "abi/symbol.h"

#include "formats/symbol_json.h"
#include "symbol/compose.h"
#include "symbol/from_graph.h"
#include "symbol/subgraphs.h"

/* `count` comes from arg_count(). */
static Symbol **arg_symbols(Scope *s, int count, const SymbolHandle *handles, const char *name) {
  Symbol **symbols = SCRATCH(s, Symbol *, count);
  for (int i = 0; symbols && i < count; i++) symbols[i] = handle_pin(s, handles[i], &symbol_type, name, i);
  return symbols;
}

int MXSymbolCreateVariable(const char *name, SymbolHandle *out) {
  Scope s;
  api_enter(&s, __func__);
  if (ARG_POINTER(&s, name)) ret_handle(&s, out, symbol_of_node(&s, new_variable_node(&s, name, NULL, 0)));
  return api_leave(&s);
}

int MXSymbolCreateAtomicSymbol(AtomicSymbolCreator creator, uint32_t num_param, const char **keys, const char **vals,
                               SymbolHandle *out) {
  Scope s;
  api_enter(&s, __func__);
  const Op *op = arg_op(&s, creator, "creator");
  const Setting *settings = arg_settings(&s, num_param, keys, vals);
  if (!settings) return api_leave(&s);
  int count = (int)num_param;
  s.subject = op->name;
  op = specialized_op(&s, op, settings, count);
  ret_handle(&s, out, symbol_of_node(&s, new_atomic_node(&s, op, label_from_client(&s, op, settings, count))));
  return api_leave(&s);
}

int MXSymbolCompose(SymbolHandle sym, const char *name, uint32_t num_args, const char **keys, SymbolHandle *args) {
  Scope s;
  api_enter(&s, __func__);
  Symbol *symbol = arg_symbol(&s, sym, "sym");
  int count = arg_count(&s, num_args, args, "args");
  if (keys) arg_strings(&s, count, keys, "keys");
  Symbol **arguments = arg_symbols(&s, count, args, "args");
  Symbol *composed = symbol_compose(&s, symbol, &(Composition){name ? name : "", keys, arguments, count});
  if (composed) handle_rebind(sym, composed);
  return api_leave(&s);
}

int MXSymbolCreateGroup(uint32_t num_symbols, SymbolHandle *symbols, SymbolHandle *out) {
  Scope s;
  api_enter(&s, __func__);
  int count = arg_count(&s, num_symbols, symbols, "symbols");
  ret_handle(&s, out, symbol_group(&s, arg_symbols(&s, count, symbols, "symbols"), count));
  return api_leave(&s);
}

int MXSymbolFree(SymbolHandle symbol) { return api_free(__func__, symbol, &symbol_type); }

static int derive(const char *call, SymbolHandle symbol, Symbol *(*derivation)(Scope *, const Symbol *),
                  SymbolHandle *out) {
  Scope s;
  api_enter(&s, call);
  const Symbol *source = arg_symbol(&s, symbol, "symbol");
  if (source) ret_handle(&s, out, derivation(&s, source));
  return api_leave(&s);
}

static Symbol *same_outputs(Scope *s, const Symbol *symbol) { return new_symbol(s, symbol->outputs, symbol->count); }
static Symbol *internals(Scope *s, const Symbol *symbol) { return graph_internals(s, symbol_snapshot(s, symbol)); }

static Symbol *atomic_like(Scope *s, const Symbol *symbol) {
  SymbolNode *node = symbol_only_node(symbol);
  if (!REQUIRE(s, node && node->op, "symbol: expected the outputs of one operator, got a variable or a group"))
    return NULL;
  return symbol_of_node(s, new_atomic_node(s, node->op, renamed_label(s, node_label(s, node), "")));
}

int MXSymbolCopy(SymbolHandle symbol, SymbolHandle *out) { return derive(__func__, symbol, symbol_copy, out); }
int MXShallowCopySymbol(SymbolHandle src, SymbolHandle *out) { return derive(__func__, src, same_outputs, out); }
int MXSymbolGetInternals(SymbolHandle symbol, SymbolHandle *out) { return derive(__func__, symbol, internals, out); }
int MXSymbolGetChildren(SymbolHandle symbol, SymbolHandle *out) {
  return derive(__func__, symbol, symbol_children, out);
}

int MXSymbolRemoveAmpCast(SymbolHandle sym_handle, SymbolHandle *ret_sym_handle) {
  return derive(__func__, sym_handle, symbol_without_amp_casts, ret_sym_handle);
}

int MXGenAtomicSymbolFromSymbol(SymbolHandle sym_handle, SymbolHandle *ret_sym_handle) {
  return derive(__func__, sym_handle, atomic_like, ret_sym_handle);
}

int MXSymbolGetNumOutputs(SymbolHandle symbol, uint32_t *output_count) {
  Scope s;
  api_enter(&s, __func__);
  const Symbol *source = arg_symbol(&s, symbol, "symbol");
  RET(&s, output_count, (uint32_t)source->count);
  return api_leave(&s);
}

int MXSymbolGetOutput(SymbolHandle symbol, uint32_t index, SymbolHandle *out) {
  Scope s;
  api_enter(&s, __func__);
  const Symbol *source = arg_symbol(&s, symbol, "symbol");
  if (REQUIRE(&s, index < (uint32_t)source->count, "index: expected one below %d, got %u", source->count, index))
    ret_handle(&s, out, new_symbol(&s, &source->outputs[index], 1));
  return api_leave(&s);
}

static SymbolHandle *ret_variables(Scope *s, SymbolHandle symbol, const char *name, int option, int *count) {
  const SymbolGraph *graph = symbol_snapshot(s, arg_symbol(s, symbol, name));
  const Indices *nodes = arg_input_option(s, graph, option);
  *count = nodes ? (int)nodes->count : 0;
  void **variables = SCRATCH(s, void *, *count);
  for (int i = 0; variables && i < *count; i++)
    variables[i] = symbol_of_node(s, graph->nodes.items[nodes->items[i]].source);
  return ret_handles(s, &symbol_type, variables, *count);
}

int NNSymbolListInputVariables(SymbolHandle symbol, int option, uint32_t *out_size, SymbolHandle **out_sym_array) {
  Scope s;
  api_enter(&s, __func__);
  int count;
  SymbolHandle *handles = ret_variables(&s, symbol, "symbol", option, &count);
  ARG_POINTER(&s, out_size);
  RET(&s, out_sym_array, handles);
  RET(&s, out_size, (uint32_t)count);
  return api_leave(&s);
}

int MXSymbolGetInputSymbols(SymbolHandle sym, SymbolHandle **inputs, int *input_size) {
  Scope s;
  api_enter(&s, __func__);
  int count;
  SymbolHandle *handles = ret_variables(&s, sym, "sym", LIST_ALL_INPUTS, &count);
  ARG_POINTER(&s, input_size);
  RET(&s, inputs, handles);
  RET(&s, input_size, count);
  return api_leave(&s);
}

int MXSymbolCutSubgraph(SymbolHandle sym, SymbolHandle **inputs, int *input_size) {
  Scope s;
  api_enter(&s, __func__);
  Cut cut = cut_subgraph(&s, arg_symbol(&s, sym, "sym"));
  int count = s.failed ? 0 : cut.outside->count;
  void **outside = SCRATCH(&s, void *, count);
  for (int i = 0; outside && i < count; i++) outside[i] = new_symbol(&s, &cut.outside->outputs[i], 1);
  SymbolHandle *handles = ret_handles(&s, &symbol_type, outside, count);
  ARG_POINTER(&s, input_size);
  RET(&s, inputs, handles);
  RET(&s, input_size, count);
  if (!s.failed) handle_rebind(sym, cut.inside);
  return api_leave(&s);
}

int MXAutogradGetSymbol(NDArrayHandle handle, SymbolHandle *out) {
  Scope s;
  api_enter(&s, __func__);
  Val x = arg_array(&s, handle, "handle");
  if (REQUIRE(&s, is_tracked(x), "handle: expected a recorded array, got one %s",
              x.t->node ? "whose graph backward has freed; keep it with retain_graph" : "that is in no graph"))
    ret_handle(&s, out, symbol_from_graph(&s, &x, 1, NULL, 0).symbol);
  return api_leave(&s);
}
