#include "abi/segment.h"
#include "base/handle.h"
#include "services/module/layer.h"

_Static_assert((int)MXAG_STATE == STATE && (int)MXAG_MODULE_TRAINS == TRAINS, "the header has the same codes");

static Module *arg_module(Scope *s, MXAGModuleHandle handle) {
  return handle_pin(s, handle, &module_type, "module", -1);
}

static Names arg_names(Scope *s, int count, const char *const *names, const char *argument) {
  return (Names){arg_strings(s, count, names, argument), names};
}

/* ---- The table ---- */

int MXAGListLayers(int *out_size, const char ***out_names) {
  Scope s;
  api_enter(&s, __func__);
  int count = 0;
  while (layer_type_at(count)) count++;
  const char **names = ret_buffer(&s, SHELF_TEXT, (size_t)count, sizeof *names);
  for (int i = 0; names && i < count; i++) names[i] = layer_type_at(i)->name;
  ARG_POINTER(&s, out_names);
  RET(&s, out_size, count);
  RET(&s, out_names, names);
  return api_leave(&s);
}

static const char *option_type(Scope *s, const Attr *attr) {
  switch (attr->kind) {
    case ATTR_INT:
    case ATTR_OPTIONAL_INT: return "int";
    case ATTR_FLOAT:
    case ATTR_OPTIONAL_FLOAT: return "float";
    case ATTR_BOOL: return "bool";
    case ATTR_TUPLE: return "ints";
    case ATTR_DTYPE: return "dtype";
    case ATTR_CHOICE: return ret_text(s, scope_print(s, "choice:%s", attr->choices));
    default: return "text";
  }
}

int MXAGGetLayerInfo(const char *type, const char **doc, int *num_options, const char ***options, int *num_inputs,
                     int *num_required_inputs, const char ***inputs, int *num_outputs) {
  enum { TEXTS_PER_OPTION = 4 };
  Scope s;
  api_enter(&s, __func__);
  const LayerType *row = ARG_POINTER(&s, type) ? find_layer_type(&s, type) : NULL;
  if (!row) return api_leave(&s);
  int count = row->options ? row->options->count : 0;
  const char **texts = ret_buffer(&s, SHELF_TEXT, (size_t)count, TEXTS_PER_OPTION * sizeof *texts);
  for (size_t i = 0; texts && i < (size_t)count; i++) {
    const Attr *attr = &row->options->attrs[i];
    const char *fields[TEXTS_PER_OPTION] = {attr->name, option_type(&s, attr), attr->fallback ? attr->fallback : "",
                                            attr->doc};
    memcpy((void *)(texts + TEXTS_PER_OPTION * i), (const void *)fields, sizeof fields);
  }
  ModuleInputs taken = layer_inputs(&s, row);
  const char **names = ret_texts(&s, taken.names, (size_t)taken.count);
  RET(&s, doc, row->doc);
  RET(&s, num_options, count);
  RET(&s, options, texts);
  RET(&s, num_inputs, taken.count);
  RET(&s, num_required_inputs, taken.num_required);
  RET(&s, inputs, names);
  RET(&s, num_outputs, 1 + row->more_outputs);
  return api_leave(&s);
}

/* ---- Making ---- */

static void ret_module(Scope *s, Module *module, const Val *arrays, MXAGModuleHandle *out, int *out_size,
                       NDArrayHandle **out_arr) {
  if (!ARG_POINTER(s, out) || !ARG_POINTER(s, out_size) || !ARG_POINTER(s, out_arr)) return;
  NDArrayHandle *handles = ret_arrays(s, arrays, module->declared->count);
  if (s->failed) return;
  follow_handles(module, handles);
  ret_handle(s, out, module);
  RET(s, out_size, module->declared->count);
  RET(s, out_arr, handles);
}

int MXAGModuleCreate(const char *type, int num_options, const char **keys, const char **vals, MXAGModuleHandle *out,
                     int *out_size, NDArrayHandle **out_arr) {
  Scope s;
  api_enter(&s, __func__);
  int count = arg_count(&s, arg_strings(&s, num_options, vals, "vals"), keys, "keys");
  Val *arrays = NULL;
  Module *module = ARG_POINTER(&s, type) ? new_layer(&s, type, count, keys, vals, &arrays) : NULL;
  ret_module(&s, module, arrays, out, out_size, out_arr);
  return api_leave(&s);
}

