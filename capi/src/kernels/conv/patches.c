/* Convolution as matrix products. The matrix of patches has a row for each channel and tap and a column for each image
 * and output position. It never exists whole: a panel of it is made, used and dropped while it is in cache. */
#include <string.h>

#include "base/parallel.h"
#include "kernels/conv/staging.h"
#include "kernels/gemm.h"

enum {
  MAX_PATCH_ROWS = 256,
  MIN_PATCH_ROWS = 48,
  MAX_FILTERS = 256,
  MIN_FILTERS = 48,
  WANTED_TASKS = 16,           /* not the number of threads, because it decides the order of some sums */
  MIN_BUNDLE_COLUMNS = 256,    /* small images are taken together, so that few panels are ragged */
  SHARED_ELEMENTS = 512 << 10, /* staged at a time, if an image is smaller */
  PANEL_SCRATCH_BYTES = (MAX_PATCH_ROWS + 1 + MAX_FILTERS) * GEMM_PANEL_BYTES,
};

typedef struct {
  const Convolution *conv;
  const StagingKernels *kernels;
  Staging staging;
  const void *input, *weight, *output; /* the two that are read */
  ConvolutionResult result;
  int64_t positions, depth, panel_columns; /* depth: rows of patches, and so weights of one filter */
  int64_t channel_step, tap_step, filter_step, image_step;
  int64_t channel_blocks, filter_blocks, bundles;
  int workers;
  WorkerScratch panels, staged;
  int64_t staged_image_size;   /* of the channels that are staged together */
  int64_t first_image, images; /* towards the output: those that are staged */
  int64_t chunks;              /* towards the weight: parts of the batch, each with its own sum */
  void *chunk_sums;
} Job;

/* A worker's view of one panel of columns. */
typedef struct {
  int64_t group, image, first, columns; /* `first` counts positions from the start of `image` */
  PanelRuns runs;
  void *patches, *outputs, *gemm_scratch;
} Panel;

static bool start_job(Scope *s, Job *job) {
  const Convolution *conv = job->conv;
  if (!plan_staging(s, conv, &job->staging)) return false;
  int64_t bytes = (int64_t)dtype_bytes(conv->dtype);
  job->kernels = staging_kernels(conv->dtype);
  job->positions = output_positions(conv);
  job->depth = conv->channels * job->staging.taps;
  job->panel_columns = GEMM_PANEL_BYTES / bytes;
  job->tap_step = even_step(job->staging.taps, MAX_PATCH_ROWS);
  job->channel_step = even_step(conv->channels, MAX_PATCH_ROWS / job->tap_step);
  job->channel_blocks = CEIL_DIV(conv->channels, job->channel_step);
  job->filter_step = even_step(conv->filters, MAX_FILTERS);
  job->filter_blocks = CEIL_DIV(conv->filters, job->filter_step);
  job->image_step = even_step(conv->batch, CEIL_DIV(MIN_BUNDLE_COLUMNS, job->positions));
  job->bundles = CEIL_DIV(conv->batch, job->image_step);
  job->workers = parallel_workers(gemm_nanoseconds(conv->dtype, convolution_multiply_adds(conv)));
  job->panels = worker_scratch(s, conv, job->workers, (GEMM_SCRATCH_BYTES + PANEL_SCRATCH_BYTES) / bytes, false);
  return !s->failed;
}

static void open_panel(const Job *job, Panel *panel, int worker) {
  panel->gemm_scratch = scratch_of(job->panels, worker);
  panel->patches = (char *)panel->gemm_scratch + GEMM_SCRATCH_BYTES;
  panel->outputs = (char *)panel->patches + (size_t)(MAX_PATCH_ROWS + 1) * GEMM_PANEL_BYTES;
}

static void move_panel(const Job *job, Panel *panel, int64_t first, int64_t images) {
  panel->first = first;
  panel->columns = MIN(job->panel_columns, images * job->positions - first);
  find_panel_runs(&job->staging, job->staged_image_size, first, panel->columns, &panel->runs);
}

static PatchRows patch_rows(const Job *job, int64_t channel, int64_t tap) {
  return (PatchRows){channel, MIN(job->channel_step, job->conv->channels - channel), tap,
                     MIN(job->tap_step, job->staging.taps - tap)};
}

static int64_t weight_index(const Job *job, int64_t group, int64_t filter, const PatchRows *rows) {
  return (group * job->conv->filters + filter) * job->depth + rows->channel * job->staging.taps + rows->tap;
}

