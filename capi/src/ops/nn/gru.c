#include "ops/nn/gru.h"

#include "dispatch/registry.h"
#include "kernels/block.h"
#include "kernels/gru.h"
#include "ops/array/joining.h"
#include "ops/array/slicing.h"
#include "ops/elementwise/activation.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/elementwise/hyperbolic.h"
#include "ops/elementwise/power.h"
#include "ops/linalg/matmul.h"
#include "ops/nn/sweep.h"

/* The sweep's inputs and outputs; its gradient has inputs that start alike, and the gradients of those outputs. */
enum { FROM_INPUT, WEIGHT, BIAS, FIRST_HIDDEN, SWEEP_INPUTS };
enum { HIDDENS, FROM_STATES, SWEEP_OUTPUTS };
enum { OLD_FROM_STATES = WEIGHT + 1, OLD_HIDDENS, INCOMING, GRADIENT_INPUTS = INCOMING + SWEEP_OUTPUTS };
enum { FROM_INPUT_GRAD, FROM_STATES_GRAD, HIDDEN_GRAD, GRADIENT_OUTPUTS };

static void sweep_shape(const Call *c, Shape *out) {
  out[HIDDENS] = sequence_shape(c, GRU_GATES);
  out[FROM_STATES] = *shape_of(c->in[FROM_INPUT]);
  require_shape(c, BIAS, &SHAPE(GRU_GATES * out[HIDDENS].dim[2]));
  require_shape(c, FIRST_HIDDEN, &SHAPE(out[HIDDENS].dim[1], out[HIDDENS].dim[2]));
}

static void forward_steps(const Sweep *sweep) {
  const Call *c = sweep->call;
  Val bias = c->in[BIAS];
  GruStep step = {sweep->rows, dim_of(c->out[HIDDENS], 2), .old_hidden = sweep_rows(sweep, c->in[FIRST_HIDDEN], 0)};
  for (int64_t t = 0; t < dim_of(c->out[HIDDENS], 0); t++) {
    char *from_state = sweep_rows(sweep, c->out[FROM_STATES], t), *hidden = sweep_rows(sweep, c->out[HIDDENS], t);
    multiply_by_weight(sweep, t, (WeightProduct){step.old_hidden, from_state, .bias = data_of(bias)});
    step.from_input = sweep_rows(sweep, c->in[FROM_INPUT], t);
    step.from_state = from_state;
    gru_kernels(dtype_of(bias))->forward(&step, hidden);
    step.old_hidden = hidden;
  }
}

static void sweep_kernel(const Call *c) {
  run_sweep(c, dim_of(c->in[FROM_INPUT], 1), c->in[WEIGHT], (WeightUse){.transposed = true}, forward_steps);
}

static void gradient_shape(const Call *c, Shape *out) {
  Shape sequence = sequence_shape(c, GRU_GATES);
  require_shape(c, OLD_FROM_STATES, shape_of(c->in[FROM_INPUT]));
  require_shape(c, OLD_HIDDENS, &sequence);
  require_sequence_gradient(c, INCOMING + HIDDENS, sequence);
  require_sequence_gradient(c, INCOMING + FROM_STATES, *shape_of(c->in[FROM_INPUT]));
  out[FROM_INPUT_GRAD] = out[FROM_STATES_GRAD] = *shape_of(c->in[FROM_INPUT]);
  out[HIDDEN_GRAD] = SHAPE(sequence.dim[1], sequence.dim[2]);
}

static void backward_steps(const Sweep *sweep) {
  const Call *c = sweep->call;
  Val state = c->out[HIDDEN_GRAD];
  void *dh = memset(sweep_rows(sweep, state, 0), 0, sweep_bytes(sweep, state));
  for (int64_t t = dim_of(c->in[FROM_INPUT], 0) - 1; t >= 0; t--) {
    GruStep step = {sweep->rows, dim_of(state, 1), sweep_rows(sweep, c->in[FROM_INPUT], t),
                    sweep_rows(sweep, c->in[OLD_FROM_STATES], t), sweep_rows(sweep, c->in[OLD_HIDDENS], t)};
    void *from_state_grad = sweep_rows(sweep, c->out[FROM_STATES_GRAD], t);
    block_kernels(dtype_of(state))
        ->add_into(sweep_size(sweep, state), dh, sweep_rows(sweep, c->in[INCOMING + HIDDENS], t));
    gru_kernels(dtype_of(state))
        ->backward(&step, dh, sweep_rows(sweep, c->out[FROM_INPUT_GRAD], t),
                   sweep_rows(sweep, c->in[INCOMING + FROM_STATES], t), from_state_grad);
    multiply_by_weight(sweep, t, (WeightProduct){from_state_grad, dh, .accumulate = true});
  }
}

static void gradient_kernel(const Call *c) {
  run_sweep(c, dim_of(c->in[FROM_INPUT], 1), c->in[WEIGHT], (WeightUse){0}, backward_steps);
}

