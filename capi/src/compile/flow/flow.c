#include "compile/flow/flow.h"

#include "base/text.h"
#include "dispatch/node.h"
#include "ops/array/joining.h"
#include "ops/array/padding.h"
#include "tensor/sparse.h"

const int *routes_of(const Flow *flow, int graph) {
  const int *routes = flow->routes;
  for (int i = 0; i < graph; i++) routes += input_count(flow->graphs->graphs[i]);
  return routes;
}

Val *routed_operands(Scope *s, const Flow *flow, int graph, const Val *operands) {
  int count = input_count(flow->graphs->graphs[graph]);
  const int *routes = routes_of(flow, graph);
  Val *in = SCRATCH(s, Val, count);
  for (int i = 0; in && i < count; i++) in[i] = operands[routes[i]];
  return in;
}

Shape row_shape(const Flow *flow, Shape sequence) {
  shape_remove(&sequence, 0);
  return sequence.ndim == 0 && flow->classic_rows ? SHAPE(1) : sequence;
}

Val *as_a_step_sees(Scope *s, const Flow *flow, const Val *operands) {
  Val *seen = SCRATCH(s, Val, flow->num_operands);
  for (int i = 0; seen && i < flow->num_operands; i++) seen[i] = operands[i];
  for (int i = 0; seen && i < flow->num_sequences; i++) {
    Val x = operands[flow->sequences[i]];
    Shape shape = row_shape(flow, *shape_of(x));
    seen[flow->sequences[i]] = new_placeholder(s, &shape, dtype_of(x));
  }
  return s->failed ? NULL : seen;
}

const int *position_range(Scope *s, int first, int count) {
  int *positions = SCRATCH(s, int, count);
  for (int i = 0; positions && i < count; i++) positions[i] = first + i;
  return positions;
}

const int *checked_positions(Scope *s, const char *name, Numbers list, int limit) {
  int *positions = SCRATCH(s, int, list.count);
  for (int64_t i = 0; positions && i < list.count; i++) {
    if (!REQUIRE(s, list.items[i] >= 0 && list.items[i] < limit, "%s: expected positions from 0 to %d, got %s", name,
                 limit - 1, number_text(list.items[i]).text))
      return NULL;
    positions[i] = (int)list.items[i];
  }
  return positions;
}

bool check_flow(Scope *s, const Flow *flow) {
  if (s->failed) return false;
  SymbolGraph *const *graphs = flow->graphs->graphs;
  int outputs = flow_output_count(flow);
  if (has_test(flow) &&
      !REQUIRE(s, head_count(graphs[0]) == 1, "the condition: expected one array, got %d", head_count(graphs[0])))
    return false;
  if (is_branch(flow))
    return REQUIRE(s, head_count(graphs[1]) == outputs,
                   "the branches: expected as many arrays from each, got %d and %d", head_count(graphs[1]), outputs) &&
           REQUIRE(s, flow->num_carries + flow->num_sequences == 0, "expected no carries or sequences in a branch");
  bool has_rows = flow->num_sequences > 0 || outputs > flow->num_carries;
  return REQUIRE(s, outputs >= flow->num_carries, "body: expected an array for each of the %d carries, got %d",
                 flow->num_carries, outputs) &&
         REQUIRE(s, !(has_test(flow) && flow->reverse), "reverse: expected False for a loop with a condition") &&
         REQUIRE(s, flow->steps == NONE ? has_test(flow) && !has_rows : flow->steps >= 0,
                 "length: expected a number of steps, 0 or more") &&
         REQUIRE(s, !has_rows || flow->steps <= MAX_STACKED_STEPS,
                 "length: expected at most %d steps for a loop that reads or stacks rows, got %lld", MAX_STACKED_STEPS,
                 (long long)flow->steps);
}

bool check_sequences(Scope *s, const Flow *flow, const Val *operands) {
  for (int i = 0; i < flow->num_sequences && !s->failed; i++) {
    Val x = operands[flow->sequences[i]];
    if (ndim_of(x) == 0 || dim_of(x, 0) != flow->steps)
      fail_as(s, "ValueError", "xs: array %d: expected a first axis of length %lld, got shape %s", i,
              (long long)flow->steps, shape_text(shape_of(x)).text);
  }
  return !s->failed;
}

