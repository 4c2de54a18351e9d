#include "compile/jit_capture.h"

#include "compile/capture.h"
#include "tensor/overlap.h"

static void capture_destroy(void *self) {
  JitCapture *capture = self;
  for (size_t i = 0; i < capture->arguments.count; i++) object_release(capture->arguments.items[i]);
  for (size_t i = 0; i < capture->roles.count; i++) object_release(capture->roles.items[i].initial);
  closure_free(&capture->closure);
  deferred_free(&capture->deferred);
  VECTOR_FREE(&capture->arguments);
  VECTOR_FREE(&capture->roles);
  VECTOR_FREE(&capture->inputs);
  object_release(capture->op);
  mem_free(capture, sizeof *capture);
}

static const ObjectType capture_type = {"a capture", capture_destroy};

static int array_count(const JitCapture *capture) {
  return (int)(capture->arguments.count + capture->closure.arrays.count);
}

/* Per array, the first position that holds the same one; as scratch. */
static int *first_positions(Scope *s, const Val *arrays, int count) {
  enum { FEW = 16 }; /* for so few, comparing all pairs costs less than a map */
  PointerMap seen = {0};
  int *first = SCRATCH(s, int, count);
  const void **identities = SCRATCH(s, const void *, count);
  for (int i = 0; i < count && !s->failed; i++) {
    identities[i] = array_identity(arrays[i]);
    first[i] = count > FEW ? (int)pointer_map_get(&seen, identities[i]) : 0;
    while (count <= FEW && identities[first[i]] != identities[i]) first[i]++;
    if (first[i] == NOT_FOUND) pointer_map_put(s, &seen, identities[i], first[i] = i);
  }
  pointer_map_free(&seen);
  return s->failed ? NULL : first;
}

/* ---- Capturing ---- */

/* An array has one stand-in, however often it is given or closed over, so a gradient counts all its uses. */
static const Val *run_on_stand_ins(Scope *s, JitCapture *capture, Segment *function, const Val *arguments,
                                   Val *stand_ins, int *num_results) {
  int count = (int)capture->arguments.count;
  for (int i = 0; i < count; i++) stand_ins[i] = trace_share_stand_in(arguments[i], stand_ins[i]);
  watch_handles(&capture->closure);
  Deferred *outer = start_deferring(s, &capture->deferred);
  const Val *results = s->failed ? NULL : function->run(function, s, stand_ins, count, num_results);
  stop_deferring(outer);
  watch_handles(NULL);
  return results;
}

static void place_inputs(Scope *s, JitCapture *capture, const CapturedGraph *graph) {
  for (int i = 0; i < graph->num_inputs && !s->failed; i++) {
    int position = graph->arguments[i];
    if (position == NOT_FOUND)
      position = (int)capture->arguments.count + closure_position(&capture->closure, graph->closed_over[i]);
    (void)VECTOR_PUSH(s, &capture->inputs, position);
  }
}

/* The leaves of the trace that an assignment reaches, perhaps through views; by their Node.position, as scratch. */
static const bool *find_overwritten_leaves(Scope *s, const Trace *trace) {
  bool *is_overwritten = ZEROED_SCRATCH(s, bool, trace->nodes.count);
  for (size_t i = 0; is_overwritten && i < trace->effects.count; i++) {
    const Node *target = trace->effects.items[i]->slots[0].producer;
    while (target->op->view) target = target->slots[0].producer;
    is_overwritten[target->position] = true;
  }
  return is_overwritten;
}

static bool is_asked_about(const Trace *trace, Val x) {
  return present(x) && x.t->node && pointer_map_get(&trace->variables, place_in_graph(x)) != NOT_FOUND;
}

