/* What a jitted function does to things that outlive it: backward's writes to gradient buffers, an optimizer's step.
 *
 * These are not operators of the graph. The capture lists them as actions, and each call runs the graph and then takes
 * the actions in order, by the very code that a plain call runs. So a step reads its learning rate and its count when
 * it is taken, updates in place, and rounds as it does outside jit. The graph computes what they need, as further
 * outputs.
 *
 * That order is the function's own unless an operator reads an array after an action has written it, as in two steps
 * over the same weights. Such a call, and any other that the list cannot stand for, runs the plain function. */
#pragma once

#include "dispatch/trace.h"

typedef struct Action Action;

/* One value that an action takes. */
typedef struct {
  Tensor *value; /* traced, and held until the capture ends; NULL if it is absent */
  int output;    /* its place among the graph's further outputs, or NOT_FOUND if it is absent */
  int leaf;      /* for backward: the Node.position of the variable's stand-in; otherwise NOT_FOUND */
  int array;     /* the place of that variable among the call's arrays */
} ActionInput;

/* In both hooks, `arrays` are the call's: its arguments, then the outside arrays. */
typedef struct {
  /* The arrays that it would write, as scratch; some may be absent. */
  Val *(*list_writes)(Scope *s, const Action *action, const Val *arrays, int *count);
  /* `values` has one for each of the action's inputs. */
  void (*take)(Scope *s, const Action *action, const Val *arrays, const Val *values);
  bool clears_buffers; /* it overwrites gradient buffers */
} ActionKind;

struct Action {
  const ActionKind *kind;
  void *handle;      /* the client's, of what it acts on; or NULL. Once that is freed, the capture is stale. */
  uint32_t position; /* how many nodes had been traced before it */
  VECTOR(ActionInput) inputs;
};

/* What backward does with the gradient that reaches one of a call's arrays. */
typedef enum { DROPS, OVERWRITES, ADDS, STORES_SPARSELY, PASSES_ON } Receiver;
Receiver receiver_of(Val x);

typedef struct {
  Receiver receiver; /* as the capture saw it */
  int64_t last_read; /* the position of the last node that reads it, or -1 */
} ArrayUse;

/* A zeroed one is empty. */
typedef struct {
  VECTOR(Action) actions;
  VECTOR(ArrayUse) uses; /* per array of a call */
  int num_outputs;       /* the graph's further ones */
  bool has_backward;
  const char *obstacle; /* a constant: why every call must run the plain function; or NULL */
  /* Only while the function is being captured. */
  const Trace *trace;
  PointerMap freed; /* the nodes that a plain backward would have consumed */
} Deferred;

void deferred_free(Deferred *deferred);

/* ---- For jit, as it captures ---- */

/* Has the scope's trace accept actions. Returns what to give stop_deferring() once the function has returned. */
Deferred *start_deferring(Scope *s, Deferred *deferred);
void stop_deferring(Deferred *outer);

/* The graph's outputs, as scratch: the function's results, and then the Deferred.num_outputs that actions take. */
Val *outputs_with_deferred(Scope *s, Deferred *deferred, const Val *results, int num_results);

/* Ends the capture. Each of the call's arrays has its stand-in, which is absent if no operator was given it. */
void settle_deferred(Scope *s, Deferred *deferred, const Val *arrays, const Val *stand_ins, int count,
                     const Val *results, int num_results);

/* ---- For jit, as it calls ---- */

bool deferred_is_stale(Scope *s, const Deferred *deferred);
/* Whether backward would give gradients to the same arrays as in the capture. */
bool deferred_fits(const Deferred *deferred, const Val *arrays);
/* Why this call must run the plain function, or NULL. */
const char *deferred_obstacle(Scope *s, const Deferred *deferred, const Val *arrays);
void take_deferred(Scope *s, const Deferred *deferred, const Val *arrays, const Val *outputs);

/* ---- For entry points, in a trace ---- */

/* The list of the scope's trace. NULL unless that is a jitted function's own, and not, say, vmap's inside it. */
Deferred *current_deferred(const Scope *s);
/* The same, but fails, saying that `what` cannot be captured. */
Deferred *require_deferred(Scope *s, const char *what);

/* Lists an action that takes `values`, which may be absent. It lasts until the next is listed; NULL on failure. */
Action *defer(Scope *s, Deferred *deferred, const ActionKind *kind, void *handle, const Val *values, int count);
