/* Between a BatchNorm in training and the relu or clip that follows it lies an array as large as any in the network.
 * It need not exist: the normalisation clamps what it stores, and its gradient finds the clamped places again. */
#include <math.h>

#include "compile/passes.h"
#include "compile/rewriting.h"
#include "kernels/lines.h"
#include "ops/elementwise/operators.h"

/* The operands of _standardize and _standardize_grad. The gradient gains beta as its last input. */
enum { DATA, GAMMA, BETA, GRADIENT = BETA, MEAN, VAR, GRADIENT_BETA, GRADIENT_INPUTS };
enum { OUT_MEAN = 1, OUT_VAR };

static NormalizeJob job_of(const Call *c) {
  NormalizeJob job = *(const NormalizeJob *)c->attrs;
  job.x = data_of(c->in[DATA]);
  job.gamma = data_of(c->in[GAMMA]);
  job.to = data_of(c->out[0]);
  return job;
}

static void forward_kernel(const Call *c) {
  NormalizeJob job = job_of(c);
  job.beta = data_of(c->in[BETA]);
  job.mean = data_of(c->out[OUT_MEAN]);
  job.var = data_of(c->out[OUT_VAR]);
  normalize_lines(c->scope, job, dtype_of(c->in[DATA]));
}

static void gradient_kernel(const Call *c) {
  NormalizeJob job = job_of(c);
  job.beta = data_of(c->in[GRADIENT_BETA]);
  job.mean = data_of(c->in[MEAN]);
  job.var = data_of(c->in[VAR]);
  job.gradient = data_of(c->in[GRADIENT]);
  job.gamma_gradient = data_of(c->out[GAMMA]);
  job.beta_gradient = data_of(c->out[BETA]);
  normalize_lines(c->scope, job, dtype_of(c->in[DATA]));
}

static const AttrTable job_attrs = {.bytes = sizeof(NormalizeJob)};
static const Op op_clamped = {"_standardize_clamped", .attrs = &job_attrs, .inputs = "data,gamma,beta",
                              .kernel = forward_kernel, .doc = "_standardize, and then relu or clip."};
static const Op op_clamped_grad = {"_standardize_clamped_grad", .attrs = &job_attrs,
                                   .inputs = "data,gamma,grad,mean,var,beta", .kernel = gradient_kernel,
                                   .doc = "The gradients of _standardize_clamped."};

static const Clamp RECTIFIER = {.is_set = true, .rectifies = true, .lowest = 0, .highest = INFINITY};

/* What computes input `k` of `i`, element for element, if that is the named operator; otherwise NULL. */
static Instruction *source(const Plan *plan, const Instruction *i, int k, const char *name) {
  if (!i) return NULL;
  ValueId operand = inputs_of(plan, i)[k];
  Instruction *producer = producer_of(plan, operand);
  bool is_whole_output = producer && is_whole(plan, operand) &&
                         root_of(plan, operand) == outputs_of(plan, producer)[0] &&
                         value_at(plan, operand)->size == value_at(plan, outputs_of(plan, i)[0])->size;
  return is_whole_output && applies(producer, name) ? producer : NULL;
}

/* The job of a _standardize, with a clamp. NULL unless it has channels of several positions each. */
static NormalizeJob *clamped_job(Scope *s, const Plan *plan, const Instruction *norm, Clamp clamp) {
  if (!norm || !has_real_operands(plan, norm)) return NULL;
  const Value *x = value_at(plan, inputs_of(plan, norm)[DATA]),
              *mean = value_at(plan, outputs_of(plan, norm)[OUT_MEAN]);
  int axis = resolve_axis(s, "axis", *(const int64_t *)attribute_of(norm, "axis"), x->shape.ndim);
  AxisSplit split = {shape_product(&x->shape, 0, axis), x->shape.dim[axis],
                     shape_product(&x->shape, axis + 1, x->shape.ndim)};
  NormalizeJob *job = x->size > 0 && mean->shape.dim[axis] > 1 && split.inner > 1 ? SCRATCH(s, NormalizeJob, 1) : NULL;
  if (job)
    *job =
        (NormalizeJob){split, .per_channel = true, .eps = *(const double *)attribute_of(norm, "eps"), .clamp = clamp};
  return job;
}

