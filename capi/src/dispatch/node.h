/* Nodes of a tape or a trace.
 *
 * A node holds its producers and the values that its rule needs, never a Tensor. Tensors point to nodes and nodes to
 * older nodes, so there is no cycle. */
#pragma once

#include "dispatch/op.h"

/* One input or output of a node. */
typedef struct {
  struct Node *producer; /* of an input; NULL for a constant, and for outputs */
  SavedView *saved;
  /* Of an input: which of the producer's outputs, or a constant's Tensor.serial. Of an output: see is_tracked(). */
  uint32_t output;
  uint32_t dims_at : 22, ndim : 4, dtype : 4, is_literal : 1;
} Slot;

typedef struct Node {
  Object object;
  const Op *op;
  Object *state;  /* a variable's record, a custom function's callbacks... */
  uint64_t birth; /* higher than that of every node made before it, and so than its producers' */
  atomic_uint claims;
  uint32_t bytes, num_in, num_out;
  uint32_t position; /* in Trace.nodes, if it is traced */
  bool tracked : 1;  /* gradients flow through it. Every node of a tape is tracked. */
  bool traced : 1;
  bool training : 1;   /* the mode that forward ran in */
  bool is_summary : 1; /* see autograd/summary.h */
  bool has_view : 1;   /* in a trace: a later node may share its elements */
  bool is_bypassed;    /* a checkpoint's node took its place, so paths that led through it no longer do */
  Slot slots[];        /* the inputs, then the outputs; after them come the attributes and the sizes */
} Node;

/* Leaves: marked variables, and the inputs of a trace. */
extern const Op op_variable;

enum { NODE_CONSUMED = 1 << 30 };

static inline bool node_is_consumed(const Node *node) {
  return atomic_load_explicit(&((Node *)node)->claims, memory_order_relaxed) & NODE_CONSUMED;
}

/* Its address identifies one output of one node. */
static inline Slot *output_slot(Node *node, uint32_t output) { return &node->slots[node->num_in + output]; }
static inline Slot *place_in_graph(Val x) { return output_slot(x.t->node, (uint32_t)x.t->output); }

enum { OUTPUT_IS_STRANDED = 1 };

/* Whether a gradient could flow back from `x`. Once backward has consumed its node, an array is a constant. The
 * exception is an output of a summary node that the pass had no need of: it stays tracked, so that a later pass through
 * it is refused instead of losing a gradient in silence. */
static inline bool is_tracked(Val x) {
  const Node *node = x.t->node;
  return node && node->tracked && (!node_is_consumed(node) || place_in_graph(x)->output == OUTPUT_IS_STRANDED);
}

static inline bool any_tracked(const Val *values, int count) {
  for (int i = 0; i < count; i++)
    if (is_tracked(values[i])) return true;
  return false;
}

/* Nodes that exist already have a lower Node.birth than this, and later ones do not. */
uint64_t next_birth(void);

static inline const void *node_attrs(const Node *node) {
  return node->op->attrs ? node->slots + node->num_in + node->num_out : NULL;
}

/* Makes the node of a call and ties `c->out`, which nothing else has seen yet, to it. Retains `state`. Returns the
 * node, which the scope or the outputs keep alive, or NULL on failure. */
Node *record_node(const Call *c, Saves saves, bool tracked, void *state);

/* Saves one more of a new node's values. */
bool node_save(Node *node, uint32_t slot, Val value);

/* A tensor over the values of `x` that is the output of a new leaf. */
Val new_leaf(Val x, bool tracked, void *state);

Shape slot_shape(const Node *node, uint32_t slot);

/* The input or output in `slot`, with its value if that was saved, and with its history if `linked`. */
Val slot_value(Scope *s, Node *node, uint32_t slot, bool linked);

/* A node's producers, saved values and state may be read only under a claim, which fails if the node is consumed.
 * Consuming it lets go of them when the last claim ends, so sweeps may overlap, in threads or through callbacks. */
bool node_claim(Node *node);
void node_unclaim(Node *node, bool consume);
