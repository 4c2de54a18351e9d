#pragma once

#include "compile/flow/flow.h"

/* Per operand, whether it flows into one of the chosen outputs of the flow in any number of steps. Being read by the
 * test does not count, and nor does a path through an operator without a gradient. As scratch, and NULL on failure. */
const bool *operands_behind(Scope *s, const Flow *flow, const bool *is_chosen);
