/* Making a layer from its row of the table. */
#include "services/module/layer.h"

#include <math.h>

#include "dispatch/trace.h"
#include "ops/primitive/draw.h"

/* ---- The table ---- */

typedef struct {
  const char *title;
} ContainerOptions;
static ATTRS(container_options, ContainerOptions, ATTR(ContainerOptions, title, TEXT, "", "What a summary calls it."));

static void sequential_forward(const LayerCall *c) {
  Scope *s = c->scope;
  Entries entries = list_entries(s, c->module);
  Val x = c->in[0];
  for (int i = 1; i < entries.count && !s->failed; i++) {
    const Entry *entry = &entries.items[i];
    if (entry->handle || entry->module->type == c->type) continue; /* a nested Sequential's layers come next */
    int count;
    const Val *out = call_module(s, entry->module, &(ModuleCall){1, .in = &x}, &count);
    if (REQUIRE(s, count == 1, "%.200s: expected a layer with one output, got one with %d", entry->path, count))
      x = out[0];
    while (i + 1 < entries.count && entries.items[i + 1].depth > entry->depth) i++;
  }
  c->out[0] = x;
}

static const LayerType containers[] = {
    {"Module", "Holds modules and arrays for a client's own forward pass.", &container_options, .forward = NULL},
    {"Sequential", "Passes its input through its modules in turn.", &container_options, .forward = sequential_forward},
};

const LayerType *layer_type_at(int index) {
  static const LayerType *const families[] = {basic_layers,         convolution_layers, pooling_layers,
                                              normalization_layers, activation_layers,  recurrent_layers,
                                              attention_layers,     loss_layers};
  for (int family = 0; family < COUNT_OF(families); family++)
    for (const LayerType *type = families[family]; type->name; type++)
      if (index-- == 0) return type;
  return NULL;
}

const LayerType *find_layer_type(Scope *s, const char *name) {
  const LayerType *type;
  for (int i = 0; (type = i < COUNT_OF(containers) ? &containers[i] : layer_type_at(i - COUNT_OF(containers))); i++)
    if (strcmp(type->name, name) == 0) return type;
  fail(s, "type: expected the name of a layer, got '%.100s'", name);
  return NULL;
}

/* ---- Arrays ---- */

void add_array(Layout *l, ArraySpec spec) {
  if (l->count == l->capacity) {
    ArraySpec *grown = SCRATCH(l->scope, ArraySpec, 2 * l->capacity + 2);
    if (!grown) return;
    l->specs = l->count > 0 ? memcpy(grown, l->specs, (size_t)l->count * sizeof spec) : grown;
    l->capacity = 2 * l->capacity + 2;
  }
  l->specs[l->count++] = spec;
}

int64_t input_size(Layout *l, const char *name, int64_t option) {
  if (option == NONE) {
    l->is_open = l->seen_size == UNKNOWN;
    return l->is_open || require_size(l->scope, name, l->seen_size) ? l->seen_size : 1;
  }
  bool fits = require_size(l->scope, name, option) &&
              REQUIRE(l->scope, l->seen_size == UNKNOWN || l->seen_size == option,
                      "input: expected size %lld along axis %d, which is %s, got %lld", (long long)option,
                      l->type->sized_axis, name, (long long)l->seen_size);
  return fits ? option : 1;
}

void add_weight_and_bias(Layout *l, const char *weight, Shape shape, const char *bias, int64_t bias_size) {
  double bound = 1 / sqrt((double)MAX(shape_product(&shape, 1, shape.ndim), 1));
  add_array(l, (ArraySpec){weight, shape, UNIFORMLY, .value = bound});
  add_array(l, (ArraySpec){bias, SHAPE(bias_size), UNIFORMLY, .value = bound});
}

Layout layout_of(Scope *s, const LayerType *type, const ParsedAttrs *options, int64_t seen_size) {
  Layout layout = {s, type, options ? options->attrs : NULL, .seen_size = seen_size};
  if (!s->failed && type->describe) type->describe(&layout);
  if (s->failed) layout.count = 0;
  return layout;
}

Shape open_shape(Scope *s, const Module *layer, const char *name) {
  Layout layout = layout_of(s, layer->type, layer->options, UNKNOWN);
  for (int i = 0; i < layout.count; i++)
    if (layout.specs[i].name && strcmp(layout.specs[i].name, name) == 0) return layout.specs[i].shape;
  return UNKNOWN_SHAPE;
}

DType layer_dtype(const Module *layer) {
  const Attr *attr = find_attr(layer->type->options, "dtype");
  return attr ? *(const DType *)attr_field(attr, layer->options->attrs) : FLOAT32;
}