static int64_t input_index(const Job *job, int64_t image, int64_t group, int64_t channel) {
  const Convolution *conv = job->conv;
  return ((image * conv->groups + group) * conv->channels + channel) * input_positions(conv);
}

static int64_t output_index(const Job *job, const Panel *panel, int64_t filter, int64_t column) {
  int64_t position = panel->first + column, image = panel->image + position / job->positions;
  return ((image * job->conv->groups + panel->group) * job->conv->filters + filter) * job->positions +
         position % job->positions;
}

/* How many of the panel's columns, from `column` on, belong to one image. */
static int64_t columns_in_image(const Job *job, const Panel *panel, int64_t column) {
  return MIN(panel->columns - column, job->positions - (panel->first + column) % job->positions);
}

static void read_outputs(const Job *job, const Panel *panel, int64_t filter, int64_t filters) {
  for (int64_t column = 0, count; column < panel->columns; column += count) {
    count = columns_in_image(job, panel, column);
    job->kernels->move_rows(element_at(job->conv, panel->outputs, column), job->panel_columns,
                            element_at(job->conv, job->output, output_index(job, panel, filter, column)),
                            job->positions, filters, count, false);
  }
}

static void write_outputs(const Job *job, const Panel *panel, int64_t filter, int64_t filters) {
  for (int64_t column = 0, count; column < panel->columns; column += count) {
    count = columns_in_image(job, panel, column);
    job->kernels->move_rows(element_at(job->conv, job->result.data, output_index(job, panel, filter, column)),
                            job->positions, element_at(job->conv, panel->outputs, column), job->panel_columns, filters,
                            count, job->result.accumulate);
  }
}

/* Towards the output. The images are staged once, for all workers. */

static void stage_shared_channels(void *context, int64_t begin, int64_t end, int worker UNUSED) {
  const Job *job = context;
  const Convolution *conv = job->conv;
  void *staged = element_at(conv, job->staged.data, begin * job->staging.channel_size);
  if (job->first_image == 0)
    memset(staged, 0, (size_t)((end - begin) * job->staging.channel_size) * dtype_bytes(conv->dtype));
  job->kernels->stage(&job->staging, staged, element_at(conv, job->input, input_index(job, job->first_image, 0, begin)),
                      end - begin);
}

static void compute_output_panel(const Job *job, const Panel *panel, int64_t filter) {
  const Convolution *conv = job->conv;
  Gemm product = {.dtype = conv->dtype,
                  .m = MIN(job->filter_step, conv->filters - filter),
                  .n = panel->columns,
                  .b = matrix_at(panel->patches, job->panel_columns, false),
                  .c = panel->outputs,
                  .c_row_stride = job->panel_columns,
                  .row_bias = element_at(conv, job->result.bias, panel->group * conv->filters + filter)};
  bool in_place = columns_in_image(job, panel, 0) == panel->columns;
  if (in_place) {
    product.c = element_at(conv, job->result.data, output_index(job, panel, filter, 0));
    product.c_row_stride = job->positions;
    product.accumulate = job->result.accumulate;
  }
  for (int64_t channel = 0; channel < conv->channels; channel += job->channel_step)
    for (int64_t tap = 0; tap < job->staging.taps; tap += job->tap_step) {
      PatchRows rows = patch_rows(job, channel, tap);
      int64_t staged_index = (panel->group * conv->channels + channel) * job->staging.channel_size;
      job->kernels->gather_patches(&job->staging, &panel->runs, &rows, panel->patches,
                                   element_at(conv, job->staged.data, staged_index));
      product.k = rows.channels * rows.taps;
      product.a =
          matrix_at(element_at(conv, job->weight, weight_index(job, panel->group, filter, &rows)), job->depth, false);
      gemm_serial(&product, 1, panel->gemm_scratch);
      product.accumulate = true;
      product.row_bias = NULL;
    }
  if (!in_place) write_outputs(job, panel, filter, product.m);
}

static int64_t staged_panels(const Job *job) { return CEIL_DIV(job->images * job->positions, job->panel_columns); }

