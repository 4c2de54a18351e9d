/* The outside arrays that a captured function used, and how to find them again for a later call.
 *
 * A client names an array by a handle, and marking the array or recording a write to it points that handle at a new
 * tensor. So a closure follows handles. It holds no claim on them: once one is freed, the function cannot be using that
 * array any more, and the capture is stale. */
#pragma once

#include "base/index_map.h"
#include "base/vector.h"
#include "tensor/tensor.h"

typedef struct {
  const void *handle; /* NULL if there is none to follow */
  Tensor *tensor;     /* as the capture saw it */
  bool is_own;        /* the function made it */
  bool is_kept;       /* the client still had its handle when the function returned */
  bool was_tracked;
} OutsideArray;

/* A setting that captured code may branch on, such as a module's mode. A capture fits only while it is the same. */
typedef struct {
  Object object;
  atomic_int value;
} Switch;

/* Owned by the scope; NULL on failure. */
Switch *new_switch(Scope *s, int value);
/* Its value, which the closure that is watching notes. */
int read_switch(Scope *s, Switch *setting);

typedef struct {
  Switch *setting;
  int value;
} SwitchReading;

/* A zeroed one is empty. */
typedef struct {
  VECTOR(OutsideArray) arrays;
  VECTOR(SwitchReading) switches;
  PointerMap by_handle, by_tensor;
  bool has_temporaries; /* such as w.grad, which depends on `w` in a way that cannot be followed */
} Closure;

void closure_free(Closure *closure);

/* Until it is called again, with NULL, the closure lists the arrays that the thread's calls are given. */
void watch_handles(Closure *closure);

/* For entry points, of each array that they are given during a capture. */
void note_handle(const void *handle, Val x);

/* Where `x` is in the list. One that came without a handle is added, as the function's own. */
int closure_position(Closure *closure, Val x);

/* Call once the function has returned. */
void closure_settle(Scope *s, Closure *closure);

/* Whether the function let go of an outside array for good, as `self.total = self.total + x` does. */
bool closure_lost_an_array(const Closure *closure);

typedef enum {
  CLOSURE_FITS,
  CLOSURE_DIFFERS, /* for now: an array has gained or lost a history, or a switch has moved */
  CLOSURE_IS_STALE,
} ClosureState;

/* Sets what each of the arrays is now, unless the closure is stale. */
ClosureState find_outside_arrays(Scope *s, const Closure *closure, Val *arrays);
