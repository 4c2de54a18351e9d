#include "kernels/lines.h"

#include "base/parallel.h"

/* How many bundles add into one partial gradient of gamma and beta. */
enum { BUNDLES_PER_PART = 32 };
static const double NANOSECONDS_PER_BYTE = 0.08;

static int line_workers(AxisSplit split, DType dtype) {
  return parallel_workers((double)(split.outer * split.length * split.inner) * (double)dtype_bytes(dtype) *
                          NANOSECONDS_PER_BYTE);
}

static int64_t bundles_along_axis(AxisSplit split, int lanes) { return split.outer * CEIL_DIV(split.inner, lanes); }

typedef struct {
  const SoftmaxJob *job;
  DType dtype;
} SoftmaxWork;

static void softmax_task(void *context, int64_t begin, int64_t end, int worker UNUSED) {
  const SoftmaxWork *work = context;
  softmax_kernels(work->dtype)->softmax(work->job, begin, end);
}

void softmax_lines(const SoftmaxJob *job, DType dtype) {
  parallel_for(line_workers(job->split, dtype), bundles_along_axis(job->split, softmax_kernels(dtype)->lanes),
               softmax_task, &(SoftmaxWork){job, dtype});
}

typedef struct {
  NormalizeJob job;
  DType dtype;
  int64_t bundles;
} NormalizeWork;

static void normalize_task(void *context, int64_t begin, int64_t end, int worker UNUSED) {
  const NormalizeWork *work = context;
  const NormalizeKernels *kernels = normalize_kernels(work->dtype);
  (work->job.per_channel ? kernels->channels : kernels->layers)(&work->job, begin, end);
}

static void partial_gradients_task(void *context, int64_t begin, int64_t end, int worker UNUSED) {
  const NormalizeWork *work = context;
  for (int64_t part = begin; part < end; part++) {
    NormalizeJob job = work->job;
    size_t offset = (size_t)(part * job.split.length) * dtype_bytes(work->dtype);
    job.gamma_gradient = (char *)job.gamma_gradient + offset;
    job.beta_gradient = (char *)job.beta_gradient + offset;
    normalize_kernels(work->dtype)
        ->layers(&job, part * BUNDLES_PER_PART, MIN(work->bundles, (part + 1) * BUNDLES_PER_PART));
  }
}

static void layer_gradients(Scope *s, NormalizeWork work, int workers) {
  void *gamma_gradient = work.job.gamma_gradient, *beta_gradient = work.job.beta_gradient;
  int64_t parts = CEIL_DIV(work.bundles, BUNDLES_PER_PART), sizes[] = {parts, work.job.split.length};
  work.job.gamma_gradient = scope_alloc(s, (size_t)(parts * sizes[1]), dtype_bytes(work.dtype));
  work.job.beta_gradient = scope_alloc(s, (size_t)(parts * sizes[1]), dtype_bytes(work.dtype));
  if (s->failed) return;
  if (parts > 0) parallel_for(workers, parts, partial_gradients_task, &work);
  reduce_axes(s, REDUCE_SUM, 2, sizes, AXIS(0), gamma_gradient, work.job.gamma_gradient, work.dtype);
  reduce_axes(s, REDUCE_SUM, 2, sizes, AXIS(0), beta_gradient, work.job.beta_gradient, work.dtype);
}

void normalize_lines(Scope *s, NormalizeJob job, DType dtype) {
  if (job.split.inner == 0) job.split.outer = 0;
  AxisSplit split = job.split;
  int lanes = normalize_kernels(dtype)->lanes, workers = line_workers(split, dtype);
  int64_t channel_bundles = split.inner == 1 ? CEIL_DIV(split.length, lanes) : split.length;
  NormalizeWork work = {job, dtype, job.per_channel ? channel_bundles : bundles_along_axis(split, lanes)};
  if (job.gradient && !job.per_channel)
    layer_gradients(s, work, workers);
  else
    parallel_for(workers, work.bundles, normalize_task, &work);
}
