/* The ways to make an Executor. */
#include "compile/bind.h"

#include "abi/bind_lists.h"
#include "abi/executor.h"
#include "base/index_map.h"
#include "base/text.h"
#include "compile/replay.h"

/* A default context, and those of context groups, which are only labels. */
typedef struct {
  Device device;
  uint32_t num_groups;
  const char **groups;
  const int *types, *ids;
} Contexts;

static Device arg_contexts(Scope *s, const Contexts *contexts) {
  int count = arg_strings(s, contexts->num_groups, contexts->groups, "the context groups");
  count = arg_count(s, arg_count(s, count, contexts->types, "their dev_types"), contexts->ids, "their dev_ids");
  for (int i = 0; i < count; i++) check_device(s, (Device){contexts->types[i], contexts->ids[i]});
  check_device(s, contexts->device);
  return contexts->device;
}

/* Per input, the context of its group, or the default one. */
static const Device *input_devices(Scope *s, const SymbolGraph *graph, const Contexts *contexts) {
  Device *devices = s->failed ? NULL : SCRATCH(s, Device, input_count(graph));
  NameMap groups = {0};
  for (uint32_t k = 0; !s->failed && k < contexts->num_groups; k++) name_map_put(s, &groups, contexts->groups[k], k);
  for (int i = 0; devices && i < input_count(graph); i++) {
    const char *group = label_get(input_node(graph, i)->label, "__ctx_group__");
    int64_t k = group ? name_map_get(&groups, group) : NOT_FOUND;
    devices[i] = k == NOT_FOUND ? contexts->device : (Device){contexts->types[k], contexts->ids[k]};
  }
  name_map_free(&groups);
  return devices;
}

/* ---- With the caller's arrays ---- */

typedef struct {
  uint32_t num_args;
  NDArrayHandle *args, *gradients;
  uint32_t *requests;
  uint32_t num_aux;
  NDArrayHandle *aux;
} GivenArrays;

static const Binding *arg_bindings(Scope *s, const SymbolGraph *graph, const GivenArrays *given) {
  int num_args = arg_count(s, given->num_args, given->args, "in_args");
  int num_aux = arg_count(s, given->num_aux, given->aux, "aux_states");
  arg_count(s, num_args, given->requests, "grad_req_type");
  const Val *args = arg_arrays(s, num_args, given->args, "in_args");
  const Val *aux = arg_arrays(s, num_aux, given->aux, "aux_states");
  const Val *gradients = given->gradients ? arg_optional_arrays(s, num_args, given->gradients, "arg_grad_store") : NULL;
  if (!REQUIRE(s, (size_t)num_args == graph->arguments.count, "in_args: expected %zu, one for each argument, got %d",
               graph->arguments.count, num_args) ||
      !REQUIRE(s, (size_t)num_aux == graph->auxiliaries.count, "aux_states: expected %zu, got %d",
               graph->auxiliaries.count, num_aux))
    return NULL;
  Binding *inputs = ZEROED_SCRATCH(s, Binding, input_count(graph));
  for (int i = 0, next = 0; i < input_count(graph) && !s->failed; i++) {
    if (input_node(graph, i)->is_auxiliary) {
      inputs[i].array = aux[i - next].t;
      continue;
    }
    uint32_t request = given->requests[next];
    if (request > GRAD_ADD)
      fail(s, "grad_req_type[%d]: expected 0 (null), 1 (write), 2 (in place) or 3 (add), got %u", next, request);
    Tensor *gradient = gradients && request != GRAD_NULL ? gradients[next].t : NULL;
    inputs[i] = (Binding){args[next++].t, gradient, gradient ? (GradRequest)request : GRAD_NULL};
  }
  return inputs;
}

static int bind_arrays(const char *call, SymbolHandle symbol, const Contexts *contexts, const GivenArrays *given,
                       ExecutorHandle shared_exec, ExecutorHandle *out) {
  Scope s;
  api_enter(&s, call);
  SymbolGraph *graph = runnable_snapshot(&s, arg_symbol(&s, symbol, "symbol_handle"));
  Device device = arg_contexts(&s, contexts);
  const Binding *inputs = arg_bindings(&s, graph, given);
  const Executor *share = arg_optional_executor(&s, shared_exec);
  ret_handle(&s, out, new_executor(&s, new_plan_cache(&s, graph), inputs, device, share));
  return api_leave(&s);
}

