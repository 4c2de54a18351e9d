#include "ops/linalg/matrices.h"

#include "base/parallel.h"
#include "ops/array/transpose.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/elementwise/where.h"
#include "ops/linalg/matmul.h"

enum { SLOWER_THAN_GEMM = 4, NANOSECONDS_PER_ELEMENT = 4 };

bool require_floats(const Call *c, int lowest_rank) {
  return require_rank(c, 0, lowest_rank, MAX_DIMS) && require_float(c->scope, "A", dtype_of(c->in[0]));
}

bool require_square(const Call *c) {
  Val a = c->in[0];
  return require_matrices(c) && REQUIRE(c->scope, dim_of(a, -2) == dim_of(a, -1),
                                        "A: expected square matrices, got shape %s", shape_text(shape_of(a)).text);
}

bool require_wide(const Call *c) {
  Val a = c->in[0];
  return require_matrices(c) &&
         REQUIRE(c->scope, dim_of(a, -2) <= dim_of(a, -1), "A: expected no more rows than columns, got shape %s",
                 shape_text(shape_of(a)).text);
}

Shape batch_shape(Val x, int dropped) {
  Shape shape = *shape_of(x);
  shape.ndim -= dropped;
  return shape.ndim > 0 ? shape : SHAPE(1);
}

Val PerMatrix(Val x, Val matrices) {
  Shape shape = reduced_shape(shape_of(matrices), matrix_axes(matrices), true);
  return Reshape(x, &shape);
}

Val Times(Val a, Val b) { return BatchMatmul(a, b, false, false); }
Val QuotientOrZero(Val x, Val y) { return Mask(y, Div(x, Where(y, y, Like(y, 1)))); }
Val Transposed(Val x) { return SwapAxes(x, -2, -1); }
Val PlusTransposed(Val x) { return Add(x, Transposed(x)); }

typedef struct {
  const Call *call;
  MatrixKernel kernel;
  const MatrixJob *jobs; /* per worker */
  Val out[MATRIX_OPERANDS];
  int64_t items;
  bool *accepted;
} MatrixBatch;

static void *matrix_in(Val x, int64_t item, int64_t items) {
  return (char *)data_of(x) + bytes_of(x) / (size_t)items * (size_t)item;
}

static void run_items(void *context, int64_t begin, int64_t end, int worker) {
  const MatrixBatch *batch = context;
  const Call *c = batch->call;
  MatrixJob job = batch->jobs[worker];
  for (int64_t item = begin; item < end; item++) {
    for (int k = 0; k < c->num_in; k++) job.in[k] = matrix_in(c->in[k], item, batch->items);
    for (int k = 0; k < c->num_out; k++) job.out[k] = matrix_in(batch->out[k], item, batch->items);
    batch->accepted[item] = batch->kernel(&job);
  }
}

static MatrixJob *jobs_with_scratch(Scope *s, MatrixJob job, DType dtype, int workers) {
  MatrixJob *jobs = SCRATCH(s, MatrixJob, workers);
  for (int k = 0; jobs && k < workers; k++) {
    job.work = scope_alloc(s, (size_t)(job.rows * job.columns), dtype_bytes(dtype));
    job.panel = scope_alloc(s, (size_t)job.rows * FACTOR_BLOCK, dtype_bytes(dtype));
    job.pivots = SCRATCH(s, int64_t, job.rows);
    if (job.rows > FACTOR_BLOCK || job.multiplies) job.gemm_scratch = scope_alloc(s, 1, GEMM_SCRATCH_BYTES);
    jobs[k] = job;
  }
  return jobs;
}

void run_on_matrices(const Call *c, MatrixKernel kernel, MatrixJob job, const char *expected) {
  Scope *s = c->scope;
  Val last = c->in[c->num_in - 1];
  DType dtype = dtype_of(last);
  int64_t items = shape_product(shape_of(last), 0, ndim_of(last) - 2);
  job.rows = dim_of(last, -2);
  job.columns = dim_of(last, -1);
  double per_element = NANOSECONDS_PER_ELEMENT + gemm_nanoseconds(dtype, SLOWER_THAN_GEMM * (double)job.rows);
  int workers = parallel_workers((double)size_of(last) * per_element);
  workers = (int)MIN(workers, items);
  MatrixBatch batch = {c, kernel, jobs_with_scratch(s, job, dtype, workers), .items = items,
                       .accepted = SCRATCH(s, bool, items)};
  bool keeps_old_values = expected && c->into; /* a refusal must leave the caller's arrays as they were */
  for (int k = 0; k < c->num_out; k++)
    batch.out[k] = keeps_old_values ? new_array(s, shape_of(c->out[k]), dtype) : c->out[k];
  if (s->failed) return;
  parallel_for(workers, items, run_items, &batch);
  for (int64_t item = 0; expected && item < items; item++)
    if (!batch.accepted[item]) {
      fail_as(s, "LinAlgError", "A: expected %s, but matrix %lld of %lld is not", expected, (long long)item + 1,
              (long long)items);
      return;
    }
  for (int k = 0; keeps_old_values && k < c->num_out; k++) copy_values(c->out[k], batch.out[k]);
}
