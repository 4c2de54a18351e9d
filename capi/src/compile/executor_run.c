#include "compile/executor.h"
#include "compile/replay.h"
#include "ops/elementwise/arithmetic.h"
#include "tensor/overlap.h"

/* An executor's record of a forward pass. Its saved values are in the workspace, unless a later pass has taken that. */
typedef struct {
  Object object;
  Conditions conditions;
  VECTOR(Tensor *) tape; /* of a replay that was recorded: its inputs, then its outputs */
} Latest;

typedef struct {
  Object object;
  Latest *owner;
  ForwardPass *pass;
} Tenancy;

static void latest_destroy(void *self) {
  Latest *latest = self;
  for (size_t i = 0; i < latest->tape.count; i++) object_release(latest->tape.items[i]);
  VECTOR_FREE(&latest->tape);
  mem_free(latest, sizeof *latest);
}

static void tenancy_destroy(void *self) {
  object_release(((Tenancy *)self)->owner);
  object_release(((Tenancy *)self)->pass);
  mem_free(self, sizeof(Tenancy));
}

static const ObjectType latest_type = {"an executor's forward pass", latest_destroy};
static const ObjectType tenancy_type = {"an executor's saved values", tenancy_destroy};

/* The executor's arrays, as scratch. */
typedef struct {
  Val *in, *out;
  bool *wanted;
} Arrays;

static Arrays arrays_of(Scope *s, const Executor *executor) {
  Arrays arrays = {.in = SCRATCH(s, Val, executor->inputs.count)};
  arrays.out = SCRATCH(s, Val, executor->outputs.count);
  arrays.wanted = SCRATCH(s, bool, executor->inputs.count);
  if (!require_no_capture(s)) return arrays;
  for (size_t i = 0; i < executor->inputs.count; i++) {
    arrays.in[i] = (Val){s, executor->inputs.items[i].array};
    arrays.wanted[i] = executor->inputs.items[i].gradient != NULL;
  }
  for (size_t i = 0; i < executor->outputs.count; i++) arrays.out[i] = (Val){s, executor->outputs.items[i]};
  s->mode.recording = false;
  s->mode.device = executor->device;
  return arrays;
}

/* An output was allocated from its inferred shape. A run that finds another shape would write past its end. */
static bool check_output(Val output, const Shape *shape, DType dtype) {
  return REQUIRE(output.scope, shape_equal(shape_of(output), shape) && dtype_of(output) == dtype,
                 "an output was bound as %s %s, but is %s %s in this mode", dtype_name(dtype_of(output)),
                 shape_text(shape_of(output)).text, dtype_name(dtype), shape_text(shape).text);
}

static void forward_by_replay(Scope *s, const Executor *executor, Arrays arrays, const Monitor *monitor,
                              Latest *latest) {
  const SymbolGraph *graph = executor->cache->graph;
  Val *results = SCRATCH(s, Val, head_count(graph));
  if (!results || !VECTOR_RESERVE(s, &latest->tape, executor->inputs.count + executor->outputs.count)) return;
  for (int i = 0; i < input_count(graph); i++)
    if (arrays.wanted[i]) arrays.in[i] = new_leaf(arrays.in[i], true, NULL);
  s->mode.recording = true;
  replay(s, graph, arrays.in, results, monitor);
  for (int i = 0; i < input_count(graph); i++) latest->tape.items[latest->tape.count++] = object_retain(arrays.in[i].t);
  for (int i = 0; i < head_count(graph); i++) {
    latest->tape.items[latest->tape.count++] = object_retain(results[i].t);
    if (check_output(arrays.out[i], shape_of(results[i]), dtype_of(results[i]))) copy_values(arrays.out[i], results[i]);
  }
}

