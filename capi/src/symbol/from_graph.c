#include "symbol/from_graph.h"

#include "base/text.h"
#include "dispatch/intrinsics.h"
#include "dispatch/registry.h"
#include "dispatch/trace.h"
#include "dispatch/walk.h"
#include "ops/primitive/batching.h"
#include "symbol/compose.h"

/* A Symbol holds only what its outputs depend on, and `_assign` has no output to depend on. */
static void assigning_body(const Call *c) {
  if (check_destination(c, 0, shape_of(c->in[0]), dtype_of(c->in[0]))) Assign(c->in[1], c->in[2]);
  c->out[0] = c->in[0];
}

static bool assigning_batch(const Batch *b) {
  if (REQUIRE(b->scope, b->in_batched[1] || !b->in_batched[2],
              "vmap cannot write each item's value to an array that the items share, as BatchNorm does to its moving "
              "statistics in training; map that array too, or leave training mode"))
    Assign(b->in[1], b->in_batched[1] ? Stacked(b, 2) : b->in[2]);
  return batch_reshape(b);
}

static const Op op_assigning = {"_assigning",
                                .inputs = "data,target,value",
                                .infer = infer_like_first,
                                .dtypes.free_inputs = AT(1) | AT(2),
                                .body = assigning_body,
                                .batch = assigning_batch,
                                .effects.mutates = AT(1),
                                .doc = "Passes the first input on, and overwrites the second with the third."};

typedef struct {
  SymbolEntry entry, detached; /* made when first needed */
} Output;

typedef struct {
  size_t first_output; /* in Converter.outputs */
  bool needed;
} Note;

typedef struct {
  Scope *scope;
  Walk walk;
  Note *notes; /* per visit */
  Output *outputs;
  VECTOR(SymbolNode *) variables;
  VECTOR(Origin) origins;
  PointerMap variable_at; /* from a variable's node to its place in those two */
  PointerMap constant_at; /* from a constant's serial number to the same */
  int operators;
} Converter;

static const char *next_name(Converter *c) { return scope_print(c->scope, "node_%d", c->operators++); }

static SymbolNode *add_operator(Converter *c, const Op *op, const void *attrs, const SymbolEntry *in, int num_in) {
  Scope *s = c->scope;
  size_t mark = scope_mark(s);
  Label *label = label_with_count(s, op, label_from_attrs(s, op, next_name(c), attrs), num_in);
  return scope_unwind_keeping(s, mark, new_symbol_node(s, op, label, in, num_in));
}

static SymbolEntry add_variable(Converter *c, Origin origin) {
  Scope *s = c->scope;
  size_t place = c->variables.count;
  SymbolNode *node = new_variable_node(s, scope_print(s, "%s%zu", origin.node ? "var" : "const", place), NULL, 0);
  if (node && VECTOR_PUSH(s, &c->origins, origin) && VECTOR_PUSH(s, &c->variables, node))
    pointer_map_put(s, &c->variable_at, node, (int64_t)place);
  return (SymbolEntry){node, 0};
}

static SymbolEntry add_literal(Converter *c, Node *node, uint32_t input) {
  Val x = slot_value(c->scope, node, input, false);
  LiteralAttrs attrs = {0, dtype_of(x), *shape_of(x)};
  Val first = size_of(x) > 0 ? converted_copy(view_of(x, &SCALAR_SHAPE, 0), FLOAT64) : NO_VAL;
  if (present(first) && !c->scope->failed) attrs.value = *(const double *)data_of(first);
  return (SymbolEntry){add_operator(c, &op_literal, &attrs, NULL, 0), 0};
}

static SymbolEntry constant_entry(Converter *c, uint32_t serial) {
  const void *key = (const void *)((uintptr_t)serial + 1); /* NOLINT(performance-no-int-to-ptr): only a key */
  int64_t place = pointer_map_get(&c->constant_at, key);
  if (place != NOT_FOUND) return (SymbolEntry){c->variables.items[place], 0};
  SymbolEntry entry = add_variable(c, (Origin){NULL, serial});
  if (!c->scope->failed) pointer_map_put(c->scope, &c->constant_at, key, (int64_t)c->variables.count - 1);
  return entry;
}

/* Operators are converted in order, so an output that has no entry yet is a leaf's, or a consumed node's. */
static Output *output_of(Converter *c, int32_t visit, uint32_t position) {
  Output *output = &c->outputs[c->notes[visit].first_output + position];
  if (!output->entry.node) output->entry = add_variable(c, (Origin){c->walk.visits.items[visit].node, position});
  return output;
}

static bool needs_detach(const Node *node, int input) {
  const Op *op = node->op;
  return !node->tracked && node->slots[input].producer->tracked && (op->vjp || op->body) &&
         !has_position(op->effects.mutates | op->gradient.never_for, input);
}

static SymbolEntry input_entry(Converter *c, const Visit *visit, uint32_t input) {
  const Slot *slot = &visit->node->slots[input];
  int32_t producer = walk_producer(&c->walk, visit, input);
  if (producer == NOT_FOUND)
    return slot->is_literal && slot->saved ? add_literal(c, visit->node, input) : constant_entry(c, slot->output);
  Output *output = output_of(c, producer, slot->output);
  if (!needs_detach(visit->node, (int)input)) return output->entry;
  if (!output->detached.node) output->detached.node = add_operator(c, &op_detach, NULL, &output->entry, 1);
  return output->detached;
}

static void graft(Converter *c, const SymbolGraph *inner, const SymbolEntry *in, Output *outputs) {
  Scope *s = c->scope;
  SymbolEntry *entries = SCRATCH(s, SymbolEntry, inner->producers.count);
  for (size_t i = 0; i < inner->nodes.count && !s->failed; i++) {
    const GraphNode *node = &inner->nodes.items[i];
    if (node->op)
      copy_graph_node(s, node, renamed_label(s, node->label, next_name(c)), entries);
    else
      entries[node->first_out] = *in++;
  }
  for (size_t i = 0; i < inner->heads.count && !s->failed; i++) outputs[i].entry = entries[inner->heads.items[i]];
}

