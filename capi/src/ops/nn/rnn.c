/* Recurrent layers over whole sequences, unrolled into other operators. */
#include <math.h>

#include "dispatch/registry.h"
#include "ops/array/joining.h"
#include "ops/array/slicing.h"
#include "ops/array/transpose.h"
#include "ops/elementwise/activation.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/elementwise/comparison.h"
#include "ops/elementwise/hyperbolic.h"
#include "ops/elementwise/where.h"
#include "ops/linalg/matmul.h"
#include "ops/nn/dropout.h"
#include "ops/nn/gru.h"
#include "ops/nn/lstm.h"
#include "ops/nn/rnn_shape.h"
#include "ops/primitive/copy.h"

static ATTRS(rnn_attrs, RnnAttrs, ATTR(RnnAttrs, state_size, INT, REQUIRED, "The size of each layer's state."),
             ATTR(RnnAttrs, num_layers, INT, REQUIRED, "How many layers are stacked."),
             ATTR(RnnAttrs, bidirectional, BOOL, "False", "Also run each layer from the last step to the first."),
             CHOICE_ATTR(RnnAttrs, mode, RNN_MODES, REQUIRED, "The kind of cell."),
             ATTR(RnnAttrs, p, FLOAT, "0", "The probability of dropout between layers."),
             ATTR(RnnAttrs, state_outputs, BOOL, "False", "Also return the final states."),
             ATTR(RnnAttrs, projection_size, OPTIONAL_INT, "None", "The size that an LSTM's output is projected to."),
             ATTR(RnnAttrs, lstm_state_clip_min, OPTIONAL_FLOAT, "None", "The least value of an LSTM's cell state."),
             ATTR(RnnAttrs, lstm_state_clip_max, OPTIONAL_FLOAT, "None", "The greatest value of an LSTM's cell state."),
             ATTR(RnnAttrs, lstm_state_clip_nan, BOOL, "False", "Clipping turns NaN into the least value."),
             ATTR(RnnAttrs, use_sequence_length, BOOL, "False",
                  "Take each sequence's length. Beyond it, outputs are zero and states stay as they are."));

/* Of one layer in one direction. */
typedef struct {
  Val input, recurrent, projection, input_bias, recurrent_bias;
} Weights;

/* The output, and an LSTM's cell state. */
enum { HIDDEN, CELL, STATE_PARTS };

typedef struct {
  Val parameters;
  int64_t next_weight, next_bias;
} ParameterReader;

static Val read_parameters(Val parameters, int64_t *position, const Shape *shape) {
  int64_t begin = *position;
  *position += shape_size(shape);
  return Reshape(SliceAxis(parameters, 0, begin, *position), shape);
}

static Weights next_weights(ParameterReader *r, const RnnAttrs *a, int64_t features) {
  int64_t gates = rnn_gate_size(a), out = rnn_output_size(a);
  Weights w = {0};
  w.input = read_parameters(r->parameters, &r->next_weight, &SHAPE(gates, features));
  w.recurrent = read_parameters(r->parameters, &r->next_weight, &SHAPE(gates, out));
  if (rnn_projects(a)) w.projection = read_parameters(r->parameters, &r->next_weight, &SHAPE(out, a->state_size));
  w.input_bias = read_parameters(r->parameters, &r->next_bias, &SHAPE(gates));
  w.recurrent_bias = read_parameters(r->parameters, &r->next_bias, &SHAPE(gates));
  /* Only a GRU keeps the two products apart. */
  if (a->mode != RNN_GRU) {
    w.input_bias = Add(w.input_bias, w.recurrent_bias);
    w.recurrent_bias = NO_VAL;
  }
  return w;
}

static Val clipped_cell(const RnnAttrs *a, Val cell) {
  if (is_none(a->lstm_state_clip_min)) return cell;
  if (a->lstm_state_clip_nan) cell = Where(Equal(cell, cell), cell, Like(cell, a->lstm_state_clip_min));
  return Clip(cell, a->lstm_state_clip_min, a->lstm_state_clip_max);
}

