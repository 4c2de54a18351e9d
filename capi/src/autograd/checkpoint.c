#include "autograd/checkpoint.h"

#include "autograd/forward.h"
#include "autograd/summary.h"
#include "dispatch/fingerprint.h"
#include "dispatch/random_stream.h"
#include "dispatch/trace.h"

/* An argument with its history, and the values that it had before the first run. */
typedef struct {
  Tensor *tensor;
  SavedView *values;
} Argument;

/* The node's inputs are the arrays through which the segment's graph joins the rest of the tape, be they arguments or
 * closed over. Its outputs are the results that the segment recorded. */
typedef struct {
  Summary summary;
  Segment *segment;
  Draws draws;
  bool finds_anomalies; /* the first run's mode, which decides whether graphs in it are compiled, and so how they round
                         */
  VECTOR(Argument) arguments;
  VECTOR(const Slot *) sources; /* per input, its place_in_graph(); NULL for a variable that the segment marked */
} Checkpoint;

static void checkpoint_destroy(void *self) {
  Checkpoint *record = self;
  object_release(record->summary.skeleton);
  object_release(record->segment);
  for (size_t i = 0; i < record->arguments.count; i++) {
    object_release(record->arguments.items[i].tensor);
    saved_view_release(record->arguments.items[i].values);
  }
  VECTOR_FREE(&record->draws);
  VECTOR_FREE(&record->arguments);
  VECTOR_FREE(&record->sources);
  mem_free(record, sizeof *record);
}

static const ObjectType checkpoint_type = {"a checkpoint", checkpoint_destroy};

static _Thread_local int open_segments;

bool inside_checkpoint(void) { return open_segments > 0; }

/* One run of a segment. Its lists are scratch, and its holder closes the walk. */
typedef struct {
  Val *results;
  int num_results;
  Val *in, *out; /* those of the node. The inputs have a history and no value. */
  int num_in, num_out;
  Walk walk;
} Run;

static bool is_inside(const Run *run, const Node *node) {
  return node->birth >= run->walk.earliest_birth && node->op != &op_variable && !node_is_consumed(node);
}

static bool is_recorded_inside(const Run *run, Val x) { return is_tracked(x) && is_inside(run, x.t->node); }

/* Lists each outside array that an edge of the walk leads to, in the walk's order. */
static void find_inputs(Scope *s, Run *run) {
  const Walk *walk = &run->walk;
  PointerMap listed = {0};
  run->in = SCRATCH(s, Val, walk->edges.count);
  for (size_t v = 0; v < walk->visits.count; v++) {
    const Visit *visit = &walk->visits.items[v];
    for (uint32_t i = 0; i < visit->node->num_in && !s->failed; i++) {
      const Slot *edge = &visit->node->slots[i];
      if (walk_producer(walk, visit, i) == NOT_FOUND || is_inside(run, edge->producer)) continue;
      const Slot *source = output_slot(edge->producer, edge->output);
      if (pointer_map_get(&listed, source) != NOT_FOUND) continue;
      pointer_map_put(s, &listed, source, run->num_in);
      Val x = slot_value(s, visit->node, i, true);
      run->in[run->num_in++] = with_history_of(new_placeholder(s, shape_of(x), dtype_of(x)), x);
    }
  }
  pointer_map_free(&listed);
}

/* The arguments keep their histories. So the segment records just what it would without a checkpoint, and an array that
 * leaves it other than as a result keeps that graph alive and has the right gradients. */
static Run run_segment(Scope *s, Segment *segment, const Val *arguments, int count, DrawLog *log) {
  Run run = {.walk = {.tracked_only = true, .earliest_birth = next_birth()}};
  open_draw_log(log);
  open_segments++;
  run.results = s->failed ? NULL : segment->run(segment, s, arguments, count, &run.num_results);
  open_segments--;
  close_draw_log(log);
  run.out = SCRATCH(s, Val, run.num_results);
  for (int i = 0; i < run.num_results && require_value(run.results[i], "outputs"); i++) {
    if (!is_recorded_inside(&run, run.results[i])) continue;
    run.out[run.num_out++] = run.results[i];
    walk_from(s, &run.walk, run.results[i].t->node);
  }
  find_inputs(s, &run);
  return run;
}

