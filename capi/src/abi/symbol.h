/* Symbols as arguments of entry points. */
#pragma once

#include "abi/api.h"
#include "base/handle.h"
#include "symbol/graph.h"

/* NULL on failure. */
static inline Symbol *arg_symbol(Scope *s, SymbolHandle handle, const char *name) {
  return handle_pin(s, handle, &symbol_type, name, -1);
}

typedef enum { UNSIGNED_32, SIGNED_32, SIGNED_64 } Width;
static inline size_t size_bytes(Width width) { return width == SIGNED_64 ? sizeof(int64_t) : sizeof(int32_t); }

/* Shapes as clients pass them: one run of sizes, and the `count` + 1 offsets that cut it up. */
typedef struct {
  uint32_t count;
  const void *offsets; /* uint32_t, or int64_t if they are wide */
  bool wide_offsets;
  const void *sizes;
  Width width;
} ShapeTable;

/* Per input of the graph, the entry at its position, or unknown for NOT_FOUND; as scratch. NULL if `positions` is. */
const Shape *arg_input_shapes(Scope *s, const SymbolGraph *graph, const int *positions, const ShapeTable *table);
const DType *arg_input_dtypes(Scope *s, const SymbolGraph *graph, const int *positions, const int *codes);

/* NNVM's options for listing a Symbol's variables, and the nodes that one of them means; NULL on failure. */
enum { LIST_ALL_INPUTS, LIST_ARGUMENTS, LIST_AUXILIARY_STATES };
const Indices *arg_input_option(Scope *s, const SymbolGraph *graph, int option);

/* Pairs of a key and a value, as scratch; NULL on failure. */
const Setting *arg_settings(Scope *s, uint32_t num_param, const char *const *keys, const char *const *vals);
