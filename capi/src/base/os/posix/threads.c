#include "base/os/threads.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <time.h>

/* A new thread inherits its creator's signal mask, so the creator blocks everything for a moment. */
bool os_start_thread(void *(*run)(void *argument), void *argument, size_t stack_bytes) {
  pthread_attr_t attributes;
  if (pthread_attr_init(&attributes) != 0) return false;
  pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
  pthread_attr_setstacksize(&attributes, stack_bytes);
  sigset_t all, host;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &host);
  pthread_t thread;
  bool started = pthread_create(&thread, &attributes, run, argument) == 0;
  pthread_sigmask(SIG_SETMASK, &host, NULL);
  pthread_attr_destroy(&attributes);
  return started;
}

void os_yield(void) { sched_yield(); }

void os_nap(int nanoseconds) { nanosleep(&(struct timespec){.tv_nsec = nanoseconds}, NULL); }

typedef struct {
  pthread_mutex_t mutex;
  pthread_cond_t changed;
} Condition;
_Static_assert(sizeof(Condition) <= sizeof((OsWaiting *)0)->system, "OsWaiting.system is too small");

static Condition *condition_of(OsWaiting *waiting) { return (Condition *)waiting->system; }

void os_reset_waiting(OsWaiting *waiting) {
  atomic_store(&waiting->sleepers, 0);
  *condition_of(waiting) = (Condition){PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER};
}

unsigned os_sleep_until_change(OsWaiting *waiting, atomic_uint *counter, unsigned seen) {
  Condition *condition = condition_of(waiting);
  unsigned value;
  pthread_mutex_lock(&condition->mutex);
  atomic_fetch_add(&waiting->sleepers, 1);
  while ((value = atomic_load(counter)) == seen) pthread_cond_wait(&condition->changed, &condition->mutex);
  atomic_fetch_sub(&waiting->sleepers, 1);
  pthread_mutex_unlock(&condition->mutex);
  return value;
}

void os_wake_sleepers(OsWaiting *waiting) {
  if (!atomic_load(&waiting->sleepers)) return;
  Condition *condition = condition_of(waiting);
  pthread_mutex_lock(&condition->mutex);
  pthread_cond_broadcast(&condition->changed);
  pthread_mutex_unlock(&condition->mutex);
}

static pthread_key_t exit_key;

bool os_watch_thread_exits(void (*run)(void *value)) { return pthread_key_create(&exit_key, run) == 0; }

void *os_exit_value(void) { return pthread_getspecific(exit_key); }

bool os_set_exit_value(void *value) { return pthread_setspecific(exit_key, value) == 0; }
