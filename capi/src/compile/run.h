/* Runs one phase of a placed plan. */
#pragma once

#include "compile/plan.h"
#include "dispatch/random_stream.h"

/* `bases` has an entry per base. The caller sets BASE_SAVED and each port that the phase reads or writes; those that it
 * writes are ready to be written, and overlap no other. In a replay, auxiliary states stay as they are. */
void run_phase(Scope *s, const Plan *plan, Phase phase, Tensor **bases, const RandomStream *keys);

/* For a loop: the memory with which to run that phase of any of the plans, again and again. It is scratch. */
typedef struct Machine Machine;
Machine *new_machine(Scope *s, const Plan *const *plans, int count, Phase phase);
/* Whether the plan can add to what a port holds, where it would otherwise overwrite that. */
bool can_add_to_port(const Plan *plan, int port);
/* `adds` says, per base, which of those ports to add to. It may be NULL. */
void run_on(Machine *machine, const Plan *plan, Phase phase, Tensor **bases, const bool *adds,
            const RandomStream *keys);
