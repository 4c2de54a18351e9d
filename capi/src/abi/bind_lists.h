/* The lists that the binding calls take and give, matched to the inputs of a graph. Results are scratch with an entry
 * per input, or NULL on failure. If `strict`, a name that the graph lacks is an error; otherwise it is ignored. */
#pragma once

#include "abi/api.h"
#include "compile/executor.h"

/* A list that goes with names. What `values` points at depends on the list. */
typedef struct {
  int64_t count;
  const char **names;
  const void *values;
} Named;

/* The position of each input's entry in the list, or NOT_FOUND. */
const int *arg_positions(Scope *s, const SymbolGraph *graph, Named list, const char *name, bool strict);

typedef enum { ARGUMENTS, AUXILIARY_STATES } InputRole;

/* The same for the inputs of one role. A list without names is empty, or has an entry for each in order. */
const int *arg_positions_for(Scope *s, const SymbolGraph *graph, InputRole role, Named list, const char *name,
                             bool strict);

/* From words: by name, in order, or with no names and a count of 0 one for all. */
const GradRequest *arg_requests(Scope *s, const SymbolGraph *graph, Named list, bool strict);

/* Whether each input is among the names. */
const bool *arg_shared_names(Scope *s, const SymbolGraph *graph, Named list);

/* New handles for the arguments, then their gradients, then the auxiliary states. */
NDArrayHandle *ret_bound_arrays(Scope *s, const Executor *executor);
