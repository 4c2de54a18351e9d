/* Optimizer steps over several weights at once (multi_), and over weights with a float32 master copy (mp_).
 *
 * The inputs are one group per weight, then those that all groups share. A group is the weight, its gradient, its
 * states and, last, the master copy if there is one. */
#include "dispatch/registry.h"
#include "ops/array/joining.h"
#include "ops/array/slicing.h"
#include "ops/elementwise/power.h"
#include "ops/optim/update.h"
#include "ops/primitive/copy.h"
#include "ops/primitive/reduction.h"

enum { WEIGHT, GRADIENT, STATE, MAX_STEP_INPUTS = 5 };

/* One weight's turn. `in` has its group, without the master copy, and then the shared inputs. */
typedef struct {
  UpdateAttrs attrs;
  Val in[MAX_STEP_INPUTS];
  int group, count, index;
  const Val *into;
} Turn;

typedef struct {
  Op op;
  Val (*step)(const Turn *turn);
  int group, shared; /* how many inputs, the master copy aside */
  bool mixed;
} GroupedOp;

static Val applied(const Op *op, const Turn *t) {
  Val out;
  apply_into(t->in[0].scope, op, &t->attrs, t->in, t->count, t->into, &out);
  return out;
}

static Val sgd(const Turn *t) { return applied(t->group > STATE ? &op_sgd_mom_update : &op_sgd_update, t); }
static Val nag(const Turn *t) { return applied(&op_nag_update, t); }
static Val adamw(const Turn *t) { return applied(&op_adamw_update, t); }
static Val lamb_step(const Turn *t) { return applied(&op_lamb_step, t); }

static Val preloaded_sgd(const Turn *t) {
  Val weight = t->in[WEIGHT], lr = Select(t->in[t->group], 0, t->index), wd = Select(t->in[t->group + 1], 0, t->index);
  return SgdStep(&t->attrs.step, weight, t->in[GRADIENT], t->group > STATE ? t->in[STATE] : NO_VAL,
                 Cast(lr, dtype_of(weight)), Cast(wd, dtype_of(weight)));
}

/* In float32 at least, since a sum of squares soon overflows float16. */
static Val total_square(Val x) {
  return Reshape(SquareSum(dtype_of(x) == FLOAT64 ? x : Cast(x, FLOAT32), all_axes(x)), &SHAPE(1));
}

static Val lamb(const Turn *t) {
  Val weight = t->in[WEIGHT], direction = apply(weight.scope, &op_lamb_direction, &t->attrs, t->in, t->count);
  return APPLY(&op_lamb_step, &t->attrs, weight, direction, Cast(Sqrt(total_square(weight)), dtype_of(weight)),
               Cast(Sqrt(total_square(direction)), dtype_of(weight)));
}

static void check_lists(const Call *c) {
  const AttrTable *table = c->op->attrs;
  for (const Attr *attr = table->attrs; attr < table->attrs + table->count; attr++) {
    const Numbers *list = attr->kind == ATTR_NUMBERS ? attr_field(attr, c->attrs) : NULL;
    if (list && list->count != c->num_out)
      fail(c->scope, "%s: expected one value for each of %d weights, got %lld", attr->name, c->num_out,
           (long long)list->count);
  }
  const Numbers *steps = &((const UpdateAttrs *)c->attrs)->step_count;
  for (int k = 0; k < steps->count; k++)
    if (!(steps->items[k] >= 1 && steps->items[k] <= (double)MAX_ATTR_INT))
      fail(c->scope, "step_count: expected 1 or more, got %g", steps->items[k]);
}

/* No weight is touched unless all of them can be. */
static bool check_groups(const Call *c, const GroupedOp *op) {
  Scope *s = c->scope;
  int stride = op->group + op->mixed;
  if (!REQUIRE(s, c->num_in == c->num_out * stride + op->shared, "expected %d inputs for %d weights, got %d",
               c->num_out * stride + op->shared, c->num_out, c->num_in))
    return false;
  check_lists(c);
  for (int i = c->num_in - op->shared; op->step == preloaded_sgd && i < c->num_in; i++)
    require_shape(c, i, &SHAPE(c->num_out));
  for (int i = 0; i < c->num_out * stride && !s->failed; i++) {
    int member = i % stride;
    Val weight = c->in[i - member];
    DType found = dtype_of(c->in[i]), expected = !op->mixed ? dtype_of(weight) : member >= STATE ? FLOAT32 : found;
    if (op->step != lamb_step || member < STATE || member == op->group) require_shape(c, i, shape_of(weight));
    if (found != expected || !dtype_is_float(found))
      fail(s, "%s: expected dtype %s, got %s", op_input_name(s, c->op, c->attrs, i),
           dtype_name(dtype_is_float(expected) ? expected : FLOAT32), dtype_name(found));
    if (member == WEIGHT) check_destination(c, i / stride, shape_of(weight), found);
  }
  return !s->failed;
}

