#include "compile/bind.h"

#include "base/text.h"
#include "compile/replay.h"
#include "symbol/infer.h"

static int input_value(const SymbolGraph *graph, int input) { return input_node(graph, input)->first_out; }

static const Shape *complete_shapes(Scope *s, const SymbolGraph *graph, const Shape *given) {
  const Shape *shapes = s->failed ? NULL : infer_shapes(s, graph, given);
  for (int i = 0; i < input_count(graph) && !s->failed; i++)
    if (!shape_is_known(&shapes[input_value(graph, i)]))
      fail(s, "%s: its shape does not follow from those that were given, so it cannot be inferred",
           input_name(graph, i));
  return s->failed ? NULL : shapes;
}

static const DType *complete_dtypes(Scope *s, const SymbolGraph *graph, const DType *given) {
  const DType *partial = s->failed ? NULL : infer_dtypes(s, graph, given);
  DType *filled = SCRATCH(s, DType, input_count(graph));
  for (int i = 0; filled && i < input_count(graph); i++)
    filled[i] = partial[input_value(graph, i)] == DTYPE_UNKNOWN ? FLOAT32 : partial[input_value(graph, i)];
  return filled;
}

/* Per value. A gradient is row_sparse if every operator that reads the value gives such a one. */
static const StorageType *gradient_storage_types(Scope *s, const SymbolGraph *graph, const StorageType *of_inputs) {
  StorageType *types = SCRATCH(s, StorageType, graph->producers.count);
  bool *is_csr = ZEROED_SCRATCH(s, bool, graph->producers.count);
  if (s->failed) return NULL;
  for (size_t value = 0; value < graph->producers.count; value++) types[value] = ROW_SPARSE;
  for (int i = 0; i < input_count(graph); i++) is_csr[input_value(graph, i)] = of_inputs[i] == CSR;
  for (int i = 0; i < head_count(graph); i++) types[graph->heads.items[i]] = DENSE;
  for (size_t n = 0; n < graph->nodes.count; n++) {
    const GraphNode *node = &graph->nodes.items[n];
    const OpSparse *sparse = node->op ? &node->op->sparse : NULL;
    Positions rows =
        sparse && sparse->row_gradients ? sparse->row_gradients(node->op, node->attrs, is_csr[node->in[0]]) : 0;
    for (int i = 0; i < node->num_in; i++)
      if (!has_position(rows, i)) types[node->in[i]] = DENSE;
  }
  return types;
}

static bool has_room_for(const Tensor *array, const Shape *shape, DType dtype) {
  return array->data && array->dtype == dtype && shape_size(shape) <= array->size;
}

void array_pool_put(Scope *s, ArrayPool *pool, const char *name, Tensor *array) {
  int64_t position = name_map_get(&pool->positions, name);
  if (position != NOT_FOUND)
    pool->arrays.items[position].array = array;
  else if (VECTOR_PUSH(s, &pool->arrays, (NamedArray){name, array}))
    name_map_put(s, &pool->positions, name, (int64_t)pool->arrays.count - 1);
}

void array_pool_free(ArrayPool *pool) {
  VECTOR_FREE(&pool->arrays);
  name_map_free(&pool->positions);
}

static Tensor *from_pool(Scope *s, ArrayPool *pool, const char *name, StorageType type, const Shape *shape,
                         DType dtype) {
  if (!pool || type != DENSE) return new_zeros(s, type, shape, dtype).t;
  int64_t position = name_map_get(&pool->positions, name);
  if (position != NOT_FOUND && has_room_for(pool->arrays.items[position].array, shape, dtype))
    return view_of((Val){s, pool->arrays.items[position].array}, shape, 0).t;
  Tensor *fresh = new_zeros(s, DENSE, shape, dtype).t;
  array_pool_put(s, pool, name, fresh);
  return fresh;
}

