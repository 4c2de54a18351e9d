#include "compile/forward_pass.h"

#include "compile/replay.h"
#include "compile/run.h"
#include "tensor/overlap.h"

static void pass_destroy(void *self) {
  ForwardPass *pass = self;
  object_release(pass->summary.skeleton);
  object_release(pass->cache);
  object_release((Plan *)pass->plan);
  object_release(pass->saved);
  mem_free(pass, sizeof *pass);
}

static const ObjectType pass_type = {"a forward pass", pass_destroy};

ForwardPass *new_forward_pass(Scope *s, PlanCache *cache, const Signature *signature, bool any_heads) {
  const Plan *plan = find_plan(s, cache, signature, any_heads);
  ForwardPass *pass = scope_new_object(s, &pass_type, sizeof(ForwardPass));
  if (!pass) return NULL;
  pass->cache = object_retain(cache);
  pass->plan = object_retain((Plan *)plan);
  pass->saved = object_retain(new_array(s, &SHAPE((int64_t)plan->saved_bytes), UINT8).t);
  pass->conditions = (Conditions){.training = s->mode.training, .numpy_shapes = s->mode.numpy_shapes};
  if (plan->random_draws > 0) pass->conditions.keys = reserve_random_keys(s, plan->random_draws);
  return s->failed ? NULL : pass;
}

static void make_absent_ports(Scope *s, const Plan *plan, int first, int count, Val *arrays) {
  for (int i = 0; i < count; i++) {
    if (present(arrays[i]) || !has_port(plan, first + i)) continue;
    const Value *value = value_at(plan, plan->ports.items[first + i]);
    arrays[i] = new_array(s, &value->shape, value->dtype);
  }
}

void make_outputs(Scope *s, const ForwardPass *pass, Val *out) {
  make_absent_ports(s, pass->plan, output_port(pass->plan, 0), pass->plan->num_out, out);
}

static Tensor **bases_of(Scope *s, const ForwardPass *pass, const Val *in, const Val *out) {
  const Plan *plan = pass->plan;
  Tensor **bases = SCRATCH(s, Tensor *, base_count(plan));
  if (!bases) return NULL;
  bases[BASE_SAVED] = pass->saved;
  for (int i = 0; i < plan->num_in; i++) bases[input_port(i)] = in[i].t;
  for (int i = 0; i < plan->num_out; i++) bases[output_port(plan, i)] = out[i].t;
  return bases;
}

void run_forward(Scope *s, const ForwardPass *pass, const Val *in, const Val *out) {
  for (int i = 0; i < pass->plan->num_out; i++) prepare_write(out[i]);
  Tensor **bases = bases_of(s, pass, in, out);
  if (bases) run_phase(s, pass->plan, FORWARD, bases, &pass->conditions.keys);
}

Mode start_repeating(Scope *s, Conditions *conditions) {
  Mode outer = s->mode;
  s->mode.training = conditions->training;
  s->mode.numpy_shapes = conditions->numpy_shapes;
  s->mode.replaying = true;
  s->mode.random = &conditions->keys;
  return outer;
}

ForwardPass *repeat_forward(Scope *s, PlanCache *cache, Conditions conditions, const Signature *signature, Val *out) {
  Mode outer = start_repeating(s, &conditions);
  ForwardPass *pass = new_forward_pass(s, cache, signature, false);
  if (pass) {
    for (int i = 0; i < pass->plan->num_out; i++) out[i] = NO_VAL;
    make_outputs(s, pass, out);
    run_forward(s, pass, signature->in, out);
  }
  s->mode = outer;
  return s->failed ? NULL : pass;
}

void run_backward(Scope *s, const ForwardPass *pass, const Val *in, const Val *out, const Val *head_grads,
                  Val *in_grads) {
  const Plan *plan = pass->plan;
  make_absent_ports(s, plan, gradient_port(plan, 0), plan->num_in, in_grads);
  Tensor **bases = bases_of(s, pass, in, out);
  if (!bases) return;
  for (int i = 0; i < plan->num_out; i++) bases[head_gradient_port(plan, i)] = head_grads[i].t;
  for (int i = 0; i < plan->num_in; i++) bases[gradient_port(plan, i)] = in_grads[i].t;
  run_phase(s, plan, BACKWARD, bases, &pass->conditions.keys);
}

bool states_overlap(Scope *s, const SymbolGraph *graph, const Val *in) {
  bool *is_state = graph->auxiliaries.count > 0 ? SCRATCH(s, bool, input_count(graph)) : NULL;
  for (int i = 0; is_state && i < input_count(graph); i++) is_state[i] = input_node(graph, i)->is_auxiliary;
  return is_state && any_overlap_with(s, in, is_state, input_count(graph));
}
