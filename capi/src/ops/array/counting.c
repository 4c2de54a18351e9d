/* Operators that count the elements with some property. They compare in float64, a block at a time. */
#include <math.h>

#include "base/text.h"
#include "dispatch/registry.h"
#include "kernels/convert.h"

enum { BLOCK = 512 };

/* Returns how many elements there were from `start` on. */
static int read_block(Val x, int64_t start, double block[BLOCK]) {
  int count = (int)MIN(BLOCK, size_of(x) - start);
  convert_elements((size_t)count, block, FLOAT64, (const char *)data_of(x) + (size_t)start * dtype_bytes(dtype_of(x)),
                   dtype_of(x));
  return count;
}

typedef struct {
  int64_t bin_cnt;
  Numbers range;
} HistogramAttrs;
static ATTRS(histogram_attrs, HistogramAttrs,
             ATTR(HistogramAttrs, bin_cnt, OPTIONAL_INT, "None",
                  "How many equal bins to make, if `bins` is not given."),
             ATTR(HistogramAttrs, range, NUMBERS, "None", "With `bin_cnt`: the lowest and the highest edge."));

static const char *histogram_inputs(const void *attrs) {
  return ((const HistogramAttrs *)attrs)->bin_cnt == NONE ? "data,bins" : "data";
}

static int histogram_outputs(const void *attrs UNUSED) { return 2; }

static DType histogram_dtype(const Op *op UNUSED, const void *attrs UNUSED, DType input, int output) {
  return output == 0 ? INT64 : input;
}

static void histogram_shape(const Call *c, Shape *out) {
  const HistogramAttrs *a = c->attrs;
  const double *range = a->range.items;
  int64_t bins = c->num_in > 1 && require_rank(c, 1, 1, 1) ? size_of(c->in[1]) - 1 : a->bin_cnt;
  if (REQUIRE(c->scope, bins >= 1, "expected at least one bin, got %lld", (long long)bins) && c->num_in == 1 &&
      !(a->range.count == 2 && range[0] <= range[1] && isfinite(range[1] - range[0])))
    fail(c->scope, "range: expected two finite numbers, the lower one first");
  out[0] = SHAPE(bins);
  out[1] = SHAPE(bins + 1);
}

/* As in NumPy, an empty range is widened to 1. */
static Val equal_bins(Scope *s, const HistogramAttrs *a) {
  double margin = a->range.items[0] == a->range.items[1] ? 0.5 : 0;
  double low = a->range.items[0] - margin, high = a->range.items[1] + margin, width = (high - low) / (double)a->bin_cnt;
  Val edges = new_array(s, &SHAPE(a->bin_cnt + 1), FLOAT64);
  for (int64_t i = 0; i <= a->bin_cnt && !s->failed; i++)
    ((double *)data_of(edges))[i] = i == a->bin_cnt ? high : low + (double)i * width;
  return edges;
}

/* The last bin whose lower edge is not above `value`. `guess` is right for equal bins, rounding aside. */
static int64_t find_bin(const double *edges, int64_t bins, double value, double guess) {
  int64_t bin = guess >= 0 && guess < (double)bins ? (int64_t)guess : bins - 1;
  if (edges[bin] <= value && value < edges[bin + 1]) return bin;
  bin = 0;
  for (int64_t span = bins; span > 1; span -= span / 2) bin += edges[bin + span / 2] <= value ? span / 2 : 0;
  return bin;
}

static void histogram_kernel(const Call *c) {
  Scope *s = c->scope;
  Val edge_array = c->num_in > 1 ? converted_copy(c->in[1], FLOAT64) : equal_bins(s, c->attrs);
  const double *edges = data_of(edge_array);
  int64_t bins = size_of(c->out[0]), *counts = data_of(c->out[0]);
  for (int64_t i = 0; i < bins; i++)
    if (!REQUIRE(s, edges[i] <= edges[i + 1], "bins: expected edges that never fall, got %s before %s",
                 number_text(edges[i]).text, number_text(edges[i + 1]).text))
      return;
  fill_values(c->out[0], 0);
  copy_values(c->out[1], edge_array);
  double block[BLOCK], low = edges[0], high = edges[bins], scale = (double)bins / (high - low);
  for (int64_t start = 0; start < size_of(c->in[0]) && !s->failed; start += BLOCK)
    for (int i = 0, count = read_block(c->in[0], start, block); i < count; i++)
      if (block[i] >= low && block[i] <= high) counts[find_bin(edges, bins, block[i], (block[i] - low) * scale)]++;
}

static const Op op_histogram = {
    "_histogram",
    "_npi_histogram",
    .attrs = &histogram_attrs,
    .inputs = "data,bins",
    .arity.used_inputs = histogram_inputs,
    .arity.count_outputs = histogram_outputs,
    .shape = histogram_shape,
    .dtypes.output = histogram_dtype,
    .dtypes.free_inputs = AT(1),
    .kernel = histogram_kernel,
    .dtypes.kernel = ANY_DTYPE,
    .doc = "The count in each bin, and the bins' edges. Only the last bin has its upper edge."};

typedef struct {
  double rtol, atol;
  bool equal_nan;
} AllcloseAttrs;
static ATTRS(allclose_attrs, AllcloseAttrs,
             ATTR(AllcloseAttrs, rtol, FLOAT, "1e-05", "The tolerance, relative to `b`."),
             ATTR(AllcloseAttrs, atol, FLOAT, "1e-08", "The absolute tolerance."),
             ATTR(AllcloseAttrs, equal_nan, BOOL, "True", "Whether NaN is close to NaN."));

static void allclose_shape(const Call *c, Shape *out) {
  require_shape(c, 1, shape_of(c->in[0]));
  out[0] = SCALAR_SHAPE;
}

static DType allclose_dtype(const Op *op UNUSED, const void *attrs UNUSED, DType input UNUSED, int output UNUSED) {
  return UINT8;
}

static bool is_close(double a, double b, const AllcloseAttrs *limits) {
  if (isfinite(b)) return a == b || fabs(a - b) <= limits->atol + limits->rtol * fabs(b);
  return a == b || (limits->equal_nan && isnan(a) && isnan(b));
}

static void allclose_kernel(const Call *c) {
  double a[BLOCK], b[BLOCK];
  bool all = true;
  for (int64_t start = 0; start < size_of(c->in[0]) && all; start += BLOCK) {
    read_block(c->in[0], start, a);
    for (int i = 0, count = read_block(c->in[1], start, b); i < count; i++) all &= is_close(a[i], b[i], c->attrs);
  }
  fill_values(c->out[0], all);
}

static const Op op_allclose = {"_contrib_allclose",
                               .attrs = &allclose_attrs,
                               .inputs = "a,b",
                               .shape = allclose_shape,
                               .dtypes.output = allclose_dtype,
                               .kernel = allclose_kernel,
                               .dtypes.kernel = ANY_DTYPE,
                               .doc = "1 if |a - b| <= atol + rtol * |b| everywhere, else 0."};

OPERATORS(counting, &op_histogram, &op_allclose);
