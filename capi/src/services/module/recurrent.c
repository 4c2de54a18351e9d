/* Recurrent layers: the RNN operator, with each weight as an array of its own. A row's variant is that operator's mode.
 */
#include <math.h>

#include "dispatch/registry.h"
#include "ops/array/checked_indices.h"
#include "ops/array/joining.h"
#include "ops/array/reshape.h"
#include "ops/array/transpose.h"
#include "ops/nn/rnn_shape.h"
#include "services/module/layer.h"

enum { MAX_RECURRENT_LAYERS = 1024 };

typedef struct {
  int64_t input_size, hidden_size, num_layers, proj_size;
  int nonlinearity;
  bool bias, batch_first, bidirectional;
  double dropout;
  DType dtype;
} RecurrentOptions;

#define SIZE_OPTIONS                                                                              \
  ATTR(RecurrentOptions, input_size, OPTIONAL_INT, "None", "The size of the input's last axis."), \
      ATTR(RecurrentOptions, hidden_size, INT, REQUIRED, "The size of each layer's state."),      \
      ATTR(RecurrentOptions, num_layers, INT, "1", "The number of stacked layers.")
#define FORM_OPTIONS                                                                                       \
  ATTR(RecurrentOptions, bias, BOOL, "True", "Whether to add biases."),                                    \
      ATTR(RecurrentOptions, batch_first, BOOL, "False",                                                   \
           "Whether the input and the output, but not the states, have the batch axis before the steps."), \
      ATTR(RecurrentOptions, dropout, FLOAT, "0", "The probability of dropout between layers."),           \
      ATTR(RecurrentOptions, bidirectional, BOOL, "False",                                                 \
           "Whether each layer also runs from the last step to the first.")

static ATTRS(rnn_options, RecurrentOptions, SIZE_OPTIONS,
             CHOICE_ATTR(RecurrentOptions, nonlinearity, "relu,tanh", "tanh", "The activation."), FORM_OPTIONS,
             DTYPE_OPTION(RecurrentOptions));
static ATTRS(lstm_options, RecurrentOptions, SIZE_OPTIONS, FORM_OPTIONS,
             ATTR(RecurrentOptions, proj_size, INT, "0", "The size to project the output to, or 0 for no projection."),
             DTYPE_OPTION(RecurrentOptions));
static ATTRS(gru_options, RecurrentOptions, SIZE_OPTIONS, FORM_OPTIONS, DTYPE_OPTION(RecurrentOptions));

/* The arrays of one layer in one direction. */
enum { WEIGHT_IH, WEIGHT_HH, BIAS_IH, BIAS_HH, WEIGHT_HR, ARRAYS_PER_RUN };

static RnnAttrs attrs_of(const LayerType *type, const RecurrentOptions *o) {
  return (RnnAttrs){o->hidden_size,
                    o->num_layers,
                    o->proj_size == 0 ? NONE : o->proj_size,
                    type->variant == RNN_TANH ? o->nonlinearity : type->variant,
                    o->dropout,
                    NAN,
                    NAN,
                    o->bidirectional,
                    .state_outputs = true};
}

static void recurrent_describe(Layout *l) {
  static const char *const stems[] = {"weight_ih", "weight_hh", "bias_ih", "bias_hh", "weight_hr"};
  const RecurrentOptions *o = l->options;
  Scope *s = l->scope;
  RnnAttrs a = attrs_of(l->type, o);
  int64_t features = input_size(l, "input_size", o->input_size);
  if (!require_size(s, "hidden_size", o->hidden_size) || !require_share(s, "dropout", o->dropout) ||
      (rnn_projects(&a) && !require_size(s, "proj_size", o->proj_size)) ||
      !REQUIRE(s, o->num_layers >= 1 && o->num_layers <= MAX_RECURRENT_LAYERS, "num_layers: expected 1 to %d, got %lld",
               MAX_RECURRENT_LAYERS, (long long)o->num_layers))
    return;
  int64_t gates = rnn_gate_size(&a), out = rnn_output_size(&a);
  int directions = rnn_directions(&a);
  for (int run = 0; run < o->num_layers * directions; run++) {
    Shape shapes[] = {SHAPE(gates, run < directions ? features : directions * out), SHAPE(gates, out), SHAPE(gates),
                      SHAPE(gates), SHAPE(out, o->hidden_size)};
    bool is_used[] = {true, true, o->bias, o->bias, rnn_projects(&a)};
    for (int k = 0; k < ARRAYS_PER_RUN; k++) {
      const char *name = scope_print(s, "%s_l%d%s", stems[k], run / directions, run % directions ? "_reverse" : "");
      add_array(l,
                (ArraySpec){is_used[k] ? name : NULL, shapes[k], UNIFORMLY, .value = 1 / sqrt((double)o->hidden_size)});
    }
  }
}