int MXExecutorBind(SymbolHandle symbol_handle, int dev_type, int dev_id, uint32_t len, NDArrayHandle *in_args,
                   NDArrayHandle *arg_grad_store, uint32_t *grad_req_type, uint32_t aux_states_len,
                   NDArrayHandle *aux_states, ExecutorHandle *out) {
  GivenArrays given = {len, in_args, arg_grad_store, grad_req_type, aux_states_len, aux_states};
  return bind_arrays(__func__, symbol_handle, &(Contexts){.device = {dev_type, dev_id}}, &given, NULL, out);
}

int MXExecutorBindX(SymbolHandle symbol_handle, int dev_type, int dev_id, uint32_t num_map_keys, const char **map_keys,
                    const int *map_dev_types, const int *map_dev_ids, uint32_t len, NDArrayHandle *in_args,
                    NDArrayHandle *arg_grad_store, uint32_t *grad_req_type, uint32_t aux_states_len,
                    NDArrayHandle *aux_states, ExecutorHandle *out) {
  GivenArrays given = {len, in_args, arg_grad_store, grad_req_type, aux_states_len, aux_states};
  Contexts contexts = {{dev_type, dev_id}, num_map_keys, map_keys, map_dev_types, map_dev_ids};
  return bind_arrays(__func__, symbol_handle, &contexts, &given, NULL, out);
}

int MXExecutorBindEX(SymbolHandle symbol_handle, int dev_type, int dev_id, uint32_t num_map_keys, const char **map_keys,
                     const int *map_dev_types, const int *map_dev_ids, uint32_t len, NDArrayHandle *in_args,
                     NDArrayHandle *arg_grad_store, uint32_t *grad_req_type, uint32_t aux_states_len,
                     NDArrayHandle *aux_states, ExecutorHandle shared_exec, ExecutorHandle *out) {
  GivenArrays given = {len, in_args, arg_grad_store, grad_req_type, aux_states_len, aux_states};
  Contexts contexts = {{dev_type, dev_id}, num_map_keys, map_keys, map_dev_types, map_dev_ids};
  return bind_arrays(__func__, symbol_handle, &contexts, &given, shared_exec, out);
}

/* ---- With arrays that the library makes ---- */

typedef struct {
  uint32_t *num_args;
  NDArrayHandle **args, **gradients;
  uint32_t *num_aux;
  NDArrayHandle **aux;
  ExecutorHandle *executor;
} Results;

static const int *arg_named(Scope *s, const SymbolGraph *graph, Named list, const char *name) {
  return arg_positions(s, graph, list, name, false);
}

static const Shape *arg_named_shapes(Scope *s, const SymbolGraph *graph, const char **names, const ShapeTable *table) {
  const int *positions = arg_named(s, graph, (Named){table->count, names, table->offsets}, "provided_arg_shape_names");
  return arg_input_shapes(s, graph, positions, table);
}

static void publish(Scope *s, Executor *executor, const Results *results) {
  if (!ARG_POINTER(s, results->num_args) || !ARG_POINTER(s, results->args) || !ARG_POINTER(s, results->gradients) ||
      !ARG_POINTER(s, results->num_aux) || !ARG_POINTER(s, results->aux))
    return;
  const SymbolGraph *graph = executor->cache->graph;
  int num_args = (int)graph->arguments.count, num_aux = (int)graph->auxiliaries.count;
  NDArrayHandle *handles = ret_bound_arrays(s, executor);
  ret_handle(s, results->executor, executor);
  if (s->failed) return;
  *results->num_args = (uint32_t)num_args;
  *results->args = handles;
  *results->gradients = handles + num_args;
  *results->num_aux = (uint32_t)num_aux;
  *results->aux = handles + num_args + num_args;
}

/* A variable's own attribute counts where the list is silent. */
static const StorageType *arg_storage_types(Scope *s, const SymbolGraph *graph, Named list) {
  const int *positions = arg_named(s, graph, list, "provided_arg_stype_names"), *codes = list.values;
  StorageType *types = positions ? SCRATCH(s, StorageType, input_count(graph)) : NULL;
  for (int i = 0; types && i < input_count(graph); i++) {
    const char *hint = label_get(input_node(graph, i)->label, "__storage_type__");
    int code = positions[i] != NOT_FOUND ? codes[positions[i]] : hint ? find_word("0,1,2", hint) : DENSE;
    types[i] = code == MXAG_STORAGE_UNDEFINED ? DENSE : arg_storage_type(s, code, input_name(graph, i));
  }
  return types;
}