int MXAGModuleLoadCheckpoint(const char *prefix, int epoch, int num_inputs, const char **input_names, int num_outputs,
                             const char **output_names, MXAGModuleHandle *out, int *out_size, NDArrayHandle **out_arr) {
  Scope s;
  api_enter(&s, __func__);
  Names inputs = arg_names(&s, num_inputs, input_names, "input_names");
  Names outputs = arg_names(&s, num_outputs, output_names, "output_names");
  Val *arrays = NULL;
  Module *module =
      ARG_POINTER(&s, prefix) ? load_checkpoint(&s, (CheckpointName){prefix, epoch}, inputs, outputs, &arrays) : NULL;
  ret_module(&s, module, arrays, out, out_size, out_arr);
  return api_leave(&s);
}

int MXAGModuleFree(MXAGModuleHandle module) { return api_free(__func__, module, &module_type); }

/* ---- Members ---- */

int MXAGModuleSetMembers(MXAGModuleHandle module, int num_arrays, const char **array_names, NDArrayHandle *arrays,
                         int num_children, const char **child_names, MXAGModuleHandle *children) {
  Scope s;
  api_enter(&s, __func__);
  Module *self = arg_module(&s, module);
  int array_count = arg_count(&s, arg_strings(&s, num_arrays, array_names, "array_names"), arrays, "arrays");
  int child_count = arg_count(&s, arg_strings(&s, num_children, child_names, "child_names"), children, "children");
  Member *members = SCRATCH(&s, Member, array_count + child_count);
  for (int i = 0; i < array_count && !s.failed; i++)
    if (handle_pin(&s, arrays[i], &tensor_type, "arrays", i))
      members[i] = (Member){array_names[i], .handle = arrays[i]};
  for (int i = 0; i < child_count && !s.failed; i++)
    members[array_count + i] =
        (Member){child_names[i], .child = handle_pin(&s, children[i], &module_type, "children", i)};
  if (!s.failed) set_members(&s, self, members, array_count + child_count);
  return api_leave(&s);
}

int MXAGModuleListArrays(MXAGModuleHandle module, int *out_size, const char ***out_names, const int **out_kinds,
                         const NDArrayHandle **out_followed) {
  Scope s;
  api_enter(&s, __func__);
  Entries entries = list_arrays(&s, arg_module(&s, module));
  size_t count = (size_t)entries.count;
  const char **names = ret_buffer(&s, SHELF_TEXT, count, sizeof *names);
  int *kinds = ret_buffer(&s, SHELF_CODES, count, sizeof *kinds);
  NDArrayHandle *handles = ret_buffer(&s, SHELF_HANDLES, count, sizeof *handles);
  for (int i = 0; i < entries.count && !s.failed; i++) {
    names[i] = ret_text(&s, entries.items[i].path);
    kinds[i] = (int)entries.items[i].kind;
    handles[i] = entries.items[i].handle;
  }
  RET(&s, out_size, entries.count);
  RET(&s, out_names, names);
  RET(&s, out_kinds, kinds);
  RET(&s, out_followed, handles);
  return api_leave(&s);
}

int MXAGModuleFreeze(MXAGModuleHandle module, const char *pattern, int frozen) {
  Scope s;
  api_enter(&s, __func__);
  Module *self = arg_module(&s, module);
  if (ARG_POINTER(&s, pattern)) freeze_module(&s, self, pattern, frozen);
  return api_leave(&s);
}

int MXAGModuleSetMode(MXAGModuleHandle module, int mode) {
  Scope s;
  api_enter(&s, __func__);
  set_module_mode(&s, arg_module(&s, module), mode);
  return api_leave(&s);
}

int MXAGModuleIsTraining(MXAGModuleHandle module, int *out) {
  Scope s;
  api_enter(&s, __func__);
  const Module *self = arg_module(&s, module);
  bool is_training = self && module_is_training(&s, self);
  RET(&s, out, is_training);
  return api_leave(&s);
}

