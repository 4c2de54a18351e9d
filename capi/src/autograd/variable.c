#include "autograd/variable.h"

#include "base/lock.h"
#include "base/memory.h"
#include "dispatch/trace.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/primitive/broadcast.h"

typedef struct {
  Object object;
  Variable *variable;
} HistoryKeeper;

static void variable_destroy(void *self) {
  object_release(((Variable *)self)->gradient);
  mem_free(self, sizeof(Variable));
}

/* Takes over the references in `history`. */
static void replace_history(Variable *variable, History history, bool orphan) {
  Lock *lock = lock_address(LOCK_OBJECT, variable);
  History dropped = history;
  if (!variable->orphaned) {
    dropped = variable->history;
    variable->history = history;
  }
  variable->orphaned |= orphan;
  unlock(lock);
  object_release(dropped.gradient);
  saved_view_release(dropped.witness);
}

static void keeper_destroy(void *self) {
  Variable *variable = ((HistoryKeeper *)self)->variable;
  replace_history(variable, (History){0}, true);
  object_release(variable);
  mem_free(self, sizeof(HistoryKeeper));
}

static const ObjectType variable_type = {"a variable", variable_destroy};
static const ObjectType keeper_type = {"a gradient's history", keeper_destroy};

static bool check_marking(Val x, Val gradient, unsigned request) {
  Scope *s = x.scope;
  return REQUIRE(s, request <= GRAD_ADD, "reqs_array: expected 0 (null), 1 (write), 2 (in place) or 3 (add), got %u",
                 request) &&
         require_array(x, "var_handles") && require_array(gradient, "grad_handles") &&
         REQUIRE(s, shape_equal(shape_of(gradient), shape_of(x)),
                 "grad_handles: expected the variable's shape %s, got %s", shape_text(shape_of(x)).text,
                 shape_text(shape_of(gradient)).text) &&
         REQUIRE(s, dtype_of(gradient) == dtype_of(x), "grad_handles: expected the variable's dtype %s, got %s",
                 dtype_name(dtype_of(x)), dtype_name(dtype_of(gradient)));
}

/* A trace writes no gradient buffers, so marking only cuts the history and has what follows recorded. */
static Val mark_in_trace(Val x) {
  Scope *s = x.scope;
  if (!REQUIRE(s, trace_made(current_trace(s), x.t->node) || trace_owns(x),
               "a captured function cannot mark an outside array; mark it beforehand, or pass it as an argument"))
    return poison(s);
  Val source = trace_adopt(x), marked = alias_of(source);
  return record_node(&(Call){s, &op_detach, NULL, &source, 1, 1, .out = &marked}, (Saves){0}, true, NULL) ? marked
                                                                                                          : poison(s);
}

Val mark_variable(Val x, Val gradient, unsigned request) {
  Scope *s = x.scope;
  if (s->mode.trace) return mark_in_trace(x);
  if (!check_marking(x, gradient, request)) return poison(s);
  Val buffer = alias_of(gradient);
  Variable *variable = scope_new_object(s, &variable_type, sizeof(Variable));
  HistoryKeeper *keeper = scope_new_object(s, &keeper_type, sizeof(HistoryKeeper));
  if (!variable || !keeper) return poison(s);
  variable->gradient = object_retain(buffer.t);
  variable->request = (GradRequest)request;
  keeper->variable = object_retain(variable);
  Val leaf = new_leaf(x, true, variable);
  if (!s->failed) leaf.t->gradient_history = object_retain(keeper);
  return leaf;
}

/* Whether the buffer still holds the recorded gradient. One that is shared outside is taken to, since we cannot see
 * writes to it. */
static bool is_current(History history) {
  if (!history.witness) return history.gradient != NULL;
  Storage *storage = history.gradient->storage;
  char *data;
  return saved_view_locate(history.witness, &data) == storage || atomic_load(&storage->shared_outside);
}

/* Absent if the buffer has none. */
static Val current_history(Scope *s, Variable *variable) {
  Lock *lock = lock_address(LOCK_OBJECT, variable);
  Tensor *gradient = is_current(variable->history) ? object_retain(variable->history.gradient) : NULL;
  unlock(lock);
  if (!gradient) return NO_VAL;
  return scope_own(s, gradient) ? (Val){s, gradient} : poison(s);
}

/* Gives a second tensor over the buffer, so that is_unshared() is false of the client's array. */
Val variable_gradient(Val x) {
  Variable *variable = variable_of(x.t->node);
  if (!variable) return NO_VAL;
  Val history = current_history(x.scope, variable);
  return present(history) ? history : alias_of((Val){x.scope, variable->gradient});
}

/* Under `add`, terms without a history are constants, which no derivative sees. Absent if all are. */
static Val next_history(Scope *s, Variable *variable, Val gradient) {
  Val earlier = variable->request == GRAD_ADD ? current_history(s, variable) : NO_VAL;
  if (!present(gradient) || !is_tracked(gradient))
    return present(earlier) && !s->failed && !node_is_consumed(earlier.t->node) ? earlier : NO_VAL;
  return with_history_of((Val){s, variable->gradient}, present(earlier) ? Add(earlier, gradient) : gradient);
}

void deliver_gradient(Scope *s, Variable *variable, Val gradient) {
  Val buffer = {s, variable->gradient};
  bool adds = variable->request == GRAD_ADD;
  if (present(gradient)) gradient = BroadcastTo(gradient, shape_of(buffer));
  Val history = next_history(s, variable, gradient);
  if (s->failed) return;
  Lock *lock = lock_address(LOCK_GRADIENT, buffer.t->storage);
  if (present(gradient))
    (adds ? add_in_place : copy_values)(buffer, gradient);
  else if (!adds)
    fill_values(buffer, 0);
  unlock(lock);
  SavedView *witness = present(history) && !is_sparse(buffer) && !s->failed
                           ? storage_save(s, buffer.t->storage, data_of(buffer), bytes_of(buffer))
                           : NULL;
  if (s->failed) return;
  replace_history(variable, (History){object_retain(history.t), witness}, false);
  atomic_store_explicit(&variable->fresh, true, memory_order_relaxed);
}
