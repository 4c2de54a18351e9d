#include "ops/nn/lstm.h"

#include "base/parallel.h"
#include "dispatch/registry.h"
#include "kernels/block.h"
#include "kernels/gemm.h"
#include "kernels/lstm.h"
#include "ops/array/joining.h"
#include "ops/array/slicing.h"
#include "ops/elementwise/activation.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/elementwise/hyperbolic.h"
#include "ops/elementwise/power.h"
#include "ops/linalg/matmul.h"
#include "tensor/packed.h"

/* The sweep's inputs and outputs; its gradient has inputs that start alike, and the gradients of those outputs. */
enum { GATES, WEIGHT, FIRST_HIDDEN, FIRST_CELL, SWEEP_INPUTS };
enum { HIDDENS, CELLS, ALL_GATES, SWEEP_OUTPUTS };
enum { OLD_CELLS = WEIGHT + 1, INCOMING };
enum { GATES_GRAD, HIDDEN_GRAD, CELL_GRAD, GRADIENT_OUTPUTS };

/* A right-hand factor, cut into panels that the matrix kernel reads where they lie, and what multiplying by it needs.
 */
typedef struct {
  const char *data;
  DType dtype;
  int64_t depth, columns, width;
  Matrix source;
  int workers;
  char *scratch;
} Panels;

static void pack_panels(const void *context, void *to, const void *from) {
  const Panels *p = context;
  int64_t bytes = (int64_t)dtype_bytes(p->dtype);
  for (int64_t first = 0; first < p->columns; first += p->width) {
    StridedWalk walk = {.ndim = 2,
                        .extent = {p->depth, MIN(p->width, p->columns - first)},
                        .to_stride = {p->width, 1},
                        .from_stride = {p->source.row_stride, p->source.column_stride}};
    copy_strided(walk, (char *)to + first * p->depth * bytes,
                 (const char *)from + first * p->source.column_stride * bytes, p->dtype);
  }
}

/* For products with `rows` rows. Only the transposed form may be kept for later calls: see tensor/packed.h. */
static Panels pack(Val weight, bool transposed, int64_t rows, bool may_keep) {
  size_t bytes = dtype_bytes(dtype_of(weight));
  Panels p = {NULL,
              dtype_of(weight),
              dim_of(weight, transposed),
              dim_of(weight, !transposed),
              (int64_t)(GEMM_PANEL_BYTES / bytes),
              .source = matrix_at(NULL, dim_of(weight, 1), transposed)};
  Packing packing = {{p.depth, p.columns}, (size_t)(p.depth * ROUND_UP(p.columns, p.width)) * bytes, pack_panels};
  p.data = packed_copy(weight, &packing, &p, may_keep);
  p.workers = gemm_workers(&(Gemm){p.dtype, rows, p.columns, .k = p.depth}, 1);
  p.scratch = scope_alloc(weight.scope, (size_t)p.workers, GEMM_SCRATCH_BYTES);
  return p;
}

typedef struct {
  const Panels *b;
  int64_t step, rows;
  const void *a;
  char *c;
} StepProduct;

/* On odd steps each worker takes its share of the panels from last to first, and so starts with those that the step
 * before left in its cache. */
static void multiply_panels(void *context, int64_t begin, int64_t end, int worker) {
  const StepProduct *job = context;
  const Panels *b = job->b;
  int64_t panels = CEIL_DIV(b->columns, b->width), share = CEIL_DIV(panels, b->workers);
  int64_t bytes = (int64_t)dtype_bytes(b->dtype);
  for (int64_t item = begin; item < end; item++) {
    int64_t first = item / share * share, last = MIN(first + share, panels) - 1;
    int64_t column = (job->step % 2 ? last - (item - first) : item) * b->width;
    Gemm product = {b->dtype,
                    job->rows,
                    MIN(b->width, b->columns - column),
                    b->depth,
                    matrix_at(job->a, b->depth, false),
                    matrix_at(b->data + column * b->depth * bytes, b->width, false),
                    job->c + column * bytes,
                    b->columns,
                    .accumulate = true};
    gemm_serial(&product, 1, b->scratch + (size_t)worker * GEMM_SCRATCH_BYTES);
  }
}

/* c += a b */
static void add_product(int64_t step, int64_t rows, const void *a, const Panels *b, void *c) {
  parallel_for(b->workers, CEIL_DIV(b->columns, b->width), multiply_panels, &(StepProduct){b, step, rows, a, c});
}

static void *step_of(Val sequence, int64_t t) {
  return (char *)data_of(sequence) + bytes_of(sequence) / (size_t)dim_of(sequence, 0) * (size_t)t;
}

/* The shape of the outputs of all steps. */
static Shape sequence_shape(const Call *c) {
  int64_t steps = dim_of(c->in[GATES], 0), batch = dim_of(c->in[GATES], 1), size = dim_of(c->in[GATES], 2) / LSTM_GATES;
  if (REQUIRE(c->scope, steps >= 1 && steps <= MAX_STEPS, "expected 1 to %d steps, got %lld", MAX_STEPS,
              (long long)steps) &&
      require_shape(c, GATES, &SHAPE(steps, batch, LSTM_GATES * size)))
    require_shape(c, WEIGHT, &SHAPE(LSTM_GATES * size, size));
  return SHAPE(steps, batch, size);
}

