#include "compile/flow/node.h"

#include "autograd/backward.h"
#include "base/text.h"
#include "compile/flow/reach.h"
#include "compile/flow/schedule.h"
#include "dispatch/batch.h"
#include "dispatch/random_stream.h"
#include "dispatch/registry.h"
#include "ops/primitive/copy.h"

typedef struct {
  Subgraphs *graphs;
  int64_t operands, steps;
  Numbers routes, carries, sequences, levels, dtypes, shapes;
  bool reverse, classic_rows;
} FlowAttrs;

static GRAPH_ATTRS(flow_attrs, FlowAttrs, MAX_SUBGRAPHS,
                   ATTR(FlowAttrs, operands, INT, REQUIRED, "How many inputs precede the key."),
                   ATTR(FlowAttrs, routes, NUMBERS, "()", "For each input of each graph, the operand that feeds it."),
                   ATTR(FlowAttrs, carries, NUMBERS, "()", "The operands that each step replaces."),
                   ATTR(FlowAttrs, sequences, NUMBERS, "()", "The operands of which each step sees one row."),
                   ATTR(FlowAttrs, steps, OPTIONAL_INT, "None", "The most steps to take."),
                   ATTR(FlowAttrs, reverse, BOOL, "False", "Go from the last row to the first."),
                   ATTR(FlowAttrs, classic_rows, BOOL, "False", "A row of a vector has shape (1,)."),
                   ATTR(FlowAttrs, levels, NUMBERS, "()",
                        "For each derivative, 1 or 0 for each input and output that it involves."),
                   ATTR(FlowAttrs, dtypes, NUMBERS, REQUIRED, "The code of each output's dtype."),
                   ATTR(FlowAttrs, shapes, NUMBERS, REQUIRED, "The rank and then the sizes of each output."));

FlowNode flow_node(Scope *s, const Flow *flow) {
  FlowNode node = {.flow = *flow};
  if (!check_flow(s, flow)) return node;
  node.is_state = inputs_overwritten_by(s, flow->graphs, flow->routes, flow->num_operands);
  int states = node.is_state ? count_true(node.is_state, flow->num_operands) : 0;
  node.levels[0] = (Level){.num_in = flow->num_operands + 1, .num_out = flow_output_count(flow) + states};
  return node;
}

static void add_level(Scope *s, FlowNode *node, const bool *wanted, const bool *has_head) {
  if (!REQUIRE(s, node->top + 1 < MAX_FLOW_LEVELS,
               "expected a derivative of a loop or a branch of order %d at most, got a higher one",
               MAX_FLOW_LEVELS - 1))
    return;
  Level below = node->levels[node->top];
  node->levels[++node->top] =
      (Level){below.num_in + count_true(has_head, below.num_out), count_true(wanted, below.num_in), wanted, has_head};
}

static void read_levels(Scope *s, FlowNode *node, Numbers list) {
  bool *flags = SCRATCH(s, bool, list.count);
  for (int64_t i = 0; flags && i < list.count; i++) flags[i] = list.items[i] != 0;
  for (int64_t at = 0; at < list.count && !s->failed;) {
    Level below = node->levels[node->top];
    if (REQUIRE(s, at + below.num_in + below.num_out <= list.count, "levels: expected whole levels, got part of one"))
      add_level(s, node, flags + at, flags + at + below.num_in);
    at += below.num_in + below.num_out;
  }
}

/* The attributes may come from a file, so this trusts none of them. */
FlowNode read_flow_node(Scope *s, const void *attrs, int num_in, int num_out) {
  const FlowAttrs *a = attrs;
  if (!REQUIRE(s, a->graphs && a->routes.count == subgraph_input_count(a->graphs),
               "expected subgraphs, and a route for each of their inputs") ||
      !REQUIRE(s, a->operands >= 0 && a->operands < num_in, "operands: expected 0 to %d, got %lld", num_in - 1,
               (long long)a->operands))
    return (FlowNode){0};
  Flow flow = {a->graphs,         (int)a->operands,      (int)a->carries.count,          (int)a->sequences.count,
               .steps = a->steps, .reverse = a->reverse, .classic_rows = a->classic_rows};
  flow.routes = checked_positions(s, "routes", a->routes, flow.num_operands);
  flow.carries = checked_positions(s, "carries", a->carries, flow.num_operands);
  flow.sequences = checked_positions(s, "sequences", a->sequences, flow.num_operands);
  FlowNode node = flow_node(s, &flow);
  read_levels(s, &node, a->levels);
  Level top = node.levels[node.top];
  if (top.num_in != num_in || top.num_out != num_out)
    fail(s, "expected %d inputs and %d outputs, got %d and %d", top.num_in, top.num_out, num_in, num_out);
  return node;
}

bool is_flow_below(const void *base, const void *derivative) {
  FlowAttrs stripped = *(const FlowAttrs *)derivative;
  const FlowAttrs *a = base;
  stripped.levels = (Numbers){0};
  stripped.dtypes = a->dtypes;
  stripped.shapes = a->shapes;
  return ((const FlowAttrs *)derivative)->levels.count > 0 && attrs_equal(&flow_attrs, a, &stripped);
}

