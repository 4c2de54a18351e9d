/* The one reverse sweep. It runs over a tape or a trace alike. */
#pragma once

#include "dispatch/node.h"

typedef struct {
  int num_heads;
  const Val *heads;
  const Val *head_grads; /* NULL, or an absent entry, means ones */

  /* With variables, which may be any recorded arrays, their gradients come back in `gradients` and no buffer is
   * touched. A result may share storage with another, or with a head gradient. Without, marked variables get theirs. */
  int num_variables;
  const Val *variables;
  Val *gradients;
  bool zeros_if_unreached; /* for a variable that the heads do not depend on; otherwise that is an error */
  /* Every variable is recorded, and what lies behind them is left out, as is all that is older than `earliest_birth`.
   * The gradient of one that gets none is absent. */
  bool stop_at_variables;
  uint64_t earliest_birth;

  bool retain_graph;
  bool create_graph; /* record the sweep itself; implies retain_graph */
  bool callback_training;
} BackwardRequest;

/* Checks the whole request before it changes anything. */
void backward(Scope *s, const BackwardRequest *request);

/* The recorded operators between some inputs and outputs. */
typedef struct {
  const Val *in, *out;
  int num_in, num_out;
  bool is_reused;          /* so the sweep must not free it */
  uint64_t earliest_birth; /* optional: none of the operators is older */
} GraphPart;

/* A sweep that stops at the part's inputs, and is recorded if the scope is recording. An input that no gradient
 * arrives at gets an absent one, not zeros: those would become NaN behind an infinite slope, such as sqrt's at 0. */
void differentiate_part(Scope *s, const GraphPart *part, const bool *wanted, const Val *head_grads, Val *in_grads);
