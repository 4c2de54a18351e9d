/* A module as text: a line for each module and each array, and the count of parameters. */
#include "services/module/layer.h"

/* With commas between the thousands. */
static const char *grouped(Scope *s, int64_t number) {
  const char *tail = "";
  for (; number >= 1000; number /= 1000) tail = scope_print(s, ",%03d%s", (int)(number % 1000), tail);
  return scope_print(s, "%d%s", (int)number, tail);
}

static const char *option_text(Scope *s, const Attr *attr, const void *options) {
  const Shape *tuple = attr->kind == ATTR_TUPLE ? attr_field(attr, options) : NULL;
  if (tuple && tuple->ndim == 1) return scope_print(s, "%lld", (long long)tuple->dim[0]);
  return attr_value_text(s, attr, options);
}

/* As a call that would make the layer, without the options that have their defaults. */
static void print_module(Scope *s, Text *text, const Module *module) {
  const AttrTable *table = module->type->options;
  const Attr *title = find_attr(table, "title");
  const char *given = title ? *(const char *const *)attr_field(title, module->options->attrs) : "";
  text_print(s, text, "%s", *given ? given : module->type->name);
  void *defaults = table && !title ? scope_alloc_zeroed(s, 1, table->bytes) : NULL;
  int shown = 0;
  for (int i = 0; defaults && i < table->count && !s->failed; i++) {
    const Attr *attr = &table->attrs[i];
    const char *value = option_text(s, attr, module->options->attrs);
    const char *usual =
        attr->fallback && parse_attr(s, attr, attr->fallback, defaults) ? option_text(s, attr, defaults) : "";
    if (!s->failed && strcmp(value, usual) != 0)
      text_print(s, text, "%s%s=%s", shown++ ? ", " : "(", attr->name, value);
  }
  if (shown > 0) text_print(s, text, ")");
}

static void print_array(Scope *s, Text *text, const Entries *entries, const Entry *entry) {
  static const char *const remarks[] = {[TRAINABLE] = "", [FROZEN] = ", frozen", [STATE] = ", a state"};
  const Entry *first = &entries->items[entry->first_seen_at];
  if (first != entry)
    text_print(s, text, "the same as %s", first->path);
  else if (is_unset(entry->array))
    text_print(s, text, "made by the first call%s", remarks[entry->kind]);
  else
    text_print(s, text, "%s %s%s", dtype_name(dtype_of(entry->array)), shape_text(shape_of(entry->array)).text,
               remarks[entry->kind]);
}

const char *module_summary(Scope *s, Module *root) {
  Entries entries = list_entries(s, root);
  Text text = {0};
  int64_t sizes[STATE + 1] = {0};
  bool is_open = false;
  for (int i = 0; i < entries.count && !s->failed; i++) {
    const Entry *entry = &entries.items[i];
    if (i > 0) text_print(s, &text, "\n%*s%s: ", 2 * entry->depth, "", entry->name);
    if (!entry->handle) {
      print_module(s, &text, entry->module);
      continue;
    }
    print_array(s, &text, &entries, entry);
    is_open |= is_unset(entry->array);
    if (entry->first_seen_at == i && !is_unset(entry->array)) sizes[entry->kind] += size_of(entry->array);
  }
  text_print(s, &text, "\n%s parameters%s, of which %s are trainable", grouped(s, sizes[TRAINABLE] + sizes[FROZEN]),
             is_open ? " so far" : "", grouped(s, sizes[TRAINABLE]));
  return text_finish(s, &text);
}
