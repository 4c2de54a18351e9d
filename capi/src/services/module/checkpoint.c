/* A checkpoint, which is a Symbol and its arrays, as a module. */
#include "services/module/checkpoint.h"

#include <stdlib.h>

#include "compile/cached_op.h"
#include "dispatch/registry.h"
#include "formats/symbol_json.h"
#include "services/module/layer.h"
#include "services/module/problems.h"
#include "services/results.h"
#include "symbol/compose.h"
#include "symbol/infer.h"

/* ---- Calling ---- */

typedef struct {
  Object object;
  CachedOp *op;
  VECTOR(const char *) inputs; /* the graph holds the names */
  Indices sources;             /* per input of the graph, a position among the call's inputs and then the arrays */
  bool need_names;
} Network;

static void network_destroy(void *self) {
  Network *network = self;
  object_release(network->op);
  VECTOR_FREE(&network->inputs);
  VECTOR_FREE(&network->sources);
  mem_free(network, sizeof *network);
}

static const ObjectType network_type = {"a checkpoint's graph", network_destroy};
static const LayerType checkpoint_type = {.name = "Checkpoint"};

ModuleInputs network_inputs(const Module *module) {
  const Network *network = (const Network *)module->network;
  int count = (int)network->inputs.count;
  return (ModuleInputs){count, count, network->inputs.items, network->need_names};
}

Val *call_network(Scope *s, const Module *module, const Val *in, const Val *arrays, int *num_out) {
  const Network *network = (const Network *)module->network;
  int count = (int)network->sources.count, num_inputs = (int)network->inputs.count;
  *num_out = head_count(network->op->cache->graph);
  Val *operands = SCRATCH(s, Val, count), *out = SCRATCH(s, Val, *num_out);
  if (s->failed) return NULL;
  for (int i = 0; i < count; i++) {
    int source = network->sources.items[i];
    operands[i] = source < num_inputs ? in[source] : arrays[source - num_inputs];
  }
  call_cached_op(s, network->op, operands, count, NULL, out);
  separate_results(s, operands, count, out, *num_out);
  return out;
}

/* ---- Loading ---- */

static bool has_flag(const GraphNode *node, const char *name) {
  return *(const bool *)attr_field(find_attr(node->op->attrs, name), node->attrs);
}

/* What a loss head computes, without its label and with a true gradient. NULL for any other node. */
static SymbolNode *prediction_of_head(Scope *s, const GraphNode *node, SymbolEntry data) {
  const char *head = node->op->name, *name = "_copy";
  Setting setting = {0};
  if (strcmp(head, "SoftmaxOutput") == 0) {
    bool along_one_axis = has_flag(node, "multi_output") || has_flag(node, "preserve_shape");
    name = along_one_axis ? "softmax" : "SoftmaxActivation";
    if (has_flag(node, "multi_output")) setting = (Setting){"axis", "1"};
  } else if (strcmp(head, "LogisticRegressionOutput") == 0) {
    name = "sigmoid";
  } else if (find_word("LinearRegressionOutput,MAERegressionOutput,SVMOutput", head) < 0) {
    return NULL;
  }
  const Op *op = find_op(name);
  return new_symbol_node(s, op, new_label(s, op, node->name, &setting, setting.key != NULL), &data, 1);
}

static int value_named(Scope *s, const SymbolGraph *graph, const char *name) {
  for (size_t n = graph->nodes.count; n-- > 0 && !s->failed;) {
    const GraphNode *node = &graph->nodes.items[n];
    if (strcmp(node->name, name) == 0) return node->first_out;
    for (int k = 0; k < node->num_out && starts_with(name, node->name); k++)
      if (strcmp(graph_value_name(s, graph, node->first_out + k), name) == 0) return node->first_out + k;
  }
  fail(s, "outputs: expected the name of a node or of its output, got '%.100s'", name);
  return 0;
}

static Symbol *predicting_symbol(Scope *s, const SymbolGraph *graph, Names outputs) {
  if (s->failed) return NULL;
  int count = outputs.count > 0 ? outputs.count : head_count(graph);
  SymbolEntry *entries = SCRATCH(s, SymbolEntry, graph->producers.count), *heads = SCRATCH(s, SymbolEntry, count);
  for (size_t n = 0; n < graph->nodes.count && !s->failed; n++) {
    const GraphNode *node = &graph->nodes.items[n];
    SymbolNode *whole = !node->op          ? node->source
                        : node->num_in > 0 ? prediction_of_head(s, node, entries[node->in[0]])
                                           : NULL;
    if (whole)
      entries[node->first_out] = (SymbolEntry){whole, 0};
    else
      copy_graph_node(s, node, node->label, entries);
  }
  for (int i = 0; i < count && !s->failed; i++)
    heads[i] = entries[outputs.count > 0 ? value_named(s, graph, outputs.items[i]) : graph->heads.items[i]];
  return s->failed ? NULL : new_symbol(s, heads, count);
}

