/* MXNet's operators with subgraphs. Each spells a Flow in its own parameters, and counts its graphs in `num_args`. */
#include "compile/flow/flow.h"
#include "dispatch/registry.h"
#include "symbol/infer.h"

typedef struct {
  Subgraphs *graphs;
  int64_t num_args, num_outputs, num_out_data, max_iterations;
  Numbers locs[MAX_SUBGRAPHS];
} NestingAttrs;

#define COUNT_ATTRS                                                                \
  ATTR(NestingAttrs, num_args, INT, "0", "How many graphs and inputs there are."), \
      ATTR(NestingAttrs, num_outputs, INT, REQUIRED, "How many outputs there are.")
#define STACKED_ATTR ATTR(NestingAttrs, num_out_data, INT, REQUIRED, "How many of them are stacked over the steps.")
#define LOCS_ATTR(name, position, doc) NAMED_ATTR(name, NestingAttrs, locs[position], NUMBERS, REQUIRED, doc)
#define TEST_LOCS_ATTR LOCS_ATTR("cond_input_locs", 0, "The inputs that the condition takes.")

static GRAPH_ATTRS(foreach_attrs, NestingAttrs, 1, COUNT_ATTRS, STACKED_ATTR,
                   LOCS_ATTR("in_state_locs", 1, "Where the body takes the states, which follow the data."),
                   LOCS_ATTR("in_data_locs", 0, "Where the body takes the data, which are the first inputs."),
                   LOCS_ATTR("remain_locs", 2, "Where the body takes the other inputs."));
static GRAPH_ATTRS(while_attrs, NestingAttrs, 2, COUNT_ATTRS, STACKED_ATTR,
                   ATTR(NestingAttrs, max_iterations, INT, REQUIRED, "The most steps to take."), TEST_LOCS_ATTR,
                   LOCS_ATTR("func_input_locs", 1, "The inputs that the body takes."),
                   LOCS_ATTR("func_var_locs", 2, "Which of the body's inputs are the loop variables."));
static GRAPH_ATTRS(cond_attrs, NestingAttrs, 3, COUNT_ATTRS, TEST_LOCS_ATTR,
                   LOCS_ATTR("then_input_locs", 1, "The inputs that the first branch takes."),
                   LOCS_ATTR("else_input_locs", 2, "The inputs that the second branch takes."));

static bool require_graphs(Scope *s, const Subgraphs *graphs, int count) {
  return REQUIRE(s, graphs && graphs->count == count,
                 "expected %d subgraph%s, which only a Symbol can be given, got %d", count, count == 1 ? "" : "s",
                 graphs ? graphs->count : 0);
}

/* `_foreach` says where each of its inputs goes, which is the inverse of a list of routes. */
static const int *foreach_routes(Scope *s, const void *attrs, int num_in) {
  const NestingAttrs *a = attrs;
  if (!require_graphs(s, a->graphs, 1) ||
      !REQUIRE(s,
               input_count(a->graphs->graphs[0]) == num_in && a->locs[0].count > 0 &&
                   a->locs[0].count + a->locs[1].count + a->locs[2].count == num_in,
               "expected some data, and a body and a location for each of the %d inputs", num_in))
    return NULL;
  int *routes = ZEROED_SCRATCH(s, int, num_in);
  for (int k = 0, input = 0; k < COUNT_OF(a->locs); k++) {
    const int *places = checked_positions(s, "locations", a->locs[k], num_in);
    for (int64_t i = 0; places && i < a->locs[k].count; i++) routes[places[i]] = input++;
  }
  return s->failed ? NULL : routes;
}

static const int *listed_routes(Scope *s, const NestingAttrs *a, int num_graphs, int num_in) {
  int *routes = require_graphs(s, a->graphs, num_graphs) ? SCRATCH(s, int, subgraph_input_count(a->graphs)) : NULL;
  for (int k = 0, at = 0; routes && k < num_graphs; k++) {
    int count = input_count(a->graphs->graphs[k]);
    const int *listed = checked_positions(s, "locations", a->locs[k], num_in);
    if (!REQUIRE(s, a->locs[k].count == count, "expected a location for each of the %d inputs of subgraph %d, got %lld",
                 count, k, (long long)a->locs[k].count))
      return NULL;
    for (int i = 0; i < count; i++) routes[at++] = listed[i];
  }
  return routes;
}

static const int *while_routes(Scope *s, const void *attrs, int num_in) { return listed_routes(s, attrs, 2, num_in); }
static const int *cond_routes(Scope *s, const void *attrs, int num_in) { return listed_routes(s, attrs, 3, num_in); }

static const int *loop_variables(Scope *s, const Flow *flow, const NestingAttrs *a) {
  const int *places = checked_positions(s, "func_var_locs", a->locs[2], (int)a->locs[1].count);
  int *carries = SCRATCH(s, int, flow->num_carries);
  for (int i = 0; carries && i < flow->num_carries; i++) carries[i] = routes_of(flow, 1)[places[i]];
  return carries;
}

