#include "ops/primitive/range.h"

#include <math.h>

#include "base/text.h"
#include "dispatch/batch.h"
#include "dispatch/registry.h"
#include "kernels/convert.h"

#define RESULT_DTYPE ATTR(RangeAttrs, dtype, DTYPE, "float32", "The type of the result.")

typedef struct {
  double start, stop, step;
  int64_t exact_start, exact_stop, exact_step, repeat, num, axis;
  bool infer_range, endpoint;
  DType dtype;
} RangeAttrs;
#define STEP_ATTRS                                                                              \
  EXACT_ATTR("step", RangeAttrs, step, exact_step, FLOAT, "1", "The distance between values."), \
      ATTR(RangeAttrs, repeat, INT, "1", "How many times each value appears.")

static ATTRS(arange_attrs, RangeAttrs,
             EXACT_ATTR("start", RangeAttrs, start, exact_start, FLOAT, REQUIRED, "The first value; alone, the end."),
             EXACT_ATTR("stop", RangeAttrs, stop, exact_stop, OPTIONAL_FLOAT, "None", "The value to stop before."),
             STEP_ATTRS,
             ATTR(RangeAttrs, infer_range, BOOL, "False",
                  "With no `stop`, take the length from where the result is used."),
             CONTEXT_ATTR, RESULT_DTYPE);

enum { RAMP_BLOCK = 512 };

static void write_ramp(Val out, double start, double step, int64_t repeat) {
  double block[RAMP_BLOCK];
  for (int64_t done = 0; done < size_of(out); done += RAMP_BLOCK) {
    int n = (int)MIN(RAMP_BLOCK, size_of(out) - done);
    if (repeat == 1)
      for (int k = 0; k < n; k++) block[k] = start + ((double)done + k) * step;
    else
      for (int k = 0; k < n; k++) block[k] = start + floor((double)(done + k) / (double)repeat) * step;
    convert_elements((size_t)n, (char *)data_of(out) + (size_t)done * dtype_bytes(dtype_of(out)), dtype_of(out), block,
                     FLOAT64);
  }
}

static int64_t as_integer(double value, int64_t exact) {
  if (!exact) write_element(&exact, INT64, 0, value);
  return exact;
}

/* Timestamps in nanoseconds are beyond 2^53, where doubles are 256 apart. */
static void write_int64_ramp(Val out, int64_t start, int64_t step, int64_t repeat) {
  uint64_t *values = data_of(out), value = (uint64_t)start;
  for (int64_t i = 0, left = repeat; i < size_of(out); i++) {
    values[i] = value;
    if (--left == 0) value += (uint64_t)step, left = repeat;
  }
}

/* As in NumPy, an integer range has an integer start and step. */
static void write_range(Val out, double start, const RangeAttrs *a) {
  if (dtype_of(out) == INT64) {
    int64_t first = start == 0 ? 0 : as_integer(start, a->exact_start);
    write_int64_ramp(out, first, as_integer(a->step, a->exact_step), a->repeat);
    return;
  }
  bool whole = !dtype_is_float(dtype_of(out));
  write_ramp(out, whole ? trunc(start) : start, whole ? trunc(a->step) : a->step, a->repeat);
}

static bool check_repeat(Scope *s, const RangeAttrs *a) {
  return REQUIRE(s, a->repeat > 0, "repeat: expected 1 or more, got %lld", (long long)a->repeat);
}

static bool is_open_ended(const RangeAttrs *a) { return a->infer_range && is_none(a->stop); }
static double range_start(const RangeAttrs *a) { return is_none(a->stop) && !a->infer_range ? 0 : a->start; }

/* How many steps lead from the start to `stop`. Integers that doubles would round are divided as integers. */
static double count_steps(const RangeAttrs *a, double stop) {
  double start = range_start(a), steps = ceil((stop - start) / a->step);
  bool is_large = a->exact_start || a->exact_stop;
  if (!is_large || !dtype_holds(INT64, start) || !dtype_holds(INT64, stop) || !dtype_holds(INT64, a->step) || !a->step)
    return steps;
  int64_t from = start == 0 ? 0 : as_integer(start, a->exact_start), step = as_integer(a->step, a->exact_step);
  int64_t until = as_integer(stop, is_none(a->stop) ? a->exact_start : a->exact_stop);
  if (from == until || (from < until) != (step > 0)) return from == until ? 0 : -1;
  uint64_t span = (uint64_t)MAX(from, until) - (uint64_t)MIN(from, until);
  uint64_t whole_steps = (span - 1) / (step > 0 ? (uint64_t)step : 0 - (uint64_t)step);
  return (double)whole_steps + 1;
}

