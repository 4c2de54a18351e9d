#include "compile/flow/functions.h"

#include "compile/capture.h"
#include "compile/flow/flow.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/elementwise/comparison.h"

/* One graph of a flow: a function, and which of the flow's first operands it takes. */
typedef struct {
  Segment *function;
  int first, count;
} Part;

/* An array that several graphs close over is one operand, so that it has one last value if they overwrite it. */
static int operand_for(Scope *s, Flow *flow, Val *operands, PointerMap *known, Val closed_over) {
  int64_t position = pointer_map_get(known, closed_over.t);
  if (position != NOT_FOUND) return (int)position;
  pointer_map_put(s, known, closed_over.t, flow->num_operands);
  operands[flow->num_operands] = closed_over;
  return flow->num_operands++;
}

/* Gives the flow its graphs and routes. Returns its operands: the arguments, then what the functions closed over. */
static Val *capture_parts(Scope *s, Flow *flow, const Part *parts, int count, const Val *arguments) {
  Val *seen = as_a_step_sees(s, flow, arguments);
  for (int i = 0; i < flow->num_sequences && !s->failed; i++) /* see check_gradients_are_whole() */
    seen[flow->sequences[i]] = with_history_of(seen[flow->sequences[i]], arguments[flow->sequences[i]]);
  CapturedGraph captured[MAX_SUBGRAPHS];
  Symbol *symbols[MAX_SUBGRAPHS];
  int inputs = 0;
  for (int k = 0; k < count && !s->failed; k++) {
    captured[k] = capture_segment(s, parts[k].function, seen + parts[k].first, parts[k].count, NULL);
    symbols[k] = captured[k].symbol;
    inputs += captured[k].num_inputs;
  }
  Val *operands = SCRATCH(s, Val, flow->num_operands + inputs);
  int *routes = SCRATCH(s, int, inputs);
  if (s->failed || !(flow->graphs = new_subgraphs(s, symbols, count))) return NULL;
  flow->routes = routes;
  for (int i = 0; i < flow->num_operands; i++) operands[i] = arguments[i];
  PointerMap known = {0};
  for (int k = 0; k < count; k++)
    for (int i = 0; i < captured[k].num_inputs; i++)
      *routes++ = captured[k].arguments[i] == NOT_FOUND
                      ? operand_for(s, flow, operands, &known, captured[k].closed_over[i])
                      : parts[k].first + captured[k].arguments[i];
  pointer_map_free(&known);
  return s->failed ? NULL : operands;
}

/* The first `count` of `total` values go to the end. */
static Val *rotated(Scope *s, const Val *values, int count, int total) {
  Val *result = SCRATCH(s, Val, total);
  for (int i = 0; result && i < total; i++) result[i] = values[(i + count) % total];
  return result;
}

static Val *apply_parts(Scope *s, Flow *flow, const Part *parts, int count, const Val *arguments, int *num_out) {
  *num_out = 0;
  flow->carries = position_range(s, 0, flow->num_carries);
  flow->sequences = position_range(s, flow->num_carries, flow->num_sequences);
  const Val *operands = check_sequences(s, flow, arguments) ? capture_parts(s, flow, parts, count, arguments) : NULL;
  Val *out = operands ? SCRATCH(s, Val, flow_output_count(flow)) : NULL;
  if (!out) return NULL;
  ControlFlow(s, flow, operands, out);
  out = rotated(s, out, stacked_count(flow), flow_output_count(flow));
  if (out) *num_out = flow_output_count(flow);
  return out;
}

/* A function of the library's own around a client's. It lives on the stack, for the length of one call. */
typedef struct {
  Segment segment;
  Segment *inner;
  int num_carries;
  bool may_stack;
} Body;

/* A flow's body gives the carries last. */
static Val *run_body(Segment *self, Scope *s, const Val *in, int num_in, int *num_out) {
  const Body *body = (const Body *)self;
  int count;
  const Val *results = body->inner->run(body->inner, s, in, num_in, &count);
  bool fits = REQUIRE(s, count == body->num_carries || (body->may_stack && count > body->num_carries),
                      "carry: expected the body to return its %d arrays, got %d", body->num_carries, count);
  Val *out = fits ? rotated(s, results, body->num_carries, count) : NULL;
  *num_out = out ? count : 0;
  return out;
}

