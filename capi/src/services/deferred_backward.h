/* A backward pass inside a jitted function: its gradients are traced, and their delivery is deferred. */
#pragma once

#include "autograd/backward.h"

/* Stands in for backward() in a trace. */
void backward_in_trace(Scope *s, const BackwardRequest *request);

/* Stands in for variable_gradient() in a trace: after a backward pass there, it gives the traced gradient. */
Val variable_gradient_in_trace(Val x);