bool check_test(Val verdict) {
  return REQUIRE(verdict.scope, size_of(verdict) == 1, "the condition: expected one element, got shape %s",
                 shape_text(shape_of(verdict)).text);
}

bool check_carry(int position, Val before, Val after) {
  Scope *s = before.scope;
  return REQUIRE(
      s, shape_equal(shape_of(before), shape_of(after)) && (dtype_of(before) == dtype_of(after) || s->mode.shapes_only),
      "carry: array %d: expected the body to return %s %s, as it was given, got %s %s", position,
      dtype_name(dtype_of(before)), shape_text(shape_of(before)).text, dtype_name(dtype_of(after)),
      shape_text(shape_of(after)).text);
}

CachedOp *compiled_subgraph(Scope *s, Subgraphs *subgraphs, int graph) {
  CachedOp *op = shared_get(s, &subgraphs->compiled[graph]);
  if (!op && (op = new_cached_op(s, graph_outputs(s, subgraphs->graphs[graph]))))
    shared_set(&subgraphs->compiled[graph], op);
  return op;
}

void call_subgraph(Scope *s, Subgraphs *subgraphs, int graph, const Val *in, Val *out) {
  const SymbolGraph *source = subgraphs->graphs[graph];
  CachedOp *op = compiled_subgraph(s, subgraphs, graph);
  if (!s->failed) call_cached_op(s, op, in, input_count(source), NULL, out);
  for (int i = 0; s->failed && i < head_count(source); i++) out[i] = poison(s);
}

static void call_routed(Scope *s, const Flow *flow, int graph, const Val *operands, Val *out) {
  call_subgraph(s, flow->graphs, graph, routed_operands(s, flow, graph, operands), out);
}

static bool passes_test(Scope *s, const Flow *flow, const Val *operands) {
  size_t mark = scope_mark(s);
  bool recording = s->mode.recording;
  Val verdict = poison(s);
  s->mode.recording = false;
  call_routed(s, flow, 0, operands, &verdict);
  s->mode.recording = recording;
  if (check_test(verdict)) verdict = converted_copy(densified(verdict), FLOAT64);
  bool passes = !s->failed && *(const double *)data_of(verdict) != 0;
  scope_unwind(s, mark);
  return passes;
}

typedef struct {
  Scope *scope;
  const Flow *flow;
  const Val *operands;
  Val *seen;    /* the operands as the present step sees them */
  Val *results; /* of the present step */
  Val *out;     /* the stacked results so far, then the present carries */
  /* If the loop is recorded, the rows of each sequence and then of each stacked result: splitting and stacking them
   * all at once keeps backward linear in the number of steps. Otherwise NULL, and rows are read and written in place.
   */
  Val *rows;
} Loop;

static Val *recorded_rows(const Loop *loop, int array) { return loop->rows + array * loop->flow->steps; }

static Val row_view(Val x, const Shape *shape, int64_t row) { return view_of(x, shape, row * shape_size(shape)); }

static void prepare_step(const Loop *loop, int64_t row) {
  const Flow *flow = loop->flow;
  for (int i = 0; i < flow->num_sequences; i++) {
    Val x = loop->operands[flow->sequences[i]];
    Shape shape = row_shape(flow, *shape_of(x));
    bool is_split = loop->rows && is_tracked(x);
    loop->seen[flow->sequences[i]] = is_split ? Reshape(recorded_rows(loop, i)[row], &shape) : row_view(x, &shape, row);
  }
  for (int i = 0; i < flow->num_carries; i++) loop->seen[flow->carries[i]] = loop->out[stacked_count(flow) + i];
}

static void store_row(Val *stacked, const Flow *flow, int64_t row, Val result) {
  Scope *s = result.scope;
  Shape shape = *shape_of(result);
  shape_insert(s, &shape, 0, flow->steps);
  if (!present(*stacked)) {
    *stacked = new_array(s, &shape, dtype_of(result));
    if (has_test(flow)) fill_values(*stacked, 0);
  }
  if (REQUIRE(s, shape_equal(&shape, shape_of(*stacked)),
              "body: expected results of one shape from every step, got %s in step %lld",
              shape_text(shape_of(result)).text, (long long)row))
    copy_values(row_view(*stacked, shape_of(result), row), result);
}

