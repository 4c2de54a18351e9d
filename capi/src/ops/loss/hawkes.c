/* The log-likelihood of Hawkes processes. Arrays over time have the axes (sequence, step, mark). */
#include "dispatch/intrinsics.h"
#include "dispatch/registry.h"
#include "ops/array/indexing.h"
#include "ops/array/joining.h"
#include "ops/array/reshape.h"
#include "ops/array/slicing.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/elementwise/comparison.h"
#include "ops/elementwise/exponential.h"
#include "ops/elementwise/where.h"
#include "ops/primitive/copy.h"
#include "ops/primitive/gather.h"
#include "ops/primitive/range.h"
#include "ops/primitive/reduction.h"
#include "ops/primitive/scan.h"

enum { BACKGROUND, ALPHA, BETA, STATE, LAGS, MARKS, VALID_LENGTH, MAX_TIME };
enum { TIME = 1, MARK = 2 };

static bool check_hawkes(const Call *c) {
  if (!require_float(c->scope, "lda", dtype_of(c->in[BACKGROUND])) || !require_rank(c, BACKGROUND, 2, 2)) return false;
  int64_t n = dim_of(c->in[BACKGROUND], 0), marks = dim_of(c->in[BACKGROUND], 1), steps = dim_of(c->in[LAGS], 1);
  const Shape expected[] = {SHAPE(n, marks), SHAPE(marks),    SHAPE(marks), SHAPE(n, marks),
                            SHAPE(n, steps), SHAPE(n, steps), SHAPE(n),     SHAPE(n)};
  for (int k = 0; k < c->num_in; k++)
    if (!require_shape(c, k, &expected[k])) return false;
  return true;
}

/* The memory just before each event, and last at the end: it decays between events, and an event adds 1. */
static Val memory_before(Val state, Val decays, Val events) {
  Val first = ExpandDims(state, TIME), nothing = ZerosLike(first);
  Val after =
      Recurrence(Concat((Val[]){nothing, decays}, 2, TIME), Concat((Val[]){first, events, nothing}, 3, TIME), TIME);
  return Mul(SliceAxis(after, TIME, 1, NONE), decays);
}

static void hawkes_body(const Call *c) {
  if (!check_hawkes(c)) return;
  const Val *in = c->in;
  DType dtype = dtype_of(in[BACKGROUND]);
  int64_t n = dim_of(in[LAGS], 0), steps = dim_of(in[LAGS], 1);
  Val valid = Less(Arange(c->scope, steps, FLOAT64), ExpandDims(Cast(Detach(in[VALID_LENGTH]), FLOAT64), TIME));
  Val lags = Mask(valid, in[LAGS]), marks = Mask(valid, Detach(in[MARKS])), end = ExpandDims(in[MAX_TIME], TIME);
  Val waits = Concat((Val[]){lags, Sub(end, Sum(lags, AXIS(TIME)))}, 2, TIME);
  Val events = Mask(ExpandDims(valid, MARK), OneHot(marks, dim_of(in[BACKGROUND], 1), dtype));
  Val memory = memory_before(in[STATE], Exp(Neg(Mul(ExpandDims(waits, MARK), in[BETA]))), events);
  c->out[1] = Select(memory, TIME, steps);

  Val rates = Add(ExpandDims(in[BACKGROUND], TIME), Mul(Mul(in[ALPHA], in[BETA]), SliceAxis(memory, TIME, 0, steps)));
  Val chosen = ExpandDims(marks, MARK);
  Lookup by_mark = line_lookup(shape_of(rates), MARK, shape_of(chosen), INDEX_RAISE);
  Val observed = Log(Where(valid, Squeeze(Gather(rates, chosen, &by_mark), MARK), Like(rates, 1)));
  /* The integral of beta times the memory is all that it held or gained, less what is left. */
  Val spent = Sub(Add(in[STATE], Squeeze(Sum(events, AXIS(TIME)), TIME)), c->out[1]);
  Val expected = Add(Mul(in[BACKGROUND], end), Mul(in[ALPHA], spent));
  c->out[0] = Reshape(Sub(Sum(observed, AXIS(1)), Sum(expected, AXIS(1))), &SHAPE(n));
}

static const Op op_hawkes = {
    "_contrib_hawkesll",
    .doc =
        "The log-likelihood of each sequence of events up to max_time, and its last state. A mark's rate is lda + "
        "alpha * beta * state; its state decays at the rate beta, and grows by 1 with each of its events. The first "
        "valid_length of lags are the times between events.",
    .inputs = "lda,alpha,beta,state,lags,marks,valid_length,max_time",
    .outputs = "output,out_state",
    .dtypes.free_inputs = AT(MARKS) | AT(VALID_LENGTH),
    .body = hawkes_body};

OPERATORS(hawkes, &op_hawkes);
