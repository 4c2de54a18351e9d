/* Each worker takes some rows of the last layer's output. A layer computes its rows a step at a time, and before each
 * step has the layer before it compute those input rows that are still missing, into a buffer that holds just enough.
 */
#include "kernels/conv/chain.h"

#include <string.h>

#include "base/parallel.h"
#include "kernels/pool.h"

enum {
  LEAST_CHAINED_BYTES = 320 << 10, /* a smaller result stays in the second-level cache anyway */
  MAX_BUFFER_BYTES = 400 << 10,    /* of one worker, for all the layers that run together */
  STEP_PIXELS = 64,                /* roughly: enough to repay reading a layer's weights */
  LEAST_IMAGE_PIXELS = 48,         /* a step stays within one image, so smaller images would make it too short */
  SPARE_BYTES = 32 << 10,          /* see buffer_rows() */
  LEAST_ROWS_PER_WORKER = 4,
  REPEATED_PERCENT = 6, /* of the work, at most: neighbouring workers both compute the rows where they meet */
};

static int64_t output_rows(const Layer *layer) { return layer->batch * layer->y.output; }
static int64_t row_bytes(const Layer *layer) {
  return layer->x.output * output_channels(layer) * (int64_t)dtype_bytes(layer->dtype);
}
static int64_t output_bytes(const Layer *layer) { return output_rows(layer) * row_bytes(layer); }
static int64_t step_rows(const Layer *layer) {
  return even_step(layer->y.output, CEIL_DIV(STEP_PIXELS, layer->x.output));
}

/* How many rows of its input one step of the layer reads, at most. */
static int64_t rows_read(const Layer *layer) {
  return MIN((step_rows(layer) - 1) * layer->y.stride + window_reach(&layer->y), layer->y.input);
}

bool is_worth_chaining(const Layer *first, const Layer *second) {
  return first->method != LAYER_WINOGRAD && second->method != LAYER_WINOGRAD && !second->input_is_planar &&
         first->batch == second->batch && first->y.output == second->y.input && first->x.output == second->x.input &&
         output_channels(first) == input_channels(second) && output_bytes(first) >= LEAST_CHAINED_BYTES &&
         second->y.output * second->x.output >= LEAST_IMAGE_PIXELS;
}

/* ---- Running stages together ---- */

/* A worker's buffer for the output of one stage, and the rows that are in it. */
typedef struct {
  _Alignas(CACHE_LINE_BYTES) char *data;
  Span rows;
  int64_t front; /* the row at `data`; 0 for a ring */
} Buffer;

typedef struct {
  const Layer *stages;
  int count;
  Buffer *buffers; /* `count` for each worker */
} Chain;

/* How many of the stage's rows its buffer holds. A direct reader whose windows overlap, such as 3x3 with stride 1,
 * needs the last rows again, and those are moved to the front when the buffer is full. Spare rows make that less
 * frequent. */
static int64_t buffer_rows(const Layer *writer) {
  const Layer *reader = writer + 1;
  bool moves_rows = !slides(reader) && window_reach(&reader->y) > reader->y.stride;
  return rows_read(reader) + (moves_rows ? SPARE_BYTES / row_bytes(writer) : 0);
}

static Pixels pixels_from_row(const Layer *writer, char *data, int64_t first_row) {
  return (Pixels){data, first_row * writer->x.output, output_channels(writer)};
}

static void fill_buffer(const Chain *chain, Buffer *buffers, int stage, Span wanted);

/* Computes rows [begin, end) of a stage, counted through the images. */
/* NOLINTNEXTLINE(misc-no-recursion): one level for each stage */
static void compute_stage(const Chain *chain, Buffer *buffers, int stage, Pixels output, int64_t begin, int64_t end) {
  Layer layer = chain->stages[stage];
  const ConvolutionAxis *y = &layer.y;
  layer.output = output;
  if (stage > 0 && slides(&layer)) layer.ring_rows = buffer_rows(&chain->stages[stage - 1]);
  for (int64_t rows, step = step_rows(&layer); begin < end; begin += rows) {
    int64_t image = begin / y->output, row = begin % y->output;
    rows = even_step(MIN(end - begin, y->output - row), step);
    if (stage > 0) {
      int64_t top = row * y->stride - y->pad, bottom = top + (rows - 1) * y->stride + window_reach(y);
      Span wanted = {image * y->input + MAX(top, 0), image * y->input + MIN(bottom, y->input)};
      if (wanted.begin < wanted.end) fill_buffer(chain, buffers, stage - 1, wanted);
      const Buffer *input = &buffers[stage - 1];
      layer.input = pixels_from_row(&chain->stages[stage - 1], input->data, input->front);
    }
    compute_rows(&layer, begin, begin + rows);
  }
}

/* Computes those of the wanted rows that the stage's buffer lacks. For a depthwise or pooling reader the buffer is a
 * ring. Any other reader needs its rows in order, so those that are kept move to the front when room runs out. */
/* NOLINTNEXTLINE(misc-no-recursion): as above */
static void fill_buffer(const Chain *chain, Buffer *buffers, int stage, Span wanted) {
  const Layer *writer = &chain->stages[stage], *reader = writer + 1;
  Buffer *buffer = &buffers[stage];
  Span old = buffer->rows;
  int64_t next = wanted.begin >= old.begin && wanted.begin < old.end ? MIN(old.end, wanted.end) : wanted.begin;
  buffer->rows = wanted;
  int64_t capacity = buffer_rows(writer), kept = next - wanted.begin;
  if (!slides(reader) && (kept == 0 || wanted.end > buffer->front + capacity)) {
    if (kept > 0)
      memmove(buffer->data, buffer->data + (wanted.begin - buffer->front) * row_bytes(writer),
              (size_t)(kept * row_bytes(writer)));
    buffer->front = wanted.begin;
  }
  for (int64_t end; next < wanted.end; next = end) {
    int64_t front = slides(reader) ? next - next % capacity : buffer->front;
    end = MIN(wanted.end, front + capacity);
    compute_stage(chain, buffers, stage, pixels_from_row(writer, buffer->data, front), next, end);
  }
}

