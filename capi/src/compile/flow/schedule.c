#include "compile/flow/schedule.h"

#include "compile/run.h"
#include "dispatch/apply.h"
#include "kernels/block.h"
#include "tensor/packed.h"

/* The last steps may need plans of their own, because a carry gets no gradient until a later step has read it. */
enum { MAX_STEP_PLANS = 4, ABSENT = -1 };
static const size_t NOT_KEPT = SIZE_MAX;

/* One input or output of the body. */
typedef struct {
  enum { SHARED, ROW, CARRY } role;
  int outer;    /* the operand or the output of the loop that it belongs to */
  int gradient; /* of an input, the output of level 1 that is its gradient; of an output, the input. Or ABSENT. */
  int partner;  /* of a carry, the link on the body's other side, or ABSENT if the body does not read it */
  size_t bytes;
  size_t at;          /* of a carry, where it lies among the carries */
  size_t kept_at;     /* of a carry that backward reads, where it lies in a step's record; otherwise NOT_KEPT */
  bool adds_in_place; /* of a shared input: every plan adds to its gradient itself */
} Link;

struct Schedule {
  Object object;
  size_t bytes;
  const Plan *plans[MAX_STEP_PLANS]; /* for the last step, the one before...; the last of these for all the others */
  int num_plans, num_in, num_out, num_gradients, key;
  int64_t steps;
  bool reverse;
  size_t carry_bytes;
  size_t record_bytes, saved_at; /* a step's record has the kept carries that it starts with, then what it saves */
  Link links[];                  /* the body's inputs, then its outputs */
};

static void schedule_destroy(void *self) {
  Schedule *schedule = self;
  for (int i = 0; i < schedule->num_plans; i++) object_release((Plan *)schedule->plans[i]);
  mem_free(schedule, schedule->bytes);
}

static const ObjectType schedule_type = {"a loop's schedule", schedule_destroy};

/* False if an operand has two roles or feeds two inputs, or if float16 would have to be summed in float32. */
static bool link_operands(Scope *s, Schedule *schedule, const FlowNode *node, const Val *seen) {
  const Flow *flow = &node->flow;
  const Level *level = &node->levels[1];
  Link *of_operand = SCRATCH(s, Link, flow->num_operands), *outputs = schedule->links + schedule->num_in;
  bool *is_read = ZEROED_SCRATCH(s, bool, flow->num_operands), fits = true;
  if (s->failed) return false;
  for (int i = 0, next = 0; i < flow->num_operands; i++) {
    of_operand[i] = (Link){SHARED, i, level->wanted[i] ? next++ : ABSENT, ABSENT, .bytes = bytes_of(seen[i])};
    fits &= dtype_is_real(dtype_of(seen[i])) || !(level->wanted[i] || dtype_of(seen[i]) == FLOAT16);
  }
  for (int k = 0, next = node->levels[0].num_in; k < schedule->num_out; k++)
    outputs[k] = (Link){ROW, k, level->has_head[k] ? next++ : ABSENT, .partner = ABSENT};
  for (int i = 0; i < flow->num_sequences; i++) of_operand[flow->sequences[i]].role = ROW;
  for (int i = 0, k = stacked_count(flow); i < flow->num_carries; i++, k++) {
    Link *carry = &of_operand[flow->carries[i]];
    fits &= carry->role == SHARED;
    carry->role = outputs[k].role = CARRY;
    carry->at = outputs[k].at = schedule->carry_bytes;
    carry->partner = schedule->num_in + k;
    schedule->carry_bytes += ROUND_UP(carry->bytes, CACHE_LINE_BYTES);
  }
  for (int j = 0; j < schedule->num_in; j++) {
    Link link = schedule->links[j] = of_operand[flow->routes[j]];
    fits &= !is_read[link.outer];
    is_read[link.outer] = true;
    if (link.role == CARRY) schedule->links[link.partner].partner = j;
  }
  return fits && !level->wanted[flow->num_operands];
}

/* Works back from the last step until one plan hands gradients to the same carries that it was given them for. */
static bool choose_plans(Scope *s, Schedule *schedule, PlanCache *body, const Val *in) {
  const Link *outputs = schedule->links + schedule->num_in;
  bool *wanted = SCRATCH(s, bool, schedule->num_in), *has_head = SCRATCH(s, bool, schedule->num_out);
  if (s->failed) return false;
  for (int j = 0; j < schedule->num_in; j++)
    wanted[j] =
        schedule->links[j].role == CARRY ? dtype_is_real(dtype_of(in[j])) : schedule->links[j].gradient != ABSENT;
  for (int k = 0; k < schedule->num_out; k++) has_head[k] = outputs[k].gradient != ABSENT;
  for (bool changed = true; changed;) {
    const Plan *plan = find_plan(s, body, &(Signature){in, wanted, has_head}, false);
    if (!plan || schedule->num_plans == MAX_STEP_PLANS) return false;
    schedule->plans[schedule->num_plans++] = object_retain((Plan *)plan);
    changed = false;
    for (int k = 0; k < schedule->num_out; k++) {
      if (outputs[k].role != CARRY) continue;
      bool gets_one = outputs[k].partner != ABSENT && has_port(plan, gradient_port(plan, outputs[k].partner));
      changed |= gets_one != has_head[k];
      has_head[k] = gets_one;
    }
  }
  return true;
}