/* One operator's output is usually the next one's input, so `known` spares saved values a second reading. */
static uint64_t digest_of_saved(Scope *s, Node *node, uint32_t slot, PointerMap *known) {
  const SavedView *saved = node->slots[slot].saved;
  int64_t digest = saved ? pointer_map_get(known, saved) : 0;
  if (digest != NOT_FOUND) return (uint64_t)digest;
  size_t mark = scope_mark(s);
  Val x = slot_value(s, node, slot, false);
  digest = s->failed ? 0 : (int64_t)digest_bytes(0, data_of(x), bytes_of(x));
  pointer_map_put(s, known, saved, digest);
  scope_unwind(s, mark);
  return (uint64_t)digest;
}

static uint64_t digest_visit(Scope *s, uint64_t digest, const Walk *walk, const Visit *visit, PointerMap *known) {
  Node *node = visit->node;
  digest = digest_number(digest_operator(digest, node->op, node_attrs(node)), node->training);
  if (node->is_summary) digest = digest_number(digest, ((const Summary *)node->state)->fingerprint);
  for (uint32_t i = 0; i < node->num_in + node->num_out; i++) {
    Shape shape = slot_shape(node, i);
    digest = digest_shape(digest, &shape, (DType)node->slots[i].dtype);
    if (!node->is_summary) digest = digest_number(digest, digest_of_saved(s, node, i, known));
    int32_t producer = i < node->num_in ? walk_producer(walk, visit, i) : NOT_FOUND;
    if (producer != NOT_FOUND) digest = digest_number(digest, (uint64_t)producer << 32 | node->slots[i].output);
  }
  return digest;
}

/* Equal results are not enough: h + h * a * b is h for any `a` while `b` is 0, but the gradient of `b` depends on `a`.
 * Gradients follow from the recorded operators and the values that they saved, so all of those count. */
static uint64_t fingerprint_of(Scope *s, const Run *run) {
  PointerMap known = {0};
  uint64_t digest = 0;
  for (size_t v = 0; v < run->walk.visits.count && !s->failed; v++)
    if (is_inside(run, run->walk.visits.items[v].node))
      digest = digest_visit(s, digest, &run->walk, &run->walk.visits.items[v], &known);
  for (int i = 0; i < run->num_out && !s->failed; i++) {
    const Tensor *out = run->out[i].t;
    digest = digest_number(digest, (uint64_t)walk_find(&run->walk, out->node) << 32 | (uint32_t)out->output);
    digest = digest_array(digest, run->out[i]);
  }
  pointer_map_free(&known);
  return digest;
}

static const Slot *source_of(const Run *run, int input) {
  return run->in[input].t->node->birth < run->walk.earliest_birth ? place_in_graph(run->in[input]) : NULL;
}

/* A variable that the first run marked may be marked anew by the second, or kept, as a lazily made parameter is. */
static bool check_repeated(Scope *s, const Checkpoint *record, const Run *run, const Val *in, int num_in, int num_out) {
  bool same = !s->failed && run->num_in == num_in && run->num_out == num_out;
  for (int i = 0; i < num_in && same; i++)
    same = (!record->sources.items[i] || record->sources.items[i] == source_of(run, i)) &&
           shape_equal(shape_of(run->in[i]), shape_of(in[i])) && dtype_of(run->in[i]) == dtype_of(in[i]);
  return REQUIRE(s, same && fingerprint_of(s, run) == record->summary.fingerprint,
                 "expected a recomputed function to repeat its forward pass, but it computed something else; pass "
                 "whatever may change before backward as an argument");
}

/* An argument that has been overwritten is given as a copy, because the segment may write to it again. */
static Val restored_argument(Scope *s, Argument argument) {
  Val x = {s, argument.tensor};
  char *data;
  Storage *storage = saved_view_locate(argument.values, &data);
  if (storage == x.t->storage) return x;
  Val restored = with_history_of(converted_copy(new_view(s, storage, data, shape_of(x), dtype_of(x)), dtype_of(x)), x);
  if (!s->failed) restored.t->device = x.t->device;
  return restored;
}

