/* How an Executor stores a graph's values: as a replay on sparse arrays would if dispatch/mxnet_storage.h asks for
 * that, and otherwise densely. */
#pragma once

#include "symbol/graph.h"
#include "tensor/sparse.h"

/* Per value, as scratch; NULL on failure. `given` has a type per entry of graph->inputs, and `shapes` and `dtypes` are
 * the inferred ones. A value whose shape is not known counts as dense. */
const StorageType *infer_storage_types(Scope *s, const SymbolGraph *graph, const StorageType *given,
                                       const Shape *shapes, const DType *dtypes);
