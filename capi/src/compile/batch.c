#include "compile/batch.h"

#include "compile/capture.h"
#include "compile/replay.h"
#include "dispatch/kernel.h"
#include "ops/array/joining.h"
#include "ops/primitive/batching.h"

typedef struct {
  Interpreter interpreter;
  int64_t size;
  /* Per value of the graph. */
  bool *is_batched;
  const int64_t **first_one; /* see Batch.in_first_one */
} Batcher;

Val item_like(Val x, bool is_batched) {
  Shape shape = *shape_of(x);
  if (is_batched) shape_remove(&shape, 0);
  Val item = new_placeholder(x.scope, &shape, dtype_of(x));
  if (!x.scope->failed) item.t->device = x.t->device;
  return item;
}

/* An operator with neither a kernel nor a view is known only by what it does. A trace of it, which is thrown away,
 * tells the shapes. */
static void trace_item(const Call *item) {
  Scope *s = item->scope;
  Val *stand_ins = SCRATCH(s, Val, item->num_in);
  if (!begin_capture(s, item->in, item->num_in, stand_ins)) return;
  apply_all(s, item->op, item->attrs, stand_ins, item->num_in, item->out);
  leave_capture(&s->mode);
}

/* Checks the call as the operator would, and sets its outputs to placeholders. */
static void describe_outputs(const Call *item) {
  Scope *s = item->scope;
  if (!item->op->shape) {
    trace_item(item);
    return;
  }
  Shape *shapes = SCRATCH(s, Shape, item->num_out);
  DType dtype = common_dtype(item);
  if (!s->failed) item->op->shape(item, shapes);
  for (int k = 0; k < item->num_out && !s->failed; k++)
    item->out[k] = new_placeholder(s, &shapes[k], output_dtype(item->op, item->attrs, dtype, k));
}

static void batch_through_body(const Batch *b, bool is_recorded) {
  Scope *s = b->scope;
  Val *stand_ins = SCRATCH(s, Val, b->num_in);
  Trace *trace = begin_capture(s, b->item_in, b->num_in, stand_ins);
  if (!trace) return;
  trace->keeps_ties = is_recorded;
  for (int i = 0; i < b->num_in; i++) stand_ins[i].t->node->tracked = is_tracked(b->in[i]);
  bool recording = s->mode.recording;
  s->mode.recording = is_recorded;
  for (int k = 0; k < b->num_out; k++) b->out[k] = poison(s);
  b->op->body(&(Call){s, b->op, b->attrs, stand_ins, b->num_in, b->num_out, .out = b->out});
  CapturedGraph body = captured_graph(s, b->out, b->num_out);
  s->mode.recording = recording;
  leave_capture(&s->mode);
  const Val *in = captured_inputs(s, &body, b->in);
  bool *in_batched = SCRATCH(s, bool, body.num_inputs);
  if (s->failed) return;
  for (int i = 0; i < body.num_inputs; i++)
    in_batched[i] = body.arguments[i] != NOT_FOUND && b->in_batched[body.arguments[i]];
  batch_graph(s, body.graph, b->size, in, in_batched, b->out, b->out_batched);
}

static void batch_item_by_item(const Batch *b) {
  Scope *s = b->scope;
  int64_t size = b->size;
  if (!REQUIRE(s, size <= MAX_OPERANDS, "vmap runs this operator on one item at a time, for at most %d items; got %lld",
               MAX_OPERANDS, (long long)size))
    return;
  /* Each has a row of items per input or output. */
  Val *items = SCRATCH(s, Val, size * b->num_in), *results = SCRATCH(s, Val, size * b->num_out);
  Val *in = SCRATCH(s, Val, b->num_in);
  for (int i = 0; i < b->num_in && !s->failed; i++)
    if (b->in_batched[i]) Unstack(b->in[i], 0, items + i * size);
  for (int64_t item = 0; item < size && !s->failed; item++) {
    for (int i = 0; i < b->num_in; i++) in[i] = b->in_batched[i] ? items[i * size + item] : b->in[i];
    apply_all(s, b->op, b->attrs, in, b->num_in, b->out);
    for (int k = 0; k < b->num_out; k++) results[k * size + item] = b->out[k];
  }
  for (int k = 0; k < b->num_out && !s->failed; k++) b->out[k] = Stack(results + k * size, (int)size, 0);
}

static void batch_no_items(const Batch *b) {
  for (int k = 0; k < b->num_out; k++) {
    Shape shape = stacked_shape(b->scope, 0, shape_of(b->item_out[k]));
    b->out[k] = literal(b->scope, &shape, dtype_of(b->item_out[k]), 0);
  }
}

