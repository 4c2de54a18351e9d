#include <math.h>
#include <stdlib.h>

#include "base/memo.h"
#include "base/text.h"
#include "dispatch/attr_text.h"

/* Each reader takes the rest of the text, and moves it on only if it succeeds. */
typedef const char *Cursor;

static void skip_spaces(Cursor *at) { *at += strspn(*at, " \t\r\n"); }

static bool take(Cursor *at, const char *word) {
  skip_spaces(at);
  size_t length = strlen(word);
  if (strncmp(*at, word, length) != 0) return false;
  *at += length;
  return true;
}

/* `word` is in lower case. The C library's case folding depends on the locale. */
static bool take_any_case(Cursor *at, const char *word) {
  skip_spaces(at);
  size_t length = 0;
  for (; word[length]; length++)
    if (((*at)[length] | 0x20) != word[length]) return false;
  *at += length;
  return true;
}

/* NumPy 2 prints a scalar inside a tuple as np.int64(3). */
static bool take_numpy_prefix(Cursor *at) {
  Cursor next = *at;
  if (!take(&next, "np.")) return false;
  next += strspn(next, "abcdefghijklmnopqrstuvwxyz0123456789");
  if (!take(&next, "(")) return false;
  *at = next;
  return true;
}

static bool take_integer(Cursor *at, int64_t *value, bool allow_long_suffix) {
  Cursor next = *at;
  bool wrapped = take_numpy_prefix(&next), negative = take(&next, "-");
  if (!negative) take(&next, "+");
  if (*next < '0' || *next > '9') return false;
  int64_t magnitude = 0;
  for (; *next >= '0' && *next <= '9'; next++)
    if ((magnitude = 10 * magnitude + (*next - '0')) > MAX_ATTR_INT) return false;
  if (allow_long_suffix && *next == 'L') next++;
  if (wrapped && !take(&next, ")")) return false;
  *value = negative ? -magnitude : magnitude;
  *at = next;
  return true;
}

static bool take_number(Cursor *at, double *value) {
  Cursor start = *at, end;
  bool wrapped = take_numpy_prefix(&start);
  *value = parse_number(start, &end);
  if (end == start || (wrapped && !take(&end, ")"))) return false;
  *at = end;
  return true;
}

static bool take_optional_number(Cursor *at, double *value) {
  *value = NAN;
  if (take(at, "None")) return true;
  bool taken = take_number(at, value);
  if (isnan(*value)) *value = copysign(NAN, -1);
  return taken;
}

static int take_truth(Cursor *at) {
  if (take_any_case(at, "true") || take(at, "1")) return 1;
  return take_any_case(at, "false") || take(at, "0") ? 0 : -1;
}

static const char *take_opening(Cursor *at) { return take(at, "(") ? ")" : take(at, "[") ? "]" : NULL; }

static bool take_tuple(Cursor *at, Shape *tuple, bool allow_none) {
  const char *closing = take_opening(at);
  *tuple = SCALAR_SHAPE;
  if (!closing) {
    tuple->ndim = take(at, "None") ? UNKNOWN : 1;
    return tuple->ndim == UNKNOWN || take_integer(at, &tuple->dim[0], false);
  }
  while (!take(at, closing)) {
    if (tuple->ndim == MAX_DIMS) return false;
    int64_t *entry = &tuple->dim[tuple->ndim++];
    if (allow_none && take(at, "None"))
      *entry = NONE;
    else if (!take_integer(at, entry, true))
      return false;
    if (!take(at, ",")) return take(at, closing);
  }
  return true;
}

static bool take_numbers(Scope *s, Cursor *at, Numbers *list) {
  double *items = SCRATCH(s, double, count_words(*at) + 1);
  if (!items) return false;
  *list = (Numbers){0, items};
  const char *closing = take_opening(at);
  if (!closing) return take(at, "None") || take_number(at, &items[list->count++]);
  while (!take(at, closing)) {
    if (!take_number(at, &items[list->count++])) return false;
    take(at, "L");
    if (!take(at, ",")) return take(at, closing);
  }
  return true;
}

static bool take_choice(Cursor *at, const char *choices, int *choice) {
  *choice = find_word(choices, *at);
  *at += strlen(*at);
  return *choice >= 0;
}

static bool take_field(Scope *s, const Attr *attr, Cursor *at, void *field) {
  switch (attr->kind) {
    case ATTR_INT: return take_integer(at, field, false);
    case ATTR_OPTIONAL_INT: *(int64_t *)field = NONE; return take(at, "None") || take_integer(at, field, true);
    case ATTR_FLOAT: return take_number(at, field);
    case ATTR_OPTIONAL_FLOAT: return take_optional_number(at, field);
    case ATTR_BOOL: {
      int truth = take_truth(at);
      *(bool *)field = truth > 0;
      return truth >= 0;
    }
    case ATTR_OPTIONAL_BOOL: return (*(int *)field = take_truth(at)) >= 0 || take(at, "None");
    case ATTR_CHOICE: return take_choice(at, attr->choices, field);
    case ATTR_DTYPE: *(DType *)field = DTYPE_UNKNOWN; return take(at, "None") || take_choice(at, DTYPE_NAMES, field);
    case ATTR_TUPLE:
    case ATTR_SLICE_TUPLE: return take_tuple(at, field, attr->kind == ATTR_SLICE_TUPLE);
    case ATTR_NUMBERS: return take_numbers(s, at, field);
    case ATTR_TEXT: *(const char **)field = *at; break;
    default: break;
  }
  *at += strlen(*at);
  return true;
}

