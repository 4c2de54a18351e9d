/* The first derivative of a loop with a fixed count, without a tape. Forward runs the body's plan and stacks what each
 * step's backward phase reads; backward then runs that phase from the last step to the first. */
#pragma once

#include "compile/flow/node.h"

typedef struct Schedule Schedule;

/* For a node whose top level is 1. `in` are that level's inputs, of which only the shapes and dtypes count. Owned by
 * the scope. NULL on failure, and for a flow that only the tape can differentiate. */
Schedule *new_schedule(Scope *s, const FlowNode *node, const Val *in);

/* How large an array of uint8 the two functions below need in `kept`. */
int64_t kept_bytes(const Schedule *schedule);

/* Takes the inputs of level 0, and fills its outputs and `kept`. */
void run_keeping(Scope *s, const Schedule *schedule, const Val *in, Val kept, const Val *out);

/* Takes the inputs of level 1 and what run_keeping() filled, and fills the outputs of level 1. */
void run_reversed(Scope *s, const Schedule *schedule, const Val *in, Val kept, const Val *results,
                  const Val *gradients);

/* Both, for a level 1 that has no level 0 to rely on. */
void run_both_ways(Scope *s, const Schedule *schedule, const Val *in, const Val *gradients);
