#include "compile/closure.h"

#include "base/handle.h"
#include "dispatch/capture_guard.h"
#include "dispatch/node.h"

static _Thread_local Closure *watching;

void watch_handles(Closure *closure) { watching = closure; }

static void switch_destroy(void *self) { mem_free(self, sizeof(Switch)); }
static const ObjectType switch_type = {"a switch", switch_destroy};

Switch *new_switch(Scope *s, int value) {
  Switch *setting = scope_new_object(s, &switch_type, sizeof *setting);
  if (setting) setting->value = value;
  return setting;
}

int read_switch(Scope *s, Switch *setting) {
  int value = setting->value;
  if (watching && s->mode.trace)
    (void)VECTOR_PUSH(s, &watching->switches, (SwitchReading){object_retain(setting), value});
  return value;
}

void closure_free(Closure *closure) {
  for (size_t i = 0; i < closure->switches.count; i++) object_release(closure->switches.items[i].setting);
  VECTOR_FREE(&closure->switches);
  for (size_t i = 0; i < closure->arrays.count; i++) object_release(closure->arrays.items[i].tensor);
  VECTOR_FREE(&closure->arrays);
  pointer_map_free(&closure->by_handle);
  pointer_map_free(&closure->by_tensor);
}

static int add_array(Closure *closure, const void *handle, Val x, bool is_own) {
  Scope *s = x.scope;
  int position = (int)closure->arrays.count;
  if (s->failed || !VECTOR_PUSH(s, &closure->arrays,
                                (OutsideArray){handle, object_retain(x.t), is_own, .was_tracked = is_tracked(x)}))
    return 0;
  if (pointer_map_get(&closure->by_tensor, x.t) == NOT_FOUND) pointer_map_put(s, &closure->by_tensor, x.t, position);
  if (handle) pointer_map_put(s, &closure->by_handle, handle, position);
  return position;
}

void note_handle(const void *handle, Val x) {
  bool is_real = !is_unset(x) && !(x.t->node && x.t->node->traced);
  if (watching && is_real && pointer_map_get(&watching->by_handle, handle) == NOT_FOUND)
    add_array(watching, handle, x, is_private_to_capture(x));
}

int closure_position(Closure *closure, Val x) {
  int position = (int)pointer_map_get(&closure->by_tensor, x.t);
  return position == NOT_FOUND ? add_array(closure, NULL, x, true) : position;
}

void closure_settle(Scope *s, Closure *closure) {
  for (size_t i = 0; i < closure->arrays.count; i++) {
    OutsideArray *array = &closure->arrays.items[i];
    const Tensor *now = array->handle ? handle_find(s, array->handle) : NULL;
    bool is_second_name = pointer_map_get(&closure->by_tensor, array->tensor) != (int64_t)i;
    array->is_kept = now != NULL;
    if (now != array->tensor) array->handle = NULL;
    closure->has_temporaries |= !array->handle && !array->is_own && !is_second_name;
  }
}

bool closure_lost_an_array(const Closure *closure) {
  for (size_t i = 0; i < closure->arrays.count; i++) {
    const OutsideArray *array = &closure->arrays.items[i];
    const Tensor *x = array->tensor;
    if (!array->is_own && object_is_unshared(x) && x->storage && object_is_unshared(x->storage)) return true;
  }
  return false;
}

/* Whatever becomes of its handle, an array that the function made is the one that it would make again. */
ClosureState find_outside_arrays(Scope *s, const Closure *closure, Val *arrays) {
  ClosureState state = CLOSURE_FITS;
  for (size_t i = 0; i < closure->switches.count; i++)
    if (closure->switches.items[i].setting->value != closure->switches.items[i].value) state = CLOSURE_DIFFERS;
  for (size_t i = 0; i < closure->arrays.count; i++) {
    const OutsideArray *array = &closure->arrays.items[i];
    Tensor *now = array->handle ? handle_find(s, array->handle) : array->tensor;
    if (s->failed) return CLOSURE_DIFFERS;
    if (!now && array->is_own) now = array->tensor;
    if (!now || (now != array->tensor && closure->has_temporaries)) return CLOSURE_IS_STALE;
    arrays[i] = (Val){s, now};
    if (is_tracked(arrays[i]) != array->was_tracked) state = CLOSURE_DIFFERS;
  }
  return state;
}
