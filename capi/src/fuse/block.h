/* Running a program on one block, for a caller that lays out the slots itself. */
#pragma once

#include "fuse/program.h"

/* A dozen such blocks fit the first-level cache, and calling a loop costs little beside one. */
enum { PROGRAM_BLOCK_BYTES = 2048 };

static inline int program_slot_count(const Program *p) {
  return p->num_inputs + p->num_constants + p->num_outputs + p->num_temporaries;
}

/* `slots` has `n` elements of each input and constant, in the slot's dtype, and room for as many in the others. */
void program_run_block(const Program *program, size_t n, void *const *slots);
