#include "services/jit.h"

#include "base/lock.h"
#include "base/text.h"
#include "base/warning.h"
#include "compile/jit_capture.h"
#include "services/cut_gradients.h"
#include "services/results.h"

/* A function is captured too often if it is captured in this many calls in a row, or this many times in all. */
enum { MISSES_IN_A_ROW = 10, MISSES_IN_ALL = 2 * MAX_CAPTURES };

typedef struct {
  int count;
  JitCapture *items[MAX_CAPTURES];
} Captures;

struct Jit {
  Object object;
  Captures captures; /* latest first; guarded by LOCK_OBJECT */
  atomic_int misses_in_a_row;
  _Atomic int64_t misses;
  atomic_bool has_warned, has_warned_of_plain_calls;
};

static void release_all(const Captures *captures) {
  for (int i = 0; i < captures->count; i++) object_release(captures->items[i]);
}

static void jit_destroy(void *self) {
  release_all(&((Jit *)self)->captures);
  mem_free(self, sizeof(Jit));
}

const ObjectType jit_type = {"a jitted function", jit_destroy};

Jit *new_jit(Scope *s) { return scope_new_object(s, &jit_type, sizeof(Jit)); }

/* Drops one capture; or, if that is NULL, all that have the key. */
static void drop(Jit *jit, const JitCapture *capture, int64_t key) {
  Captures dropped = {0}, *captures = &jit->captures;
  Lock *lock = lock_address(LOCK_OBJECT, jit);
  int count = captures->count;
  captures->count = 0;
  for (int i = 0; i < count; i++) {
    JitCapture *item = captures->items[i];
    Captures *list = (capture ? item == capture : item->key == key) ? &dropped : captures;
    list->items[list->count++] = item;
  }
  unlock(lock);
  release_all(&dropped);
}

void forget_captures(Jit *jit, int64_t key) { drop(jit, NULL, key); }

static void remember(Jit *jit, JitCapture *capture) {
  Captures *captures = &jit->captures;
  Lock *lock = lock_address(LOCK_OBJECT, jit);
  JitCapture *oldest = captures->count == MAX_CAPTURES ? captures->items[--captures->count] : NULL;
  for (int i = captures->count++; i > 0; i--) captures->items[i] = captures->items[i - 1];
  captures->items[0] = object_retain(capture);
  unlock(lock);
  object_release(oldest);
}

static bool has_same_signature(const Scope *s, const JitCapture *capture, const JitCall *call) {
  return capture->key == call->key && capture->mode == capture_mode(s) &&
         capture->arguments.count == (size_t)call->num_arguments && first_misfit(capture, call->arguments) == NOT_FOUND;
}

/* The scope keeps them alive. With a call, only those of its signature. */
static void list_captures(Scope *s, Jit *jit, const JitCall *call, Captures *list) {
  list->count = 0;
  Lock *lock = lock_address(LOCK_OBJECT, jit);
  for (int i = 0; i < jit->captures.count; i++)
    if (!call || has_same_signature(s, jit->captures.items[i], call))
      list->items[list->count++] = object_retain(jit->captures.items[i]);
  unlock(lock);
  for (int i = 0; i < list->count; i++) scope_own(s, list->items[i]);
  if (s->failed) list->count = 0;
}

bool jit_closes_over(Scope *s, Jit *jit, int64_t key, const void *handle) {
  Captures all;
  list_captures(s, jit, NULL, &all);
  for (int i = 0; i < all.count; i++)
    if (all.items[i]->key == key && pointer_map_get(&all.items[i]->closure.by_handle, handle) != NOT_FOUND) return true;
  return false;
}

static const char *what_changed(Scope *s, const JitCapture *latest, const JitCall *call) {
  if (!latest || latest->key != call->key || latest->arguments.count != (size_t)call->num_arguments)
    return scope_print(s, "%s keeps changing; pass what changes as an array argument",
                       call->names ? call->names[call->num_arguments] : "the key");
  int i = first_misfit(latest, call->arguments);
  if (i == NOT_FOUND) return "the arrays that it closes over keep being replaced; pass them as arguments";
  const Tensor *then = latest->arguments.items[i], *now = call->arguments[i].t;
  return scope_print(s, "%s keeps changing, last from %s %s to %s %s; pad it to a few shapes",
                     call->names ? call->names[i] : scope_print(s, "input %d", i), dtype_name(then->dtype),
                     shape_text(&then->shape).text, dtype_name(now->dtype), shape_text(&now->shape).text);
}

