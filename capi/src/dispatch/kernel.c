#include "dispatch/kernel.h"

DType common_dtype(const Call *c) {
  int first = -1;
  for (int i = 0; i < c->num_in; i++) {
    if (has_position(c->op->dtypes.free_inputs, i)) continue;
    if (first < 0) first = i;
    DType expected = dtype_of(c->in[first]), found = dtype_of(c->in[i]);
    if (UNLIKELY(found != expected))
      fail(c->scope, "%s: expected dtype %s, like %s, got %s; cast one of them",
           op_input_name(c->scope, c->op, c->attrs, i), dtype_name(expected),
           op_input_name(c->scope, c->op, c->attrs, first), dtype_name(found));
  }
  return first < 0 ? FLOAT32 : dtype_of(c->in[first]);
}

/* One bit per dtype among the operands that the kernel computes on. */
static unsigned dtypes_in_use(const Call *c) {
  unsigned used = 0;
  for (int i = 0; i < c->num_in; i++)
    if (!has_position(c->op->dtypes.free_inputs, i)) used |= 1U << dtype_of(c->in[i]);
  for (int i = 0; i < c->num_out; i++)
    if (!has_position(c->op->dtypes.free_outputs, i)) used |= 1U << dtype_of(c->out[i]);
  return used;
}

void run_converted(const Call *c, DType work) {
  Scope *s = c->scope;
  Val *in = SCRATCH(s, Val, c->num_in + c->num_out);
  if (!in) return;
  Val *out = in + c->num_in;
  for (int i = 0; i < c->num_in; i++) {
    bool as_is = has_position(c->op->dtypes.free_inputs, i) || dtype_of(c->in[i]) == work;
    in[i] = as_is ? c->in[i] : converted_copy(c->in[i], work);
  }
  for (int i = 0; i < c->num_out; i++) {
    bool as_is = has_position(c->op->dtypes.free_outputs, i) || dtype_of(c->out[i]) == work;
    out[i] = as_is           ? c->out[i]
             : c->accumulate ? converted_copy(c->out[i], work)
                             : new_array(s, shape_of(c->out[i]), work);
  }
  Call converted = *c;
  converted.in = in;
  converted.out = out;
  if (!s->failed) c->op->kernel(&converted);
  for (int i = 0; i < c->num_in; i++)
    if (has_position(c->op->effects.mutates, i)) copy_values(c->in[i], in[i]);
  for (int i = 0; i < c->num_out; i++) copy_values(c->out[i], out[i]);
}

void run_kernel(const Call *c) {
  Scope *s = c->scope;
  bool has_work = c->num_out == 0;
  for (int i = 0; i < c->num_out; i++) has_work |= size_of(c->out[i]) > 0;
  for (int i = 0; c->op->effects.mutates && i < c->num_in; i++)
    if (has_position(c->op->effects.mutates, i)) prepare_write(c->in[i]);
  if (s->failed || !has_work) return;
  size_t mark = scope_mark(s);
  unsigned used = c->op->dtypes.kernel == ANY_DTYPE ? 0 : dtypes_in_use(c);
  if (c->op->dtypes.kernel == IN_FLOAT64) used |= 1U << FLOAT64;
  if (used == 0 || used == 1U << FLOAT32 || used == 1U << FLOAT64)
    c->op->kernel(c);
  else
    run_converted(c, used & ~(1U << FLOAT32 | 1U << FLOAT16) ? FLOAT64 : FLOAT32);
  scope_unwind(s, mark);
}