/* Whether a variable that the file lacks is a parameter, rather than an input. */
static bool looks_like_parameter(const GraphNode *node) {
  const char *last = node->name + strlen(node->name);
  while (last > node->name && last[-1] != '_' && last[-1] != '.') last--;
  return !label_get(node->label, POSITION_KEY) &&
         (node->is_auxiliary || find_word("weight,bias,gamma,beta,parameters", last) >= 0);
}

static long long stated_position(const GraphNode *node) {
  const char *text = label_get(node->label, POSITION_KEY);
  return text ? strtoll(text, NULL, 10) : -1;
}

/* Lists the variables that the file lacks, by their stated positions. A graph that states any has no other inputs. */
static void find_inputs(Scope *s, Network *network, const int *stored_at) {
  const SymbolGraph *graph = network->op->cache->graph;
  const GraphNode **found = SCRATCH(s, const GraphNode *, input_count(graph));
  int count = 0;
  bool states_positions = false;
  for (int i = 0; i < input_count(graph); i++) states_positions |= stated_position(input_node(graph, i)) >= 0;
  for (int i = 0; found && i < input_count(graph); i++) {
    const GraphNode *node = input_node(graph, i);
    bool is_repeat = false;
    for (int k = 0; stored_at[i] == NOT_FOUND && k < count; k++) is_repeat |= strcmp(found[k]->name, node->name) == 0;
    if (stored_at[i] != NOT_FOUND || is_repeat || looks_like_parameter(node) ||
        (states_positions && stated_position(node) < 0))
      continue;
    int at = count++;
    for (; at > 0 && stated_position(found[at - 1]) > stated_position(node); at--) found[at] = found[at - 1];
    found[at] = node;
  }
  for (int k = 0; k < count; k++) (void)VECTOR_PUSH(s, &network->inputs, found[k]->name);
  network->need_names = count > 1 && stated_position(found[0]) < 0;
}

static void take_inputs(Scope *s, Network *network, Names inputs) {
  const SymbolGraph *graph = network->op->cache->graph;
  const int *given_at = match_inputs(s, graph, inputs.items, inputs.count);
  if (s->failed || !VECTOR_RESERVE(s, &network->inputs, (size_t)inputs.count)) return;
  network->inputs.count = (size_t)inputs.count;
  for (int i = 0; i < input_count(graph); i++)
    if (given_at[i] != NOT_FOUND) network->inputs.items[given_at[i]] = input_name(graph, i);
}

static void note_extra_arrays(Problems *p, const SymbolGraph *graph, const char *const *keys, int count) {
  Scope *s = p->scope;
  NameMap variables = {0};
  for (int i = 0; i < input_count(graph); i++) name_map_put(s, &variables, input_name(graph, i), i);
  for (int k = 0; k < count && !s->failed; k++)
    if (name_map_get(&variables, keys[k]) == NOT_FOUND) note_problem(p, EXTRA, scope_print(s, "%.100s", keys[k]));
  name_map_free(&variables);
}

/* Inference says nothing of a dense layer whose input's rank is unknown. The bias is left open, as MXNet also takes a
 * column there. */
static void add_dense_shapes(const SymbolGraph *graph, Shape *shapes) {
  const Op *dense = find_op("FullyConnected");
  for (size_t n = 0; n < graph->nodes.count; n++) {
    const GraphNode *node = &graph->nodes.items[n];
    if (node->op != dense || shapes[node->in[1]].ndim != UNKNOWN) continue;
    int64_t rows = *(const int64_t *)attr_field(find_attr(dense->attrs, "num_hidden"), node->attrs);
    shapes[node->in[1]] = SHAPE(rows, UNKNOWN);
  }
}

