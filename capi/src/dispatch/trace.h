/* A trace is the tape over tensors with no storage. While Mode.trace is set, every operator makes a node and computes
 * nothing; a node is `tracked` where an eager call would have been recorded, so backward() works on it unchanged. */
#pragma once

#include "base/index_map.h"
#include "base/vector.h"
#include "dispatch/node.h"

/* An outside array that the traced code used, real or from an enclosing trace, and the leaf that stands for it. */
typedef struct {
  Tensor *outside, *stand_in;
  bool is_own; /* the traced code made it */
} Captured;

/* After Assign(), operators that are given `target` read `value`. */
typedef struct {
  Tensor *target, *value;
} Assignment;

typedef struct Trace {
  Object object;
  VECTOR(Node *) nodes;   /* all of them, in the order they were made */
  VECTOR(Node *) effects; /* those that overwrite an input */
  VECTOR(Captured) captured;
  PointerMap captured_at; /* by array_identity() */
  VECTOR(Assignment) overwritten;
  PointerMap overwritten_at; /* a value's entry, and a target's latest one */
  /* The rest is set on a capture: see compile/capture.h. */
  ElementGuard guard;
  bool keeps_ties;          /* its graph will be replayed on a tape, where results must reach what they reach here */
  bool keeps_composites;    /* an operator with a body makes one node, as a graph that is only to be saved needs */
  int num_arguments, depth; /* the outermost capture has depth 1 */
  struct Trace *outer;      /* the trace that it began in, if any, which stays open for longer */
  const ElementGuard *outer_guard; /* the mode's guard at that time */
  /* What the backward passes in it and in inner ones did. */
  PointerMap variables; /* the place_in_graph() of each array, as it was given, whose gradient was asked for */
  bool frees_graph;     /* one of them, had it been run eagerly, would have consumed its graph */
} Trace;

/* The state of a traced node whose body is not recorded: what that body gave. */
typedef struct {
  Object object;
  int count;
  Tensor *results[];
} Expansion;

/* Owned by the scope; NULL on failure. */
Expansion *new_expansion(Scope *s, const Val *results, int count);

static inline Trace *current_trace(const Scope *s) { return (Trace *)s->mode.trace; }

/* Starts tracing; the scope owns the trace. Returns the mode to put back when done. */
Mode start_trace(Scope *s);

/* Has operators compute again, until the caller puts the mode back. A rule that repeats a forward pass does so even if
 * its sweep is being captured: in the capture, that pass would draw new random numbers each time that it ran. */
static inline void suspend_captures(Mode *mode) { mode->trace = NULL, mode->guard = NULL; }

/* A new input of the current trace. */
Val trace_input(Scope *s, const Shape *shape, DType dtype, bool wants_gradient);

/* Whether `node`, which may be NULL, is one of this very trace's. */
static inline bool trace_made(const Trace *trace, const Node *node) {
  return node && node->traced && node->position < trace->nodes.count && trace->nodes.items[node->position] == node;
}

/* `x` if the current trace made it; otherwise its stand-in, which wants a gradient if `x` is tracked. */
Val trace_adopt(Val x);

/* A key for maps, which two tensors share if they have the same elements in the same place of a tape. */
const void *array_identity(Val x);

/* Makes the input `stand_in` what trace_adopt() gives for `x`, unless `x` has one already. Returns the one that counts.
 */
Val trace_share_stand_in(Val x, Val stand_in);

/* Whether `x` is a real array that captured code made. */
bool trace_owns(Val x);

/* Lists the node that record_node() made for `c` in the current trace. */
void trace_note_node(const Call *c, Node *node);

/* Undoes what trace_adopt() does for an array that Assign() has written to: gives the array, not its latest value. */
Val trace_assignment_target(Val adopted);
