#include "ops/nn/lstm.h"

#include "dispatch/registry.h"
#include "kernels/block.h"
#include "kernels/lstm.h"
#include "ops/array/joining.h"
#include "ops/array/slicing.h"
#include "ops/elementwise/activation.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/elementwise/hyperbolic.h"
#include "ops/elementwise/power.h"
#include "ops/linalg/matmul.h"
#include "ops/nn/sweep.h"

/* The sweep's inputs and outputs; its gradient has inputs that start alike, and the gradients of those outputs. */
enum { GATES, WEIGHT, FIRST_HIDDEN, FIRST_CELL, SWEEP_INPUTS };
enum { HIDDENS, CELLS, ALL_GATES, SWEEP_OUTPUTS };
enum { OLD_CELLS = WEIGHT + 1, INCOMING };
enum { GATES_GRAD, HIDDEN_GRAD, CELL_GRAD, GRADIENT_OUTPUTS };

static void sweep_shape(const Call *c, Shape *out) {
  out[HIDDENS] = out[CELLS] = sequence_shape(c, LSTM_GATES);
  out[ALL_GATES] = *shape_of(c->in[GATES]);
  for (int i = FIRST_HIDDEN; i < SWEEP_INPUTS; i++) require_shape(c, i, &SHAPE(out[CELLS].dim[1], out[CELLS].dim[2]));
}

static void forward_steps(const Sweep *sweep) {
  const Call *c = sweep->call;
  LstmStep step = {sweep->rows, dim_of(c->out[CELLS], 2), .old_cell = sweep_rows(sweep, c->in[FIRST_CELL], 0)};
  void *hidden = sweep_rows(sweep, c->in[FIRST_HIDDEN], 0);
  for (int64_t t = 0; t < dim_of(c->out[CELLS], 0); t++) {
    void *gates = sweep_rows(sweep, c->out[ALL_GATES], t), *cell = sweep_rows(sweep, c->out[CELLS], t);
    multiply_by_weight(sweep, t, (WeightProduct){hidden, .c = gates});
    step.gates = gates;
    hidden = sweep_rows(sweep, c->out[HIDDENS], t);
    lstm_kernels(dtype_of(c->in[GATES]))->forward(&step, sweep_rows(sweep, c->in[GATES], t), hidden, cell);
    step.old_cell = cell;
  }
}

static void sweep(const Call *c, bool keeps_weight) {
  run_sweep(c, dim_of(c->in[GATES], 1), c->in[WEIGHT], (WeightUse){true, keeps_weight}, forward_steps);
}

static void sweep_kernel(const Call *c) { sweep(c, false); }
static void predicting_kernel(const Call *c) { sweep(c, true); }

static void gradient_shape(const Call *c, Shape *out) {
  Shape sequence = sequence_shape(c, LSTM_GATES);
  require_shape(c, OLD_CELLS, &sequence);
  for (int i = INCOMING; i < c->num_in; i++)
    require_sequence_gradient(c, i, i == INCOMING + ALL_GATES ? *shape_of(c->in[GATES]) : sequence);
  out[GATES_GRAD] = *shape_of(c->in[GATES]);
  out[HIDDEN_GRAD] = out[CELL_GRAD] = SHAPE(sequence.dim[1], sequence.dim[2]);
}

static void backward_steps(const Sweep *sweep) {
  const Call *c = sweep->call;
  Val state = c->out[HIDDEN_GRAD];
  size_t size = sweep_size(sweep, state), bytes = sweep_bytes(sweep, state);
  void *dh = memset(sweep_rows(sweep, state, 0), 0, bytes),
       *dc = memset(sweep_rows(sweep, c->out[CELL_GRAD], 0), 0, bytes);
  for (int64_t t = dim_of(c->in[GATES], 0) - 1; t >= 0; t--) {
    LstmStep step = {sweep->rows, dim_of(state, 1), sweep_rows(sweep, c->in[GATES], t),
                     sweep_rows(sweep, c->in[OLD_CELLS], t)};
    void *gates_grad = sweep_rows(sweep, c->out[GATES_GRAD], t);
    block_kernels(dtype_of(state))->add_into(size, dh, sweep_rows(sweep, c->in[INCOMING + HIDDENS], t));
    block_kernels(dtype_of(state))->add_into(size, dc, sweep_rows(sweep, c->in[INCOMING + CELLS], t));
    lstm_kernels(dtype_of(state))
        ->backward(&step, dh, dc, sweep_rows(sweep, c->in[INCOMING + ALL_GATES], t), gates_grad);
    multiply_by_weight(sweep, t, (WeightProduct){gates_grad, .c = dh});
  }
}

static void gradient_kernel(const Call *c) {
  run_sweep(c, dim_of(c->in[GATES], 1), c->in[WEIGHT], (WeightUse){0}, backward_steps);
}

static Val through_sigmoid(Val g, Val y) { return Mul(g, Mul(y, Sub(Like(y, 1), y))); }

