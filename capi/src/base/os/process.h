/* The process as a whole: its number, environment, forks and clock, and why a call to the system failed. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

int os_process_id(void);

/* The value of an environment variable, or NULL if it is not set. */
const char *os_environment(const char *name);
/* A NULL value removes the variable. */
bool os_set_environment(const char *name, const char *value);

/* Has the three functions, of which any may be NULL, run around each fork. Does nothing on a system without fork. */
void os_at_fork(void (*before)(void), void (*in_parent)(void), void (*in_child)(void));

/* Nanoseconds since some fixed moment. It never goes back. */
int64_t os_clock(void);

/* Why the calling thread's latest call to base/os/ or <stdio.h> failed, such as "Permission denied". */
const char *os_error_text(void);
