#include "dispatch/trace.h"

#include "dispatch/capture_guard.h"
#include "dispatch/intrinsics.h"

enum { MAX_TRACED_NODES = 1 << 26 };

static void trace_destroy(void *self) {
  Trace *trace = self;
  for (size_t i = 0; i < trace->captured.count; i++) {
    object_release(trace->captured.items[i].outside);
    object_release(trace->captured.items[i].stand_in);
  }
  for (size_t i = 0; i < trace->overwritten.count; i++) {
    object_release(trace->overwritten.items[i].target);
    object_release(trace->overwritten.items[i].value);
  }
  for (size_t i = 0; i < trace->nodes.count; i++) object_release(trace->nodes.items[i]);
  VECTOR_FREE(&trace->nodes);
  VECTOR_FREE(&trace->effects);
  VECTOR_FREE(&trace->captured);
  VECTOR_FREE(&trace->overwritten);
  pointer_map_free(&trace->overwritten_at);
  pointer_map_free(&trace->captured_at);
  pointer_map_free(&trace->variables);
  mem_free(trace, sizeof *trace);
}

static const ObjectType trace_type = {"a trace", trace_destroy};

Mode start_trace(Scope *s) {
  Mode outer = s->mode;
  s->mode.trace = scope_new_object(s, &trace_type, sizeof(Trace));
  return outer;
}

Val trace_input(Scope *s, const Shape *shape, DType dtype, bool wants_gradient) {
  return new_leaf(new_placeholder(s, shape, dtype), wants_gradient, NULL);
}

static size_t expansion_bytes(int count) { return sizeof(Expansion) + (size_t)count * sizeof(Tensor *); }

static void expansion_destroy(void *self) {
  Expansion *expansion = self;
  for (int i = 0; i < expansion->count; i++) object_release(expansion->results[i]);
  mem_free(expansion, expansion_bytes(expansion->count));
}

static const ObjectType expansion_type = {"a body's results", expansion_destroy};

Expansion *new_expansion(Scope *s, const Val *results, int count) {
  Expansion *expansion = scope_new_object(s, &expansion_type, expansion_bytes(count));
  if (!expansion) return NULL;
  expansion->count = count;
  for (int i = 0; i < count; i++) expansion->results[i] = object_retain(results[i].t);
  return expansion;
}

static bool made_by_enclosing_trace(const Trace *trace, const Node *node) {
  while ((trace = trace->outer))
    if (trace_made(trace, node)) return true;
  return false;
}

static bool check_outside_array(Val x) {
  const Node *node = x.t->node;
  if (!node || !node->traced) return data_of(x) || is_sparse(x) || require_value(x, "input");
  return REQUIRE(x.scope, made_by_enclosing_trace(current_trace(x.scope), node),
                 "input: expected an array of this capture, got one that another capture made");
}

const void *array_identity(Val x) {
  if (!x.t->node || !data_of(x)) return x.t;
  uintptr_t key = mix_bits((uintptr_t)place_in_graph(x)) ^ (uintptr_t)data_of(x);
  return (const void *)(key | 1); /* NOLINT(performance-no-int-to-ptr): a key, never read through */
}

static Val known_stand_in(Val x) {
  const Trace *trace = current_trace(x.scope);
  int64_t known = pointer_map_get(&trace->captured_at, array_identity(x));
  return known == NOT_FOUND ? NO_VAL : hold(x.scope, trace->captured.items[known].stand_in);
}

Val trace_share_stand_in(Val x, Val stand_in) {
  Scope *s = x.scope;
  Trace *trace = current_trace(s);
  Val known = known_stand_in(x);
  if (present(known)) return known;
  if (s->failed || !VECTOR_RESERVE(s, &trace->captured, 1) ||
      !pointer_map_put(s, &trace->captured_at, array_identity(x), (int64_t)trace->captured.count))
    return poison(s);
  trace->captured.items[trace->captured.count++] =
      (Captured){object_retain(x.t), object_retain(stand_in.t), give_to_capture(x)};
  return stand_in;
}

static Val stand_in_for(Val x) {
  Val known = known_stand_in(x);
  if (present(known)) return known;
  if (!check_outside_array(x)) return poison(x.scope);
  return trace_share_stand_in(x, trace_input(x.scope, shape_of(x), dtype_of(x), is_tracked(x)));
}

bool trace_owns(Val x) {
  const Trace *trace = current_trace(x.scope);
  int64_t known = pointer_map_get(&trace->captured_at, array_identity(x));
  return known == NOT_FOUND ? is_private_to_capture(x) : trace->captured.items[known].is_own;
}

static const Assignment *find_overwritten(const Trace *trace, const Tensor *x) {
  int64_t at = pointer_map_get(&trace->overwritten_at, x);
  return at == NOT_FOUND ? NULL : &trace->overwritten.items[at];
}

Val trace_adopt(Val x) {
  Scope *s = x.scope;
  const Trace *trace = current_trace(s);
  if (!trace || s->failed) return x;
  if (!trace_made(trace, x.t->node)) x = stand_in_for(x);
  const Assignment *entry = find_overwritten(trace, x.t);
  return entry ? hold(s, find_overwritten(trace, entry->target)->value) : x;
}

Val trace_assignment_target(Val adopted) {
  const Assignment *entry = find_overwritten(current_trace(adopted.scope), adopted.t);
  return entry ? hold(adopted.scope, entry->target) : adopted;
}

static void note_assignment(Val target, Val assigned) {
  Scope *s = target.scope;
  Trace *trace = current_trace(s);
  Val value = Overwritten(target, assigned);
  int64_t at = (int64_t)trace->overwritten.count;
  if (s->failed || !VECTOR_PUSH(s, &trace->overwritten, (Assignment){object_retain(target.t), object_retain(value.t)}))
    return;
  if (pointer_map_put(s, &trace->overwritten_at, target.t, at)) pointer_map_put(s, &trace->overwritten_at, value.t, at);
}

void trace_note_node(const Call *c, Node *node) {
  Scope *s = c->scope;
  Trace *trace = current_trace(s);
  node->position = (uint32_t)trace->nodes.count;
  if (!REQUIRE(s, trace->nodes.count < MAX_TRACED_NODES, "expected a graph of at most %d operators, got more",
               MAX_TRACED_NODES) ||
      !VECTOR_PUSH(s, &trace->nodes, object_retain(node)))
    return;
  if (c->op->view) node->slots[0].producer->has_view = true;
  if (c->op == &op_assign && VECTOR_PUSH(s, &trace->effects, node)) note_assignment(c->in[0], c->in[1]);
}