static void take_results(const Loop *loop, int64_t row) {
  const Flow *flow = loop->flow;
  int stacked = stacked_count(flow);
  for (int i = 0; i < stacked; i++)
    if (loop->rows)
      recorded_rows(loop, flow->num_sequences + i)[row] = loop->results[i];
    else
      store_row(&loop->out[i], flow, row, loop->results[i]);
  for (int i = stacked; i < flow_output_count(flow); i++)
    if (check_carry(i - stacked, loop->out[i], loop->results[i])) loop->out[i] = loop->results[i];
}

/* Returns how many steps ran. */
static int64_t run_steps(const Loop *loop) {
  Scope *s = loop->scope;
  const Flow *flow = loop->flow;
  int outputs = flow_output_count(flow);
  size_t mark = scope_mark(s);
  int64_t done = 0;
  for (; done != flow->steps && !s->failed; done++) {
    int64_t row = flow->reverse ? flow->steps - 1 - done : done;
    size_t step_mark = scope_mark(s);
    prepare_step(loop, row);
    if (has_test(flow) && !passes_test(s, flow, loop->seen)) break;
    call_routed(s, flow, flow->graphs->count - 1, loop->seen, loop->results);
    /* Counters and flags stay off the tape, so that the body is not differentiated by them. */
    for (int i = stacked_count(flow); loop->rows && i < outputs; i++)
      if (!dtype_is_float(dtype_of(loop->results[i]))) loop->results[i] = alias_of(loop->results[i]);
    if (loop->rows) unwind_keeping(s, step_mark, loop->results, outputs);
    take_results(loop, row);
    if (!loop->rows) unwind_keeping(s, mark, loop->out, outputs);
  }
  return done;
}

static Val stack_rows(const Val *rows, int64_t count, int64_t steps) {
  Val stacked = Stack(rows, (int)count, 0);
  Shape before = {.ndim = ndim_of(stacked)}, after = before;
  after.dim[0] = steps - count;
  return Pad(stacked, &before, &after, 0);
}

static void run_loop(Scope *s, const Flow *flow, const Val *operands, Val *out) {
  int stacked = stacked_count(flow), with_rows = flow->num_sequences + stacked;
  Loop loop = {s, flow, operands, .seen = SCRATCH(s, Val, flow->num_operands), .out = out};
  loop.results = SCRATCH(s, Val, flow_output_count(flow));
  if (s->mode.recording && any_tracked(operands, flow->num_operands))
    loop.rows = SCRATCH(s, Val, with_rows ? with_rows * flow->steps : 0);
  if (!check_sequences(s, flow, operands)) return;
  for (int i = 0; i < flow->num_operands; i++) loop.seen[i] = operands[i];
  for (int i = 0; i < stacked; i++) out[i] = NO_VAL;
  for (int i = 0; i < flow->num_carries; i++) out[stacked + i] = operands[flow->carries[i]];
  for (int i = 0; loop.rows && i < flow->num_sequences; i++)
    if (is_tracked(operands[flow->sequences[i]])) Unstack(operands[flow->sequences[i]], 0, recorded_rows(&loop, i));
  int64_t done = run_steps(&loop);
  for (int i = 0; loop.rows && done > 0 && i < stacked && !s->failed; i++)
    out[i] = stack_rows(recorded_rows(&loop, flow->num_sequences + i), done, flow->steps);
}

void run_flow(Scope *s, const Flow *flow, const Val *operands, Val *out) {
  size_t mark = scope_mark(s);
  if (is_branch(flow))
    call_routed(s, flow, passes_test(s, flow, operands) ? 1 : 2, operands, out);
  else
    run_loop(s, flow, operands, out);
  for (int i = 0; s->failed && i < flow_output_count(flow); i++) out[i] = poison(s);
  unwind_keeping(s, mark, out, flow_output_count(flow));
}
