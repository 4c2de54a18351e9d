#include "services/custom_op.h"

#include "base/memory.h"
#include "base/text.h"
#include "dispatch/apply.h"
#include "dispatch/attr_text.h"
#include "dispatch/registry.h"
#include "ops/loss/loss_head.h"
#include "symbol/infer.h"

#define TYPE_KEY "op_type"
enum { LAST_POSITION = 31 };

/* Types and variants are on lists that only grow, newest first, so readers take no lock. */
typedef struct Link {
  const struct Link *next;
} Link;

typedef struct {
  Link link;
  CustomType type;
  const Link *_Atomic variants;
  char name[];
} Registration;

/* Its attributes are an array of texts, starting with the op_type. Its own texts follow `parameters`. */
typedef struct {
  Link link;
  Op op;
  const CustomType *type;
  const char *signature;
  AttrTable table;
  Attr parameters[];
} Variant;

typedef struct {
  int count;
  const char **keys, **values;
} Parameters;

static const Link *_Atomic registrations;

static void *new_permanent(Scope *s, size_t bytes) {
  void *block = s->failed ? NULL : mem_alloc(bytes);
  if (!block) fail_out_of_memory(s, bytes);
  return block ? memset(block, 0, bytes) : NULL;
}

static void publish(const Link *_Atomic *list, Link *link) {
  link->next = atomic_load(list);
  while (!atomic_compare_exchange_weak(list, &link->next, link)) continue;
}

void register_custom_type(Scope *s, const CustomType *type) {
  size_t name_bytes = strlen(type->name) + 1;
  Registration *registration = new_permanent(s, sizeof *registration + name_bytes);
  if (!registration) return;
  registration->type = *type;
  registration->type.name = memcpy(registration->name, type->name, name_bytes);
  publish(&registrations, &registration->link);
}

CustomLayout custom_layout(const CustomProperty *property) {
  int outputs = count_words(property->arguments), states = outputs + count_words(property->outputs);
  return (CustomLayout){outputs, states, states + count_words(property->states)};
}

/* The operator's inputs are the arguments and then the states. */
static int place_of_input(CustomLayout layout, int input) {
  return input < layout.outputs ? input : input + layout.states - layout.outputs;
}

/* One conversation with the client about a node. */
typedef struct {
  Scope *scope;
  const CustomProtocol *protocol;
  const CustomProperty *property;
  CustomLayout layout;
} Inquiry;

static bool inquire(Inquiry *q, Scope *s, const Op *op, const void *attrs) {
  const Variant *variant = (const Variant *)((const char *)op - offsetof(Variant, op));
  const CustomType *type = variant->type;
  const char **keys = SCRATCH(s, const char *, variant->table.count);
  if (!keys) return false;
  for (int i = 0; i < variant->table.count; i++) keys[i] = variant->parameters[i].name;
  const CustomProperty *property =
      type->protocol->describe(s, type, variant->table.count - 1, keys + 1, (const char **)attrs + 1);
  if (!property) return false;
  *q = (Inquiry){s, type->protocol, property, custom_layout(property)};
  int num_in = count_words(op->inputs), num_out = count_words(op->outputs);
  return REQUIRE(s, q->layout.count == num_in + num_out && q->layout.states - q->layout.outputs == num_out,
                 "%s: expected %d inputs and %d outputs, as it declared before, got other numbers", type->name, num_in,
                 num_out);
}

static void unify_with_client(const Inquiry *q, const Inference *i) {
  Scope *s = q->scope;
  Shape *shapes = SCRATCH(s, Shape, q->layout.count);
  if (!shapes) return;
  for (int k = 0; k < i->num_in; k++) shapes[place_of_input(q->layout, k)] = i->in[k];
  for (int k = 0; k < i->num_out; k++) shapes[q->layout.outputs + k] = i->out[k];
  q->protocol->infer_shapes(s, q->property, shapes);
  for (int k = 0; k < q->layout.count; k++) shapes[k] = shape_from_client(s, shapes[k]);
  for (int k = 0; k < i->num_in; k++) unify_input(i, k, &shapes[place_of_input(q->layout, k)]);
  for (int k = 0; k < i->num_out; k++) unify_shapes(s, "output", &i->out[k], &shapes[q->layout.outputs + k]);
}

