#include "ops/nn/sweep.h"

#include "base/parallel.h"
#include "ops/array/joining.h"
#include "ops/array/slicing.h"
#include "ops/linalg/matmul.h"
#include "tensor/packed.h"

/* With this many rows each, threads take rows and never wait for one another. Otherwise they share each product. */
enum { LEAST_ROWS_PER_WORKER = 12 };

/* A right-hand factor, cut into panels that the matrix kernel reads where they lie, and what multiplying by it needs.
 */
typedef struct Panels {
  const char *data;
  DType dtype;
  int64_t batch, depth, columns, width;
  Matrix source;
  int workers; /* for one product */
  char *scratch;
} Panels;

static void pack_panels(const void *context, void *to, const void *from) {
  const Panels *p = context;
  int64_t bytes = (int64_t)dtype_bytes(p->dtype);
  for (int64_t first = 0; first < p->columns; first += p->width) {
    StridedWalk walk = {.ndim = 2,
                        .extent = {p->depth, MIN(p->width, p->columns - first)},
                        .to_stride = {p->width, 1},
                        .from_stride = {p->source.row_stride, p->source.column_stride}};
    copy_strided(walk, (char *)to + first * p->depth * bytes,
                 (const char *)from + first * p->source.column_stride * bytes, p->dtype);
  }
}

typedef struct {
  Sweep whole;
  int64_t rows_per_part;
  void (*all_steps)(const Sweep *sweep);
} Parts;

static void sweep_parts(void *context, int64_t begin, int64_t end, int worker) {
  const Parts *parts = context;
  Sweep sweep = parts->whole;
  sweep.first = begin * parts->rows_per_part;
  sweep.rows = MIN(end * parts->rows_per_part, sweep.rows) - sweep.first;
  sweep.worker = worker;
  parts->all_steps(&sweep);
}

void run_sweep(const Call *c, int64_t batch, Val weight, WeightUse use, void (*all_steps)(const Sweep *sweep)) {
  size_t bytes = dtype_bytes(dtype_of(weight));
  Panels p = {.dtype = dtype_of(weight),
              .batch = batch,
              .depth = dim_of(weight, use.transposed),
              .columns = dim_of(weight, !use.transposed),
              .width = (int64_t)(GEMM_PANEL_BYTES / bytes),
              .source = matrix_at(NULL, dim_of(weight, 1), use.transposed)};
  Packing packing = {{p.depth, p.columns}, (size_t)(p.depth * ROUND_UP(p.columns, p.width)) * bytes, pack_panels};
  p.data = packed_copy(weight, &packing, &p, use.may_keep);
  int workers = gemm_workers(&(Gemm){p.dtype, batch, p.columns, .k = p.depth}, 1);
  int parts = batch >= (int64_t)workers * LEAST_ROWS_PER_WORKER ? workers : 1;
  p.workers = workers / parts;
  p.scratch = scope_alloc(c->scope, (size_t)workers, GEMM_SCRATCH_BYTES);
  if (c->scope->failed || batch == 0 || p.columns == 0) return;
  Parts job = {{c, &p, .rows = batch}, CEIL_DIV(batch, parts), all_steps};
  parallel_for(parts, CEIL_DIV(batch, job.rows_per_part), sweep_parts, &job);
}

void *sweep_rows(const Sweep *sweep, Val x, int64_t t) {
  if (dim_of(x, 0) == 1) t = 0;
  return (char *)data_of(x) + (size_t)((t * dim_of(x, -2) + sweep->first) * dim_of(x, -1)) * dtype_bytes(dtype_of(x));
}

typedef struct {
  const Sweep *sweep;
  int64_t step;
  WeightProduct operands;
} StepProduct;

/* On odd steps each worker takes its share of the panels from last to first, and so starts with those that the step
 * before left in its cache. The product keeps the size of the whole batch, by which the kernel orders its sums. */
static void multiply_panels(void *context, int64_t begin, int64_t end, int worker) {
  const StepProduct *job = context;
  const Panels *b = job->sweep->weight;
  int64_t panels = CEIL_DIV(b->columns, b->width), share = CEIL_DIV(panels, b->workers);
  int64_t bytes = (int64_t)dtype_bytes(b->dtype);
  char *scratch = b->scratch + (size_t)(job->sweep->worker + worker) * GEMM_SCRATCH_BYTES;
  for (int64_t item = begin; item < end; item++) {
    int64_t first = item / share * share, last = MIN(first + share, panels) - 1;
    int64_t column = (job->step % 2 ? last - (item - first) : item) * b->width;
    Gemm product = {b->dtype,
                    b->batch,
                    MIN(b->width, b->columns - column),
                    b->depth,
                    matrix_at(job->operands.a, b->depth, false),
                    matrix_at(b->data + column * b->depth * bytes, b->width, false),
                    job->operands.c + column * bytes,
                    b->columns,
                    .accumulate = job->operands.accumulate,
                    .column_bias = job->operands.bias ? job->operands.bias + column * bytes : NULL};
    product.b.batch_stride = (job->step % 2 ? -1 : 1) * b->depth * b->width; /* so the next panel is fetched ahead */
    gemm_kernels(b->dtype)->multiply(&product, &(GemmBlock){.rows = job->sweep->rows, .columns = product.n}, scratch,
                                     0);
  }
}

void multiply_by_weight(const Sweep *sweep, int64_t t, WeightProduct product) {
  const Panels *b = sweep->weight;
  parallel_for(b->workers, CEIL_DIV(b->columns, b->width), multiply_panels, &(StepProduct){sweep, t, product});
}

Shape sequence_shape(const Call *c, int gates) {
  int64_t steps = dim_of(c->in[0], 0), batch = dim_of(c->in[0], 1), size = dim_of(c->in[0], 2) / gates;
  if (REQUIRE(c->scope, steps >= 1 && steps <= MAX_STEPS, "expected 1 to %d steps, got %lld", MAX_STEPS,
              (long long)steps) &&
      require_shape(c, 0, &SHAPE(steps, batch, gates * size)))
    require_shape(c, 1, &SHAPE(gates * size, size));
  return SHAPE(steps, batch, size);
}

Val sequence_gradient(const Backward *b, int output) {
  Val y = b->out[output];
  return present(b->out_grad[output]) ? b->out_grad[output]
                                      : literal(b->scope, &SHAPE(1, dim_of(y, 1), dim_of(y, 2)), dtype_of(y), 0);
}

void require_sequence_gradient(const Call *c, int input, Shape sequence) {
  if (dim_of(c->in[input], 0) == 1) sequence.dim[0] = 1;
  require_shape(c, input, &sequence);
}

Val *each_step(Val sequence, int steps) {
  Val *each = SCRATCH(sequence.scope, Val, steps);
  if (!each) return NULL;
  Unstack(sequence, 0, each);
  for (int64_t t = dim_of(sequence, 0); t < steps; t++) each[t] = each[0];
  return each;
}

Val states_before(Val first, Val states) {
  Val parts[] = {Reshape(first, &SHAPE(1, dim_of(first, 0), dim_of(first, 1))),
                 SliceAxis(states, 0, 0, dim_of(states, 0) - 1)};
  return dim_of(states, 0) > 1 ? Concat(parts, COUNT_OF(parts), 0) : parts[0];
}

static Val as_rows(Val x) { return Reshape(x, &SHAPE(dim_of(x, 0) * dim_of(x, 1), dim_of(x, 2))); }

Val recurrent_weight_gradient(Val products_grad, Val old_states) {
  return Matmul(as_rows(products_grad), as_rows(old_states), true, false);
}
