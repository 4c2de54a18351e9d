#include "base/lock.h"

#include "base/os/process.h"
#include "base/os/threads.h"

Lock lock_table[LOCK_RANKS][LOCKS_PER_RANK];

enum { SPINS = 64, YIELDS = 64, NAP_NANOSECONDS = 50000 };

/* Most locks are held for nanoseconds, but some span a large copy, and the holder may have lost its processor. */
void lock_wait(Lock *lock) {
  for (unsigned tries = 0;; tries++) {
    if (!atomic_load_explicit(&lock->held, memory_order_relaxed) &&
        !atomic_exchange_explicit(&lock->held, true, memory_order_acquire))
      return;
    if (tries < SPINS)
      cpu_relax();
    else if (tries < SPINS + YIELDS)
      os_yield();
    else
      os_nap(NAP_NANOSECONDS);
  }
}

static void lock_all(void) {
  for (int rank = 0; rank < LOCK_RANKS; rank++)
    for (unsigned number = 0; number < LOCKS_PER_RANK; number++) lock_numbered((LockRank)rank, number);
}

static void unlock_all(void) {
  for (int rank = 0; rank < LOCK_RANKS; rank++)
    for (unsigned number = 0; number < LOCKS_PER_RANK; number++) unlock(&lock_table[rank][number]);
}

__attribute__((constructor)) static void guard_fork(void) { os_at_fork(lock_all, unlock_all, unlock_all); }
