/* What passes share: the loop that replaces instructions, and the questions that they ask to recognise one. */
#pragma once

#include "compile/plan.h"

/* Has `rewrite` deal with each instruction, keeps those for which it returns false, and prunes if any went. It emits a
 * replacement, or redirects the outputs. It is given how many operands read each root at the start. */
typedef bool (*Rewrite)(Scope *s, Plan *plan, const int32_t *readers, const Instruction *i);
void rewrite_instructions(Scope *s, Plan *plan, Rewrite rewrite);

bool is_plan_input(const Plan *plan, ValueId id);
bool has_operator(const Plan *plan, const Op *op);

/* Whether the plan runs in prediction mode, has no backward pass and overwrites none of its inputs. */
bool only_predicts(const Plan *plan);

/* Whether the instruction's operands all have one dtype, float32 or float64, and none is empty. */
bool has_real_operands(const Plan *plan, const Instruction *i);

/* These find an operator and its attribute by name, where its file declares neither. The attribute must exist. */
bool applies(const Instruction *i, const char *name);
void *attribute_of(const Instruction *i, const char *name);

/* A placeholder with the shape and dtype of each input, as scratch. */
const Val *input_placeholders(Scope *s, const Plan *plan, const Instruction *i);
