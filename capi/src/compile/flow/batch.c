/* A flow under vmap. If all items take the same path, the flow runs once on batched graphs. Otherwise an outer loop
 * runs it for one item at a time, so that an item never computes, fails or draws in a step that it does not take. */
#include "compile/batch.h"

#include "compile/capture.h"
#include "compile/flow/functions.h"
#include "compile/flow/node.h"
#include "ops/array/transpose.h"
#include "ops/primitive/batching.h"
#include "ops/primitive/broadcast.h"

typedef struct {
  Segment segment;
  const Batch *batch;
  const FlowNode *node;
  /* For run_batched(). */
  int graph;
  const bool *is_batched; /* per operand */
  bool *gives_batched;    /* per head: forced if it is true before, and found out if not */
  bool draws;
} Rewrite;

/* A derivative's kernel differentiates the new graphs, so they must allow that even if this call is not recorded. */
static bool start_recording(Scope *s) {
  bool recording = s->mode.recording;
  s->mode.recording = true;
  return recording;
}

static Val *run_item(Segment *self, Scope *s, const Val *rows, int num_rows UNUSED, int *num_out) {
  const Rewrite *r = (const Rewrite *)self;
  const Batch *b = r->batch;
  Val *in = SCRATCH(s, Val, b->num_in), *out = SCRATCH(s, Val, b->num_out);
  for (int i = 0; in && i < b->num_in; i++) in[i] = b->in_batched[i] ? *rows++ : b->in[i];
  bool recording = start_recording(s);
  apply_flow_node(s, r->node, in, b->item_out, out);
  s->mode.recording = recording;
  *num_out = s->failed ? 0 : b->num_out;
  return out;
}

static void loop_over_items(const Batch *b, const FlowNode *node) {
  Val *stacks = SCRATCH(b->scope, Val, b->num_in);
  if (!stacks) return;
  Scan request = {stacks, .steps = b->size};
  for (int i = 0; i < b->num_in; i++)
    if (b->in_batched[i]) stacks[request.num_sequences++] = b->in[i];
  int count;
  const Val *out = scan(b->scope, &(Rewrite){{.run = run_item}, b, .node = node}.segment, &request, &count);
  for (int i = 0; i < count; i++) b->out[i] = out[i];
}

static Val *run_batched(Segment *self, Scope *s, const Val *seen, int num_seen UNUSED, int *num_out) {
  Rewrite *r = (Rewrite *)self;
  const Flow *flow = &r->node->flow;
  const SymbolGraph *graph = flow->graphs->graphs[r->graph];
  const Val *items = as_a_step_sees(s, flow, r->batch->item_in);
  const int *routes = routes_of(flow, r->graph);
  Val *in = routed_operands(s, flow, r->graph, seen), *out = SCRATCH(s, Val, head_count(graph));
  bool *in_batched = SCRATCH(s, bool, input_count(graph)), *out_batched = SCRATCH(s, bool, head_count(graph));
  *num_out = 0;
  if (s->failed) return NULL;
  bool recording = start_recording(s);
  for (int i = 0; i < input_count(graph); i++) {
    in_batched[i] = r->is_batched[routes[i]];
    Shape shape = in_batched[i] ? stacked_shape(s, r->batch->size, shape_of(items[routes[i]])) : *shape_of(in[i]);
    in[i] = Reshape(in[i], &shape);
  }
  batch_graph(s, graph, r->batch->size, in, in_batched, out, out_batched);
  for (int k = 0; k < head_count(graph) && !s->failed; k++) {
    Shape shape = stacked_shape(s, r->batch->size, shape_of(out[k]));
    if (r->gives_batched[k] && !out_batched[k]) out[k] = BroadcastTo(out[k], &shape);
    r->gives_batched[k] |= out_batched[k];
  }
  s->mode.recording = recording;
  r->draws |= trace_draws(s);
  if (!s->failed) *num_out = head_count(graph);
  return out;
}

/* Per input and per output of one level: whether its first axis counts the steps, which puts the items second. */
typedef struct {
  bool *in, *out;
} HasSteps;

static HasSteps find_steps(Scope *s, const FlowNode *node) {
  HasSteps found = {.in = ZEROED_SCRATCH(s, bool, node->levels[node->top].num_in)};
  found.out = ZEROED_SCRATCH(s, bool, node->levels[0].num_out);
  if (s->failed) return found;
  for (int i = 0; i < node->flow.num_sequences; i++) found.in[node->flow.sequences[i]] = true;
  for (int i = 0; i < stacked_count(&node->flow); i++) found.out[i] = true;
  for (const Level *level = node->levels + 1; level <= node->levels + node->top && !s->failed; level++) {
    for (int i = 0, next = level[-1].num_in; i < level[-1].num_out; i++)
      if (level->has_head[i]) found.in[next++] = found.out[i];
    found.out = SCRATCH(s, bool, level->num_out);
    for (int i = 0, next = 0; found.out && i < level[-1].num_in; i++)
      if (level->wanted[i]) found.out[next++] = found.in[i];
  }
  return found;
}

