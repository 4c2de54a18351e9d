#include "autograd/checkpoint.h"

#include <math.h>

#include "autograd/backward.h"
#include "dispatch/intrinsics.h"
#include "dispatch/random_stream.h"
#include "dispatch/walk.h"

/* The node's inputs are the segment's arguments, followed by the arrays that it closed over. */
typedef struct {
  Object object;
  Segment *segment;
  Draws draws;
  int num_arguments;
  bool was_tracked[];
} Checkpoint;

static size_t checkpoint_bytes(int num_arguments) { return sizeof(Checkpoint) + (size_t)num_arguments * sizeof(bool); }

static void checkpoint_destroy(void *self) {
  Checkpoint *record = self;
  object_release(record->segment);
  VECTOR_FREE(&record->draws);
  mem_free(record, checkpoint_bytes(record->num_arguments));
}

static const ObjectType checkpoint_type = {"a checkpoint", checkpoint_destroy};

/* One run of a segment. Its lists are scratch. */
typedef struct {
  Val *in, *out; /* `in` is in the order of the node's inputs; those closed over have a history and no value */
  int num_in, num_out;
} Run;

static bool is_outside(const Walk *walk, const Visit *visit) {
  return visit->consumed || visit->node->op == &op_variable || node_is_older(visit->node, walk->first_era);
}

/* Appends to `run->in`, which has room, each outside array that an edge of the walk leads to, in the walk's order. */
static void append_closed_over(Scope *s, const Walk *walk, Run *run) {
  PointerMap listed = {0}; /* by the slot of the producer's output */
  for (int i = 0; i < run->num_in; i++) {
    const Node *node = run->in[i].t->node;
    if (node) pointer_map_put(s, &listed, &node->slots[node->num_in], i);
  }
  for (const Visit *visit = walk->visits.items; visit < walk->visits.items + walk->visits.count; visit++)
    for (uint32_t i = 0; i < visit->node->num_in && !s->failed; i++) {
      int32_t producer = walk_producer(walk, visit, i);
      if (producer == NOT_FOUND || !is_outside(walk, &walk->visits.items[producer])) continue;
      const Slot *edge = &visit->node->slots[i],
                 *source = &edge->producer->slots[edge->producer->num_in + edge->output];
      if (pointer_map_get(&listed, source) != NOT_FOUND) continue;
      pointer_map_put(s, &listed, source, run->num_in);
      Val x = slot_value(s, visit->node, i, true);
      run->in[run->num_in++] = with_history_of(new_placeholder(s, shape_of(x), dtype_of(x)), x);
    }
  pointer_map_free(&listed);
}

/* Each argument that is tracked has a node of its own, so its gradient counts only the paths through this run. */
static Run run_segment(Scope *s, Segment *segment, const Val *arguments, int count, DrawLog *log) {
  Run run = {.num_in = count};
  Walk walk = {.tracked_only = true, .first_era = start_era()};
  open_draw_log(log);
  run.out = segment->run(segment, s, arguments, count, &run.num_out);
  close_draw_log(log);
  for (int i = 0; i < run.num_out; i++) {
    if (!require_value(run.out[i], "outputs") || !is_tracked(run.out[i])) continue;
    run.out[i] = Tie(run.out[i], run.out[i]); /* so that an outside array that is returned has an edge too */
    walk_from(s, &walk, run.out[i].t->node);
  }
  if ((run.in = SCRATCH(s, Val, (size_t)count + walk.edges.count))) {
    for (int i = 0; i < count; i++) run.in[i] = arguments[i];
    append_closed_over(s, &walk, &run);
  }
  walk_close(&walk);
  return run;
}

static bool same_layouts(const Val *a, const Val *b, int count) {
  for (int i = 0; i < count; i++)
    if (!shape_equal(shape_of(a[i]), shape_of(b[i])) || dtype_of(a[i]) != dtype_of(b[i])) return false;
  return true;
}

