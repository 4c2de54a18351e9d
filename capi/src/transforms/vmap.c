#include "transforms/vmap.h"

#include "base/text.h"
#include "compile/batch.h"
#include "compile/capture.h"
#include "compile/replay.h"
#include "ops/array/transpose.h"
#include "ops/primitive/batching.h"
#include "ops/primitive/broadcast.h"

struct Mapping {
  int64_t size;
  const Val *in;
  int *axes; /* per input: NO_AXIS, or one that is not negative */
  CapturedGraph captured;
  const Val *item_out;
};

static bool check_count(Scope *s, MappedAxes axes, const char *argument, int arrays) {
  return REQUIRE(s, axes.count <= 1 || axes.count == arrays,
                 "%s: expected one axis, or one for each of the %d arrays, got %d", argument, arrays, axes.count);
}

static const char *name_of(Scope *s, MappedAxes axes, const char *list, int position) {
  return axes.names && position < axes.count ? axes.names[position] : scope_print(s, "%s[%d]", list, position);
}

/* The axis of one array, whose rank counts the mapped axis. */
static int axis_of(Scope *s, MappedAxes axes, const char *argument, const char *list, int position, int ndim) {
  int axis = axes.count == 0 ? 0 : axes.axes[axes.count == 1 ? 0 : position];
  if (axis == NO_AXIS || (axis >= -ndim && axis < ndim)) return axis < 0 && axis != NO_AXIS ? axis + ndim : axis;
  const char *name = name_of(s, axes, list, position);
  if (name) fail_as(s, "ValueError", "%s: expected one of the %d axes of %s, got %d", argument, ndim, name, axis);
  return NO_AXIS;
}

static void fail_sizes(Scope *s, const Mapping *m, MappedAxes axes, int first, int other) {
  const char *first_name = name_of(s, axes, "inputs", first), *other_name = name_of(s, axes, "inputs", other);
  if (s->failed) return;
  fail_as(s, "ValueError", "%s: expected %lld items, as %s has, got %lld along axis %d of shape %s", other_name,
          (long long)m->size, first_name, (long long)dim_of(m->in[other], m->axes[other]), m->axes[other],
          shape_text(shape_of(m->in[other])).text);
}

static void find_items(Scope *s, Mapping *m, int num_in, MappedAxes axes, Val *items) {
  int first = NOT_FOUND;
  for (int i = 0; i < num_in && !s->failed; i++) {
    Val x = m->in[i];
    require_array_or_stand_in(x, "inputs");
    int axis = m->axes[i] = axis_of(s, axes, "in_axes", "inputs", i, ndim_of(x));
    items[i] = x;
    if (axis == NO_AXIS || s->failed) continue;
    if (first == NOT_FOUND) m->size = dim_of(x, axis), first = i;
    if (dim_of(x, axis) != m->size) fail_sizes(s, m, axes, first, i);
    Shape shape = *shape_of(x);
    shape_remove(&shape, axis);
    s->mode.device = x.t->device;
    items[i] = new_placeholder(s, &shape, dtype_of(x));
  }
  if (first == NOT_FOUND) fail_as(s, "ValueError", "in_axes: expected at least one array to map over, got none");
}

const Mapping *capture_for_one_item(Scope *s, Segment *function, const Val *in, int num_in, MappedAxes in_axes) {
  Mapping *m = SCRATCH(s, Mapping, 1);
  Val *items = SCRATCH(s, Val, num_in);
  int *axes = SCRATCH(s, int, num_in);
  if (!check_count(s, in_axes, "in_axes", num_in)) return NULL;
  *m = (Mapping){.in = in, .axes = axes};
  find_items(s, m, num_in, in_axes, items);
  Val *sources = SCRATCH(s, Val, num_in);
  Trace *trace = begin_capture(s, items, num_in, items);
  if (!trace) return NULL;
  trace->keeps_ties = s->mode.recording;
  /* The graph serves this call alone, so an item wants a gradient only if its array does. The function gets a shared
   * input itself, and so closes over it. */
  for (int i = 0; i < num_in; i++) {
    sources[i] = axes[i] == NO_AXIS ? items[i] : in[i];
    items[i].t->node->tracked = is_tracked(in[i]);
    if (axes[i] == NO_AXIS) items[i] = in[i];
  }
  int num_out;
  m->item_out = function->run(function, s, items, num_in, &num_out);
  m->captured = captured_graph(s, m->item_out, num_out);
  check_gradients_are_whole(s, sources);
  leave_capture(&s->mode);
  return s->failed ? NULL : m;
}

static int input_axis(const Mapping *m, int input) {
  int argument = m->captured.arguments[input];
  return argument == NOT_FOUND ? NO_AXIS : m->axes[argument];
}

/* A state such as BatchNorm's whose items had to be moved to the first axis was updated in a copy. */
static void write_states_back(const Mapping *m, const Val *in) {
  for (int i = 0; i < m->captured.num_inputs; i++)
    if (input_node(m->captured.graph, i)->is_auxiliary && input_axis(m, i) > 0)
      Assign(m->in[m->captured.arguments[i]], MoveAxis(in[i], 0, input_axis(m, i)));
}

static Val place_items(const Mapping *m, MappedAxes axes, int position, Val y, bool is_batched) {
  Scope *s = y.scope;
  const Shape *item = shape_of(m->item_out[position]);
  int axis = axis_of(s, axes, "out_axes", "outputs", position, item->ndim + 1);
  if (axis != NO_AXIS) {
    Shape shape = stacked_shape(s, m->size, item);
    return MoveAxis(BroadcastTo(y, &shape), 0, axis);
  }
  const char *name = is_batched ? name_of(s, axes, "outputs", position) : NULL;
  if (name) fail_as(s, "ValueError", "out_axes: expected an axis for %s, which differs between items, got none", name);
  return y;
}

Val *run_for_all_items(Scope *s, const Mapping *m, MappedAxes out_axes, int *num_out) {
  *num_out = 0;
  if (s->failed) return NULL;
  int num_in = m->captured.num_inputs, count = head_count(m->captured.graph);
  Val *in = captured_inputs(s, &m->captured, m->in), *out = SCRATCH(s, Val, count);
  bool *in_batched = SCRATCH(s, bool, num_in), *out_batched = SCRATCH(s, bool, count);
  if (!check_count(s, out_axes, "out_axes", count)) return NULL;
  for (int i = 0; i < num_in; i++)
    if ((in_batched[i] = input_axis(m, i) != NO_AXIS)) in[i] = MoveAxis(in[i], input_axis(m, i), 0);
  batch_graph(s, m->captured.graph, m->size, in, in_batched, out, out_batched);
  write_states_back(m, in);
  for (int k = 0; k < count; k++) out[k] = place_items(m, out_axes, k, out[k], out_batched[k]);
  if (!s->failed) *num_out = count;
  return out;
}