/* Returns the gates' gradient, and turns `*dc` into the old cell state's. */
static Val step_gradient(Val gates, Val old_cell, Val dh, Val *dc) {
  Val z[LSTM_GATES], dz[LSTM_GATES];
  Split(gates, 1, LSTM_GATES, z);
  Val input = Sigmoid(z[INPUT_GATE]), forget = Sigmoid(z[FORGET_GATE]), candidate = Tanh(z[CANDIDATE_GATE]);
  Val output = Sigmoid(z[OUTPUT_GATE]), squashed = Tanh(Add(Mul(forget, old_cell), Mul(input, candidate)));
  Val total = Add(*dc, Mul(Mul(dh, output), OneMinusSquare(squashed)));
  dz[INPUT_GATE] = through_sigmoid(Mul(total, candidate), input);
  dz[FORGET_GATE] = through_sigmoid(Mul(total, old_cell), forget);
  dz[CANDIDATE_GATE] = Mul(Mul(total, input), OneMinusSquare(candidate));
  dz[OUTPUT_GATE] = through_sigmoid(Mul(dh, squashed), output);
  *dc = Mul(total, forget);
  return Concat(dz, LSTM_GATES, 1);
}

static void gradient_body(const Call *c) {
  Scope *s = c->scope;
  Shape shapes[GRADIENT_OUTPUTS];
  gradient_shape(c, shapes);
  int steps = s->failed ? 0 : (int)dim_of(c->in[GATES], 0);
  Val *at[INCOMING + SWEEP_OUTPUTS] = {0};
  for (int i = 0; i < COUNT_OF(at); i++)
    if (i != WEIGHT) at[i] = each_step(c->in[i], steps);
  if (s->failed) return;
  Val dh = Like(c->in[GATES], 0), dc = dh, *dz = at[INCOMING + ALL_GATES];
  for (int t = steps - 1; t >= 0; t--) {
    dc = Add(dc, at[INCOMING + CELLS][t]);
    dz[t] = Add(dz[t], step_gradient(at[GATES][t], at[OLD_CELLS][t], Add(dh, at[INCOMING + HIDDENS][t]), &dc));
    dh = Matmul(dz[t], c->in[WEIGHT], false, false);
  }
  c->out[GATES_GRAD] = Stack(dz, steps, 0);
  c->out[HIDDEN_GRAD] = dh;
  c->out[CELL_GRAD] = dc;
}

static const Op op_sweep_gradient = {"_lstm_sweep_grad",
                                     .inputs = "gates,weight,old_cells,hiddens_grad,cells_grad,gates_grad",
                                     .outputs = "from_input_grad,hidden_grad,cell_grad",
                                     .shape = gradient_shape,
                                     .kernel = gradient_kernel,
                                     .body = gradient_body,
                                     .doc = "Carries the gradients of _lstm_sweep's outputs back through time."};

static void sweep_vjp(const Backward *b) {
  Val in[] = {b->out[ALL_GATES],
              b->in[WEIGHT],
              states_before(b->in[FIRST_CELL], b->out[CELLS]),
              sequence_gradient(b, HIDDENS),
              sequence_gradient(b, CELLS),
              sequence_gradient(b, ALL_GATES)},
      out[GRADIENT_OUTPUTS];
  apply_all(b->scope, &op_sweep_gradient, NULL, in, COUNT_OF(in), out);
  b->in_grad[GATES] = out[GATES_GRAD];
  b->in_grad[FIRST_HIDDEN] = out[HIDDEN_GRAD];
  b->in_grad[FIRST_CELL] = out[CELL_GRAD];
  if (b->wanted[WEIGHT])
    b->in_grad[WEIGHT] =
        recurrent_weight_gradient(out[GATES_GRAD], states_before(b->in[FIRST_HIDDEN], b->out[HIDDENS]));
}

static const Op op_sweep = {"_lstm_sweep",
                            .inputs = "from_input,weight,hidden,cell",
                            .outputs = "hiddens,cells,gates",
                            .shape = sweep_shape,
                            .kernel = sweep_kernel,
                            .vjp = sweep_vjp,
                            .saves = {~AT(GATES), ALL_POSITIONS},
                            .doc = "An LSTM's outputs, cell states and gates before activation, at every step."};

const Op op_lstm_prediction = {"_lstm_prediction", .inputs = "from_input,weight,hidden,cell",
                               .outputs = "hiddens,cells,gates", .kernel = predicting_kernel,
                               .doc = "_lstm_sweep with a packed weight that later calls use again."};

Val LstmSweep(Val from_input, Val weight, Val *hidden, Val *cell) {
  Val out[SWEEP_OUTPUTS];
  apply_all(weight.scope, &op_sweep, NULL, (Val[]){from_input, weight, *hidden, *cell}, SWEEP_INPUTS, out);
  *hidden = Select(out[HIDDENS], 0, -1);
  *cell = Select(out[CELLS], 0, -1);
  return out[HIDDENS];
}

OPERATORS(lstm, &op_sweep, &op_sweep_gradient);
