#include "abi/operator_signature.h"

#include "base/memo.h"
#include "base/text.h"

/* A parameter without effect has no kind here, but a generated wrapper must still take the values that MXNet's takes.
 */
static const char *ignored_type(const char *name) {
  static const struct {
    const char *names, *type;
  } known[] = {
      {"cudnn_off", "boolean, optional, default=False"},
      {"is_int", "boolean, optional, default=True"},
      {"cudnn_tune", "{'None', 'fastest', 'limited_workspace', 'off'}, optional, default=None"},
      {"workspace", "long (non-negative), optional, default=1024"},
      {"im2col_step", "int (non-negative), optional, default=64"},
      {"min_calib_range,max_calib_range", "float or None, optional, default=None"},
  };
  for (int i = 0; i < COUNT_OF(known); i++)
    if (find_word(known[i].names, name) >= 0) return known[i].type;
  return "string, optional, default=None";
}

static bool defaults_to_none(const Attr *attr) { return attr->fallback && strcmp(attr->fallback, "None") == 0; }

static const char *choices_text(Scope *s, const char *choices) {
  Text text = {0};
  for (Words words = {.rest = choices}; next_word(&words);)
    text_print(s, &text, "%s'%.*s'", text.count ? ", " : "{", words.length, words.word);
  text_print(s, &text, "}");
  return text_finish(s, &text);
}

/* Generators know a fixed set of these words, and make an enumeration of a set, which must hold the default. */
static const char *kind_text(Scope *s, const Attr *attr) {
  switch (attr->kind) {
    case ATTR_INT: return "int";
    case ATTR_OPTIONAL_INT: return "int or None";
    case ATTR_FLOAT: return "double";
    case ATTR_OPTIONAL_FLOAT: return "double or None";
    case ATTR_BOOL: return "boolean";
    case ATTR_OPTIONAL_BOOL: return "boolean or None";
    case ATTR_CHOICE: return choices_text(s, attr->choices);
    case ATTR_DTYPE: return choices_text(s, defaults_to_none(attr) ? DTYPE_NAMES ",None" : DTYPE_NAMES);
    case ATTR_TUPLE:
      return defaults_to_none(attr) && strcmp(attr->name, "shape") != 0 ? "Shape or None" : "Shape(tuple)";
    case ATTR_SLICE_TUPLE: return "Shape(tuple)";
    case ATTR_NUMBERS: return "tuple of <float>";
    default: return "string";
  }
}

static const char *type_text(Scope *s, const Attr *attr) {
  if (attr->kind == ATTR_IGNORED) return ignored_type(attr->name);
  const char *kind = kind_text(s, attr);
  /* The C++ generator pastes an optional boolean's default into its source, where only 0 and 1 would compile. */
  if (attr->kind == ATTR_OPTIONAL_BOOL && attr->fallback && !defaults_to_none(attr))
    return scope_print(s, "%s, optional, default=%d", kind, strcmp(attr->fallback, "True") == 0);
  return attr->fallback ? scope_print(s, "%s, optional, default=%s", kind, attr->fallback)
                        : scope_print(s, "%s, required", kind);
}

/* As scratch, laid out like Signature.texts. */
static const char **describe_arguments(Scope *s, const Op *op, int inputs, int count) {
  const char **names = SCRATCH(s, const char *, 3 * count);
  if (!names) return NULL;
  const char **types = names + count, **docs = types + count;
  for (int i = 0; i < inputs; i++) {
    names[i] = word_at(s, op->inputs, i);
    types[i] = op->arity.variadic ? "NDArray-or-Symbol[]" : "NDArray-or-Symbol";
    docs[i] = i > 0 && op->arity.used_inputs ? "Some parameters may leave this input out." : "";
  }
  for (int i = inputs; i < count; i++) {
    const Attr *attr = &op->attrs->attrs[i - inputs];
    names[i] = attr->name;
    types[i] = type_text(s, attr);
    docs[i] = attr->kind == ATTR_SLICE_TUPLE ? scope_print(s, "%s An entry may be None.", attr->doc) : attr->doc;
  }
  return names;
}

static void signature_destroy(void *self) { mem_free(self, ((Signature *)self)->bytes); }
static const ObjectType signature_type = {"an operator's signature", signature_destroy};

const Signature *signature_of(Scope *s, const Op *op, const void *key) {
  const Signature *known = memo_get(key, 0);
  if (known) return known;
  int inputs = count_words(op->inputs), count = inputs + (op->attrs ? op->attrs->count : 0);
  const char **texts = describe_arguments(s, op, inputs, count);
  size_t bytes = sizeof(Signature);
  for (int i = 0; texts && i < 3 * count; i++) bytes += sizeof *texts + strlen(texts[i]) + 1;
  Signature *signature = scope_new_object(s, &signature_type, bytes);
  if (!signature) return NULL;
  signature->bytes = bytes;
  signature->count = count;
  char *room = (char *)&signature->texts[3 * count];
  for (int i = 0; i < 3 * count; i++) signature->texts[i] = store_text(&room, texts[i]);
  return memo_put(s, key, 0, signature);
}