static void sweep_shape(const Call *c, Shape *out) {
  out[HIDDENS] = out[CELLS] = sequence_shape(c);
  out[ALL_GATES] = *shape_of(c->in[GATES]);
  for (int i = FIRST_HIDDEN; i < SWEEP_INPUTS; i++) require_shape(c, i, &SHAPE(out[CELLS].dim[1], out[CELLS].dim[2]));
}

static void sweep(const Call *c, bool keeps_weight) {
  Panels weight = pack(c->in[WEIGHT], true, dim_of(c->in[GATES], 1), keeps_weight);
  copy_values(c->out[ALL_GATES], c->in[GATES]);
  LstmStep step = {dim_of(c->out[CELLS], 1), dim_of(c->out[CELLS], 2), .old_cell = data_of(c->in[FIRST_CELL])};
  void *hidden = data_of(c->in[FIRST_HIDDEN]);
  for (int64_t t = 0; t < dim_of(c->out[CELLS], 0) && !c->scope->failed; t++) {
    void *gates = step_of(c->out[ALL_GATES], t), *cell = step_of(c->out[CELLS], t);
    add_product(t, step.rows, hidden, &weight, gates);
    step.gates = gates;
    hidden = step_of(c->out[HIDDENS], t);
    lstm_kernels(weight.dtype)->forward(&step, hidden, cell);
    step.old_cell = cell;
  }
}

static void sweep_kernel(const Call *c) { sweep(c, false); }
static void predicting_kernel(const Call *c) { sweep(c, true); }

static void gradient_shape(const Call *c, Shape *out) {
  Shape sequence = sequence_shape(c);
  for (int i = OLD_CELLS; i < c->num_in; i++)
    require_shape(c, i, i == INCOMING + ALL_GATES ? shape_of(c->in[GATES]) : &sequence);
  out[GATES_GRAD] = *shape_of(c->in[GATES]);
  out[HIDDEN_GRAD] = out[CELL_GRAD] = SHAPE(sequence.dim[1], sequence.dim[2]);
}

static void gradient_kernel(const Call *c) {
  Panels weight = pack(c->in[WEIGHT], false, dim_of(c->in[GATES], 1), false);
  Val dh = c->out[HIDDEN_GRAD], dc = c->out[CELL_GRAD];
  copy_values(c->out[GATES_GRAD], c->in[INCOMING + ALL_GATES]);
  fill_values(dh, 0);
  fill_values(dc, 0);
  for (int64_t t = dim_of(c->in[GATES], 0) - 1; t >= 0 && !c->scope->failed; t--) {
    LstmStep step = {dim_of(dh, 0), dim_of(dh, 1), step_of(c->in[GATES], t), step_of(c->in[OLD_CELLS], t)};
    void *gates_grad = step_of(c->out[GATES_GRAD], t);
    block_kernels(weight.dtype)->add_into((size_t)size_of(dh), data_of(dh), step_of(c->in[INCOMING + HIDDENS], t));
    block_kernels(weight.dtype)->add_into((size_t)size_of(dc), data_of(dc), step_of(c->in[INCOMING + CELLS], t));
    lstm_kernels(weight.dtype)->backward(&step, data_of(dh), data_of(dc), gates_grad);
    memset(data_of(dh), 0, bytes_of(dh));
    add_product(t, step.rows, gates_grad, &weight, data_of(dh));
  }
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
    if (i != WEIGHT && (at[i] = SCRATCH(s, Val, steps))) Unstack(c->in[i], 0, at[i]);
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

/* The state that each step started from. */
static Val states_before(Val first, Val states) {
  Val parts[] = {Reshape(first, &SHAPE(1, dim_of(first, 0), dim_of(first, 1))),
                 SliceAxis(states, 0, 0, dim_of(states, 0) - 1)};
  return dim_of(states, 0) > 1 ? Concat(parts, COUNT_OF(parts), 0) : parts[0];
}

static Val as_rows(Val x) { return Reshape(x, &SHAPE(dim_of(x, 0) * dim_of(x, 1), dim_of(x, 2))); }

static void sweep_vjp(const Backward *b) {
  Val in[] = {b->out[ALL_GATES],       b->in[WEIGHT],         states_before(b->in[FIRST_CELL], b->out[CELLS]),
              gradient_of(b, HIDDENS), gradient_of(b, CELLS), gradient_of(b, ALL_GATES)},
      out[GRADIENT_OUTPUTS];
  apply_all(b->scope, &op_sweep_gradient, NULL, in, COUNT_OF(in), out);
  b->in_grad[GATES] = out[GATES_GRAD];
  b->in_grad[FIRST_HIDDEN] = out[HIDDEN_GRAD];
  b->in_grad[FIRST_CELL] = out[CELL_GRAD];
  if (b->wanted[WEIGHT])
    b->in_grad[WEIGHT] =
        Matmul(as_rows(out[GATES_GRAD]), as_rows(states_before(b->in[FIRST_HIDDEN], b->out[HIDDENS])), true, false);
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
