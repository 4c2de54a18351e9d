/* Starting threads, putting them to sleep, and noticing when one ends. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

/* Starts a thread that nobody joins. It takes no signals, so the host's handlers run on the host's threads. */
bool os_start_thread(void *(*run)(void *argument), void *argument, size_t stack_bytes);

/* Lets another thread have the processor. */
void os_yield(void);
/* For less than a second. */
void os_nap(int nanoseconds);

/* Where threads sleep until a counter changes. */
typedef struct {
  atomic_int sleepers;
  _Alignas(16) unsigned char system[128]; /* room for the system's mutex and condition variable */
} OsWaiting;

/* Prepares it for first use, or for use in a forked child, where the parent's sleepers do not exist. */
void os_reset_waiting(OsWaiting *waiting);
/* Returns the counter's value, once that is no longer `seen`. */
unsigned os_sleep_until_change(OsWaiting *waiting, atomic_uint *counter, unsigned seen);
/* To be called after changing the counter. It makes no system call if nobody sleeps. */
void os_wake_sleepers(OsWaiting *waiting);

/* Each thread has one exit value, at first NULL. When a thread ends with another value, that is reset to NULL and
 * passed to `run`; if `run` sets it again, this repeats. os_watch_thread_exits() is called once, at load. */
bool os_watch_thread_exits(void (*run)(void *value));
void *os_exit_value(void);
bool os_set_exit_value(void *value);
