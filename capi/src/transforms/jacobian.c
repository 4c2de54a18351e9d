#include "transforms/jacobian.h"

#include <math.h>

#include "autograd/forward.h"
#include "compile/batch.h"
#include "compile/capture.h"
#include "ops/array/joining.h"
#include "ops/array/transpose.h"
#include "ops/primitive/batching.h"
#include "ops/primitive/broadcast.h"
#include "ops/primitive/copy.h"
#include "ops/primitive/window.h"
#include "tensor/sparse.h"

enum { MAX_BLOCKS = 1 << 24 };

/* A chunk has as many rows as keep the arrays that its sweep makes within this, and at least one. */
static const double CHUNK_BYTES = 64 << 20;

/* A sweep from one input or output, its source, to all the arrays at the other end, its targets. */
typedef struct {
  const GraphPart *part;
  bool is_forward;
  int source, num_targets;
  const Val *targets;
  CapturedGraph captured; /* without a graph if the sweep must be run for each row */
  int64_t chunk_rows;
} LinearMap;

static Val source_of(const LinearMap *map) { return (map->is_forward ? map->part->in : map->part->out)[map->source]; }

/* Returns a value for each target, as scratch; NULL on failure. */
static Val *run_sweep(Scope *s, const LinearMap *map, Val seed) {
  const GraphPart *part = map->part;
  Val *seeds = ZEROED_SCRATCH(s, Val, part->num_in + part->num_out), *out = SCRATCH(s, Val, map->num_targets);
  if (s->failed) return NULL;
  seeds[map->source] = seed;
  (map->is_forward ? push_forward : pull_back)(s, part, seeds, out);
  for (int k = 0; k < map->num_targets && !s->failed; k++)
    out[k] = present(out[k]) ? densified(out[k]) : ZerosLike(map->targets[k]);
  return s->failed ? NULL : out;
}

/* The bytes of the values in a trace that depend on its first input; infinite if one has no room for another axis. */
static double bytes_per_row(Scope *s, const Trace *trace) {
  bool *depends = ZEROED_SCRATCH(s, bool, trace->nodes.count);
  double bytes = 0;
  for (size_t n = 0; depends && n < trace->nodes.count; n++) {
    const Node *node = trace->nodes.items[n];
    depends[n] = n == 0;
    for (uint32_t i = 0; i < node->num_in; i++) depends[n] |= depends[node->slots[i].producer->position];
    for (uint32_t i = node->num_in; depends[n] && i < node->num_in + node->num_out; i++) {
      Shape shape = slot_shape(node, i);
      if (shape.ndim == MAX_DIMS) return INFINITY;
      if (n == 0 || node->op->view != whole_view)
        bytes += (double)shape_size(&shape) * (double)dtype_bytes((DType)node->slots[i].dtype);
    }
  }
  return bytes;
}

static void capture_sweep(Scope *s, LinearMap *map) {
  Val source = source_of(map), seed;
  const Trace *trace = begin_capture(s, &source, 1, &seed);
  if (!trace) return;
  CapturedGraph captured = captured_graph(s, run_sweep(s, map, seed), map->num_targets);
  leave_capture(&s->mode);
  double rows = CHUNK_BYTES / bytes_per_row(s, trace);
  if (rows < 2) return;
  map->captured = captured;
  map->chunk_rows = (int64_t)MIN(rows, (double)size_of(source));
}

/* Rows [first, first + count) of the identity matrix that has a column for each element of `model`, in `shape`. */
static Val basis_rows(Val model, int64_t first, int64_t count, const Shape *shape) {
  Scope *s = model.scope;
  Window diagonal = diagonal_window(s, &SHAPE(count, size_of(model)), 0, 1, first);
  return Reshape(Embed(literal(s, &SHAPE(count), dtype_of(model), 1), &diagonal, 0), shape);
}

static void run_batched(Scope *s, const LinearMap *map, int64_t first, int64_t count, Val *out) {
  Val source = source_of(map);
  Shape shape = stacked_shape(s, count, shape_of(source));
  Val basis = basis_rows(source, first, count, &shape);
  const Val *in = captured_inputs(s, &map->captured, &basis);
  bool *in_batched = SCRATCH(s, bool, map->captured.num_inputs), *out_batched = SCRATCH(s, bool, map->num_targets);
  if (s->failed) return;
  for (int i = 0; i < map->captured.num_inputs; i++) in_batched[i] = map->captured.arguments[i] != NOT_FOUND;
  batch_graph_on_identity(s, map->captured.graph, count, &first, in, in_batched, out, out_batched);
  for (int k = 0; k < map->num_targets; k++) {
    shape = stacked_shape(s, count, shape_of(map->targets[k]));
    out[k] = BroadcastTo(out[k], &shape);
  }
}

static void run_one_row(Scope *s, const LinearMap *map, int64_t row, Val *out) {
  Val source = source_of(map), basis = basis_rows(source, row, 1, shape_of(source));
  const Val *results = run_sweep(s, map, basis);
  for (int k = 0; results && k < map->num_targets; k++) out[k] = results[k];
}

/* Joins chunks of rows. One operator takes only so many inputs, so a long list is joined in rounds. */
static Val joined(Val *chunks, int64_t count) {
  while (count > MAX_OPERANDS) {
    int64_t groups = CEIL_DIV(count, MAX_OPERANDS);
    for (int64_t g = 0; g < groups; g++)
      chunks[g] = Concat(chunks + g * MAX_OPERANDS, (int)MIN(MAX_OPERANDS, count - g * MAX_OPERANDS), 0);
    count = groups;
  }
  return Concat(chunks, (int)count, 0);
}

