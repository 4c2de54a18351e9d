/* The list of deferred actions, and the check that they may all follow the graph. */
#include "compile/deferred.h"

#include "autograd/variable.h"
#include "base/handle.h"
#include "dispatch/intrinsics.h"
#include "dispatch/walk.h"
#include "tensor/overlap.h"

static _Thread_local Deferred *deferring;

static void end_capture(Deferred *deferred) {
  for (size_t a = 0; a < deferred->actions.count; a++) {
    const Action *action = &deferred->actions.items[a];
    for (ActionInput *input = action->inputs.items; input != action->inputs.items + action->inputs.count; input++) {
      object_release(input->value);
      input->value = NULL;
    }
  }
  pointer_map_free(&deferred->freed);
  deferred->freed = (PointerMap){0};
  deferred->trace = NULL;
}

void deferred_free(Deferred *deferred) {
  end_capture(deferred);
  for (size_t a = 0; a < deferred->actions.count; a++) VECTOR_FREE(&deferred->actions.items[a].inputs);
  VECTOR_FREE(&deferred->actions);
  VECTOR_FREE(&deferred->uses);
}

Deferred *start_deferring(Scope *s, Deferred *deferred) {
  Deferred *outer = deferring;
  deferred->trace = current_trace(s);
  deferring = deferred;
  return outer;
}

void stop_deferring(Deferred *outer) { deferring = outer; }

Deferred *current_deferred(const Scope *s) {
  return deferring && deferring->trace == current_trace(s) ? deferring : NULL;
}

Deferred *require_deferred(Scope *s, const char *what) {
  Deferred *deferred = current_deferred(s);
  return REQUIRE(s, deferred, "%s can be captured only by jit, and not inside another transform or a loop", what)
             ? deferred
             : NULL;
}

/* Each value gets a node of its own, which counts as a read at this point if the value is one of the call's arrays. */
Action *defer(Scope *s, Deferred *deferred, const ActionKind *kind, void *handle, const Val *values, int count) {
  if (s->failed || !VECTOR_PUSH(s, &deferred->actions, (Action){kind, .handle = handle})) return NULL;
  Action *action = &deferred->actions.items[deferred->actions.count - 1];
  for (int i = 0; i < count && VECTOR_RESERVE(s, &action->inputs, 1) && !s->failed; i++) {
    Val value = present(values[i]) ? Detach(values[i]) : NO_VAL;
    action->inputs.items[action->inputs.count++] =
        (ActionInput){object_retain(value.t), NOT_FOUND, NOT_FOUND, NOT_FOUND};
  }
  action->position = (uint32_t)deferred->trace->nodes.count;
  if (!s->failed) return action;
  /* The client may catch the error and go on, so the action must not stay. */
  for (size_t i = 0; i < action->inputs.count; i++) object_release(action->inputs.items[i].value);
  VECTOR_FREE(&action->inputs);
  deferred->actions.count--;
  return NULL;
}

Val *outputs_with_deferred(Scope *s, Deferred *deferred, const Val *results, int num_results) {
  size_t most = (size_t)num_results + 1;
  for (size_t a = 0; a < deferred->actions.count; a++) most += deferred->actions.items[a].inputs.count;
  Val *outputs = SCRATCH(s, Val, most);
  if (!outputs) return NULL;
  for (int i = 0; i < num_results; i++) outputs[i] = results[i];
  for (size_t a = 0; a < deferred->actions.count; a++) {
    const Action *action = &deferred->actions.items[a];
    for (size_t i = 0; i < action->inputs.count; i++) {
      ActionInput *input = &action->inputs.items[i];
      if (input->value) outputs[num_results + (input->output = deferred->num_outputs++)] = hold(s, input->value);
    }
  }
  /* A graph has at least one output, even for a function that only takes a step. */
  if (num_results + deferred->num_outputs == 0 && (deferred->actions.count > 0 || deferred->obstacle))
    outputs[deferred->num_outputs++] = literal(s, &SHAPE(1), FLOAT32, 0);
  return outputs;
}

Receiver receiver_of(Val x) {
  const Variable *variable = variable_of(x.t->node);
  if (!variable) return is_tracked(x) ? PASSES_ON : DROPS;
  if (variable->request == GRAD_NULL) return DROPS;
  return variable->gradient->sparse ? STORES_SPARSELY : variable->request == GRAD_ADD ? ADDS : OVERWRITES;
}

/* Per node, which of the call's arrays it is or is a view of, or NOT_FOUND; as scratch. Notes the reads on the way. */
static int *trace_reads(Scope *s, Deferred *deferred, const Val *stand_ins, int count) {
  const Trace *trace = deferred->trace;
  int *array_of = SCRATCH(s, int, trace->nodes.count);
  if (!array_of) return NULL;
  for (size_t n = 0; n < trace->nodes.count; n++) array_of[n] = NOT_FOUND;
  for (int i = count - 1; i >= 0; i--)
    if (present(stand_ins[i])) array_of[stand_ins[i].t->node->position] = i;
  for (size_t n = 0; n < trace->nodes.count; n++) {
    const Node *node = trace->nodes.items[n];
    for (uint32_t k = 0; k < node->num_in; k++) {
      int array = node->slots[k].producer ? array_of[node->slots[k].producer->position] : NOT_FOUND;
      if (array == NOT_FOUND) continue;
      deferred->uses.items[array].last_read = (int64_t)n;
      if (k == 0 && node->op->view) array_of[n] = array;
    }
  }
  return array_of;
}