/* The integer that a number's text spells, if int64 holds it and a double may not. Otherwise 0. */
static int64_t large_integer(Cursor at) {
  take_numpy_prefix(&at);
  char *end;
  bool is_negative = *at == '-';
  uint64_t size = strtoull(at + is_negative, &end, 10);
  int64_t value = (int64_t)(is_negative ? 0 - size : size);
  bool is_integer = size <= (uint64_t)INT64_MAX + is_negative && *end != '.' && *end != 'e' && *end != 'E';
  return is_integer && (value > MAX_ATTR_INT || value < -MAX_ATTR_INT) ? value : 0;
}

bool parse_attr(Scope *s, const Attr *attr, const char *text, void *attrs) {
  Cursor at = text;
  bool parsed = take_field(s, attr, &at, attr_field(attr, attrs));
  if (attr->exact_offset) *(int64_t *)((char *)attrs + attr->exact_offset) = large_integer(text);
  skip_spaces(&at);
  return REQUIRE(s, parsed && !*at, "%s: expected %s, got '%.200s'", attr->name, attr_expectation(s, attr), text);
}

bool check_device(Scope *s, Device device) {
  return REQUIRE(s, device.type != DEVICE_GPU, "ctx: expected a CPU context, got gpu(%d); GPUs are not supported",
                 device.id) &&
         REQUIRE(s, device.type == DEVICE_CPU || device.type == DEVICE_PINNED || device.type == DEVICE_SHARED,
                 "ctx: expected device type 1 (cpu), 3 (cpu_pinned) or 5 (cpu_shared), got %d", device.type);
}

static void parse_device(Scope *s, const char *text, Device *device) {
  if (!*text || strcmp(text, "None") == 0) return;
  Cursor at = text;
  int type = take(&at, "cpu_pinned")   ? DEVICE_PINNED
             : take(&at, "cpu_shared") ? DEVICE_SHARED
             : take(&at, "cpu")        ? DEVICE_CPU
             : take(&at, "gpu")        ? DEVICE_GPU
                                       : 0;
  int64_t id = 0;
  bool parsed = type && take(&at, "(") && take_integer(&at, &id, false) && take(&at, ")") && !*at;
  if (!REQUIRE(s, parsed && id == (int32_t)id, "ctx: expected a context such as cpu(0), got '%.200s'", text)) return;
  *device = (Device){type, (int32_t)id};
  check_device(s, *device);
}

static void parsed_attrs_destroy(void *self) {
  ParsedAttrs *parsed = self;
  object_release(attrs_graphs(parsed->table, parsed->attrs));
  mem_free(parsed, parsed->bytes);
}

static const ObjectType parsed_attrs_type = {"parsed attributes", parsed_attrs_destroy};

static ParsedAttrs *seal(Scope *s, const AttrTable *table, const void *attrs, Device device) {
  if (s->failed) return NULL;
  size_t bytes = sizeof(ParsedAttrs) + attrs_copy_bytes(table, attrs);
  ParsedAttrs *parsed = scope_new_object(s, &parsed_attrs_type, bytes);
  if (!parsed) return NULL;
  parsed->bytes = bytes;
  parsed->table = table;
  parsed->attrs = attrs_copy(table, parsed + 1, attrs);
  parsed->device = device;
  return parsed;
}

ParsedAttrs *attrs_with_graphs(Scope *s, const ParsedAttrs *parsed, Object *graphs) {
  ParsedAttrs *copy = seal(s, parsed->table, parsed->attrs, parsed->device);
  if (copy) *(Object **)copy->attrs = object_retain(graphs);
  return copy;
}

static const ParsedAttrs *defaults_of(Scope *s, const AttrTable *table) {
  const ParsedAttrs *known = memo_get(table, 0);
  if (known) return known;
  void *attrs = scope_alloc_zeroed(s, 1, table->bytes);
  for (int i = 0; attrs && i < table->count; i++) {
    const Attr *attr = &table->attrs[i];
    if (attr->fallback || attr->kind == ATTR_TEXT) parse_attr(s, attr, attr->fallback ? attr->fallback : "", attrs);
  }
  return attrs ? memo_put(s, table, 0, seal(s, table, attrs, (Device){0})) : NULL;
}

bool is_annotation(const char *key) {
  size_t length = strlen(key);
  return length > 4 && strncmp(key, "__", 2) == 0 && strcmp(key + length - 2, "__") == 0;
}

static const char *names_of(Scope *s, const AttrTable *table) {
  Text names = {0};
  for (int i = 0; i < table->count; i++) text_print(s, &names, i ? ", %s" : "%s", table->attrs[i].name);
  return text_finish(s, &names);
}

ParsedAttrs *parse_attrs(Scope *s, const AttrTable *table, int count, const char *const *keys,
                         const char *const *values) {
  Device device = {0};
  if (!table) return seal(s, NULL, NULL, device);
  const ParsedAttrs *defaults = defaults_of(s, table);
  char *attrs = scope_alloc(s, 1, table->bytes + (size_t)table->count);
  if (!defaults || !attrs) return NULL;
  memcpy(attrs, defaults->attrs, table->bytes);
  char *given = memset(attrs + table->bytes, 0, (size_t)table->count);
  for (int i = 0; i < count && !s->failed; i++) {
    const Attr *attr = find_attr(table, keys[i]);
    if (!attr) {
      if (!is_annotation(keys[i])) fail(s, "expected a parameter among %s; got '%.200s'", names_of(s, table), keys[i]);
      continue;
    }
    given[attr - table->attrs] = 1;
    if (attr->kind == ATTR_CONTEXT)
      parse_device(s, values[i], &device);
    else
      parse_attr(s, attr, values[i], attrs);
  }
  for (int i = 0; i < table->count; i++)
    if (!given[i] && !table->attrs[i].fallback)
      fail(s, "%s: expected %s, got nothing; this parameter is required", table->attrs[i].name,
           attr_expectation(s, &table->attrs[i]));
  return seal(s, table, attrs, device);
}