static void forward_by_plan(Scope *s, const Executor *executor, Arrays arrays, Latest *latest) {
  bool saves = s->mode.training && executor->wants_gradients;
  ForwardPass *pass =
      new_forward_pass(s, executor->cache, &(Signature){arrays.in, saves ? arrays.wanted : NULL, NULL}, false);
  if (!pass) return;
  for (int i = 0; i < pass->plan->num_out; i++) {
    const Value *value = value_at(pass->plan, pass->plan->ports.items[output_port(pass->plan, i)]);
    check_output(arrays.out[i], &value->shape, value->dtype);
  }
  run_forward(s, pass, arrays.in, arrays.out);
  latest->conditions = pass->conditions;
  Tenancy *tenancy = saves ? scope_new_object(s, &tenancy_type, sizeof(Tenancy)) : NULL;
  if (!tenancy) return;
  tenancy->owner = object_retain(latest);
  tenancy->pass = object_retain(pass);
  shared_set(&executor->workspace->tenancy, tenancy);
}

void executor_forward(Scope *s, Executor *executor, bool training) {
  Arrays arrays = arrays_of(s, executor);
  Latest *latest = scope_new_object(s, &latest_type, sizeof(Latest));
  const Monitor *monitor = shared_get(s, &executor->monitor);
  if (s->failed) return;
  shared_set(&executor->latest, NULL);
  shared_set(&executor->workspace->tenancy, NULL);
  s->mode.training = training;
  if (monitor || s->mode.finds_anomalies || !executor->has_plans ||
      states_overlap(s, executor->cache->graph, arrays.in))
    forward_by_replay(s, executor, arrays, monitor, latest);
  else
    forward_by_plan(s, executor, arrays, latest);
  if (!s->failed) shared_set(&executor->latest, latest);
}

static bool require_head(Scope *s, const SymbolGraph *graph, const Val *heads, int i) {
  return REQUIRE(s, present(heads[i]), "head_grads: expected a gradient for %s, which is not a loss, got none",
                 graph_value_name(s, graph, graph->heads.items[i]));
}

static bool has_gradient(const GraphNode *node) { return !node->op || node->op->vjp || node->op->body; }

static bool passes_head_on(const GraphNode *node) {
  const Op *op = node->op;
  return has_gradient(node) && !(op && op->gradient.ignores_head && op->gradient.ignores_head(node->attrs));
}

static void backward_by_tape(Scope *s, const Executor *executor, Arrays arrays, const Latest *latest, Val *heads,
                             Val *gradients) {
  const SymbolGraph *graph = executor->cache->graph;
  for (int i = 0; i < input_count(graph); i++) arrays.in[i].t = latest->tape.items[i];
  for (int i = 0; i < head_count(graph); i++) {
    arrays.out[i].t = latest->tape.items[input_count(graph) + i];
    if (is_tracked(arrays.out[i]) && passes_head_on(graph_producer(graph, graph->heads.items[i])))
      require_head(s, graph, heads, i);
    if (!present(heads[i])) heads[i] = OnesLike(arrays.out[i]);
  }
  differentiate_replay(s, graph, arrays.in, arrays.wanted, arrays.out, heads, gradients);
}

/* A forward pass that saved nothing, or whose values another executor has displaced, is repeated. */
static void backward_by_plan(Scope *s, const Executor *executor, Arrays arrays, const Latest *latest, const Val *heads,
                             Val *gradients) {
  const Tenancy *tenancy = shared_get(s, &executor->workspace->tenancy);
  const ForwardPass *pass = tenancy && tenancy->owner == latest
                                ? tenancy->pass
                                : repeat_forward(s, executor->cache, latest->conditions,
                                                 &(Signature){arrays.in, arrays.wanted, NULL}, arrays.out);
  if (!pass) return;
  for (int i = 0; i < pass->plan->num_out; i++)
    if (pass->plan->read_in_backward.items[head_gradient_port(pass->plan, i)])
      require_head(s, executor->cache->graph, heads, i);
  for (size_t i = 0; i < executor->inputs.count && !executor->gradients_overlap; i++) {
    const Binding *input = &executor->inputs.items[i];
    if (input->gradient && input->request != GRAD_ADD && has_port(pass->plan, gradient_port(pass->plan, (int)i)))
      prepare_write(gradients[i] = (Val){s, input->gradient});
  }
  run_backward(s, pass, arrays.in, arrays.out, heads, gradients);
}

