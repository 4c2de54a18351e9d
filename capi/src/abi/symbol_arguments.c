/* What clients say about the inputs of a graph. */
#include "abi/symbol.h"
#include "base/index_map.h"
#include "symbol/infer.h"

static int64_t offset_at(const ShapeTable *table, int position) {
  return table->wide_offsets ? ((const int64_t *)table->offsets)[position]
                             : ((const uint32_t *)table->offsets)[position];
}

static Shape shape_at(Scope *s, const ShapeTable *table, int position) {
  if (position == NOT_FOUND) return UNKNOWN_SHAPE;
  int64_t begin = offset_at(table, position), end = offset_at(table, position + 1);
  if (!REQUIRE(s, begin >= 0 && begin <= end && end <= (int64_t)table->count * MAX_DIMS,
               "arg_ind_ptr: expected rising offsets, at most %d apart, got %lld and %lld", MAX_DIMS, (long long)begin,
               (long long)end))
    return UNKNOWN_SHAPE;
  size_t bytes = size_bytes(table->width);
  const char *sizes = table->sizes ? (const char *)table->sizes + (size_t)begin * bytes : NULL;
  return shape_from_client(s, arg_shape(s, end - begin, sizes, bytes, table->width != UNSIGNED_32, "arg_shape_data"));
}

const Shape *arg_input_shapes(Scope *s, const SymbolGraph *graph, const int *positions, const ShapeTable *table) {
  Shape *given = positions ? SCRATCH(s, Shape, graph->inputs.count) : NULL;
  for (size_t i = 0; given && i < graph->inputs.count; i++) given[i] = shape_at(s, table, positions[i]);
  return given;
}

const DType *arg_input_dtypes(Scope *s, const SymbolGraph *graph, const int *positions, const int *codes) {
  DType *given = positions ? SCRATCH(s, DType, graph->inputs.count) : NULL;
  for (size_t i = 0; given && i < graph->inputs.count; i++) {
    int code = positions[i] == NOT_FOUND ? DTYPE_UNKNOWN : codes[positions[i]];
    if (REQUIRE(s, code == DTYPE_UNKNOWN || dtype_is_valid(code),
                "arg_type_data[%d]: expected -1 or a code from 0 to %d (%s), got %d", positions[i], DTYPE_COUNT - 1,
                DTYPE_NAMES, code))
      given[i] = (DType)code;
  }
  return given;
}

const Indices *arg_input_option(Scope *s, const SymbolGraph *graph, int option) {
  if (!REQUIRE(s, option >= LIST_ALL_INPUTS && option <= LIST_AUXILIARY_STATES,
               "option: expected 0 (all inputs), 1 (arguments) or 2 (auxiliary states), got %d", option))
    return NULL;
  return option == LIST_ALL_INPUTS  ? &graph->inputs
         : option == LIST_ARGUMENTS ? &graph->arguments
                                    : &graph->auxiliaries;
}

const Setting *arg_settings(Scope *s, uint32_t num_param, const char *const *keys, const char *const *vals) {
  int count = arg_pairs(s, num_param, keys, vals);
  Setting *settings = SCRATCH(s, Setting, count);
  for (int i = 0; settings && i < count; i++) settings[i] = (Setting){keys[i], vals[i]};
  return settings;
}
