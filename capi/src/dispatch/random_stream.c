#include "dispatch/random_stream.h"

#include "base/index_map.h"
#include "base/lock.h"
#include "base/os/process.h"

static RandomStream process_stream;
static _Atomic uint64_t forks_since_seeding;

void random_seed(uint64_t seed) {
  Lock *lock = lock_address(LOCK_OBJECT, &process_stream);
  process_stream = (RandomStream){seed, 0};
  forks_since_seeding = 0;
  unlock(lock);
}

static void count_fork(void) { forks_since_seeding++; }

/* Each forked child gets a stream of its own, or workers would all draw the same dropout masks. Its seed follows from
 * the parent's stream and the child's number, so a seeded program is still repeatable. The lock is not needed, as the
 * child has one thread, and it may still be held by the fork handler. */
static void branch_stream(void) {
  process_stream = (RandomStream){mix_bits(random_key_at(&process_stream, 0) + forks_since_seeding), 0};
  forks_since_seeding = 0;
}

__attribute__((constructor)) static void watch_forks(void) { os_at_fork(count_fork, NULL, branch_stream); }

static _Thread_local DrawLog *innermost_log;

void open_draw_log(DrawLog *log) {
  log->outer = innermost_log;
  innermost_log = log;
}

void close_draw_log(const DrawLog *log) { innermost_log = log->outer; }

static RandomStream take_keys(RandomStream *stream, uint64_t count) {
  Lock *lock = lock_address(LOCK_OBJECT, stream);
  RandomStream reserved = *stream;
  stream->position += count;
  unlock(lock);
  return reserved;
}

static RandomStream take_process_keys(Scope *s, uint64_t count) {
  RandomStream keys = take_keys(&process_stream, count);
  if (keys.position != s->drawn_until) s->drawn_from = keys.position;
  s->drawn_until = keys.position + count;
  return keys;
}

void return_random_keys(const Scope *s) {
  if (s->drawn_from == s->drawn_until) return;
  Lock *lock = lock_address(LOCK_OBJECT, &process_stream);
  if (process_stream.position == s->drawn_until) process_stream.position = s->drawn_from;
  unlock(lock);
}

RandomStream reserve_random_keys(Scope *s, uint64_t count) {
  if (s->mode.random) return take_keys(s->mode.random, count);
  DrawLog *source = innermost_log;
  while (source && !source->repeats) source = source->outer;
  if (source && !REQUIRE(s, source->next < source->draws->count,
                         "expected a repeated forward pass to draw as many random numbers as the first, got more"))
    return (RandomStream){0};
  RandomStream keys = source ? source->draws->items[source->next++] : take_process_keys(s, count);
  for (DrawLog *log = innermost_log; log != source; log = log->outer) (void)VECTOR_PUSH(s, log->draws, keys);
  return keys;
}

uint64_t random_key_at(const RandomStream *stream, uint64_t ordinal) {
  const uint64_t golden_ratio = 0x9E3779B97F4A7C15U;
  return mix_bits(mix_bits(stream->seed + golden_ratio) + (stream->position + ordinal + 1) * golden_ratio);
}