/* A head gradient of another dtype is converted. */
static Val checked_head(Val head, Val output, int position) {
  Scope *s = head.scope;
  if (!require_value(head, "head_grads") ||
      !REQUIRE(s, shape_equal(shape_of(head), shape_of(output)),
               "head_grads[%d]: expected %s %s, like that output, got %s %s", position, dtype_name(dtype_of(output)),
               shape_text(shape_of(output)).text, dtype_name(dtype_of(head)), shape_text(shape_of(head)).text))
    return head;
  return in_dtype(head, dtype_of(output));
}

/* Backward might overwrite a head gradient that shares elements with a bound gradient. */
static void copy_endangered_heads(Scope *s, const Executor *executor, Val *heads, int num_heads) {
  Val *buffers = num_heads > 0 ? SCRATCH(s, Val, executor->inputs.count) : NULL;
  if (!buffers) return;
  for (size_t i = 0; i < executor->inputs.count; i++) buffers[i] = (Val){s, executor->inputs.items[i].gradient};
  const bool *endangered = find_overlaps(s, heads, num_heads, buffers, (int)executor->inputs.count);
  for (int i = 0; endangered && i < num_heads; i++)
    if (endangered[i]) heads[i] = converted_copy(heads[i], dtype_of(heads[i]));
}

static void store_gradient(Scope *s, const Binding *input, Val gradient) {
  Val buffer = {s, input->gradient};
  if (present(gradient))
    (input->request == GRAD_ADD ? add_in_place : copy_values)(buffer, gradient);
  else if (input->request != GRAD_ADD)
    fill_values(buffer, 0);
}

void executor_backward(Scope *s, Executor *executor, const Val *head_grads, int num_heads, bool callback_training) {
  Arrays arrays = arrays_of(s, executor);
  Val *heads = ZEROED_SCRATCH(s, Val, executor->outputs.count),
      *gradients = ZEROED_SCRATCH(s, Val, executor->inputs.count);
  if (!REQUIRE(s, (size_t)num_heads <= executor->outputs.count,
               "head_grads: expected at most %zu, one for each output, got %d", executor->outputs.count, num_heads))
    return;
  const SymbolGraph *graph = executor->cache->graph;
  for (int i = 0; i < num_heads; i++)
    if (present(head_grads[i]) && !is_unset(head_grads[i]) &&
        has_gradient(graph_producer(graph, graph->heads.items[i])))
      heads[i] = checked_head(densified(head_grads[i]), arrays.out[i], i);
  copy_endangered_heads(s, executor, heads, num_heads);
  if (s->failed || !executor->wants_gradients) return;
  if (!shared_get(s, &executor->latest)) executor_forward(s, executor, callback_training);
  const Latest *latest = shared_get(s, &executor->latest);
  if (!REQUIRE(s, latest, "expected a finished forward pass, but another thread is running one") || s->failed) return;
  s->mode.training = callback_training;
  if (latest->tape.count > 0)
    backward_by_tape(s, executor, arrays, latest, heads, gradients);
  else
    backward_by_plan(s, executor, arrays, latest, heads, gradients);
  for (size_t i = 0; i < executor->inputs.count && !s->failed; i++)
    if (arrays.wanted[i]) store_gradient(s, &executor->inputs.items[i], gradients[i]);
}

const Plan *executor_plan(Scope *s, const Executor *executor) {
  Arrays arrays = arrays_of(s, executor);
  s->mode.training = executor->wants_gradients;
  Signature signature = {arrays.in, executor->wants_gradients ? arrays.wanted : NULL, NULL};
  return executor->has_plans ? find_plan(s, executor->cache, &signature, false) : NULL;
}
