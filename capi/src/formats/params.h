/* Files of arrays. A .params file has a name for each array or for none; a safetensors file names them all. */
#pragma once

#include "formats/stream.h"
#include "tensor/tensor.h"

typedef struct {
  int count;
  const Val *arrays;
  const char *const *names; /* NULL for a plain list */
} Params;

/* Tells the two formats apart by content. The scope owns the result, which is empty on failure. `source` may be NULL if
 * the scope has failed. */
Params read_params(Source *source);

/* Writes safetensors if `path` ends in .safetensors, and otherwise the .params format. */
void save_params(Scope *s, const char *path, const Params *params);

/* A stored name without the "arg:" or "aux:" that MXNet's checkpoints put before it. */
const char *bare_name(const char *key);
