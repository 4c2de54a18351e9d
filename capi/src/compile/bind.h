/* Executors whose arrays the library makes, from shapes alone. All return one that the scope owns, or NULL on failure.
 */
#pragma once

#include "base/index_map.h"
#include "compile/executor.h"

typedef struct {
  const char *name;
  Tensor *array;
} NamedArray;

/* Arrays by name, for several executors to cut theirs from. A zeroed one is empty, and its holder frees it; the scope
 * keeps the names and the arrays alive. */
typedef struct {
  VECTOR(NamedArray) arrays;
  NameMap positions;
} ArrayPool;

/* Adds or replaces. */
void array_pool_put(Scope *s, ArrayPool *pool, const char *name, Tensor *array);
void array_pool_free(ArrayPool *pool);

/* The lists have an entry per input of the graph. Shapes and dtypes may be unknown. */
typedef struct {
  const Shape *shapes;
  const DType *dtypes;
  const StorageType *storage_types; /* NULL if every array and gradient is to be dense */
  const GradRequest *requests;
  const Device *devices; /* NULL if all are `device` */
  Device device;         /* of the outputs */
  const Executor *share; /* NULL, or the source of the auxiliary states and of the arguments that are `shared` */
  const bool *shared;
  ArrayPool *pool; /* NULL, or the source of the other arguments. It gains what it lacks. */
} SimpleBinding;

/* Infers what is not given, with float32 for a dtype that does not follow. New arrays are zero. */
Executor *simple_bind(Scope *s, SymbolGraph *graph, const SimpleBinding *binding);

typedef struct {
  const Shape *shapes; /* per input; of unknown rank where it is to be inferred */
  bool allow_unnamed;  /* an input whose shape is inferred may change it */
  bool allow_growth;   /* an input may outgrow its array, and then gets a new one */
  Device device;
} Reshaping;

/* An executor for other shapes that uses the memory of `source`. */
Executor *reshape_executor(Scope *s, const Executor *source, const Reshaping *reshaping);
