#include "dispatch/attrs.h"

const Attr *find_attr(const AttrTable *table, const char *name) {
  for (int i = 0; table && i < table->count; i++)
    if (strcmp(table->attrs[i].name, name) == 0) return &table->attrs[i];
  return NULL;
}

AttrBytes attr_bytes(const Attr *attr, const void *attrs) {
  const void *field = attr_field(attr, attrs);
  const Shape *tuple = field;
  const Numbers *list = field;
  const char *const *text = field;
  switch (attr->kind) {
    case ATTR_INT:
    case ATTR_OPTIONAL_INT:
    case ATTR_FLOAT:
    case ATTR_OPTIONAL_FLOAT: return (AttrBytes){field, sizeof(int64_t)};
    case ATTR_BOOL: return (AttrBytes){field, sizeof(bool)};
    case ATTR_OPTIONAL_BOOL:
    case ATTR_CHOICE:
    case ATTR_DTYPE: return (AttrBytes){field, sizeof(int)};
    case ATTR_TUPLE:
    case ATTR_SLICE_TUPLE: return (AttrBytes){tuple->dim, tuple->ndim * (int64_t)sizeof(int64_t)};
    case ATTR_NUMBERS: return (AttrBytes){list->items, list->count * (int64_t)sizeof(double)};
    case ATTR_TEXT: return (AttrBytes){*text, (int64_t)strlen(*text) + 1};
    default: return (AttrBytes){0};
  }
}

/* The bytes that a field points to, if it is a list or a text. */
static size_t pointed_bytes(const Attr *attr, const void *attrs) {
  return attr->kind == ATTR_NUMBERS || attr->kind == ATTR_TEXT ? (size_t)attr_bytes(attr, attrs).length : 0;
}

size_t attrs_copy_bytes(const AttrTable *table, const void *attrs) {
  if (!table) return 0;
  size_t bytes = ROUND_UP(table->bytes, sizeof(double));
  for (int i = 0; i < table->count; i++) bytes += ROUND_UP(pointed_bytes(&table->attrs[i], attrs), sizeof(double));
  return bytes;
}

void *attrs_copy(const AttrTable *table, void *to, const void *attrs) {
  if (!table) return NULL;
  memcpy(to, attrs, table->bytes);
  char *next = (char *)to + ROUND_UP(table->bytes, sizeof(double));
  for (int i = 0; i < table->count; i++) {
    const Attr *attr = &table->attrs[i];
    size_t bytes = pointed_bytes(attr, attrs);
    if (!bytes) continue;
    if (attr->kind == ATTR_NUMBERS) {
      Numbers *list = attr_field(attr, to);
      list->items = memcpy(next, list->items, bytes);
    } else {
      const char **text = attr_field(attr, to);
      *text = memcpy(next, *text, bytes);
    }
    next += ROUND_UP(bytes, sizeof(double));
  }
  return to;
}

/* Numbers are compared by their bits: 0 and -0 differ, and None equals None. */
bool attrs_equal(const AttrTable *table, const void *a, const void *b) {
  for (int i = 0; table && i < table->count; i++) {
    const Attr *attr = &table->attrs[i];
    AttrBytes x = attr_bytes(attr, a), y = attr_bytes(attr, b);
    if (x.length != y.length || (x.length > 0 && memcmp(x.data, y.data, (size_t)x.length) != 0) ||
        attr_exact(attr, a) != attr_exact(attr, b))
      return false;
  }
  return attrs_graphs(table, a) == attrs_graphs(table, b);
}