Val *scan(Scope *s, Segment *body, const Scan *request, int *num_out) {
  Flow flow = {.num_operands = request->num_carries + request->num_sequences,
               .num_carries = request->num_carries,
               .num_sequences = request->num_sequences,
               .steps = request->steps,
               .reverse = request->reverse,
               .classic_rows = request->classic_rows};
  if (flow.steps == NONE && REQUIRE(s, flow.num_sequences > 0, "length: expected a number, since there are no xs"))
    flow.steps = dim_of(request->in[flow.num_carries], 0);
  Body step = {{.run = run_body}, body, flow.num_carries, true};
  return apply_parts(s, &flow, &(Part){&step.segment, 0, flow.num_operands}, 1, request->in, num_out);
}

Val *while_loop(Scope *s, Segment *test, Segment *body, const Val *carries, int count, int *num_out) {
  Flow flow = {.num_operands = count, .num_carries = count, .steps = NONE};
  Body step = {{.run = run_body}, body, count, false};
  return apply_parts(s, &flow, (Part[]){{test, 0, count}, {&step.segment, 0, count}}, 2, carries, num_out);
}

static Val *one_result(Val result, int *num_out) {
  Val *out = SCRATCH(result.scope, Val, 1);
  if (out) *out = result;
  *num_out = out != NULL;
  return out;
}

static Val *run_identity(Segment *self UNUSED, Scope *s UNUSED, const Val *in, int num_in UNUSED, int *num_out) {
  return one_result(in[0], num_out);
}

static Val *run_less(Segment *self UNUSED, Scope *s UNUSED, const Val *in, int num_in UNUSED, int *num_out) {
  return one_result(Less(in[0], in[1]), num_out);
}

/* The counter is the last carry, so that messages number the others as the client does. */
static Val *run_counted(Segment *self, Scope *s, const Val *in, int num_in, int *num_out) {
  Val *out = SCRATCH(s, Val, num_in), *counter_first = rotated(s, in, num_in - 1, num_in);
  const Val *carries = s->failed ? NULL : run_body(self, s, counter_first, num_in, num_out);
  *num_out = carries ? num_in : 0;
  if (!carries) return NULL;
  for (int i = 0; i < num_in - 1; i++) out[i] = carries[i];
  out[num_in - 1] = AddScalar(in[num_in - 1], 1);
  return out;
}

Val *counted_loop(Segment *body, Val first, Val end, int64_t steps, const Val *carries, int count, int *num_out) {
  Scope *s = first.scope;
  Val *arguments = SCRATCH(s, Val, count + 2);
  *num_out = 0;
  if (!arguments) return NULL;
  for (int i = 0; i < count; i++) arguments[i] = carries[i];
  arguments[count] = first;
  arguments[count + 1] = end;
  bool has_end = present(end);
  Flow flow = {.num_operands = count + 1 + has_end, .num_carries = count + 1, .steps = has_end ? NONE : steps};
  Body step = {{.run = run_counted}, body, count, false};
  Part parts[] = {{&(Segment){.run = run_less}, count, 2}, {&step.segment, 0, count + 1}};
  Val *out = apply_parts(s, &flow, parts + !has_end, 1 + has_end, arguments, num_out);
  if (out) --*num_out;
  return out;
}

Val *branch(Val condition, Segment *if_true, Segment *if_false, const Val *operands, int count, int *num_out) {
  Scope *s = condition.scope;
  Val *arguments = SCRATCH(s, Val, count + 1);
  *num_out = 0;
  if (!arguments) return NULL;
  arguments[0] = condition;
  for (int i = 0; i < count; i++) arguments[i + 1] = operands[i];
  Part parts[] = {{&(Segment){.run = run_identity}, 0, 1}, {if_true, 1, count}, {if_false, 1, count}};
  return apply_parts(s, &(Flow){.num_operands = count + 1}, parts, COUNT_OF(parts), arguments, num_out);
}
