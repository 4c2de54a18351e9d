/* Connectionist temporal classification (Graves and others, 2006): from labels to lattices. */
#include "kernels/ctc.h"

#include "dispatch/registry.h"
#include "kernels/convert.h"
#include "ops/array/indexing.h"
#include "ops/elementwise/comparison.h"
#include "ops/elementwise/where.h"
#include "ops/loss/ctc_lattice.h"
#include "ops/nn/softmax.h"
#include "ops/primitive/copy.h"
#include "ops/primitive/range.h"

enum { BLANK_FIRST, BLANK_LAST };
enum { DATA, LABEL, FIRST_LENGTHS };
enum { PLACES, CAN_SKIP, FRAMES, STATES, LATTICE_PARTS };

typedef struct {
  bool use_data_lengths, use_label_lengths;
  int blank_label;
} CtcAttrs;
static ATTRS(ctc_attrs, CtcAttrs,
             ATTR(CtcAttrs, use_data_lengths, BOOL, "False", "Take each sequence's number of frames."),
             ATTR(CtcAttrs, use_label_lengths, BOOL, "False",
                  "Take each label's length, instead of ending it at its padding."),
             CHOICE_ATTR(CtcAttrs, blank_label, "first,last", "first",
                         "Which class is the blank. Labels are padded with 0 if it is the first, and -1 if the last."));

static const char *ctc_inputs(const void *attrs) {
  const CtcAttrs *a = attrs;
  if (!a->use_data_lengths) return a->use_label_lengths ? "data,label,label_lengths" : "data,label";
  return a->use_label_lengths ? "data,label,data_lengths,label_lengths" : "data,label,data_lengths";
}

static void lattices_shape(const Call *c, Shape *out) {
  int64_t batch = dim_of(c->in[DATA], 1), longest = dim_of(c->in[LABEL], 1);
  if (!require_rank(c, DATA, 3, 3) || !require_shape(c, LABEL, &SHAPE(batch, longest)) ||
      !REQUIRE(c->scope, dim_of(c->in[DATA], 2) > 0, "data: expected at least one class, the blank, got none"))
    return;
  for (int i = FIRST_LENGTHS; i < c->num_in; i++) require_shape(c, i, &SHAPE(batch));
  out[PLACES] = out[CAN_SKIP] = SHAPE(batch, 2 * MIN(longest, MAX_ELEMENTS) + 1);
  out[FRAMES] = out[STATES] = SHAPE(batch);
}

static double number_at(Val x, int64_t index) { return read_element(data_of(x), dtype_of(x), (size_t)index); }

static int64_t checked_at(const Call *c, int input, int64_t index, int64_t highest) {
  double value = number_at(c->in[input], index);
  bool valid =
      REQUIRE(c->scope, value > -1 && value < (double)highest + 1, "%s: expected values from 0 to %lld, got %g",
              op_input_name(c->scope, c->op, c->attrs, input), (long long)highest, value);
  return valid ? (int64_t)value : 0;
}

static int64_t label_length(const Call *c, int64_t n) {
  const CtcAttrs *a = c->attrs;
  int64_t longest = dim_of(c->in[LABEL], 1), length = 0;
  if (a->use_label_lengths) return checked_at(c, c->num_in - 1, n, longest);
  while (length < longest && number_at(c->in[LABEL], n * longest + length) != (a->blank_label == BLANK_FIRST ? 0 : -1))
    length++;
  return length;
}