static Binding shared_binding(Scope *s, const Binding *source, const char *name, const Shape *shape, DType dtype,
                              GradRequest request, StorageType gradient_type) {
  if (!source || !shape_equal(&source->array->shape, shape) || source->array->dtype != dtype) {
    const char *found =
        source ? scope_print(s, "%s of %s", shape_text(&source->array->shape).text, dtype_name(source->array->dtype))
               : "none";
    fail_as(s, "ValueError", "expected %s as %s of %s in the shared executor, got %s", name, shape_text(shape).text,
            dtype_name(dtype), found);
    return (Binding){0};
  }
  Tensor *gradient = request == GRAD_NULL ? NULL
                     : source->gradient   ? source->gradient
                                          : new_zeros(s, gradient_type, shape, dtype).t;
  return (Binding){source->array, gradient, request};
}

Executor *simple_bind(Scope *s, SymbolGraph *graph, const SimpleBinding *binding) {
  require_no_capture(s);
  const Shape *shapes = complete_shapes(s, graph, binding->shapes);
  const DType *dtypes = complete_dtypes(s, graph, binding->dtypes);
  const StorageType *types = binding->storage_types;
  const StorageType *gradient_types = types ? gradient_storage_types(s, graph, types) : NULL;
  Binding *inputs = SCRATCH(s, Binding, input_count(graph));
  NameMap shared_inputs = binding->share ? input_positions(s, binding->share->cache->graph) : (NameMap){0};
  for (int i = 0; i < input_count(graph) && !s->failed; i++) {
    s->mode.device = binding->devices ? binding->devices[i] : binding->device;
    const char *name = input_name(graph, i);
    const Shape *shape = &shapes[input_value(graph, i)];
    bool is_auxiliary = input_node(graph, i)->is_auxiliary;
    GradRequest request = is_auxiliary ? GRAD_NULL : binding->requests[i];
    StorageType gradient_type = gradient_types ? gradient_types[input_value(graph, i)] : DENSE;
    if (binding->share && (is_auxiliary || binding->shared[i])) {
      int64_t position = name_map_get(&shared_inputs, name);
      const Binding *source = position == NOT_FOUND ? NULL : &binding->share->inputs.items[position];
      inputs[i] = shared_binding(s, source, name, shape, dtypes[i], request, gradient_type);
      continue;
    }
    ArrayPool *pool = is_auxiliary || binding->shared[i] ? NULL : binding->pool;
    inputs[i] = (Binding){from_pool(s, pool, name, types ? types[i] : DENSE, shape, dtypes[i]), NULL, request};
    if (request != GRAD_NULL)
      inputs[i].gradient = from_pool(s, pool, scope_print(s, "grad of %s", name), gradient_type, shape, dtypes[i]);
  }
  name_map_free(&shared_inputs);
  return new_executor(s, new_plan_cache(s, graph), inputs, binding->device, binding->share);
}

static Tensor *resized(Scope *s, Tensor *array, const Shape *shape) {
  if (!array || (array->sparse && shape_equal(&array->shape, shape))) return array;
  return has_room_for(array, shape, array->dtype)
             ? view_of((Val){s, array}, shape, 0).t
             : new_zeros(s, storage_type_of((Val){s, array}), shape, array->dtype).t;
}

Executor *reshape_executor(Scope *s, const Executor *source, const Reshaping *reshaping) {
  const SymbolGraph *graph = source->cache->graph;
  require_no_capture(s);
  const Shape *shapes = complete_shapes(s, graph, reshaping->shapes);
  Binding *inputs = SCRATCH(s, Binding, input_count(graph));
  for (int i = 0; i < input_count(graph) && !s->failed; i++) {
    Binding old = source->inputs.items[i];
    s->mode.device = old.array->device;
    const Shape *shape = &shapes[input_value(graph, i)], *before = &old.array->shape;
    if (REQUIRE(s, reshaping->allow_unnamed || reshaping->shapes[i].ndim != UNKNOWN || shape_equal(shape, before),
                "%s: its shape was not given, yet would change from %s to %s; allow that with partial_shaping",
                input_name(graph, i), shape_text(before).text, shape_text(shape).text) &&
        REQUIRE(s, reshaping->allow_growth || shape_size(shape) <= old.array->size,
                "%s: shape %s does not fit its array of shape %s; allow a new one with allow_up_sizing",
                input_name(graph, i), shape_text(shape).text, shape_text(before).text))
      inputs[i] = (Binding){resized(s, old.array, shape), resized(s, old.gradient, shape), old.request};
  }
  return new_executor(s, source->cache, inputs, reshaping->device, source);
}
