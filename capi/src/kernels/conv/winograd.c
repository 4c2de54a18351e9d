/* Each task transforms its own blocks of tiles and of weights, so that the points never leave its cache. */
#include "kernels/conv/winograd.h"

#include "base/parallel.h"
#include "kernels/gemm.h"

enum {
  MAX_TILES = 64,     /* in a block */
  SLICE_TILES = 256,  /* interleaved at a time, if an image has fewer */
  FILTER_BYTES = 256, /* of a row of the weights or the outputs at one point, at most */
  MIN_CHANNELS = 16,
  MIN_TILES = 4,
  WANTED_TASKS = 8, /* not the number of threads, because it decides the order of the weight's sums */
};

typedef struct {
  const Convolution *conv;
  const WinogradKernels *kernels;
  const void *input, *output; /* the plain images that are read */
  ConvolutionResult result;
  WinogradWeight weight;
  TiledImages tiled_input, tiled_output;
  int64_t image_step, tile_step, channel_step, filter_step, channel_blocks, filter_blocks;
  int64_t first_image, images, tiles; /* the slice of the batch that is interleaved */
  int workers;
  WorkerScratch inputs, weights, outputs;
  int64_t chunks; /* towards the weight: parts of a slice, each with its own sum */
  void *chunk_sums;
} Job;

static int64_t tiles_along(const ConvolutionAxis *axis) { return CEIL_DIV(axis->output, WINOGRAD_TILE); }
static int64_t tiles_in_image(const Convolution *conv) {
  return tiles_along(&conv->axis[1]) * tiles_along(&conv->axis[2]);
}

bool winograd_suits(const Convolution *conv) {
  const ConvolutionAxis *depth = &conv->axis[0];
  if (conv->groups != 1 || MIN(conv->channels, conv->filters) < MIN_CHANNELS) return false;
  if (depth->input != 1 || depth->output != 1 || depth->kernel != 1 || depth->pad != 0) return false;
  for (const ConvolutionAxis *axis = depth + 1; axis < depth + SPATIAL_AXES; axis++)
    if (axis->kernel != WINOGRAD_KERNEL || axis->stride != 1 || axis->dilation != 1) return false;
  bool tiles_are_half_full = tiles_in_image(conv) * WINOGRAD_TILE * WINOGRAD_TILE <= 2 * output_positions(conv);
  return tiles_are_half_full && conv->batch * tiles_in_image(conv) >= MIN_TILES;
}

static int64_t planes_in_image(const Job *job, const TiledImages *tiled) {
  return CEIL_DIV(tiled->channels, job->kernels->lanes);
}

static TiledImages new_tiled(Scope *s, const Job *job, bool is_input) {
  const Convolution *conv = job->conv;
  const ConvolutionAxis *y = &conv->axis[1], *x = &conv->axis[2];
  TiledImages tiled =
      is_input ? (TiledImages){NULL, conv->channels, y->input, x->input, y->pad, x->pad, tiles_along(y), tiles_along(x)}
               : (TiledImages){NULL, conv->filters, y->output, x->output, 0, 0, tiles_along(y), tiles_along(x)};
  int64_t vectors = job->image_step * planes_in_image(job, &tiled) * tiled.height * tiled.width;
  tiled.data = scope_alloc(s, (size_t)(vectors * job->kernels->lanes), dtype_bytes(conv->dtype));
  return tiled;
}

static WorkerScratch new_points(Scope *s, const Job *job, int64_t rows, int64_t columns) {
  return worker_scratch(s, job->conv, job->workers, WINOGRAD_POINTS * (rows * columns + WINOGRAD_PADDING), false);
}

