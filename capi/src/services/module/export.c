/* A module's forward pass, saved as a checkpoint. */
#include "compile/capture.h"
#include "compile/replay.h"
#include "formats/symbol_json.h"
#include "services/module/checkpoint.h"

/* With `keeps_composites`, an operator such as Dropout stays one node, which has no gradient rule. If `forward` itself
 * asks for a gradient, the sweep clears the trace's flag; the result then has no graph, and the caller tries without.
 */
static CapturedGraph capture_for_export(Scope *s, Segment *forward, const Val *examples, int count,
                                        bool keeps_composites) {
  Mode outer = s->mode;
  s->mode.training = false;
  s->mode.recording = true; /* so that the graph can be trained on */
  Val *stand_ins = SCRATCH(s, Val, count);
  Trace *trace = begin_capture(s, examples, count, stand_ins);
  CapturedGraph captured = {0};
  if (trace) {
    trace->keeps_composites = keeps_composites;
    bool was_overridden = override_module_modes(true);
    int num_out;
    const Val *out = forward->run(forward, s, stand_ins, count, &num_out);
    override_module_modes(was_overridden);
    if (trace->keeps_composites == keeps_composites) captured = captured_graph(s, out, num_out);
  }
  s->mode = outer;
  return captured;
}

void export_module(Scope *s, Module *root, CheckpointName name, Segment *forward, Names inputs, const Val *examples) {
  const char *arrays_path = params_path(s, name);
  if (!REQUIRE(s, !s->mode.trace, "a captured function cannot export a module; do so between calls")) return;
  CapturedGraph captured = capture_for_export(s, forward, examples, inputs.count, true);
  if (!captured.graph) captured = capture_for_export(s, forward, examples, inputs.count, false);
  Entries entries = list_arrays(s, root);
  Val *arrays = SCRATCH(s, Val, captured.num_inputs);
  const char **keys = SCRATCH(s, const char *, captured.num_inputs);
  PointerMap entry_at = {0};
  NameMap taken = {0};
  int count = 0;
  for (int i = entries.count; i-- > 0;) pointer_map_put(s, &entry_at, array_identity(entries.items[i].array), i);
  for (int i = 0; i < captured.num_inputs && !s->failed; i++) {
    int position = captured.arguments[i];
    const char *variable = position == NOT_FOUND ? scope_print(s, "constant%d", i) : inputs.items[position];
    SymbolNode *node = input_node(captured.graph, i)->source;
    if (position == NOT_FOUND) {
      int64_t at = pointer_map_get(&entry_at, array_identity(captured.closed_over[i]));
      if (at != NOT_FOUND) variable = entries.items[at].path;
      keys[count] =
          scope_print(s, "%s:%s", at == NOT_FOUND || entries.items[at].kind == STATE ? "aux" : "arg", variable);
      arrays[count++] = captured.closed_over[i];
      node_set_attr(s, node, "__shape__", shape_text(shape_of(captured.closed_over[i])).text);
    } else {
      node_set_attr(s, node, POSITION_KEY, scope_print(s, "%d", position));
      node_set_attr(s, node, "__dtype__", scope_print(s, "%d", (int)dtype_of(examples[position])));
    }
    if (REQUIRE(s, name_map_get(&taken, variable) == NOT_FOUND, "names: expected each once, got '%.100s' twice",
                variable))
      name_map_put(s, &taken, variable, i);
    node_set_attr(s, node, "name", variable);
  }
  pointer_map_free(&entry_at);
  name_map_free(&taken);
  const SymbolGraph *graph = symbol_snapshot(s, captured.symbol);
  save_params(s, arrays_path, &(Params){count, arrays, keys});
  save_symbol(s, symbol_path(s, name), graph);
}