static int count_outputs(const void *attrs) { return (int)MIN(((const FlowAttrs *)attrs)->dtypes.count, INT32_MAX); }

static DType stated_dtype(const Op *op UNUSED, const void *attrs, DType input UNUSED, int output) {
  double code = ((const FlowAttrs *)attrs)->dtypes.items[output];
  return code >= 0 && code < DTYPE_COUNT ? (DType)code : FLOAT32;
}

static void stated_shapes(const Call *c, Shape *out) {
  Scope *s = c->scope;
  Numbers list = ((const FlowAttrs *)c->attrs)->shapes;
  read_flow_node(s, c->attrs, c->num_in, c->num_out);
  for (int64_t i = 0; i < list.count && !s->failed; i++)
    if (!(list.items[i] >= 0 && list.items[i] <= (double)MAX_ELEMENTS))
      fail(s, "shapes: expected ranks and sizes, got %s", number_text(list.items[i]).text);
  for (int64_t i = 0, at = 0; i < c->num_out; i++) {
    if (!REQUIRE(s, at < list.count && list.items[at] < (double)(list.count - at),
                 "shapes: expected one for each of the %d outputs, got fewer", c->num_out))
      return;
    out[i] = SCALAR_SHAPE;
    for (int64_t rank = (int64_t)list.items[at++]; rank > 0; rank--)
      shape_append(s, &out[i], (int64_t)list.items[at++]);
  }
}

/* The key decides every draw, so each level that repeats the flow gets the numbers that the first run had. */
static void run_base(Scope *s, const FlowNode *node, const Val *in, Val *out) {
  const Flow *flow = &node->flow;
  Val *operands = SCRATCH(s, Val, flow->num_operands), key = in_dtype(in[flow->num_operands], INT64);
  if (!REQUIRE(s, size_of(key) > 0, "key: expected an element, got an empty array")) return;
  for (int i = 0, state = flow_output_count(flow); i < flow->num_operands; i++)
    operands[i] = node->is_state[i] ? (out[state++] = Copy(in[i])) : in[i];
  RandomStream keys = {*(const uint64_t *)data_of(key), 0};
  Mode outer = s->mode;
  s->mode.random = &keys;
  s->mode.replaying = false;
  run_flow(s, flow, operands, out);
  s->mode = outer;
}

/* An output that is left absent is zero. NOLINTNEXTLINE(misc-no-recursion): once for each level */
static void run_level(Scope *s, const FlowNode *node, int level, const Val *in, Val *out) {
  if (level == 0) {
    run_base(s, node, in, out);
    return;
  }
  const Level *here = &node->levels[level], *below = here - 1;
  Val *variables = SCRATCH(s, Val, below->num_in), *gradients = SCRATCH(s, Val, below->num_in);
  Val *results = ZEROED_SCRATCH(s, Val, below->num_out), *heads = ZEROED_SCRATCH(s, Val, below->num_out);
  if (s->failed) return;
  bool recording = s->mode.recording;
  s->mode.recording = true;
  for (int i = 0; i < below->num_in; i++)
    variables[i] = !here->wanted[i] ? in[i] : is_tracked(in[i]) ? Tie(in[i], in[i]) : new_leaf(in[i], true, NULL);
  run_level(s, node, level - 1, variables, results);
  s->mode.recording = recording;
  for (int i = 0, next = below->num_in; i < below->num_out; i++) {
    Val head = here->has_head[i] ? in[next++] : NO_VAL;
    if (present(results[i])) heads[i] = head;
  }
  GraphPart part = {variables, results, below->num_in, below->num_out, .is_reused = level < node->top};
  differentiate_part(s, &part, here->wanted, heads, gradients);
  for (int i = 0; i < below->num_in && !s->failed; i++)
    if (here->wanted[i]) *out++ = gradients[i];
}

static void flow_kernel(const Call *c) {
  Scope *s = c->scope;
  FlowNode node = read_flow_node(s, c->attrs, c->num_in, c->num_out);
  Val *in = SCRATCH(s, Val, c->num_in), *results = ZEROED_SCRATCH(s, Val, c->num_out);
  const Schedule *schedule = !s->failed && node.top == 1 ? new_schedule(s, &node, c->in) : NULL;
  if (schedule) run_both_ways(s, schedule, c->in, c->out);
  if (schedule || s->failed) return;
  for (int i = 0; i < c->num_in; i++) in[i] = alias_of(c->in[i]);
  Mode outer = s->mode;
  s->mode.recording = false;
  run_level(s, &node, node.top, in, results);
  s->mode = outer;
  for (int i = 0; i < c->num_out; i++)
    if (present(results[i])) check_fits(c->out[i], shape_of(results[i]), dtype_of(results[i]));
  for (int i = 0; i < c->num_out; i++)
    if (present(results[i]))
      copy_values(c->out[i], results[i]);
    else
      fill_values(c->out[i], 0);
}

/* An operand that reaches no output with a gradient gets none, which is not the same as zeros: they would turn into NaN
 * behind an infinite slope. */
