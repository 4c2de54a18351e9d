/* Runs a program on the rows of a box, one step along its first axis at a time. Every operand is read where it lies, so
 * a row costs little more than its loops. */
#pragma once

#include "fuse/program.h"
#include "kernels/strided.h"

typedef struct RowRunner RowRunner;

/* Whether the operand can be read in place along the box, whose `from_stride` is that of a dense array. */
bool lies_along(const StridedWalk *box, const Shape *shape, const Shape *strides);

/* All operands, results and slots have one real dtype, each operand lies along the box, and each result is stored or
 * added to. The box has two or more axes, none of extent 1. The runner is scratch and refers to `out`. It is for one
 * thread at a time; NULL on failure. */
RowRunner *new_row_runner(Scope *s, const Program *program, const StridedWalk *box, const Operand *in,
                          const Result *out);

/* A result that has an address in `elsewhere` goes there instead, laid out by the box's `to_stride`. The others are
 * dropped unless the step `stores`. */
void run_rows(RowRunner *runner, int64_t step, char *const *elsewhere, bool stores);
