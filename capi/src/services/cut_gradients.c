#include "services/cut_gradients.h"

#include "base/thread.h"
#include "base/warning.h"
#include "dispatch/node.h"

static atomic_int recording_threads;

static void stop_recording(void) { note_recording_choice(false); }

static _Thread_local struct {
  bool knows_its_mode, is_counted;
  ThreadExit exit;
} client = {.exit.run = stop_recording};

void note_recording_choice(bool recording) {
  client.knows_its_mode = true;
  if (recording == client.is_counted) return;
  client.is_counted = recording;
  atomic_fetch_add_explicit(&recording_threads, recording ? 1 : -1, memory_order_relaxed);
  if (recording) thread_at_exit(&client.exit);
}

static void warn_of_other_thread(Scope *s, const Val *in, int count) {
  if (client.knows_its_mode || !any_tracked(in, count) || s->failed) return;
  client.knows_its_mode = true;
  warn(s,
       "another thread is recording but this one is not, so no gradient will flow through what it computes from a "
       "recorded array; record on this thread too, or pause on it if no gradient is wanted");
}

static size_t offset_of(Val x) { return (size_t)(x.t->data - x.t->storage->data); }

void note_write(Val target, Val result) {
  Storage *storage = target.t->storage;
  const Scope *s = target.scope;
  if (!storage || s->failed || !s->mode.recording || s->mode.trace || !is_tracked(result)) return;
  atomic_store(&storage->written_from, offset_of(target));
  atomic_store(&storage->written_until, offset_of(target) + bytes_of(target));
  /* The count skips 0 when it wraps, because that is what arrays from before the first write hold. */
  atomic_store(&storage->recorded_writes, (uint16_t)(recorded_writes_of(storage) % UINT16_MAX + 1));
}

static void warn_of_unseen_write(Val x) {
  Storage *storage = x.t->storage;
  size_t from = atomic_load(&storage->written_from), until = atomic_load(&storage->written_until);
  if (MAX(from, offset_of(x)) >= MIN(until, offset_of(x) + bytes_of(x)) || x.scope->failed) return;
  atomic_store(&storage->written_until, 0); /* one warning for each write */
  warn(x.scope,
       "a recorded value was written to this array through another view of its elements, so no gradient will flow "
       "back to that value from here; assign to the array itself, join the parts with stack or concat, or detach the "
       "value if no gradient is wanted");
}

void warn_of_cut_gradients(Scope *s, const Val *in, int count) {
  if (!s->mode.recording) {
    if (UNLIKELY(atomic_load_explicit(&recording_threads, memory_order_relaxed) > 0))
      warn_of_other_thread(s, in, count);
    return;
  }
  for (int i = 0; i < count; i++)
    if (UNLIKELY(in[i].t->writes_seen != recorded_writes_of(in[i].t->storage))) warn_of_unseen_write(in[i]);
}
