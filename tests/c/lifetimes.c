/* Forks among working threads, threads that come and go, and the end of the process. It runs on the ordinary build,
 * caches and all. */
#include <pthread.h>
#include <stdatomic.h>
#include <sys/wait.h>
#include <unistd.h>

#include "client.h"

enum { FORKS = 200, WORKERS = 3, VISITORS = 200, LARGE_SIDE = 300, SECONDS_UNTIL_STUCK = 60, POOL_THREADS = 3 };

static NDArrayHandle shared_weight;
static CachedOpHandle shared_model;
static atomic_bool stopping;

/* Takes every kind of lock, uses the pool, and leaves an error and returned buffers with the thread. */
static void *train(void *unused) {
  NDArrayHandle x = variable(LARGE_SIDE, LARGE_SIDE, 3, MXAG_GRAD_WRITE), *outputs = NULL;
  MXAGAutogradSetMode(MXAG_RECORDING, MXAG_RECORDING);
  MUST(MXInvokeCachedOp(shared_model, 2, (NDArrayHandle[]){x, shared_weight}, &(int){0}, &outputs));
  NDArrayHandle y = outputs[0];
  MUST(MXAutogradComputeGradient(1, &y));
  CHECK(first_value(y) == 6 && first_gradient(x) == 2);
  MUST(MXNDArrayFree(x) | MXNDArrayFree(y));
  CHECK(MXNDArrayFree(x) == -1);
  return unused;
}

static void *keep_training(void *unused) {
  while (!stopping) train(NULL);
  return unused;
}

static void check_forks(void) {
  pthread_t workers[WORKERS];
  for (int i = 0; i < WORKERS; i++) MUST(pthread_create(&workers[i], NULL, keep_training, NULL));
  for (int i = 0; i < FORKS; i++) {
    pid_t child = fork();
    if (child == 0) {
      alarm(SECONDS_UNTIL_STUCK);
      MUST(MXSetNumOMPThreads(POOL_THREADS));
      train(NULL);
      _exit(0);
    }
    int ending;
    CHECK(child > 0 && waitpid(child, &ending, 0) == child && ending == 0);
  }
  stopping = true;
  for (int i = 0; i < WORKERS; i++) MUST(pthread_join(workers[i], NULL));
}

static int64_t blocks_after_visitors(void) {
  for (int i = 0; i < VISITORS; i++) {
    pthread_t visitor;
    MUST(pthread_create(&visitor, NULL, train, NULL));
    MUST(pthread_join(visitor, NULL));
  }
  MUST(MXStorageEmptyCache(MXAG_CPU, 0));
  return status().system_blocks;
}

static void free_at_exit(void) { MUST(MXNDArrayFree(shared_weight)); }

int main(void) {
  MUST(atexit(free_at_exit));
  MUST(MXSetNumOMPThreads(POOL_THREADS));
  SymbolHandle symbol;
  MUST(MXSymbolCreateAtomicSymbol(op("broadcast_mul"), 0, NULL, NULL, &symbol));
  MUST(MXSymbolCompose(symbol, "product", 0, NULL, NULL));
  MUST(MXCreateCachedOp(symbol, &shared_model));
  shared_weight = variable(1, LARGE_SIDE, 2, MXAG_GRAD_ADD);

  check_forks();
  /* The first round gives each shard of the handle table its slots. */
  int64_t blocks = blocks_after_visitors();
  CHECK(blocks_after_visitors() == blocks);

  /* The process ends with live handles. */
  MUST(MXNotifyShutdown());
  MUST(MXSymbolFree(symbol));
  train(NULL);
  return 0;
}