static void lstm_step(const RnnAttrs *a, Val gates, Val *state) {
  Val gate[LSTM_GATES];
  Split(gates, 1, LSTM_GATES, gate);
  Val kept = Mul(Sigmoid(gate[FORGET_GATE]), state[CELL]);
  state[CELL] = clipped_cell(a, Add(kept, Mul(Sigmoid(gate[INPUT_GATE]), Tanh(gate[CANDIDATE_GATE]))));
  state[HIDDEN] = Mul(Sigmoid(gate[OUTPUT_GATE]), Tanh(state[CELL]));
}

static Val gru_step(Val from_input, Val from_state, Val hidden) {
  Val x[GRU_GATES], h[GRU_GATES];
  Split(from_input, 1, GRU_GATES, x);
  Split(from_state, 1, GRU_GATES, h);
  Val candidate = Tanh(Add(x[NEW_GATE], Mul(Sigmoid(Add(x[RESET_GATE], h[RESET_GATE])), h[NEW_GATE])));
  return Add(candidate, Mul(Sigmoid(Add(x[UPDATE_GATE], h[UPDATE_GATE])), Sub(hidden, candidate)));
}

static void step(const RnnAttrs *a, const Weights *w, Val from_input, Val *state) {
  Val from_state = Linear(state[HIDDEN], w->recurrent, w->recurrent_bias);
  switch (a->mode) {
    case RNN_LSTM: lstm_step(a, Add(from_input, from_state), state); break;
    case RNN_GRU: state[HIDDEN] = gru_step(from_input, from_state, state[HIDDEN]); break;
    case RNN_TANH: state[HIDDEN] = Tanh(Add(from_input, from_state)); break;
    default: state[HIDDEN] = Relu(Add(from_input, from_state));
  }
  if (present(w->projection)) state[HIDDEN] = Linear(state[HIDDEN], w->projection, NO_VAL);
}

static bool is_one_sweep(const RnnAttrs *a) {
  bool is_plain_lstm = a->mode == RNN_LSTM && !rnn_projects(a) && is_none(a->lstm_state_clip_min);
  return (is_plain_lstm || a->mode == RNN_GRU) && !a->use_sequence_length;
}

/* Returns the outputs of all steps, and leaves the final state in `state`. `lengths` is a column, or NO_VAL. */
static Val run_direction(const RnnAttrs *a, const Weights *w, Val x, Val lengths, bool reversed, Val *state) {
  Scope *s = x.scope;
  int steps = (int)dim_of(x, 0);
  if (steps == 0) return literal(s, &SHAPE(0, dim_of(x, 1), rnn_output_size(a)), dtype_of(x), 0);
  if (is_one_sweep(a)) {
    Val from_input = Linear(reversed ? Flip(x, 0) : x, w->input, w->input_bias);
    Val outputs = a->mode == RNN_GRU ? GruSweep(from_input, w->recurrent, w->recurrent_bias, &state[HIDDEN])
                                     : LstmSweep(from_input, w->recurrent, &state[HIDDEN], &state[CELL]);
    return reversed ? Flip(outputs, 0) : outputs;
  }
  Val *sequence = SCRATCH(s, Val, steps);
  Val from_input = Linear(x, w->input, w->input_bias);
  if (s->failed) return poison(s);
  Unstack(from_input, 0, sequence);
  for (int k = 0; k < steps && !s->failed; k++) {
    int t = reversed ? steps - 1 - k : k;
    size_t mark = scope_mark(s);
    Val next[STATE_PARTS + 1] = {state[HIDDEN], state[CELL]}, *output = &next[STATE_PARTS];
    step(a, w, sequence[t], next);
    *output = next[HIDDEN];
    if (present(lengths)) {
      Val active = Cast(Greater(lengths, Like(lengths, t)), dtype_of(x));
      *output = Mask(active, *output);
      for (int part = 0; part < rnn_states(a); part++) next[part] = Where(active, next[part], state[part]);
    }
    unwind_keeping(s, mark, next, COUNT_OF(next));
    memcpy(state, next, STATE_PARTS * sizeof(Val));
    sequence[t] = *output;
  }
  return s->failed ? poison(s) : Stack(sequence, steps, 0);
}