/* Returns the stand-in of each of the call's arrays, as scratch; absent for one that no operator was given. */
static const Val *assign_roles(Scope *s, JitCapture *capture, const Val *arguments, const Val *results,
                               int num_results) {
  const Trace *trace = current_trace(s);
  int count = array_count(capture), num_arguments = (int)capture->arguments.count;
  Val *arrays = SCRATCH(s, Val, count), *stand_ins = SCRATCH(s, Val, count);
  for (int i = 0; i < count && !s->failed; i++)
    arrays[i] = i < num_arguments ? arguments[i] : (Val){s, capture->closure.arrays.items[i - num_arguments].tensor};
  const int *first = first_positions(s, arrays, count);
  const bool *is_overwritten = find_overwritten_leaves(s, trace);
  for (int i = 0; i < count && !s->failed; i++) {
    int64_t known = pointer_map_get(&trace->captured_at, array_identity(arrays[i]));
    stand_ins[i] = known == NOT_FOUND ? NO_VAL : (Val){s, trace->captured.items[known].stand_in};
    Role role = {first[i], .is_variable = is_asked_about(trace, arrays[i]) || is_asked_about(trace, stand_ins[i]),
                 .is_state = known != NOT_FOUND && is_overwritten[stand_ins[i].t->node->position]};
    capture->has_variables |= role.is_variable;
    capture->has_states |= role.is_state;
    (void)VECTOR_PUSH(s, &capture->roles, role);
  }
  settle_deferred(s, &capture->deferred, arrays, stand_ins, count, results, num_results);
  return stand_ins;
}

static Skeleton *skeleton_of_trace(Scope *s, const JitCapture *capture, const Val *stand_ins, const Val *out,
                                   int num_out) {
  int num_in = (int)capture->inputs.count;
  Val *in = SCRATCH(s, Val, num_in);
  if (!in) return NULL;
  for (int i = 0; i < num_in; i++) in[i] = stand_ins[capture->inputs.items[i]];
  Walk walk = {.tracked_only = true};
  for (int i = 0; i < num_out; i++)
    if (is_tracked(out[i])) walk_from(s, &walk, out[i].t->node);
  Skeleton *skeleton = new_skeleton(s, &walk, in, num_in, out, num_out);
  walk_close(&walk);
  return skeleton;
}

static void trace_function(Scope *s, JitCapture *capture, Segment *function, const Val *arguments, Val *stand_ins) {
  int num_results = 0;
  const Val *results = run_on_stand_ins(s, capture, function, arguments, stand_ins, &num_results);
  results = outputs_with_deferred(s, &capture->deferred, results, num_results);
  int num_out = num_results + capture->deferred.num_outputs;
  CapturedGraph graph = captured_graph(s, results, num_out);
  Val *out = SCRATCH(s, Val, num_out);
  if (s->failed) return;
  for (int i = 0; i < num_out; i++) {
    out[i] = trace_adopt(results[i]);
    capture->records |= is_tracked(out[i]) && out[i].t->node->op != &op_variable && !current_trace(s)->frees_graph;
  }
  place_inputs(s, capture, &graph);
  Skeleton *skeleton =
      skeleton_of_trace(s, capture, assign_roles(s, capture, arguments, out, num_results), out, num_out);
  capture->op = object_retain(new_cached_op(s, graph.symbol));
  if (s->failed) return;
  capture->op->skeleton = object_retain(skeleton);
  capture->op->skips_overlap_check = true;
}

/* An array that the function makes and then changes may be made on every run, or only on the first and kept, as in
 * `if self.mean is None: self.mean = ...`. If its handle lives on, only a second run can tell which. */
static void prepare_own_states(Scope *s, JitCapture *capture, bool is_second_try) {
  for (size_t i = 0; i < capture->closure.arrays.count && !s->failed; i++) {
    OutsideArray *array = &capture->closure.arrays.items[i];
    Role *role = &capture->roles.items[capture->arguments.count + i];
    if (!array->is_own) continue;
    capture->is_provisional |= array->is_kept && (role->is_state || !array->handle) && !is_second_try;
    if (!role->is_state) continue;
    role->initial = object_retain(converted_copy((Val){s, array->tensor}, array->tensor->dtype).t);
    array->handle = NULL;
  }
}

