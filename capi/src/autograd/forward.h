/* Forward mode: one sweep over a tape or a trace, from the inputs on. dispatch/forward.h describes the rules.
 *
 * It works on what was recorded, not on a capture, so the code may have read values and branched on them. */
#pragma once

#include "autograd/backward.h"
#include "dispatch/forward.h"
#include "dispatch/walk.h"

/* Sets the tangent of each of the part's outputs, from those of its inputs. An absent tangent is zero. The sweep is
 * recorded if the scope is recording, and it keeps the graph. */
void push_forward(Scope *s, const GraphPart *part, const Val *in_tangents, Val *out_tangents);

/* Makes a forward rule of a gradient rule, for an operator that has no other. `vjp` is linear in the incoming gradient,
 * so differentiating by that transposes it. */
void transpose_rule(const Forward *f, void (*vjp)(const Backward *b));

/* Fails, saying that forward mode cannot pass through this operator. */
void refuse_loss_head(Scope *s, const Op *op);

/* Lists the part's nodes, without going behind its inputs or any older node. The caller closes the walk. */
Walk walk_part(Scope *s, const GraphPart *part);

/* The values of `x` as a new variable, with no history and no gradient buffer, on the tape or in a trace. */
Val fresh_variable(Val x);