/* Clients start from the first input, and fail if there is nothing to start from. */
static void custom_infer(const Inference *i) {
  Inquiry q;
  if (i->num_in > 0 && i->in[0].ndim != UNKNOWN && inquire(&q, i->scope, i->op, i->attrs)) unify_with_client(&q, i);
}

static void ask_shapes(const Inquiry *q, const Call *c, Shape *out) {
  Scope *s = q->scope;
  Shape *in = SCRATCH(s, Shape, c->num_in);
  if (!in) return;
  for (int k = 0; k < c->num_in; k++) in[k] = *shape_of(c->in[k]);
  for (int k = 0; k < c->num_out; k++) out[k] = UNKNOWN_SHAPE;
  unify_with_client(q, &(Inference){s, c->op, c->attrs, in, out, c->num_in, c->num_out});
  for (int k = 0; k < c->num_out && !s->failed; k++)
    if (!shape_is_known(&out[k]))
      fail(s, "infer_shape: expected the whole shape of output %d, got %s", k, shape_text(&out[k]).text);
}

static void custom_shape(const Call *c, Shape *out) {
  Inquiry q;
  if (inquire(&q, c->scope, c->op, c->attrs)) ask_shapes(&q, c, out);
}

static void ask_dtypes(const Inquiry *q, const DType *in, int num_in, DType *out) {
  DType *dtypes = SCRATCH(q->scope, DType, q->layout.count);
  if (!dtypes) return;
  for (int k = 0; k < q->layout.count; k++) dtypes[k] = DTYPE_UNKNOWN;
  for (int k = 0; k < num_in; k++) dtypes[place_of_input(q->layout, k)] = in[k];
  q->protocol->infer_dtypes(q->scope, q->property, dtypes);
  for (int k = q->layout.outputs; k < q->layout.states; k++) out[k - q->layout.outputs] = dtypes[k];
}

static void custom_dtypes(Scope *s, const Op *op, const void *attrs, const DType *in, int num_in, DType *out) {
  Inquiry q;
  if (inquire(&q, s, op, attrs)) ask_dtypes(&q, in, num_in, out);
}

static void make_outputs(const Inquiry *q, const Call *c, Val *out) {
  Scope *s = q->scope;
  Shape *shapes = SCRATCH(s, Shape, c->num_out);
  DType *dtypes = SCRATCH(s, DType, c->num_in + c->num_out);
  if (!dtypes) return;
  for (int k = 0; k < c->num_in; k++) dtypes[k] = dtype_of(c->in[k]);
  ask_shapes(q, c, shapes);
  ask_dtypes(q, dtypes, c->num_in, dtypes + c->num_in);
  for (int k = 0; k < c->num_out && !s->failed; k++) {
    out[k] = new_array(s, &shapes[k], dtypes[c->num_in + k]);
    fill_values(out[k], 0);
    check_destination(c, k, &shapes[k], dtype_of(out[k]));
  }
}

static void custom_body(const Call *c) {
  Scope *s = c->scope;
  Inquiry q;
  if (!REQUIRE(s, !s->mode.trace, "a Custom operator cannot be captured, because it runs a client's code") ||
      !inquire(&q, s, c->op, c->attrs))
    return;
  Val *arrays = SCRATCH(s, Val, q.layout.count);
  if (!arrays) return;
  for (int k = 0; k < c->num_in; k++) arrays[place_of_input(q.layout, k)] = c->in[k];
  make_outputs(&q, c, arrays + q.layout.outputs);
  CustomCall call = {.function = s->failed ? NULL : q.protocol->forward(s, q.property, arrays),
                     .inputs = arrays,
                     .num_inputs = q.layout.outputs,
                     .results = arrays + q.layout.outputs,
                     .num_results = c->num_out,
                     .saved = arrays,
                     .num_saved = q.layout.states};
  record_custom_function(s, &call, c->out);
}

static const Op *choose_variant(Scope *s, int count, const char *const *keys, const char *const *values);

typedef struct {
  const char *op_type;
} CustomAttrs;
static ATTRS(custom_attrs, CustomAttrs,
             ATTR(CustomAttrs, op_type, TEXT, REQUIRED, "A registered name. Its code gets all other parameters."));

static const Op op_custom = {"Custom",
                             .aliases = "_npi_Custom",
                             .attrs = &custom_attrs,
                             .inputs = "data",
                             .arity.variadic = true,
                             .specialize = choose_variant,
                             .doc = "Runs code that was registered with MXCustomOpRegister."};