static bool backward_reads(const Schedule *schedule, int link) {
  for (int i = 0; link != ABSENT && i < schedule->num_plans; i++)
    if (schedule->plans[i]->read_in_backward.items[input_port(link)]) return true;
  return false;
}

/* A carry that backward never reads, such as the state of a linear recurrence, needs no place in the records. */
static void lay_out_records(Schedule *schedule) {
  for (int k = schedule->num_in; k < schedule->num_in + schedule->num_out; k++) {
    Link *link = &schedule->links[k];
    if (link->role != CARRY) continue;
    bool is_kept = backward_reads(schedule, k) || backward_reads(schedule, link->partner);
    link->kept_at = is_kept ? schedule->saved_at : NOT_KEPT;
    if (link->partner != ABSENT) schedule->links[link->partner].kept_at = link->kept_at;
    if (is_kept) schedule->saved_at += ROUND_UP(link->bytes, CACHE_LINE_BYTES);
  }
  for (int i = 0; i < schedule->num_plans; i++)
    schedule->record_bytes =
        MAX(schedule->record_bytes, schedule->saved_at + ROUND_UP(schedule->plans[i]->saved_bytes, CACHE_LINE_BYTES));
}

static void find_sums_in_place(Schedule *schedule) {
  for (int j = 0; j < schedule->num_in; j++) {
    Link *link = &schedule->links[j];
    link->adds_in_place = link->role == SHARED && link->gradient != ABSENT;
    for (int i = 0; i < schedule->num_plans && link->adds_in_place; i++)
      link->adds_in_place = can_add_to_port(schedule->plans[i], gradient_port(schedule->plans[i], j));
  }
}

static const Value *body_output(const Schedule *schedule, int k) {
  const Plan *plan = schedule->plans[0];
  return value_at(plan, plan->ports.items[output_port(plan, k)]);
}

/* The runs below trust every size, and a node from a file may not fit its graph. The tape then says what is wrong. */
static bool measure_outputs(Schedule *schedule, const Flow *flow, const Val *in) {
  for (int k = 0, stacked = stacked_count(flow); k < schedule->num_out; k++) {
    Link *link = &schedule->links[schedule->num_in + k];
    const Value *value = body_output(schedule, k);
    int64_t size = shape_size(&SHAPE(k < stacked ? flow->steps : 1, value->size));
    Val twins[] = {k < stacked ? NO_VAL : in[flow->carries[k - stacked]],
                   link->gradient == ABSENT ? NO_VAL : in[link->gradient]};
    for (int i = 0; i < COUNT_OF(twins); i++)
      if (present(twins[i]) && (size_of(twins[i]) != size || dtype_of(twins[i]) != value->dtype)) return false;
    link->bytes = value_bytes(value);
  }
  lay_out_records(schedule);
  find_sums_in_place(schedule);
  return kept_bytes(schedule) <= MAX_ELEMENTS;
}

Schedule *new_schedule(Scope *s, const FlowNode *node, const Val *in) {
  const Flow *flow = &node->flow;
  if (has_test(flow) || flow->steps == 0 || !flow->graphs->can_be_planned || s->mode.finds_anomalies ||
      node->levels[0].num_out > flow_output_count(flow) || !check_sequences(s, flow, in) ||
      size_of(in[flow->num_operands]) == 0)
    return NULL;
  const CachedOp *body = compiled_subgraph(s, flow->graphs, 0);
  const Val *seen = as_a_step_sees(s, flow, in);
  if (s->failed) return NULL;
  int num_in = input_count(body->cache->graph), num_out = flow_output_count(flow);
  size_t bytes = sizeof(Schedule) + (size_t)(num_in + num_out) * sizeof(Link);
  Schedule *schedule = scope_new_object(s, &schedule_type, bytes);
  if (!schedule) return NULL;
  schedule->bytes = bytes;
  schedule->num_in = num_in;
  schedule->num_out = num_out;
  schedule->num_gradients = node->levels[1].num_out;
  schedule->key = flow->num_operands;
  schedule->steps = flow->steps;
  schedule->reverse = flow->reverse;
  bool is_usable = link_operands(s, schedule, node, seen) &&
                   choose_plans(s, schedule, body->cache, routed_operands(s, flow, 0, seen)) &&
                   measure_outputs(schedule, flow, in);
  return is_usable ? schedule : NULL;
}

