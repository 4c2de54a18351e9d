/* How the values of a graph are stored when it is replayed on sparse arrays. */
#pragma once

#include "symbol/graph.h"
#include "tensor/sparse.h"

/* Per value, as scratch; NULL on failure. `given` has a type per entry of graph->inputs, and `shapes` and `dtypes` are
 * the inferred ones. A value whose shape is not known counts as dense. */
const StorageType *infer_storage_types(Scope *s, const SymbolGraph *graph, const StorageType *given,
                                       const Shape *shapes, const DType *dtypes);
