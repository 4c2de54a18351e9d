#include "symbol/symbol.h"

#include "base/index_map.h"
#include "base/lock.h"
#include "base/memory.h"
#include "base/text.h"

enum { MAX_SYMBOL_OUTPUTS = 1 << 24 };

static size_t node_bytes(int num_in) { return sizeof(SymbolNode) + (size_t)num_in * sizeof(SymbolEntry); }
static size_t symbol_bytes(int count) { return sizeof(Symbol) + (size_t)count * sizeof(SymbolEntry); }

static void node_destroy(void *self) {
  SymbolNode *node = self;
  for (int i = 0; i < node->num_in; i++) object_release(node->in[i].node);
  object_release(node->label);
  mem_free(node, node_bytes(node->num_in));
}

static void symbol_destroy(void *self) {
  Symbol *symbol = self;
  for (int i = 0; i < symbol->count; i++) object_release(symbol->outputs[i].node);
  mem_free(symbol, symbol_bytes(symbol->count));
}

static const ObjectType node_type = {"a node of a Symbol", node_destroy};
const ObjectType symbol_type = {"a Symbol", symbol_destroy};

static void hold_entries(SymbolEntry *to, const SymbolEntry *from, int count) {
  for (int i = 0; i < count; i++) to[i] = (SymbolEntry){object_retain(from[i].node), from[i].output};
}

static SymbolNode *make_node(Scope *s, const Op *op, Label *label, const SymbolEntry *in, int num_in) {
  if (!label) return NULL;
  int num_out = op ? op_output_count(op, label_attrs(label)) : 1;
  if (!REQUIRE(s, num_out >= 1 && num_out <= MAX_OPERANDS, "expected an operator with 1 to %d outputs, got %d",
               MAX_OPERANDS, num_out))
    return NULL;
  SymbolNode *node = scope_new_object(s, &node_type, node_bytes(num_in));
  if (!node) return NULL;
  node->op = op;
  node->label = object_retain(label);
  node->num_in = num_in;
  node->num_out = num_out;
  hold_entries(node->in, in, num_in);
  return node;
}

SymbolNode *new_symbol_node(Scope *s, const Op *op, Label *label, const SymbolEntry *in, int num_in) {
  if (!label || (op && !check_arity(s, op, label_attrs(label), num_in))) return NULL;
  return make_node(s, op, label, in, num_in);
}

SymbolNode *new_variable_node(Scope *s, const char *name, const Setting *settings, int count) {
  return make_node(s, NULL, new_label(s, NULL, name, settings, count), NULL, 0);
}

SymbolNode *new_atomic_node(Scope *s, const Op *op, Label *label) {
  SymbolNode *node = make_node(s, op, label, NULL, 0);
  if (node) node->awaits_inputs = op->arity.variadic || op_input_count(op, label_attrs(label)) != 0;
  return node;
}

Label *node_label(Scope *s, SymbolNode *node) {
  if (s->failed) return NULL;
  Lock *lock = lock_address(LOCK_OBJECT, node);
  Label *label = object_retain(node->label);
  unlock(lock);
  return scope_own(s, label);
}

const char *symbol_attr(Scope *s, const Symbol *symbol, const char *key) {
  SymbolNode *node = symbol_only_node(symbol);
  if (!node || strcmp(key, "_value_index") != 0) return node ? node_attr(s, node, key) : NULL;
  Text text = {0};
  for (int i = 0; i < symbol->count; i++) text_print(s, &text, i ? ", %d" : "%d", symbol->outputs[i].output);
  return text_finish(s, &text);
}

const char *node_attr(Scope *s, SymbolNode *node, const char *key) {
  const Label *label = node_label(s, node);
  if (!label) return NULL;
  if (strcmp(key, "name") == 0) return label->name;
  if (strcmp(key, "op_name") == 0) return node->op ? node->op->name : "null";
  return label_get(label, stored_key(s, key));
}

