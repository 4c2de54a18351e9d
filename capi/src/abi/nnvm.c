/* NNVM's names for calls that MXNet's API also has. MXNet's R and Ruby clients build their Symbols with these. */
#include "mxautograd.h"

const char *NNGetLastError(void) { return MXGetLastError(); }

int NNListUniqueOps(uint32_t *out_size, OpHandle **out_array) {
  return MXSymbolListAtomicSymbolCreators(out_size, out_array);
}

int NNGetOpInfo(OpHandle creator, const char **name, const char **description, uint32_t *num_args,
                const char ***arg_names, const char ***arg_type_infos, const char ***arg_descriptions,
                const char **return_type) {
  const char *key_var_num_args;
  return MXSymbolGetAtomicSymbolInfo(creator, name, description, num_args, arg_names, arg_type_infos, arg_descriptions,
                                     &key_var_num_args, return_type);
}

int NNSymbolCreateVariable(const char *name, SymbolHandle *out) { return MXSymbolCreateVariable(name, out); }

int NNSymbolCreateAtomicSymbol(OpHandle creator, uint32_t num_param, const char **keys, const char **vals,
                               SymbolHandle *out) {
  return MXSymbolCreateAtomicSymbol(creator, num_param, keys, vals, out);
}

int NNSymbolCompose(SymbolHandle sym, const char *name, uint32_t num_args, const char **keys, SymbolHandle *args) {
  return MXSymbolCompose(sym, name, num_args, keys, args);
}

int NNSymbolCreateGroup(uint32_t num_symbols, SymbolHandle *symbols, SymbolHandle *out) {
  return MXSymbolCreateGroup(num_symbols, symbols, out);
}

int NNSymbolFree(SymbolHandle symbol) { return MXSymbolFree(symbol); }
int NNSymbolCopy(SymbolHandle symbol, SymbolHandle *out) { return MXSymbolCopy(symbol, out); }
int NNSymbolGetInternals(SymbolHandle symbol, SymbolHandle *out) { return MXSymbolGetInternals(symbol, out); }
int NNSymbolGetChildren(SymbolHandle symbol, SymbolHandle *out) { return MXSymbolGetChildren(symbol, out); }

int NNSymbolGetOutput(SymbolHandle symbol, uint32_t index, SymbolHandle *out) {
  return MXSymbolGetOutput(symbol, index, out);
}

int NNSymbolGetNumOutputs(SymbolHandle symbol, uint32_t *output_count) {
  return MXSymbolGetNumOutputs(symbol, output_count);
}

int NNSymbolListOutputNames(SymbolHandle symbol, uint32_t *out_size, const char ***out_str_array) {
  return MXSymbolListOutputs(symbol, out_size, out_str_array);
}

int NNSymbolPrint(SymbolHandle symbol, const char **out_str) { return MXSymbolPrint(symbol, out_str); }
