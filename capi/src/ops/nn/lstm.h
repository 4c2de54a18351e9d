/* A plain LSTM over a whole sequence, as one operator. */
#pragma once

#include "dispatch/intrinsics.h"

/* `from_input` is (steps, batch, 4 size) and has the biases in it; there is at least one step. Returns every step's
 * output, and replaces `hidden` and `cell` with the final states. */
Val LstmSweep(Val from_input, Val weight, Val *hidden, Val *cell);

/* What a plan for prediction runs in place of _lstm_sweep, if the weight is one of its inputs. */
extern const Op op_lstm_prediction;
