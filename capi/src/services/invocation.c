#include "services/invocation.h"

#include "ops/primitive/copy.h"
#include "services/results.h"

enum { FEW = 4 };

bool begin_invocation(Scope *s, const Invocation *call, const Val *in, int num_in) {
  if (s->failed || !check_arity(s, call->op, call->attrs, num_in)) return false;
  for (int i = 0; i < num_in; i++)
    if (UNLIKELY(!data_of(in[i])) && !is_sparse(in[i]) && (is_unset(in[i]) || !s->mode.trace))
      require_value(in[i], op_input_name(s, call->op, call->attrs, i));
  if (call->device.type || num_in > 0) s->mode.device = call->device.type ? call->device : in[0].t->device;
  return !s->failed;
}

static void run_into(Scope *s, const Invocation *call, const Val *in, int num_in, const Val *targets, int count,
                     Val *out) {
  int total = op_output_count(call->op, call->attrs);
  Val few[FEW], *into = LOCAL_OR_SCRATCH(s, few, total);
  if (s->failed) return;
  if (call->inputs_join_graph) refuse_recorded_update(s, in, num_in, targets, count);
  for (int i = 0; i < total; i++)
    into[i] = i < count && check_writable(targets[i]) && !is_unset(targets[i]) ? targets[i] : NO_VAL;
  Val source = call->op == &op_copy_to && present(into[0]) ? Cast(in[0], dtype_of(into[0])) : NO_VAL;
  apply_into(s, call->op, call->attrs, present(source) ? &source : in, num_in, s->mode.trace ? NULL : into, out);
  separate_new_results(s, in, num_in, into, out, count);
  for (int i = 0; i < count && s->mode.trace; i++)
    if (present(into[i])) check_fits(into[i], shape_of(out[i]), dtype_of(out[i]));
}

void run_invocation(Scope *s, const Invocation *call, const Val *in, int num_in, const Val *targets, int count,
                    Val *out) {
  if (targets) {
    run_into(s, call, in, num_in, targets, count, out);
    return;
  }
  apply_all(s, call->op, call->attrs, in, num_in, out);
  separate_new_results(s, in, num_in, NULL, out, count);
}