static void apply_rule(const Batch *b) {
  const Op *op = b->op;
  bool is_recorded = b->scope->mode.recording && any_tracked(b->in, b->num_in);
  if (op->batch ? op->batch(b) : op->element && batch_elementwise(b)) return;
  /* A body that has a gradient rule gives the values alone. */
  if (op->body && !(op->vjp && is_recorded))
    batch_through_body(b, is_recorded);
  else
    batch_item_by_item(b);
}

/* An input that gets no gradient, such as one that only lends its shape, is still behind the outputs of a plain call:
 * asking for its gradient gives zeros and not an error. A rule may have left it out. */
static void keep_inputs_behind(const Batch *b) {
  const Op *op = b->op;
  for (int i = 0; b->scope->mode.recording && i < b->num_in; i++) {
    bool is_passed_on = b->size > 0 && (op->vjp || op->body) && !has_position(op->gradient.never_for, i);
    for (int k = 0; !is_passed_on && is_tracked(b->in[i]) && k < b->num_out; k++) b->out[k] = Tie(b->out[k], b->in[i]);
  }
}

static bool may_draw(const Op *op) {
  return op->effects.random || (!op->kernel && !op->view && (op->batch || !op->vjp));
}

static void batch_node(const Interpreter *self, const GraphNode *node, const Call *c) {
  Scope *s = c->scope;
  const Batcher *batcher = (const Batcher *)self;
  bool *in_batched = SCRATCH(s, bool, c->num_in), *out_batched = batcher->is_batched + node->first_out;
  Val *items = SCRATCH(s, Val, c->num_in + c->num_out);
  const int64_t **in_first_one = SCRATCH(s, const int64_t *, c->num_in);
  if (s->failed) return;
  s->subject = c->op->name;
  for (int i = 0; i < c->num_in; i++) {
    in_batched[i] = batcher->is_batched[node->in[i]];
    in_first_one[i] = batcher->first_one[node->in[i]];
  }
  if (c->op->view == whole_view) batcher->first_one[node->first_out] = in_first_one[0];
  if (c->op == &op_detach) { /* applied as an operator, it would be recorded */
    c->out[0] = Detach(c->in[0]);
    out_batched[0] = in_batched[0];
    return;
  }
  if (!memchr(in_batched, true, (size_t)c->num_in) && !may_draw(c->op)) {
    apply_all(s, c->op, c->attrs, c->in, c->num_in, c->out);
    return;
  }
  Batch b = {s,          c->op, c->attrs,          batcher->size, c->in,       in_batched,  c->num_in,
             c->num_out, items, items + c->num_in, c->out,        out_batched, in_first_one};
  for (int i = 0; i < c->num_in; i++) items[i] = item_like(c->in[i], in_batched[i]);
  describe_outputs(&(Call){s, c->op, c->attrs, items, c->num_in, c->num_out, .out = items + c->num_in});
  if (s->failed) return;
  memset(out_batched, true, (size_t)c->num_out);
  (b.size > 0 ? apply_rule : batch_no_items)(&b);
  for (int k = 0; k < c->num_out && !s->failed; k++) {
    const Shape *item = shape_of(b.item_out[k]);
    Shape shape = out_batched[k] ? stacked_shape(s, b.size, item) : *item;
    c->out[k] = Reshape(c->out[k], &shape);
  }
  keep_inputs_behind(&b);
}

void batch_graph_on_identity(Scope *s, const SymbolGraph *graph, int64_t size, const int64_t *first_one, const Val *in,
                             const bool *in_batched, Val *out, bool *out_batched) {
  Val *items = SCRATCH(s, Val, input_count(graph));
  Batcher batcher = {{batch_node, items},
                     size,
                     ZEROED_SCRATCH(s, bool, graph->producers.count),
                     ZEROED_SCRATCH(s, const int64_t *, graph->producers.count)};
  for (int i = 0; i < input_count(graph) && !s->failed; i++) {
    items[i] = item_like(in[i], in_batched[i]);
    batcher.is_batched[input_node(graph, i)->first_out] = in_batched[i];
    batcher.first_one[input_node(graph, i)->first_out] = in_batched[i] ? first_one : NULL;
  }
  interpret(s, graph, in, out, &batcher.interpreter);
  for (int k = 0; k < head_count(graph); k++) out_batched[k] = !s->failed && batcher.is_batched[graph->heads.items[k]];
}

void batch_graph(Scope *s, const SymbolGraph *graph, int64_t size, const Val *in, const bool *in_batched, Val *out,
                 bool *out_batched) {
  batch_graph_on_identity(s, graph, size, NULL, in, in_batched, out, out_batched);
}
