/* What the rows of the table of layers are written with. */
#include "dispatch/registry.h"
#include "dispatch/trace.h"
#include "services/module/layer.h"

enum { MAX_SETTINGS = 10, MAX_NAMED_INPUTS = 5 };

Val apply_named(const char *name, const char *settings, const Val *in, int count, Val *out) {
  Scope *s = in[0].scope;
  const char *keys[MAX_SETTINGS], *values[MAX_SETTINGS];
  Val given[MAX_NAMED_INPUTS], results[MAX_NAMED_OUTPUTS];
  int num_settings = 0, num_in = 0;
  char *text = settings ? SCRATCH(s, char, strlen(settings) + 1) : NULL;
  if (text) memcpy(text, settings, strlen(settings) + 1);
  while (text && *text) {
    keys[num_settings] = text;
    text = strchr(text, '=');
    *text++ = '\0';
    values[num_settings++] = text;
    if ((text = strchr(text, ';'))) *text++ = '\0';
  }
  for (int i = 0; i < count; i++)
    if (present(in[i])) given[num_in++] = in[i];
  if (!out) out = results;
  for (int i = 0; i < MAX_NAMED_OUTPUTS; i++) out[i] = poison(s);
  const Op *op = find_op(name);
  const ParsedAttrs *parsed = parse_attrs(s, op->attrs, num_settings, keys, values);
  if (parsed && check_arity(s, op, parsed->attrs, num_in)) apply_all(s, op, parsed->attrs, given, num_in, out);
  return out[0];
}

Val with_fixed_sizes(Val x, int first_axis) {
  Scope *s = x.scope;
  if (s->failed || !s->mode.trace || !current_trace(s)->keeps_composites) return x;
  Shape shape = *shape_of(x);
  for (int axis = 0; axis < first_axis; axis++) shape.dim[axis] = UNKNOWN;
  const char *settings = scope_print(s, "num_args=1;index=0;label=%s;shape=%s;dtype=%s", s->subject,
                                     shape_text(&shape).text, dtype_name(dtype_of(x)));
  return OPERATE("_model_input", settings, x);
}

bool require_size(Scope *s, const char *name, int64_t value) {
  return REQUIRE(s, value >= 1 && value <= INT32_MAX, "%s: expected 1 to 2^31 - 1, got %lld", name, (long long)value);
}

bool require_share(Scope *s, const char *name, double value) {
  return REQUIRE(s, value >= 0 && value <= 1, "%s: expected a number from 0 to 1, got %s", name,
                 number_text(value).text);
}

Shape per_axis(Scope *s, const char *name, const Shape *option, int axes, int lowest) {
  Shape each = {.ndim = axes};
  bool fits = option->ndim == 1 || option->ndim == axes;
  for (int k = 0; fits && k < axes; k++) {
    each.dim[k] = option->dim[option->ndim == 1 ? 0 : k];
    fits = each.dim[k] >= lowest && each.dim[k] <= INT32_MAX;
  }
  if (!fits)
    fail(s, "%s: expected a number from %d to 2^31 - 1, or %d of them, got %s", name, lowest, axes,
         shape_text(option).text);
  return each;
}

bool require_input_rank(const LayerCall *c, int lowest, int highest, const char *layout) {
  int ndim = ndim_of(c->in[0]);
  return REQUIRE(c->scope, ndim >= lowest && ndim <= highest, "%s: expected shape %s, got %s",
                 c->type->inputs ? word_at(c->scope, c->type->inputs, 0) : "input", layout,
                 shape_text(shape_of(c->in[0])).text);
}

bool require_input_shape(const LayerCall *c, int input, const Shape *shape) {
  return REQUIRE(c->scope, shape_equal(shape_of(c->in[input]), shape), "%s: expected shape %s, got %s",
                 word_at(c->scope, c->type->inputs, input), shape_text(shape).text,
                 shape_text(shape_of(c->in[input])).text);
}
