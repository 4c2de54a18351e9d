/* What loading a checkpoint and exporting one agree on. */
#pragma once

#include "services/module/module.h"

/* The attribute of a graph's input that gives its place among the arguments of a call. */
#define POSITION_KEY "__position__"

static inline const char *symbol_path(Scope *s, CheckpointName name) {
  return scope_print(s, "%s-symbol.json", name.prefix);
}
static inline const char *params_path(Scope *s, CheckpointName name) {
  if (name.epoch < 0) fail(s, "epoch: expected 0 or more, got %d", name.epoch);
  return scope_print(s, "%s-%04d.params", name.prefix, name.epoch);
}
