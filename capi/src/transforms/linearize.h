/* One recorded call of a function, from which its derivatives are taken.
 *
 * What these transforms return is recorded if the scope is recording, so they nest, and is a constant otherwise. */
#pragma once

#include "autograd/backward.h"
#include "autograd/segment.h"

/* Records the function on variables of its own, so that no enclosing derivative is confused with this one. Its lists
 * are scratch. On failure it has no inputs and no outputs. */
GraphPart linearize(Scope *s, Segment *function, const Val *in, int num_in);

/* Sets a gradient for each input of the part, with zeros for one that gets none. An absent cotangent is zero. */
void pull_back(Scope *s, const GraphPart *part, const Val *cotangents, Val *gradients);

/* The function's outputs and their derivatives along `tangents`, of which an absent one is zero. Both are scratch. */
typedef struct {
  int count;
  Val *outputs, *tangents;
} Pushed;
Pushed jvp(Scope *s, Segment *function, const Val *in, const Val *tangents, int num_in);

/* What lies between a part's inputs and outputs, as far as it limits how they can be differentiated. */
typedef struct {
  bool needs_reverse_mode;    /* an operator's gradient has no transpose that can be relied on */
  bool calls_client;          /* a rule runs a client's code on values, so a sweep cannot be captured */
  bool has_clients_jvp;       /* a custom function supplies a forward rule */
  const Op *hidden_loss_head; /* one inside a loop or a compiled graph, where the forward sweep may not see it */
} Survey;
Survey survey_part(Scope *s, const GraphPart *part);

/* Zeros like `model` for an absent derivative. While recording, a constant one is tied to `anchor`, so that
 * differentiating it again gives zeros and not an error. */
Val settled(Val derivative, Val model, Val anchor);
