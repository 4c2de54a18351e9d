/* On a few elements, finding an instruction's operands and planning its blocks take longer than its arithmetic. So a
 * small program or matrix product gets a direct form, in which all that is settled when the plan is placed. */
#pragma once

#include "compile/plan.h"

/* Sets Instruction.direct wherever it can, and the plan's `direct_bytes`. */
void make_direct_forms(Scope *s, Plan *plan);

/* `work` has the plan's `direct_bytes`, and is aligned to a cache line. */
void run_direct(const struct Direct *direct, Tensor *const *bases, char *work);
