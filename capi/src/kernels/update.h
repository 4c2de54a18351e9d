/* Optimizer steps, each in one pass over a contiguous run. Their bodies define what they compute. */
#pragma once

#include "kernels/isa.h"

typedef struct {
  double lr, wd, rescale_grad, clip_gradient, clip_weights; /* a negative bound clips nothing */
  double momentum, beta1, beta2, gamma1, gamma2, epsilon, eta, wd_lh, lamda1, beta;
  double mean_scale, square_scale; /* LAMB's corrections for running means that started at zero */
} StepSettings;

/* `arrays` are the new weight, which may be the old one; the weight; the gradient; and the states, which change. */
enum { STEP_RESULT, STEP_WEIGHT, STEP_GRADIENT, STEP_STATE, STEP_ARRAYS = STEP_STATE + 3 };
typedef void (*StepLoop)(const StepSettings *settings, void *const arrays[STEP_ARRAYS], size_t begin, size_t end);

typedef struct {
  StepLoop sgd, sgd_momentum, nesterov, signsgd, signum, rmsprop, centred_rmsprop, adam, adamw, lamb_direction, ftrl;
} UpdateKernels;

DECLARE_KERNELS(UpdateKernels, update);
