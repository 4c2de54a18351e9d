/* Workers claim pieces of a job as they become free, and the caller waits only for pieces that were claimed. A worker
 * that a busy machine does not schedule therefore delays nothing.
 *
 * A thread that waits spins briefly and then sleeps. On a busy machine a sleeper is run soon after it is woken,
 * whereas yielding gives away a whole time slice, so only threads that must share processors with each other yield. */
#include "base/parallel.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>

#include "base/compiler.h"
#include "base/os/process.h"
#include "base/os/processors.h"
#include "base/os/threads.h"

enum {
  NANOSECONDS_PER_WORKER = 8000, /* less than this does not repay handing the work over */
  PIECES_PER_WORKER = 5,
  SPIN_NANOSECONDS = 60000, /* bridges the gap between two operators of one step */
  NANOSECONDS_BETWEEN_MOVES = 10000000,
  SPINS_PER_CHECK = 64,
  WORKER_STACK_BYTES = 1 << 20,
};

/* Each worker starts on its own share, so that successive jobs over one array find it in the same core's cache. */
typedef struct {
  _Alignas(CACHE_LINE_BYTES) atomic_int next_piece;
} Share;

typedef struct {
  ParallelTask task;
  void *context;
  int64_t count;
  int workers;
} Job;

static struct {
  atomic_bool busy; /* its holder alone writes `job`, `shares` and `started` */
  int started;
  Job job;
  Share shares[MAX_THREADS];
  _Alignas(CACHE_LINE_BYTES) atomic_uint epoch;   /* odd while a job is open to workers */
  _Alignas(CACHE_LINE_BYTES) atomic_uint present; /* workers that may be reading `job` */
  atomic_int caller_processor;
  atomic_bool outnumbers_processors;
  OsWaiting on_epoch, on_present;
} pool;

static atomic_int thread_limit;

/* 0 unless the variable holds a positive number. */
static long count_in_environment(const char *name) {
  const char *setting = os_environment(name);
  long count = setting ? strtol(setting, NULL, 10) : 0;
  return MAX(count, 0);
}

/* As in MXNet, OMP_NUM_THREADS sets the count, whereas MXNET_OMP_MAX_THREADS only caps the automatic one. */
static int default_thread_count(void) {
  long threads = count_in_environment("OMP_NUM_THREADS");
  if (!threads) {
    long processors = os_allowed_processors(), quota = os_processor_quota();
    long cap = count_in_environment("MXNET_OMP_MAX_THREADS");
    threads = MIN(processors, quota);
    if (cap) threads = MIN(threads, cap);
  }
  return (int)MIN(threads, MAX_THREADS);
}

int parallel_thread_limit(void) {
  if (!atomic_load_explicit(&thread_limit, memory_order_relaxed)) parallel_set_thread_limit(default_thread_count());
  return atomic_load_explicit(&thread_limit, memory_order_relaxed);
}

void parallel_set_thread_limit(int threads) { atomic_store(&thread_limit, MAX(1, MIN(threads, MAX_THREADS))); }

int parallel_workers(double nanoseconds) {
  if (nanoseconds < 2 * NANOSECONDS_PER_WORKER) return 1;
  double limit = parallel_thread_limit();
  return (int)MIN(limit, nanoseconds / NANOSECONDS_PER_WORKER);
}

/* Each piece of a share is half of what the earlier ones left, and the last is the rest. So most work is done in long
 * stretches, while the pieces that decide when the job ends are short. */
static int64_t piece_start(const Job *job, int share, int piece) {
  int64_t whole = job->count / job->workers, extra = job->count % job->workers;
  int64_t size = whole + (share < extra), end = share * whole + MIN(share, extra) + size;
  return piece == PIECES_PER_WORKER ? end : end - (size >> piece);
}

static void work_on_job(int worker) {
  const Job *job = &pool.job;
  for (int turn = 0; turn < job->workers; turn++) {
    int share = (worker + turn) % job->workers, piece;
    while ((piece = atomic_fetch_add(&pool.shares[share].next_piece, 1)) < PIECES_PER_WORKER) {
      int64_t begin = piece_start(job, share, piece), end = piece_start(job, share, piece + 1);
      if (begin < end) job->task(job->context, begin, end, worker);
    }
  }
}