/* `latest` is the capture that was made before this one, if there is any. */
static void count_miss(Scope *s, Jit *jit, const JitCapture *latest, const JitCall *call) {
  int64_t misses = atomic_fetch_add(&jit->misses, 1) + 1;
  bool too_often = atomic_fetch_add(&jit->misses_in_a_row, 1) + 1 >= MISSES_IN_A_ROW || misses >= MISSES_IN_ALL;
  const char *change = too_often ? what_changed(s, latest, call) : NULL;
  if (change && !s->failed && !atomic_exchange(&jit->has_warned, true))
    warn(s, "a jitted function has been captured %lld times, which is slow: %s", (long long)misses, change);
}

typedef struct {
  JitCapture *capture; /* NULL if none fits */
  const Val *arrays;
  bool is_new;
} Choice;

/* `obsolete` lists the captures of this signature that no longer hold, which the new one replaces. They are kept until
 * now, because a provisional one among them tells that this is the second try. */
static Choice capture_anew(Scope *s, Jit *jit, const JitCall *call, const Captures *obsolete) {
  Captures all;
  list_captures(s, jit, NULL, &all);
  bool is_second_try = false;
  for (int i = 0; i < obsolete->count; i++) is_second_try |= obsolete->items[i]->is_provisional;
  JitCapture *capture = new_jit_capture(s, call->function, call->arguments, call->num_arguments, is_second_try);
  if (!capture) return (Choice){0};
  capture->key = call->key;
  capture->form = *call->form;
  ClosureState state;
  const Val *arrays = arrays_of_call(s, capture, call->arguments, &state);
  for (int i = 0; i < obsolete->count; i++) drop(jit, obsolete->items[i], 0);
  remember(jit, capture);
  count_miss(s, jit, all.count > 0 ? all.items[0] : NULL, call);
  return (Choice){arrays ? capture : NULL, arrays, true};
}

static Choice choose_capture(Scope *s, Jit *jit, const JitCall *call) {
  Captures candidates, obsolete;
  obsolete.count = 0;
  list_captures(s, jit, call, &candidates);
  for (int i = 0; i < candidates.count; i++) {
    JitCapture *capture = candidates.items[i];
    ClosureState state = CLOSURE_IS_STALE;
    const Val *arrays = capture->is_provisional ? NULL : arrays_of_call(s, capture, call->arguments, &state);
    if (state == CLOSURE_IS_STALE) obsolete.items[obsolete.count++] = capture;
    if (!arrays) continue;
    atomic_store_explicit(&jit->misses_in_a_row, 0, memory_order_relaxed);
    return (Choice){capture, arrays, false};
  }
  return call->function && !s->failed ? capture_anew(s, jit, call, &obsolete) : (Choice){0};
}

static Val *run_graph(Scope *s, const JitCapture *capture, const Val *arrays, const Val *in, int *num_results) {
  int num_in = (int)capture->inputs.count, num_out = head_count(capture->op->cache->graph);
  Val *out = SCRATCH(s, Val, num_out);
  if (!out) return NULL;
  Mode outer = s->mode;
  s->mode.recording |= capture->records;
  warn_of_cut_gradients(s, in, num_in);
  s->mode.recording &= !capture->deferred.has_backward;
  call_cached_op(s, capture->op, in, num_in, NULL, out);
  separate_results(s, in, num_in, out, num_out);
  s->mode = outer;
  num_out -= capture->deferred.num_outputs;
  take_deferred(s, &capture->deferred, arrays, out + num_out);
  *num_results = s->failed ? 0 : num_out;
  return out;
}

/* Whether the capture's deferred actions can follow its graph in this call. Warns once if they cannot. */
static bool can_defer(Scope *s, Jit *jit, Choice choice) {
  const char *obstacle = deferred_obstacle(s, &choice.capture->deferred, choice.arrays);
  if (obstacle && !s->failed && !atomic_exchange(&jit->has_warned_of_plain_calls, true))
    warn(s, "a jitted function runs without being compiled, because %s", obstacle);
  return !obstacle;
}

/* Inside another capture, the function's operators simply join that one. */
Val *call_jit(Scope *s, Jit *jit, const JitCall *call, int *num_results) {
  *num_results = 0;
  for (int i = 0; i < call->num_arguments && !s->failed && !s->mode.trace; i++)
    require_array(call->arguments[i], "inputs");
  Choice choice = s->failed || s->mode.trace ? (Choice){0} : choose_capture(s, jit, call);
  const Val *in = choice.capture && can_defer(s, jit, choice)
                      ? graph_inputs(s, choice.capture, choice.arrays, choice.is_new)
                      : NULL;
  if (s->failed) return NULL;
  if (in) {
    *call->form = choice.capture->form;
    return run_graph(s, choice.capture, choice.arrays, in, num_results);
  }
  if (!call->function) {
    *num_results = NOT_FOUND;
    return NULL;
  }
  Val *out = call->function->run(call->function, s, call->arguments, call->num_arguments, num_results);
  separate_results(s, call->arguments, call->num_arguments, out, *num_results);
  return out;
}