/* For each variable, as much of its shape as the graph alone decides. A size of 0 counts as open, as in MXNet. */
static Shape *wanted_shapes(Scope *s, const SymbolGraph *graph, const int *stored_at) {
  Shape *wanted = SCRATCH(s, Shape, input_count(graph));
  bool all_are_stated = true;
  for (int i = 0; i < input_count(graph) && !s->failed; i++) {
    const char *hint = label_get(input_node(graph, i)->label, "__shape__");
    wanted[i] = hint && parse_shape_hint(s, hint, &wanted[i]) ? shape_from_legacy(wanted[i]) : UNKNOWN_SHAPE;
    if (!hint && stored_at[i] != NOT_FOUND) all_are_stated = false;
  }
  Shape *inferred = all_are_stated ? NULL : infer_shapes(s, graph, wanted);
  if (inferred) add_dense_shapes(graph, inferred);
  for (int i = 0; inferred && i < input_count(graph); i++)
    wanted[i] = shape_from_legacy(inferred[input_node(graph, i)->first_out]);
  return wanted;
}

static void check_stored_shape(Problems *p, const char *name, const Shape *wanted, Val x) {
  bool fits = wanted->ndim == UNKNOWN || wanted->ndim == ndim_of(x);
  for (int axis = 0; fits && axis < wanted->ndim; axis++)
    fits = wanted->dim[axis] == UNKNOWN || wanted->dim[axis] == dim_of(x, axis);
  if (!fits)
    note_problem(p, MISSHAPEN,
                 scope_print(p->scope, "%.100s (expected %s, got %s)", name, shape_text(wanted).text,
                             shape_text(shape_of(x)).text));
}

/* Sets the network's sources, and lists each stored array that the graph uses once. Returns their count. */
static int place_arrays(Problems *p, Network *network, const Params *stored, const int *stored_at, Member *declared,
                        Val *arrays) {
  Scope *s = p->scope;
  const SymbolGraph *graph = network->op->cache->graph;
  const Shape *wanted = wanted_shapes(s, graph, stored_at);
  NameMap sources = {0};
  int count = 0, num_inputs = (int)network->inputs.count;
  for (int k = 0; k < num_inputs; k++) name_map_put(s, &sources, network->inputs.items[k], k);
  for (int i = 0; i < input_count(graph) && !s->failed; i++) {
    const GraphNode *node = input_node(graph, i);
    bool is_placed = name_map_get(&sources, node->name) != NOT_FOUND;
    if (!is_placed && stored_at[i] == NOT_FOUND) {
      note_problem(p, MISSING, scope_print(s, "%.100s", node->name));
    } else if (!is_placed) {
      Val x = stored->arrays[stored_at[i]];
      check_stored_shape(p, node->name, &wanted[i], x);
      bool is_state =
          node->is_auxiliary || starts_with(stored->names[stored_at[i]], "aux:") || !dtype_is_float(dtype_of(x));
      declared[count] = (Member){node->name, .is_state = is_state};
      arrays[count] = !require_array(x, node->name) || is_state ? x : new_parameter(x, false);
      name_map_put(s, &sources, node->name, num_inputs + count++);
    }
    (void)VECTOR_PUSH(s, &network->sources, (int)name_map_get(&sources, node->name));
  }
  name_map_free(&sources);
  return count;
}

Module *load_checkpoint(Scope *s, CheckpointName name, Names inputs, Names outputs, Val **arrays) {
  const SymbolGraph *whole = runnable_snapshot(s, read_symbol(file_source(s, symbol_path(s, name))));
  CachedOp *op = new_cached_op(s, predicting_symbol(s, whole, outputs));
  Params stored = read_params(file_source(s, params_path(s, name)));
  Network *network = scope_new_object(s, &network_type, sizeof *network);
  const char **keys = SCRATCH(s, const char *, stored.count);
  if (!REQUIRE(s, stored.names || stored.count == 0, "expected named arrays, got a list")) return NULL;
  network->op = object_retain(op);
  for (int k = 0; k < stored.count; k++) keys[k] = bare_name(stored.names[k]);
  const SymbolGraph *graph = op->cache->graph;
  const int *stored_at = match_known_inputs(s, graph, keys, stored.count);
  Member *declared = SCRATCH(s, Member, input_count(graph));
  *arrays = SCRATCH(s, Val, input_count(graph));
  if (inputs.count > 0)
    take_inputs(s, network, inputs);
  else
    find_inputs(s, network, stored_at);
  Problems problems = {.scope = s};
  int count = s->failed ? 0 : place_arrays(&problems, network, &stored, stored_at, declared, *arrays);
  if (outputs.count == 0) note_extra_arrays(&problems, whole, keys, stored.count);
  const char *report = finish_problems(&problems);
  if (!s->failed && *report) fail_as(s, "ValueError", "the arrays do not fit the graph. %s", report);
  Module *module = new_module(s, &checkpoint_type, NULL, declared, count);
  if (module) module->network = object_retain(network);
  return module;
}