/* Whether a plain call would return a result that can still be differentiated. The graph of a call with a backward
 * pass is not recorded, which is right only for results whose history that pass has freed. */
static bool keeps_its_history(Deferred *deferred, const int *array_of, Val result) {
  if (!is_tracked(result)) return false;
  Walk walk = {.tracked_only = true};
  walk_from(result.scope, &walk, result.t->node);
  bool reaches_variable = false, is_freed = false;
  for (size_t v = 0; v < walk.visits.count; v++) {
    const Node *node = walk.visits.items[v].node;
    int array = node->op == &op_variable ? array_of[node->position] : NOT_FOUND;
    reaches_variable |= array != NOT_FOUND && deferred->uses.items[array].receiver != DROPS;
    is_freed |= pointer_map_get(&deferred->freed, node) != NOT_FOUND;
  }
  walk_close(&walk);
  return reaches_variable && !is_freed;
}

void settle_deferred(Scope *s, Deferred *deferred, const Val *arrays, const Val *stand_ins, int count,
                     const Val *results, int num_results) {
  for (int i = 0; i < count && deferred->actions.count > 0 && !s->failed; i++)
    (void)VECTOR_PUSH(s, &deferred->uses, (ArrayUse){receiver_of(arrays[i]), -1});
  const int *array_of = deferred->actions.count > 0 ? trace_reads(s, deferred, stand_ins, count) : NULL;
  for (int i = 0; array_of && i < num_results; i++) {
    int array = array_of[results[i].t->node->position];
    if (array != NOT_FOUND) deferred->uses.items[array].last_read = INT64_MAX;
    if (deferred->has_backward && keeps_its_history(deferred, array_of, results[i]))
      deferred->obstacle = "it calls backward and also returns a recorded array; detach that array";
  }
  for (size_t a = 0; array_of && a < deferred->actions.count; a++) {
    const Action *action = &deferred->actions.items[a];
    for (size_t i = 0; i < action->inputs.count; i++) {
      ActionInput *input = &action->inputs.items[i];
      if (input->leaf != NOT_FOUND && (input->array = array_of[input->leaf]) == NOT_FOUND)
        deferred->obstacle = "its backward pass reaches a variable that no handle stands for";
    }
  }
  end_capture(deferred);
}

bool deferred_is_stale(Scope *s, const Deferred *deferred) {
  for (size_t a = 0; a < deferred->actions.count; a++)
    if (deferred->actions.items[a].handle && !handle_find(s, deferred->actions.items[a].handle)) return true;
  return false;
}

bool deferred_fits(const Deferred *deferred, const Val *arrays) {
  for (size_t i = 0; deferred->has_backward && i < deferred->uses.count; i++)
    if (receiver_of(arrays[i]) != deferred->uses.items[i].receiver) return false;
  return true;
}

static bool is_read_too_early(Scope *s, const Deferred *deferred, const Action *action, const Val *arrays) {
  Val *read_later = SCRATCH(s, Val, deferred->uses.count);
  int num_read = 0, num_written = 0;
  for (size_t i = 0; read_later && i < deferred->uses.count; i++)
    if (deferred->uses.items[i].last_read >= action->position) read_later[num_read++] = arrays[i];
  const Val *written = num_read > 0 ? action->kind->list_writes(s, action, arrays, &num_written) : NULL;
  const bool *shared = written && !s->failed ? find_overlaps(s, read_later, num_read, written, num_written) : NULL;
  return shared && memchr(shared, true, (size_t)num_read);
}

const char *deferred_obstacle(Scope *s, const Deferred *deferred, const Val *arrays) {
  for (size_t a = 0; !deferred->obstacle && a < deferred->actions.count; a++)
    if (is_read_too_early(s, deferred, &deferred->actions.items[a], arrays))
      return "it uses a weight after a step has moved it, or a gradient buffer after zero_grad or an adding backward "
             "pass; end the function there";
  return deferred->obstacle;
}

void take_deferred(Scope *s, const Deferred *deferred, const Val *arrays, const Val *outputs) {
  Mode outer = s->mode;
  s->mode.recording = false;
  for (size_t a = 0; a < deferred->actions.count && !s->failed; a++) {
    const Action *action = &deferred->actions.items[a];
    size_t mark = scope_mark(s);
    Val *values = ZEROED_SCRATCH(s, Val, action->inputs.count);
    for (size_t i = 0; values && i < action->inputs.count; i++)
      if (action->inputs.items[i].output != NOT_FOUND) values[i] = outputs[action->inputs.items[i].output];
    if (values) action->kind->take(s, action, arrays, values);
    scope_unwind(s, mark);
  }
  s->mode = outer;
}
