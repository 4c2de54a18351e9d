#include "ops/nn/rnn_shape.h"

#include <math.h>

#include "ops/nn/sweep.h"

enum { SEQUENCE_RANK = 3, MAX_RNN_INPUTS = 5, MAX_LAYERS = 1 << 12, MAX_WIDTH = 1 << 22 };

static bool check_size(Scope *s, const char *name, int64_t size, int largest) {
  return REQUIRE(s, size >= 1 && size <= largest, "%s: expected 1 to %d, got %lld", name, largest, (long long)size);
}

static bool check_attrs(Scope *s, const RnnAttrs *a) {
  bool has_min = !is_none(a->lstm_state_clip_min), has_max = !is_none(a->lstm_state_clip_max);
  return check_size(s, "state_size", a->state_size, MAX_WIDTH) &&
         check_size(s, "num_layers", a->num_layers, MAX_LAYERS) &&
         check_size(s, "projection_size", rnn_output_size(a), MAX_WIDTH) &&
         REQUIRE(s, a->p >= 0 && a->p <= 1, "p: expected a probability, from 0 to 1, got %g", a->p) &&
         REQUIRE(s, a->mode == RNN_LSTM || !(rnn_projects(a) || has_min || has_max),
                 "mode: expected lstm with a projection or state clipping, got another") &&
         REQUIRE(s, !(has_min || has_max) || a->lstm_state_clip_min <= a->lstm_state_clip_max,
                 "lstm_state_clip_min, lstm_state_clip_max: expected both, in order, got %g and %g",
                 a->lstm_state_clip_min, a->lstm_state_clip_max);
}

/* The limits on the attributes and on `features` keep this from overflowing. */
static int64_t parameter_count(const RnnAttrs *a, int64_t features) {
  int64_t out = rnn_output_size(a), layers = a->num_layers, directions = rnn_directions(a);
  int64_t columns = features + (layers - 1) * directions * out + layers * out;
  int64_t projections = rnn_projects(a) ? layers * out * a->state_size : 0;
  return directions * (rnn_gate_size(a) * columns + projections) + rnn_bias_count(a);
}

/* The data's sizes may be UNKNOWN. */
static bool expected_inputs(Scope *s, const RnnAttrs *a, const Shape *data, Shape in[MAX_RNN_INPUTS]) {
  if (!check_attrs(s, a) ||
      !REQUIRE(s, data->ndim == SEQUENCE_RANK && data->dim[0] <= MAX_STEPS && data->dim[2] <= INT32_MAX,
               "data: expected shape (steps, batch, features), with at most %d steps, got %s", MAX_STEPS,
               shape_text(data).text))
    return false;
  int64_t batch = data->dim[1], features = data->dim[2], runs = a->num_layers * rnn_directions(a);
  in[RNN_DATA] = *data;
  in[RNN_PARAMETERS] = SHAPE(features == UNKNOWN ? UNKNOWN : parameter_count(a, features));
  in[RNN_STATE] = SHAPE(runs, batch, rnn_output_size(a));
  in[RNN_CELL] = SHAPE(runs, batch, a->state_size);
  in[RNN_STATE + rnn_states(a)] = SHAPE(batch);
  return true;
}

bool check_rnn(const Call *c) {
  Shape in[MAX_RNN_INPUTS];
  if (!expected_inputs(c->scope, c->attrs, shape_of(c->in[RNN_DATA]), in)) return false;
  for (int k = 0; k < c->num_in; k++) require_shape(c, k, &in[k]);
  return !c->scope->failed;
}

void rnn_infer(const Inference *i) {
  const RnnAttrs *a = i->attrs;
  Shape in[MAX_RNN_INPUTS], data = SHAPE(UNKNOWN, UNKNOWN, UNKNOWN);
  if (i->in[RNN_STATE].ndim == SEQUENCE_RANK) data.dim[1] = i->in[RNN_STATE].dim[1];
  if (!unify_input(i, RNN_DATA, &data) || !expected_inputs(i->scope, a, &data, in)) return;
  for (int k = 0; k < i->num_in; k++) unify_input(i, k, &in[k]);
  unify_shapes(i->scope, "output", &i->out[0],
               &SHAPE(data.dim[0], data.dim[1], rnn_directions(a) * rnn_output_size(a)));
  for (int k = 1; k < i->num_out; k++) unify_shapes(i->scope, "state output", &i->out[k], &in[RNN_STATE + k - 1]);
}
