/* Shares the channels of a depthwise convolution among threads. */
#include "kernels/conv/depthwise.h"

#include "base/parallel.h"
#include "kernels/gemm.h"

enum {
  RELATIVE_COST = 4, /* a multiply-add here, with its copies, takes as long as this many in a matrix product */
  MIN_GROUPS = 4,
  MAX_PADDED_POSITIONS = 1 << 18, /* bounds each worker's scratch */
};

typedef struct {
  const Convolution *conv;
  DepthwiseKernel kernel;
  DepthwiseBlock whole; /* its arrays start at the first channel of the first image */
  int64_t lanes, channel_blocks;
  WorkerScratch padded, weights;
} Job;

static double padded_positions(const Convolution *conv) {
  return (double)padded_size(&conv->axis[0]) * (double)padded_size(&conv->axis[1]) *
         (double)padded_size(&conv->axis[2]);
}

bool depthwise_suits(const Convolution *conv) {
  return conv->channels == 1 && conv->filters == 1 && conv->groups >= MIN_GROUPS &&
         padded_positions(conv) <= MAX_PADDED_POSITIONS;
}

/* Along one axis of the padded input. */
typedef struct {
  int64_t count, start, step;
} Progression;

static const int32_t *offset_table(Scope *s, const Job *job, const Progression along[SPATIAL_AXES]) {
  int64_t count = along[0].count * along[1].count * along[2].count, next = 0;
  int64_t height = padded_size(&job->conv->axis[1]), width = padded_size(&job->conv->axis[2]);
  int32_t *table = SCRATCH(s, int32_t, count + job->lanes);
  if (!table) return NULL;
  for (int64_t z = 0; z < along[0].count; z++)
    for (int64_t y = 0; y < along[1].count; y++) {
      int64_t row = (along[0].start + z * along[0].step) * height + along[1].start + y * along[1].step;
      for (int64_t x = 0; x < along[2].count; x++)
        table[next++] = (int32_t)((row * width + along[2].start + x * along[2].step) * job->lanes);
    }
  for (; next < count + job->lanes; next++) table[next] = table[next - 1];
  return table;
}

/* The one of the three arrays that is NULL is the one that is computed. */
static void compute_block(const Job *job, int worker, int64_t image, int64_t channel) {
  const Convolution *conv = job->conv;
  DepthwiseBlock block = job->whole;
  int64_t plane = image * conv->groups + channel;
  int64_t input = plane * block.inputs, weight = channel * block.taps, output = plane * block.outputs;
  block.channels = MIN(job->lanes, conv->groups - channel);
  block.input = element_at(conv, block.input, input);
  block.weight = element_at(conv, block.weight, weight);
  block.output = element_at(conv, block.output, output);
  block.result.data = element_at(conv, block.result.data, !block.input ? input : !block.weight ? weight : output);
  block.result.bias = element_at(conv, block.result.bias, channel);
  block.result.accumulate |= !block.weight && image > 0;
  block.padded = scratch_of(job->padded, worker);
  block.weights = scratch_of(job->weights, worker);
  job->kernel(&block);
}

/* A task is one vector of channels of one image, or of all the images if it sums the weight's gradient. */
static void compute_blocks(void *context, int64_t begin, int64_t end, int worker) {
  const Job *job = context;
  for (int64_t task = begin; task < end; task++) {
    int64_t first = task / job->channel_blocks, last = job->whole.weight ? first : job->conv->batch - 1;
    for (int64_t image = first; image <= last; image++)
      compute_block(job, worker, image, task % job->channel_blocks * job->lanes);
  }
}

static void run(Scope *s, const Convolution *conv, DepthwiseKernel kernel, DepthwiseBlock arrays, bool mirrors_taps) {
  Job job = {.conv = conv, .kernel = kernel, .whole = arrays, .lanes = depthwise_kernels(conv->dtype)->lanes};
  Progression inputs[SPATIAL_AXES], windows[SPATIAL_AXES], taps[SPATIAL_AXES];
  for (int a = 0; a < SPATIAL_AXES; a++) {
    const ConvolutionAxis *axis = &conv->axis[a];
    inputs[a] = (Progression){axis->input, axis->pad, 1};
    windows[a] = (Progression){axis->output, 0, axis->stride};
    taps[a] = mirrors_taps ? (Progression){axis->kernel, window_reach(axis) - 1, -axis->dilation}
                           : (Progression){axis->kernel, 0, axis->dilation};
  }
  job.whole.inputs = input_positions(conv);
  job.whole.outputs = output_positions(conv);
  job.whole.taps = kernel_taps(conv);
  job.whole.inputs_per_output = CEIL_DIV(job.whole.inputs, MAX(job.whole.outputs, 1));
  job.whole.planes_to_next = arrays.weight ? job.lanes : conv->groups;
  job.whole.padded_elements = (int64_t)padded_positions(conv) * job.lanes;
  job.whole.input_offsets = offset_table(s, &job, inputs);
  job.whole.window_offsets = offset_table(s, &job, windows);
  job.whole.tap_offsets = offset_table(s, &job, taps);
  job.channel_blocks = CEIL_DIV(conv->groups, job.lanes);
  int workers = parallel_workers(gemm_nanoseconds(conv->dtype, RELATIVE_COST * convolution_multiply_adds(conv)));
  job.padded = worker_scratch(s, conv, workers, job.whole.padded_elements, arrays.input != NULL);
  job.weights = worker_scratch(s, conv, workers, job.whole.taps * job.lanes, false);
  if (!s->failed) parallel_for(workers, (arrays.weight ? conv->batch : 1) * job.channel_blocks, compute_blocks, &job);
}

static void to_output(Scope *s, const Convolution *conv, const void *input, const void *weight,
                      ConvolutionResult output) {
  run(s, conv, depthwise_kernels(conv->dtype)->to_output,
      (DepthwiseBlock){.input = input, .weight = weight, .result = output}, false);
}

/* Without strides, the adjoint is a convolution from the output to the input with mirrored taps, whose sums stay in
 * registers. False if there is none, or if its padded plane is too large. */
static bool find_mirrored(const Convolution *conv, Convolution *mirrored) {
  *mirrored = *conv;
  for (ConvolutionAxis *axis = mirrored->axis; axis < mirrored->axis + SPATIAL_AXES; axis++) {
    *axis = (ConvolutionAxis){axis->output, axis->input,    axis->kernel,
                              axis->stride, axis->dilation, window_reach(axis) - 1 - axis->pad};
    if (axis->stride != 1 || axis->pad < 0 || axis->output != padded_size(axis) - window_reach(axis) + 1) return false;
  }
  return depthwise_suits(mirrored);
}

static void to_input(Scope *s, const Convolution *conv, const void *output, const void *weight,
                     ConvolutionResult input) {
  const DepthwiseKernels *kernels = depthwise_kernels(conv->dtype);
  Convolution mirrored;
  if (find_mirrored(conv, &mirrored))
    run(s, &mirrored, kernels->to_output, (DepthwiseBlock){.input = output, .weight = weight, .result = input}, true);
  else
    run(s, conv, kernels->to_input, (DepthwiseBlock){.output = output, .weight = weight, .result = input}, false);
}

static void to_weight(Scope *s, const Convolution *conv, const void *input, const void *output,
                      ConvolutionResult weight) {
  run(s, conv, depthwise_kernels(conv->dtype)->to_weight,
      (DepthwiseBlock){.input = input, .output = output, .result = weight}, false);
}

const ConvolutionMethod depthwise_convolution = {to_output, to_input, to_weight};
