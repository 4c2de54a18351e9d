#include "symbol/compose.h"

#include "base/text.h"
#include "symbol/subgraphs.h"

/* MXNet's initializers go by a variable's name unless its __init__ attribute says otherwise. */
static const struct {
  const char *op, *input, *initializer;
} initializers[] = {
    {"BatchNorm", "moving_mean", "[\"zero\", {}]"},
    {"BatchNorm", "moving_var", "[\"one\", {}]"},
    {"BatchNorm_v1", "moving_mean", "[\"zero\", {}]"},
    {"BatchNorm_v1", "moving_var", "[\"one\", {}]"},
    {"_contrib_BatchNormWithReLU", "moving_mean", "[\"zero\", {}]"},
    {"_contrib_BatchNormWithReLU", "moving_var", "[\"one\", {}]"},
    {"_contrib_SyncBatchNorm", "moving_mean", "[\"zero\", {}]"},
    {"_contrib_SyncBatchNorm", "moving_var", "[\"one\", {}]"},
    {"IdentityAttachKLSparseReg", "moving_avg", "[\"zero\", {}]"},
    {"LeakyReLU", "gamma", "[\"Constant\", {\"value\": 0.25}]"},
    {"UpSampling", "weight", "[\"bilinear\", {}]"},
};

static void suggest_initializers(Scope *s, const SymbolNode *node, const void *attrs) {
  for (int row = 0; row < COUNT_OF(initializers); row++) {
    if (strcmp(initializers[row].op, node->op->name) != 0) continue;
    for (int i = 0; i < node->num_in; i++) {
      SymbolNode *input = node->in[i].node;
      if (input->op || strcmp(op_input_name(s, node->op, attrs, i), initializers[row].input) != 0) continue;
      const Label *label = node_label(s, input);
      if (label && !label_get(label, "__init__")) node_set_attr(s, input, "__init__", initializers[row].initializer);
    }
  }
}

SymbolNode *node_with_default_inputs(Scope *s, const Op *op, Label *label, SymbolEntry *in, int num_in) {
  if (!label) return NULL;
  for (int i = 0; i < num_in && !s->failed; i++) {
    if (in[i].node) continue;
    const char *input = op_input_name(s, op, label_attrs(label), i);
    const char *name = scope_print(s, "%s%s%s", label->name, *label->name ? "_" : "", input);
    in[i] = (SymbolEntry){new_variable_node(s, name, label->settings, label->count), 0};
  }
  SymbolNode *node = new_symbol_node(s, op, label, in, num_in);
  if (node) suggest_initializers(s, node, label_attrs(label));
  return s->failed ? NULL : node;
}

static const char *input_names(Scope *s, const Op *op, const void *attrs, int count) {
  enum { MOST_NAMES = 16 };
  Text names = {0};
  for (int i = 0; i < MIN(count, MOST_NAMES); i++)
    text_print(s, &names, i ? ", %s" : "%s", op_input_name(s, op, attrs, i));
  return text_finish(s, &names);
}

/* Per key, the position of the input that it names, as scratch; NULL on failure. */
static const int *keyed_positions(Scope *s, const Op *op, const void *attrs, const Composition *c, int num_in) {
  int *positions = SCRATCH(s, int, c->count);
  size_t mark = scope_mark(s);
  NameMap inputs = {0};
  for (int i = 0; i < num_in && !s->failed; i++) name_map_put(s, &inputs, op_input_name(s, op, attrs, i), i);
  for (int i = 0; i < c->count && !s->failed; i++)
    if ((positions[i] = (int)name_map_get(&inputs, c->keys[i])) == NOT_FOUND)
      fail(s, "keys: expected the name of an input (%s), got '%.200s'", input_names(s, op, attrs, num_in), c->keys[i]);
  name_map_free(&inputs);
  scope_unwind(s, mark);
  return s->failed ? NULL : positions;
}

static void place_arguments(Scope *s, const Op *op, const void *attrs, const Composition *c, SymbolEntry *in,
                            int num_in) {
  const int *positions = c->keys ? keyed_positions(s, op, attrs, c, num_in) : NULL;
  for (int i = 0; i < c->count && !s->failed; i++) {
    int position = positions ? positions[i] : i;
    if (REQUIRE(s, position < num_in, "expected at most %d inputs (%s), got %d", num_in,
                input_names(s, op, attrs, num_in), c->count) &&
        REQUIRE(s, !in[position].node, "keys: expected each name once, got '%s' twice",
                op_input_name(s, op, attrs, position)))
      in[position] = c->arguments[i]->outputs[0];
  }
}

static bool check_single_outputs(Scope *s, const Composition *c) {
  for (int i = 0; i < c->count && !s->failed; i++)
    if (c->arguments[i]->count != 1)
      fail(s, "args[%d]: expected a Symbol with one output, got one with %d", i, c->arguments[i]->count);
  return !s->failed;
}

/* An operator that holds graphs, and has none yet, takes them off the front of its arguments. */
static Label *take_graphs(Scope *s, const Op *op, Label *label, Composition *c) {
  int count = label && op->attrs && !attrs_graphs(op->attrs, label_attrs(label)) ? op->attrs->num_graphs : 0;
  if (count == 0) return label;
  if (!REQUIRE(s, !c->keys && c->count >= count, "args: expected %d graphs and then the inputs, without keys", count))
    return NULL;
  Subgraphs *graphs = new_subgraphs(s, c->arguments, count);
  c->arguments += count;
  c->count -= count;
  return graphs ? label_with_graphs(s, label, &graphs->object) : NULL;
}

