#include "kernels/update.h"

#include "kernels/tuned/real.h"
#include "kernels/vmath.h"

static real bound_of(double setting) { return setting >= 0 ? (real)setting : (real)INFINITY; }

/* NaN passes. */
ALWAYS_INLINE real clipped(real x, real bound) {
  x = bound < x ? bound : x;
  return -bound > x ? -bound : x;
}

static void sgd(const StepSettings *s, void *const arrays[STEP_ARRAYS], size_t begin, size_t end) {
  real *result = arrays[STEP_RESULT];
  const real *weight = arrays[STEP_WEIGHT], *gradient = arrays[STEP_GRADIENT];
  real lr = (real)s->lr, wd = (real)s->wd, rescale = (real)s->rescale_grad, bound = bound_of(s->clip_gradient);
  INDEPENDENT_ITERATIONS
  for (size_t i = begin; i < end; i++)
    result[i] = weight[i] - lr * (clipped(rescale * gradient[i], bound) + wd * weight[i]);
}

ALWAYS_INLINE void momentum_step(const StepSettings *s, void *const arrays[STEP_ARRAYS], size_t begin, size_t end,
                                 bool looks_ahead) {
  real *result = arrays[STEP_RESULT], *velocity = arrays[STEP_STATE];
  const real *weight = arrays[STEP_WEIGHT], *gradient = arrays[STEP_GRADIENT];
  real lr = (real)s->lr, wd = (real)s->wd, rescale = (real)s->rescale_grad, bound = bound_of(s->clip_gradient);
  real momentum = (real)s->momentum;
  INDEPENDENT_ITERATIONS
  for (size_t i = begin; i < end; i++) {
    real w = weight[i], g = clipped(rescale * gradient[i], bound) + wd * w, v = momentum * velocity[i] - lr * g;
    velocity[i] = v;
    result[i] = w + (looks_ahead ? momentum * v - lr * g : v);
  }
}

static void sgd_momentum(const StepSettings *s, void *const arrays[STEP_ARRAYS], size_t begin, size_t end) {
  momentum_step(s, arrays, begin, end, false);
}

static void nesterov(const StepSettings *s, void *const arrays[STEP_ARRAYS], size_t begin, size_t end) {
  momentum_step(s, arrays, begin, end, true);
}

static void signsgd(const StepSettings *s, void *const arrays[STEP_ARRAYS], size_t begin, size_t end) {
  real *result = arrays[STEP_RESULT];
  const real *weight = arrays[STEP_WEIGHT], *gradient = arrays[STEP_GRADIENT];
  real lr = (real)s->lr, wd = (real)s->wd;
  INDEPENDENT_ITERATIONS
  for (size_t i = begin; i < end; i++) result[i] = weight[i] - lr * (v_sign(gradient[i]) + wd * weight[i]);
}

static void signum(const StepSettings *s, void *const arrays[STEP_ARRAYS], size_t begin, size_t end) {
  real *result = arrays[STEP_RESULT], *velocity = arrays[STEP_STATE];
  const real *weight = arrays[STEP_WEIGHT], *gradient = arrays[STEP_GRADIENT];
  real lr = (real)s->lr, wd = (real)s->wd, rescale = (real)s->rescale_grad, bound = bound_of(s->clip_gradient);
  real momentum = (real)s->momentum, rest = (real)(1 - s->momentum), direct_wd = (real)s->wd_lh;
  INDEPENDENT_ITERATIONS
  for (size_t i = begin; i < end; i++) {
    real w = weight[i], v = momentum * velocity[i] - rest * (clipped(rescale * gradient[i], bound) + wd * w);
    velocity[i] = v;
    result[i] = w + lr * (v_sign(v) - direct_wd * w);
  }
}

ALWAYS_INLINE void rmsprop_step(const StepSettings *s, void *const arrays[STEP_ARRAYS], size_t begin, size_t end,
                                bool centred) {
  real *result = arrays[STEP_RESULT], *square = arrays[STEP_STATE], *mean = arrays[STEP_STATE + 1],
       *velocity = arrays[STEP_STATE + 2];
  const real *weight = arrays[STEP_WEIGHT], *gradient = arrays[STEP_GRADIENT];
  real lr = (real)s->lr, wd = (real)s->wd, rescale = (real)s->rescale_grad, bound = bound_of(s->clip_gradient);
  real decay = (real)s->gamma1, rest = (real)(1 - s->gamma1), momentum = (real)s->gamma2, epsilon = (real)s->epsilon;
  real weight_bound = bound_of(s->clip_weights);
  INDEPENDENT_ITERATIONS
  for (size_t i = begin; i < end; i++) {
    real w = weight[i], g = clipped(rescale * gradient[i] + wd * w, bound), n = decay * square[i] + rest * (g * g);
    square[i] = n;
    if (centred) {
      real m = mean[i] = decay * mean[i] + rest * g;
      n -= m * m;
    }
    real step = -lr * (g / v_sqrt(n + epsilon));
    if (centred) step = velocity[i] = step + momentum * velocity[i];
    result[i] = clipped(w + step, weight_bound);
  }
}

