#include <float.h>

#include "kernels/tuned/bundle.h"
#include "kernels/tuned/fetch.h"
#include "kernels/vmath.h"

LANEWISE(vsqrt, v_sqrt)

typedef struct {
  vreal mean, inverse_std;
} Statistics;

ALWAYS_INLINE Statistics statistics_from(const NormalizeJob *job, Bundle bundle, vreal mean, vreal var) {
  real eps = (real)job->eps;
  return (Statistics){mean, bundle.side_by_side ? 1 / vsqrt(var + eps) : vsplat(1 / v_sqrt(var[0] + eps))};
}

ALWAYS_INLINE Statistics saved_statistics(const NormalizeJob *job, Bundle bundle) {
  return statistics_from(job, bundle, load_lines(job->mean, bundle), load_lines(job->var, bundle));
}

ALWAYS_INLINE vreal line_means(Bundle bundle, const Total *total) {
  return line_sums(bundle, total) * (1 / (real)line_length(bundle));
}

/* A channel is many short runs far apart, which the processor does not foresee. So each pass over it fetches what a
 * later one needs from memory. The offset may lie past the array's end. */
ALWAYS_INLINE void prefetch(const void *array, int64_t offset) {
  fetch_for_now((uintptr_t)array + (uintptr_t)offset * sizeof(real));
}

/* The second pass, around a first estimate of the mean, keeps a large mean from swamping the variance, and corrects
 * that estimate: a constant line comes out as exactly beta. */
ALWAYS_INLINE Statistics measure(const NormalizeJob *job, Bundle bundle, bool prefetches) {
  Total values = {0}, deviations = {0}, squares = {0};
  EACH_STEP(bundle, add_step(&values, step, load_step(job->x, step)));
  vreal estimate = line_means(bundle, &values);
  EACH_STEP(bundle, {
    if (prefetches) prefetch(job->to, step.offset);
    vreal deviation = load_step(job->x, step) - estimate;
    add_step(&deviations, step, deviation);
    add_step(&squares, step, deviation * deviation);
  });
  vreal error = line_means(bundle, &deviations), mean = estimate + error;
  vreal var = vlarger(line_means(bundle, &squares) - error * error, (vreal){0});
  store_lines(job->mean, bundle, mean);
  store_lines(job->var, bundle, var);
  return statistics_from(job, bundle, mean, var);
}

ALWAYS_INLINE vreal standardized(const NormalizeJob *job, Step step, Statistics statistics) {
  return (load_step(job->x, step) - statistics.mean) * statistics.inverse_std;
}

/* ---- one gamma and beta for each line ---- */

typedef struct {
  Statistics statistics;
  vreal scale, beta;
  bool clamps;
  vreal lowest, highest, least_kept;
  vindex passes_nan;
} Channel;

ALWAYS_INLINE Channel channel_of(const NormalizeJob *job, Bundle bundle, Statistics statistics, bool clamps) {
  const real least_positive = REAL_BITS == 32 ? FLT_TRUE_MIN : (real)DBL_TRUE_MIN;
  Clamp clamp = job->clamp;
  return (Channel){statistics,
                   load_lines(job->gamma, bundle) * statistics.inverse_std,
                   clamps || !job->gradient ? load_lines(job->beta, bundle) : (vreal){0},
                   clamps,
                   vsplat((real)clamp.lowest),
                   vsplat((real)clamp.highest),
                   vsplat(clamp.rectifies ? least_positive : (real)clamp.lowest),
                   (vindex){0} - (lane_index)clamp.rectifies};
}

ALWAYS_INLINE vreal before_clamp(const NormalizeJob *job, const Channel *c, Step step) {
  return (load_step(job->x, step) - c->statistics.mean) * c->scale + c->beta;
}

ALWAYS_INLINE void channel_forward(const NormalizeJob *job, Bundle bundle, bool clamps) {
  bool prefetches = !bundle.side_by_side;
  Channel c = channel_of(
      job, bundle, job->given_statistics ? saved_statistics(job, bundle) : measure(job, bundle, prefetches), clamps);
  EACH_STEP(bundle, {
    if (prefetches) prefetch(job->x, step.offset + bundle.width);
    vreal y = before_clamp(job, &c, step);
    if (clamps) y = vchoose((vindex)(y > c.highest), c.highest, vchoose((vindex)(y < c.least_kept), c.lowest, y));
    store_step(job->to, step, y);
  });
}

ALWAYS_INLINE vreal gradient_before_clamp(const NormalizeJob *job, const Channel *c, Step step) {
  vreal g = load_step(job->gradient, step);
  if (!c->clamps) return g;
  vreal y = before_clamp(job, c, step);
  vindex clamped = (vindex)(y < c->least_kept) | (vindex)(y > c->highest);
  vindex is_nan = (vindex)(y != y);  // NOLINT(misc-redundant-expression)
  return (vreal)(((vindex)g & ~clamped) | (is_nan & c->passes_nan));
}