static const Op *add_variant(Scope *s, Registration *registration, const CustomProperty *property,
                             const Parameters *given, const char *signature) {
  CustomLayout layout = custom_layout(property);
  const char *inputs = scope_print(s, "%s%s%s", property->arguments,
                                   *property->arguments && *property->states ? "," : "", property->states);
  if (!REQUIRE(s, !*property->states || layout.outputs <= LAST_POSITION,
               "expected at most %d arguments beside auxiliary states, got %d", LAST_POSITION, layout.outputs))
    return NULL;
  size_t bytes = sizeof(Variant) + (size_t)given->count * sizeof(Attr) + strlen(signature) + 1 + strlen(inputs) + 1 +
                 strlen(property->outputs) + 1;
  for (int i = 0; i < given->count; i++) bytes += strlen(given->keys[i]) + 1;
  Variant *variant = new_permanent(s, bytes);
  if (!variant) return NULL;
  char *room = (char *)(variant->parameters + given->count);
  for (int i = 0; i < given->count; i++)
    variant->parameters[i] =
        (Attr){store_text(&room, given->keys[i]), ATTR_TEXT, .offset = (uint32_t)(i * sizeof(char *)), .doc = ""};
  variant->type = &registration->type;
  variant->signature = store_text(&room, signature);
  variant->table = (AttrTable){(size_t)given->count * sizeof(char *), given->count, .attrs = variant->parameters};
  variant->op = (Op){op_custom.name,
                     .doc = op_custom.doc,
                     .attrs = &variant->table,
                     .shape = custom_shape,
                     .infer = custom_infer,
                     .dtypes.choose = custom_dtypes,
                     .dtypes.free_inputs = ALL_POSITIONS,
                     .body = custom_body,
                     .effects.needs_values = true,
                     .effects.mutates = *property->states ? ALL_POSITIONS << layout.outputs : 0,
                     .gradient.ignores_head = property->reads_head_gradients ? NULL : always_ignored};
  variant->op.inputs = store_text(&room, inputs);
  variant->op.outputs = store_text(&room, property->outputs);
  publish(&registration->variants, &variant->link);
  return &variant->op;
}

static const char *signature_of(Scope *s, const CustomProperty *property, const Parameters *given) {
  Text text = {0};
  text_print(s, &text, "%d,%s,,%s,,%s,", property->reads_head_gradients, property->arguments, property->outputs,
             property->states);
  for (int i = 0; i < given->count; i++) text_print(s, &text, ",%zu:%s", strlen(given->keys[i]), given->keys[i]);
  return text_finish(s, &text);
}

/* With the op_type first, and without annotations. */
static Parameters own_parameters(Scope *s, int count, const char *const *keys, const char *const *values) {
  Parameters own = {1, .keys = SCRATCH(s, const char *, count + 1)};
  if (!(own.values = ZEROED_SCRATCH(s, const char *, count + 1))) return own;
  for (int i = 0; i < count; i++) {
    if (is_annotation(keys[i])) continue;
    int at = strcmp(keys[i], TYPE_KEY) == 0 ? 0 : own.count++;
    own.keys[at] = keys[i];
    own.values[at] = values[i];
  }
  if (!own.values[0]) fail(s, TYPE_KEY ": expected a registered name, got nothing; this parameter is required");
  return own;
}

static const Op *choose_variant(Scope *s, int count, const char *const *keys, const char *const *values) {
  Parameters given = own_parameters(s, count, keys, values);
  if (s->failed) return NULL;
  const Link *link = atomic_load(&registrations);
  while (link && strcmp(((const Registration *)link)->name, given.values[0]) != 0) link = link->next;
  if (!REQUIRE(s, link, TYPE_KEY ": expected a name given to MXCustomOpRegister, got '%.200s'", given.values[0]))
    return NULL;
  Registration *registration = (Registration *)link;
  const CustomType *type = &registration->type;
  const CustomProperty *property = type->protocol->describe(s, type, given.count - 1, given.keys + 1, given.values + 1);
  const char *signature = property ? signature_of(s, property, &given) : NULL;
  if (!property || s->failed) return NULL;
  for (link = atomic_load(&registration->variants); link; link = link->next)
    if (strcmp(((const Variant *)link)->signature, signature) == 0) return &((const Variant *)link)->op;
  return add_variant(s, registration, property, &given, signature);
}

OPERATORS(custom, &op_custom);
