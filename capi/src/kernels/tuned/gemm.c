/* Blocks of b are packed into panels that stay in cache, while strips of a pass by and are read where they lie. */
#include "kernels/gemm.h"

#include "kernels/tuned/gemm_pack.h"
#include "kernels/tuned/gemm_thin.h"
#include "kernels/tuned/upcoming.h"

enum {
  /* A block of b shares the second-level cache, which is 1 MB or more wherever vectors are 64 bytes wide. */
  BLOCK_ELEMENTS = (VECTOR_BYTES == 64 ? 384 << 10 : 256 << 10) / sizeof(real),
  MAX_DEPTH = VECTOR_BYTES == 64 ? 384 : 256,
  PANEL_DEPTH = 512, /* where neither operand is copied, so no buffer sets a limit */
  BAND_ROWS = 8 * TILE_ROWS,
  SHORT_TILE_ROWS = TILE_ROWS - 2,
  LEAST_TERMS_ACROSS = 160, /* fewer do not repay starting the loop over whole tiles */
  PACKED_A_ELEMENTS = BAND_ROWS * MAX_DEPTH,
  MIN_COLUMNS_TO_PACK_A = 4 * TILE_COLUMNS,

  LEAST_COLD_ELEMENTS = (256 << 10) / sizeof(real), /* smaller operands are likely to be in a near cache already */
  LEAST_COLD_ITEM = (16 << 10) / sizeof(real),      /* the same for each item of a batch */
  FETCHING_ROWS = 3 * BAND_ROWS,                    /* the last rows of a block, during which the next b is fetched */

  /* With this few rows, each block of b is used too briefly to leave the first-level cache, or to repay a copy. */
  FEW_ROWS = 32,
  NEAR_ELEMENTS = (32 << 10) / sizeof(real),
  NEAR_DEPTH = 128,
  /* Rows of b that lie further apart are separate streams, of which a processor prefetches only so many. */
  FAR_STRIDE = 2048 / sizeof(real),
  MAX_STREAMS = 16,
  /* Whole tiles fetch such rows themselves, unless they all fall in a few sets of the cache. */
  ALIASING_STRIDE = 1024 / sizeof(real),

  /* The transposed result of a product with few rows is made in pieces of this size. */
  SWAPPED_ROWS = 6 * BAND_ROWS,
  SWAPPED_COLUMNS = 2 * LANES,
  TRANSPOSITION_COST = LANES / 2, /* of one element, in multiply-adds */

  MAX_SCALAR_STEPS = 40,
  MAX_DOT_VECTORS = LANES / 4 + 1,
};
_Static_assert((PACKED_A_ELEMENTS + BLOCK_ELEMENTS + SWAPPED_ROWS * SWAPPED_COLUMNS) * sizeof(real) <=
                   GEMM_SCRATCH_BYTES,
               "the packed operands and the swapped result must fit in the scratch");

#define DEFINE_TILE(rows, vectors) \
  static void multiply_##rows##_by_##vectors(const Tile *tile) { multiply_tile(tile, rows, vectors); }
#define LIST_TILE(rows, vectors) [(vectors)-1][(rows)-1] = multiply_##rows##_by_##vectors,

EACH_TILE(DEFINE_TILE)
void (*const tile_kernels[TILE_VECTORS][NARROW_TILE_ROWS])(const Tile *) = {EACH_TILE(LIST_TILE)};

typedef struct {
  Upcoming a, b;
} Ahead;

/* A tile of one or two rows has too few sums to hide their latency, so the last two tiles share their rows. */
static int64_t next_tile_rows(int64_t left, int64_t columns) {
  if (columns <= LANES) return MIN(left, NARROW_TILE_ROWS);
  return left <= TILE_ROWS ? left : left <= TILE_ROWS + 2 ? SHORT_TILE_ROWS : TILE_ROWS;
}

/* `count` whole tiles side by side, whose panels of b start `panel_step` apart. Strides may be constants. */
ALWAYS_INLINE void multiply_across(Ahead *ahead, const Tile *first, int64_t count, int64_t panel_step, int rows,
                                   int64_t a_row_stride, int64_t a_depth_stride, int64_t b_stride) {
  Tile tile = *first;
  tile.a_row_stride = a_row_stride;
  tile.a_depth_stride = a_depth_stride;
  tile.b_stride = b_stride;
  tile.last_lanes = LANES;
  for (; count > 0; count--, tile.b += panel_step, tile.c += TILE_COLUMNS) {
    if (ahead) {
      fetch_share(&ahead->a);
      fetch_share(&ahead->b);
    }
    UNROLLED
    for (int r = 0; r < rows; r++)
      for (int j = 0; j < TILE_COLUMNS; j += CACHE_LINE_BYTES / sizeof(real))
        fetch_for_now((uintptr_t)(tile.c + r * tile.c_stride + j));
    multiply_tile(&tile, rows, TILE_VECTORS);
    if (tile.column_bias) tile.column_bias += TILE_COLUMNS;
  }
}

