#include <math.h>

#include "base/text.h"
#include "dispatch/attr_text.h"

static const char *integer_text(Scope *s, int64_t value) {
  return value == NONE ? "None" : scope_print(s, "%lld", (long long)value);
}

static const char *tuple_text(Scope *s, const Shape *tuple) {
  if (tuple->ndim == UNKNOWN) return "None";
  Text text = {0};
  text_print(s, &text, "(");
  for (int i = 0; i < tuple->ndim; i++) text_print(s, &text, i ? ", %s" : "%s", integer_text(s, tuple->dim[i]));
  text_print(s, &text, tuple->ndim == 1 ? ",)" : ")");
  return text_finish(s, &text);
}

static const char *numbers_text(Scope *s, const Numbers *list) {
  Text text = {0};
  text_print(s, &text, "[");
  for (int64_t i = 0; i < list->count; i++) text_print(s, &text, i ? ", %s" : "%s", number_text(list->items[i]).text);
  text_print(s, &text, "]");
  return text_finish(s, &text);
}

const char *attr_value_text(Scope *s, const Attr *attr, const void *attrs) {
  const void *field = attr_field(attr, attrs);
  switch (attr->kind) {
    case ATTR_INT:
    case ATTR_OPTIONAL_INT: return integer_text(s, *(const int64_t *)field);
    case ATTR_FLOAT:
    case ATTR_OPTIONAL_FLOAT:
      if (attr_exact(attr, attrs)) return scope_print(s, "%lld", (long long)attr_exact(attr, attrs));
      if (attr->kind == ATTR_OPTIONAL_FLOAT && is_none(*(const double *)field)) return "None";
      return scope_print(s, "%s", number_text(*(const double *)field).text);
    case ATTR_BOOL: return *(const bool *)field ? "True" : "False";
    case ATTR_OPTIONAL_BOOL: return word_at(s, "None,False,True", *(const int *)field + 1);
    case ATTR_CHOICE: return word_at(s, attr->choices, *(const int *)field);
    case ATTR_DTYPE: return *(const DType *)field == DTYPE_UNKNOWN ? "None" : dtype_name(*(const DType *)field);
    case ATTR_TUPLE:
    case ATTR_SLICE_TUPLE: return tuple_text(s, field);
    case ATTR_NUMBERS: return numbers_text(s, field);
    case ATTR_TEXT: return *(const char *const *)field;
    default: return NULL;
  }
}

const char *attr_expectation(Scope *s, const Attr *attr) {
  switch (attr->kind) {
    case ATTR_INT: return "an integer within 2^53";
    case ATTR_OPTIONAL_INT: return "an integer within 2^53, or None";
    case ATTR_FLOAT: return "a number";
    case ATTR_OPTIONAL_FLOAT: return "a number or None";
    case ATTR_BOOL: return "True or False";
    case ATTR_OPTIONAL_BOOL: return "True, False or None";
    case ATTR_CHOICE: return scope_print(s, "one of %s", attr->choices);
    case ATTR_DTYPE: return "one of " DTYPE_NAMES;
    case ATTR_TUPLE: return scope_print(s, "a tuple of at most %d integers", MAX_DIMS);
    case ATTR_SLICE_TUPLE: return scope_print(s, "a tuple of at most %d integers or Nones", MAX_DIMS);
    case ATTR_NUMBERS: return "a list of numbers";
    default: return "a text";
  }
}
