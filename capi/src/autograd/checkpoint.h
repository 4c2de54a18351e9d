/* A part of a tape that keeps only its inputs and outputs, and is run again for its gradient. */
#pragma once

#include "autograd/segment.h"
#include "dispatch/node.h"

/* Runs the segment and records it as one node, whose inputs are `in` and whatever other recorded arrays it used.
 * Returns like Segment.run. */
Val *checkpoint(Scope *s, Segment *segment, const Val *in, int num_in, int *num_out);