static UpdateAttrs attrs_of_weight(const UpdateAttrs *all, int k) {
  UpdateAttrs a = *all;
  if (all->lrs.count) a.step.lr = all->lrs.items[k];
  if (all->wds.count) a.step.wd = all->wds.items[k];
  if (all->etas.count) a.step.eta = all->etas.items[k];
  if (all->step_count.count) a.t = (int64_t)all->step_count.items[k];
  return a;
}

static void grouped_body(const Call *c) {
  const GroupedOp *op = (const GroupedOp *)c->op;
  if (!check_groups(c, op)) return;
  const Val *group = c->in;
  for (int k = 0; k < c->num_out; k++, group += op->group + op->mixed) {
    size_t mark = scope_mark(c->scope);
    Turn turn = {attrs_of_weight(c->attrs, k), .group = op->group, .count = op->group + op->shared, .index = k,
                 .into = c->into && !op->mixed ? &c->into[k] : NULL};
    for (int i = 0; i < turn.count; i++) turn.in[i] = i < op->group ? group[i] : c->in[c->num_in - turn.count + i];
    if (op->mixed) {
      turn.in[WEIGHT] = group[op->group];
      turn.in[GRADIENT] = Cast(group[GRADIENT], FLOAT32);
    }
    Val stepped = op->step(&turn);
    if (op->mixed) Assign(group[op->group], stepped);
    c->out[k] = Cast(stepped, dtype_of(group[WEIGHT]));
    unwind_keeping(c->scope, mark, &c->out[k], 1);
  }
}

static int count_weights(const void *attrs) {
  return (int)MAX(-1, MIN(((const UpdateAttrs *)attrs)->num_weights, INT32_MAX));
}

#define LIST_ATTR(name, field, what) NAMED_ATTR(name, UpdateAttrs, field, NUMBERS, REQUIRED, "Each weight's " what ".")
#define RATE_ATTRS LIST_ATTR("lrs", lrs, "learning rate"), LIST_ATTR("wds", wds, "decay")
#define COUNT_ATTR(name) NAMED_ATTR(name, UpdateAttrs, num_weights, INT, "1", "How many weights there are.")
#define MANY_SGD_ATTRS RESCALE_ATTR, CLIP_ATTR, COUNT_ATTR("num_weights")

static ATTRS(multi_sgd_attrs, UpdateAttrs, RATE_ATTRS, MANY_SGD_ATTRS);
static ATTRS(multi_sgd_mom_attrs, UpdateAttrs, RATE_ATTRS, MOMENTUM_ATTR, MANY_SGD_ATTRS);
static ATTRS(preloaded_attrs, UpdateAttrs, MANY_SGD_ATTRS);
static ATTRS(preloaded_mom_attrs, UpdateAttrs, MOMENTUM_ATTR, MANY_SGD_ATTRS);
static ATTRS(multi_adamw_attrs, UpdateAttrs, LIST_ATTR("lrs", lrs, "learning rate"), MOMENT_ATTRS("0.9", "1e-8"),
             LIST_ATTR("wds", wds, "decay"), LIST_ATTR("etas", etas, "factor for the whole step"), CLIP_ATTR,
             COUNT_ATTR("num_weights"));
static ATTRS(multi_lamb_attrs, UpdateAttrs, LIST_ATTR("learning_rates", lrs, "learning rate"),
             MOMENT_ATTRS("0.9", "1e-6"), LIST_ATTR("wds", wds, "decay"), RESCALE_ATTR, BOUND_ATTRS, CLIP_ATTR,
             BIAS_CORRECTION_ATTR, LIST_ATTR("step_count", step_count, "step number, from 1"),
             COUNT_ATTR("num_tensors"));

#define GROUPED(table) .attrs = &(table), .dtypes.free_inputs = ~AT(WEIGHT), .body = grouped_body

#define MIXED(name, table, names, states, step, group, shared)                                                         \
  &(const GroupedOp){{name, GROUPED(table), .inputs = (names), .infer = infer_like_first, .effects.mutates = (states), \
                      .doc = "The step without mp_, taken on weight32, a float32 copy of the weight."},                \
                     step,                                                                                             \
                     group,                                                                                            \
                     shared,                                                                                           \
                     true}                                                                                             \
       .op

#define LIST(name, table, step, group, shared, mixed, text)                           \
  &(const GroupedOp){{name, GROUPED(table), .inputs = "data", .arity.variadic = true, \
                      .arity.count_outputs = count_weights, .doc = (text)},           \
                     step,                                                            \
                     group,                                                           \
                     shared,                                                          \
                     mixed}                                                           \
       .op

/* An operator and its mp_ twin. */
#define MANY(prefix, name, table, step, group, shared, what, members, rest) \
  LIST(prefix name, table, step, group, shared, false,                      \
       what " for several weights. Takes " members " for each" rest "."),   \
      LIST(prefix "mp_" name, table, step, group, shared, true,             \
           what " for several weights, on float32 copies. Takes " members ", weight32 for each" rest ".")