static void rnn_body(const Call *c) {
  const RnnAttrs *a = c->attrs;
  Scope *s = c->scope;
  Val x = c->in[RNN_DATA], lengths = NO_VAL;
  if (!check_rnn(c) || !require_float(s, "data", dtype_of(x))) return;
  int directions = rnn_directions(a), runs = (int)a->num_layers * directions;
  /* Each run's initial state, until its final one replaces it. */
  Val *states[STATE_PARTS] = {ZEROED_SCRATCH(s, Val, runs), ZEROED_SCRATCH(s, Val, runs)};
  if (s->failed) return;
  for (int part = 0; part < rnn_states(a); part++) Unstack(c->in[RNN_STATE + part], 0, states[part]);
  if (a->use_sequence_length) lengths = Reshape(Cast(c->in[c->num_in - 1], FLOAT32), &SHAPE(dim_of(x, 1), 1));
  ParameterReader reader = {c->in[RNN_PARAMETERS], 0, size_of(c->in[RNN_PARAMETERS]) - rnn_bias_count(a)};
  for (int run = 0; run < runs && !s->failed;) {
    if (run > 0) x = Dropout(x, a->p);
    Val outputs[2];
    for (int direction = 0; direction < directions; direction++, run++) {
      size_t mark = scope_mark(s);
      Weights weights = next_weights(&reader, a, dim_of(x, 2));
      Val results[STATE_PARTS + 1] = {states[HIDDEN][run], states[CELL][run]};
      results[STATE_PARTS] = run_direction(a, &weights, x, lengths, direction == 1, results);
      unwind_keeping(s, mark, results, COUNT_OF(results));
      for (int part = 0; part < STATE_PARTS; part++) states[part][run] = results[part];
      outputs[direction] = results[STATE_PARTS];
    }
    x = a->bidirectional ? Concat(outputs, directions, 2) : outputs[0];
  }
  c->out[0] = x;
  for (int k = 1; k < c->num_out && !s->failed; k++) c->out[k] = Stack(states[k - 1], runs, 0);
}

static const char *rnn_inputs(const void *attrs) {
  const RnnAttrs *a = attrs;
  if (a->mode != RNN_LSTM)
    return a->use_sequence_length ? "data,parameters,state,sequence_length" : "data,parameters,state";
  return a->use_sequence_length ? "data,parameters,state,state_cell,sequence_length"
                                : "data,parameters,state,state_cell";
}

static int rnn_outputs(const void *attrs) {
  return ((const RnnAttrs *)attrs)->state_outputs ? 1 + rnn_states(attrs) : 1;
}

/* The fourth input is free to have any dtype, because it holds the lengths unless the cell is an LSTM. For an LSTM it
 * is the cell state, whose dtype the operators that read it check. */
static const Op op_rnn = {
    "RNN",
    "_npx_rnn",
    .attrs = &rnn_attrs,
    .inputs = "data,parameters,state,state_cell,sequence_length",
    .arity.used_inputs = rnn_inputs,
    .outputs = "output,state_output,statecell_output",
    .arity.count_outputs = rnn_outputs,
    .infer = rnn_infer,
    .dtypes.free_inputs = AT(RNN_CELL) | AT(RNN_CELL + 1),
    .body = rnn_body,
    .doc =
        "Runs stacked recurrent layers over data of shape (steps, batch, features). `parameters` holds, for each layer "
        "and direction, the input, recurrent and projection weights, and after all those the input and recurrent "
        "biases. An LSTM's gates are input, forget, candidate, output; a GRU's are reset, update, candidate."};

OPERATORS(rnn, &op_rnn);