static Symbol *compose_atomic(Scope *s, const Symbol *symbol, SymbolNode *atomic, Composition *c) {
  const Op *op = atomic->op;
  s->subject = op->name;
  Label *label = take_graphs(s, op, label_with_count(s, op, node_label(s, atomic), c->count), c);
  if (*c->name) label = renamed_label(s, label, c->name);
  if (!label || !check_single_outputs(s, c)) return NULL;
  const void *attrs = label_attrs(label);
  int num_in = op_input_count(op, attrs);
  if (num_in == ANY_COUNT) num_in = c->count;
  SymbolEntry *in = check_arity(s, op, attrs, num_in) ? ZEROED_SCRATCH(s, SymbolEntry, num_in) : NULL;
  if (!in) return NULL;
  place_arguments(s, op, attrs, c, in, num_in);
  SymbolNode *node = node_with_default_inputs(s, op, label, in, num_in);
  /* The number of outputs may follow from that of the inputs. */
  if (!node || node->num_out != atomic->num_out) return symbol_of_node(s, node);
  SymbolEntry *outputs = SCRATCH(s, SymbolEntry, symbol->count);
  for (int i = 0; outputs && i < symbol->count; i++) outputs[i] = (SymbolEntry){node, symbol->outputs[i].output};
  return new_symbol(s, outputs, symbol->count);
}

static void enter_outputs(const GraphNode *node, SymbolNode *stand_in, SymbolEntry *entries) {
  for (int k = 0; k < node->num_out; k++) entries[node->first_out + k] = (SymbolEntry){stand_in, k};
}

void copy_graph_node(Scope *s, const GraphNode *node, Label *label, SymbolEntry *entries) {
  size_t mark = scope_mark(s);
  SymbolEntry *in = SCRATCH(s, SymbolEntry, node->num_in);
  for (int k = 0; in && k < node->num_in; k++) in[k] = entries[node->in[k]];
  SymbolNode *copy = node->source->awaits_inputs ? new_atomic_node(s, node->op, label)
                                                 : new_symbol_node(s, node->op, label, in, node->num_in);
  enter_outputs(node, scope_unwind_keeping(s, mark, copy), entries);
}

static SymbolEntry *new_entries(Scope *s, const SymbolGraph *graph) {
  return graph ? ZEROED_SCRATCH(s, SymbolEntry, graph->producers.count) : NULL;
}

Symbol *symbol_of_heads(Scope *s, const SymbolGraph *graph, const SymbolEntry *entries) {
  SymbolEntry *outputs = SCRATCH(s, SymbolEntry, graph->heads.count);
  for (size_t i = 0; outputs && i < graph->heads.count; i++) outputs[i] = entries[graph->heads.items[i]];
  return new_symbol(s, outputs, (int)graph->heads.count);
}

static bool has_new_input(const GraphNode *node, const SymbolEntry *entries) {
  for (int k = 0; k < node->num_in; k++)
    if (entries[node->in[k]].node != node->source->in[k].node) return true;
  return false;
}

/* Nodes that no replacement reaches stay shared with the original. */
static Symbol *substitute(Scope *s, const Symbol *symbol, const Composition *c) {
  if (!REQUIRE(s, c->keys || c->count == 0, "keys: expected the names of the variables to replace, got none"))
    return NULL;
  const SymbolGraph *graph = symbol_snapshot(s, symbol);
  const int *matches = match_inputs(s, graph, c->keys, c->count);
  SymbolEntry *entries = new_entries(s, graph);
  if (!matches || !entries) return NULL;
  for (size_t i = 0; i < graph->nodes.count && !s->failed; i++) {
    const GraphNode *node = &graph->nodes.items[i];
    int match = node->op ? NOT_FOUND : *matches++;
    if (match != NOT_FOUND)
      entries[node->first_out] = c->arguments[match]->outputs[0];
    else if (*c->name && node->source == symbol->outputs[0].node)
      copy_graph_node(s, node, renamed_label(s, node->label, c->name), entries);
    else if (has_new_input(node, entries))
      copy_graph_node(s, node, node->label, entries);
    else
      enter_outputs(node, node->source, entries);
  }
  return symbol_of_heads(s, graph, entries);
}

Symbol *symbol_compose(Scope *s, const Symbol *symbol, const Composition *composition) {
  if (s->failed) return NULL;
  Composition c = *composition;
  SymbolNode *node = symbol_only_node(symbol);
  if (node && node->awaits_inputs) return compose_atomic(s, symbol, node, &c);
  return check_single_outputs(s, &c) ? substitute(s, symbol, &c) : NULL;
}

/* `dropped` lists operators whose outputs are replaced by their inputs. */
static Symbol *copy_without(Scope *s, const Symbol *symbol, const char *dropped) {
  const SymbolGraph *graph = symbol_snapshot(s, symbol);
  SymbolEntry *entries = new_entries(s, graph);
  if (!entries) return NULL;
  for (size_t i = 0; i < graph->nodes.count && !s->failed; i++) {
    const GraphNode *node = &graph->nodes.items[i];
    if (node->op && node->num_in == node->num_out && find_word(dropped, node->op->name) >= 0)
      for (int k = 0; k < node->num_in; k++) entries[node->first_out + k] = entries[node->in[k]];
    else
      copy_graph_node(s, node, node->label, entries);
  }
  return symbol_of_heads(s, graph, entries);
}

Symbol *symbol_copy(Scope *s, const Symbol *symbol) { return copy_without(s, symbol, NULL); }

Symbol *symbol_without_amp_casts(Scope *s, const Symbol *symbol) {
  return copy_without(s, symbol, "amp_cast,amp_multicast");
}