/* Does the first of `columns` columns with a loop of their own, if there is one for this layout. Returns how many. */
static int64_t multiply_whole_tiles(Ahead *ahead, const Tile *tile, int64_t rows, int64_t columns, bool is_packed) {
  int64_t count = columns / TILE_COLUMNS, step = is_packed ? TILE_COLUMNS * tile->depth : TILE_COLUMNS;
  bool runs_along = tile->a_depth_stride == 1;
  if (count * tile->depth < (ahead ? 1 : LEAST_TERMS_ACROSS)) return 0;
  if (UNROLLS_TERMS && rows == TILE_ROWS && runs_along && is_packed)
    multiply_across(ahead, tile, count, step, TILE_ROWS, tile->a_row_stride, 1, TILE_COLUMNS);
  else if (UNROLLS_TERMS && rows == TILE_ROWS && runs_along)
    multiply_across(ahead, tile, count, step, TILE_ROWS, tile->a_row_stride, 1, tile->b_stride);
  else if (UNROLLS_TERMS && rows == SHORT_TILE_ROWS && runs_along)
    multiply_across(ahead, tile, count, step, SHORT_TILE_ROWS, tile->a_row_stride, 1, tile->b_stride);
  else if (UNROLLS_TERMS && rows == TILE_ROWS && tile->a_depth_stride == TILE_ROWS && is_packed)
    multiply_across(ahead, tile, count, step, TILE_ROWS, 1, TILE_ROWS, TILE_COLUMNS);
  else if (rows == TILE_ROWS)
    multiply_across(ahead, tile, count, step, TILE_ROWS, tile->a_row_stride, tile->a_depth_stride, tile->b_stride);
  else
    return 0;
  return count * TILE_COLUMNS;
}

/* Adds terms [start, start + depth) of the sums to a band of rows. Columns of b from `first_packed` on are packed. */
static void multiply_band(const Operands *x, Ahead *ahead, const GemmBlock *band, int64_t start, int64_t depth,
                          int64_t first_packed) {
  const Gemm *p = x->product;
  const real *a = x->a + band->row * p->a.row_stride + start * p->a.column_stride;
  const real *row_bias = start == 0 ? p->row_bias : NULL, *column_bias = start == 0 ? p->column_bias : NULL;
  Tile tile = {.a_row_stride = p->a.row_stride,
               .a_depth_stride = p->a.column_stride,
               .c_stride = p->c_row_stride,
               .depth = depth,
               .accumulate = p->accumulate || start > 0};
  int64_t row_step = p->a.row_stride; /* from one tile's a to the next, for each row between them */
  if (p->a.row_stride == 1 && p->a.column_stride > 2 * BAND_ROWS && band->columns >= MIN_COLUMNS_TO_PACK_A) {
    bool is_full = band->rows == BAND_ROWS;
    if (is_full)
      pack_strips(x->packed_a, a, p->a.column_stride, depth, BAND_ROWS);
    else
      copy_rows(x->packed_a, BAND_ROWS, a, p->a.column_stride, depth, band->rows);
    a = x->packed_a;
    tile.a_depth_stride = is_full ? TILE_ROWS : BAND_ROWS;
    row_step = is_full ? depth : 1;
  }
  for (int64_t i = 0, rows; i < band->rows; i += rows) {
    rows = next_tile_rows(band->rows - i, band->columns);
    tile.a = a + i * row_step;
    tile.row_bias = row_bias ? row_bias + band->row + i : NULL;
    for (int64_t j = 0, done; j < band->columns; j += done) {
      int64_t width = panel_stride(band->columns - j), column = band->column + j;
      bool is_packed = j >= first_packed;
      tile.b = is_packed ? x->packed_b + (j - first_packed) * depth : x->b + start * p->b.row_stride + column;
      tile.b_stride = is_packed ? width : p->b.row_stride;
      tile.c = x->c + (band->row + i) * tile.c_stride + column;
      tile.column_bias = column_bias ? column_bias + column : NULL;
      tile.last_lanes = MIN(LANES, band->columns - j - (width - LANES));
      done = multiply_whole_tiles(ahead, &tile, rows, (is_packed ? band->columns : first_packed) - j, is_packed);
      if (done > 0) continue;
      tile_kernels[width / LANES - 1][rows - 1](&tile);
      done = TILE_COLUMNS;
    }
  }
}