/* A capture outlives the checkpoint that may be repeating it now, so it must hold the updates of auxiliary states. */
JitCapture *new_jit_capture(Scope *s, Segment *function, const Val *arguments, int count, bool is_second_try) {
  JitCapture *capture = scope_new_object(s, &capture_type, sizeof(JitCapture));
  size_t mark = scope_mark(s);
  Mode outer = s->mode;
  for (int i = 0; i < count && !s->failed; i++) {
    s->mode.device = arguments[i].t->device;
    Val layout = new_placeholder(s, shape_of(arguments[i]), dtype_of(arguments[i]));
    (void)VECTOR_PUSH(s, &capture->arguments, object_retain(layout.t));
  }
  Val *stand_ins = SCRATCH(s, Val, count);
  s->mode.replaying = false;
  if (begin_capture(s, arguments, count, stand_ins)) trace_function(s, capture, function, arguments, stand_ins);
  s->mode = outer;
  if (s->failed) return NULL;
  capture->mode = capture_mode(s);
  closure_settle(s, &capture->closure);
  scope_unwind(s, mark);
  capture->is_provisional = closure_lost_an_array(&capture->closure);
  prepare_own_states(s, capture, is_second_try);
  return s->failed ? NULL : capture;
}

/* ---- Calling ---- */

int first_misfit(const JitCapture *capture, const Val *arguments) {
  for (size_t i = 0; i < capture->arguments.count; i++) {
    const Tensor *then = capture->arguments.items[i], *now = arguments[i].t;
    if (!shape_equal(&then->shape, &now->shape) || then->dtype != now->dtype || then->device.type != now->device.type ||
        then->device.id != now->device.id)
      return (int)i;
  }
  return NOT_FOUND;
}

Val *arrays_of_call(Scope *s, const JitCapture *capture, const Val *arguments, ClosureState *state) {
  int count = array_count(capture);
  Val *arrays = SCRATCH(s, Val, count);
  *state = arrays ? find_outside_arrays(s, &capture->closure, arrays + capture->arguments.count) : CLOSURE_DIFFERS;
  if (deferred_is_stale(s, &capture->deferred)) *state = CLOSURE_IS_STALE;
  if (*state != CLOSURE_FITS) return NULL;
  for (size_t i = 0; i < capture->arguments.count; i++) arrays[i] = arguments[i];
  const int *first = first_positions(s, arrays, count);
  for (int i = 0; i < count; i++)
    if (!first || first[i] != capture->roles.items[i].first_seen_at) *state = CLOSURE_DIFFERS;
  if (!deferred_fits(&capture->deferred, arrays)) *state = CLOSURE_DIFFERS;
  return *state == CLOSURE_FITS ? arrays : NULL;
}

/* Whether the function asks for the gradient of one array while another was computed from it, as in f(x, x * x). That
 * gradient has a part which runs through the history of the second array, outside the capture. */
static bool derives_from_a_variable(Scope *s, const JitCapture *capture, const Val *arrays) {
  const Role *roles = capture->roles.items;
  PointerMap variables = {0};
  uint64_t oldest = UINT64_MAX;
  for (int i = 0; i < array_count(capture); i++) {
    if (!roles[i].is_variable || !is_tracked(arrays[i])) continue;
    pointer_map_put(s, &variables, place_in_graph(arrays[i]), roles[i].first_seen_at);
    oldest = MIN(oldest, arrays[i].t->node->birth);
  }
  bool derives = false;
  for (int i = 0; i < array_count(capture) && variables.count > 0; i++) {
    if (!is_tracked(arrays[i])) continue;
    int64_t twin = pointer_map_get(&variables, place_in_graph(arrays[i]));
    derives |= twin != NOT_FOUND && twin != roles[i].first_seen_at;
  }
  derives = derives || any_derives_from(s, arrays, array_count(capture), &variables, oldest);
  pointer_map_free(&variables);
  return derives;
}

/* The first call updates the very states that the function made, which its caller may have kept. */
Val *graph_inputs(Scope *s, const JitCapture *capture, const Val *arrays, bool is_first_call) {
  Val *in = SCRATCH(s, Val, capture->inputs.count);
  bool *is_state = capture->has_states ? SCRATCH(s, bool, capture->inputs.count) : NULL;
  if (s->failed || (capture->has_variables && derives_from_a_variable(s, capture, arrays))) return NULL;
  for (size_t i = 0; i < capture->inputs.count; i++) {
    const Role *role = &capture->roles.items[capture->inputs.items[i]];
    in[i] = role->initial && !is_first_call ? converted_copy((Val){s, role->initial}, role->initial->dtype)
                                            : arrays[capture->inputs.items[i]];
    if (is_state) is_state[i] = role->is_state;
  }
  return (is_state && any_overlap_with(s, in, is_state, (int)capture->inputs.count)) || s->failed ? NULL : in;
}
