/* Forward rules, which carry tangents from an operator's inputs to its outputs (autograd/forward.h).
 *
 * No operator needs one: the transpose of its gradient rule serves, at about twice the cost. Elementwise, linear and
 * bilinear operators share rules that spare them that. */
#pragma once

#include "dispatch/apply.h"

/* What a forward rule sees. It may read the values that the gradient rule would, for the inputs that have tangents. */
typedef struct Forward {
  Scope *scope;
  const Op *op;
  const void *attrs;
  Object *state; /* what record_node() was given */
  const Val *in, *out;
  int num_in, num_out;
  const Val *in_tangent; /* like the input, or absent for zero; at least one is present */
  Val *out_tangent;      /* for the rule to set; one left absent is zero. It needs only to broadcast to its output. */
} Forward;

/* Such an operator's gradient does not depend on the incoming one, so it has no transpose. */
static inline bool is_loss_head(const Op *op, const void *attrs) {
  return op->gradient.ignores_head && op->gradient.ignores_head(attrs);
}

/* For an operator that is linear in all its inputs together, apart from those that never get a gradient. */
void linear_jvp(const Forward *f);
/* For one that gives the elements of its first input another shape, or just passes them on. */
void reshape_jvp(const Forward *f);