/* Sets a matrix for each target, with a row for each element of the source. */
static void map_identity(Scope *s, const LinearMap *map, Val *matrices) {
  int64_t rows = size_of(source_of(map)), count = CEIL_DIV(rows, map->chunk_rows);
  Val *chunks = SCRATCH(s, Val, count * map->num_targets);
  for (int64_t chunk = 0; chunk < count && !s->failed; chunk++) {
    size_t mark = scope_mark(s);
    int64_t first = chunk * map->chunk_rows, length = MIN(map->chunk_rows, rows - first);
    if (map->captured.graph)
      run_batched(s, map, first, length, matrices);
    else
      run_one_row(s, map, first, matrices);
    if (s->failed) return;
    for (int k = 0; k < map->num_targets; k++)
      matrices[k] = Reshape(matrices[k], &SHAPE(length, size_of(map->targets[k])));
    unwind_keeping(s, mark, matrices, map->num_targets);
    for (int k = 0; k < map->num_targets; k++) chunks[k * count + chunk] = matrices[k];
  }
  for (int k = 0; k < map->num_targets && !s->failed; k++)
    matrices[k] = rows > 0 ? joined(chunks + k * count, count) : NO_VAL;
}

static Shape block_shape(Val output, Val input) {
  Shape shape = *shape_of(output);
  for (int axis = 0; axis < ndim_of(input); axis++) shape_append(input.scope, &shape, dim_of(input, axis));
  return shape;
}

/* Sets the blocks that one source gives. `matrices` is room for one per target. */
static void fill_blocks(Scope *s, LinearMap *map, bool can_capture, Val *matrices, Val *blocks) {
  const GraphPart *part = map->part;
  size_t mark = scope_mark(s);
  if (can_capture && size_of(source_of(map)) > 1) capture_sweep(s, map);
  map_identity(s, map, matrices);
  for (int t = 0; t < map->num_targets && !s->failed; t++) {
    Val output = part->out[map->is_forward ? t : map->source], input = part->in[map->is_forward ? map->source : t];
    Shape shape = block_shape(output, input);
    Val block = matrices[t];
    if (present(block)) block = Reshape(Cast(map->is_forward ? SwapAxes(block, 0, 1) : block, dtype_of(input)), &shape);
    matrices[t] = settled(block, new_placeholder(s, &shape, dtype_of(input)), input);
  }
  if (s->failed) return;
  unwind_keeping(s, mark, matrices, map->num_targets);
  for (int t = 0; t < map->num_targets; t++)
    blocks[map->is_forward ? (size_t)t * (size_t)part->num_in + (size_t)map->source
                           : (size_t)map->source * (size_t)part->num_in + (size_t)t] = matrices[t];
}

static double total_size(const Val *arrays, int count) {
  double total = 0;
  for (int i = 0; i < count; i++) total += (double)size_of(arrays[i]);
  return total;
}

/* Refuses a result that no array could hold before any work is done. */
static bool check_blocks(Scope *s, const GraphPart *part) {
  if (!REQUIRE(s, (int64_t)part->num_in * part->num_out <= MAX_BLOCKS,
               "expected at most %d pairs of an input and an output, got %lld", MAX_BLOCKS,
               (long long)part->num_in * part->num_out))
    return false;
  for (int k = 0; k < part->num_out; k++)
    for (int i = 0; i < part->num_in && !s->failed; i++) {
      Shape shape = block_shape(part->out[k], part->in[i]);
      check_shape(s, &shape);
    }
  return !s->failed;
}

Val *jacobian(Scope *s, const GraphPart *part, JacobianMode mode) {
  if (!check_blocks(s, part)) return NULL;
  Survey survey = survey_part(s, part);
  bool is_forward = mode == CHEAPER_MODE ? !survey.needs_reverse_mode &&
                                               total_size(part->in, part->num_in) < total_size(part->out, part->num_out)
                                         : mode == FORWARD_MODE;
  if (is_forward && survey.hidden_loss_head) refuse_loss_head(s, survey.hidden_loss_head);
  LinearMap map = {.part = part,
                   .is_forward = is_forward,
                   .num_targets = is_forward ? part->num_out : part->num_in,
                   .targets = is_forward ? part->out : part->in,
                   .chunk_rows = 1};
  Val *blocks = SCRATCH(s, Val, part->num_in * part->num_out), *matrices = SCRATCH(s, Val, map.num_targets);
  for (; map.source < (is_forward ? part->num_in : part->num_out) && !s->failed; map.source++) {
    LinearMap from_source = map;
    fill_blocks(s, &from_source, !survey.calls_client, matrices, blocks);
  }
  return s->failed ? NULL : blocks;
}

Val *hessian(Scope *s, const GraphPart *part) {
  Val *gradients = SCRATCH(s, Val, part->num_in);
  if (!REQUIRE(s, part->num_out == 1, "outputs: expected one array, got %d", part->num_out) ||
      !REQUIRE(s, size_of(part->out[0]) == 1, "outputs: expected one number, got shape %s",
               shape_text(shape_of(part->out[0])).text))
    return NULL;
  bool recording = s->mode.recording;
  s->mode.recording = true;
  pull_back(s, part, (Val[]){OnesLike(part->out[0])}, gradients);
  s->mode.recording = recording;
  return jacobian(s, &(GraphPart){part->in, gradients, part->num_in, part->num_in, .is_reused = true}, REVERSE_MODE);
}
