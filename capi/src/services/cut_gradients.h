/* Warnings for two ways to lose a gradient that are no error, since MXNet allows them.
 *
 * One is to compute on a thread that is not recording, such as a pool's worker, for a thread that is. The other is a
 * recorded write through a view: `row += x` gives the history of x to `row` alone, so the table that `row` is a view of
 * has the new values as constants. That is harmless until a recorded call reads them from the table. So storage counts
 * recorded writes and keeps the range of the latest, and each tensor knows the count that its history accounts for.
 *
 * Only the calls that start with MXAG report modes and writes here, so MXNet's own frontends get no warning. */
#pragma once

#include "tensor/tensor.h"

/* The calling thread has switched recording on or off, so it knows that it has a mode of its own. */
void note_recording_choice(bool recording);

/* `result` has been written to `target`. Call it before destination_successor(). */
void note_write(Val target, Val result);

/* Call before computing on a user's arrays. */
void warn_of_cut_gradients(Scope *s, const Val *in, int count);