/* Turns the step's `from_input` into its gradient, and `*dh` into the part of the old state's that bypasses the gates.
 * Returns the gradient of `from_state`. */
static Val step_gradient(Val *from_input, Val from_state, Val old_hidden, Val *dh) {
  Val x[GRU_GATES], h[GRU_GATES], dz[GRU_GATES], one = Like(old_hidden, 1);
  Split(*from_input, 1, GRU_GATES, x);
  Split(from_state, 1, GRU_GATES, h);
  Val reset = Sigmoid(Add(x[RESET_GATE], h[RESET_GATE])), update = Sigmoid(Add(x[UPDATE_GATE], h[UPDATE_GATE]));
  Val candidate = Tanh(Add(x[NEW_GATE], Mul(reset, h[NEW_GATE]))), admitted = Mul(*dh, Sub(one, update));
  dz[NEW_GATE] = Mul(admitted, OneMinusSquare(candidate));
  Val through_reset = Mul(dz[NEW_GATE], reset);
  dz[RESET_GATE] = Mul(Mul(through_reset, h[NEW_GATE]), Sub(one, reset));
  dz[UPDATE_GATE] = Mul(Mul(admitted, update), Sub(old_hidden, candidate));
  *dh = Mul(*dh, update);
  *from_input = Concat(dz, GRU_GATES, 1);
  dz[NEW_GATE] = through_reset;
  return Concat(dz, GRU_GATES, 1);
}

static void gradient_body(const Call *c) {
  Scope *s = c->scope;
  Shape shapes[GRADIENT_OUTPUTS];
  gradient_shape(c, shapes);
  int steps = s->failed ? 0 : (int)dim_of(c->in[FROM_INPUT], 0);
  Val *at[GRADIENT_INPUTS] = {0};
  for (int i = 0; i < GRADIENT_INPUTS; i++)
    if (i != WEIGHT) at[i] = each_step(c->in[i], steps);
  if (s->failed) return;
  Val dh = Like(c->in[FROM_INPUT], 0), *products_grad = at[INCOMING + FROM_STATES];
  for (int t = steps - 1; t >= 0; t--) {
    dh = Add(dh, at[INCOMING + HIDDENS][t]);
    Val own = step_gradient(&at[FROM_INPUT][t], at[OLD_FROM_STATES][t], at[OLD_HIDDENS][t], &dh);
    products_grad[t] = Add(products_grad[t], own);
    dh = Add(dh, Matmul(products_grad[t], c->in[WEIGHT], false, false));
  }
  c->out[FROM_INPUT_GRAD] = Stack(at[FROM_INPUT], steps, 0);
  c->out[FROM_STATES_GRAD] = Stack(products_grad, steps, 0);
  c->out[HIDDEN_GRAD] = dh;
}

static const Op op_sweep_gradient = {
    "_gru_sweep_grad",
    .inputs = "from_input,weight,from_states,old_hiddens,hiddens_grad,from_states_grad",
    .outputs = "from_input_grad,from_states_grad,hidden_grad",
    .shape = gradient_shape,
    .kernel = gradient_kernel,
    .body = gradient_body,
    .doc = "Carries the gradients of _gru_sweep's outputs back through time."};

static void sweep_vjp(const Backward *b) {
  Val old_hiddens = states_before(b->in[FIRST_HIDDEN], b->out[HIDDENS]), out[GRADIENT_OUTPUTS];
  Val in[] = {b->in[FROM_INPUT],
              b->in[WEIGHT],
              b->out[FROM_STATES],
              old_hiddens,
              sequence_gradient(b, HIDDENS),
              sequence_gradient(b, FROM_STATES)};
  apply_all(b->scope, &op_sweep_gradient, NULL, in, COUNT_OF(in), out);
  b->in_grad[FROM_INPUT] = out[FROM_INPUT_GRAD];
  b->in_grad[FIRST_HIDDEN] = out[HIDDEN_GRAD];
  b->in_grad[BIAS] = out[FROM_STATES_GRAD]; /* backward sums it to the bias's shape */
  if (b->wanted[WEIGHT]) b->in_grad[WEIGHT] = recurrent_weight_gradient(out[FROM_STATES_GRAD], old_hiddens);
}

static const Op op_sweep = {"_gru_sweep",
                            .inputs = "from_input,weight,bias,hidden",
                            .outputs = "hiddens,from_states",
                            .shape = sweep_shape,
                            .kernel = sweep_kernel,
                            .vjp = sweep_vjp,
                            .saves = {~AT(BIAS), ALL_POSITIONS},
                            .doc = "A GRU's outputs, and the state's share of its gates, at every step."};

Val GruSweep(Val from_input, Val weight, Val bias, Val *hidden) {
  Val out[SWEEP_OUTPUTS];
  apply_all(weight.scope, &op_sweep, NULL, (Val[]){from_input, weight, bias, *hidden}, SWEEP_INPUTS, out);
  *hidden = Select(out[HIDDENS], 0, -1);
  return out[HIDDENS];
}

OPERATORS(gru, &op_sweep, &op_sweep_gradient);
