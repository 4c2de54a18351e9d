/* Copying chosen rows of a csr matrix, at the cost of their entries alone. */
#pragma once

#include "tensor/sparse.h"

/* A new csr matrix of `height` rows: first the `count` rows of `x` at the valid positions `rows`, then empty ones. */
Val csr_rows(Val x, const int64_t *rows, int64_t count, int64_t height);