/* The operator takes all the weights, and then all the biases, as one vector. */
static Val flat_parameters(const LayerCall *c, const RnnAttrs *a, int runs) {
  Val *parts = SCRATCH(c->scope, Val, runs * ARRAYS_PER_RUN);
  if (!parts) return poison(c->scope);
  int count = 0;
  for (int i = 0; i < runs * ARRAYS_PER_RUN; i++)
    if (present(c->arrays[i]) && ndim_of(c->arrays[i]) == 2)
      parts[count++] = Reshape(c->arrays[i], &SHAPE(size_of(c->arrays[i])));
  for (int i = 0; i < runs * ARRAYS_PER_RUN; i++)
    if (present(c->arrays[i]) && ndim_of(c->arrays[i]) == 1) parts[count++] = c->arrays[i];
  if (!present(c->arrays[BIAS_IH]))
    parts[count++] = literal(c->scope, &SHAPE(rnn_bias_count(a)), dtype_of(parts[0]), 0);
  return Concat(parts, count, 0);
}

/* Zeros of shape (runs, batch, size), which take the batch's size from `x` in an exported graph too. */
static Val zero_state(Val x, int runs, int64_t size) {
  Val column = OPERATE("zeros_like", NULL, OPERATE("sum", "axis=(0,2);keepdims=True", Detach(x)));
  return OPERATE("broadcast_axis", scope_print(x.scope, "axis=(0,2);size=(%d,%lld)", runs, (long long)size), column);
}

/* An input without a batch axis is one sequence, as under vmap. */
static void recurrent_forward(const LayerCall *c) {
  const RecurrentOptions *o = c->options;
  RnnAttrs a = attrs_of(c->type, o);
  if (!require_input_rank(c, 2, 3, o->batch_first ? "(batch, steps, features)" : "(steps, batch, features)")) return;
  bool is_single = ndim_of(c->in[0]) == 2;
  int runs = (int)a.num_layers * rnn_directions(&a), states = rnn_states(&a), count = RNN_STATE;
  Val x = is_single ? ExpandDims(c->in[0], 1) : o->batch_first ? SwapAxes(c->in[0], 0, 1) : c->in[0];
  Val in[RNN_CELL + 2] = {x, flat_parameters(c, &a, runs)}, lengths = c->in[1 + states];
  for (int k = 1; k <= states; k++) {
    int64_t size = k == 1 ? rnn_output_size(&a) : a.state_size;
    if (present(c->in[k])) require_input_shape(c, k, is_single ? &SHAPE(runs, size) : &SHAPE(runs, dim_of(x, 1), size));
    in[count++] = !present(c->in[k]) ? zero_state(x, runs, size) : is_single ? ExpandDims(c->in[k], 1) : c->in[k];
  }
  a.use_sequence_length = present(lengths);
  if (present(lengths))
    in[count++] = CheckedIndices(is_single ? Reshape(lengths, &SHAPE(1)) : lengths, dim_of(x, 0) + 1, NONE, "lengths");
  apply_all(c->scope, find_op("RNN"), &a, in, count, c->out);
  for (int k = 0; is_single && k <= states; k++) c->out[k] = Squeeze(c->out[k], 1);
  if (!is_single && o->batch_first) c->out[0] = SwapAxes(c->out[0], 0, 1);
}

#define RECURRENT(mode, names, states)                                                                      \
  recurrent_forward, recurrent_describe, .sized_axis = -1, .inputs = (names), .num_optional = (states) + 1, \
                                         .more_outputs = (states), .variant = (mode)
#define RECURRENT_DOC                                                                                            \
  " States have shape (layers * directions, batch, size), and start as zeros unless given. Beyond a sequence's " \
  "length, its outputs are zero and its states stay as they are."

const LayerType recurrent_layers[] = {
    {"RNN", "Runs plain recurrent layers. It gives the output of each step, and the last state." RECURRENT_DOC,
     &rnn_options, RECURRENT(RNN_TANH, "input,h_0,lengths", 1)},
    {"LSTM",
     "Runs layers of long short-term memory. It gives the output of each step, the last state and the last "
     "cell." RECURRENT_DOC,
     &lstm_options, RECURRENT(RNN_LSTM, "input,h_0,c_0,lengths", 2)},
    {"GRU", "Runs layers of gated recurrent units. It gives the output of each step, and the last state." RECURRENT_DOC,
     &gru_options, RECURRENT(RNN_GRU, "input,h_0,lengths", 1)},
    {0},
};
