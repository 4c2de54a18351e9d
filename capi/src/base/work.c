#include "base/work.h"

static _Thread_local int64_t steps_taken;

void count_work(size_t steps) { steps_taken += (int64_t)steps; }

int64_t work_done(void) { return steps_taken; }
