/* What planning a sweep (sweep_plan.c) hands to running it (backward.c and sums.c). */
#pragma once

#include "autograd/backward.h"
#include "dispatch/intrinsics.h"
#include "dispatch/walk.h"
#include "ops/primitive/copy.h"

typedef struct {
  size_t first_gradient; /* of its outputs, in Sweep.gradients */
  uint32_t paths;        /* heads and edges along which a gradient can arrive; counted up to 2 */
  bool is_target;        /* the caller wants its gradient */
  bool feeds_target;     /* one of its inputs leads to a target */
  bool is_cut_off;       /* it lies only behind inputs of summary nodes that the heads do not depend on */
} Note;

/* All but the first are set only for summary nodes: see Passage in autograd/summary.h. */
typedef struct {
  bool is_reached, is_passed, is_spared;
} OutputNote;

typedef struct {
  Scope *scope;
  const BackwardRequest *request;
  Walk walk;
  Note *notes;        /* per visit */
  Tensor **gradients; /* per output of each visit: the sum so far, retained. It broadcasts to the output's shape. */
  size_t num_gradients;
  VECTOR(struct PartialSum) partial_sums;
  PointerMap top_partial_sum; /* by the address of an entry of `gradients` */
  OutputNote *outputs;        /* like `gradients`; NULL unless the walk met a summary node */
  Val *heads, *variables;     /* the request's, as the current trace knows them */
} Sweep;

/* An input or output of a node, for its rule. A rule may reshape a value that the tape did not save, and then not read
 * it. A trace has no stand-in for such an array, so there it is given zeros. */
static inline Val value_for_rule(Scope *s, Node *node, uint32_t slot, bool linked) {
  Val x = slot_value(s, node, slot, linked);
  return s->mode.trace && !node->traced && !data_of(x) ? ZerosLike(x) : x;
}

/* A rule's float16 operand as float32, whether or not its value was saved. Any other comes back as it is. */
static inline Val widened(Val x) {
  if (!present(x) || dtype_of(x) != FLOAT16) return x;
  return data_of(x) || x.scope->mode.trace ? Cast(x, FLOAT32) : new_placeholder(x.scope, shape_of(x), FLOAT32);
}

/* Finds what must run, and fails if the request cannot be met. Changes nothing. */
bool plan_sweep(Sweep *sweep);

/* The visit that the gradient of this input goes to, or NOT_FOUND if it gets none or nobody needs it. */
static inline int32_t gradient_receiver(const Sweep *sweep, const Visit *visit, uint32_t input) {
  const Op *op = visit->node->op;
  int32_t producer = walk_producer(&sweep->walk, visit, input);
  if (producer == NOT_FOUND || !op->vjp || has_position(op->gradient.never_for, (int)input)) return NOT_FOUND;
  return sweep->notes[producer].is_target || sweep->notes[producer].feeds_target ? producer : NOT_FOUND;
}

/* Whether gradients are plain buffers, which the sweep may leave unexpanded and may overwrite when it owns them. */
static inline bool is_plain(const Scope *s) { return !s->mode.recording && !s->mode.trace; }

/* ---- Sums. A `slot` is an entry of Sweep.gradients, and `shape` is that of the array whose gradient it holds ---- */

/* Whether the sum is whole, and nothing but its slot can see its elements. */
bool can_add_into(const Tensor *sum, const Shape *shape);

void add_term(Sweep *sweep, Tensor **slot, Val term, const Shape *shape);

/* Records the addition of a term whose values a rule has already added to the sum. */
void record_added_term(Tensor **slot, Val term);

/* Absent if there was no term. Unless `keep`, the sum moves from its slot to the scope. */
Val take_sum(Sweep *sweep, Tensor **slot, DType dtype, bool keep);

void free_sums(Sweep *sweep);