/* A `_foreach` gets 0 steps here, as its data say how many it has. */
static Flow flow_of(Scope *s, const Op *op, const NestingAttrs *a, int num_in) {
  Flow flow = {a->graphs, num_in, .routes = ((const GraphOp *)op)->routes(s, a, num_in),
               .classic_rows = !s->mode.numpy_shapes};
  if (s->failed) return flow;
  if (op->attrs == &foreach_attrs) {
    flow.num_sequences = (int)a->locs[0].count;
    flow.num_carries = (int)a->locs[1].count;
    flow.sequences = position_range(s, 0, flow.num_sequences);
    flow.carries = position_range(s, flow.num_sequences, flow.num_carries);
  } else if (op->attrs == &while_attrs) {
    flow.num_carries = (int)a->locs[2].count;
    flow.carries = loop_variables(s, &flow, a);
    flow.steps = a->max_iterations;
  }
  if (check_flow(s, &flow) && (flow_output_count(&flow) != a->num_outputs || stacked_count(&flow) != a->num_out_data))
    fail(s, "num_outputs and num_out_data: expected %d and %d, as the graphs have, got %lld and %lld",
         flow_output_count(&flow), stacked_count(&flow), (long long)a->num_outputs, (long long)a->num_out_data);
  return flow;
}

static void nesting_body(const Call *c) {
  Flow flow = flow_of(c->scope, c->op, c->attrs, c->num_in);
  if (flow.num_sequences > 0) flow.steps = dim_of(c->in[0], 0);
  ControlFlow(c->scope, &flow, c->in, c->out);
}

/* `seen` has the partial shape of each operand as a step sees it, and `results` is NULL or has one for each head. Both
 * learn what the graph shows. */
static void infer_graph(Scope *s, const SymbolGraph *graph, const int *routes, Shape *seen, Shape *results) {
  Shape *given = SCRATCH(s, Shape, input_count(graph));
  for (int k = 0; given && k < input_count(graph); k++) given[k] = seen[routes[k]];
  const Shape *shapes = infer_shapes(s, graph, given);
  for (int k = 0; shapes && k < input_count(graph); k++) {
    Shape found = shapes[input_node(graph, k)->first_out];
    unify_shapes(s, input_name(graph, k), &seen[routes[k]], &found);
  }
  for (int k = 0; shapes && results && k < head_count(graph); k++) {
    Shape found = shapes[graph->heads.items[k]];
    unify_shapes(s, "output", &results[k], &found);
  }
}

/* A row of shape (1,) may belong to a vector, so it says nothing about a rank that is not known yet. */
static void unify_rows(Scope *s, const Flow *flow, Shape *whole, Shape *row, int64_t *steps) {
  if (whole->ndim > 0) {
    Shape implied = row_shape(flow, *whole);
    unify_shapes(s, "a row", row, &implied);
    unify_sizes(s, "the number of steps", &whole->dim[0], steps);
  }
  if (row->ndim == UNKNOWN || whole->ndim == 1 || s->failed) return;
  Shape stacked = *row;
  shape_insert(s, &stacked, 0, *steps);
  if (whole->ndim != UNKNOWN || !flow->classic_rows || !shape_equal(row, &SHAPE(1)))
    unify_shapes(s, "the stacked rows", whole, &stacked);
}

static void exchange_with_steps(const Inference *i, const Flow *flow, Shape *seen, Shape *results, int64_t *steps) {
  Scope *s = i->scope;
  int stacked = stacked_count(flow);
  for (int k = 0; k < i->num_in; k++)
    if (k < flow->num_sequences)
      unify_rows(s, flow, &i->in[k], &seen[k], steps);
    else
      unify_shapes(s, "input", &i->in[k], &seen[k]);
  for (int k = 0; k < flow->num_carries; k++) unify_shapes(s, "carry", &seen[flow->carries[k]], &results[stacked + k]);
  for (int k = 0; k < i->num_out; k++)
    if (k < stacked)
      unify_rows(s, &(Flow){0}, &i->out[k], &results[k], steps);
    else
      unify_shapes(s, "output", &i->out[k], &results[k]);
}

static void nesting_infer(const Inference *i) {
  Scope *s = i->scope;
  Flow flow = flow_of(s, i->op, i->attrs, i->num_in);
  Shape *seen = SCRATCH(s, Shape, i->num_in + i->num_out);
  if (!seen) return;
  Shape *results = seen + i->num_in;
  int64_t steps = flow.num_sequences > 0 ? UNKNOWN : flow.steps;
  for (int k = 0; k < i->num_in + i->num_out; k++) seen[k] = UNKNOWN_SHAPE;
  exchange_with_steps(i, &flow, seen, results, &steps);
  for (int k = 0; k < flow.graphs->count; k++)
    infer_graph(s, flow.graphs->graphs[k], routes_of(&flow, k), seen, k == 0 && has_test(&flow) ? NULL : results);
  exchange_with_steps(i, &flow, seen, results, &steps);
}