/* Returns the counter's value, once that is no longer `seen`. */
static unsigned await_change(atomic_uint *counter, unsigned seen, OsWaiting *waiting) {
  unsigned value;
  for (int64_t deadline = os_clock() + SPIN_NANOSECONDS; os_clock() < deadline;) {
    for (int spin = 0; spin < SPINS_PER_CHECK; spin++, cpu_relax())
      if ((value = atomic_load(counter)) != seen) return value;
    if (atomic_load_explicit(&pool.outnumbers_processors, memory_order_relaxed)) os_yield();
  }
  return os_sleep_until_change(waiting, counter, seen);
}

/* A scheduler may wake a worker on its waker's processor and leave the two to share it for many jobs. Moving is
 * rationed, because with more threads than processors there is nowhere better to go. */
static void avoid_caller(int64_t *next_move) {
  int processor = os_current_processor();
  if (processor != atomic_load_explicit(&pool.caller_processor, memory_order_relaxed) || os_clock() < *next_move)
    return;
  os_leave_processor(processor);
  *next_move = os_clock() + NANOSECONDS_BETWEEN_MOVES;
}

static void *worker_main(void *share) {
  int worker = (int)((Share *)share - pool.shares);
  int64_t next_move = 0;
  for (unsigned epoch = 0;;) {
    epoch = await_change(&pool.epoch, epoch, &pool.on_epoch);
    avoid_caller(&next_move);
    if (epoch % 2 == 0) continue;
    atomic_fetch_add(&pool.present, 1);
    if (atomic_load(&pool.epoch) == epoch && worker < pool.job.workers) work_on_job(worker);
    if (atomic_fetch_sub(&pool.present, 1) == 1) os_wake_sleepers(&pool.on_present);
  }
  return NULL;
}

static void start_workers(int helpers) {
  while (pool.started < helpers && os_start_thread(worker_main, &pool.shares[pool.started + 1], WORKER_STACK_BYTES))
    pool.started++;
  atomic_store(&pool.outnumbers_processors, pool.started >= os_allowed_processors());
}

void parallel_for(int workers, int64_t count, ParallelTask task, void *context) {
  if (workers <= 1 || count <= 1 || atomic_exchange(&pool.busy, true)) {
    if (count > 0) task(context, 0, count, 0);
    return;
  }
  workers = (int)MIN(MIN(workers, MAX_THREADS), count);
  if (pool.started < workers - 1) start_workers(workers - 1);
  pool.job = (Job){task, context, count, workers};
  atomic_store_explicit(&pool.caller_processor, os_current_processor(), memory_order_relaxed);
  for (int share = 0; share < workers; share++)
    atomic_store_explicit(&pool.shares[share].next_piece, 0, memory_order_relaxed);
  atomic_fetch_add(&pool.epoch, 1);
  os_wake_sleepers(&pool.on_epoch);
  work_on_job(0);
  atomic_fetch_add(&pool.epoch, 1);
  for (unsigned present = atomic_load(&pool.present); present > 0;)
    present = await_change(&pool.present, present, &pool.on_present);
  atomic_store(&pool.busy, false);
}

/* A forked child has none of its parent's workers, and whatever they held at the fork is void. */
static void empty_pool(void) {
  pool.started = 0;
  atomic_store(&pool.busy, false);
  atomic_store(&pool.epoch, 0);
  atomic_store(&pool.present, 0);
  os_reset_waiting(&pool.on_epoch);
  os_reset_waiting(&pool.on_present);
}

/* A forked child is usually one of several workers, and if each started a full pool they would crowd the processors. */
static void start_child(void) {
  empty_pool();
  parallel_set_thread_limit(1);
}

__attribute__((constructor)) static void prepare_pool(void) {
  empty_pool();
  os_at_fork(NULL, NULL, start_child);
}
