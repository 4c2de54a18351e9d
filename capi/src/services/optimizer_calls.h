/* An optimizer as a client calls it: by its handle, and perhaps inside a jitted function. There, a step and the
 * clearing of gradients wait until the graph has run: see compile/deferred.h. */
#pragma once

#include "services/optimizer.h"

/* Looks up the optimizer's handle and those of its listed parameters. Returns whether the scope is still sound. */
bool find_parameters(Scope *s, const void *handle, Parameters *parameters);

bool check_gradient_count(Scope *s, const Parameters *parameters, size_t count);

/* `given` has `count` gradients, or is NULL for the parameters' buffers. */
void step_now_or_later(Scope *s, void *handle, const Parameters *parameters, const Val *given, int count);
void clear_now_or_later(Scope *s, void *handle, const Parameters *parameters);

/* Changes a setting. A captured function may only set the value that it has already. */
void set_unless_captured(Scope *s, Optimizer *optimizer, const char *name, double value);

/* In a trace, has jit run the plain function on every call because of `obstacle`, and returns true. Any other capture
 * fails, naming `what`. */
bool leave_to_plain_calls(Scope *s, const char *what, const char *obstacle);
