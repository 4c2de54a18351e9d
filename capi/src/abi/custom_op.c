/* MXNet's protocol for Custom operators. */
#include "services/custom_op.h"

#include "abi/custom_function.h"
#include "autograd/variable.h"
#include "base/memory.h"
#include "base/text.h"

enum { DELETE, FORWARD, BACKWARD_PASS, OPERATOR_SLOTS };
enum { ARGUMENTS = 1, OUTPUTS, STATES, SHAPES, DEPENDENCIES, CREATE, DTYPES, PROPERTY_SLOTS };
enum { TAG_INPUT, TAG_OUTPUT, TAG_INPUT_GRADIENT, TAG_OUTPUT_GRADIENT, TAG_STATE };

typedef struct {
  AnyFunction function;
  void *context;
} Callback;

typedef struct {
  CustomProperty property;
  const char *type;
  Callback slots[PROPERTY_SLOTS];
} ClientProperty;

/* The client's object for one call, which may keep what forward tells backward. */
typedef struct {
  CustomFunction function;
  ClientProperty *property;
  Callback slots[OPERATOR_SLOTS];
  int num_states;
  Tensor *states[];
} ClientOperator;

static void call_delete(Callback callback) {
  if (callback.function) ((CustomOpDelFunc)callback.function)(callback.context);
}

static void property_destroy(void *self) {
  call_delete(((ClientProperty *)self)->slots[DELETE]);
  mem_free(self, sizeof(ClientProperty));
}

static size_t operator_bytes(int num_states) { return sizeof(ClientOperator) + (size_t)num_states * sizeof(Tensor *); }

static void operator_destroy(void *self) {
  ClientOperator *op = self;
  call_delete(op->slots[DELETE]);
  for (int i = 0; i < op->num_states; i++) object_release(op->states[i]);
  object_release(op->property);
  mem_free(op, operator_bytes(op->num_states));
}

static const ObjectType property_type = {"a Custom operator's property", property_destroy};
static const ObjectType operator_type = {"a Custom operator", operator_destroy};

static bool enter(Scope *s, ClientMode *outer) {
  return enter_callback(s, (Mode){.training = s->mode.training}, outer);
}

static bool leave(Scope *s, ClientMode outer, int succeeded, const ClientProperty *client, const char *what) {
  leave_callback(outer);
  return REQUIRE(s, succeeded, "%s: the %s callback reported a failure", client->type, what);
}

static bool copy_slots(Scope *s, const struct MXCallbackList *list, Callback *slots, int required, int count) {
  bool complete = list->callbacks && list->contexts && list->num_callbacks >= required;
  for (int i = 0; complete && i < MIN(count, list->num_callbacks); i++) {
    slots[i] = (Callback){(AnyFunction)list->callbacks[i], list->contexts[i]};
    complete = slots[i].function || i == DELETE || i >= required;
  }
  return REQUIRE(s, complete, "expected at least %d callbacks with their contexts, got an incomplete list", required);
}

static const char *list_names(Scope *s, const ClientProperty *client, int slot, const char *what) {
  ClientMode outer;
  char **names = NULL;
  Callback list = client->slots[slot];
  if (!enter(s, &outer) || !leave(s, outer, ((CustomOpListFunc)list.function)(&names, list.context), client, what))
    return "";
  Text text = {0};
  for (; names && *names; names++)
    if (REQUIRE(s, **names && !strchr(*names, ',') && is_utf8(*names),
                "%s: %s: expected names in UTF-8 without commas, got '%.200s'", client->type, what, *names))
      text_print(s, &text, text.count ? ",%s" : "%s", *names);
  return text_finish(s, &text);
}

/* The client picks from numbers that stand for the outputs' gradients, the arguments and the outputs. */
static bool reads_head_gradients(Scope *s, const ClientProperty *client) {
  CustomLayout layout = custom_layout(&client->property);
  int num_out = layout.states - layout.outputs, count = 0, *needed = NULL;
  int *numbers = SCRATCH(s, int, num_out + layout.states);
  ClientMode outer;
  if (!numbers || !enter(s, &outer)) return false;
  for (int i = 0; i < num_out + layout.states; i++) numbers[i] = i;
  Callback declare = client->slots[DEPENDENCIES];
  int succeeded = ((CustomOpBwdDepFunc)declare.function)(numbers, numbers + num_out, numbers + num_out + layout.outputs,
                                                         &count, &needed, declare.context);
  if (!leave(s, outer, succeeded, client, "declare_backward_dependency")) return false;
  for (int i = 0; needed && i < count; i++)
    if (needed[i] < num_out) return true;
  return false;
}