/* Packs what tiles cannot, or should not, read in place, and returns the first column that it packed. */
static int64_t pack_b(const Operands *x, const GemmBlock *block, int64_t start, int64_t depth) {
  const Matrix *b = &x->product->b;
  const real *from = x->b + start * b->row_stride + block->column * b->column_stride;
  if (b->column_stride != 1) {
    pack_columns(x->packed_b, from, b->column_stride, depth, block->columns);
    return 0;
  }
  if (!x->packs_b && block->columns % LANES == 0) return block->columns;
  int64_t first = x->packs_b ? 0 : block->columns / TILE_COLUMNS * TILE_COLUMNS;
  pack_rows(x->packed_b, from + first, b->row_stride, depth, block->columns - first);
  return first;
}

/* The size of equal steps, of at most `limit`, that cover `total`. */
static int64_t even_step(int64_t total, int64_t limit, int64_t multiple) {
  return total <= limit ? total : ROUND_UP(CEIL_DIV(total, CEIL_DIV(total, limit)), multiple);
}

/* Aims the fetching at what follows the band: the next rows of a, and near the bottom the next block of b. After the
 * last block comes the next product of the batch. */
static void look_ahead(const Gemm *p, Ahead *ahead, const GemmBlock *whole, const GemmBlock *band, int64_t start,
                       int64_t step) {
  int64_t left = whole->row + whole->rows - band->row, across = CEIL_DIV(band->columns, TILE_COLUMNS);
  GemmBlock b = {whole->item, start + step, step, band->column, band->columns};
  if (b.row >= p->k) b.row = 0, b.column += band->columns;
  if (b.column == whole->column + whole->columns) b.column = whole->column, b.item++;
  b.rows = MIN(step, p->k - b.row);
  GemmBlock a = left > BAND_ROWS ? (GemmBlock){whole->item, band->row + BAND_ROWS, MIN(BAND_ROWS, left - BAND_ROWS),
                                               start, MIN(step, p->k - start)}
                                 : (GemmBlock){b.item, whole->row, MIN(BAND_ROWS, whole->rows), b.row, b.rows};
  ahead->a = upcoming(&p->a, &a, across * CEIL_DIV(band->rows, TILE_ROWS));
  if (left <= FETCHING_ROWS && (left == whole->rows || left + BAND_ROWS > FETCHING_ROWS))
    ahead->b = upcoming(&p->b, &b, across * CEIL_DIV(left, TILE_ROWS));
}

static void multiply_tiled(Operands *x, const GemmBlock *whole, bool few_rows) {
  const Gemm *p = x->product;
  bool is_panel = p->b.row_stride <= (int64_t)(GEMM_PANEL_BYTES / sizeof(real));
  bool is_compact = is_panel || p->k * p->b.row_stride <= NEAR_ELEMENTS;
  x->packs_b = p->b.column_stride != 1 || !(few_rows || is_compact);
  bool is_far =
      p->b.row_stride >= FAR_STRIDE && !is_compact && (p->m < TILE_ROWS || p->b.row_stride % ALIASING_STRIDE == 0);
  bool copies_nothing = is_panel && !x->packs_b && p->a.column_stride == 1;
  int64_t most_depth = copies_nothing ? PANEL_DEPTH : !few_rows ? MAX_DEPTH : is_far ? MAX_STREAMS : NEAR_DEPTH;
  int64_t step = even_step(p->k, most_depth, LANES);
  int64_t panels = MAX(1, (few_rows && !copies_nothing ? NEAR_ELEMENTS : BLOCK_ELEMENTS) / TILE_COLUMNS / MAX(step, 1));
  int64_t width = even_step(whole->columns, panels * TILE_COLUMNS, TILE_COLUMNS);
  /* A lone product may have batch strides too, but then for both operands. */
  bool is_one_of_many = whole->item > 0 || (p->a.batch_stride == 0 && p->b.batch_stride != 0);
  bool is_cold = p->k * (p->m + p->n) >= (is_one_of_many ? LEAST_COLD_ITEM : LEAST_COLD_ELEMENTS);
  Ahead *ahead = is_cold ? &(Ahead){0} : NULL;
  GemmBlock band = *whole;
  for (int64_t j = 0; j < whole->columns; j += width) {
    band.column = whole->column + j;
    band.columns = MIN(width, whole->columns - j);
    int64_t start = 0;
    do {
      int64_t depth = MIN(step, p->k - start), first_packed = pack_b(x, &band, start, depth);
      for (int64_t i = 0; i < whole->rows; i += BAND_ROWS) {
        band.row = whole->row + i;
        band.rows = MIN(BAND_ROWS, whole->rows - i);
        if (ahead) look_ahead(p, ahead, whole, &band, start, step);
        multiply_band(x, ahead, &band, start, depth, first_packed);
        if (start + depth == p->k) finish(x, &band);
      }
      start += depth;
    } while (start < p->k);
  }
}

