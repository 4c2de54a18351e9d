/* Giving results to users. Inside the library a result may share elements with an input, but users may write to what
 * they get, and may name the array that is to receive it. */
#pragma once

#include "dispatch/apply.h"

/* Copies those results that share elements with an input or another result. */
void separate_results(Scope *s, const Val *in, int num_in, Val *results, int count);

/* The same, but results that were written to a destination in `into`, which may be NULL, stay where they are. */
void separate_new_results(Scope *s, const Val *in, int num_in, const Val *into, Val *results, int count);

/* `x` as a user may have it: copied if anything else can see its elements. The copy is recorded if `x` is tracked. */
Val owned_copy(Val x);

/* Fails unless `out` may be written to in the scope's mode. */
bool check_writable(Val out);

/* Fails if a recorded call would write to one of its own inputs, even a constant one, as MXNet does. */
void refuse_recorded_update(Scope *s, const Val *in, int num_in, const Val *targets, int count);

/* What the user's name for `out` stands for once `result` was written there: `result` itself if `out` held no array or
 * is being captured, and `out` with the history of `result` if that was recorded. Absent if it is still `out`. */
Val destination_successor(Val out, Val result);
