#include "formats/symbol_upgrade.h"

#include "base/index_map.h"
#include "symbol/compose.h"
#include "symbol/infer.h"

enum { FIRST_WITH_AUXILIARY_INPUTS = 900, FIRST_WITH_NEGATIVE_ARGMAX_AXIS = 905 };

static SymbolNode *upgraded_variable(Scope *s, Provenance provenance, const StoredNode *stored) {
  for (int i = 0; i < stored->num_settings && s->mode.numpy_shapes && !provenance.numpy_shapes; i++) {
    Setting *setting = &stored->settings[i];
    Shape shape;
    if (strcmp(setting->key, "__shape__") != 0 || !parse_shape_hint(s, setting->value, &shape)) continue;
    shape = shape_from_legacy(shape);
    setting->value = scope_print(s, "%s", shape_text(&shape).text);
  }
  return new_variable_node(s, stored->name, stored->settings, stored->num_settings);
}

/* For a key such as "weight_lr_mult", which is meant for an input, where "lr_mult" starts; otherwise NULL. */
static const char *key_for_input(const char *key) {
  if (*key == '_') return NULL;
  for (const char *at = strchr(key, '_'); at; at = strchr(at + 1, '_'))
    if (find_word(TWO_WAY_KEYS, at + 1) >= 0) return at + 1;
  return NULL;
}

static void hand_to_input(Scope *s, const SymbolNode *node, const void *attrs, Setting setting, Handovers *handovers) {
  const char *key = key_for_input(setting.key);
  if (!key || node->op->arity.variadic) return;
  size_t mark = scope_mark(s);
  const char *input = scope_print(s, "%.*s", (int)(key - 1 - setting.key), setting.key);
  for (int i = 0; i < node->num_in; i++) {
    if (node->in[i].node->op || strcmp(op_input_name(s, node->op, attrs, i), input) != 0) continue;
    Handover handover = {node->in[i].node, find_word(TWO_WAY_KEYS, key), handovers->values.count};
    if (text_append(s, &handovers->values, setting.value, strlen(setting.value) + 1))
      (void)VECTOR_PUSH(s, &handovers->list, handover);
  }
  scope_unwind(s, mark);
}

void finish_handovers(Scope *s, Handovers *handovers) {
  PointerMap given = {0}; /* per variable, a bit for each key */
  size_t mark = scope_mark(s);
  for (size_t i = handovers->list.count; i > 0 && !s->failed; i--) {
    Handover handover = handovers->list.items[i - 1];
    int64_t keys = pointer_map_get(&given, handover.variable), bit = (int64_t)1 << handover.key;
    if (keys == NOT_FOUND) keys = 0;
    if (!(keys & bit) && pointer_map_put(s, &given, handover.variable, keys | bit))
      node_set_attr(s, handover.variable, word_at(s, TWO_WAY_KEYS, handover.key),
                    handovers->values.items + handover.value);
    scope_unwind(s, mark);
  }
  pointer_map_free(&given);
  VECTOR_FREE(&handovers->list);
  VECTOR_FREE(&handovers->values);
}

static bool meant_no_axis(Provenance provenance, const Op *op, Setting setting) {
  return provenance.version < FIRST_WITH_NEGATIVE_ARGMAX_AXIS && find_word("argmax,argmin", op->name) >= 0 &&
         strcmp(setting.key, "axis") == 0 && strcmp(setting.value, "-1") == 0;
}

static Label *upgraded_label(Scope *s, Provenance provenance, const StoredNode *stored) {
  Setting *own = SCRATCH(s, Setting, stored->num_settings);
  int count = 0;
  for (int i = 0; own && i < stored->num_settings; i++)
    if (!key_for_input(stored->settings[i].key) && !meant_no_axis(provenance, stored->op, stored->settings[i]))
      own[count++] = stored->settings[i];
  return label_with_graphs(s, new_label(s, stored->op, stored->name, own, count), stored->graphs);
}

static SymbolNode *connect(Scope *s, Provenance provenance, const StoredNode *stored, Label *label) {
  const Op *op = stored->op;
  if (stored->num_in == 0) return new_atomic_node(s, op, label);
  if (provenance.version >= FIRST_WITH_AUXILIARY_INPUTS)
    return new_symbol_node(s, op, label, stored->in, stored->num_in);
  bool lacks_states = !op->arity.variadic && has_position(op->effects.mutates, stored->num_in);
  int wanted = MAX(stored->num_in, lacks_states ? op_input_count(op, label_attrs(label)) : 0);
  SymbolEntry *in = ZEROED_SCRATCH(s, SymbolEntry, wanted);
  if (!in) return NULL;
  memcpy(in, stored->in, (size_t)stored->num_in * sizeof *in);
  return node_with_default_inputs(s, op, label, in, wanted);
}

SymbolNode *upgraded_node(Scope *s, Provenance provenance, const StoredNode *stored, Handovers *handovers) {
  if (!stored->op) return upgraded_variable(s, provenance, stored);
  Label *label = upgraded_label(s, provenance, stored);
  SymbolNode *node = label ? connect(s, provenance, stored, label) : NULL;
  for (int i = 0; node && i < stored->num_settings; i++)
    hand_to_input(s, node, label_attrs(label), stored->settings[i], handovers);
  return s->failed ? NULL : node;
}
