/* An operator's arguments in MXNet's words, from which its C++, Scala and R packages generate wrappers. */
#pragma once

#include "dispatch/op.h"

typedef struct {
  Object object;
  size_t bytes;
  int count;
  const char *texts[]; /* three lists of `count` entries: the names, the types and the descriptions */
} Signature;

/* Kept for the life of the process under `key`, a constant address that stands for `op`. NULL on failure. */
const Signature *signature_of(Scope *s, const Op *op, const void *key);
