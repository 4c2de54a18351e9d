/* Functions whose gradient a client computes. */
#pragma once

#include "dispatch/forward.h"
#include "dispatch/node.h"

typedef struct CustomFunction CustomFunction;

/* The first member of a client's record, which its node keeps alive. */
struct CustomFunction {
  Object object;
  /* Sets b->in_grad. `saved` are the arrays given to record_custom_function(), with the values they had then. */
  void (*backward)(CustomFunction *self, const Backward *b, const Val *saved, int num_saved);
  /* Optional. Sets f->out_tangent likewise. It gets zeros in place of an absent tangent. */
  void (*jvp)(CustomFunction *self, const Forward *f, const Val *saved, int num_saved);
  bool once_differentiable; /* its backward is not recorded, so a derivative of its gradients is an error */
};

typedef struct {
  CustomFunction *function;
  const Val *inputs, *results, *saved;
  int num_inputs, num_results, num_saved;
} CustomCall;

/* Sets `outputs` to new tensors over the results' values, recorded as depending on the inputs if that is called for.
 * A saved array that is one of the inputs or results comes back with its history; any other is a constant. */
void record_custom_function(Scope *s, const CustomCall *call, Val *outputs);

/* Whether the node, which the caller has claimed, is a custom function that supplies its own forward rule. */
bool custom_function_has_jvp(const Node *node);
