/* A count of the calling thread's work, by which tests check growth without timing anything: see MXAGGetWork. */
#pragma once

#include <stddef.h>
#include <stdint.h>

void count_work(size_t steps);
int64_t work_done(void);
