/* A function that is captured once for each kind of call, and then runs as a compiled graph. It gives what the function
 * itself would: where no graph can, the function is run instead. Any number of threads may share one. */
#pragma once

#include "autograd/segment.h"

enum { MAX_CAPTURES = 64 };

typedef struct Jit Jit;
extern const ObjectType jit_type;

/* Owned by the scope; NULL on failure. */
Jit *new_jit(Scope *s);

/* See MXAGJitCall. */
typedef struct {
  int64_t key;
  const Val *arguments;
  int num_arguments;
  Segment *function;        /* NULL if only an existing capture may be run */
  const char *const *names; /* NULL, or one for each argument and a last one for the key */
  int64_t *form;
} JitCall;

/* Returns the results as scratch, and sets their count. That is NOT_FOUND if the function is needed and not given. */
Val *call_jit(Scope *s, Jit *jit, const JitCall *call, int *num_results);

/* Drops the captures that have this key, and with them the arrays that they hold. */
void forget_captures(Jit *jit, int64_t key);

/* Whether a capture with this key used the array of this handle, other than as an argument. */
bool jit_closes_over(Scope *s, Jit *jit, int64_t key, const void *handle);
