/* One capture of a jitted function, with all that decides whether it can stand in for another call. */
#pragma once

#include "autograd/segment.h"
#include "compile/cached_op.h"
#include "compile/closure.h"
#include "compile/deferred.h"

/* What the capture assumed about one of the arrays of a call: an argument, or after those an outside array. */
typedef struct {
  int first_seen_at; /* the first position that holds this very array */
  bool is_variable;  /* the function asks for a gradient with respect to it */
  bool is_state;     /* the graph overwrites it */
  Tensor *initial;   /* of a state that the function makes itself: the values that each call starts from */
} Role;

/* Once it is shared, nothing changes it. */
typedef struct {
  Object object;
  int64_t key, form;          /* the client's: see MXAGJitCall */
  unsigned mode;              /* from capture_mode() */
  VECTOR(Tensor *) arguments; /* placeholders */
  Closure closure;
  VECTOR(Role) roles;
  VECTOR(int) inputs; /* per input of the graph, a position among the call's arrays */
  CachedOp *op;
  Deferred deferred; /* what follows each run of the graph */
  bool has_variables, has_states;
  bool records; /* the function records results of its own accord, and leaves their graph in place */
  /* The function made or dropped state that outlives the call, so its second run may differ from its first. */
  bool is_provisional;
} JitCapture;

/* The flags of the scope's mode that a capture depends on. */
static inline unsigned capture_mode(const Scope *s) {
  return (unsigned)(s->mode.recording << 2 | s->mode.training << 1 | s->mode.numpy_shapes);
}

/* Runs the function on stand-ins. With `is_second_try`, state that it makes is known to be made anew on each run. Owned
 * by the scope; NULL on failure. */
JitCapture *new_jit_capture(Scope *s, Segment *function, const Val *arguments, int count, bool is_second_try);

/* The first argument whose shape, dtype or device is not the captured one, or NOT_FOUND. There are as many. */
int first_misfit(const JitCapture *capture, const Val *arguments);

/* The arguments and then the outside arrays, as scratch. NULL unless `*state` is CLOSURE_FITS, which also takes the
 * same arrays being repeated as in the capture. */
Val *arrays_of_call(Scope *s, const JitCapture *capture, const Val *arguments, ClosureState *state);

/* What to run the graph on, as scratch. NULL, with the scope sound, if the graph would not compute what the function
 * does, because it takes its inputs to be independent and these are not. */
Val *graph_inputs(Scope *s, const JitCapture *capture, const Val *arrays, bool is_first_call);