typedef struct {
  int *count;
  const char **names;
  NDArrayHandle *arrays;
  const char ***updated_names;
  NDArrayHandle **updated_arrays;
} SharedBuffers;

/* False if the client shares no buffers. */
static bool arg_pool(Scope *s, const SharedBuffers *buffers, ArrayPool *pool) {
  if (!arg_pointer(s, buffers->count, "shared_buffer_len") || *buffers->count < 0) return false;
  int count = arg_strings(s, *buffers->count, buffers->names, "shared_buffer_name_list");
  count = arg_count(s, count, buffers->arrays, "shared_buffer_handle_list");
  const Val *arrays = arg_arrays(s, count, buffers->arrays, "shared_buffer_handle_list");
  for (int i = 0; i < count && !s->failed; i++) array_pool_put(s, pool, buffers->names[i], arrays[i].t);
  return arg_pointer(s, (const void *)buffers->updated_names, "updated_shared_buffer_name_list") &&
         arg_pointer(s, (const void *)buffers->updated_arrays, "updated_shared_buffer_handle_list");
}

static void publish_with_pool(Scope *s, Executor *executor, const Results *results, const SharedBuffers *buffers,
                              const ArrayPool *pool) {
  size_t count = pool->arrays.count;
  const char **names = SCRATCH(s, const char *, count);
  Val *arrays = SCRATCH(s, Val, count);
  if (s->failed) return;
  for (size_t i = 0; i < count; i++) {
    names[i] = pool->arrays.items[i].name;
    arrays[i] = (Val){s, pool->arrays.items[i].array};
  }
  names = ret_texts(s, names, count);
  NDArrayHandle *handles = ret_arrays(s, arrays, (int)count);
  publish(s, executor, results);
  if (s->failed) return;
  *buffers->count = (int)count;
  *buffers->updated_names = names;
  *buffers->updated_arrays = handles;
}

typedef struct {
  SymbolHandle symbol;
  Contexts contexts;
  Named requests, dtypes, storage_types, shared_names;
  const char **shape_names;
  ShapeTable shapes;
  SharedBuffers buffers;
  ExecutorHandle share;
  Results results;
} SimpleBindCall;

static int bind_shapes(const char *call, const SimpleBindCall *c) {
  Scope s;
  api_enter(&s, call);
  SymbolGraph *graph = runnable_snapshot(&s, arg_symbol(&s, c->symbol, "symbol_handle"));
  ArrayPool pool = {0};
  SimpleBinding binding = {.device = arg_contexts(&s, &c->contexts)};
  binding.devices = input_devices(&s, graph, &c->contexts);
  binding.shapes = arg_named_shapes(&s, graph, c->shape_names, &c->shapes);
  binding.dtypes =
      arg_input_dtypes(&s, graph, arg_named(&s, graph, c->dtypes, "provided_arg_dtype_names"), c->dtypes.values);
  binding.requests = arg_requests(&s, graph, c->requests, false);
  binding.share = arg_optional_executor(&s, c->share);
  binding.shared = arg_shared_names(&s, graph, c->shared_names);
  binding.pool = arg_pool(&s, &c->buffers, &pool) ? &pool : NULL;
  binding.storage_types = arg_storage_types(&s, graph, c->storage_types);
  Executor *executor = s.failed ? NULL : simple_bind(&s, graph, &binding);
  if (binding.pool)
    publish_with_pool(&s, executor, &c->results, &c->buffers, &pool);
  else
    publish(&s, executor, &c->results);
  array_pool_free(&pool);
  return api_leave(&s);
}

static int reshape(const char *call, ExecutorHandle handle, Reshaping reshaping, const Contexts *contexts,
                   const char **names, const ShapeTable *shapes, const Results *results) {
  Scope s;
  api_enter(&s, call);
  const Executor *source = arg_executor(&s, handle, "shared_exec");
  reshaping.device = arg_contexts(&s, contexts);
  if (source) reshaping.shapes = arg_named_shapes(&s, source->cache->graph, names, shapes);
  if (!s.failed) publish(&s, reshape_executor(&s, source, &reshaping), results);
  return api_leave(&s);
}

