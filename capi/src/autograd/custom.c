#include "autograd/custom.h"

#include "base/index_map.h"
#include "base/memory.h"

/* The node's inputs are the function's, followed by the saved constants. */
typedef struct {
  Object object;
  CustomFunction *function;
  int num_inputs, num_saved;
  int saved_slot[]; /* a position among the node's inputs, or -1 - k for output k */
} CustomRecord;

static size_t record_bytes(int num_saved) { return sizeof(CustomRecord) + (size_t)num_saved * sizeof(int); }

static void record_destroy(void *self) {
  CustomRecord *record = self;
  object_release(record->function);
  mem_free(record, record_bytes(record->num_saved));
}

static const ObjectType record_type = {"a custom function's record", record_destroy};

static void refuse_vjp(const Backward *b) {
  fail(b->scope,
       "a second derivative through this custom function is not supported, because its backward pass is not recorded; "
       "use MXAGCustomFunctionRecord");
}

static const Op op_unrecorded_gradient = {"_unrecorded_gradient", .inputs = "data", .arity.variadic = true,
                                          .vjp = refuse_vjp,
                                          .doc = "A gradient that a callback computed outside the tape."};

/* Makes the gradients depend on all that they may have been computed from, through a rule that fails. */
static void guard_gradients(const Backward *b) {
  Scope *s = b->scope;
  Val *sources = SCRATCH(s, Val, b->num_in + b->num_out);
  if (!sources) return;
  int count = 0;
  for (int i = 0; i < b->num_in; i++) sources[count++] = b->in[i];
  for (int i = 0; i < b->num_out; i++)
    if (present(b->out_grad[i])) sources[count++] = b->out_grad[i];
  for (int i = 0; i < b->num_in; i++) {
    if (!present(b->in_grad[i])) continue;
    b->in_grad[i] = alias_of(b->in_grad[i]);
    record_node(&(Call){s, &op_unrecorded_gradient, NULL, sources, count, 1, .out = &b->in_grad[i]}, (Saves){0}, true,
                NULL);
  }
}

static void check_gradient(const Backward *b, int i) {
  Scope *s = b->scope;
  Val gradient = b->in_grad[i], x = b->in[i];
  if (!require_array(gradient, "a custom function's gradient")) return;
  if (!shape_equal(shape_of(gradient), shape_of(x)))
    fail(s, "a custom function's gradient %d: expected its input's shape %s, got %s", i, shape_text(shape_of(x)).text,
         shape_text(shape_of(gradient)).text);
  if (dtype_of(gradient) != dtype_of(x))
    fail(s, "a custom function's gradient %d: expected its input's dtype %s, got %s", i, dtype_name(dtype_of(x)),
         dtype_name(dtype_of(gradient)));
  if (!s->mode.recording && gradient.t->node) b->in_grad[i] = alias_of(gradient);
}

static void custom_vjp(const Backward *node) {
  Scope *s = node->scope;
  const CustomRecord *record = (const CustomRecord *)node->state;
  Val *saved = SCRATCH(s, Val, record->num_saved);
  if (!saved) return;
  for (int i = 0; i < record->num_saved; i++) {
    int slot = record->saved_slot[i];
    saved[i] = slot >= 0 ? node->in[slot] : node->out[-1 - slot];
  }
  Backward b = *node;
  b.num_in = record->num_inputs;
  record->function->backward(record->function, &b, saved, record->num_saved);
  for (int i = 0; i < b.num_in; i++)
    if (present(b.in_grad[i])) check_gradient(&b, i);
  if (record->function->once_differentiable && s->mode.recording) guard_gradients(&b);
}

const Op op_custom_function = {"_CustomFunction", .inputs = "data", .arity.variadic = true, .vjp = custom_vjp,
                               .doc = "A function whose gradient a client computes."};

/* Returns how many inputs the node has. */
static int place_saved(Scope *s, const CustomCall *call, CustomRecord *record, Val *in) {
  PointerMap places = {0};
  for (int i = 0; call->num_saved && i < call->num_results; i++)
    pointer_map_put(s, &places, call->results[i].t, call->num_inputs + i);
  for (int i = 0; call->num_saved && i < call->num_inputs; i++) pointer_map_put(s, &places, call->inputs[i].t, i);
  int count = call->num_inputs;
  for (int i = 0; i < call->num_saved; i++) {
    int place = (int)pointer_map_get(&places, call->saved[i].t);
    if (place == NOT_FOUND) in[count] = alias_of(call->saved[i]);
    record->saved_slot[i] = place == NOT_FOUND         ? count++
                            : place < call->num_inputs ? place
                                                       : call->num_inputs - place - 1;
  }
  pointer_map_free(&places);
  return count;
}

static bool check_call(Scope *s, const CustomCall *call) {
  if (!REQUIRE(s, !s->mode.trace, "a custom function cannot be captured, because its backward pass is a callback") ||
      !REQUIRE(s, (int64_t)call->num_inputs + call->num_results + call->num_saved <= MAX_OPERANDS,
               "expected at most %d arrays in all, got more", MAX_OPERANDS))
    return false;
  for (int i = 0; i < call->num_inputs; i++) require_array(call->inputs[i], "inputs");
  for (int i = 0; i < call->num_results; i++) require_array(call->results[i], "outputs");
  for (int i = 0; i < call->num_saved; i++) require_value(call->saved[i], "saved");
  return !s->failed;
}

void record_custom_function(Scope *s, const CustomCall *call, Val *outputs) {
  if (!check_call(s, call)) return;
  for (int i = 0; i < call->num_results; i++) outputs[i] = alias_of(call->results[i]);
  if (!s->mode.recording || !any_tracked(call->inputs, call->num_inputs)) return;

  Val *in = SCRATCH(s, Val, call->num_inputs + call->num_saved);
  CustomRecord *record = scope_new_object(s, &record_type, record_bytes(call->num_saved));
  if (!in || !record) return;
  record->function = object_retain(call->function);
  record->num_inputs = call->num_inputs;
  record->num_saved = call->num_saved;
  memcpy(in, call->inputs, (size_t)call->num_inputs * sizeof(Val));
  int num_in = place_saved(s, call, record, in);
  Node *node = record_node(&(Call){s, &op_custom_function, NULL, in, num_in, call->num_results, .out = outputs},
                           (Saves){0}, true, record);
  for (int i = 0; node && i < call->num_saved; i++) {
    int slot = record->saved_slot[i];
    node_save(node, (uint32_t)(slot >= 0 ? slot : num_in - 1 - slot), call->saved[i]);
  }
}