static void rmsprop(const StepSettings *s, void *const arrays[STEP_ARRAYS], size_t begin, size_t end) {
  rmsprop_step(s, arrays, begin, end, false);
}

static void centred_rmsprop(const StepSettings *s, void *const arrays[STEP_ARRAYS], size_t begin, size_t end) {
  rmsprop_step(s, arrays, begin, end, true);
}

typedef enum { ADAM, ADAMW, LAMB_DIRECTION } AdamVariant;

ALWAYS_INLINE void adam_step(const StepSettings *s, void *const arrays[STEP_ARRAYS], size_t begin, size_t end,
                             AdamVariant variant) {
  real *result = arrays[STEP_RESULT], *mean = arrays[STEP_STATE], *variance = arrays[STEP_STATE + 1];
  const real *weight = arrays[STEP_WEIGHT], *gradient = arrays[STEP_GRADIENT];
  real lr = (real)s->lr, wd = (real)s->wd, rescale = (real)s->rescale_grad, bound = bound_of(s->clip_gradient);
  real beta1 = (real)s->beta1, beta2 = (real)s->beta2, rest1 = (real)(1 - s->beta1), rest2 = (real)(1 - s->beta2);
  real epsilon = (real)s->epsilon, eta = (real)s->eta, mean_scale = (real)s->mean_scale,
       square_scale = (real)s->square_scale;
  bool decoupled = variant != ADAM;
  INDEPENDENT_ITERATIONS
  for (size_t i = begin; i < end; i++) {
    real w = weight[i], g = clipped(decoupled ? rescale * gradient[i] : rescale * gradient[i] + wd * w, bound);
    real m = beta1 * mean[i] + rest1 * g, v = beta2 * variance[i] + rest2 * (g * g);
    real step = lr * m / (v_sqrt(v) + epsilon);
    mean[i] = m;
    variance[i] = v;
    if (variant == LAMB_DIRECTION)
      result[i] = m * mean_scale / (v_sqrt(v * square_scale) + epsilon) + wd * w;
    else
      result[i] = w - (decoupled ? eta * (step + wd * w) : step);
  }
}

static void adam(const StepSettings *s, void *const arrays[STEP_ARRAYS], size_t begin, size_t end) {
  adam_step(s, arrays, begin, end, ADAM);
}

static void adamw(const StepSettings *s, void *const arrays[STEP_ARRAYS], size_t begin, size_t end) {
  adam_step(s, arrays, begin, end, ADAMW);
}

static void lamb_direction(const StepSettings *s, void *const arrays[STEP_ARRAYS], size_t begin, size_t end) {
  adam_step(s, arrays, begin, end, LAMB_DIRECTION);
}

static void ftrl(const StepSettings *s, void *const arrays[STEP_ARRAYS], size_t begin, size_t end) {
  real *result = arrays[STEP_RESULT], *sums = arrays[STEP_STATE], *squares = arrays[STEP_STATE + 1];
  const real *weight = arrays[STEP_WEIGHT], *gradient = arrays[STEP_GRADIENT];
  real per_lr = (real)(1 / s->lr), damping = (real)(s->beta / s->lr + s->wd), penalty = (real)s->lamda1;
  real rescale = (real)s->rescale_grad, bound = bound_of(s->clip_gradient);
  INDEPENDENT_ITERATIONS
  for (size_t i = begin; i < end; i++) {
    real g = clipped(rescale * gradient[i], bound), n = squares[i] + g * g, root = v_sqrt(n);
    real z = sums[i] + (g - per_lr * ((root - v_sqrt(squares[i])) * weight[i])), excess = clipped(z, penalty) - z;
    squares[i] = n;
    sums[i] = z;
    result[i] = excess != 0 ? excess / (root * per_lr + damping) : 0;
  }
}

const UpdateKernels KERNELS(update) = {sgd,  sgd_momentum, nesterov,       signsgd, signum, rmsprop, centred_rmsprop,
                                       adam, adamw,        lamb_direction, ftrl};
