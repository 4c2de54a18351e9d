/* A loop's gradient has to run the loop again. If the plan runs that loop anyway, it keeps its steps instead. */
#include "compile/flow/schedule.h"
#include "compile/passes.h"
#include "compile/rewriting.h"

typedef struct {
  Schedule *schedule;
  int results; /* how many outputs the loop has */
} KeptAttrs;
/* The plan retains the schedule as it would an operator's graphs. */
static GRAPH_ATTRS(kept_attrs, KeptAttrs, 1, IGNORED_ATTR("schedule"));

static void keeping_kernel(const Call *c) {
  run_keeping(c->scope, ((const KeptAttrs *)c->attrs)->schedule, c->in, c->out[c->num_out - 1], c->out);
}

/* The last inputs are all the outputs of the instruction above. */
static void reversed_kernel(const Call *c) {
  const KeptAttrs *a = c->attrs;
  const Val *kept = c->in + c->num_in - 1;
  run_reversed(c->scope, a->schedule, c->in, *kept, kept - a->results, c->out);
}

static const Op op_keeping = {"_loop", .attrs = &kept_attrs, .kernel = keeping_kernel, .dtypes.kernel = ANY_DTYPE};
static const Op op_reversed = {"_loop_gradient", .attrs = &kept_attrs, .kernel = reversed_kernel,
                               .dtypes.kernel = ANY_DTYPE};

static bool same_elements(const Value *a, const Value *b) {
  return a->root == b->root && a->offset == b->offset && shape_equal(&a->shape, &b->shape);
}

static bool differentiates(const Plan *plan, const Instruction *gradient, const Instruction *loop) {
  if (loop->op != &op_flow.op || loop->training != gradient->training || !is_flow_below(loop->attrs, gradient->attrs))
    return false;
  for (int k = 0; k < loop->num_in; k++)
    if (!same_elements(value_at(plan, inputs_of(plan, loop)[k]), value_at(plan, inputs_of(plan, gradient)[k])))
      return false;
  return true;
}

static Schedule *schedule_for(Scope *s, const Plan *plan, const Instruction *gradient) {
  FlowNode node = read_flow_node(s, gradient->attrs, gradient->num_in, gradient->num_out);
  const Val *in = input_placeholders(s, plan, gradient);
  if (s->failed || node.top != 1) return NULL;
  bool training = s->mode.training;
  s->mode.training = gradient->training;
  Schedule *schedule = new_schedule(s, &node, in);
  s->mode.training = training;
  return schedule;
}

static void pair_up(Scope *s, Plan *plan, Instruction *loop, Instruction *gradient) {
  Schedule *schedule = schedule_for(s, plan, gradient);
  KeptAttrs *attrs = SCRATCH(s, KeptAttrs, 1);
  ValueId *in = SCRATCH(s, ValueId, gradient->num_in + loop->num_out + 1);
  if (!schedule || s->failed) return;
  *attrs = (KeptAttrs){schedule, loop->num_out};
  ValueId *results = in + gradient->num_in;
  memcpy(in, inputs_of(plan, gradient), (size_t)gradient->num_in * sizeof *in);
  memcpy(results, outputs_of(plan, loop), (size_t)loop->num_out * sizeof *in);
  ValueId kept = results[loop->num_out++] = add_root(s, plan, SHAPE(kept_bytes(schedule)), UINT8);
  value_at(plan, kept)->producer = (int32_t)(loop - plan->instructions.items);
  set_operands(s, plan, loop, inputs_of(plan, loop), results);
  const ValueId *gradients = outputs_of(plan, gradient);
  gradient->num_in += loop->num_out;
  set_operands(s, plan, gradient, in, gradients);
  loop->op = &op_keeping;
  gradient->op = &op_reversed;
  loop->attrs = gradient->attrs = attrs;
}

void keep_steps(Scope *s, Plan *plan) {
  PointerMap loop_of = {0}; /* from a body to the latest loop over it */
  for (size_t n = 0; n < plan->instructions.count && !s->failed; n++) {
    Instruction *i = &plan->instructions.items[n];
    if (i->op != &op_flow.op) continue;
    const Object *body = attrs_graphs(i->op->attrs, i->attrs);
    int64_t loop = pointer_map_get(&loop_of, body);
    if (loop != NOT_FOUND && differentiates(plan, i, &plan->instructions.items[loop]))
      pair_up(s, plan, &plan->instructions.items[loop], i);
    else
      pointer_map_put(s, &loop_of, body, (int64_t)n);
  }
  pointer_map_free(&loop_of);
}
