#include "base/parallel.h"
#include "fuse/block.h"
#include "kernels/block.h"
#include "kernels/convert.h"

enum {
  BLOCKS_PER_CHUNK = 8, /* threads take whole chunks, and sums are kept per chunk, so threads change no result */
  FEW_SLOTS = 4,        /* with no more than these, longer blocks fit too, and spread the cost of starting a gather */
  LONGER = 4,
  STACK_BYTES = 8192,
  WIDEST_ELEMENT = 8,
  FEW_OPERANDS = 8,
  LONGEST_PERIOD = 4096, /* of a broadcast operand that is worth writing out */
  LEAST_PERIODS = 4,
  MOST_STREAMS = 6,
  LEAST_ROWS_PER_CHUNK = 32, /* where each chunk keeps a row of partial sums */
  LEAST_STEPS_TO_PREFETCH = 4,
  LEAST_BYTES_TO_PREFETCH = 1 << 20,
};
static const double MEMORY_NANOSECONDS = 0.1; /* per element of an operand or a result */

typedef enum { READ_NOTHING, READ_DIRECTLY, READ_ONCE, READ_GATHERED } Access;

/* How a broadcast input is read. One that repeats soon is written out once, for a period and a block, so that every
 * block lies somewhere in that copy. */
typedef struct {
  StridedWalk walk;
  int64_t period;
  const char *written_out; /* or NULL */
} Gather;

typedef struct ProgramRun {
  const Program *program;
  const Operand *in;
  const Result *out;
  const uint8_t *access;      /* per input */
  const Gather *gathers;      /* one per gathered input, in order */
  int64_t size, block, chunk; /* in elements */
  int64_t row;                /* if not 0, no block crosses the end of a row of this length */
  size_t buffer_bytes;        /* of one slot */
  size_t worker_bytes;        /* a table of slots, then their buffers, then one for conversions */
  char *memory;
  const char *streams[MOST_STREAMS]; /* arrays whose next block is fetched while this one is computed */
  int num_streams;
  size_t prefetch_bytes; /* of each, before each step */
  double *partial_sums;  /* per chunk and output; NULL if no result is a sum */
  char **partial_rows;   /* per output that sums columns, a row for each chunk; NULL if there is none */
} Run;

static size_t table_bytes(const Program *p) {
  return ROUND_UP((size_t)program_slot_count(p) * sizeof(void *), CACHE_LINE_BYTES);
}

static DType output_slot_dtype(const Program *p, int output) {
  return p->dtypes[p->num_inputs + p->num_constants + output];
}

static void repeat(const Run *run, void *buffer, DType computed, const void *element, DType dtype) {
  _Alignas(WIDEST_ELEMENT) char converted[WIDEST_ELEMENT];
  if (dtype != computed) convert_elements(1, converted, computed, element, dtype);
  fill_elements((size_t)run->block, buffer, computed, dtype != computed ? converted : element);
}

static const void *read_gathered(const Gather *gather, const Operand *x, int64_t start, int64_t n, void *buffer) {
  const StridedWalk *walk = &gather->walk;
  if (walk->ndim == 2 && walk->from_stride[1] == 1 && !gather->written_out) {
    int64_t row = start / walk->extent[1], column = start % walk->extent[1];
    if (column + n <= walk->extent[1])
      return (const char *)x->data + (row * walk->from_stride[0] + column) * (int64_t)dtype_bytes(x->dtype);
  }
  return gather->written_out ? gather->written_out + (size_t)(start % gather->period) * dtype_bytes(x->dtype)
                             : read_strided(&gather->walk, start, n, buffer, x->data, x->dtype);
}

static void load_inputs(const Run *run, void **slots, char *buffers, int64_t start, int64_t n) {
  const Program *p = run->program;
  const Gather *gather = run->gathers;
  for (int i = 0; i < p->num_inputs; i++) {
    if (run->access[i] != READ_DIRECTLY && run->access[i] != READ_GATHERED) continue;
    const Operand *x = &run->in[i];
    char *buffer = buffers + (size_t)i * run->buffer_bytes;
    char *gathered = x->dtype == p->dtypes[i] ? buffer : buffers + (size_t)program_slot_count(p) * run->buffer_bytes;
    const void *source = run->access[i] == READ_DIRECTLY ? (const char *)x->data + (size_t)start * dtype_bytes(x->dtype)
                                                         : read_gathered(gather++, x, start, n, gathered);
    if (x->dtype != p->dtypes[i]) convert_elements((size_t)n, buffer, p->dtypes[i], source, x->dtype);
    slots[i] = x->dtype == p->dtypes[i] ? (void *)source : buffer;
  }
}