static bool *differentiable_inputs(const Backward *b, const FlowNode *node, const bool *has_head) {
  const Flow *flow = &node->flow;
  bool *wanted = SCRATCH(b->scope, bool, b->num_in);
  const bool *behind = operands_behind(b->scope, flow, node->top == 0 ? has_head : node->levels[1].has_head);
  if (b->scope->failed) return NULL;
  for (int i = 0; i < b->num_in; i++) {
    bool reaches = i < flow->num_operands ? behind[i] || node->is_state[i] : i > flow->num_operands;
    wanted[i] = reaches && b->wanted[i] && dtype_is_float(dtype_of(b->in[i]));
  }
  return wanted;
}

static void flow_vjp(const Backward *b) {
  Scope *s = b->scope;
  FlowNode node = read_flow_node(s, b->attrs, b->num_in, b->num_out);
  Val *in = SCRATCH(s, Val, b->num_in + b->num_out), *gradients = SCRATCH(s, Val, b->num_in);
  Val *like = SCRATCH(s, Val, b->num_in);
  bool *has_head = SCRATCH(s, bool, b->num_out);
  if (s->failed) return;
  for (int i = 0; i < b->num_out; i++) has_head[i] = present(b->out_grad[i]);
  const bool *wanted = differentiable_inputs(b, &node, has_head);
  if (!wanted) return;
  int num_in = 0, num_wanted = 0;
  for (int i = 0; i < b->num_in; i++) {
    in[num_in++] = b->in[i];
    if (wanted[i]) like[num_wanted++] = b->in[i];
  }
  for (int i = 0; i < b->num_out; i++)
    if (has_head[i]) in[num_in++] = b->out_grad[i];
  if (num_wanted == 0) return;
  add_level(s, &node, wanted, has_head);
  apply_flow_node(s, &node, in, like, gradients);
  for (int i = 0; i < b->num_in && !s->failed; i++)
    if (wanted[i]) b->in_grad[i] = *gradients++;
}

static bool flow_batch(const Batch *b) {
  FlowNode node = read_flow_node(b->scope, b->attrs, b->num_in, b->num_out);
  if (!b->scope->failed) batch_flow_node(b, &node);
  return true;
}

const GraphOp op_flow = {.op = {"_control_flow", .attrs = &flow_attrs, .inputs = "data",
                                .arity = {.variadic = true, .count_outputs = count_outputs},
                                .dtypes = {ANY_DTYPE, .free_inputs = ALL_POSITIONS, .output = stated_dtype},
                                .shape = stated_shapes, .kernel = flow_kernel, .vjp = flow_vjp, .batch = flow_batch,
                                .saves = {.inputs = ALL_POSITIONS},
                                .doc = "A loop or a branch over its subgraphs, or a derivative of one."}};

static Numbers as_numbers(Scope *s, const int *positions, int count) {
  double *items = SCRATCH(s, double, count);
  for (int i = 0; items && i < count; i++) items[i] = positions[i];
  return (Numbers){count, items};
}

static Numbers written_levels(Scope *s, const FlowNode *node) {
  int64_t count = 0;
  for (int k = 0; k < node->top; k++) count += node->levels[k].num_in + node->levels[k].num_out;
  double *items = SCRATCH(s, double, count), *next = items;
  for (int k = 0; items && k < node->top; k++) {
    for (int i = 0; i < node->levels[k].num_in; i++) *next++ = node->levels[k + 1].wanted[i];
    for (int i = 0; i < node->levels[k].num_out; i++) *next++ = node->levels[k + 1].has_head[i];
  }
  return (Numbers){count, items};
}

void apply_flow_node(Scope *s, const FlowNode *node, const Val *in, const Val *like, Val *out) {
  const Flow *flow = &node->flow;
  Level top = node->levels[node->top];
  double *dtypes = SCRATCH(s, double, top.num_out), *shapes = SCRATCH(s, double, top.num_out *(1 + MAX_DIMS));
  if (s->failed) return;
  FlowAttrs attrs = {flow->graphs,
                     flow->num_operands,
                     flow->steps,
                     .routes = as_numbers(s, flow->routes, subgraph_input_count(flow->graphs)),
                     .carries = as_numbers(s, flow->carries, flow->num_carries),
                     .sequences = as_numbers(s, flow->sequences, flow->num_sequences),
                     .levels = written_levels(s, node),
                     .dtypes = {top.num_out, dtypes},
                     .shapes = {0, shapes},
                     .reverse = flow->reverse,
                     .classic_rows = flow->classic_rows};
  for (int i = 0; i < top.num_out; i++) {
    dtypes[i] = dtype_of(like[i]);
    shapes[attrs.shapes.count++] = ndim_of(like[i]);
    for (int axis = 0; axis < ndim_of(like[i]); axis++) shapes[attrs.shapes.count++] = (double)dim_of(like[i], axis);
  }
  if (!s->failed) apply_all(s, &op_flow.op, &attrs, in, top.num_in, out);
}

OPERATORS(flow, &op_flow.op);
