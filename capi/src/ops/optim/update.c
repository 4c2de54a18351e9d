/* SGD and Adam, and the pieces that other optimizer steps are made of. */
#include "ops/optim/update.h"

#include "base/parallel.h"
#include "dispatch/registry.h"
#include "dispatch/sparse.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/elementwise/power.h"
#include "ops/elementwise/where.h"

bool check_step(const Call *c, int count) {
  for (int i = 1; i < count; i++) require_shape(c, i, shape_of(c->in[0]));
  DType dtype = dtype_of(c->in[0]);
  return require_float(c->scope, "weight", dtype) && check_destination(c, 0, shape_of(c->in[0]), dtype);
}

static bool states_match_weight(const Call *c) {
  enum { FIRST_STATE = 2 };
  StorageType type = storage_type_of(c->in[0]);
  for (int i = FIRST_STATE; i < c->num_in; i++)
    if (storage_type_of(c->in[i]) != type) return false;
  return type != CSR;
}

bool step_as_states_ask(const Call *c) {
  if (states_match_weight(c)) return step_on_rows(c);
  return !c->into && storage_type_of(c->in[1]) == ROW_SPARSE && !is_recorded(c) &&
         give_result_as(c, storage_type_of(c->in[0]));
}

static bool step_lazily(const Call *c) { return ((const UpdateAttrs *)c->attrs)->lazy_update && step_as_states_ask(c); }

bool step_on_rows(const Call *c) {
  enum { WEIGHT, GRADIENT, MOST_INPUTS = 4 };
  if (storage_type_of(c->in[GRADIENT]) != ROW_SPARSE || is_recorded(c)) return false;
  if (!check_step(c, c->num_in)) return true;
  Val rows = entry_keys(c->in[GRADIENT]), parts[MOST_INPUTS], weight = c->in[WEIGHT];
  for (int i = 0; i < c->num_in; i++)
    parts[i] = entries_at(storage_type_of(c->in[i]) == CSR ? densified(c->in[i]) : c->in[i], ROW_SPARSE, rows);
  Val stepped = apply(c->scope, c->op, c->attrs, parts, c->num_in), into = c->into ? c->into[0] : NO_VAL;
  bool in_place = present(into) && data_of(into) == data_of(weight) && into.t->sparse == weight.t->sparse;
  c->out[0] = in_place ? into : converted_copy(weight, dtype_of(weight));
  write_entries(stored_densely(c->out[0]), ROW_SPARSE, rows, stepped);
  for (int i = GRADIENT + 1; i < c->num_in; i++) write_entries(stored_densely(c->in[i]), ROW_SPARSE, rows, parts[i]);
  return true;
}

Val Bounded(Val x, double bound) { return bound >= 0 ? Clip(x, -bound, bound) : x; }

Val AddMultiple(Val x, double factor, Val y) { return factor == 0 ? x : Add(x, Scaled(y, factor)); }

Val ClippedGradient(const StepSettings *s, Val gradient) {
  return Bounded(Scaled(gradient, s->rescale_grad), s->clip_gradient);
}

Val ClippedWithDecay(const StepSettings *s, Val gradient, Val weight) {
  return Bounded(AddMultiple(Scaled(gradient, s->rescale_grad), s->wd, weight), s->clip_gradient);
}

Val UpdateAverage(Val state, double decay, Val x) {
  Val average = AddMultiple(MulScalar(state, decay), 1 - decay, x);
  Assign(state, average);
  return average;
}

Val Normalized(Val mean, Val square, double epsilon) { return Div(mean, AddScalar(Sqrt(square), epsilon)); }

Val SgdStep(const StepSettings *s, Val weight, Val gradient, Val velocity, Val lr, Val wd) {
  Val descent = Mul(lr, Add(ClippedGradient(s, gradient), Mul(wd, weight)));
  if (!present(velocity)) return Sub(weight, descent);
  Val step = Sub(MulScalar(velocity, s->momentum), descent);
  Assign(velocity, step);
  return Add(weight, step);
}

static void sgd_body(const Call *c) {
  const StepSettings *s = step_settings(c);
  Val weight = c->in[0], velocity = c->num_in > 2 ? c->in[2] : NO_VAL;
  if (check_step(c, c->num_in))
    c->out[0] = SgdStep(s, weight, c->in[1], velocity, Like(weight, s->lr), Like(weight, s->wd));
}