static void compute_output_panels(void *context, int64_t begin, int64_t end, int worker) {
  const Job *job = context;
  int64_t panels = staged_panels(job);
  Panel panel;
  open_panel(job, &panel, worker);
  panel.image = job->first_image;
  for (int64_t task = begin; task < end; task++) {
    panel.group = task / panels / job->filter_blocks;
    move_panel(job, &panel, task % panels * job->panel_columns, job->images);
    compute_output_panel(job, &panel, task / panels % job->filter_blocks * job->filter_step);
  }
}

static void to_output(Scope *s, const Convolution *conv, const void *input, const void *weight,
                      ConvolutionResult output) {
  Job job = {.conv = conv, .input = input, .weight = weight, .result = output};
  if (!start_job(s, &job)) return;
  int64_t channels = conv->groups * conv->channels, image_size = channels * job.staging.channel_size;
  job.staged_image_size = image_size;
  int64_t step = even_step(conv->batch, MAX(job.image_step, SHARED_ELEMENTS / image_size));
  job.staged = worker_scratch(s, conv, 1, step * image_size + STAGING_SLACK, false);
  if (s->failed) return;
  memset(element_at(conv, job.staged.data, step * image_size), 0, STAGING_SLACK * dtype_bytes(conv->dtype));
  for (; job.first_image < conv->batch; job.first_image += step) {
    job.images = MIN(step, conv->batch - job.first_image);
    int64_t panels = conv->groups * staged_panels(&job);
    while (job.workers > 1 && panels * job.filter_blocks < WANTED_TASKS && job.filter_step >= 2 * MIN_FILTERS) {
      job.filter_step = CEIL_DIV(job.filter_step, 2);
      job.filter_blocks = CEIL_DIV(conv->filters, job.filter_step);
    }
    parallel_for(job.workers, job.images * channels, stage_shared_channels, &job);
    parallel_for(job.workers, panels * job.filter_blocks, compute_output_panels, &job);
  }
}

/* Towards the input and the weight. A task has a block of channels, which it stages for a few images at a time. */

static bool start_adjoint(Scope *s, Job *job) {
  if (!start_job(s, job)) return false;
  const Convolution *conv = job->conv;
  while (conv->groups * job->channel_blocks * job->bundles < WANTED_TASKS &&
         job->channel_step / 2 * job->tap_step >= MIN_PATCH_ROWS) {
    job->channel_step = CEIL_DIV(job->channel_step, 2);
    job->channel_blocks = CEIL_DIV(conv->channels, job->channel_step);
  }
  job->staged_image_size = job->channel_step * job->staging.channel_size;
  int64_t bundle_size = job->image_step * job->staged_image_size;
  job->staged = worker_scratch(s, conv, job->workers, bundle_size + STAGING_SLACK, job->input != NULL);
  return !s->failed;
}

static void scatter_input_panel(const Job *job, const Panel *panel, int64_t channel, void *staged) {
  const Convolution *conv = job->conv;
  for (int64_t tap = 0; tap < job->staging.taps; tap += job->tap_step) {
    PatchRows rows = patch_rows(job, channel, tap);
    Gemm product = {.dtype = conv->dtype,
                    .m = rows.channels * rows.taps,
                    .n = panel->columns,
                    .b = matrix_at(panel->outputs, job->panel_columns, false),
                    .c = panel->patches,
                    .c_row_stride = job->panel_columns};
    for (int64_t filter = 0; filter < conv->filters; filter += job->filter_step) {
      product.k = MIN(job->filter_step, conv->filters - filter);
      product.a =
          matrix_at(element_at(conv, job->weight, weight_index(job, panel->group, filter, &rows)), job->depth, true);
      product.accumulate = filter > 0;
      read_outputs(job, panel, filter, product.k);
      gemm_serial(&product, 1, panel->gemm_scratch);
    }
    job->kernels->scatter_patches(&job->staging, &panel->runs, &rows, staged, panel->patches);
  }
}

static void compute_input_blocks(void *context, int64_t begin, int64_t end, int worker) {
  const Job *job = context;
  const Convolution *conv = job->conv;
  void *staged = scratch_of(job->staged, worker);
  Panel panel;
  open_panel(job, &panel, worker);
  for (int64_t task = begin; task < end; task++) {
    int64_t channel = task % job->channel_blocks * job->channel_step;
    panel.group = task / job->channel_blocks % conv->groups;
    panel.image = task / job->channel_blocks / conv->groups * job->image_step;
    int64_t images = MIN(job->image_step, conv->batch - panel.image);
    memset(staged, 0, job->staged.stride);
    for (int64_t first = 0; first < images * job->positions; first += job->panel_columns) {
      move_panel(job, &panel, first, images);
      scatter_input_panel(job, &panel, channel, staged);
    }
    for (int64_t i = 0; i < images; i++) {
      ConvolutionResult input = {
          element_at(conv, job->result.data, input_index(job, panel.image + i, panel.group, channel)),
          job->result.accumulate, element_at(conv, job->result.bias, panel.group * conv->channels + channel)};
      job->kernels->unstage(&job->staging, input, element_at(conv, staged, i * job->staged_image_size),
                            patch_rows(job, channel, 0).channels);
    }
  }
}

