/* One step of an LSTM, for a batch of rows. A row of gates is four runs of `size`, before their activations. */
#pragma once

#include <stdint.h>

#include "kernels/isa.h"

enum { INPUT_GATE, FORGET_GATE, CANDIDATE_GATE, OUTPUT_GATE, LSTM_GATES };

typedef struct {
  int64_t rows, size;
  void *gates;
  const void *old_cell;
} LstmStep;

typedef struct {
  /* The gates come with the state's share alone, and `from_input` is added to them. */
  void (*forward)(const LstmStep *step, const void *from_input, void *hidden, void *cell);
  /* The gates' gradient is `incoming` plus the step's own. Replaces the new cell state's gradient with the old one's.
   */
  void (*backward)(const LstmStep *step, const void *hidden_grad, void *cell_grad, const void *incoming,
                   void *gates_grad);
} LstmKernels;

DECLARE_KERNELS(LstmKernels, lstm);
