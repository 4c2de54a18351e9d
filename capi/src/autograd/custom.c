#include "autograd/custom.h"

#include "autograd/forward.h"
#include "base/index_map.h"
#include "base/memory.h"
#include "dispatch/intrinsics.h"
#include "tensor/sparse.h"

#define NOT_CAPTURED \
  "a custom function cannot be captured, by jit, vmap or a loop, because its backward pass is a callback"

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

/* Checks a gradient against its input, or a tangent against its output, and drops a history that nobody asked for. */
static Val checked_derivative(Val derivative, Val x, const char *kind, const char *owner, int position) {
  Scope *s = x.scope;
  if (!present(derivative) || !require_array(derivative, kind)) return derivative;
  if (!shape_equal(shape_of(derivative), shape_of(x)))
    fail(s, "%s %d: expected its %s's shape %s, got %s", kind, position, owner, shape_text(shape_of(x)).text,
         shape_text(shape_of(derivative)).text);
  if (dtype_of(derivative) != dtype_of(x))
    fail(s, "%s %d: expected its %s's dtype %s, got %s", kind, position, owner, dtype_name(dtype_of(x)),
         dtype_name(dtype_of(derivative)));
  return !s->mode.recording && derivative.t->node ? alias_of(derivative) : derivative;
}

/* As scratch, from the node's inputs and outputs. NULL on failure. */
static const Val *saved_arrays(Scope *s, const CustomRecord *record, const Val *in, const Val *out) {
  Val *saved = SCRATCH(s, Val, record->num_saved);
  if (!REQUIRE(s, !s->mode.trace, NOT_CAPTURED)) return NULL;
  for (int i = 0; i < record->num_saved; i++) {
    int slot = record->saved_slot[i];
    saved[i] = slot >= 0 ? in[slot] : out[-1 - slot];
  }
  return saved;
}

static void custom_vjp(const Backward *node) {
  Scope *s = node->scope;
  const CustomRecord *record = (const CustomRecord *)node->state;
  const Val *saved = saved_arrays(s, record, node->in, node->out);
  if (!saved) return;
  Backward b = *node;
  b.num_in = record->num_inputs;
  record->function->backward(record->function, &b, saved, record->num_saved);
  for (int i = 0; i < b.num_in; i++)
    b.in_grad[i] = checked_derivative(b.in_grad[i], b.in[i], "a custom function's gradient", "input", i);
  if (record->function->once_differentiable && s->mode.recording) guard_gradients(&b);
}

static bool is_all_zeros(Val x) {
  const double *values = data_of(converted_copy(densified(x), FLOAT64));
  for (int64_t i = 0; i < size_of(x) && !x.scope->failed; i++)
    if (values[i] != 0) return false;
  return true;
}

/* A backward pass that computes outside the tape, with NumPy for instance, would be transposed into zeros. It gives
 * itself away by a gradient that has no history and yet is not zero once something flows in. */
static void transposable_vjp(const Backward *b) {
  Scope *s = b->scope;
  custom_vjp(b);
  bool any_constant = false;
  for (int i = 0; i < b->num_in; i++)
    any_constant |= b->wanted[i] && present(b->in_grad[i]) && !is_tracked(b->in_grad[i]);
  if (!any_constant) return;
  Backward probe = *b;
  Val *ones = SCRATCH(s, Val, b->num_out);
  probe.out_grad = ones;
  if (!(probe.in_grad = ZEROED_SCRATCH(s, Val, b->num_in))) return;
  for (int k = 0; k < b->num_out; k++) ones[k] = fresh_variable(OnesLike(b->out[k]));
  custom_vjp(&probe);
  for (int i = 0; i < b->num_in; i++)
    if (b->wanted[i] && present(probe.in_grad[i]) && !is_tracked(probe.in_grad[i]) && !is_all_zeros(probe.in_grad[i]))
      fail(s,
           "forward mode needs a custom function to have a jvp, or a backward pass that computes with operators; "
           "gradient %d was computed outside the tape",
           i);
}

static void custom_jvp(const Forward *node) {
  const CustomRecord *record = (const CustomRecord *)node->state;
  if (!record->function->jvp) {
    transpose_rule(node, transposable_vjp);
    return;
  }
  const Val *saved = saved_arrays(node->scope, record, node->in, node->out);
  if (!saved) return;
  Val *tangents = SCRATCH(node->scope, Val, record->num_inputs);
  if (!tangents) return;
  Forward f = *node;
  f.num_in = record->num_inputs;
  f.in_tangent = tangents;
  for (int i = 0; i < f.num_in; i++)
    tangents[i] = present(node->in_tangent[i]) ? node->in_tangent[i] : ZerosLike(f.in[i]);
  record->function->jvp(record->function, &f, saved, record->num_saved);
  for (int k = 0; k < f.num_out; k++)
    f.out_tangent[k] = checked_derivative(f.out_tangent[k], f.out[k], "a custom function's tangent", "result", k);
}

static const Op op_custom_function = {"_CustomFunction",      .inputs = "data",
                                      .arity.variadic = true, .vjp = custom_vjp,
                                      .jvp = custom_jvp,      .doc = "A function whose gradient a client computes."};

bool custom_function_has_jvp(const Node *node) {
  return node->op == &op_custom_function && ((const CustomRecord *)node->state)->function->jvp;
}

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
  if (!REQUIRE(s, !s->mode.trace, NOT_CAPTURED) ||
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