/* The last graph gives the outputs. */
static void nesting_dtypes(Scope *s, const Op *op, const void *attrs, const DType *in, int num_in, DType *out) {
  const Subgraphs *graphs = (const Subgraphs *)attrs_graphs(op->attrs, attrs);
  const int *routes = ((const GraphOp *)op)->routes(s, attrs, num_in);
  if (!routes) return;
  const SymbolGraph *graph = graphs->graphs[graphs->count - 1];
  routes += subgraph_input_count(graphs) - input_count(graph);
  DType *given = SCRATCH(s, DType, input_count(graph));
  for (int k = 0; given && k < input_count(graph); k++) given[k] = in[routes[k]];
  const DType *dtypes = infer_dtypes(s, graph, given);
  if (REQUIRE(s, head_count(graph) == op_output_count(op, attrs), "num_outputs: expected %d, as the graph has, got %d",
              head_count(graph), op_output_count(op, attrs)))
    for (int k = 0; k < head_count(graph); k++) out[k] = dtypes[graph->heads.items[k]];
}

static int count_outputs(const void *attrs) {
  return (int)MAX(MIN(((const NestingAttrs *)attrs)->num_outputs, INT32_MAX), 0);
}

#define NESTS_GRAPHS \
  .inputs = "data", .dtypes = {.free_inputs = ALL_POSITIONS, .choose = nesting_dtypes}, .arity.variadic = true
#define CONTROLS_FLOW NESTS_GRAPHS, .arity.count_outputs = count_outputs, .infer = nesting_infer, .body = nesting_body

static const GraphOp op_foreach = {{"_foreach", .attrs = &foreach_attrs, CONTROLS_FLOW,
                                    .doc = "Runs a graph, the first argument, on each row of its data."},
                                   foreach_routes};
static const GraphOp op_while = {
    {"_while_loop", .attrs = &while_attrs, CONTROLS_FLOW, .doc = "Runs the second graph while the first gives true."},
    while_routes};
static const GraphOp op_cond = {{"_cond", .attrs = &cond_attrs, CONTROLS_FLOW,
                                 .doc = "Runs the second graph if the first gives true, and otherwise the third."},
                                cond_routes};

typedef struct {
  Subgraphs *graphs;
} SubgraphAttrs;
static GRAPH_ATTRS(subgraph_attrs, SubgraphAttrs, 1, IGNORED_ATTR("static_alloc"), IGNORED_ATTR("static_shape"),
                   IGNORED_ATTR("is_dynamic"), IGNORED_ATTR("inline_limit"), IGNORED_ATTR("forward_bulk_size"),
                   IGNORED_ATTR("backward_bulk_size"), IGNORED_ATTR("data_indices"), IGNORED_ATTR("param_indices"),
                   {"subgraph", ATTR_IGNORED, .fallback = "None", .doc = "The graph, as JSON."});

static const int *subgraph_routes(Scope *s, const void *attrs, int num_in) {
  const Subgraphs *graphs = ((const SubgraphAttrs *)attrs)->graphs;
  bool fits = require_graphs(s, graphs, 1) &&
              REQUIRE(s, input_count(graphs->graphs[0]) == num_in, "expected the graph's %d inputs, got %d",
                      input_count(graphs->graphs[0]), num_in);
  return fits ? position_range(s, 0, num_in) : NULL;
}

static int count_heads(const void *attrs) {
  const Subgraphs *graphs = ((const SubgraphAttrs *)attrs)->graphs;
  return graphs ? head_count(graphs->graphs[0]) : 1;
}

static void subgraph_infer(const Inference *i) {
  const int *routes = subgraph_routes(i->scope, i->attrs, i->num_in);
  if (routes) infer_graph(i->scope, ((const SubgraphAttrs *)i->attrs)->graphs->graphs[0], routes, i->in, i->out);
}

static void subgraph_body(const Call *c) {
  if (subgraph_routes(c->scope, c->attrs, c->num_in))
    call_subgraph(c->scope, ((const SubgraphAttrs *)c->attrs)->graphs, 0, c->in, c->out);
}

/* The graph's own operators deal with sparse arrays. */
static bool subgraph_sparse(const Call *c) {
  for (int i = 0; i < c->num_out; i++) c->out[i] = poison(c->scope);
  subgraph_body(c);
  return true;
}

const GraphOp op_subgraph = {{"_CachedOp", "_CachedOpThreadSafe", .attrs = &subgraph_attrs, NESTS_GRAPHS,
                              .arity.count_outputs = count_heads, .infer = subgraph_infer, .body = subgraph_body,
                              .sparse.apply = subgraph_sparse, .doc = "Runs a whole graph on its inputs."},
                             subgraph_routes};

OPERATORS(nesting, &op_foreach.op, &op_while.op, &op_cond.op, &op_subgraph.op);
