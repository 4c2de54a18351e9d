#include "ops/primitive/bilinear.h"

#include "ops/elementwise/arithmetic.h"

enum { LEFT, RIGHT, BIAS };

static Val term(const Forward *f, Val left, Val right, Val bias) {
  if (f->num_in > BIAS && !present(bias)) bias = ZerosLike(f->in[BIAS]);
  return apply(f->scope, f->op, f->attrs, (Val[]){left, right, bias}, f->num_in);
}

void bilinear_jvp(const Forward *f) {
  Val left = f->in_tangent[LEFT], right = f->in_tangent[RIGHT], bias = f->num_in > BIAS ? f->in_tangent[BIAS] : NO_VAL;
  if (present(left) && present(right))
    f->out_tangent[0] = Add(term(f, left, f->in[RIGHT], bias), term(f, f->in[LEFT], right, NO_VAL));
  else if (present(left))
    f->out_tangent[0] = term(f, left, f->in[RIGHT], bias);
  else if (present(right))
    f->out_tangent[0] = term(f, f->in[LEFT], right, bias);
  else
    f->out_tangent[0] = term(f, ZerosLike(f->in[LEFT]), ZerosLike(f->in[RIGHT]), bias);
}