static bool is_sum(const Result *result) { return result->sink >= SINK_SUM; }
static bool is_direct(const Result *result, DType computed) {
  return result->sink == SINK_STORE && result->dtype == computed;
}
static char *element_of(const Result *result, int64_t index) {
  return (char *)result->data + (size_t)index * dtype_bytes(result->dtype);
}

/* Asks for a share of the next block before each step, so that memory works while the steps compute. */
static void prefetch_share(const Run *run, int64_t start, int step) {
  size_t first = (size_t)step * run->prefetch_bytes, last = MIN(first + run->prefetch_bytes, run->buffer_bytes);
  size_t offset = (size_t)start * run->program->element_bytes;
  for (size_t at = first; at < last; at += CACHE_LINE_BYTES)
    for (int i = 0; i < run->num_streams; i++) __builtin_prefetch(run->streams[i] + offset + at);
}

static void add_to_sums(const Run *run, int output, const void *block, int64_t start, int64_t n, double *sum) {
  const Result *result = &run->out[output];
  const BlockKernels *kernels = block_kernels(output_slot_dtype(run->program, output));
  if (result->sink == SINK_COLUMN_SUMS) {
    int64_t at = start / run->chunk * result->row + start % result->row;
    kernels->add_into((size_t)n, run->partial_rows[output] + (size_t)at * dtype_bytes(result->dtype), block);
    return;
  }
  *sum += kernels->sum((size_t)n, block);
  if (result->sink == SINK_SUM || (start + n) % result->row != 0) return;
  write_element(result->data, result->dtype, (size_t)(start / result->row), *sum);
  *sum = 0;
}

ALWAYS_INLINE void run_step(const Step *step, size_t n, void *const *slots) {
  if (step->loop)
    step->loop(n, slots[step->out], slots[step->in[0]], slots[step->in[1]], slots[step->in[2]]);
  else if (slots[step->out] != slots[step->in[0]])
    convert_elements(n, slots[step->out], step->to, slots[step->in[0]], step->from);
}

void program_run_block(const Program *program, size_t n, void *const *slots) {
  for (const Step *step = program->steps, *end = step + program->num_steps; step < end; step++)
    run_step(step, n, slots);
}

static void run_block(const Run *run, void **slots, char *buffers, int64_t start, int64_t n, double *sums) {
  const Program *p = run->program;
  void **outputs = slots + p->num_inputs + p->num_constants;
  load_inputs(run, slots, buffers, start, n);
  for (int i = 0; i < p->num_outputs; i++)
    if (is_direct(&run->out[i], output_slot_dtype(p, i))) outputs[i] = element_of(&run->out[i], start);
  bool prefetches = run->num_streams > 0 && start + 2 * run->block <= run->size;
  for (int k = 0; k < p->num_steps; k++) {
    if (prefetches) prefetch_share(run, start + run->block, k);
    run_step(&p->steps[k], (size_t)n, slots);
  }
  for (int i = 0; i < p->num_outputs; i++) {
    const Result *result = &run->out[i];
    DType computed = output_slot_dtype(p, i);
    if (result->sink == SINK_ADD)
      block_kernels(computed)->add_into((size_t)n, element_of(result, start), outputs[i]);
    else if (is_sum(result))
      add_to_sums(run, i, outputs[i], start, n, &sums[i]);
    else if (result->dtype != computed)
      convert_elements((size_t)n, element_of(result, start), result->dtype, outputs[i], computed);
  }
}

static void **slots_of(const Run *run, int worker) {
  return (void **)(run->memory + (size_t)worker * run->worker_bytes);
}

static void start_worker(const Run *run, int worker) {
  const Program *p = run->program;
  void **slots = slots_of(run, worker);
  char *buffers = (char *)slots + table_bytes(p);
  for (int i = 0, count = program_slot_count(p); i < count; i++) slots[i] = buffers + (size_t)i * run->buffer_bytes;
  for (int i = 0; i < p->num_inputs; i++)
    if (run->access[i] == READ_ONCE) repeat(run, slots[i], p->dtypes[i], run->in[i].data, run->in[i].dtype);
  for (int i = 0, slot = p->num_inputs; i < p->num_constants; i++, slot++)
    repeat(run, slots[slot], p->dtypes[slot], &p->constants[i], FLOAT64);
}

