#include "dispatch/batch.h"

#include "dispatch/intrinsics.h"

bool batch_reshape(const Batch *b) {
  b->out[0] = b->in[0];
  b->out_batched[0] = b->in_batched[0];
  return true;
}

bool batch_passing_on(const Batch *b) {
  b->out[0] = apply(b->scope, b->op, b->attrs, b->in, b->num_in);
  b->out_batched[0] = b->in_batched[0];
  return true;
}

bool batch_by_shape(const Batch *b) {
  b->out[0] = APPLY(b->op, b->attrs, ZerosLike(b->item_in[0]));
  b->out_batched[0] = false;
  return true;
}