static void mixed_lamb_direction_body(const Call *c) {
  enum { MEAN = STATE, SQUARE, MASTER };
  if (require_shape(c, MASTER, shape_of(c->in[WEIGHT])) &&
      check_destination(c, 0, shape_of(c->in[MASTER]), dtype_of(c->in[MASTER])))
    c->out[0] = APPLY(&op_lamb_direction, c->attrs, c->in[MASTER], Cast(c->in[GRADIENT], dtype_of(c->in[MASTER])),
                      c->in[MEAN], c->in[SQUARE]);
}

static const Op op_mixed_lamb_direction = {
    "mp_lamb_update_phase1", SAME_SHAPE_STEP(lamb_direction_attrs, "weight,grad,mean,var,weight32", AT(2) | AT(3)),
    .dtypes.free_inputs = AT(WEIGHT) | AT(GRADIENT), .body = mixed_lamb_direction_body,
    .doc = "lamb_update_phase1 for weight32, a float32 copy of the weight."};

typedef struct {
  int64_t num_arrays;
} ArraysAttrs;
static ATTRS(arrays_attrs, ArraysAttrs, ATTR(ArraysAttrs, num_arrays, INT, REQUIRED, "How many inputs there are."));

static int count_arrays(const void *attrs) { return as_count(((const ArraysAttrs *)attrs)->num_arrays); }
#define ON_ARRAYS .attrs = &arrays_attrs, .inputs = "data", .arity.variadic = true, .arity.count_inputs = count_arrays

static void sum_squares_body(const Call *c) {
  Val *sums = SCRATCH(c->scope, Val, c->num_in);
  if (!sums) return;
  for (int i = 0; i < c->num_in; i++) sums[i] = Cast(total_square(c->in[i]), FLOAT32);
  c->out[0] = Concat(sums, c->num_in, 0);
}

static const Op op_multi_sum_sq = {"multi_sum_sq", ON_ARRAYS, .dtypes.free_inputs = ALL_POSITIONS,
                                   .body = sum_squares_body,
                                   .doc = "Each input's sum of squares, as one float32 vector."};

static void reset_body(const Call *c) {
  for (int i = 0; i < c->num_in; i++) Assign(c->in[i], ZerosLike(c->in[i]));
}

static void reset_shape(const Call *c UNUSED, Shape *out UNUSED) {}

static void reset_kernel(const Call *c) {
  for (int i = 0; i < c->num_in; i++) fill_values(c->in[i], 0);
}

static const Op op_reset_arrays = {"reset_arrays",
                                   ON_ARRAYS,
                                   .arity.count_outputs = no_outputs,
                                   .shape = reset_shape,
                                   .dtypes.free_inputs = ALL_POSITIONS,
                                   .kernel = reset_kernel,
                                   .body = reset_body,
                                   .dtypes.kernel = ANY_DTYPE,
                                   .effects.mutates = ALL_POSITIONS,
                                   .doc = "Overwrites every input with zeros."};

OPERATORS(update_many, &op_mixed_lamb_direction, &op_multi_sum_sq, &op_reset_arrays,
          MIXED("mp_sgd_update", sgd_attrs, "weight,grad,weight32", AT(2), sgd, 2, 0),
          MIXED("mp_sgd_mom_update", sgd_mom_attrs, "weight,grad,mom,weight32", AT(2) | AT(3), sgd, 3, 0),
          MIXED("mp_nag_mom_update", nag_attrs, "weight,grad,mom,weight32", AT(2) | AT(3), nag, 3, 0),
          MIXED("_mp_adamw_update", adamw_attrs, "weight,grad,mean,var,weight32,rescale_grad", AT(2) | AT(3) | AT(4),
                adamw, 4, 1),
          MIXED("mp_lamb_update_phase2", lamb_step_attrs, "weight,g,r1,r2,weight32", AT(4), lamb_step, 4, 0),
          MANY("multi_", "sgd_update", multi_sgd_attrs, sgd, 2, 0, "SGD", "weight, grad", ""),
          MANY("multi_", "sgd_mom_update", multi_sgd_mom_attrs, sgd, 3, 0, "SGD with momentum", "weight, grad, mom",
               ""),
          MANY("preloaded_multi_", "sgd_update", preloaded_attrs, preloaded_sgd, 2, 2, "SGD", "weight, grad",
               ", then lrs and wds"),
          MANY("preloaded_multi_", "sgd_mom_update", preloaded_mom_attrs, preloaded_sgd, 3, 2, "SGD with momentum",
               "weight, grad, mom", ", then lrs and wds"),
          MANY("_multi_", "adamw_update", multi_adamw_attrs, adamw, 4, 1, "AdamW", "weight, grad, mean, var",
               ", then rescale_grad"),
          MANY("_multi_", "lamb_update", multi_lamb_attrs, lamb, 4, 0, "LAMB", "weight, grad, mean, var", ""));
