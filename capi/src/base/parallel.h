/* The thread pool. Threads start when work first needs them, and a forked child's limit starts at 1.
 *
 * Results must not depend on the number of threads: cut the work by its size alone, and combine partial sums in a
 * fixed order. */
#pragma once

#include <stdint.h>

enum { MAX_THREADS = 256 };

/* Handles items [begin, end). `worker` is below the count given to parallel_for() and is used by one thread at a
 * time, so it can index scratch. A task neither fails nor allocates. */
typedef void (*ParallelTask)(void *context, int64_t begin, int64_t end, int worker);

/* How many workers suit a job that would take one thread about this long. Small jobs get 1. */
int parallel_workers(double nanoseconds);

/* Runs the task over [0, count) on up to `workers` threads, the caller among them. The caller does it all if the
 * pool is busy, as in a nested call, or if no thread can be started. */
void parallel_for(int workers, int64_t count, ParallelTask task, void *context);

int parallel_thread_limit(void);
void parallel_set_thread_limit(int threads);
