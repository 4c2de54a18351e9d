/* Cuts a layer of Winograd's method into blocks of tiles, and shares them among threads. */
#include "base/parallel.h"
#include "kernels/conv/layer_methods.h"
#include "kernels/conv/winograd.h"

enum {
  MIN_BLOCK_TILES = 20, /* that a worker takes alone: weights are transformed once for each block */
  MAX_BLOCK_TILES = 60,
};

static int64_t winograd_tiles(const Layer *layer) {
  return layer->batch * CEIL_DIV(layer->y.output, WINOGRAD_TILE) * CEIL_DIV(layer->x.output, WINOGRAD_TILE);
}

typedef struct {
  TileBlock block;
  int64_t block_tiles;
  int workers_in_block;
  char *points, *scratch; /* for each block that is worked on at once, and for each worker */
  size_t points_bytes, scratch_bytes;
} WinogradJob;

static void transform_tiles(void *context, int64_t begin, int64_t end, int worker UNUSED) {
  const WinogradJob *job = context;
  winograd_layer_kernels(job->block.layer->dtype)->transform_inputs(&job->block, begin, end);
}

static void convolve_panels(void *context, int64_t begin, int64_t end, int worker) {
  const WinogradJob *job = context;
  for (int64_t panel = begin; panel < end; panel++)
    winograd_layer_kernels(job->block.layer->dtype)
        ->convolve_panel(&job->block, panel, job->scratch + (size_t)worker * job->scratch_bytes);
}

static void convolve_blocks(void *context, int64_t begin, int64_t end, int worker) {
  WinogradJob job = *(const WinogradJob *)context;
  const Layer *layer = job.block.layer;
  int64_t panels = count_panels(layer->dtype, 1, layer->filters);
  job.block.points = job.points + (size_t)worker * job.points_bytes;
  job.scratch += (size_t)worker * job.scratch_bytes;
  for (int64_t block = begin; block < end; block++) {
    job.block.first = block * job.block_tiles;
    job.block.count = MIN(job.block_tiles, winograd_tiles(layer) - job.block.first);
    parallel_for(job.workers_in_block, job.block.count, transform_tiles, &job);
    parallel_for(job.workers_in_block, panels, convolve_panels, &job);
  }
}

/* Workers take whole blocks if there are enough to go round, and otherwise share each. */
void run_winograd_layer(Scope *s, const Layer *layer, int workers) {
  size_t bytes = dtype_bytes(layer->dtype);
  int64_t width = direct_layer_kernels(layer->dtype)->panel_width;
  int64_t blocks = CEIL_DIV(winograd_tiles(layer), MAX_BLOCK_TILES);
  bool shares_blocks = winograd_tiles(layer) < ROUND_UP(blocks, workers) * MIN_BLOCK_TILES;
  if (!shares_blocks) blocks = ROUND_UP(blocks, workers);
  int64_t tiles = CEIL_DIV(winograd_tiles(layer), blocks);
  blocks = CEIL_DIV(winograd_tiles(layer), tiles);
  int64_t depth = MIN(LAYER_WINOGRAD_DEPTH, ROUND_UP(layer->channels, direct_layer_kernels(layer->dtype)->lanes));
  WinogradJob job = {{.layer = layer, .depth = depth}, tiles, .workers_in_block = shares_blocks ? workers : 1};
  job.points_bytes =
      bytes * (size_t)(CEIL_DIV(layer->channels, depth) * WINOGRAD_POINTS * (tiles * depth + WINOGRAD_PADDING));
  job.scratch_bytes = bytes * (size_t)(WINOGRAD_SIDE * (LAYER_WINOGRAD_DEPTH * width + WINOGRAD_PADDING) +
                                       WINOGRAD_POINTS * (tiles * width + WINOGRAD_PADDING));
  job.points = scope_alloc(s, shares_blocks ? 1 : (size_t)workers, job.points_bytes);
  job.scratch = scope_alloc(s, (size_t)workers, job.scratch_bytes);
  if (s->failed) return;
  if (shares_blocks)
    convolve_blocks(&job, 0, blocks, 0);
  else
    parallel_for(workers, blocks, convolve_blocks, &job);
}