static void run_range(const Run *run, int worker, int64_t first, int64_t last, double *sums) {
  void **slots = slots_of(run, worker);
  char *buffers = (char *)slots + table_bytes(run->program);
  for (int64_t start = first, n; start < last; start += n) {
    n = MIN(run->block, last - start);
    if (run->row) n = MIN(n, run->row - start % run->row);
    run_block(run, slots, buffers, start, n, sums);
  }
}

static void run_chunks(void *context, int64_t begin, int64_t end, int worker) {
  const Run *run = context;
  const Program *p = run->program;
  start_worker(run, worker);
  for (int64_t chunk = begin; chunk < end; chunk++) {
    double *sums = run->partial_sums ? run->partial_sums + chunk * p->num_outputs : NULL;
    int64_t first = chunk * run->chunk;
    run_range(run, worker, first, MIN(run->size, first + run->chunk), sums);
  }
}

static void plan_blocks(Run *run, bool gathers) {
  const Program *p = run->program;
  int64_t per_block =
      p->element_bytes == sizeof(float) ? PROGRAM_BLOCK_BYTES / sizeof(float) : PROGRAM_BLOCK_BYTES / sizeof(double);
  run->chunk = per_block * BLOCKS_PER_CHUNK;
  run->block = MIN(run->size, gathers && program_slot_count(p) <= FEW_SLOTS ? per_block * LONGER : per_block);
  run->buffer_bytes = ROUND_UP((size_t)run->block * p->element_bytes, CACHE_LINE_BYTES);
  run->worker_bytes = table_bytes(p) + (size_t)(program_slot_count(p) + 2) * run->buffer_bytes;
}

/* Blocks that end with the operand's rows can be read in place. */
static void plan_strided(Run *run, const Operand *x, StridedWalk *walk) {
  *walk = (StridedWalk){.ndim = x->shape->ndim};
  memcpy(walk->extent, x->shape->dim, sizeof walk->extent);
  memcpy(walk->from_stride, x->strides->dim, sizeof walk->from_stride);
  shape_strides(x->shape, walk->to_stride);
  simplify_walk(walk);
  run->row = walk->extent[walk->ndim - 1];
}

static void plan_gather(Scope *s, Run *run, const Operand *x, const Shape *domain, Gather *gather) {
  gather->written_out = NULL;
  if (x->strides) {
    plan_strided(run, x, &gather->walk);
    return;
  }
  gather->walk = broadcast_walk(x->shape, domain);
  if (run->size == 0 || gather->walk.from_stride[0] != 0) return;
  gather->period = run->size / gather->walk.extent[0];
  int64_t length = gather->period + run->block;
  if (gather->period > LONGEST_PERIOD || run->size < LEAST_PERIODS * length) return;
  void *buffer = scope_alloc(s, (size_t)length, dtype_bytes(x->dtype));
  if (buffer) gather->written_out = read_strided(&gather->walk, 0, length, buffer, x->data, x->dtype);
}

static void plan_prefetch(Run *run) {
  const Program *p = run->program;
  if (p->num_steps < LEAST_STEPS_TO_PREFETCH || (size_t)run->size * p->element_bytes < LEAST_BYTES_TO_PREFETCH) return;
  run->prefetch_bytes = ROUND_UP(CEIL_DIV(run->buffer_bytes, (size_t)p->num_steps), CACHE_LINE_BYTES);
  for (int i = 0; i < p->num_inputs && run->num_streams < MOST_STREAMS; i++)
    if (run->access[i] == READ_DIRECTLY && dtype_bytes(run->in[i].dtype) == p->element_bytes)
      run->streams[run->num_streams++] = run->in[i].data;
  for (int i = 0; i < p->num_outputs && run->num_streams < MOST_STREAMS; i++)
    if (!is_sum(&run->out[i]) && dtype_bytes(run->out[i].dtype) == p->element_bytes)
      run->streams[run->num_streams++] = run->out[i].data;
}

static void plan_run(Scope *s, Run *run, const Shape *domain, uint8_t *access) {
  const Program *p = run->program;
  int gathered = 0;
  for (int i = 0; i < p->num_inputs; i++) {
    const Shape *shape = run->in[i].shape;
    int64_t size = p->last_read[i] == NEVER ? 0 : shape == domain ? run->size : shape_size(shape);
    access[i] = size == 0 ? READ_NOTHING : size == run->size ? READ_DIRECTLY : size == 1 ? READ_ONCE : READ_GATHERED;
    if (run->in[i].strides && size > 0) access[i] = READ_GATHERED;
    gathered += access[i] == READ_GATHERED;
  }
  plan_blocks(run, gathered > 0);
  Gather *gathers = gathered ? SCRATCH(s, Gather, gathered) : NULL;
  run->access = access;
  run->gathers = gathers;
  for (int i = 0; gathers && i < p->num_inputs; i++)
    if (access[i] == READ_GATHERED) plan_gather(s, run, &run->in[i], domain, gathers++);
}

