#include "services/results.h"

#include "base/work.h"
#include "compile/capture.h"
#include "dispatch/node.h"
#include "ops/primitive/copy.h"
#include "tensor/overlap.h"

static bool is_alone(Val x) { return object_is_unshared(x.t) && !is_sparse(x) && object_is_unshared(x.t->storage); }

static void separate(Val *result, bool is_shared) {
  if (is_shared)
    *result = Copy(*result);
  else
    result->t->is_literal = false;
}

static bool has_destination(const Val *into, int i) { return into && present(into[i]); }

static void separate_many(Scope *s, const Val *in, int num_in, const Val *into, Val *results, int count) {
  Val *suspects = ZEROED_SCRATCH(s, Val, count), *held = ZEROED_SCRATCH(s, Val, num_in + count);
  if (s->failed) return;
  for (int k = 0; k < num_in; k++) held[k] = in[k];
  for (int i = 0; i < count; i++)
    if (has_destination(into, i))
      held[num_in + i] = results[i];
    else if (!is_alone(results[i]))
      suspects[i] = results[i];
  bool *shared = find_overlaps(s, suspects, count, held, num_in + count);
  if (shared) mark_mutual_overlaps(s, suspects, count, shared);
  for (int i = 0; shared && i < count && !s->failed; i++)
    if (!has_destination(into, i)) separate(&results[i], shared[i]);
}

void separate_new_results(Scope *s, const Val *in, int num_in, const Val *into, Val *results, int count) {
  if (s->failed || s->mode.trace) return;
  if (count != 1)
    separate_many(s, in, num_in, into, results, count);
  else if (!has_destination(into, 0))
    separate(results, !is_alone(*results) && shares_with_any(*results, in, num_in));
}

void separate_results(Scope *s, const Val *in, int num_in, Val *results, int count) {
  separate_new_results(s, in, num_in, NULL, results, count);
}

Val owned_copy(Val x) {
  Scope *s = x.scope;
  if (s->mode.trace || is_unshared(x.t)) return x;
  bool recording = s->mode.recording;
  s->mode.recording = true;
  Val copy = Copy(x);
  s->mode.recording = recording;
  return copy;
}

/* Programs written for MXNet look for this wording. */
#define NOT_IN_PLACE "Inplace operations (+=, -=, x[:]=, etc) are not supported when recording with autograd"

bool check_writable(Val out) {
  Scope *s = out.scope;
  if (s->mode.trace) return is_unset(out) || check_replaceable(out);
  return REQUIRE(
      s, !(s->mode.recording && is_tracked(out)),
      "out: expected an array outside the graph while recording, got a recorded or marked one. " NOT_IN_PLACE);
}

void refuse_recorded_update(Scope *s, const Val *in, int num_in, const Val *targets, int count) {
  if (!s->mode.recording || s->mode.trace || !any_tracked(in, num_in)) return;
  count_work((size_t)num_in + (size_t)count);
  PointerMap inputs = {0};
  for (int k = 0; k < num_in; k++) pointer_map_put(s, &inputs, in[k].t, k);
  for (int i = 0; i < count; i++) {
    int k = (int)pointer_map_get(&inputs, targets[i].t);
    if (k != NOT_FOUND)
      fail(s, "out: expected an array outside the graph while recording, got input %d of this call. " NOT_IN_PLACE, k);
  }
  pointer_map_free(&inputs);
}

Val destination_successor(Val out, Val result) {
  Scope *s = out.scope;
  bool is_replaced = is_unset(out) || s->mode.trace;
  if (!is_replaced && !(s->mode.recording && is_tracked(result))) return NO_VAL;
  Val successor = is_replaced ? result : with_history_of(out, result);
  if (s->failed) return NO_VAL;
  if (!is_replaced) successor.t->writes_seen = recorded_writes_of(successor.t->storage);
  return successor;
}
