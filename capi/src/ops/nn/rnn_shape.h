/* The RNN operator's attributes, and the shapes that follow from them. */
#pragma once

#include "dispatch/op.h"
#include "kernels/gru.h"
#include "kernels/lstm.h"

#define RNN_MODES "rnn_relu,rnn_tanh,lstm,gru"
enum { RNN_RELU, RNN_TANH, RNN_LSTM, RNN_GRU };
enum { RNN_DATA, RNN_PARAMETERS, RNN_STATE, RNN_CELL };

typedef struct {
  int64_t state_size, num_layers, projection_size;
  int mode;
  double p, lstm_state_clip_min, lstm_state_clip_max;
  bool bidirectional, state_outputs, lstm_state_clip_nan, use_sequence_length;
} RnnAttrs;

static inline int rnn_directions(const RnnAttrs *a) { return a->bidirectional ? 2 : 1; }
static inline int rnn_states(const RnnAttrs *a) { return a->mode == RNN_LSTM ? 2 : 1; }
static inline bool rnn_projects(const RnnAttrs *a) { return a->projection_size != NONE; }
/* Of one direction's output. */
static inline int64_t rnn_output_size(const RnnAttrs *a) {
  return rnn_projects(a) ? a->projection_size : a->state_size;
}
static inline int64_t rnn_gate_size(const RnnAttrs *a) {
  return a->state_size * (a->mode == RNN_LSTM ? LSTM_GATES : a->mode == RNN_GRU ? GRU_GATES : 1);
}

/* The parameters end with this many biases. */
static inline int64_t rnn_bias_count(const RnnAttrs *a) {
  return 2 * rnn_gate_size(a) * a->num_layers * rnn_directions(a);
}

/* Checks the attributes and every input's shape. */
bool check_rnn(const Call *c);
void rnn_infer(const Inference *i);
