/* One step of a GRU, for a batch of rows. A row of gates is three runs of `size`, before their activations. */
#pragma once

#include <stdint.h>

#include "kernels/isa.h"

enum { RESET_GATE, UPDATE_GATE, NEW_GATE, GRU_GATES };

typedef struct {
  int64_t rows, size;
  const void *from_input, *from_state; /* the two shares of the gates, each with its bias */
  const void *old_hidden;
} GruStep;

typedef struct {
  void (*forward)(const GruStep *step, void *hidden);
  /* Sets the gradient of `from_input`, and that of `from_state` to `incoming` plus the step's own. Replaces the new
   * state's gradient with the part of the old one's that bypasses the gates. */
  void (*backward)(const GruStep *step, void *hidden_grad, void *from_input_grad, const void *incoming,
                   void *from_state_grad);
} GruKernels;

DECLARE_KERNELS(GruKernels, gru);
