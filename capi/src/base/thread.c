#include "base/thread.h"

#include <stdatomic.h>

#include "base/os/threads.h"

_Thread_local ThreadState this_thread;

static bool exits_are_watched;

/* A hook that registers another sets the exit value again, so the system calls this once more. */
static void run_hooks(void *first) {
  for (ThreadExit *hook = first, *next; hook; hook = next) {
    next = hook->next;
    hook->run();
    hook->registered = false;
  }
}

__attribute__((constructor)) static void watch_exits(void) { exits_are_watched = os_watch_thread_exits(run_hooks); }

void thread_at_exit(ThreadExit *hook) {
  if (hook->registered || !exits_are_watched) return;
  hook->next = os_exit_value();
  hook->registered = os_set_exit_value(hook);
}

unsigned thread_number(void) {
  static atomic_uint threads_seen;
  if (!this_thread.number) this_thread.number = atomic_fetch_add(&threads_seen, 1) + 1;
  return this_thread.number;
}
