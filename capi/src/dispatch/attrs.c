#include "dispatch/attrs.h"

const Attr *find_attr(const AttrTable *table, const char *name) {
  for (int i = 0; table && i < table->count; i++)
    if (strcmp(table->attrs[i].name, name) == 0) return &table->attrs[i];
  return NULL;
}

/* The bytes that a field points to, if it is a list or a text. */
static size_t pointed_bytes(const Attr *attr, const void *attrs) {
  if (attr->kind == ATTR_NUMBERS) return (size_t)((const Numbers *)attr_field(attr, attrs))->count * sizeof(double);
  if (attr->kind == ATTR_TEXT) return strlen(*(const char **)attr_field(attr, attrs)) + 1;
  return 0;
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
static bool fields_equal(AttrKind kind, const void *a, const void *b) {
  switch (kind) {
    case ATTR_INT:
    case ATTR_OPTIONAL_INT:
    case ATTR_FLOAT:
    case ATTR_OPTIONAL_FLOAT: return memcmp(a, b, sizeof(int64_t)) == 0;
    case ATTR_BOOL: return *(const bool *)a == *(const bool *)b;
    case ATTR_OPTIONAL_BOOL:
    case ATTR_CHOICE:
    case ATTR_DTYPE: return memcmp(a, b, sizeof(int)) == 0;
    case ATTR_TUPLE:
    case ATTR_SLICE_TUPLE: return shape_equal(a, b);
    case ATTR_NUMBERS: {
      const Numbers *x = a, *y = b;
      return x->count == y->count && (!x->count || memcmp(x->items, y->items, (size_t)x->count * sizeof(double)) == 0);
    }
    case ATTR_TEXT: return strcmp(*(const char *const *)a, *(const char *const *)b) == 0;
    default: return true;
  }
}

bool attrs_equal(const AttrTable *table, const void *a, const void *b) {
  for (int i = 0; table && i < table->count; i++) {
    const Attr *attr = &table->attrs[i];
    if (!fields_equal(attr->kind, attr_field(attr, a), attr_field(attr, b)) ||
        attr_exact(attr, a) != attr_exact(attr, b))
      return false;
  }
  return attrs_graphs(table, a) == attrs_graphs(table, b);
}
