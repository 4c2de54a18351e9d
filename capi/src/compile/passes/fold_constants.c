#include "compile/passes.h"
#include "dispatch/kernel.h"
#include "ops/primitive/broadcast.h"

enum { MAX_FOLDED_BYTES = 64 << 10 }; /* every cached plan keeps its own constants */

/* A broadcast is quicker to make than to keep. */
static bool is_foldable(const Plan *plan, const Instruction *i) {
  if (has_effect(i) || i->op->effects.random || i->op == &op_expand) return false;
  for (int k = 0; k < i->num_in; k++)
    if (!value_at(plan, root_of(plan, inputs_of(plan, i)[k]))->constant) return false;
  for (int k = 0; k < i->num_out; k++)
    if (value_bytes(value_at(plan, outputs_of(plan, i)[k])) > MAX_FOLDED_BYTES) return false;
  return true;
}

static void fold(Scope *s, Plan *plan, const Instruction *i) {
  Val *in = SCRATCH(s, Val, i->num_in + i->num_out);
  if (!in) return;
  Val *out = in + i->num_in;
  for (int k = 0; k < i->num_in; k++) {
    const Value *value = value_at(plan, inputs_of(plan, i)[k]);
    in[k] = view_of((Val){s, value_at(plan, value->root)->constant}, &value->shape, value->offset);
  }
  for (int k = 0; k < i->num_out; k++) {
    Value *value = value_at(plan, outputs_of(plan, i)[k]);
    out[k] = new_array(s, &value->shape, value->dtype);
    value->constant = out[k].t;
  }
  Mode outer = s->mode;
  s->mode.recording = false;
  s->mode.training = i->training;
  run_kernel(&(Call){s, i->op, i->attrs, in, i->num_in, i->num_out, .out = out});
  s->mode = outer;
}

void fold_constants(Scope *s, Plan *plan) {
  Instructions old = take_instructions(s, plan);
  for (const Instruction *i = old.items; i < old.items + old.count && !s->failed; i++)
    (is_foldable(plan, i) ? fold : emit)(s, plan, i);
}
