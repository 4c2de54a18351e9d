#include "symbol/label.h"

#include <stdlib.h>

#include "base/text.h"

enum { MARK_LENGTH = 2 }; /* of the underscores on each side of a stored key */

static void label_destroy(void *self) {
  Label *label = self;
  object_release(label->parsed);
  mem_free(label, label->bytes);
}

static const ObjectType label_type = {"a label", label_destroy};

const char *stored_key(Scope *s, const char *key) {
  return find_word(TWO_WAY_KEYS, key) < 0 ? key : scope_print(s, "__%s__", key);
}

const char *short_key(Scope *s, const char *key) {
  if (strncmp(key, "__", MARK_LENGTH) != 0) return NULL;
  for (Words words = {.rest = TWO_WAY_KEYS}; next_word(&words);)
    if (strncmp(key + MARK_LENGTH, words.word, (size_t)words.length) == 0 &&
        strcmp(key + MARK_LENGTH + words.length, "__") == 0)
      return scope_print(s, "%.*s", words.length, words.word);
  return NULL;
}

typedef struct {
  Setting setting;
  int position;
} Ranked;

static int compare_keys(const void *a, const void *b) {
  return strcmp(((const Setting *)a)->key, ((const Setting *)b)->key);
}

static int compare_ranked(const void *a, const void *b) {
  int order = compare_keys(a, b);
  return order ? order : ((const Ranked *)a)->position - ((const Ranked *)b)->position;
}

/* The length of "np.int64(" or the like at the start of `text`, if a plain number and ")" follow. Otherwise 0. */
static size_t numpy_wrapper_length(const char *text) {
  if (!starts_with(text, "np.int") && !starts_with(text, "np.uint") && !starts_with(text, "np.float")) return 0;
  size_t length = strlen("np.") + strspn(text + strlen("np."), "abcdefghijklmnopqrstuvwxyz0123456789");
  if (text[length++] != '(') return 0;
  const char *end;
  parse_number(text + length, &end);
  return end > text + length && *end == ')' ? length : 0;
}

/* NumPy 2 prints a tuple of its integers as "(np.int64(3), np.int64(3))", which MXNet could not read back from JSON.
 * This gives "(3, 3)". Prose in a user's attribute, which starts like no tuple, list or number, stays as it is. */
static const char *without_numpy_wrappers(Scope *s, const char *value) {
  if (!strstr(value, "np.") || !(*value == '(' || *value == '[' || numpy_wrapper_length(value))) return value;
  Text plain = {0};
  for (const char *at = value; *at;) {
    size_t wrapper = numpy_wrapper_length(at), length = wrapper ? strcspn(at + wrapper, ")") : 1;
    text_append(s, &plain, at + wrapper, length);
    at += wrapper + length + (wrapper > 0);
  }
  return text_finish(s, &plain);
}

/* Sorts the settings under their stored keys, and keeps the last of each. */
static Setting *sorted_settings(Scope *s, const Setting *settings, int *count) {
  Ranked *ranked = SCRATCH(s, Ranked, *count);
  Setting *sorted = SCRATCH(s, Setting, *count);
  if (!sorted) return NULL;
  for (int i = 0; i < *count; i++)
    ranked[i] = (Ranked){{stored_key(s, settings[i].key), without_numpy_wrappers(s, settings[i].value)}, i};
  qsort(ranked, (size_t)*count, sizeof *ranked, compare_ranked);
  int kept = 0;
  for (int i = 0; i < *count; i++)
    if (i + 1 == *count || compare_keys(&ranked[i], &ranked[i + 1]) != 0) sorted[kept++] = ranked[i].setting;
  *count = kept;
  return sorted;
}

static const char **keys_then_values(Scope *s, const Setting *settings, int count) {
  const char **texts = SCRATCH(s, const char *, 2 * (size_t)count);
  for (int i = 0; texts && i < count; i++) {
    texts[i] = settings[i].key;
    texts[count + i] = settings[i].value;
  }
  return texts;
}

static ParsedAttrs *parse_settings(Scope *s, const Op *op, const Setting *settings, int count) {
  const char **texts = keys_then_values(s, settings, count);
  return texts ? parse_attrs(s, op->attrs, count, texts, texts + count) : NULL;
}