int64_t kept_bytes(const Schedule *schedule) {
  return shape_size(&SHAPE(schedule->steps + 1, (int64_t)schedule->record_bytes));
}

/* A plan's bases, which each step points at other memory. */
typedef struct {
  Scope *scope;
  const Schedule *schedule;
  const Val *in, *out;
  Val kept, passing; /* the latter has two sets of carries, with which steps take turns */
  Phase phase;
  Machine *machine;
  Tensor *tensors, **bases;
  bool *adds; /* per base */
  uint64_t seed;
} Stepper;

static Stepper new_stepper(Scope *s, const Schedule *schedule, const Val *in, Val kept, const Val *out, Phase phase) {
  int count = base_count(schedule->plans[0]);
  Stepper stepper = {s, schedule, in, out, kept, .phase = phase, .tensors = ZEROED_SCRATCH(s, Tensor, count)};
  stepper.passing = new_array(s, &SHAPE(2, (int64_t)schedule->carry_bytes), UINT8);
  stepper.machine = new_machine(s, schedule->plans, schedule->num_plans, phase);
  stepper.bases = SCRATCH(s, Tensor *, count);
  stepper.adds = ZEROED_SCRATCH(s, bool, count);
  for (int j = 0; stepper.adds && j < schedule->num_in; j++)
    stepper.adds[gradient_port(schedule->plans[0], j)] = schedule->links[j].adds_in_place;
  Val key = in_dtype(in[schedule->key], INT64);
  for (int k = 0; k < schedule->num_out && !s->failed; k++) {
    const Link *link = &schedule->links[schedule->num_in + k];
    if (bytes_of(out[k]) != link->bytes * (size_t)(link->role == ROW ? schedule->steps : 1))
      fail(s, "shapes: expected those that the body gives, got %s for output %d", shape_text(shape_of(out[k])).text, k);
  }
  if (!s->failed) stepper.seed = *(const uint64_t *)data_of(key);
  return stepper;
}

static void point(const Stepper *stepper, int base, Val array, size_t at) {
  stepper->tensors[base].data = (char *)data_of(array) + at;
  stepper->tensors[base].storage = array.t->storage;
  stepper->bases[base] = &stepper->tensors[base];
}

static size_t row_of(const Schedule *schedule, int64_t step) {
  return (size_t)(schedule->reverse ? schedule->steps - 1 - step : step);
}

static const Plan *plan_of(const Schedule *schedule, int64_t step) {
  return schedule->plans[MIN(schedule->steps - 1 - step, schedule->num_plans - 1)];
}

/* Points a base at the carry that a step starts with, and returns that. Backward reads only those that are kept. */
static void *point_at_carry(const Stepper *stepper, int link, int64_t step) {
  const Schedule *schedule = stepper->schedule;
  const Link *carry = &schedule->links[link];
  if (carry->kept_at == NOT_KEPT)
    point(stepper, input_port(link), stepper->passing, (size_t)(step % 2) * schedule->carry_bytes + carry->at);
  else
    point(stepper, input_port(link), stepper->kept, (size_t)step * schedule->record_bytes + carry->kept_at);
  return stepper->tensors[input_port(link)].data;
}

static void run_step(const Stepper *stepper, int64_t step) {
  const Schedule *schedule = stepper->schedule;
  const Plan *plan = plan_of(schedule, step);
  size_t record = (size_t)step * schedule->record_bytes;
  point(stepper, BASE_SAVED, stepper->kept, record + schedule->saved_at);
  for (int j = 0; j < schedule->num_in + schedule->num_out; j++) {
    const Link *link = &schedule->links[j];
    bool is_output = j >= schedule->num_in;
    if (link->role == CARRY)
      point_at_carry(stepper, j, step + is_output);
    else
      point(stepper, input_port(j), (is_output ? stepper->out : stepper->in)[link->outer],
            link->role == ROW ? row_of(schedule, step) * link->bytes : 0);
  }
  run_on(stepper->machine, plan, stepper->phase, stepper->bases, stepper->adds,
         &(RandomStream){stepper->seed, (uint64_t)step * plan->random_draws});
  /* The step may have packed a carry as a weight, and a later step writes over that carry without announcing it. */
  if (stepper->passing.t->storage->is_watched) drop_packed_copies(stepper->passing.t->storage);
}

