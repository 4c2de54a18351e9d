/* What the operators that run a recurrent layer over a whole sequence share. Each packs its recurrent weight once for
 * all steps, and finds that weight's gradient in one product. */
#pragma once

#include "dispatch/intrinsics.h"
#include "kernels/gemm.h"

/* The longest sequence that a recurrent layer takes. A step costs time even if its batch is empty. */
enum { MAX_STEPS = 1 << 22 };

/* Rows [first, first + rows) of the batch, on their way through all the steps. */
typedef struct {
  const Call *call;
  const struct Panels *weight;
  int64_t first, rows;
  int worker;
} Sweep;

typedef struct {
  bool transposed; /* steps multiply by the weight's transpose, as they do forward */
  bool may_keep;   /* later calls may use that packed transpose again: see tensor/packed.h */
} WeightUse;

/* For kernels: calls `all_steps` for parts of the batch, perhaps on several threads. It must not fail or allocate. */
void run_sweep(const Call *c, int64_t batch, Val weight, WeightUse use, void (*all_steps)(const Sweep *sweep));

/* Step `t` of a sequence, or a state if `t` is 0, from the sweep's first row on. A sequence of one step serves for all.
 */
void *sweep_rows(const Sweep *sweep, Val x, int64_t t);

/* c = a times the weight, plus a bias if there is one, plus the old c if `accumulate`. */
typedef struct {
  const char *a; /* like c, from sweep_rows() */
  char *c;
  const char *bias;
  bool accumulate;
} WeightProduct;
void multiply_by_weight(const Sweep *sweep, int64_t t, WeightProduct product);

/* For `shape` hooks: checks that in[0] is (steps, batch, gates * size) and in[1] (gates * size, size), and returns
 * (steps, batch, size). */
Shape sequence_shape(const Call *c, int gates);

/* The gradient of an output that is a sequence. If it has none, this is one step of zeros, which serves for all steps.
 */
Val sequence_gradient(const Backward *b, int output);
/* For `shape` hooks: checks such a gradient against the shape of its sequence. */
void require_sequence_gradient(const Call *c, int input, Shape sequence);

/* For bodies: a sequence as `steps` arrays, in scratch. NULL on failure. */
Val *each_step(Val sequence, int steps);

/* The state that each step started from. */
Val states_before(Val first, Val states);
/* From the gradient of each step's product, and the state that went into it. */
Val recurrent_weight_gradient(Val products_grad, Val old_states);

static inline size_t sweep_size(const Sweep *sweep, Val x) { return (size_t)(sweep->rows * dim_of(x, -1)); }
static inline size_t sweep_bytes(const Sweep *sweep, Val x) { return sweep_size(sweep, x) * dtype_bytes(dtype_of(x)); }