/* False if another thread changed the label first. */
static bool replace_label(SymbolNode *node, Label *old, Label *label) {
  Lock *lock = lock_address(LOCK_OBJECT, node);
  bool unchanged = node->label == old;
  if (unchanged) node->label = object_retain(label);
  unlock(lock);
  if (unchanged) object_release(old);
  return unchanged;
}

static bool keeps_arity(const SymbolNode *node, const Label *old, const Label *label) {
  const Op *op = node->op;
  return !op || (op_input_count(op, label_attrs(label)) == op_input_count(op, label_attrs(old)) &&
                 op_output_count(op, label_attrs(label)) == node->num_out);
}

void node_set_attrs(Scope *s, SymbolNode *node, const Setting *changes, int count) {
  while (count > 0) {
    Label *old = node_label(s, node), *label = changed_label(s, node->op, old, changes, count);
    if (!REQUIRE(s, keeps_arity(node, old, label),
                 "%.200s%s: expected a value that keeps the number of inputs and outputs, got '%.200s'", changes->key,
                 count > 1 ? " or a later key" : "", changes->value) ||
        replace_label(node, old, label))
      return;
  }
}

void node_set_attr(Scope *s, SymbolNode *node, const char *key, const char *value) {
  node_set_attrs(s, node, &(Setting){key, value}, 1);
}

/* With empty outputs, for the caller to fill. */
static Symbol *make_symbol(Scope *s, int64_t count) {
  if (!REQUIRE(s, count <= MAX_SYMBOL_OUTPUTS, "expected a Symbol of at most %d outputs, got %lld", MAX_SYMBOL_OUTPUTS,
               (long long)count))
    return NULL;
  Symbol *symbol = scope_new_object(s, &symbol_type, symbol_bytes((int)count));
  if (symbol) symbol->count = (int)count;
  return symbol;
}

Symbol *new_symbol(Scope *s, const SymbolEntry *outputs, int count) {
  Symbol *symbol = make_symbol(s, count);
  if (symbol) hold_entries(symbol->outputs, outputs, count);
  return symbol;
}

Symbol *symbol_of_node(Scope *s, SymbolNode *node) {
  const Label *label = node ? node_label(s, node) : NULL;
  if (!label) return NULL;
  Symbol *symbol = make_symbol(s, node->op ? op_visible_count(node->op, label_attrs(label)) : 1);
  for (int i = 0; symbol && i < symbol->count; i++) symbol->outputs[i] = (SymbolEntry){object_retain(node), i};
  return symbol;
}

Symbol *symbol_group(Scope *s, Symbol *const *members, int count) {
  if (s->failed) return NULL;
  int64_t total = 0;
  for (int i = 0; i < count; i++) total += members[i]->count;
  Symbol *group = make_symbol(s, total);
  for (int i = 0, at = 0; group && i < count; at += members[i++]->count)
    hold_entries(group->outputs + at, members[i]->outputs, members[i]->count);
  return group;
}

SymbolNode *symbol_only_node(const Symbol *symbol) {
  if (!symbol || symbol->count == 0) return NULL;
  for (int i = 1; i < symbol->count; i++)
    if (symbol->outputs[i].node != symbol->outputs[0].node) return NULL;
  return symbol->outputs[0].node;
}

Symbol *symbol_children(Scope *s, const Symbol *symbol) {
  Symbol **members = symbol ? SCRATCH(s, Symbol *, symbol->count) : NULL;
  if (!members) return NULL;
  PointerMap seen = {0};
  int count = 0;
  for (int i = 0; i < symbol->count && !s->failed; i++) {
    const SymbolNode *node = symbol->outputs[i].node;
    if (pointer_map_get(&seen, node) == NOT_FOUND && pointer_map_put(s, &seen, node, i))
      members[count++] = new_symbol(s, node->in, node->num_in);
  }
  pointer_map_free(&seen);
  return symbol_group(s, members, count);
}