ALWAYS_INLINE void channel_backward(const NormalizeJob *job, Bundle bundle, bool clamps) {
  Statistics statistics = saved_statistics(job, bundle);
  Channel c = channel_of(job, bundle, statistics, clamps);
  Total plain = {0}, weighted = {0};
  EACH_STEP(bundle, {
    if (!bundle.side_by_side) prefetch(job->to, step.offset);
    vreal g = gradient_before_clamp(job, &c, step);
    add_step(&plain, step, g);
    add_step(&weighted, step, g * standardized(job, step, statistics));
  });
  store_lines(job->beta_gradient, bundle, line_sums(bundle, &plain));
  store_lines(job->gamma_gradient, bundle, line_sums(bundle, &weighted));
  if (!clamps && job->given_statistics) {
    EACH_STEP(bundle, store_step(job->to, step, load_step(job->gradient, step) * c.scale));
    return;
  }
  vreal level = line_means(bundle, &plain), slope = line_means(bundle, &weighted);
  EACH_STEP(bundle, {
    if (!bundle.side_by_side) {
      prefetch(job->x, step.offset + bundle.width);
      prefetch(job->gradient, step.offset + bundle.width);
    }
    vreal residual = gradient_before_clamp(job, &c, step) - level - slope * standardized(job, step, statistics);
    store_step(job->to, step, residual * c.scale);
  });
}

ALWAYS_INLINE void channel(const NormalizeJob *job, Bundle bundle, bool clamps) {
  if (job->gradient)
    channel_backward(job, bundle, clamps);
  else
    channel_forward(job, bundle, clamps);
}

static void channels(const NormalizeJob *shared, int64_t begin, int64_t end) {
  const NormalizeJob job = *shared;
  AxisSplit split = job.split;
  for (int64_t i = begin; i < end; i++) {
    Bundle runs = {false, i * split.inner, split.outer, split.length * split.inner, split.inner, i};
    if (split.inner == 1)
      channel(&job, column_bundle((AxisSplit){1, split.outer, split.length}, i), false);
    else if (job.clamp.is_set)
      channel(&job, runs, true);
    else
      channel(&job, runs, false);
  }
}

/* ---- one gamma and beta for each position along the lines ---- */

ALWAYS_INLINE vreal load_position(const real *array, Bundle bundle, Step step) {
  return bundle.side_by_side ? vsplat(array[step.position]) : vload_some(array + step.position, step.lanes);
}

ALWAYS_INLINE void add_to_position(real *array, Bundle bundle, Step step, vreal v) {
  if (bundle.side_by_side)
    array[step.position] += vfold(vplus, vpad(v, step.lanes, 0))[0];
  else
    vstore_some(array + step.position, load_position(array, bundle, step) + v, step.lanes);
}

ALWAYS_INLINE void layer_forward(const NormalizeJob *job, Bundle bundle) {
  Statistics statistics = measure(job, bundle, false);
  EACH_STEP(bundle, {
    vreal gamma = load_position(job->gamma, bundle, step), beta = load_position(job->beta, bundle, step);
    store_step(job->to, step, standardized(job, step, statistics) * gamma + beta);
  });
}

ALWAYS_INLINE void layer_backward(const NormalizeJob *job, Bundle bundle) {
  Statistics statistics = saved_statistics(job, bundle);
  Total plain = {0}, weighted = {0};
  EACH_STEP(bundle, {
    vreal g = load_step(job->gradient, step), gamma = load_position(job->gamma, bundle, step);
    vreal product = g * standardized(job, step, statistics);
    add_step(&plain, step, g * gamma);
    add_step(&weighted, step, product * gamma);
    add_to_position(job->beta_gradient, bundle, step, g);
    add_to_position(job->gamma_gradient, bundle, step, product);
  });
  vreal level = line_means(bundle, &plain), slope = line_means(bundle, &weighted);
  EACH_STEP(bundle, {
    vreal g = load_step(job->gradient, step) * load_position(job->gamma, bundle, step);
    store_step(job->to, step, (g - level - slope * standardized(job, step, statistics)) * statistics.inverse_std);
  });
}

ALWAYS_INLINE void layer(const NormalizeJob *job, Bundle bundle) {
  if (job->gradient)
    layer_backward(job, bundle);
  else
    layer_forward(job, bundle);
}

static void layers(const NormalizeJob *shared, int64_t begin, int64_t end) {
  const NormalizeJob job = *shared;
  if (job.gradient) {
    memset(job.gamma_gradient, 0, (size_t)job.split.length * sizeof(real));
    memset(job.beta_gradient, 0, (size_t)job.split.length * sizeof(real));
  }
  for (int64_t i = begin; i < end; i++) {
    if (job.split.inner == 1)
      layer(&job, row_bundle(job.split, i));
    else
      layer(&job, column_bundle(job.split, i));
  }
}

const NormalizeKernels KERNELS(normalize) = {LANES, channels, layers};