/* The _standardize whose result `comparison` holds against a known number, which goes to `bound`. */
static const Instruction *compared_norm(const Plan *plan, const Instruction *comparison, double *bound) {
  const Instruction *norm = source(plan, comparison, 0, "_standardize");
  return norm && is_known_scalar(plan, inputs_of(plan, comparison)[1], bound) ? norm : NULL;
}

/* Recognises the gradient rule of relu or clip at input GRADIENT of `i`. Returns the _standardize that was clamped. */
static const Instruction *masked_norm(const Plan *plan, const Instruction *i, Clamp *clamp, ValueId *unmasked) {
  const Instruction *mask = source(plan, i, GRADIENT, "_relu_grad");
  if (mask) {
    *clamp = RECTIFIER;
    *unmasked = inputs_of(plan, mask)[0];
    return source(plan, source(plan, mask, 1, "relu"), 0, "_standardize");
  }
  mask = source(plan, i, GRADIENT, "_select");
  const Instruction *outside = source(plan, mask, 0, "broadcast_logical_or");
  double masked;
  *clamp = (Clamp){.is_set = true};
  if (!outside || !is_known_scalar(plan, inputs_of(plan, mask)[1], &masked) || masked != 0) return NULL;
  *unmasked = inputs_of(plan, mask)[2];
  const Instruction *norm = compared_norm(plan, source(plan, outside, 0, "broadcast_lesser"), &clamp->lowest);
  return norm == compared_norm(plan, source(plan, outside, 1, "broadcast_greater"), &clamp->highest) ? norm : NULL;
}

static bool is_same_array(const Plan *plan, ValueId a, ValueId b) {
  const Value *first = value_at(plan, a), *second = value_at(plan, b);
  return first->root == second->root && first->offset == second->offset && shape_equal(&first->shape, &second->shape);
}

static bool take_mask(Scope *s, Plan *plan, Instruction *i) {
  Clamp clamp;
  ValueId in[GRADIENT_INPUTS];
  if (!applies(i, "_standardize_grad")) return false;
  memcpy(in, inputs_of(plan, i), GRADIENT_BETA * sizeof *in);
  const Instruction *norm = masked_norm(plan, i, &clamp, &in[GRADIENT]);
  if (!norm || !attrs_equal(norm->op->attrs, norm->attrs, i->attrs)) return false;
  const ValueId *given = inputs_of(plan, norm), *statistics = outputs_of(plan, norm);
  const Value *x = value_at(plan, in[DATA]), *gradient = value_at(plan, in[GRADIENT]);
  if (!is_same_array(plan, in[DATA], given[DATA]) || !is_same_array(plan, in[GAMMA], given[GAMMA]) ||
      !is_same_array(plan, in[MEAN], statistics[OUT_MEAN]) || !is_same_array(plan, in[VAR], statistics[OUT_VAR]) ||
      gradient->size != x->size || gradient->dtype != x->dtype)
    return false;
  in[GRADIENT_BETA] = given[BETA];
  const NormalizeJob *job = clamped_job(s, plan, norm, clamp);
  if (!job) return false;
  const ValueId *out = outputs_of(plan, i);
  i->op = &op_clamped_grad;
  i->attrs = job;
  i->num_in = GRADIENT_INPUTS;
  set_operands(s, plan, i, in, out);
  return true;
}

static bool take_clamp(Scope *s, Plan *plan, const int32_t *readers, const Instruction *i) {
  Clamp clamp = RECTIFIER;
  if (applies(i, "clip"))
    clamp = (Clamp){true, .lowest = *(double *)attribute_of(i, "a_min"), *(double *)attribute_of(i, "a_max")};
  else if (i->op != &op_relu)
    return false;
  Instruction *norm = source(plan, i, 0, "_standardize");
  ValueId y = root_of(plan, inputs_of(plan, i)[0]);
  const NormalizeJob *job = readers[y] == 1 ? clamped_job(s, plan, norm, clamp) : NULL;
  if (!job) return false;
  norm->op = &op_clamped;
  norm->attrs = job;
  redirect_value(plan, outputs_of(plan, i)[0], y, 0);
  return true;
}

void clamp_norms(Scope *s, Plan *plan) {
  bool any = false;
  for (size_t n = 0; n < plan->instructions.count && !s->failed; n++)
    any |= take_mask(s, plan, &plan->instructions.items[n]);
  if (!any) return;
  prune(s, plan);
  rewrite_instructions(s, plan, take_clamp);
}
