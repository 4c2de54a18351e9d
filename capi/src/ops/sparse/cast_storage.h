/* Builders that choose what an array stores. */
#pragma once

#include "dispatch/apply.h"
#include "tensor/sparse.h"

/* `x` itself if it is stored that way already. */
Val CastStorage(Val x, StorageType type);

/* The rows of `x`, which is dense or row_sparse, that `indices` names, as a row_sparse constant. Indices may have any
 * shape, dtype and order; those out of range name nothing. */
Val retained_rows(Val x, Val indices);
