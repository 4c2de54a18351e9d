/* What a node of a Symbol is called and what it was told: its name and its attributes, as text and parsed. A label is
 * immutable, so threads and snapshots share it; a change makes a new one. */
#pragma once

#include "dispatch/attr_text.h"
#include "dispatch/op.h"

typedef struct {
  const char *key, *value;
} Setting;

typedef struct {
  Object object;
  size_t bytes;
  const char *name;
  ParsedAttrs *parsed; /* the operator's parameters; NULL for a variable */
  int count;
  Setting settings[]; /* parameters and user attributes alike, sorted by key */
} Label;

/* The Op that a node with these settings has: see Op.specialize. On failure it is `op`. */
const Op *specialized_op(Scope *s, const Op *op, const Setting *settings, int count);

/* Owned by the scope; NULL on failure. `op` is NULL for a variable. Of settings with one key, the last counts. */
Label *new_label(Scope *s, const Op *op, const char *name, const Setting *settings, int count);

/* `old` with settings added or replaced, of which "name" renames it. They are parsed together, so their order is free.
 * It keeps the graphs that its operator holds. */
Label *changed_label(Scope *s, const Op *op, const Label *old, const Setting *changes, int count);

/* `label`, with `num_args` set to `count` if the operator has that parameter and the label leaves it out. */
Label *label_with_count(Scope *s, const Op *op, Label *label, int count);

/* `label` with the graphs that its operator holds: see AttrTable.num_graphs. With NULL it is `label` itself. */
Label *label_with_graphs(Scope *s, Label *label, Object *graphs);

/* The same settings under another name. */
Label *renamed_label(Scope *s, const Label *label, const char *name);

/* A label that spells out `attrs`, leaving out those at their defaults. */
Label *label_from_attrs(Scope *s, const Op *op, const char *name, const void *attrs);

/* NULL if there is no such setting. */
const char *label_get(const Label *label, const char *key);

static inline const void *label_attrs(const Label *label) { return label->parsed ? label->parsed->attrs : NULL; }

/* Some user attributes, such as lr_mult, are stored as __lr_mult__ and answer to both spellings. */
#define TWO_WAY_KEYS "ctx_group,lr_mult,wd_mult,force_mirroring,mirror_stage"
/* `key` as it is stored. */
const char *stored_key(Scope *s, const char *key);
/* The short spelling of a stored key, or NULL if it has none. */
const char *short_key(Scope *s, const char *key);
