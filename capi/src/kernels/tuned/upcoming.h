/* Fetches a rectangle of a matrix into the cache, a few lines before each tile, so that memory works while the
 * multipliers do. Its rows are too short for the processor to see them coming. */
#pragma once

#include "kernels/gemm.h"
#include "kernels/tuned/fetch.h"
#include "kernels/tuned/real.h"

/* One that is all zeros fetches nothing. `run` is the address of the row or column that is being fetched. */
typedef struct {
  uintptr_t run;
  int64_t at, run_bytes, stride, runs, lines_per_tile;
} Upcoming;

/* Spreads the rectangle over `tiles` calls of fetch_share(). */
static Upcoming upcoming(const Matrix *matrix, const GemmBlock *part, int64_t tiles) {
  enum { MOST_LINES_AT_ONCE = 24 }; /* a processor awaits no more, and would stall on the rest */
  int64_t bytes = sizeof(real);
  int64_t first =
      part->item * matrix->batch_stride + part->row * matrix->row_stride + part->column * matrix->column_stride;
  bool by_rows = matrix->column_stride == 1;
  Upcoming u = {.run = (uintptr_t)matrix->data + (uintptr_t)(first * bytes),
                .run_bytes = (by_rows ? part->columns : part->rows) * bytes,
                .stride = (by_rows ? matrix->row_stride : matrix->column_stride) * bytes,
                .runs = by_rows ? part->rows : part->columns};
  u.lines_per_tile = MIN(MOST_LINES_AT_ONCE, CEIL_DIV(u.runs * CEIL_DIV(u.run_bytes, CACHE_LINE_BYTES), tiles));
  return u;
}

ALWAYS_INLINE void fetch_share(Upcoming *u) {
  for (int64_t left = u->lines_per_tile; left > 0; left--) {
    fetch_for_now(u->run + (uintptr_t)u->at);
    if ((u->at += CACHE_LINE_BYTES) < u->run_bytes) continue;
    u->at = 0;
    u->run += (uintptr_t)u->stride;
    if (--u->runs == 0) left = u->lines_per_tile = 0;
  }
}