static void adam_body(const Call *c) {
  const StepSettings *s = step_settings(c);
  if (!check_step(c, c->num_in)) return;
  Val g = ClippedWithDecay(s, c->in[1], c->in[0]);
  Val mean = UpdateAverage(c->in[2], s->beta1, g);
  Val square = UpdateAverage(c->in[3], s->beta2, Square(g));
  c->out[0] = AddMultiple(c->in[0], -s->lr, Normalized(mean, square, s->epsilon));
}

void step_shape(const Call *c, Shape *out) {
  check_step(c, c->num_in);
  shape_like_first(c, out);
}

/* Runs are cut by size alone, so the same elements fall in a loop's scalar tail whatever the number of threads. */
enum { RUN = 4096 };

typedef struct {
  StepLoop loop;
  const StepSettings *settings;
  void *arrays[STEP_ARRAYS];
  int64_t size;
} StepJob;

static void step_runs(void *context, int64_t begin, int64_t end, int worker UNUSED) {
  const StepJob *job = context;
  job->loop(job->settings, job->arrays, (size_t)(begin * RUN), (size_t)MIN(end * RUN, job->size));
}

void run_step(const Call *c, StepLoop loop, const StepSettings *settings, int count) {
  const double nanoseconds_per_array = 0.1;
  StepJob job = {loop, settings, {data_of(c->out[0])}, size_of(c->out[0])};
  for (int i = 0; i < count; i++) job.arrays[STEP_WEIGHT + i] = data_of(c->in[i]);
  parallel_for(parallel_workers((double)job.size * count * nanoseconds_per_array), CEIL_DIV(job.size, RUN), step_runs,
               &job);
}

static void sgd_kernel(const Call *c) {
  run_step(c, c->num_in > 2 ? step_loops(c)->sgd_momentum : step_loops(c)->sgd, step_settings(c), c->num_in);
}

static void adam_kernel(const Call *c) { run_step(c, step_loops(c)->adam, step_settings(c), c->num_in); }

#define LAZY_ATTR                              \
  ATTR(UpdateAttrs, lazy_update, BOOL, "True", \
       "With a row_sparse gradient, change only its rows, unless a state is stored unlike the weight.")

ATTRS(sgd_attrs, UpdateAttrs, LR_ATTR, GRADIENT_ATTRS, LAZY_ATTR);
const Op op_sgd_update = {"sgd_update",
                          "_sparse_sgd_update",
                          SAME_SHAPE_STEP(sgd_attrs, "weight,grad", 0),
                          IN_ONE_PASS(sgd_kernel),
                          .sparse.apply = step_lazily,
                          .body = sgd_body,
                          .doc = "A step of gradient descent: weight - lr (grad + wd weight)."};

ATTRS(sgd_mom_attrs, UpdateAttrs, LR_ATTR, MOMENTUM_ATTR, GRADIENT_ATTRS, LAZY_ATTR);
const Op op_sgd_mom_update = {"sgd_mom_update",
                              "_sparse_sgd_mom_update",
                              SAME_SHAPE_STEP(sgd_mom_attrs, "weight,grad,mom", AT(2)),
                              IN_ONE_PASS(sgd_kernel),
                              .sparse.apply = step_lazily,
                              .body = sgd_body,
                              .doc = "Sets mom to momentum mom - lr (grad + wd weight), and returns weight + mom."};

static ATTRS(adam_attrs, UpdateAttrs, LR_ATTR, MOMENT_ATTRS("0.9", "1e-8"), GRADIENT_ATTRS, LAZY_ATTR);
static const Op op_adam_update = {"adam_update",
                                  "_sparse_adam_update",
                                  SAME_SHAPE_STEP(adam_attrs, "weight,grad,mean,var", AT(2) | AT(3)),
                                  IN_ONE_PASS(adam_kernel),
                                  .sparse.apply = step_lazily,
                                  .body = adam_body,
                                  .doc = "A step of Adam. The caller folds the bias correction into lr."};

OPERATORS(update, &op_sgd_update, &op_sgd_mom_update, &op_adam_update);