static void compute_last_rows(void *context, int64_t begin, int64_t end, int worker) {
  const Chain *chain = context;
  int last = chain->count - 1;
  compute_stage(chain, chain->buffers + (size_t)worker * (size_t)chain->count, last, chain->stages[last].output, begin,
                end);
}

static size_t buffer_bytes(const Layer *writer) {
  return ROUND_UP((size_t)(buffer_rows(writer) * row_bytes(writer)), CACHE_LINE_BYTES);
}

/* Storing part of a vector is slow, so a layer with 10 filters, say, computes 16 and its reader ignores the last 6.
 * Packed weights and a Finish always have room for whole vectors. */
static void fill_last_vector(Layer *writer) {
  if (writer->method == LAYER_DIRECT && writer->groups == 1 && !writer->finish.addend && slides(writer + 1))
    writer->filters = ROUND_UP(writer->filters, direct_layer_kernels(writer->dtype)->lanes);
}

static void run_together(Scope *s, Layer *stages, int count, int workers) {
  size_t bytes = 0;
  for (int stage = 0; stage + 1 < count; stage++) {
    fill_last_vector(&stages[stage]);
    bytes += buffer_bytes(&stages[stage]);
  }
  Chain chain = {stages, count, ZEROED_SCRATCH(s, Buffer, (size_t)workers * (size_t)count)};
  char *memory = scope_alloc(s, (size_t)workers, bytes);
  if (s->failed) return;
  for (int worker = 0; worker < workers; worker++)
    for (int stage = 0; stage + 1 < count; memory += buffer_bytes(&stages[stage++]))
      chain.buffers[worker * count + stage].data = memory;
  parallel_for(workers, output_rows(&stages[count - 1]), compute_last_rows, &chain);
}

/* ---- Choosing which stages run together ---- */

static double chain_nanoseconds(const Layer *stages, int count) {
  double total = 0;
  for (int stage = 0; stage < count; stage++) total += layer_nanoseconds(&stages[stage]);
  return total;
}

/* Whether the stages' buffers fit in the cache together, and workers would repeat few of each other's rows. */
static bool suit_each_other(const Layer *stages, int count, int workers) {
  double repeated = 0, shared_rows = 0;
  size_t bytes = 0;
  for (int stage = count - 2; stage >= 0; stage--) {
    const Layer *writer = &stages[stage];
    const ConvolutionAxis *y = &writer[1].y;
    if (!is_worth_chaining(writer, writer + 1)) return false;
    bytes += buffer_bytes(writer);
    shared_rows = MAX((shared_rows - 1) * (double)y->stride + (double)window_reach(y), 0);
    repeated += layer_nanoseconds(writer) * shared_rows / (double)output_rows(writer) * (workers - 1);
  }
  return (count == 2 || bytes <= MAX_BUFFER_BYTES) &&
         output_rows(&stages[count - 1]) >= (int64_t)LEAST_ROWS_PER_WORKER * workers &&
         repeated <= chain_nanoseconds(stages, count) * REPEATED_PERCENT / 100;
}

/* Stages that do not suit each other are cut where the least data passes, and that is stored whole. */
/* NOLINTNEXTLINE(misc-no-recursion): one level for each stage */
static void run_stages(Scope *s, Layer *stages, int count) {
  if (s->failed) return;
  size_t mark = scope_mark(s);
  int workers = parallel_workers(chain_nanoseconds(stages, count));
  if (count == 1) {
    run_layer(s, stages);
  } else if (suit_each_other(stages, count, workers)) {
    run_together(s, stages, count, workers);
  } else {
    int cut = 0;
    for (int stage = 1; stage + 1 < count; stage++)
      if (output_bytes(&stages[stage]) < output_bytes(&stages[cut])) cut = stage;
    stages[cut].output = stages[cut + 1].input =
        pixels_from_row(&stages[cut], scope_alloc(s, (size_t)output_bytes(&stages[cut]), 1), 0);
    run_stages(s, stages, cut + 1);
    run_stages(s, stages + cut + 1, count - cut - 1);
  }
  scope_unwind(s, mark);
}

/* Leaves the axis without padding, and returns the axis of the copy that adds that padding first. */
static ConvolutionAxis take_padding(ConvolutionAxis *axis) {
  ConvolutionAxis padding = {axis->input, padded_size(axis), 1, 1, 1, axis->pad};
  axis->input = padding.output;
  axis->pad = 0;
  return padding;
}

/* The stages are the layers, and a copy before each direct one whose input is planar or needs padding. */
void run_chain(Scope *s, const Layer *layers, int count) {
  Layer *stages = SCRATCH(s, Layer, 2 * count), *next = stages;
  if (!stages) return;
  for (int k = 0; k < count; k++) {
    Layer layer = layers[k];
    if (layer.method == LAYER_DIRECT && (layer.input_is_planar || layer.y.pad > 0 || layer.x.pad > 0)) {
      ConvolutionAxis y = take_padding(&layer.y), x = take_padding(&layer.x);
      *next++ = (Layer){LAYER_COPY,  layer.dtype,
                        layer.batch, input_channels(&layer),
                        1,           1,
                        y,           x,
                        layer.input, .input_is_planar = layer.input_is_planar};
      layer.input_is_planar = false;
    }
    *next++ = layer;
  }
  run_stages(s, stages, (int)(next - stages));
}