void run_keeping(Scope *s, const Schedule *schedule, const Val *in, Val kept, const Val *out) {
  Stepper stepper = new_stepper(s, schedule, in, kept, out, FORWARD);
  const Link *links = schedule->links;
  for (int j = 0; j < schedule->num_in && !s->failed; j++)
    if (links[j].role == CARRY) memcpy(point_at_carry(&stepper, j, 0), data_of(in[links[j].outer]), links[j].bytes);
  for (int64_t step = 0; step < schedule->steps && !s->failed; step++) run_step(&stepper, step);
  for (int j = schedule->num_in; j < schedule->num_in + schedule->num_out && !s->failed; j++)
    if (links[j].role == CARRY)
      memcpy(data_of(out[links[j].outer]), point_at_carry(&stepper, j, schedule->steps), links[j].bytes);
}

/* Backward, the passing carries are gradients. `work` has one for each shared input. */
static void point_gradients(const Stepper *stepper, int64_t step, Val work, const Val *gradients) {
  const Schedule *schedule = stepper->schedule;
  const Plan *plan = plan_of(schedule, step);
  size_t own = (size_t)(step % 2) * schedule->carry_bytes, shared = 0, row = row_of(schedule, step);
  for (int k = 0; k < schedule->num_out; k++) {
    const Link *link = &schedule->links[schedule->num_in + k];
    if (link->role == CARRY && step < schedule->steps - 1)
      point(stepper, head_gradient_port(plan, k), stepper->passing, schedule->carry_bytes - own + link->at);
    else if (link->gradient != ABSENT)
      point(stepper, head_gradient_port(plan, k), stepper->in[link->gradient],
            link->role == ROW ? row * link->bytes : 0);
  }
  for (int j = 0; j < schedule->num_in; j++) {
    const Link *link = &schedule->links[j];
    if (link->role == CARRY) {
      point(stepper, gradient_port(plan, j), stepper->passing, own + link->at);
    } else if (link->gradient != ABSENT && link->role == ROW) {
      point(stepper, gradient_port(plan, j), gradients[link->gradient], row * link->bytes);
    } else if (link->adds_in_place) {
      point(stepper, gradient_port(plan, j), gradients[link->gradient], 0);
    } else if (link->gradient != ABSENT) {
      point(stepper, gradient_port(plan, j), work, shared);
      shared += ROUND_UP(link->bytes, CACHE_LINE_BYTES);
    }
  }
}

/* Every step adds to the gradients of the shared inputs, and the first gives those of the carries. */
static void add_gradients(const Stepper *stepper, int64_t step, const Val *gradients) {
  const Schedule *schedule = stepper->schedule;
  const Plan *plan = plan_of(schedule, step);
  for (int j = 0; j < schedule->num_in; j++) {
    const Link *link = &schedule->links[j];
    bool adds = (link->role == SHARED && !link->adds_in_place) || (link->role == CARRY && step == 0);
    if (!adds || link->gradient == ABSENT || !has_port(plan, gradient_port(plan, j))) continue;
    Val total = gradients[link->gradient];
    block_kernels(dtype_of(total))
        ->add_into((size_t)size_of(total), data_of(total), stepper->bases[gradient_port(plan, j)]->data);
  }
}

void run_reversed(Scope *s, const Schedule *schedule, const Val *in, Val kept, const Val *results,
                  const Val *gradients) {
  Stepper stepper = new_stepper(s, schedule, in, kept, results, BACKWARD);
  size_t work_bytes = 0;
  for (const Link *link = schedule->links; link < schedule->links + schedule->num_in; link++) {
    if (link->gradient == ABSENT) continue;
    check_fits(gradients[link->gradient], shape_of(in[link->outer]), dtype_of(in[link->outer]));
    if (link->role == SHARED) work_bytes += ROUND_UP(link->bytes, CACHE_LINE_BYTES);
  }
  Val work = new_array(s, &SHAPE((int64_t)work_bytes), UINT8);
  for (int i = 0; i < schedule->num_gradients; i++) fill_values(gradients[i], 0);
  for (int64_t step = schedule->steps; step-- > 0 && !s->failed;) {
    point_gradients(&stepper, step, work, gradients);
    run_step(&stepper, step);
    if (!s->failed) add_gradients(&stepper, step, gradients);
  }
}

void run_both_ways(Scope *s, const Schedule *schedule, const Val *in, const Val *gradients) {
  Val kept = new_array(s, &SHAPE(kept_bytes(schedule)), UINT8), *results = SCRATCH(s, Val, schedule->num_out);
  for (int k = 0; results && k < schedule->num_out; k++) {
    const Link *link = &schedule->links[schedule->num_in + k];
    results[k] = new_array(s, &SHAPE(link->role == ROW ? schedule->steps : 1, (int64_t)link->bytes), UINT8);
  }
  if (!s->failed) run_keeping(s, schedule, in, kept, results);
  if (!s->failed) run_reversed(s, schedule, in, kept, results, gradients);
}
