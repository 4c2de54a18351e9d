#include "tensor/csr_rows.h"

#include <string.h>

Val csr_rows(Val x, const int64_t *rows, int64_t count, int64_t height) {
  Scope *s = x.scope;
  SparseParts from = sparse_parts(x), to = {.indptr = new_array(s, &SHAPE(height + 1), INT64)};
  if (s->failed) return poison(s);
  const int64_t *from_starts = data_of(from.indptr);
  int64_t *starts = data_of(to.indptr);
  starts[0] = 0;
  for (int64_t i = 0; i < height; i++)
    starts[i + 1] = starts[i] + (i < count ? from_starts[rows[i] + 1] - from_starts[rows[i]] : 0);
  to.values = new_array(s, &SHAPE(starts[height]), dtype_of(x));
  to.indices = new_array(s, &SHAPE(starts[height]), INT64);
  size_t bytes = dtype_bytes(dtype_of(x));
  for (int64_t i = 0; i < count && !s->failed; i++) {
    size_t first = (size_t)from_starts[rows[i]], length = (size_t)(starts[i + 1] - starts[i]);
    if (length == 0) continue;
    memcpy(to.values.t->data + (size_t)starts[i] * bytes, from.values.t->data + first * bytes, length * bytes);
    memcpy((int64_t *)data_of(to.indices) + starts[i], (int64_t *)data_of(from.indices) + first,
           length * sizeof(int64_t));
  }
  return new_sparse(CSR, &SHAPE(height, dim_of(x, 1)), to);
}