static CustomProperty *describe(Scope *s, const CustomType *type, int count, const char **keys, const char **values) {
  ClientProperty *client = scope_new_object(s, &property_type, sizeof *client);
  struct MXCallbackList list = {0};
  ClientMode outer;
  if (!client || !enter(s, &outer)) return NULL;
  client->type = type->name;
  int succeeded = ((CustomOpPropCreator)type->creator)(type->name, count, keys, values, &list);
  if (!leave(s, outer, succeeded && list.num_callbacks, client, "creator") ||
      !copy_slots(s, &list, client->slots, DTYPES, PROPERTY_SLOTS))
    return NULL;
  CustomProperty *property = &client->property;
  property->arguments = list_names(s, client, ARGUMENTS, "list_arguments");
  property->outputs = list_names(s, client, OUTPUTS, "list_outputs");
  property->states = list_names(s, client, STATES, "list_auxiliary_states");
  property->reads_head_gradients = reads_head_gradients(s, client);
  return REQUIRE(s, *property->outputs, "%s: expected at least one output, got none", type->name) ? property : NULL;
}

/* Shapes as the callbacks take them. */
typedef struct {
  int *ndims, **dims;
} NarrowShapes;

static NarrowShapes narrow_shapes(Scope *s, const Shape *shapes, int count) {
  NarrowShapes narrow = {.ndims = SCRATCH(s, int, count)};
  narrow.dims = SCRATCH(s, int *, count);
  int *sizes = SCRATCH(s, int, (size_t)count *MAX_DIMS), unknown = s->mode.numpy_shapes ? UNKNOWN : 0;
  for (int i = 0; i < count && !s->failed; i++) {
    narrow.ndims[i] = MAX(shapes[i].ndim, unknown);
    narrow.dims[i] = sizes + (size_t)i * MAX_DIMS;
    for (int axis = 0; axis < shapes[i].ndim; axis++)
      if (REQUIRE(s, shapes[i].dim[axis] <= INT32_MAX, "expected sizes below 2^31, got %s",
                  shape_text(&shapes[i]).text))
        narrow.dims[i][axis] = (int)MAX(shapes[i].dim[axis], unknown);
  }
  return narrow;
}

static void infer_shapes(Scope *s, const CustomProperty *property, Shape *shapes) {
  const ClientProperty *client = (const ClientProperty *)property;
  int count = custom_layout(property).count;
  NarrowShapes narrow = narrow_shapes(s, shapes, count);
  Callback infer = client->slots[SHAPES];
  ClientMode outer;
  if (!enter(s, &outer)) return;
  leave(s, outer, ((CustomOpInferShapeFunc)infer.function)(count, narrow.ndims, narrow.dims, infer.context), client,
        "infer_shape");
  for (int i = 0; i < count && !s->failed; i++)
    shapes[i] = narrow.ndims[i] == UNKNOWN
                    ? UNKNOWN_SHAPE
                    : arg_shape(s, narrow.ndims[i], narrow.dims[i], sizeof(int), true, "infer_shape");
}

/* Without the callback, which old clients lack, everything has the first input's dtype. */
static void infer_dtypes(Scope *s, const CustomProperty *property, DType *dtypes) {
  const ClientProperty *client = (const ClientProperty *)property;
  int count = custom_layout(property).count, *codes = SCRATCH(s, int, count);
  Callback infer = client->slots[DTYPES];
  ClientMode outer;
  if (!codes || !enter(s, &outer)) return;
  for (int i = 0; i < count; i++) codes[i] = infer.function ? dtypes[i] : MAX(dtypes[0], FLOAT32);
  leave(s, outer, !infer.function || ((CustomOpInferTypeFunc)infer.function)(count, codes, infer.context), client,
        "infer_type");
  for (int i = 0; i < count; i++)
    if (REQUIRE(s, codes[i] >= 0 && codes[i] < DTYPE_COUNT, "%s: infer_type: expected a code from 0 to %d, got %d",
                client->type, DTYPE_COUNT - 1, codes[i]))
      dtypes[i] = (DType)codes[i];
}

/* The arrays of a forward or a backward call, without their histories, and what each one is. */
typedef struct {
  Val *values;
  int *tags;
  int count;
} Tagged;

static Tagged new_tagged(Scope *s, int room) {
  Tagged tagged = {.values = SCRATCH(s, Val, room)};
  tagged.tags = SCRATCH(s, int, room);
  return tagged;
}

