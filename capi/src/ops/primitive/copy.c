#include "ops/primitive/copy.h"

#include "dispatch/batch.h"
#include "dispatch/forward.h"
#include "dispatch/kernel.h"
#include "dispatch/registry.h"
#include "dispatch/sparse.h"

static void copy_kernel(const Call *c) { copy_values(c->out[0], c->in[0]); }
static void copy_vjp(const Backward *b) { b->in_grad[0] = Cast(b->out_grad[0], dtype_of(b->in[0])); }

/* Delivery to `out` is a copy already. */
static bool copy_sparse(const Call *c) {
  Val x = c->in[0];
  DType dtype = output_dtype(c->op, c->attrs, dtype_of(x), 0);
  bool will_be_delivered = c->into && present(c->into[0]) && dtype == dtype_of(x);
  return give_result(c, will_be_delivered ? alias_of(x) : converted_copy(x, dtype));
}

#define COPIES                                                                                                    \
  PASSES_DATA_ON, .kernel = copy_kernel, .dtypes.kernel = ANY_DTYPE, .shortcuts.in_place = true, .vjp = copy_vjp, \
                  .batch = batch_passing_on, .jvp = linear_jvp, .sparse.apply = copy_sparse,                      \
                  .gradient.takes_compact = true

static const Op op_copy = {"_copy", "identity", COPIES, .doc = "A copy of the input."};
const Op op_copy_to = {"_copyto", "_npi_copyto", COPIES, .doc = "Copies the input into `out`, converting its dtype."};

typedef struct {
  DType dtype;
} CastAttrs;
static ATTRS(cast_attrs, CastAttrs, ATTR(CastAttrs, dtype, DTYPE, REQUIRED, "The type of the result."));

static const Op op_cast = {"Cast",
                           "cast,_npi_cast,_npx_cast",
                           .attrs = &cast_attrs,
                           COPIES,
                           .dtypes.output = dtype_from_attr,
                           .doc = "Converts to another dtype. Floats become integers by truncation."};

static const Op op_stop_gradient = {"BlockGrad",
                                    "stop_gradient,_sparse_stop_gradient",
                                    PASSES_DATA_ON,
                                    .view = whole_view,
                                    .batch = batch_passing_on,
                                    .sparse.apply = sparse_as_is,
                                    .doc = "The input, but no gradient flows back through it."};

bool is_copy(const Op *op) { return op->kernel == copy_kernel; }

Val Copy(Val x) { return APPLY(&op_copy, NULL, x); }
Val Cast(Val x, DType dtype) { return dtype_of(x) == dtype ? x : APPLY(&op_cast, &(CastAttrs){dtype}, x); }
Val StopGradient(Val x) { return APPLY(&op_stop_gradient, NULL, x); }

OPERATORS(copy, &op_copy, &op_copy_to, &op_cast, &op_stop_gradient);