/* Each call comes in several widths. */
/* NOLINTBEGIN(bugprone-macro-parentheses): the parameter is a type */
#define SIMPLE_BIND(function, Size, width)                                                                             \
  int function(                                                                                                        \
      SymbolHandle symbol_handle, int dev_type, int dev_id, uint32_t num_g2c_keys, const char **g2c_keys,              \
      const int *g2c_dev_types, const int *g2c_dev_ids, uint32_t provided_grad_req_list_len,                           \
      const char **provided_grad_req_names, const char **provided_grad_req_types, uint32_t num_provided_arg_shapes,    \
      const char **provided_arg_shape_names, const Size *provided_arg_shape_data,                                      \
      const uint32_t *provided_arg_shape_idx, uint32_t num_provided_arg_dtypes, const char **provided_arg_dtype_names, \
      const int *provided_arg_dtypes, uint32_t num_provided_arg_stypes, const char **provided_arg_stype_names,         \
      const int *provided_arg_stypes, uint32_t num_shared_arg_names, const char **shared_arg_name_list,                \
      int *shared_buffer_len, const char **shared_buffer_name_list, NDArrayHandle *shared_buffer_handle_list,          \
      const char ***updated_shared_buffer_name_list, NDArrayHandle **updated_shared_buffer_handle_list,                \
      uint32_t *num_in_args, NDArrayHandle **in_args, NDArrayHandle **arg_grads, uint32_t *num_aux_states,             \
      NDArrayHandle **aux_states, ExecutorHandle shared_exec_handle, ExecutorHandle *out) {                            \
    SimpleBindCall call = {                                                                                            \
        symbol_handle,                                                                                                 \
        {{dev_type, dev_id}, num_g2c_keys, g2c_keys, g2c_dev_types, g2c_dev_ids},                                      \
        {provided_grad_req_list_len, provided_grad_req_names, (const void *)provided_grad_req_types},                  \
        {num_provided_arg_dtypes, provided_arg_dtype_names, provided_arg_dtypes},                                      \
        {num_provided_arg_stypes, provided_arg_stype_names, provided_arg_stypes},                                      \
        {num_shared_arg_names, shared_arg_name_list, (const void *)shared_arg_name_list},                              \
        provided_arg_shape_names,                                                                                      \
        {num_provided_arg_shapes, provided_arg_shape_idx, false, provided_arg_shape_data, width},                      \
        {shared_buffer_len, shared_buffer_name_list, shared_buffer_handle_list, updated_shared_buffer_name_list,       \
         updated_shared_buffer_handle_list},                                                                           \
        shared_exec_handle,                                                                                            \
        {num_in_args, in_args, arg_grads, num_aux_states, aux_states, out}};                                           \
    return bind_shapes(__func__, &call);                                                                               \
  }

#define RESHAPE(function, Size, width)                                                                             \
  int function(int partial_shaping, int allow_up_sizing, int dev_type, int dev_id, uint32_t num_map_keys,          \
               const char **map_keys, const int *map_dev_types, const int *map_dev_ids,                            \
               uint32_t num_provided_arg_shapes, const char **provided_arg_shape_names,                            \
               const Size *provided_arg_shape_data, const uint32_t *provided_arg_shape_idx, uint32_t *num_in_args, \
               NDArrayHandle **in_args, NDArrayHandle **arg_grads, uint32_t *num_aux_states,                       \
               NDArrayHandle **aux_states, ExecutorHandle shared_exec, ExecutorHandle *out) {                      \
    Contexts contexts = {{dev_type, dev_id}, num_map_keys, map_keys, map_dev_types, map_dev_ids};                  \
    ShapeTable shapes = {num_provided_arg_shapes, provided_arg_shape_idx, false, provided_arg_shape_data, width};  \
    Results results = {num_in_args, in_args, arg_grads, num_aux_states, aux_states, out};                          \
    Reshaping reshaping = {.allow_unnamed = partial_shaping, .allow_growth = allow_up_sizing};                     \
    return reshape(__func__, shared_exec, reshaping, &contexts, provided_arg_shape_names, &shapes, &results);      \
  }
/* NOLINTEND(bugprone-macro-parentheses) */

SIMPLE_BIND(MXExecutorSimpleBind, uint32_t, UNSIGNED_32)
SIMPLE_BIND(MXExecutorSimpleBindEx, int, SIGNED_32)
SIMPLE_BIND(MXExecutorSimpleBindEx64, int64_t, SIGNED_64)
RESHAPE(MXExecutorReshape, uint32_t, UNSIGNED_32)
RESHAPE(MXExecutorReshapeEx, int, SIGNED_32)
