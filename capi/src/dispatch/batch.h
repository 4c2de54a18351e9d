/* Batch rules, with which vmap applies an operator to many items at once (compile/batch.h).
 *
 * A batched array has the items along an extra first axis; any other is shared by all items. A rule is made of
 * operators, so it runs eagerly, on the tape and in a trace. It returns false, having done nothing, to decline. An
 * operator with no rule, or one that declines, is batched through its body, or else applied to one item at a time.
 * ops/primitive/batching.h has more rules to share, and the means to write one. */
#pragma once

#include "dispatch/apply.h"

/* A rule is asked when an input is batched. If the operator is random, or has neither a kernel nor a view and so may
 * hide random draws, it is asked even when none is: each item must get draws of its own. */
typedef struct Batch {
  Scope *scope;
  const Op *op;
  const void *attrs;
  int64_t size; /* how many items there are; at least 1 */
  const Val *in;
  const bool *in_batched;
  int num_in, num_out;
  /* Placeholders with the shapes and dtypes of one item, which the operator has accepted. */
  const Val *item_in, *item_out;
  Val *out; /* for the rule to set. Only the order of the elements matters: the caller gives them their shape. */
  bool *out_batched; /* all true, unless the rule says that the items share an output */
  /* Per input: NULL, or for a Jacobian's seeds, where the first item has its only 1. Each next item has it one element
   * later, and all other elements are 0. */
  const int64_t *const *in_first_one;
} Batch;

/* For an operator that gives the elements of its first input another shape. */
bool batch_reshape(const Batch *b);
/* For one that passes on the elements of its first input, whatever the shapes: a copy, a cast. */
bool batch_passing_on(const Batch *b);
/* For one that reads nothing but the shape and dtype of its only input. */
bool batch_by_shape(const Batch *b);
