#include "dispatch/forward.h"

#include "dispatch/intrinsics.h"

void linear_jvp(const Forward *f) {
  Val *in = SCRATCH(f->scope, Val, f->num_in);
  if (!in) return;
  for (int i = 0; i < f->num_in; i++)
    if (has_position(f->op->gradient.never_for, i))
      in[i] = f->in[i];
    else
      in[i] = present(f->in_tangent[i]) ? f->in_tangent[i] : ZerosLike(f->in[i]);
  apply_all(f->scope, f->op, f->attrs, in, f->num_in, f->out_tangent);
}

void reshape_jvp(const Forward *f) {
  if (present(f->in_tangent[0])) f->out_tangent[0] = Reshape(f->in_tangent[0], shape_of(f->out[0]));
}
