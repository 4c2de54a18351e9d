#include "services/invocation.h"

#include "fuse/elementwise.h"
#include "ops/primitive/copy.h"
#include "services/cut_gradients.h"
#include "services/results.h"
#include "services/surprises.h"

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
  if (call->as_in_mxnet) refuse_recorded_update(s, in, num_in, targets, count);
  for (int i = 0; i < total; i++)
    into[i] = i < count && check_writable(targets[i]) && !is_unset(targets[i]) ? targets[i] : NO_VAL;
  Val source = call->op == &op_copy_to && present(into[0]) ? Cast(in[0], dtype_of(into[0])) : NO_VAL;
  apply_into(s, call->op, call->attrs, present(source) ? &source : in, num_in, s->mode.trace ? NULL : into, out);
  separate_new_results(s, in, num_in, into, out, count);
  for (int i = 0; i < count && s->mode.trace; i++)
    if (present(into[i])) check_fits(into[i], shape_of(out[i]), dtype_of(out[i]));
  for (int i = 0; i < count && !call->as_in_mxnet; i++) note_write(targets[i], out[i]);
}

/* As in zeros((3, 0)). MXNet leaves such a size to be inferred, but a call with no input and no `out` has nothing to
 * infer it from. */
static bool asks_for_empty_array(const Invocation *call) {
  const Attr *attr = find_attr(call->op->attrs, "shape");
  const Shape *shape = attr && attr->kind == ATTR_TUPLE ? attr_field(attr, call->attrs) : &SCALAR_SHAPE;
  for (int axis = 0; axis < shape->ndim; axis++)
    if (shape->dim[axis] == 0) return true;
  return false;
}

static void prepare_own_call(Scope *s, const Invocation *call, const Val *in, int num_in, bool has_targets) {
  if (num_in == 0) {
    s->mode.numpy_shapes |= !has_targets && asks_for_empty_array(call);
    return;
  }
  warn_of_cut_gradients(s, in, num_in);
  if (UNLIKELY(may_surprise(in[0])) && !s->failed) warn_of_surprising_call(s, call->op, call->attrs, in, num_in);
}

void run_invocation(Scope *s, const Invocation *call, const Val *in, int num_in, const Val *targets, int count,
                    Val *out) {
  if (!call->as_in_mxnet) prepare_own_call(s, call, in, num_in, targets);
  if (targets) {
    run_into(s, call, in, num_in, targets, count, out);
    return;
  }
  apply_all(s, call->op, call->attrs, in, num_in, out);
  separate_new_results(s, in, num_in, NULL, out, count);
  if (call->op->element && call->op->element->is_predicate && !s->failed) out[0].t->is_comparison = true;
}