static bool start_job(Scope *s, Job *job) {
  const Convolution *conv = job->conv;
  int64_t bytes = (int64_t)dtype_bytes(conv->dtype);
  job->kernels = winograd_kernels(conv->dtype);
  job->image_step = even_step(conv->batch, CEIL_DIV(SLICE_TILES, tiles_in_image(conv)));
  /* An even number of blocks divides equally between two workers. */
  int64_t tiles = job->image_step * tiles_in_image(conv);
  job->tile_step = tiles <= MAX_TILES ? tiles : even_step(CEIL_DIV(tiles, 2), MAX_TILES);
  /* These are also the strides of the matrices. Gaps between rows would leave some of the cache's sets unused. */
  job->channel_step = ROUND_UP(even_step(conv->channels, WINOGRAD_CHANNEL_BYTES / bytes), job->kernels->lanes);
  job->filter_step = ROUND_UP(even_step(conv->filters, FILTER_BYTES / bytes), job->kernels->lanes);
  job->channel_blocks = CEIL_DIV(conv->channels, job->channel_step);
  job->filter_blocks = CEIL_DIV(conv->filters, job->filter_step);
  job->workers = parallel_workers(gemm_nanoseconds(conv->dtype, convolution_multiply_adds(conv) / 2));
  job->tiled_input = new_tiled(s, job, true);
  job->tiled_output = new_tiled(s, job, false);
  job->inputs = new_points(s, job, job->tile_step, job->channel_step);
  job->weights = new_points(s, job, job->channel_step, job->filter_step);
  job->outputs = new_points(s, job, job->tile_step, job->filter_step);
  return !s->failed;
}

/* One vector of channels of one image of the slice, in both forms. */
typedef struct {
  void *interleaved;
  int64_t index, channel, channels, positions; /* `index` is its first element in the plain images */
} Plane;

static Plane plane_of(const Job *job, const TiledImages *tiled, int64_t number) {
  int64_t lanes = job->kernels->lanes, planes = planes_in_image(job, tiled), positions = tiled->height * tiled->width;
  int64_t channel = number % planes * lanes, image = job->first_image + number / planes;
  return (Plane){element_at(job->conv, tiled->data, number * positions * lanes),
                 (image * tiled->channels + channel) * positions, channel, MIN(lanes, tiled->channels - channel),
                 positions};
}

/* The input's planes come first, and then the output's if it is read. */
static void interleave_planes(void *context, int64_t begin, int64_t end, int worker UNUSED) {
  const Job *job = context;
  int64_t inputs = job->images * planes_in_image(job, &job->tiled_input);
  for (int64_t i = begin; i < end; i++) {
    Plane plane = i < inputs ? plane_of(job, &job->tiled_input, i) : plane_of(job, &job->tiled_output, i - inputs);
    job->kernels->interleave(plane.interleaved,
                             element_at(job->conv, i < inputs ? job->input : job->output, plane.index), plane.positions,
                             plane.channels, plane.positions);
  }
}

static void deinterleave_planes(void *context, int64_t begin, int64_t end, int worker UNUSED) {
  const Job *job = context;
  for (int64_t i = begin; i < end; i++) {
    Plane plane = plane_of(job, &job->tiled_output, i);
    ConvolutionResult to = {element_at(job->conv, job->result.data, plane.index), job->result.accumulate,
                            element_at(job->conv, job->result.bias, plane.channel)};
    job->kernels->deinterleave(to, plane.positions, plane.interleaved, plane.channels, plane.positions);
  }
}

static void start_slice(Job *job) {
  job->images = MIN(job->image_step, job->conv->batch - job->first_image);
  job->tiles = job->images * tiles_in_image(job->conv);
  int64_t planes =
      planes_in_image(job, &job->tiled_input) + (job->output ? planes_in_image(job, &job->tiled_output) : 0);
  parallel_for(job->workers, job->images * planes, interleave_planes, job);
}

typedef struct {
  PointMatrices input, weight, output;
} Block;

static Block block_at(const Job *job, int worker, int64_t tile, int64_t channel, int64_t filter) {
  int64_t tiles = MIN(job->tile_step, job->tiles - tile);
  int64_t channels = MIN(job->channel_step, job->conv->channels - channel);
  int64_t filters = MIN(job->filter_step, job->conv->filters - filter);
  return (Block){{scratch_of(job->inputs, worker), job->tile_step * job->channel_step + WINOGRAD_PADDING,
                  job->channel_step, tile, tiles, channel, channels},
                 {scratch_of(job->weights, worker), job->channel_step * job->filter_step + WINOGRAD_PADDING,
                  job->filter_step, channel, channels, filter, filters},
                 {scratch_of(job->outputs, worker), job->tile_step * job->filter_step + WINOGRAD_PADDING,
                  job->filter_step, tile, tiles, filter, filters}};
}

