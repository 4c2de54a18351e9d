#include "dispatch/node.h"

#include "base/memory.h"
#include "dispatch/trace.h"

const Op op_variable = {.name = "null", .doc = "A leaf of a graph."};

static void release_contents(Node *node) {
  for (uint32_t i = 0; i < node->num_in + node->num_out; i++) {
    Slot *slot = &node->slots[i];
    object_release(slot->producer);
    if (slot->saved) saved_view_release(slot->saved);
    slot->producer = NULL;
    slot->saved = NULL;
  }
  object_release(node->state);
  node->state = NULL;
}

static void node_destroy(void *self) {
  Node *node = self;
  if (!node_is_consumed(node)) release_contents(node);
  object_release(attrs_graphs(node->op->attrs, node_attrs(node)));
  mem_free(node, node->bytes);
}

static const ObjectType node_type = {"a graph node", node_destroy};

/* Sizes are stored from the node's end backwards, so finding them needs no offset past the attributes. */
static int64_t *dims_of(const Node *node, const Slot *slot) {
  return (int64_t *)((char *)node + node->bytes) - slot->dims_at;
}

static const Tensor *operand(const Call *c, int slot) {
  return slot < c->num_in ? c->in[slot].t : c->out[slot - c->num_in].t;
}

/* A slot shaped like the one before shares its sizes, which keeps an elementwise node small. */
static bool repeats_shape(const Call *c, int slot) {
  return slot > 0 && shape_equal(&operand(c, slot)->shape, &operand(c, slot - 1)->shape);
}

static uint32_t serial_of(Tensor *constant) {
  static _Atomic uint32_t last_serial;
  uint32_t serial = atomic_load_explicit(&constant->serial, memory_order_relaxed);
  if (!serial) {
    serial = atomic_fetch_add_explicit(&last_serial, 1, memory_order_relaxed) + 1;
    atomic_store_explicit(&constant->serial, serial, memory_order_relaxed);
  }
  return serial;
}

static _Atomic uint64_t nodes_made;

uint64_t next_birth(void) { return atomic_load_explicit(&nodes_made, memory_order_relaxed); }

static Node *new_node(const Call *c, bool tracked, void *state) {
  Scope *s = c->scope;
  int slots = c->num_in + c->num_out;
  size_t bytes = sizeof(Node) + (size_t)slots * sizeof(Slot) + attrs_copy_bytes(c->op->attrs, c->attrs);
  for (int i = 0; i < slots; i++)
    if (!repeats_shape(c, i)) bytes += (size_t)operand(c, i)->shape.ndim * sizeof(int64_t);
  Node *node = bytes <= UINT32_MAX ? mem_alloc(bytes) : NULL;
  if (!node) {
    fail_out_of_memory(s, bytes);
    return NULL;
  }
  *node = (Node){.op = c->op,
                 .state = object_retain(state),
                 .bytes = (uint32_t)bytes,
                 .num_in = (uint32_t)c->num_in,
                 .num_out = (uint32_t)c->num_out,
                 .birth = atomic_fetch_add_explicit(&nodes_made, 1, memory_order_relaxed),
                 .tracked = tracked,
                 .traced = s->mode.trace != NULL,
                 .training = s->mode.training};
  object_init(&node->object, &node_type);
  attrs_copy(c->op->attrs, node->slots + slots, c->attrs);
  object_retain(attrs_graphs(c->op->attrs, c->attrs));
  uint32_t dims_at = 0;
  for (int i = 0; i < slots; i++) {
    const Tensor *t = operand(c, i);
    bool repeats = repeats_shape(c, i);
    if (!repeats) dims_at += (uint32_t)t->shape.ndim;
    node->slots[i] =
        (Slot){.dims_at = dims_at, .ndim = (uint32_t)t->shape.ndim, .dtype = t->dtype, .is_literal = t->is_literal};
    int64_t *dims = dims_of(node, &node->slots[i]);
    for (int axis = 0; !repeats && axis < t->shape.ndim; axis++) dims[axis] = t->shape.dim[axis];
  }
  return node;
}

bool node_save(Node *node, uint32_t slot, Val value) {
  if (!node->slots[slot].saved && data_of(value) && !value.scope->failed)
    node->slots[slot].saved = storage_save(value.scope, value.t->storage, data_of(value), bytes_of(value));
  return !value.scope->failed;
}

Node *record_node(const Call *c, Saves saves, bool tracked, void *state) {
  Node *node = c->scope->failed ? NULL : new_node(c, tracked, state);
  if (!node) return NULL;
  for (int i = 0; i < c->num_in; i++) {
    Val x = c->in[i];
    Slot *slot = &node->slots[i];
    if (node->traced || is_tracked(x)) slot->producer = object_retain(x.t->node);
    slot->output = slot->producer ? (uint32_t)x.t->output : serial_of(x.t);
    /* A literal is kept so that the tape can be turned into a Symbol that needs no argument for it. */
    if (has_position(saves.inputs, i) || x.t->is_literal) node_save(node, (uint32_t)i, x);
  }
  for (int i = 0; i < c->num_out; i++) {
    c->out[i].t->node = i == 0 ? node : object_retain(node);
    c->out[i].t->output = i;
    if (has_position(saves.outputs, i)) node_save(node, (uint32_t)(c->num_in + i), c->out[i]);
  }
  if (c->num_out == 0 && !scope_own(c->scope, node)) return NULL;
  if (node->traced) trace_note_node(c, node);
  return c->scope->failed ? NULL : node;
}

Val new_leaf(Val x, bool tracked, void *state) {
  Val leaf = alias_of(x);
  Call call = {.scope = x.scope, .op = &op_variable, .out = &leaf, .num_out = 1};
  return record_node(&call, (Saves){0}, tracked, state) ? leaf : poison(x.scope);
}

Shape slot_shape(const Node *node, uint32_t slot) {
  Shape shape = {.ndim = node->slots[slot].ndim};
  const int64_t *dims = dims_of(node, &node->slots[slot]);
  for (int axis = 0; axis < shape.ndim; axis++) shape.dim[axis] = dims[axis];
  return shape;
}

Val slot_value(Scope *s, Node *node, uint32_t slot, bool linked) {
  const Slot *from = &node->slots[slot];
  Shape shape = slot_shape(node, slot);
  char *data = NULL;
  Storage *storage = from->saved ? saved_view_locate(from->saved, &data) : NULL;
  Val value = new_view(s, storage, data, &shape, (DType)from->dtype);
  if (s->failed || !linked) return value;
  bool is_input = slot < node->num_in;
  value.t->node = object_retain(is_input ? from->producer : node);
  value.t->is_literal = from->is_literal;
  if (value.t->node)
    value.t->output = (int)(is_input ? from->output : slot - node->num_in);
  else
    atomic_store_explicit(&value.t->serial, from->output, memory_order_relaxed);
  return value;
}

bool node_claim(Node *node) {
  unsigned claims = atomic_load_explicit(&node->claims, memory_order_relaxed);
  do {
    if (claims & NODE_CONSUMED) return false;
  } while (!atomic_compare_exchange_weak(&node->claims, &claims, claims + 1));
  return true;
}

void node_unclaim(Node *node, bool consume) {
  unsigned claims = atomic_load_explicit(&node->claims, memory_order_relaxed), left;
  do {
    left = (claims - 1) | (consume ? NODE_CONSUMED : 0);
  } while (!atomic_compare_exchange_weak(&node->claims, &claims, left));
  if (left == NODE_CONSUMED) release_contents(node);
}