/* A CachedOp may have chosen another plan meanwhile, which rounds differently. */
static bool same_but_for_rounding(Val a, Val b) {
  if (size_of(a) == 0 || memcmp(data_of(a), data_of(b), bytes_of(a)) == 0) return true;
  static const double tolerances[DTYPE_COUNT] = {[FLOAT16] = 1e-2, [FLOAT32] = 1e-5, [FLOAT64] = 1e-12};
  const double *x = data_of(converted_copy(a, FLOAT64)), *y = data_of(converted_copy(b, FLOAT64));
  double largest = 0, gap = 0;
  for (int64_t i = 0; i < size_of(a) && !a.scope->failed; i++) {
    if (isfinite(x[i])) largest = fmax(largest, fabs(x[i]));
    gap = fmax(gap, fabs(x[i] - y[i]));
  }
  return gap <= tolerances[dtype_of(a)] * largest;
}

static bool check_repeated(const Backward *b, const Run *run) {
  if (b->scope->failed) return false;
  bool same = run->num_in == b->num_in && run->num_out == b->num_out && same_layouts(run->in, b->in, b->num_in) &&
              same_layouts(run->out, b->out, b->num_out);
  for (int i = 0; i < b->num_out && same; i++) same = same_but_for_rounding(b->out[i], run->out[i]);
  return REQUIRE(b->scope, same,
                 "expected a checkpointed function to repeat its forward pass, but it computed something else; pass "
                 "whatever may change before backward as an argument");
}

static void checkpoint_vjp(const Backward *b) {
  Scope *s = b->scope;
  Checkpoint *record = (Checkpoint *)b->state;
  Val *arguments = SCRATCH(s, Val, record->num_arguments);
  if (!arguments) return;
  Mode outer = s->mode;
  s->mode.recording = s->mode.replaying = true;
  for (int i = 0; i < record->num_arguments; i++) {
    Val x = b->in[i];
    arguments[i] = is_tracked(x) ? Tie(x, x) : record->was_tracked[i] ? new_leaf(x, true, NULL) : alias_of(x);
  }
  DrawLog log = {.draws = &record->draws, .repeats = true};
  Run run = s->failed ? (Run){0} : run_segment(s, record->segment, arguments, record->num_arguments, &log);
  s->mode = outer;
  if (check_repeated(b, &run))
    differentiate_part(s, &(GraphPart){run.in, run.out, run.num_in, .num_out = run.num_out}, b->wanted, b->out_grad,
                       b->in_grad);
}

static const Op op_checkpoint = {"_Checkpoint", .inputs = "data", .arity.variadic = true, .vjp = checkpoint_vjp,
                                 .doc = "A function that is run again for its gradient."};

/* The outputs are saved only to check the repetition. In a chain they are the next segment's inputs, and cost nothing.
 */
static void record_run(Scope *s, Checkpoint *record, const Val *arguments, Run run) {
  if (!REQUIRE(s, (int64_t)run.num_in + run.num_out <= MAX_OPERANDS, "expected at most %d arrays in all, got more",
               MAX_OPERANDS))
    return;
  for (int i = 0; i < record->num_arguments; i++) run.in[i] = arguments[i];
  if (!any_tracked(run.out, run.num_out)) return;
  for (int i = 0; i < run.num_out; i++) run.out[i] = alias_of(run.out[i]);
  record_node(&(Call){s, &op_checkpoint, NULL, run.in, run.num_in, run.num_out, .out = run.out},
              (Saves){ALL_POSITIONS, ALL_POSITIONS}, true, record);
}

Val *checkpoint(Scope *s, Segment *segment, const Val *in, int num_in, int *num_out) {
  *num_out = 0;
  if (!s->mode.recording || s->mode.trace) return s->failed ? NULL : segment->run(segment, s, in, num_in, num_out);
  Val *arguments = SCRATCH(s, Val, num_in);
  Checkpoint *record = scope_new_object(s, &checkpoint_type, checkpoint_bytes(num_in));
  if (!record) return NULL;
  record->segment = object_retain(segment);
  record->num_arguments = num_in;
  for (int i = 0; i < num_in && require_value(in[i], "inputs"); i++) {
    record->was_tracked[i] = is_tracked(in[i]);
    arguments[i] = record->was_tracked[i] ? new_leaf(in[i], true, NULL) : alias_of(in[i]);
  }
  if (s->failed) return NULL;
  Run run = run_segment(s, segment, arguments, num_in, &(DrawLog){.draws = &record->draws});
  record_run(s, record, in, run);
  *num_out = s->failed ? 0 : run.num_out;
  return run.out;
}
