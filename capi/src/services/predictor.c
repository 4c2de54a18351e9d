#include "services/predictor.h"

#include "base/warning.h"
#include "compile/bind.h"
#include "compile/replay.h"

static void predictor_destroy(void *self) {
  Predictor *predictor = self;
  object_release(predictor->executor);
  name_map_free(&predictor->input_positions);
  VECTOR_FREE(&predictor->is_parameter);
  VECTOR_FREE(&predictor->output_shapes);
  mem_free(predictor, sizeof *predictor);
}

const ObjectType predictor_type = {"a predictor", predictor_destroy};

NarrowShape narrow_shape(Scope *s, const Shape *shape) {
  NarrowShape narrow = {.ndim = (uint32_t)MAX(shape->ndim, 0)};
  for (int axis = 0; axis < shape->ndim; axis++)
    if (REQUIRE(s, shape->dim[axis] <= UINT32_MAX, "shape %s does not fit 32 bits", shape_text(shape).text))
      narrow.dim[axis] = (uint32_t)shape->dim[axis];
  return narrow;
}

SymbolGraph *graph_up_to(Scope *s, const SymbolGraph *graph, const char *const *names, int count) {
  SymbolEntry *outputs = SCRATCH(s, SymbolEntry, count);
  NameMap nodes = {0};
  for (size_t k = s->failed ? 0 : graph->nodes.count; k-- > 0;)
    name_map_put(s, &nodes, graph->nodes.items[k].name, (int64_t)k);
  for (int i = 0; i < count && !s->failed; i++) {
    int64_t k = name_map_get(&nodes, names[i]);
    if (REQUIRE(s, k != NOT_FOUND, "output_keys[%d]: expected the name of a node, got '%.100s'", i, names[i]))
      outputs[i] = (SymbolEntry){graph->nodes.items[k].source, 0};
  }
  name_map_free(&nodes);
  return s->failed ? NULL : runnable_snapshot(s, new_symbol(s, outputs, count));
}

/* What a predictor is bound from, as scratch. */
typedef struct {
  Shape *shapes;
  DType *dtypes;
  bool *is_parameter;
} Inputs;

static Inputs new_inputs(Scope *s, int count) {
  return (Inputs){SCRATCH(s, Shape, count), SCRATCH(s, DType, count), SCRATCH(s, bool, count)};
}

static Predictor *bind_predictor(Scope *s, SymbolGraph *graph, Inputs inputs, Device device, const Executor *share) {
  SimpleBinding binding = {inputs.shapes, inputs.dtypes, .device = device, .share = share,
                           .shared = inputs.is_parameter};
  binding.storage_types = ZEROED_SCRATCH(s, StorageType, input_count(graph));
  binding.requests = ZEROED_SCRATCH(s, GradRequest, input_count(graph));
  Device *devices = SCRATCH(s, Device, input_count(graph));
  for (int i = 0; devices && i < input_count(graph); i++) devices[i] = device;
  binding.devices = devices;
  Executor *executor = s->failed ? NULL : simple_bind(s, graph, &binding);
  Predictor *predictor = scope_new_object(s, &predictor_type, sizeof(Predictor));
  if (!predictor) return NULL;
  predictor->executor = object_retain(executor);
  predictor->input_positions = input_positions(s, graph);
  for (int i = 0; i < input_count(graph); i++) (void)VECTOR_PUSH(s, &predictor->is_parameter, inputs.is_parameter[i]);
  for (int i = 0; i < head_count(graph); i++)
    (void)VECTOR_PUSH(s, &predictor->output_shapes, narrow_shape(s, &executor->outputs.items[i]->shape));
  return s->failed ? NULL : predictor;
}

/* Per input, the position of its array in the file, or NOT_FOUND. */
static const int *stored_positions(Scope *s, const SymbolGraph *graph, const Params *params) {
  int count = params->names ? params->count : 0;
  const char **names = SCRATCH(s, const char *, count);
  if (!names) return NULL;
  for (int i = 0; i < count; i++) names[i] = bare_name(params->names[i]);
  return match_known_inputs(s, graph, names, count);
}

/* An input that the client will set, such as a recurrent state, also starts from its known value if that fits it. */
static void start_input_from(Scope *s, const Predictor *predictor, int input, Val value) {
  Val array = {s, predictor->executor->inputs.items[input].array};
  if (shape_equal(shape_of(array), shape_of(value))) copy_values(array, value);
}

Predictor *new_predictor(Scope *s, SymbolGraph *graph, const Params *params, const Shape *shapes, const DType *dtypes,
                         Device device) {
  int count = input_count(graph);
  Inputs inputs = new_inputs(s, count);
  Val *values = SCRATCH(s, Val, count);
  const int *stored_at = stored_positions(s, graph, params);
  for (int i = 0; i < count && !s->failed; i++) {
    const char *name = input_name(graph, i);
    bool is_given = shapes[i].ndim != UNKNOWN;
    values[i] = stored_at[i] == NOT_FOUND ? NO_VAL : params->arrays[stored_at[i]];
    inputs.is_parameter[i] = !is_given && present(values[i]) && require_array(values[i], name);
    inputs.shapes[i] = inputs.is_parameter[i] ? *shape_of(values[i]) : shapes[i];
    inputs.dtypes[i] = inputs.is_parameter[i] && dtypes[i] == DTYPE_UNKNOWN ? dtype_of(values[i]) : dtypes[i];
    /* A checkpoint's loss head has a label, which prediction does not read. */
    if (!is_given && !inputs.is_parameter[i] && !strstr(name, "label"))
      warn(s, "%.100s is neither an input nor among the parameters, so it is zeros", name);
  }
  Predictor *predictor = s->failed ? NULL : bind_predictor(s, graph, inputs, device, NULL);
  for (int i = 0; predictor && i < count; i++)
    if (present(values[i])) start_input_from(s, predictor, i, values[i]);
  return s->failed ? NULL : predictor;
}

Predictor *predictor_like(Scope *s, const Predictor *source, const Shape *shapes) {
  const Executor *executor = source->executor;
  SymbolGraph *graph = executor->cache->graph;
  Inputs inputs = new_inputs(s, input_count(graph));
  if (s->failed) return NULL;
  for (int i = 0; i < input_count(graph); i++) {
    const Tensor *array = executor->inputs.items[i].array;
    inputs.is_parameter[i] = source->is_parameter.items[i];
    inputs.shapes[i] = !shapes || (inputs.is_parameter[i] && shapes[i].ndim == UNKNOWN) ? array->shape : shapes[i];
    inputs.dtypes[i] = array->dtype;
  }
  Predictor *predictor = bind_predictor(s, graph, inputs, executor->device, executor);
  for (int i = 0; predictor && i < input_count(graph); i++)
    if (!inputs.is_parameter[i]) start_input_from(s, predictor, i, (Val){s, executor->inputs.items[i].array});
  return s->failed ? NULL : predictor;
}

Val predictor_input(Scope *s, const Predictor *predictor, const char *name) {
  int64_t position = name_map_get(&predictor->input_positions, name);
  if (position != NOT_FOUND) return (Val){s, predictor->executor->inputs.items[position].array};
  fail(s, "key: expected the name of an input, got '%.100s'", name);
  return poison(s);
}