static void add_tagged(Tagged *tagged, int tag, const Val *values, int count) {
  for (int i = 0; i < count; i++) {
    tagged->values[tagged->count] = alias_of(values[i]);
    tagged->tags[tagged->count++] = tag;
  }
}

/* The states come last. Results always go to fresh zeros, so every request is to write. */
static void run_pass(Scope *s, const ClientOperator *op, int slot, Tagged *tagged, bool training) {
  for (int i = 0; i < op->num_states; i++) add_tagged(tagged, TAG_STATE, &(Val){s, op->states[i]}, 1);
  int *requests = SCRATCH(s, int, tagged->count);
  if (!requests) return;
  for (int i = 0; i < tagged->count; i++) requests[i] = GRAD_WRITE;
  ClientMode outer;
  NDArrayHandle *handles = enter_with_handles(s, (Mode){.training = training}, tagged->values, tagged->count, &outer);
  if (!handles) return;
  Callback pass = op->slots[slot];
  leave(s, outer,
        ((CustomOpFBFunc)pass.function)(tagged->count, handles, tagged->tags, requests, training, pass.context),
        op->property, slot == FORWARD ? "forward" : "backward");
}

static void backward_pass(CustomFunction *self, const Backward *b, const Val *saved, int num_saved) {
  Scope *s = b->scope;
  const ClientOperator *op = (const ClientOperator *)self;
  Tagged tagged = new_tagged(s, 2 * num_saved + op->num_states);
  Val *gradients = SCRATCH(s, Val, b->num_out + b->num_in);
  if (!gradients) return;
  make_gradient_arrays(b, gradients, gradients + b->num_out);
  add_tagged(&tagged, TAG_OUTPUT_GRADIENT, gradients, b->num_out);
  add_tagged(&tagged, TAG_INPUT, saved, b->num_in);
  add_tagged(&tagged, TAG_OUTPUT, saved + b->num_in, b->num_out);
  add_tagged(&tagged, TAG_INPUT_GRADIENT, gradients + b->num_out, b->num_in);
  run_pass(s, op, BACKWARD_PASS, &tagged, b->callback_training);
}

static bool create_operator(Scope *s, ClientOperator *op, const Val *arguments, int count) {
  Shape *shapes = SCRATCH(s, Shape, count);
  int *dtypes = SCRATCH(s, int, count);
  if (!dtypes) return false;
  for (int i = 0; i < count; i++) {
    shapes[i] = *shape_of(arguments[i]);
    dtypes[i] = dtype_of(arguments[i]);
  }
  NarrowShapes narrow = narrow_shapes(s, shapes, count);
  const char *context = scope_print(s, "cpu(%d)", s->mode.device.id);
  Callback create = op->property->slots[CREATE];
  struct MXCallbackList list = {0};
  ClientMode outer;
  if (!enter(s, &outer)) return false;
  int succeeded = ((CustomOpCreateFunc)create.function)(context, count, (unsigned **)narrow.dims, narrow.ndims, dtypes,
                                                        &list, create.context);
  return leave(s, outer, succeeded, op->property, "create_operator") &&
         copy_slots(s, &list, op->slots, OPERATOR_SLOTS, OPERATOR_SLOTS);
}

static CustomFunction *forward_pass(Scope *s, const CustomProperty *property, const Val *arrays) {
  CustomLayout layout = custom_layout(property);
  Tagged tagged = new_tagged(s, layout.count);
  ClientOperator *op = scope_new_object(s, &operator_type, operator_bytes(layout.count - layout.states));
  if (!op) return NULL;
  op->function.backward = backward_pass;
  op->function.once_differentiable = true;
  op->property = object_retain((CustomProperty *)property);
  for (int i = layout.states; i < layout.count; i++) op->states[op->num_states++] = object_retain(arrays[i].t);
  if (!create_operator(s, op, arrays, layout.outputs)) return NULL;
  add_tagged(&tagged, TAG_INPUT, arrays, layout.outputs);
  add_tagged(&tagged, TAG_OUTPUT, arrays + layout.outputs, layout.states - layout.outputs);
  run_pass(s, op, FORWARD, &tagged, s->mode.training);
  return &op->function;
}

int MXCustomOpRegister(const char *op_type, CustomOpPropCreator creator) {
  static const CustomProtocol protocol = {describe, infer_shapes, infer_dtypes, forward_pass};
  Scope s;
  api_enter(&s, __func__);
  if (ARG_POINTER(&s, op_type) && REQUIRE(&s, creator, "creator: expected a function, got NULL"))
    register_custom_type(&s, &(CustomType){op_type, &protocol, (AnyFunction)creator});
  return api_leave(&s);
}