static void arange_shape(const Call *c, Shape *out) {
  Scope *s = c->scope;
  const RangeAttrs *a = c->attrs;
  if (!check_repeat(s, a)) return;
  if (is_open_ended(a)) {
    if (REQUIRE(s, c->into && present(c->into[0]), "infer_range: expected `stop` or `out` to give the length"))
      out[0] = SHAPE(size_of(c->into[0]));
    return;
  }
  double stop = is_none(a->stop) ? a->start : a->stop, count = count_steps(a, stop) * (double)a->repeat;
  if (REQUIRE(s, count >= 0 && count <= (double)MAX_ELEMENTS,
              "expected a step that leads from start to stop, got start %s, stop %s and step %s",
              number_text(range_start(a)).text, number_text(stop).text, number_text(a->step).text))
    out[0] = SHAPE((int64_t)count);
}

static void arange_kernel(const Call *c) { write_range(c->out[0], range_start(c->attrs), c->attrs); }

static const Op op_arange = {"_arange",
                             .attrs = &arange_attrs,
                             .shape = arange_shape,
                             .dtypes.output = dtype_from_attr,
                             .kernel = arange_kernel,
                             .dtypes.kernel = ANY_DTYPE,
                             .doc = "Values from `start`, a step apart, that end before `stop`."};

bool is_open_range(const Op *op, const void *attrs) { return op == &op_arange && is_open_ended(attrs); }

/* The end lies halfway between two values, so that rounding cannot change their count. */
void end_open_range(void *attrs, int64_t length) {
  RangeAttrs *a = attrs;
  a->stop = a->start + a->step * (ceil((double)length / (double)MAX(a->repeat, 1)) - 0.5);
}

static ATTRS(arange_like_attrs, RangeAttrs, ATTR(RangeAttrs, start, FLOAT, "0", "The first value."), STEP_ATTRS,
             CONTEXT_ATTR, ATTR(RangeAttrs, axis, OPTIONAL_INT, "None", "Make a vector as long as this axis."));

static void arange_like_shape(const Call *c, Shape *out) {
  const RangeAttrs *a = c->attrs;
  Val x = c->in[0];
  check_repeat(c->scope, a);
  out[0] = a->axis == NONE ? *shape_of(x) : SHAPE(dim_of(x, resolve_axis(c->scope, "axis", a->axis, ndim_of(x))));
}

static void arange_like_kernel(const Call *c) {
  write_range(c->out[0], ((const RangeAttrs *)c->attrs)->start, c->attrs);
}

static const Op op_arange_like = {"_contrib_arange_like",
                                  "_npx_arange_like",
                                  .attrs = &arange_like_attrs,
                                  .inputs = "data",
                                  .shape = arange_like_shape,
                                  .kernel = arange_like_kernel,
                                  .batch = batch_by_shape,
                                  .dtypes.kernel = ANY_DTYPE,
                                  .doc = "Evenly spaced values in the shape and dtype of the input."};

static ATTRS(linspace_attrs, RangeAttrs, ATTR(RangeAttrs, start, FLOAT, REQUIRED, "The first value."),
             ATTR(RangeAttrs, stop, FLOAT, REQUIRED, "The end of the interval."),
             ATTR(RangeAttrs, num, INT, REQUIRED, "How many values there are."),
             ATTR(RangeAttrs, endpoint, BOOL, "True", "Whether the last value is `stop`."), CONTEXT_ATTR, RESULT_DTYPE);

static void linspace_shape(const Call *c, Shape *out) {
  out[0] = SHAPE(((const RangeAttrs *)c->attrs)->num);
  if (out[0].dim[0] < 0) fail(c->scope, "num: expected 0 or more, got %lld", (long long)out[0].dim[0]);
}

static void linspace_kernel(const Call *c) {
  const RangeAttrs *a = c->attrs;
  Val out = c->out[0];
  write_ramp(out, a->start, (a->stop - a->start) / (double)MAX(a->num - a->endpoint, 1), 1);
  if (a->endpoint && a->num > 1) write_element(data_of(out), dtype_of(out), (size_t)a->num - 1, a->stop);
}

static const Op op_linspace = {"_linspace",
                               "_npi_linspace",
                               .attrs = &linspace_attrs,
                               .shape = linspace_shape,
                               .dtypes.output = dtype_from_attr,
                               .kernel = linspace_kernel,
                               .dtypes.kernel = ANY_DTYPE,
                               .doc = "A given number of evenly spaced values."};

Val Arange(Scope *s, int64_t count, DType dtype) {
  return apply(s, &op_arange, &(RangeAttrs){.stop = (double)count, .step = 1, .repeat = 1, .dtype = dtype}, NULL, 0);
}

OPERATORS(range, &op_arange, &op_arange_like, &op_linspace);
