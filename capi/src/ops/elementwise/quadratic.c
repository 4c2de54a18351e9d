/* The quadratic polynomial of MXNet's tutorial on writing operators. */
#include "dispatch/mxnet_storage.h"
#include "dispatch/registry.h"
#include "dispatch/sparse.h"
#include "ops/elementwise/arithmetic.h"

typedef struct {
  double a, b, c;
} QuadraticAttrs;

static ATTRS(quadratic_attrs, QuadraticAttrs, ATTR(QuadraticAttrs, a, FLOAT, "0", "Multiplies the square."),
             ATTR(QuadraticAttrs, b, FLOAT, "0", "Multiplies data."),
             ATTR(QuadraticAttrs, c, FLOAT, "0", "The constant term."));

static void quadratic_body(const Call *c) {
  const QuadraticAttrs *q = c->attrs;
  c->out[0] = AddScalar(Mul(c->in[0], AddScalar(MulScalar(c->in[0], q->a), q->b)), q->c);
}

static bool quadratic_sparse(const Call *c) {
  return follows_mxnet_storage(c->scope) && ((const QuadraticAttrs *)c->attrs)->c == 0 && sparse_stays_csr(c);
}

static const Op op_quadratic = {
    "_contrib_quadratic",      .doc = "a x^2 + b x + c.", .attrs = &quadratic_attrs,       .inputs = "data",
    .infer = infer_like_first, .body = quadratic_body,    .sparse.apply = quadratic_sparse};

OPERATORS(quadratic, &op_quadratic);