const Op *specialized_op(Scope *s, const Op *op, const Setting *settings, int count) {
  const Setting *sorted = op->specialize ? sorted_settings(s, settings, &count) : NULL;
  const char **texts = sorted ? keys_then_values(s, sorted, count) : NULL;
  const Op *chosen = texts ? op->specialize(s, count, texts, texts + count) : NULL;
  return chosen ? chosen : op;
}

/* Names end up in JSON and in other languages' strings, so they must be text. */
static size_t text_bytes(Scope *s, const char *text) {
  if (!is_utf8(text)) fail(s, "expected names and attributes in UTF-8, got '%.200s'", text);
  return strlen(text) + 1;
}

static Label *seal(Scope *s, const char *name, const Setting *sorted, int count, ParsedAttrs *parsed) {
  size_t bytes = sizeof(Label) + (size_t)count * sizeof(Setting) + text_bytes(s, name);
  for (int i = 0; i < count; i++) bytes += text_bytes(s, sorted[i].key) + text_bytes(s, sorted[i].value);
  Label *label = scope_new_object(s, &label_type, bytes);
  if (!label) return NULL;
  char *room = (char *)(label->settings + count);
  label->bytes = bytes;
  label->name = store_text(&room, name);
  label->parsed = object_retain(parsed);
  label->count = count;
  for (int i = 0; i < count; i++) {
    label->settings[i].key = store_text(&room, sorted[i].key);
    label->settings[i].value = store_text(&room, sorted[i].value);
  }
  return label;
}

Label *new_label(Scope *s, const Op *op, const char *name, const Setting *settings, int count) {
  size_t mark = scope_mark(s);
  const Setting *sorted = sorted_settings(s, settings, &count);
  if (!sorted) return NULL;
  ParsedAttrs *parsed = op ? parse_settings(s, op, sorted, count) : NULL;
  return scope_unwind_keeping(s, mark, seal(s, name, sorted, count, parsed));
}

Label *renamed_label(Scope *s, const Label *label, const char *name) {
  return label ? seal(s, name, label->settings, label->count, label->parsed) : NULL;
}

Label *label_with_graphs(Scope *s, Label *label, Object *graphs) {
  if (!label || !graphs) return label;
  return seal(s, label->name, label->settings, label->count, attrs_with_graphs(s, label->parsed, graphs));
}

Label *changed_label(Scope *s, const Op *op, const Label *old, const Setting *changes, int count) {
  Setting *settings = old ? SCRATCH(s, Setting, old->count + count) : NULL;
  if (!settings) return NULL;
  const char *name = old->name;
  int total = old->count;
  memcpy(settings, old->settings, (size_t)total * sizeof *settings);
  for (int i = 0; i < count; i++)
    if (strcmp(changes[i].key, "name") == 0)
      name = changes[i].value;
    else
      settings[total++] = changes[i];
  return label_with_graphs(s, new_label(s, op, name, settings, total),
                           op ? attrs_graphs(op->attrs, label_attrs(old)) : NULL);
}

Label *label_with_count(Scope *s, const Op *op, Label *label, int count) {
  if (!label || !op->arity.variadic || !find_attr(op->attrs, "num_args") || label_get(label, "num_args")) return label;
  return changed_label(s, op, label, &(Setting){"num_args", scope_print(s, "%d", count)}, 1);
}

static bool is_default(Scope *s, const Op *op, const Attr *attr, const char *value) {
  void *attrs = attr->fallback ? scope_alloc(s, 1, op->attrs->bytes) : NULL;
  return attrs && parse_attr(s, attr, attr->fallback, attrs) && strcmp(attr_value_text(s, attr, attrs), value) == 0;
}

Label *label_from_attrs(Scope *s, const Op *op, const char *name, const void *attrs) {
  size_t mark = scope_mark(s);
  int total = op->attrs ? op->attrs->count : 0, count = 0;
  Setting *settings = SCRATCH(s, Setting, total);
  for (int i = 0; settings && i < total; i++) {
    const Attr *attr = &op->attrs->attrs[i];
    const char *value = attr_value_text(s, attr, attrs);
    if (value && !is_default(s, op, attr, value)) settings[count++] = (Setting){attr->name, value};
  }
  Label *label = label_with_graphs(s, new_label(s, op, name, settings, count), attrs_graphs(op->attrs, attrs));
  return scope_unwind_keeping(s, mark, label);
}

const char *label_get(const Label *label, const char *key) {
  const Setting *found =
      bsearch(&(Setting){key, NULL}, label->settings, (size_t)label->count, sizeof(Setting), compare_keys);
  return found ? found->value : NULL;
}
