/* Capturing what a client's code computes: a trace that stays open between its calls. */
#pragma once

#include "dispatch/trace.h"
#include "symbol/graph.h"

/* Starts a trace, which the scope owns, guards arrays as dispatch/capture_guard.h says, and sets a stand-in for each
 * argument. NULL on failure.
 */
Trace *begin_capture(Scope *s, const Val *arguments, int count, Val *stand_ins);

/* The lists have an entry per input of the Symbol, and are scratch. */
typedef struct {
  Symbol *symbol;
  int num_inputs;
  int *arguments;   /* which argument it is, or NOT_FOUND */
  Val *closed_over; /* the outside array that it is, or absent */
} CapturedGraph;

/* The graph that gives `outputs` in the scope's trace, which began with that many arguments. */
CapturedGraph captured_graph(Scope *s, int num_arguments, const Val *outputs, int num_outputs);

/* Whether `x`, in a trace, is a result that no other array shares elements with; writing to it is then just giving its
 * name to another result. Fails otherwise. */
bool check_replaceable(Val x);
