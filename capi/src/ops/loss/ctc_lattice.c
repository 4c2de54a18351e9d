#include "ops/loss/ctc_lattice.h"

#include "base/parallel.h"
#include "dispatch/registry.h"
#include "kernels/convert.h"
#include "kernels/ctc.h"
#include "ops/array/joining.h"
#include "ops/array/padding.h"
#include "ops/array/slicing.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/elementwise/comparison.h"
#include "ops/elementwise/exponential.h"
#include "ops/elementwise/where.h"
#include "ops/nn/softmax.h"
#include "ops/primitive/copy.h"
#include "ops/primitive/range.h"

enum { EMISSIONS, SKIPS, FRAMES, STATES, LATTICE_INPUTS };

static bool check_lattice(const Call *c) {
  int64_t batch = dim_of(c->in[EMISSIONS], 1), states = dim_of(c->in[EMISSIONS], 2);
  return require_rank(c, EMISSIONS, 3, 3) && REQUIRE(c->scope, states > 0, "emissions: expected states, got none") &&
         require_shape(c, SKIPS, &SHAPE(batch, states)) && require_shape(c, FRAMES, &SHAPE(batch)) &&
         require_shape(c, STATES, &SHAPE(batch));
}

static void loss_shape(const Call *c, Shape *out) {
  if (check_lattice(c)) out[0] = *shape_of(c->in[FRAMES]);
}

static void occupancy_shape(const Call *c, Shape *out) {
  if (check_lattice(c)) out[0] = *shape_of(c->in[EMISSIONS]);
}

static int64_t count_within(Val counts, int64_t index, int64_t lowest, int64_t highest) {
  double count = read_element(data_of(counts), dtype_of(counts), (size_t)index);
  return count >= (double)highest ? highest : count > (double)lowest ? (int64_t)count : lowest;
}

typedef struct {
  const Call *call;
  char *scratch;
} LatticeJob;

static const Op op_occupancy;

static void lattice_task(void *context, int64_t begin, int64_t end, int worker) {
  const LatticeJob *job = context;
  const Call *c = job->call;
  Val emissions = c->in[EMISSIONS];
  DType dtype = dtype_of(emissions);
  int64_t states = dim_of(emissions, 2), bytes = (int64_t)dtype_bytes(dtype);
  void *scratch = job->scratch + worker * lattice_scratch(states) * bytes;
  for (int64_t n = begin; n < end; n++) {
    int64_t frames = count_within(c->in[FRAMES], n, 0, dim_of(emissions, 0)), offset = n * states * bytes;
    Lattice lattice = {frames, count_within(c->in[STATES], n, 1, states), size_of(c->in[SKIPS]),
                       (char *)data_of(emissions) + (frames ? offset : 0), (char *)data_of(c->in[SKIPS]) + offset};
    if (c->op == &op_occupancy)
      ctc_kernels(dtype)->occupancy(&lattice, scratch, (char *)data_of(c->out[0]) + offset);
    else
      write_element(data_of(c->out[0]), dtype, (size_t)n, ctc_kernels(dtype)->loss(&lattice, scratch));
  }
}

static void lattice_kernel(const Call *c) {
  const double nanoseconds_per_state = 3;
  Val emissions = c->in[EMISSIONS];
  int workers = parallel_workers((double)size_of(emissions) * nanoseconds_per_state);
  LatticeJob job = {c, scope_alloc(c->scope, (size_t)(workers * lattice_scratch(dim_of(emissions, 2))),
                                   dtype_bytes(dtype_of(emissions)))};
  if (!job.scratch) return;
  fill_values(c->out[0], 0);
  parallel_for(workers, dim_of(emissions, 1), lattice_task, &job);
}

/* Moves each row's scores `by` states on, or back if that is negative. */
static Val moved(Val scores, int by) {
  int64_t on = MAX(by, 0), back = MAX(-by, 0);
  return SliceAxis(Pad(scores, &SHAPE(0, on), &SHAPE(0, back), LOG_ZERO), 1, back, back + dim_of(scores, 1));
}

/* Any constant would do for `top`, so it needs no gradient. */
static Val log_sum(Val a, Val b, Val c) {
  Val top = Detach(Maximum(Maximum(a, b), c));
  return Add(top, Log(Add(Add(Exp(Sub(a, top)), Exp(Sub(b, top))), Exp(Sub(c, top)))));
}

static Val log_indicator(Val condition, Val like) { return Where(condition, Like(like, 0), Like(like, LOG_ZERO)); }

static void occupancy_body(const Call *c) {
  Scope *s = c->scope;
  Val skips = c->in[SKIPS];
  int64_t count = dim_of(c->in[EMISSIONS], 0);
  if (!check_lattice(c) ||
      !REQUIRE(s, count <= MAX_OPERANDS, "expected at most %d frames for a higher derivative, got %lld", MAX_OPERANDS,
               (long long)count))
    return;
  c->out[0] = c->in[EMISSIONS];
  Val *emissions = SCRATCH(s, Val, 2 * count), *through = emissions ? emissions + count : NULL;
  if (count == 0 || s->failed) return;
  Shape column = SHAPE(dim_of(skips, 0), 1);
  Val frames = Reshape(Cast(c->in[FRAMES], INT64), &column), used = Reshape(Cast(c->in[STATES], INT64), &column);
  Val state = Arange(s, dim_of(skips, 1), INT64);
  Val ending = log_indicator(And(Less(state, used), GreaterEqual(state, AddScalar(used, -2))), skips);
  Unstack(c->in[EMISSIONS], 0, emissions);
  Val before = log_indicator(Not(Mul(state, OnesLike(used))), skips), after = ending;
  for (int64_t t = 0; t < count; t++)
    through[t] = before = Add(log_sum(before, moved(before, 1), Add(moved(before, 2), skips)), emissions[t]);
  for (int64_t t = count - 1; t >= 0; t--) {
    Val active = Greater(frames, Like(frames, (double)t)), rest = Add(after, emissions[t]);
    through[t] = Mask(active, Softmax(Add(through[t], after), 1));
    after = Where(active, log_sum(rest, moved(rest, -1), moved(Add(rest, skips), -2)), ending);
  }
  c->out[0] = Stack(through, (int)count, 0);
}

#define ON_LATTICES \
  .inputs = "emissions,skips,frames,states", .dtypes.free_inputs = AT(FRAMES) | AT(STATES), .kernel = lattice_kernel

static const Op op_occupancy = {"_lattice_occupancy", ON_LATTICES, .shape = occupancy_shape, .body = occupancy_body,
                                .doc = "The probability that a CTC path is in each state at each frame."};

static void loss_vjp(const Backward *b) {
  Val g = Reshape(b->out_grad[0], &SHAPE(size_of(b->out[0]), 1));
  b->in_grad[EMISSIONS] = Mul(Neg(g), apply(b->scope, &op_occupancy, NULL, b->in, LATTICE_INPUTS));
}

static const Op op_lattice_loss = {"_lattice_loss",
                                   ON_LATTICES,
                                   .shape = loss_shape,
                                   .vjp = loss_vjp,
                                   .saves = {.inputs = ALL_POSITIONS},
                                   .gradient.never_for = AT(SKIPS) | AT(FRAMES) | AT(STATES),
                                   .doc = "Minus the log-probability of all paths through each CTC lattice."};

Val LatticeLoss(Val emissions, Val skips, Val frames, Val states) {
  return APPLY(&op_lattice_loss, NULL, emissions, skips, frames, states);
}

OPERATORS(ctc_lattice, &op_occupancy, &op_lattice_loss);