/* The array is real even if the first call is being captured, and a checkpoint's second run need not draw it again. */
Val initial_array(Scope *s, const Module *layer, int position, const ArraySpec *spec) {
  Mode outer = s->mode;
  RandomStream key = {layer->keys.seed, layer->keys.position + (uint64_t)position};
  suspend_captures(&s->mode);
  s->mode.recording = false;
  s->mode.random = &key;
  DType dtype = layer_dtype(layer);
  Val x = !check_shape(s, &spec->shape) ? poison(s)
          : spec->start == UNIFORMLY    ? RandomUniform(s, &spec->shape, dtype, -spec->value, spec->value)
          : spec->start == NORMALLY     ? RandomNormal(s, &spec->shape, dtype, 0, spec->value)
                                        : new_array(s, &spec->shape, dtype);
  if (spec->start == FILLED) fill_values(x, spec->value);
  if (spec->zero_row && !s->failed) {
    int64_t row = *spec->zero_row < 0 ? *spec->zero_row + dim_of(x, 0) : *spec->zero_row;
    fill_values(view_of(x, &SHAPE(dim_of(x, 1)), row * dim_of(x, 1)), 0);
  }
  if (!spec->is_state) x = new_parameter(x, layer->declared->items[position].starts_frozen);
  s->mode = outer;
  return x;
}

/* ---- Making ---- */

/* Dense(784, 10) gives the input's size, and Dense(10) leaves it to the first call. */
static bool skips_input_size(const AttrTable *table, int count, const char *const *keys) {
  if (!table || table->attrs[0].kind != ATTR_OPTIONAL_INT) return false;
  int spare = 0;
  for (int i = 0; i < table->count; i++) spare -= !table->attrs[i].fallback;
  for (int i = 0; i < count; i++) {
    const Attr *attr = keys[i] ? find_attr(table, keys[i]) : NULL;
    spare += !keys[i] || (attr && !attr->fallback);
  }
  return spare <= 0;
}

static ParsedAttrs *parse_options(Scope *s, const AttrTable *table, int count, const char *const *keys,
                                  const char *const *values) {
  int known = table ? table->count : 0, next = skips_input_size(table, count, keys);
  const char **named = SCRATCH(s, const char *, count);
  if (!REQUIRE(s, count <= known, "expected at most %d options, got %d", known, count)) return NULL;
  for (int i = 0; i < count && !s->failed; i++) {
    named[i] = keys[i] ? keys[i] : table->attrs[MIN(next, known - 1)].name;
    next += !keys[i];
    for (int k = 0; k < i; k++)
      if (strcmp(named[k], named[i]) == 0) fail(s, "%.100s: expected one value, got two", named[i]);
  }
  return s->failed ? NULL : parse_attrs(s, table, count, named, values);
}

Module *new_layer(Scope *s, const char *type_name, int count, const char *const *keys, const char *const *values,
                  Val **arrays) {
  const LayerType *type = find_layer_type(s, type_name);
  if (!type) return NULL;
  s->subject = type->name;
  int by_position = 0;
  for (int i = 0; i < count; i++) by_position += !keys[i];
  if (type->num_positional > 0 && by_position > type->num_positional)
    fail(s, "expected at most %d options by position, got %d; give %s and those after it by name", type->num_positional,
         by_position, type->options->attrs[type->num_positional].name);
  ParsedAttrs *options = parse_options(s, type->options, count, keys, values);
  Layout layout = layout_of(s, type, options, UNKNOWN);
  Member *declared = SCRATCH(s, Member, layout.count);
  *arrays = SCRATCH(s, Val, layout.count);
  int used = 0;
  for (int i = 0; i < layout.count && !s->failed; i++)
    if (layout.specs[i].name) {
      declared[used] = (Member){layout.specs[i].name, .is_state = layout.specs[i].is_state};
      layout.specs[used++] = layout.specs[i];
    }
  Module *layer = new_module(s, type, options, declared, used);
  if (!layer || !REQUIRE(s, layer_dtype(layer) != DTYPE_UNKNOWN, "dtype: expected a type of floats, got None") ||
      !require_float(s, "dtype", layer_dtype(layer)))
    return NULL;
  if (used > 0) layer->keys = reserve_random_keys(s, (uint64_t)used);
  for (int i = 0; i < used; i++)
    (*arrays)[i] = layout.is_open ? new_unset(s) : initial_array(s, layer, i, &layout.specs[i]);
  return s->failed ? NULL : layer;
}
