/* Calling a module: its inputs are put in order, and a layer's first call makes the arrays that it still lacks. */
#include "base/handle.h"
#include "base/lock.h"
#include "compile/capture.h"
#include "services/cut_gradients.h"
#include "services/module/layer.h"
#include "services/results.h"

ModuleInputs layer_inputs(Scope *s, const LayerType *type) {
  static const char *const usual[] = {"input"};
  if (!type->inputs) return (ModuleInputs){1, 1, usual, false};
  int count = count_words(type->inputs);
  const char **names = SCRATCH(s, const char *, count);
  for (int i = 0; names && i < count; i++) names[i] = word_at(s, type->inputs, i);
  return s->failed ? (ModuleInputs){0} : (ModuleInputs){count, count - type->num_optional, names, false};
}

ModuleInputs module_inputs(Scope *s, const Module *module) {
  return module->network ? network_inputs(module) : layer_inputs(s, module->type);
}

static const char *listed(Scope *s, const ModuleInputs *inputs) {
  Text text = {0};
  for (int i = 0; i < inputs->count; i++) text_print(s, &text, "%s%.100s", i > 0 ? ", " : "", inputs->names[i]);
  return text_finish(s, &text);
}

/* In the module's order, with absent values for those that were left out. */
static Val *arrange_inputs(Scope *s, const Module *module, const ModuleCall *call) {
  ModuleInputs inputs = module_inputs(s, module);
  Val *in = ZEROED_SCRATCH(s, Val, inputs.count);
  for (int i = 0; i < call->num_in && !s->failed; i++) {
    const char *key = call->keys ? call->keys[i] : NULL;
    int at = key ? 0 : i;
    while (key && at < inputs.count && strcmp(key, inputs.names[at]) != 0) at++;
    if (at >= inputs.count)
      fail(s, "expected the inputs %s; got %.100s", listed(s, &inputs), key ? key : "more");
    else if (!key && inputs.need_names)
      fail(s, "expected the inputs %s by name, as the graph gives them no order; got one by position",
           listed(s, &inputs));
    else if (REQUIRE(s, !present(in[at]), "%.100s: expected one array, got two", inputs.names[at]))
      in[at] = call->in[i];
  }
  for (int i = 0; i < inputs.count && !s->failed; i++)
    if (!present(in[i]) && i < inputs.num_required)
      fail(s, "%.100s: expected an array, got none; the inputs are %s", inputs.names[i], listed(s, &inputs));
    else if (present(in[i]))
      require_array_or_stand_in(in[i], inputs.names[i]);
  return s->failed ? NULL : in;
}

static void *const *member_handles(Scope *s, Module *module) {
  const Members *members = shared_get(s, &module->members), *declared = module->declared;
  void **handles = ZEROED_SCRATCH(s, void *, declared->count);
  for (int i = 0; i < declared->count && !s->failed; i++)
    for (int k = 0; k < members->count && !handles[i]; k++) {
      const Member *member = &members->items[(i + k) % members->count];
      if (strcmp(member->name, declared->items[i].name) == 0) handles[i] = member->handle;
    }
  return handles;
}

/* With a `spec`, the array is made if the handle holds none yet. Of two threads that do so, the first one wins. */
static Val declared_array(Scope *s, const Module *module, int position, void *handle, const ArraySpec *spec) {
  Tensor *tensor = handle_pin(s, handle, &tensor_type, module->declared->items[position].name, -1);
  if (tensor && spec && is_unset((Val){s, tensor})) {
    Val initial = initial_array(s, module, position, spec);
    Lock *lock = lock_address(LOCK_OBJECT, handle);
    if (!s->failed && handle_find(s, handle) == tensor) handle_rebind(handle, initial.t);
    unlock(lock);
    tensor = handle_pin(s, handle, &tensor_type, spec->name, -1);
  }
  if (!tensor) return poison(s);
  if (s->mode.guard) note_handle(handle, (Val){s, tensor});
  return (Val){s, tensor};
}

/* One for each ArraySpec. */
static Val *layer_arrays(Scope *s, const Module *layer, void *const *handles, Val x) {
  int axis = layer->type->sized_axis, rank = layer->type->input_rank;
  if (!REQUIRE(s, rank == 0 || ndim_of(x) == rank,
               "input: expected %d axes, the batch and the channels first, got shape %s", rank,
               shape_text(shape_of(x)).text) ||
      !REQUIRE(s, axis == 0 || ndim_of(x) > MAX(axis, 0), "input: expected more axes, got shape %s",
               shape_text(shape_of(x)).text))
    return NULL;
  Layout layout = layout_of(s, layer->type, layer->options, axis == 0 ? UNKNOWN : dim_of(x, axis));
  Val *arrays = ZEROED_SCRATCH(s, Val, layout.count);
  for (int i = 0, position = 0; i < layout.count && !s->failed; i++) {
    const ArraySpec *spec = &layout.specs[i];
    if (!spec->name) continue;
    arrays[i] = declared_array(s, layer, position, handles[position], spec);
    position++;
    if (!s->failed && !shape_equal(shape_of(arrays[i]), &spec->shape))
      fail(s, "an input of shape %s needs a %s of shape %s, but the layer's has shape %s", shape_text(shape_of(x)).text,
           spec->name, shape_text(&spec->shape).text, shape_text(shape_of(arrays[i])).text);
  }
  return arrays;
}

static Val *call_layer(Scope *s, Module *layer, const Val *in, void *const *handles, int *num_out) {
  const LayerType *type = layer->type;
  const Val *arrays = layer_arrays(s, layer, handles, in[0]);
  *num_out = 1 + type->more_outputs;
  Val *out = SCRATCH(s, Val, *num_out);
  for (int i = 0; out && i < *num_out; i++) out[i] = poison(s);
  if (REQUIRE(s, type->forward, "expected a module with a forward pass in the library, got a container"))
    type->forward(&(LayerCall){s, type, layer->options->attrs, layer, in, arrays, out});
  return out;
}

Val *call_module(Scope *s, Module *module, const ModuleCall *call, int *num_out) {
  *num_out = 0;
  if (s->failed) return NULL;
  s->subject = module->type->name;
  Val *in = arrange_inputs(s, module, call), *given = SCRATCH(s, Val, call->num_in), *out;
  void *const *handles = call->handles ? call->handles : member_handles(s, module);
  if (s->failed) return NULL;
  int count = 0;
  for (int i = 0; i < call->num_in; i++)
    if (present(call->in[i])) given[count++] = call->in[i];
  warn_of_cut_gradients(s, given, count);
  Mode outer = s->mode;
  s->mode.training = module_is_training(s, module);
  if (count > 0) s->mode.device = given[0].t->device;
  if (module->network) {
    Val *arrays = SCRATCH(s, Val, module->declared->count);
    for (int i = 0; arrays && i < module->declared->count; i++)
      arrays[i] = declared_array(s, module, i, handles[i], NULL);
    out = call_network(s, module, in, arrays, num_out);
  } else {
    out = call_layer(s, module, in, handles, num_out);
    separate_results(s, given, count, out, *num_out);
  }
  s->mode = outer;
  if (s->failed) *num_out = 0;
  return out;
}