/* Records the segment again, for a node with these inputs. On failure the part is empty. */
static GraphPart repeat_segment(Scope *s, Checkpoint *record, const Val *in, int num_in, int num_out) {
  int count = (int)record->arguments.count;
  Val *arguments = SCRATCH(s, Val, count);
  if (!arguments) return (GraphPart){0};
  Mode outer = s->mode;
  suspend_captures(&s->mode);
  for (int i = 0; i < count; i++) arguments[i] = restored_argument(s, record->arguments.items[i]);
  s->mode.recording = s->mode.replaying = true;
  s->mode.finds_anomalies = record->finds_anomalies;
  Run run = run_segment(s, record->segment, arguments, count, &(DrawLog){.draws = &record->draws, .repeats = true});
  bool is_repeated = check_repeated(s, record, &run, in, num_in, num_out);
  s->mode = outer;
  walk_close(&run.walk);
  if (!is_repeated) return (GraphPart){0};
  return (GraphPart){run.in, run.out, run.num_in, run.num_out, .earliest_birth = run.walk.earliest_birth};
}

static void checkpoint_vjp(const Backward *b) {
  GraphPart part = repeat_segment(b->scope, (Checkpoint *)b->state, b->in, b->num_in, b->num_out);
  differentiate_part(b->scope, &part, b->wanted, b->out_grad, b->in_grad);
}

static void checkpoint_jvp(const Forward *f) {
  GraphPart part = repeat_segment(f->scope, (Checkpoint *)f->state, f->in, f->num_in, f->num_out);
  push_forward(f->scope, &part, f->in_tangent, f->out_tangent);
}

static const Op op_checkpoint = {"_Checkpoint",          .inputs = "data",
                                 .arity.variadic = true, .vjp = checkpoint_vjp,
                                 .jvp = checkpoint_jvp,  .doc = "A function that is run again for its gradient."};

/* Puts one node in the place of the run's, and gives its outputs as the results. */
static void record_run(Scope *s, Checkpoint *record, Run *run) {
  if (!REQUIRE(s, (int64_t)run->num_in + run->num_out <= MAX_OPERANDS, "expected at most %d arrays in all, got more",
               MAX_OPERANDS))
    return;
  record->summary.fingerprint = fingerprint_of(s, run);
  record->summary.skeleton = object_retain(new_skeleton(s, &run->walk, run->in, run->num_in, run->out, run->num_out));
  for (int i = 0; i < run->num_in && !s->failed; i++) (void)VECTOR_PUSH(s, &record->sources, source_of(run, i));
  for (int i = 0; i < run->num_out; i++) run->out[i] = alias_of(run->out[i]);
  Call call = {s, &op_checkpoint, NULL, run->in, run->num_in, run->num_out, .out = run->out};
  Node *node = record_node(&call, (Saves){0}, true, record);
  if (!node) return;
  node->is_summary = true;
  for (int i = 0, next = 0; i < run->num_results; i++)
    if (is_recorded_inside(run, run->results[i])) run->results[i] = run->out[next++];
  for (size_t v = 0; v < run->walk.visits.count; v++)
    if (is_inside(run, run->walk.visits.items[v].node)) run->walk.visits.items[v].node->is_bypassed = true;
}

/* A marked variable's own tensor keeps its gradient's history alive, which may lead back here, so a twin is kept. */
static void keep_argument(Checkpoint *record, Val x) {
  Scope *s = x.scope;
  Val kept = require_value(x, "inputs") && x.t->gradient_history ? with_history_of(x, x) : x;
  if (s->failed || !VECTOR_RESERVE(s, &record->arguments, 1)) return;
  record->arguments.items[record->arguments.count++] =
      (Argument){object_retain(kept.t), storage_save(s, x.t->storage, data_of(x), bytes_of(x))};
}

Val *checkpoint(Scope *s, Segment *segment, const Val *in, int num_in, int *num_out) {
  *num_out = 0;
  if (!s->mode.recording || s->mode.trace) return s->failed ? NULL : segment->run(segment, s, in, num_in, num_out);
  Checkpoint *record = scope_new_object(s, &checkpoint_type, sizeof(Checkpoint));
  if (!record) return NULL;
  record->segment = object_retain(segment);
  record->finds_anomalies = s->mode.finds_anomalies;
  for (int i = 0; i < num_in; i++) keep_argument(record, in[i]);
  Run run = run_segment(s, segment, in, num_in, &(DrawLog){.draws = &record->draws});
  if (run.num_out > 0) record_run(s, record, &run);
  walk_close(&run.walk);
  *num_out = s->failed ? 0 : run.num_results;
  return run.results;
}
