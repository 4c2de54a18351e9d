/* A part of a tape that keeps only its arguments, and is run again for its gradient. */
#pragma once

#include "autograd/segment.h"
#include "dispatch/node.h"

/* Whether the calling thread is running a checkpoint's segment, which must give the same bits both times. */
bool inside_checkpoint(void);

/* Runs the segment and records it as one node, whose inputs are the recorded arrays that it used, in `in` or not.
 * Returns like Segment.run. */
Val *checkpoint(Scope *s, Segment *segment, const Val *in, int num_in, int *num_out);
