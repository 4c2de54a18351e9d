/* Attributes as clients write them: the output of Python's str(). */
#pragma once

#include "dispatch/attrs.h"

/* Parsed attributes that hold their own lists and texts. Immutable, so threads may share them. */
typedef struct {
  Object object;
  size_t bytes;
  const AttrTable *table;
  void *attrs;   /* NULL if there is no table */
  Device device; /* from a `ctx` attribute; of type 0 if none was given */
} ParsedAttrs;

/* Owned by the scope; NULL on failure. Unknown keys are errors, except `__key__` ones and when there is no table. */
ParsedAttrs *parse_attrs(Scope *s, const AttrTable *table, int count, const char *const *keys,
                         const char *const *values);

/* A copy that holds `graphs`; see AttrTable.num_graphs. Parsing gives none. */
ParsedAttrs *attrs_with_graphs(Scope *s, const ParsedAttrs *parsed, Object *graphs);

/* Whether this is a `__key__`, which is for users and no parameter. */
bool is_annotation(const char *key);

/* Parses one value into its field of `attrs`. A list or a text stays in scratch or in `text`. */
bool parse_attr(Scope *s, const Attr *attr, const char *text, void *attrs);

/* Text that parses back to the field's value, as scratch; NULL for an attribute that has no field. */
const char *attr_value_text(Scope *s, const Attr *attr, const void *attrs);

/* What a value should look like, such as "an integer", as scratch. */
const char *attr_expectation(Scope *s, const Attr *attr);

/* Fails unless this is a context that we serve. */
bool check_device(Scope *s, Device device);