static void compute_output_blocks(void *context, int64_t begin, int64_t end, int worker) {
  const Job *job = context;
  int64_t tile_blocks = CEIL_DIV(job->tiles, job->tile_step);
  for (int64_t task = begin; task < end; task++)
    for (int64_t channel = 0; channel < job->conv->channels; channel += job->channel_step) {
      Block block =
          block_at(job, worker, task % tile_blocks * job->tile_step, channel, task / tile_blocks * job->filter_step);
      bool has_weights = job->channel_blocks == 1 && task > begin && task % tile_blocks > 0; /* from the task before */
      if (!has_weights) job->kernels->weight_to_points(&block.weight, &job->weight);
      job->kernels->input_to_points(&block.input, &job->tiled_input);
      job->kernels->multiply(&block.output, &block.input, false, &block.weight, channel > 0);
      if (channel + job->channel_step >= job->conv->channels)
        job->kernels->points_to_output(&block.output, &job->tiled_output);
    }
}

static void compute_output(Scope *s, Job *job) {
  if (!start_job(s, job)) return;
  for (; job->first_image < job->conv->batch; job->first_image += job->image_step) {
    start_slice(job);
    parallel_for(job->workers, CEIL_DIV(job->tiles, job->tile_step) * job->filter_blocks, compute_output_blocks, job);
    parallel_for(job->workers, job->images * planes_in_image(job, &job->tiled_output), deinterleave_planes, job);
  }
}

static void to_output(Scope *s, const Convolution *conv, const void *input, const void *weight,
                      ConvolutionResult output) {
  compute_output(
      s, &(Job){.conv = conv, .input = input, .weight = {(void *)weight, conv->channels, false}, .result = output});
}

/* At stride 1, the adjoint is itself a convolution. Its pad may be negative. */
static void to_input(Scope *s, const Convolution *conv, const void *output, const void *weight,
                     ConvolutionResult input) {
  Convolution adjoint = *conv;
  adjoint.channels = conv->filters;
  adjoint.filters = conv->channels;
  for (int a = 1; a < SPATIAL_AXES; a++) {
    adjoint.axis[a].input = conv->axis[a].output;
    adjoint.axis[a].output = conv->axis[a].input;
    adjoint.axis[a].pad = WINOGRAD_KERNEL - 1 - conv->axis[a].pad;
  }
  compute_output(
      s, &(Job){.conv = &adjoint, .input = output, .weight = {(void *)weight, conv->channels, true}, .result = input});
}

/* Chunk c sums blocks c, c + chunks, ... of the slice's tiles. If the last slice is short, some chunks get no block. */
static void compute_weight_blocks(void *context, int64_t begin, int64_t end, int worker) {
  const Job *job = context;
  for (int64_t task = begin; task < end; task++) {
    int64_t channel = task % job->channel_blocks * job->channel_step;
    int64_t filter = task / job->channel_blocks % job->filter_blocks * job->filter_step;
    int64_t chunk = task / job->channel_blocks / job->filter_blocks;
    int64_t first = chunk * job->tile_step, step = job->chunks * job->tile_step;
    WinogradWeight sum = {chunk_sum(job->conv, job->result, job->chunk_sums, chunk), job->conv->channels, false};
    bool accumulate = job->first_image > 0 || (chunk == 0 && job->result.accumulate);
    for (int64_t tile = first; tile < job->tiles; tile += step) {
      Block block = block_at(job, worker, tile, channel, filter);
      job->kernels->input_to_points(&block.input, &job->tiled_input);
      job->kernels->output_to_points(&block.output, &job->tiled_output);
      job->kernels->multiply(&block.weight, &block.input, true, &block.output, tile > first);
      if (tile + step >= job->tiles) job->kernels->points_to_weight(&block.weight, &sum, accumulate);
    }
  }
}

static void to_weight(Scope *s, const Convolution *conv, const void *input, const void *output,
                      ConvolutionResult weight) {
  Job job = {.conv = conv, .input = input, .output = output, .result = weight};
  if (!start_job(s, &job)) return;
  int64_t blocks = job.channel_blocks * job.filter_blocks;
  job.chunks = MAX(1, MIN(job.image_step * tiles_in_image(conv) / job.tile_step, WANTED_TASKS / blocks));
  if (!(job.chunk_sums = new_chunk_sums(s, conv, job.chunks))) return;
  for (; job.first_image < conv->batch; job.first_image += job.image_step) {
    start_slice(&job);
    parallel_for(job.workers, job.chunks * blocks, compute_weight_blocks, &job);
  }
  add_chunk_sums(conv, weight, job.chunk_sums, job.chunks);
}

const ConvolutionMethod winograd_convolution = {to_output, to_input, to_weight};