/* A chunk holds whole rows, so no two threads add to one sum. */
static void cut_at_summed_rows(Run *run) {
  for (int i = 0; i < run->program->num_outputs; i++) {
    const Result *result = &run->out[i];
    if (result->sink <= SINK_SUM) continue;
    run->row = result->row;
    run->chunk =
        MAX(ROUND_UP(run->chunk, run->row), result->sink == SINK_COLUMN_SUMS ? LEAST_ROWS_PER_CHUNK * run->row : 0);
  }
}

static void make_room_for_sums(Scope *s, Run *run, int64_t chunks) {
  int outputs = run->program->num_outputs;
  for (int i = 0; i < outputs; i++) {
    const Result *result = &run->out[i];
    if (is_sum(result) && !run->partial_sums) run->partial_sums = ZEROED_SCRATCH(s, double, chunks *outputs);
    if (result->sink != SINK_COLUMN_SUMS) continue;
    if (!run->partial_rows && !(run->partial_rows = SCRATCH(s, char *, outputs))) return;
    run->partial_rows[i] = scope_alloc_zeroed(s, (size_t)(chunks * run->row), dtype_bytes(result->dtype));
  }
}

/* In pairs, so that the error grows with the logarithm of their number. */
static void store_column_sums(const Result *result, char *rows, int64_t count) {
  size_t bytes = (size_t)result->row * dtype_bytes(result->dtype);
  for (int64_t half; count > 1; count -= half) {
    half = count / 2;
    block_kernels(result->dtype)->add_into((size_t)(half * result->row), rows, rows + (size_t)(count - half) * bytes);
  }
  memcpy(result->data, rows, bytes);
}

static void store_sums(const Run *run, int64_t chunks) {
  int outputs = run->program->num_outputs;
  for (int i = 0; i < outputs; i++) {
    if (run->out[i].sink == SINK_COLUMN_SUMS) store_column_sums(&run->out[i], run->partial_rows[i], chunks);
    if (run->out[i].sink != SINK_SUM) continue;
    double total = 0;
    for (int64_t chunk = 0; chunk < chunks; chunk++) total += run->partial_sums[chunk * outputs + i];
    write_element(run->out[i].data, run->out[i].dtype, 0, total);
  }
}

const ProgramRun *program_prepare(Scope *s, const Program *program, const Shape *domain, const Operand *in,
                                  const Result *out, int workers) {
  Run *run = SCRATCH(s, Run, 1);
  uint8_t *access = SCRATCH(s, uint8_t, program->num_inputs);
  if (s->failed) return NULL;
  *run = (Run){program, in, out, .size = shape_size(domain)};
  plan_run(s, run, domain, access);
  run->memory = scope_alloc(s, (size_t)workers, run->worker_bytes);
  for (int worker = 0; run->memory && worker < workers; worker++) start_worker(run, worker);
  return s->failed ? NULL : run;
}

void program_run_range(const ProgramRun *run, int worker, int64_t start, int64_t count) {
  run_range(run, worker, start, start + count, NULL);
}

void program_run(Scope *s, const Program *program, const Shape *domain, const Operand *in, const Result *out) {
  size_t mark = scope_mark(s);
  uint8_t few[FEW_OPERANDS], *access = LOCAL_OR_SCRATCH(s, few, program->num_inputs);
  if (s->failed) return;
  Run run = {program, in, out, .size = shape_size(domain)};
  plan_run(s, &run, domain, access);
  plan_prefetch(&run);
  cut_at_summed_rows(&run);

  int64_t chunks = run.size == run.block ? run.size > 0 : CEIL_DIV(run.size, run.chunk);
  int operands = program->num_inputs + program->num_outputs;
  int workers = chunks > 1 ? parallel_workers((double)run.size * (program->cost + MEMORY_NANOSECONDS * operands)) : 1;

  _Alignas(CACHE_LINE_BYTES) char stack[STACK_BYTES];
  run.memory = LOCAL_OR_SCRATCH(s, stack, (size_t)workers * run.worker_bytes);
  make_room_for_sums(s, &run, chunks);
  if (!s->failed) {
    parallel_for(workers, chunks, run_chunks, &run);
    if (run.partial_sums) store_sums(&run, chunks);
  }
  scope_unwind(s, mark);
}
