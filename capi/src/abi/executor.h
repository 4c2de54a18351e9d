/* Executors as arguments of entry points. */
#pragma once

#include "abi/symbol.h"
#include "compile/executor.h"

/* NULL on failure. */
static inline Executor *arg_executor(Scope *s, ExecutorHandle handle, const char *name) {
  return handle_pin(s, handle, &executor_type, name, -1);
}

static inline const Executor *arg_optional_executor(Scope *s, ExecutorHandle handle) {
  return handle ? arg_executor(s, handle, "shared_exec") : NULL;
}
