/* Writing to a pipe whose reader has gone raises SIGPIPE, which by default kills the host. With the signal blocked, the
 * write just fails. Only the calling thread blocks it, and the host's mask, handlers and pending signals end up as they
 * were. */
#include <signal.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/os/files.h"

static sigset_t only_sigpipe(void) {
  sigset_t set;
  sigemptyset(&set);
  sigaddset(&set, SIGPIPE);
  return set;
}

static bool is_pending(void) {
  sigset_t pending;
  return sigpending(&pending) == 0 && sigismember(&pending, SIGPIPE) == 1;
}

/* The signal of a write names this process as its sender, and may have merged with one that the host had pending. */
static void discard_own_signal(bool was_pending) {
  sigset_t set = only_sigpipe();
  siginfo_t taken;
  if (sigtimedwait(&set, &taken, &(struct timespec){0}) != SIGPIPE) return;
  if ((was_pending || taken.si_pid != getpid()) && !is_pending()) (void)raise(SIGPIPE);
}

void os_write_and_flush(Scope *s, FILE *file, FileWriter writer, const void *content) {
  struct stat status;
  sigset_t blocked = only_sigpipe(), host_mask;
  bool guarded = fstat(fileno(file), &status) == 0 && S_ISFIFO(status.st_mode) &&
                 pthread_sigmask(SIG_BLOCK, &blocked, &host_mask) == 0;
  bool was_pending = guarded && is_pending();
  writer(s, file, content);
  if (fflush(file) != 0) fail_with_errno(s, "write the file");
  if (!guarded) return;
  if (s->failed || !was_pending) discard_own_signal(was_pending);
  pthread_sigmask(SIG_SETMASK, &host_mask, NULL);
}