static void to_input(Scope *s, const Convolution *conv, const void *output, const void *weight,
                     ConvolutionResult input) {
  Job job = {.conv = conv, .output = output, .weight = weight, .result = input};
  if (start_adjoint(s, &job))
    parallel_for(job.workers, job.bundles * conv->groups * job.channel_blocks, compute_input_blocks, &job);
}

static void add_weight_panel(const Job *job, const Panel *panel, int64_t channel, const void *staged,
                             ConvolutionResult sum) {
  const Convolution *conv = job->conv;
  for (int64_t tap = 0; tap < job->staging.taps; tap += job->tap_step) {
    PatchRows rows = patch_rows(job, channel, tap);
    job->kernels->gather_patches(&job->staging, &panel->runs, &rows, panel->patches, staged);
    Gemm product = {.dtype = conv->dtype,
                    .n = rows.channels * rows.taps,
                    .k = panel->columns,
                    .a = matrix_at(panel->outputs, job->panel_columns, false),
                    .b = matrix_at(panel->patches, job->panel_columns, true),
                    .c_row_stride = job->depth,
                    .accumulate = sum.accumulate};
    for (int64_t filter = 0; filter < conv->filters; filter += job->filter_step) {
      product.m = MIN(job->filter_step, conv->filters - filter);
      product.c = element_at(conv, sum.data, weight_index(job, panel->group, filter, &rows));
      read_outputs(job, panel, filter, product.m);
      gemm_serial(&product, 1, panel->gemm_scratch);
    }
  }
}

static void compute_weight_blocks(void *context, int64_t begin, int64_t end, int worker) {
  const Job *job = context;
  const Convolution *conv = job->conv;
  void *staged = scratch_of(job->staged, worker);
  Panel panel;
  open_panel(job, &panel, worker);
  for (int64_t task = begin; task < end; task++) {
    int64_t channel = task % job->channel_blocks * job->channel_step, chunk = task / job->channel_blocks / conv->groups;
    panel.group = task / job->channel_blocks % conv->groups;
    ConvolutionResult sum = {.data = chunk_sum(conv, job->result, job->chunk_sums, chunk),
                             .accumulate = chunk == 0 && job->result.accumulate};
    for (int64_t bundle = chunk * job->bundles / job->chunks; bundle < (chunk + 1) * job->bundles / job->chunks;
         bundle++) {
      panel.image = bundle * job->image_step;
      int64_t images = MIN(job->image_step, conv->batch - panel.image);
      for (int64_t i = 0; i < images; i++)
        job->kernels->stage(&job->staging, element_at(conv, staged, i * job->staged_image_size),
                            element_at(conv, job->input, input_index(job, panel.image + i, panel.group, channel)),
                            patch_rows(job, channel, 0).channels);
      for (int64_t first = 0; first < images * job->positions; first += job->panel_columns) {
        move_panel(job, &panel, first, images);
        add_weight_panel(job, &panel, channel, staged, sum);
        sum.accumulate = true;
      }
    }
  }
}

static void to_weight(Scope *s, const Convolution *conv, const void *input, const void *output,
                      ConvolutionResult weight) {
  Job job = {.conv = conv, .input = input, .output = output, .result = weight};
  if (!start_adjoint(s, &job)) return;
  int64_t blocks = conv->groups * job.channel_blocks;
  job.chunks = MAX(1, MIN(job.bundles, WANTED_TASKS / blocks));
  if (!(job.chunk_sums = new_chunk_sums(s, conv, job.chunks))) return;
  parallel_for(job.workers, job.chunks * blocks, compute_weight_blocks, &job);
  add_chunk_sums(conv, weight, job.chunk_sums, job.chunks);
}

const ConvolutionMethod convolution_by_patches = {to_output, to_input, to_weight};