static Val *lay_out_inputs(const Batch *b, const bool *is_batched, const bool *has_steps) {
  Val *in = SCRATCH(b->scope, Val, b->num_in);
  for (int i = 0; in && i < b->num_in; i++)
    in[i] = !is_batched[i] ? b->in[i] : has_steps[i] ? SwapAxes(Stacked(b, i), 0, 1) : Stacked(b, i);
  return in;
}

/* Batches each graph for the present flags. False if the items would not take one path with one set of operands. */
static bool batch_graphs(Rewrite *r, const Val *in, bool *gives_batched, Flow *batched) {
  Scope *s = r->batch->scope;
  const Flow *flow = &r->node->flow;
  const Val *seen = as_a_step_sees(s, flow, in);
  CapturedGraph captured[MAX_SUBGRAPHS];
  Symbol *symbols[MAX_SUBGRAPHS];
  bool items_differ = false;
  int inputs = 0;
  for (int k = 0; k < flow->graphs->count && !s->failed; k++) {
    r->graph = k;
    r->gives_batched = k == 0 && has_test(flow) ? &items_differ : gives_batched;
    captured[k] = capture_segment(s, &r->segment, seen, flow->num_operands, NULL);
    if (items_differ || r->draws) return false;
    symbols[k] = captured[k].symbol;
    inputs += captured[k].num_inputs;
  }
  int *routes = SCRATCH(s, int, inputs);
  batched->routes = routes;
  for (int k = 0; routes && k < flow->graphs->count; k++)
    for (int i = 0; i < captured[k].num_inputs; i++)
      if ((*routes++ = captured[k].arguments[i]) == NOT_FOUND) return false;
  return routes && (batched->graphs = new_subgraphs(s, symbols, flow->graphs->count));
}

/* A carry is batched from the start if any step makes it so. Returns how many flags are set. */
static int spread_to_carries(const Flow *flow, bool *is_batched, bool *gives_batched) {
  bool *of_carries = gives_batched + stacked_count(flow);
  for (int i = 0; i < flow->num_carries; i++) of_carries[i] = is_batched[flow->carries[i]] |= of_carries[i];
  return count_true(gives_batched, flow_output_count(flow));
}

/* Each item needs a gradient of its own, so whatever gets or gives one is batched. */
static void batch_derivatives(const FlowNode *node, bool *is_batched, bool *gives_batched) {
  for (const Level *level = node->levels + 1; level <= node->levels + node->top; level++)
    for (int i = 0; i < level->num_in; i++) is_batched[i] |= i >= level[-1].num_in || level->wanted[i];
  for (int i = 0; node->top > 0 && i < node->levels[0].num_out; i++) gives_batched[i] = node->levels[1].has_head[i];
}

static bool batch_all_at_once(const Batch *b, const FlowNode *node) {
  Scope *s = b->scope;
  const Flow *flow = &node->flow;
  HasSteps has_steps = find_steps(s, node);
  bool *is_batched = SCRATCH(s, bool, b->num_in), *gives_batched = ZEROED_SCRATCH(s, bool, node->levels[0].num_out);
  Val *in = NULL, *like = SCRATCH(s, Val, b->num_out);
  if (s->failed) return false;
  memcpy(is_batched, b->in_batched, (size_t)b->num_in);
  batch_derivatives(node, is_batched, gives_batched);
  FlowNode batched = *node;
  Rewrite rewrite = {{.run = run_batched}, b, node, .is_batched = is_batched};
  for (int before = -1, now; (now = spread_to_carries(flow, is_batched, gives_batched)) != before; before = now) {
    in = lay_out_inputs(b, is_batched, has_steps.in);
    if (!in || !batch_graphs(&rewrite, in, gives_batched, &batched.flow)) return false;
  }
  for (int i = 0; i < b->num_out; i++) {
    Shape shape = *shape_of(b->item_out[i]);
    b->out_batched[i] = node->top > 0 || gives_batched[i];
    if (b->out_batched[i]) shape_insert(s, &shape, has_steps.out[i], b->size);
    like[i] = new_placeholder(s, &shape, dtype_of(b->item_out[i]));
  }
  apply_flow_node(s, &batched, in, like, b->out);
  for (int i = 0; i < b->num_out && !s->failed; i++)
    if (b->out_batched[i] && has_steps.out[i]) b->out[i] = SwapAxes(b->out[i], 0, 1);
  return true;
}

void batch_flow_node(const Batch *b, const FlowNode *node) {
  bool has_states = node->levels[0].num_out > flow_output_count(&node->flow);
  if (has_states || !batch_all_at_once(b, node)) loop_over_items(b, node);
}
