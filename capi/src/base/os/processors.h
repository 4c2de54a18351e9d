/* How many processors the process may use, and which one a thread is on. */
#pragma once

#include <stdbool.h>

/* The number of processors in the calling thread's affinity mask. */
long os_allowed_processors(void);

/* How many processors' worth of time the process's container or service may use, rounded up. INT_MAX if there is no
 * quota. */
long os_processor_quota(void);

/* The processor that runs the calling thread, or -1 if that is unknown. */
int os_current_processor(void);

/* Moves the calling thread to another processor that it may use, if there is one. Its affinity ends up unchanged. */
void os_leave_processor(int processor);

/* Whether AVX-512 works although the processor reports its registers as off, until a thread first uses one. */
bool os_enables_avx512_on_use(void);