static Operands operands_of(const Gemm *p, int64_t item, real *scratch, int worker) {
  return (Operands){.product = p,
                    .a = (const real *)p->a.data + item * p->a.batch_stride,
                    .b = (const real *)p->b.data + item * p->b.batch_stride,
                    .c = (real *)p->c + item * p->c_batch_stride,
                    .packed_a = scratch,
                    .packed_b = scratch + PACKED_A_ELEMENTS,
                    .worker = worker};
}

/* The block's transpose, as a product of its own with the operands swapped. It has no epilogue. */
static Gemm swapped_product(const Operands *x, const GemmBlock *block) {
  const Gemm *p = x->product;
  const real *row_bias = p->row_bias, *column_bias = p->column_bias;
  return (Gemm){.m = block->columns,
                .n = block->rows,
                .k = p->k,
                .a = {x->b + block->column * p->b.column_stride, p->b.column_stride, p->b.row_stride, 0},
                .b = {x->a + block->row * p->a.row_stride, p->a.column_stride, p->a.row_stride, 0},
                .row_bias = column_bias ? column_bias + block->column : NULL,
                .column_bias = row_bias ? row_bias + block->row : NULL};
}

/* A contiguous column is also a row, which fills the lanes of its tiles. */
static void multiply_as_row(const Operands *x, const GemmBlock *block) {
  Gemm row = swapped_product(x, block);
  row.c = x->c + block->row;
  row.accumulate = x->product->accumulate;
  Operands swapped = operands_of(&row, 0, x->packed_a, 0);
  GemmBlock whole = {.rows = 1, .columns = row.n};
  /* The whole product decides, since the two ways round differently and threads cut it into blocks. */
  if (suits_streaming(x->product->m, &row))
    multiply_streaming(&swapped, &whole);
  else
    multiply_tiled(&swapped, &whole, true);
  finish(x, block);
}

/* Whether it costs less to transpose a and the result than to transpose b. Narrow tiles are an eighth slower. */
static bool prefers_swapping(const Gemm *p) {
  if (p->b.column_stride == 1 || p->m > SWAPPED_COLUMNS || p->k == 0) return false;
  int64_t lanes = ROUND_UP(p->m, LANES), size_of_b = p->n * p->k;
  return lanes * (size_of_b + size_of_b / 8 + TRANSPOSITION_COST * (p->n + p->k)) <
         size_of_b * (p->m + TRANSPOSITION_COST);
}

static void multiply_swapped(const Operands *x, const GemmBlock *whole) {
  const Gemm *p = x->product;
  real *piece = x->packed_b + BLOCK_ELEMENTS;
  GemmBlock block = *whole;
  for (int64_t j = 0; j < whole->columns; j += SWAPPED_ROWS) {
    block.column = whole->column + j;
    block.columns = MIN(SWAPPED_ROWS, whole->columns - j);
    Gemm swapped = swapped_product(x, &block);
    swapped.c = piece;
    swapped.c_row_stride = ROUND_UP(block.rows, LANES);
    Operands operands = operands_of(&swapped, 0, x->packed_a, 0);
    multiply_tiled(&operands, &(GemmBlock){.rows = swapped.m, .columns = swapped.n}, false);
    for (int64_t i = 0; i < block.rows; i += LANES)
      deinterleave_rows(x->c + (block.row + i) * p->c_row_stride + block.column, p->c_row_stride, piece + i,
                        swapped.c_row_stride, MIN(LANES, block.rows - i), block.columns, (vreal){0}, p->accumulate);
    finish(x, &block);
  }
}

static void multiply(const Gemm *p, const GemmBlock *block, void *scratch, int worker) {
  Operands x = operands_of(p, block->item, scratch, worker);
  bool suits_dots = p->a.column_stride == 1 && p->b.row_stride == 1 && p->k >= LANES;
  if (suits_dots && MIN(p->m, p->n) <= MAX_DOT_VECTORS)
    multiply_by_dots(&x, block, p->m > p->n);
  else if (p->m * p->n <= MAX_SCALAR_STEPS && p->m * p->n * (p->k + 1) <= MAX_SCALAR_STEPS)
    multiply_scalars(&x, block);
  else if (is_plain_outer(p))
    multiply_outer(&x, block);
  else if (p->n == 1 && p->c_row_stride == 1)
    multiply_as_row(&x, block);
  else if (suits_streaming(p->n, p))
    multiply_streaming(&x, block);
  else if (prefers_swapping(p))
    multiply_swapped(&x, block);
  else
    multiply_tiled(&x, block, p->m <= FEW_ROWS);
}

const GemmKernels KERNELS(gemm) = {multiply, TILE_ROWS, TILE_COLUMNS, LANES};
