/* An operator's inputs, the free ones aside, share one dtype, and its outputs follow from that. There are so few dtypes
 * that this is inverted by trying each. */
#include "dispatch/kernel.h"
#include "symbol/agenda.h"
#include "symbol/infer.h"

typedef struct {
  Scope *scope;
  const SymbolGraph *graph;
  Agenda *agenda;
  DType *dtypes;  /* per value */
  int *num_known; /* per node, how many of its first inputs were known at the last look */
} Solver;

static void learn(Solver *solver, const GraphNode *node, int value, DType dtype) {
  Scope *s = solver->scope;
  DType known = solver->dtypes[value];
  if (dtype == DTYPE_UNKNOWN || dtype == known ||
      !REQUIRE(s, known == DTYPE_UNKNOWN, "%s: %.200s: expected dtype %s, got %s; cast one of them",
               graph_node_title(s, node), graph_value_name(s, solver->graph, value), dtype_name(dtype),
               dtype_name(known)))
    return;
  solver->dtypes[value] = dtype;
  agenda_note_change(solver->agenda, value);
}

static bool is_free(const GraphNode *node, int input) { return has_position(node->op->dtypes.free_inputs, input); }

static bool fits_outputs(const Solver *solver, const GraphNode *node, DType shared) {
  for (int k = 0; k < node->num_out; k++) {
    DType known = solver->dtypes[node->first_out + k];
    if (known != DTYPE_UNKNOWN && known != output_dtype(node->op, node->attrs, shared, k)) return false;
  }
  return true;
}

/* The dtype that the inputs share, as far as they or the outputs show it. */
static DType shared_dtype(const Solver *solver, const GraphNode *node) {
  bool any_shares = false;
  for (int k = 0; k < node->num_in; k++) {
    if (is_free(node, k)) continue;
    if (solver->dtypes[node->in[k]] != DTYPE_UNKNOWN) return solver->dtypes[node->in[k]];
    any_shares = true;
  }
  if (!any_shares) return FLOAT32;
  DType only = DTYPE_UNKNOWN;
  for (int candidate = 0; candidate < DTYPE_COUNT; candidate++) {
    if (!fits_outputs(solver, node, (DType)candidate)) continue;
    if (only != DTYPE_UNKNOWN) return DTYPE_UNKNOWN;
    only = (DType)candidate;
  }
  return only;
}

/* The dtype of an output that has the same one whatever the inputs are, as a cast's does. */
static DType fixed_output_dtype(const GraphNode *node, int output) {
  DType first = output_dtype(node->op, node->attrs, FLOAT32, output);
  for (int candidate = 0; candidate < DTYPE_COUNT; candidate++)
    if (output_dtype(node->op, node->attrs, (DType)candidate, output) != first) return DTYPE_UNKNOWN;
  return first;
}

static void ask_operator(Solver *solver, const GraphNode *node) {
  for (int *k = &solver->num_known[node - solver->graph->nodes.items]; *k < node->num_in; ++*k)
    if (solver->dtypes[node->in[*k]] == DTYPE_UNKNOWN) return;
  DType *in = SCRATCH(solver->scope, DType, node->num_in + node->num_out);
  if (!in) return;
  DType *out = in + node->num_in;
  for (int k = 0; k < node->num_in; k++) in[k] = solver->dtypes[node->in[k]];
  node->op->dtypes.choose(solver->scope, node->op, node->attrs, in, node->num_in, out);
  for (int k = 0; k < node->num_out && !solver->scope->failed; k++) learn(solver, node, node->first_out + k, out[k]);
}

static void spread(Solver *solver, const GraphNode *node, DType shared) {
  if (node->op->dtypes.choose) {
    ask_operator(solver, node);
    return;
  }
  for (int k = 0; k < node->num_in; k++)
    if (!is_free(node, k)) learn(solver, node, node->in[k], shared);
  for (int k = 0; k < node->num_out; k++)
    learn(solver, node, node->first_out + k,
          shared == DTYPE_UNKNOWN ? fixed_output_dtype(node, k) : output_dtype(node->op, node->attrs, shared, k));
}

/* Defaults arrive one at a time, so a wide operator that waits for all its inputs must cost little until then. */
static void solve(Solver *solver) {
  for (const GraphNode *node; !solver->scope->failed && (node = agenda_next(solver->agenda));)
    spread(solver, node, node->op->dtypes.choose ? DTYPE_UNKNOWN : shared_dtype(solver, node));
}

/* A `dtype` parameter that does not decide the output speaks of the operator's weights, as Embedding's does. */
static DType declared_dtype(const GraphNode *node) {
  const Attr *attr = node->op->dtypes.output ? NULL : find_attr(node->op->attrs, "dtype");
  return attr && attr->kind == ATTR_DTYPE ? *(const DType *)attr_field(attr, node->attrs) : DTYPE_UNKNOWN;
}

/* Free inputs, such as labels, may have any dtype, and get the data's if nothing else decides. An operator that keeps
 * state keeps it in float32 at least, as BatchNorm does. */
static void apply_defaults(Solver *solver, const GraphNode *node) {
  DType shared = shared_dtype(solver, node);
  if (shared == DTYPE_UNKNOWN) shared = declared_dtype(node);
  spread(solver, node, shared);
  if (node->op->dtypes.free_inputs == ALL_POSITIONS && node->num_in > 0) shared = solver->dtypes[node->in[0]];
  for (int k = 0; k < node->num_in; k++)
    if (solver->dtypes[node->in[k]] == DTYPE_UNKNOWN)
      learn(solver, node, node->in[k], shared == FLOAT16 && node->op->effects.mutates ? FLOAT32 : shared);
}

static DType hinted_dtype(Scope *s, const GraphNode *variable) {
  static const Attr hint = {.name = "__dtype__", .kind = ATTR_INT};
  const char *text = label_get(variable->label, hint.name);
  int64_t code = DTYPE_UNKNOWN;
  bool sound =
      !text || (parse_attr(s, &hint, text, &code) && REQUIRE(s, code >= DTYPE_UNKNOWN && code < DTYPE_COUNT,
                                                             "__dtype__: expected a code from 0 to %d (%s), got %lld",
                                                             DTYPE_COUNT - 1, DTYPE_NAMES, (long long)code));
  return sound ? (DType)code : DTYPE_UNKNOWN;
}

DType *infer_dtypes(Scope *s, const SymbolGraph *graph, const DType *given) {
  if (s->failed) return NULL;
  Solver solver = {s, graph, .dtypes = SCRATCH(s, DType, graph->producers.count)};
  size_t mark = scope_mark(s);
  solver.num_known = ZEROED_SCRATCH(s, int, graph->nodes.count);
  if (!(solver.agenda = new_agenda(s, graph))) return NULL;
  for (size_t value = 0; value < graph->producers.count; value++) solver.dtypes[value] = DTYPE_UNKNOWN;
  const char *subject = s->subject;
  for (size_t i = 0; i < graph->inputs.count; i++) {
    const GraphNode *variable = &graph->nodes.items[graph->inputs.items[i]];
    s->subject = variable->name;
    solver.dtypes[variable->first_out] = given[i] == DTYPE_UNKNOWN ? hinted_dtype(s, variable) : given[i];
  }
  s->subject = subject;
  solve(&solver);
  for (size_t i = 0; i < graph->nodes.count && !s->failed; i++) {
    if (graph->nodes.items[i].op) apply_defaults(&solver, &graph->nodes.items[i]);
    solve(&solver);
  }
  scope_unwind(s, mark);
  return s->failed ? NULL : solver.dtypes;
}