static bool is_dropped_tie(const Converter *c, const Node *node) {
  const Trace *trace = current_trace(c->scope);
  return node->op == &op_tie && !(node->tracked && trace && trace->keeps_ties);
}

static uint32_t used_inputs(const Converter *c, const Visit *visit) {
  return visit->consumed ? 0 : is_dropped_tie(c, visit->node) ? 1 : visit->node->num_in;
}

static void convert(Converter *c, const Visit *visit, Output *outputs) {
  Scope *s = c->scope;
  const Node *node = visit->node;
  const Op *op = node->op;
  SymbolEntry *in = SCRATCH(s, SymbolEntry, node->num_in);
  for (uint32_t i = 0; in && i < used_inputs(c, visit); i++) in[i] = input_entry(c, visit, i);
  if (s->failed) return;
  if (is_dropped_tie(c, node)) {
    outputs[0].entry = in[0];
  } else if (op->gradient.inner_graph) {
    graft(c, op->gradient.inner_graph(node->state), in, outputs);
  } else if (REQUIRE(s, find_op(op->name) == op,
                     "expected a graph of operators, got a %s in it, which no Symbol can hold", op->name)) {
    SymbolNode *made = add_operator(c, op, node_attrs(node), in, (int)node->num_in);
    for (uint32_t k = 0; k < node->num_out; k++) outputs[k].entry = (SymbolEntry){made, (int)k};
  }
}

/* What lies behind the anchor of a tie alone is left out. */
static void convert_needed(Converter *c) {
  const Visit *visits = c->walk.visits.items;
  size_t count = c->walk.visits.count, outputs = 0;
  for (size_t i = count; i-- > 0;) {
    c->notes[i].first_output = outputs;
    outputs += visits[i].node->num_out;
    for (uint32_t k = 0; c->notes[i].needed && k < used_inputs(c, &visits[i]); k++) {
      int32_t producer = walk_producer(&c->walk, &visits[i], k);
      if (producer != NOT_FOUND) c->notes[producer].needed = true;
    }
  }
  c->outputs = ZEROED_SCRATCH(c->scope, Output, outputs);
  for (size_t i = 0; i < count && !c->scope->failed; i++)
    if (c->notes[i].needed && !visits[i].consumed && visits[i].node->op != &op_variable && visits[i].node->num_out > 0)
      convert(c, &visits[i], &c->outputs[c->notes[i].first_output]);
}

static SymbolEntry after_effect(Converter *c, SymbolEntry head, int32_t effect) {
  const Visit *visit = &c->walk.visits.items[effect];
  if (visit->node->num_out > 0)
    return (SymbolEntry){add_operator(c, &op_tie, NULL, (SymbolEntry[]){head, output_of(c, effect, 0)->entry}, 2), 0};
  if (!REQUIRE(c->scope, visit->node->op == &op_assign && !visit->consumed,
               "expected a graph of operators with outputs, got %s in it", visit->node->op->name))
    return head;
  SymbolEntry in[] = {head, input_entry(c, visit, 0), {0}};
  in[2] = input_entry(c, visit, 1);
  return (SymbolEntry){add_operator(c, &op_assigning, NULL, in, COUNT_OF(in)), 0};
}

static Recording finish(Converter *c, Symbol *symbol) {
  SymbolGraph *graph = runnable_snapshot(c->scope, symbol);
  Origin *origins = graph ? SCRATCH(c->scope, Origin, graph->inputs.count) : NULL;
  if (!origins) return (Recording){0};
  for (size_t i = 0; i < graph->inputs.count; i++)
    origins[i] = c->origins.items[pointer_map_get(&c->variable_at, graph->nodes.items[graph->inputs.items[i]].source)];
  return (Recording){symbol, graph, origins};
}

static Symbol *convert_all(Converter *c, const Val *heads, int num_heads, Node *const *effects, int num_effects) {
  Scope *s = c->scope;
  int num_roots = num_heads + num_effects;
  int32_t *roots = SCRATCH(s, int32_t, num_roots);
  for (int i = 0; roots && i < num_roots; i++)
    roots[i] = walk_from(s, &c->walk, i < num_heads ? heads[i].t->node : effects[i - num_heads]);
  SymbolEntry *outputs = SCRATCH(s, SymbolEntry, num_heads);
  c->notes = ZEROED_SCRATCH(s, Note, c->walk.visits.count);
  if (s->failed) return NULL;
  for (int i = 0; i < num_roots; i++) c->notes[roots[i]].needed = true;
  convert_needed(c);
  for (int i = 0; i < num_heads && !s->failed; i++)
    outputs[i] = output_of(c, roots[i], (uint32_t)heads[i].t->output)->entry;
  for (int i = num_heads; i < num_roots && !s->failed; i++)
    outputs[num_heads - 1] = after_effect(c, outputs[num_heads - 1], roots[i]);
  return new_symbol(s, outputs, num_heads);
}

Recording symbol_from_graph(Scope *s, const Val *heads, int num_heads, Node *const *effects, int num_effects) {
  Converter c = {.scope = s};
  Recording recording = finish(&c, convert_all(&c, heads, num_heads, effects, num_effects));
  walk_close(&c.walk);
  VECTOR_FREE(&c.variables);
  VECTOR_FREE(&c.origins);
  pointer_map_free(&c.variable_at);
  pointer_map_free(&c.constant_at);
  return recording;
}

OPERATORS(recording, &op_assigning);
