/* A flow as one operator, `_control_flow`, whose derivatives are the same operator with one more level.
 *
 * Level 0 takes the flow's operands and a random key. It gives the flow's outputs, then the last values of the operands
 * that the graphs overwrite, so it changes no array itself. Each further level takes the inputs of the one below and
 * gradients for some of its outputs, and gives the gradients of some of its inputs. Its kernel finds them by running
 * the level below on a tape of its own, which is how a loop whose count is not known yet has a gradient in a plan. */
#pragma once

#include "compile/flow/flow.h"

enum { MAX_FLOW_LEVELS = 16 };

typedef struct {
  int num_in, num_out;
  /* Of the level below: which inputs get a gradient, and which outputs are given one. NULL for level 0. */
  const bool *wanted, *has_head;
} Level;

typedef struct {
  Flow flow;
  const bool *is_state; /* per operand: the graphs overwrite it */
  int top;
  Level levels[MAX_FLOW_LEVELS];
} FlowNode;

static inline int count_true(const bool *flags, int count) {
  int total = 0;
  for (int i = 0; i < count; i++) total += flags[i];
  return total;
}

/* Level 0 of a flow. */
FlowNode flow_node(Scope *s, const Flow *flow);

extern const GraphOp op_flow;

/* The node that the attributes of a `_control_flow` with so many inputs and outputs describe. */
FlowNode read_flow_node(Scope *s, const void *attrs, int num_in, int num_out);

/* Whether the first attributes are level 0 of the flow that the second are a derivative of. */
bool is_flow_below(const void *base, const void *derivative);

/* Applies the top level. `like` has an array with the shape and dtype of each output. */
void apply_flow_node(Scope *s, const FlowNode *node, const Val *in, const Val *like, Val *out);

/* Whether the scope's trace has a random operator in it. */
bool trace_draws(const Scope *s);

/* The node's batch rule. */
void batch_flow_node(const struct Batch *b, const FlowNode *node);
