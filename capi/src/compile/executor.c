#include "compile/executor.h"

#include "base/index_map.h"
#include "compile/replay.h"
#include "compile/storage_types.h"
#include "dispatch/intrinsics.h"
#include "symbol/infer.h"

static void workspace_destroy(void *self) {
  object_release(((Workspace *)self)->tenancy.object);
  mem_free(self, sizeof(Workspace));
}

static void executor_destroy(void *self) {
  Executor *executor = self;
  for (size_t i = 0; i < executor->inputs.count; i++) {
    object_release(executor->inputs.items[i].array);
    object_release(executor->inputs.items[i].gradient);
  }
  for (size_t i = 0; i < executor->outputs.count; i++) object_release(executor->outputs.items[i]);
  VECTOR_FREE(&executor->inputs);
  VECTOR_FREE(&executor->outputs);
  object_release(executor->cache);
  object_release(executor->workspace);
  object_release(executor->latest.object);
  object_release(executor->monitor.object);
  mem_free(executor, sizeof *executor);
}

static const ObjectType workspace_type = {"a workspace", workspace_destroy};
const ObjectType executor_type = {"an Executor", executor_destroy};

static void bind_input(Scope *s, Executor *executor, const char *name, Binding binding) {
  Val array = {s, binding.array}, gradient = {s, binding.gradient};
  if (!require_array(array, name) ||
      (binding.gradient &&
       !(require_array(gradient, name) &&
         REQUIRE(s, shape_equal(shape_of(gradient), shape_of(array)) && dtype_of(gradient) == dtype_of(array),
                 "the gradient of %s: expected %s %s, like that argument, got %s %s", name, dtype_name(dtype_of(array)),
                 shape_text(shape_of(array)).text, dtype_name(dtype_of(gradient)),
                 shape_text(shape_of(gradient)).text))))
    return;
  array = alias_of(array);
  gradient = binding.gradient ? alias_of(gradient) : NO_VAL;
  executor->wants_gradients |= present(gradient);
  executor->has_plans &= !any_sparse((Val[]){array, gradient}, 2);
  if (!s->failed)
    (void)VECTOR_PUSH(s, &executor->inputs,
                      (Binding){object_retain(array.t), object_retain(gradient.t), binding.request});
}

static bool any_gradient_overlaps(Scope *s, const Executor *executor) {
  PointerMap seen = {0};
  bool overlaps = false;
  const Binding *inputs = executor->inputs.items;
  for (size_t i = 0; i < executor->inputs.count; i++) pointer_map_put(s, &seen, inputs[i].array->storage, 0);
  for (size_t i = 0; i < executor->inputs.count; i++) {
    if (!inputs[i].gradient) continue;
    overlaps |= pointer_map_get(&seen, inputs[i].gradient->storage) != NOT_FOUND;
    pointer_map_put(s, &seen, inputs[i].gradient->storage, 0);
  }
  pointer_map_free(&seen);
  return overlaps;
}

static Val new_output(Scope *s, StorageType type, const Shape *shape, DType dtype, Tensor *reusable) {
  if (type != DENSE) return new_zeros(s, type, shape, dtype);
  if (reusable && !reusable->sparse && reusable->dtype == dtype && shape_size(shape) <= reusable->size)
    return view_of((Val){s, reusable}, shape, 0);
  return alias_of(literal(s, shape, dtype, 0));
}

static void make_executor_outputs(Scope *s, Executor *executor, const Executor *share) {
  const SymbolGraph *graph = executor->cache->graph;
  Shape *given_shapes = SCRATCH(s, Shape, input_count(graph));
  DType *given_dtypes = SCRATCH(s, DType, input_count(graph));
  StorageType *given_types = SCRATCH(s, StorageType, input_count(graph));
  for (int i = 0; i < input_count(graph) && !s->failed; i++) {
    given_types[i] = storage_type_of((Val){s, executor->inputs.items[i].array});
    given_shapes[i] = executor->inputs.items[i].array->shape;
    given_dtypes[i] = executor->inputs.items[i].array->dtype;
  }
  const Shape *shapes = s->failed ? NULL : infer_shapes(s, graph, given_shapes);
  const DType *dtypes = s->failed ? NULL : infer_dtypes(s, graph, given_dtypes);
  const StorageType *types = s->failed ? NULL : infer_storage_types(s, graph, given_types, shapes, dtypes);
  for (int i = 0; i < head_count(graph) && !s->failed; i++) {
    int value = graph->heads.items[i];
    if (!REQUIRE(s, shape_is_known(&shapes[value]) && dtypes[value] != DTYPE_UNKNOWN,
                 "%s: its shape and dtype do not follow from those of the arguments",
                 graph_value_name(s, graph, value)))
      return;
    Tensor *reusable = share && share->cache == executor->cache ? share->outputs.items[i] : NULL;
    Val output = new_output(s, types[value], &shapes[value], dtypes[value], reusable);
    if (!s->failed) (void)VECTOR_PUSH(s, &executor->outputs, object_retain(output.t));
  }
}

Executor *new_executor(Scope *s, PlanCache *cache, const Binding *inputs, Device device, const Executor *share) {
  require_no_capture(s);
  Executor *executor = scope_new_object(s, &executor_type, sizeof(Executor));
  if (!executor) return NULL;
  executor->cache = object_retain(cache);
  executor->has_plans = cache->has_plans;
  executor->device = s->mode.device = device;
  executor->workspace =
      object_retain(share ? share->workspace : scope_new_object(s, &workspace_type, sizeof(Workspace)));
  for (int i = 0; i < input_count(cache->graph); i++) bind_input(s, executor, input_name(cache->graph, i), inputs[i]);
  executor->gradients_overlap = executor->has_plans && any_gradient_overlaps(s, executor);
  make_executor_outputs(s, executor, share);
  return s->failed ? NULL : executor;
}