/* The states are the label's classes, with blanks around and between them. */
static void lattices_kernel(const Call *c) {
  const CtcAttrs *a = c->attrs;
  int64_t classes = dim_of(c->in[DATA], 2), longest = dim_of(c->in[LABEL], 1), width = dim_of(c->out[PLACES], 1);
  int64_t blank = a->blank_label == BLANK_FIRST ? 0 : classes - 1, all_frames = dim_of(c->in[DATA], 0);
  for (int64_t n = 0; n < size_of(c->out[FRAMES]) && !c->scope->failed; n++) {
    int64_t *places = (int64_t *)data_of(c->out[PLACES]) + n * width;
    int64_t *can_skip = (int64_t *)data_of(c->out[CAN_SKIP]) + n * width;
    int64_t states = 2 * label_length(c, n) + 1, shortest_path = 0;
    for (int64_t s = 0; s < width; s++) {
      bool labelled = s % 2 == 1 && s < states;
      int64_t class = labelled ? checked_at(c, LABEL, n * longest + s / 2, classes - 1) : blank;
      places[s] = n * classes + class;
      can_skip[s] = s > 1 && class != blank && places[s] != places[s - 2];
      if (labelled) shortest_path += s == 1 || can_skip[s] ? 1 : 2;
    }
    int64_t frames = a->use_data_lengths ? checked_at(c, FIRST_LENGTHS, n, all_frames) : all_frames;
    ((int64_t *)data_of(c->out[FRAMES]))[n] = frames < shortest_path ? 0 : frames;
    ((int64_t *)data_of(c->out[STATES]))[n] = states;
  }
}

#define ON_LABELS                                                                                          \
  .attrs = &ctc_attrs, .inputs = "data,label,data_lengths,label_lengths", .arity.used_inputs = ctc_inputs, \
  .dtypes.free_inputs = ~AT(DATA)

static const Op op_lattices = {
    "_ctc_lattices",
    ON_LABELS,
    .outputs = "places,can_skip,frames,states",
    .shape = lattices_shape,
    .dtypes.output = always_int64,
    .kernel = lattices_kernel,
    .dtypes.kernel = ANY_DTYPE,
    .doc =
        "For each CTC state, its class's place within a frame of data and whether a path may skip to it; for each "
        "sequence, its frames (none if its label does not fit) and states."};

/* What lies beyond a sequence's frames may be anything, even NaN. */
static Val without_padding(Val x, Val frames) {
  Val steps = Reshape(Arange(x.scope, dim_of(x, 0), INT64), &SHAPE(dim_of(x, 0), 1, 1));
  return Mask(Less(steps, Reshape(frames, &SHAPE(size_of(frames), 1))), x);
}

static void ctc_body(const Call *c) {
  Val x = c->in[DATA], in[FIRST_LENGTHS + 2], lattice[LATTICE_PARTS];
  for (int i = 0; i < c->num_in; i++) in[i] = Detach(c->in[i]);
  apply_all(c->scope, &op_lattices, c->attrs, in, c->num_in, lattice);
  if (!require_float(c->scope, "data", dtype_of(x))) return;
  if (((const CtcAttrs *)c->attrs)->use_data_lengths) x = without_padding(x, lattice[FRAMES]);
  Val scores = LogSoftmax(dtype_of(x) == FLOAT16 ? Cast(x, FLOAT32) : x, 2), never = Like(scores, LOG_ZERO);
  Val emissions = Take(Reshape(scores, &SHAPE(dim_of(x, 0), shape_product(shape_of(x), 1, 3))), lattice[PLACES], 1);
  Val skips = Where(lattice[CAN_SKIP], Like(scores, 0), never);
  c->out[0] = Cast(LatticeLoss(Maximum(emissions, never), skips, lattice[FRAMES], lattice[STATES]), dtype_of(x));
}

static void ctc_infer(const Inference *i) {
  if (i->in[DATA].ndim != 3) return;
  Shape batch = SHAPE(i->in[DATA].dim[1]);
  for (int k = FIRST_LENGTHS; k < i->num_in; k++) unify_input(i, k, &batch);
  unify_shapes(i->scope, "output", &i->out[0], &batch);
}

static const Op op_ctc_loss = {
    "CTCLoss",
    "ctc_loss,_contrib_CTCLoss,_contrib_ctc_loss",
    ON_LABELS,
    .outputs = "output0",
    .infer = ctc_infer,
    .body = ctc_body,
    .doc =
        "Minus the log-probability of each label over all its alignments with data: scores before a softmax, of shape "
        "(frames, batch, classes). A label that cannot fit its frames has a loss and a gradient of 0."};

OPERATORS(ctc, &op_lattices, &op_ctc_loss);