int MXAGModuleSummary(MXAGModuleHandle module, const char **out) {
  Scope s;
  api_enter(&s, __func__);
  const char *text = ret_text(&s, module_summary(&s, arg_module(&s, module)));
  RET(&s, out, text);
  return api_leave(&s);
}

/* ---- Calling ---- */

int MXAGModuleListInputs(MXAGModuleHandle module, int *out_size, const char ***out_names) {
  Scope s;
  api_enter(&s, __func__);
  const Module *self = arg_module(&s, module);
  ModuleInputs inputs = self ? module_inputs(&s, self) : (ModuleInputs){0};
  const char **names = ret_texts(&s, inputs.names, (size_t)inputs.count);
  RET(&s, out_size, inputs.count);
  RET(&s, out_names, names);
  return api_leave(&s);
}

int MXAGModuleCall(MXAGModuleHandle module, int num_inputs, const char **keys, NDArrayHandle *inputs, int num_arrays,
                   NDArrayHandle *arrays, int *out_size, NDArrayHandle **out_arr) {
  Scope s;
  api_enter(&s, __func__);
  Module *self = arg_module(&s, module);
  ModuleCall call = {arg_count(&s, num_inputs, inputs, "inputs"), keys, .handles = num_arrays > 0 ? arrays : NULL};
  call.in = arg_optional_arrays(&s, call.num_in, inputs, "inputs");
  if (arg_count(&s, num_arrays, arrays, "arrays") > 0 && num_arrays != self->declared->count)
    fail(&s, "arrays: expected none or the module's own %d, got %d", self->declared->count, num_arrays);
  if (!ARG_POINTER(&s, out_size) || !ARG_POINTER(&s, out_arr)) return api_leave(&s);
  int count;
  const Val *results = call_module(&s, self, &call, &count);
  ret_array_list(&s, results, count, out_size, out_arr);
  return api_leave(&s);
}

/* ---- Files ---- */

int MXAGModuleSave(MXAGModuleHandle module, const char *fname) {
  Scope s;
  api_enter(&s, __func__);
  Module *self = arg_module(&s, module);
  if (ARG_POINTER(&s, fname)) save_module(&s, self, fname);
  return api_leave(&s);
}

/* The report's buffer is taken first, so that nothing can fail once the module has changed. */
static void load(Scope *s, Module *module, Params stored, bool strict, const char **out_skipped) {
  char *report = ARG_POINTER(s, out_skipped) ? ret_buffer(s, SHELF_TEXT, MESSAGE_BYTES, 1) : NULL;
  if (report) snprintf(report, MESSAGE_BYTES, "%s", load_module(s, module, &stored, strict));
  RET(s, out_skipped, report);
}

int MXAGModuleLoad(MXAGModuleHandle module, const char *fname, int strict, const char **out_skipped) {
  Scope s;
  api_enter(&s, __func__);
  Module *self = arg_module(&s, module);
  if (ARG_POINTER(&s, fname)) load(&s, self, read_params(file_source(&s, fname)), strict, out_skipped);
  return api_leave(&s);
}

int MXAGModuleLoadArrays(MXAGModuleHandle module, int num_arrays, const char **names, NDArrayHandle *arrays, int strict,
                         const char **out_skipped) {
  Scope s;
  api_enter(&s, __func__);
  Module *self = arg_module(&s, module);
  int count = arg_count(&s, arg_strings(&s, num_arrays, names, "names"), arrays, "arrays");
  load(&s, self, (Params){count, arg_arrays(&s, count, arrays, "arrays"), names}, strict, out_skipped);
  return api_leave(&s);
}

int MXAGModuleExport(MXAGModuleHandle module, const char *prefix, int epoch, int num_inputs, const char **names,
                     NDArrayHandle *inputs, MXAGForwardCallback forward, void *context) {
  Scope s;
  api_enter(&s, __func__);
  Module *self = arg_module(&s, module);
  Names given = arg_names(&s, num_inputs, names, "names");
  const Val *examples = arg_arrays(&s, arg_count(&s, given.count, inputs, "inputs"), inputs, "inputs");
  ClientSegment *client = arg_segment(&s, forward, context, "forward");
  if (ARG_POINTER(&s, prefix))
    export_module(&s, self, (CheckpointName){prefix, epoch}, &client->segment, given, examples);
  return api_leave(&s);
}
