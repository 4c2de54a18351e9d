/* The named graph, as users compose it.
 *
 * A node's operator and inputs never change, and neither do a Symbol's outputs: composing makes new nodes, so there is
 * no cycle and any thread may read or release any of it. Only a node's label is replaced, under a lock. Code that
 * reads a whole graph takes a snapshot (symbol/graph.h). */
#pragma once

#include "symbol/label.h"

typedef struct SymbolNode SymbolNode;

/* One output of a node. */
typedef struct {
  SymbolNode *node;
  int output;
} SymbolEntry;

struct SymbolNode {
  Object object;
  const Op *op; /* NULL for a variable */
  Label *label; /* read it through node_label() */
  int num_in, num_out;
  bool awaits_inputs; /* an operator that has not been composed yet */
  SymbolEntry in[];
};

/* What a SymbolHandle stands for: handle_pin(s, handle, &symbol_type, ...). */
typedef struct Symbol {
  Object object;
  int count;
  SymbolEntry outputs[];
} Symbol;

extern const ObjectType symbol_type;

/* Everything that these return is owned by the scope, and NULL once it has failed. */

/* Checks that the label's parameters fit that many inputs. */
SymbolNode *new_symbol_node(Scope *s, const Op *op, Label *label, const SymbolEntry *in, int num_in);
SymbolNode *new_variable_node(Scope *s, const char *name, const Setting *settings, int count);
/* The node's label as it is now. */
Label *node_label(Scope *s, SymbolNode *node);

Symbol *new_symbol(Scope *s, const SymbolEntry *outputs, int count);
/* The visible outputs of a node. */
Symbol *symbol_of_node(Scope *s, SymbolNode *node);
/* An operator with its parameters, for symbol_compose() to give inputs. */
SymbolNode *new_atomic_node(Scope *s, const Op *op, Label *label);
Symbol *symbol_group(Scope *s, Symbol *const *members, int count);
/* The inputs of the nodes that give the outputs. */
Symbol *symbol_children(Scope *s, const Symbol *symbol);

/* The node that gives all the outputs, or NULL if there is no such one. */
SymbolNode *symbol_only_node(const Symbol *symbol);

/* An attribute, the name for the key "name" or the operator's for "op_name"; NULL if there is none. */
const char *node_attr(Scope *s, SymbolNode *node, const char *key);

/* The same for a Symbol's only node, or for the key "_value_index" which of that node's outputs it has. */
const char *symbol_attr(Scope *s, const Symbol *symbol, const char *key);

/* Sets an attribute, or the name if `key` is "name". Every Symbol that shares the node sees it. */
void node_set_attr(Scope *s, SymbolNode *node, const char *key, const char *value);
/* The same for several: all or, on failure, none. */
void node_set_attrs(Scope *s, SymbolNode *node, const Setting *changes, int count);
