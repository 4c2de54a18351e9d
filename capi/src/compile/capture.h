/* Capturing what some code computes, as a graph. A client's capture stays open between its calls.
 *
 * Captures nest. An inner one may use the traced arrays of those around it, and lists them as closed over, as it does
 * real arrays. Whoever runs the inner graph passes those in, in the mode that the inner capture began in. */
#pragma once

#include "autograd/segment.h"
#include "dispatch/trace.h"
#include "symbol/graph.h"

enum { MAX_NESTED_CAPTURES = 32 };

/* Starts a trace, which the scope owns, guards arrays as dispatch/capture_guard.h says, and sets a stand-in for each
 * argument. Only the arguments' shapes and dtypes are read, so placeholders will do. On failure it returns NULL, and
 * no capture has begun. */
Trace *begin_capture(Scope *s, const Val *arguments, int count, Val *stand_ins);

/* Puts back the trace and the guard that `mode` had before its innermost capture began. */
void leave_capture(Mode *mode);

/* The lists have an entry per input of the graph, and are scratch. All members are 0 on failure. */
typedef struct {
  Symbol *symbol;
  SymbolGraph *graph; /* its snapshot */
  int num_inputs;
  int *arguments;   /* which argument it is, or NOT_FOUND. An argument that nothing uses is not an input. */
  Val *closed_over; /* the outside array that it is, or absent. The capture's trace keeps it alive. */
} CapturedGraph;

/* The graph that gives `outputs` in the scope's capture, which stays open. */
CapturedGraph captured_graph(Scope *s, const Val *outputs, int num_outputs);

/* A whole capture: runs the segment on stand-ins for `arguments`. The graph's heads are its outputs. Unless `outputs`
 * is NULL, it gets them as scratch, for their shapes and dtypes. The scope's mode decides whether gradients can flow
 * through the graph (`recording`) and how Dropout behaves in it (`training`). */
CapturedGraph capture_segment(Scope *s, Segment *segment, const Val *arguments, int count, const Val **outputs);

/* What to run the graph on, as scratch: for each of its inputs, one of `arguments` or the array that it closed over. */
Val *captured_inputs(Scope *s, const CapturedGraph *captured, const Val *arguments);

/* Whether one of the arrays was computed from a variable. `variables` holds the place_in_graph() of each, and `oldest`
 * is their lowest Node.birth. A capture that takes both knows nothing of the path between them. */
bool any_derives_from(Scope *s, const Val *arrays, int count, const PointerMap *variables, uint64_t oldest);

/* Fails if the scope's capture has asked for a gradient that would lack such a path. `arguments` are the arrays that
 * its stand-ins are made from. */
bool check_gradients_are_whole(Scope *s, const Val *arguments);

/* Whether `x`, in a trace, is a result that no other array shares elements with; writing to it is then just giving its
 * name to another result. Fails otherwise. */
bool check_replaceable(Val x);

/* As require_array(), but inside a capture a stand-in, which has no values, will do. */
static inline void require_array_or_stand_in(Val x, const char *argument) {
  if (!x.scope->mode.trace || is_unset(x)) require_array(x, argument);
}
