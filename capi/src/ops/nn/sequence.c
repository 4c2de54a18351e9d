/* Batches of sequences of different lengths. Time and the batch are the first two axes, in either order. */
#include "dispatch/registry.h"
#include "ops/array/reshape.h"
#include "ops/array/slicing.h"
#include "ops/array/transpose.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/elementwise/comparison.h"
#include "ops/elementwise/where.h"
#include "ops/primitive/copy.h"
#include "ops/primitive/gather.h"
#include "ops/primitive/range.h"

typedef struct {
  bool use_sequence_length;
  double value;
  int64_t axis;
} SequenceAttrs;
#define USE_LENGTH_ATTR \
  ATTR(SequenceAttrs, use_sequence_length, BOOL, "False", "Whether `sequence_length` is given; if not, all are full.")
#define TIME_AXIS_ATTR ATTR(SequenceAttrs, axis, INT, "0", "The axis of time: 0 or 1.")
static ATTRS(sequence_attrs, SequenceAttrs, USE_LENGTH_ATTR, TIME_AXIS_ATTR);
static ATTRS(mask_attrs, SequenceAttrs, USE_LENGTH_ATTR, ATTR(SequenceAttrs, value, FLOAT, "0", "The value to write."),
             TIME_AXIS_ATTR);

static const char *sequence_inputs(const void *attrs) {
  return ((const SequenceAttrs *)attrs)->use_sequence_length ? "data,sequence_length" : "data";
}

static int time_axis(Scope *s, const SequenceAttrs *a) {
  return REQUIRE(s, a->axis == 0 || a->axis == 1, "axis: expected 0 or 1, got %lld", (long long)a->axis) ? (int)a->axis
                                                                                                         : 0;
}

static void infer_lengths(const Inference *i) {
  if (i->num_in > 1 && i->in[0].ndim >= 2) unify_input(i, 1, &SHAPE(i->in[0].dim[1 - time_axis(i->scope, i->attrs)]));
}

static void infer_same_shape(const Inference *i) {
  infer_like_first(i);
  infer_lengths(i);
}

/* `lengths`, absent if all sequences are full, and `steps` are int64 and broadcast over the first two axes. */
typedef struct {
  int axis;
  Val lengths, steps;
} Sequences;

static Sequences read_sequences(const Call *c) {
  Sequences q = {.axis = time_axis(c->scope, c->attrs)};
  Val x = c->in[0];
  if (!require_rank(c, 0, 2, MAX_DIMS) || c->num_in == 1 || !require_shape(c, 1, &SHAPE(dim_of(x, 1 - q.axis))))
    return q;
  q.lengths = ExpandDims(Cast(StopGradient(c->in[1]), INT64), q.axis);
  q.steps = ExpandDims(Arange(c->scope, dim_of(x, q.axis), INT64), 1 - q.axis);
  return q;
}

static void mask_body(const Call *c) {
  Sequences q = read_sequences(c);
  Val x = c->out[0] = c->in[0];
  if (!present(q.lengths)) return;
  Shape shape = *shape_of(x);
  for (int axis = 2; axis < shape.ndim; axis++) shape.dim[axis] = 1;
  Val inside = Reshape(Cast(Less(q.steps, q.lengths), dtype_of(x)), &shape);
  c->out[0] = Where(inside, x, Like(x, ((const SequenceAttrs *)c->attrs)->value));
}

static Val at_steps(Val x, Val steps, int axis) {
  if (x.scope->failed) return x;
  Lookup lookup = line_lookup(shape_of(x), axis, shape_of(steps), INDEX_CLIP);
  return Gather(x, steps, &lookup);
}

static void last_body(const Call *c) {
  Sequences q = read_sequences(c);
  Val x = c->in[0];
  c->out[0] =
      present(q.lengths) ? Squeeze(at_steps(x, AddScalar(q.lengths, -1), q.axis), q.axis) : Select(x, q.axis, -1);
}

static void reverse_body(const Call *c) {
  Sequences q = read_sequences(c);
  if (!present(q.lengths)) {
    c->out[0] = Flip(c->in[0], q.axis);
    return;
  }
  Val mirrored = Sub(AddScalar(q.lengths, -1), q.steps);
  c->out[0] = at_steps(c->in[0], Where(Less(q.steps, q.lengths), mirrored, q.steps), q.axis);
}

#define ON_SEQUENCES .inputs = "data,sequence_length", .arity.used_inputs = sequence_inputs, .dtypes.free_inputs = AT(1)

static const Op op_mask = {"SequenceMask",
                           "_npx_sequence_mask",
                           .attrs = &mask_attrs,
                           ON_SEQUENCES,
                           .infer = infer_same_shape,
                           .body = mask_body,
                           .doc = "Sets the steps after the end of each sequence to one value."};
static const Op op_last = {"SequenceLast",         .attrs = &sequence_attrs, ON_SEQUENCES,
                           .infer = infer_lengths, .body = last_body,        .doc = "The last step of each sequence."};
static const Op op_reverse = {
    "SequenceReverse",    .attrs = &sequence_attrs,
    ON_SEQUENCES,         .infer = infer_same_shape,
    .body = reverse_body, .doc = "Reverses each sequence, and leaves the steps after its end."};

OPERATORS(sequence, &op_mask, &op_last, &op_reverse);
