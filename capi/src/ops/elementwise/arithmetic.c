#include "ops/elementwise/arithmetic.h"

#include "dispatch/registry.h"
#include "fuse/elementwise.h"
#include "kernels/arithmetic.h"
#include "ops/elementwise/operators.h"
#include "tensor/sparse.h"

static Val negative_vjp(Val g, Val x UNUSED, Val y UNUSED) { return Neg(g); }
Val passed_on(Val g, Val a UNUSED, Val b UNUSED, Val y UNUSED) { return g; }
static Val negated(Val g, Val a UNUSED, Val b UNUSED, Val y UNUSED) { return Neg(g); }
static Val mul_lhs_vjp(Val g, Val a UNUSED, Val b, Val y UNUSED) { return Mul(g, b); }
static Val mul_rhs_vjp(Val g, Val a, Val b UNUSED, Val y UNUSED) { return Mul(g, a); }
static Val div_lhs_vjp(Val g, Val a UNUSED, Val b, Val y UNUSED) { return Div(g, b); }
static Val div_rhs_vjp(Val g, Val a UNUSED, Val b, Val y) { return Neg(Div(Mul(g, y), b)); }

static const ElementFunction addition = {&add_loops, .binary_vjp = {passed_on, passed_on}};
static const ElementFunction subtraction = {&sub_loops, .binary_vjp = {passed_on, negated}};
static const ElementFunction product = {&mul_loops, .binary_vjp = {mul_lhs_vjp, mul_rhs_vjp}, .zero_absorbs = true};
static const ElementFunction quotient = {&div_loops, .binary_vjp = {div_lhs_vjp, div_rhs_vjp}};

const Op op_negative = {"negative", "_sparse_negative", UNARY(negative_loops, negative_vjp), .doc = "-x."};

static const Op op_elemwise_add = {"elemwise_add", "_Plus,_add,_plus,_grad_add,_sparse_elemwise_add",
                                   SAME_SHAPES(&addition), .doc = "lhs + rhs, for arrays of one shape."};
static const Op op_elemwise_sub = {"elemwise_sub", "_Minus,_minus,_sub,_sparse_elemwise_sub", SAME_SHAPES(&subtraction),
                                   .doc = "lhs - rhs, for arrays of one shape."};
static const Op op_elemwise_mul = {"elemwise_mul", "_Mul,_mul,_sparse_elemwise_mul", SAME_SHAPES(&product),
                                   .doc = "lhs * rhs, for arrays of one shape."};
static const Op op_elemwise_div = {"elemwise_div", "_Div,_div,_sparse_elemwise_div", SAME_SHAPES(&quotient),
                                   .doc = "lhs / rhs, for arrays of one shape. Integers round towards zero."};

const Op op_add = {"broadcast_add", "broadcast_plus,_sparse_broadcast_add,_sparse_broadcast_plus",
                   BROADCASTING(&addition), .doc = "lhs + rhs, with broadcasting."};
const Op op_sub = {"broadcast_sub", "broadcast_minus,_sparse_broadcast_sub,_sparse_broadcast_minus",
                   BROADCASTING(&subtraction), .doc = "lhs - rhs, with broadcasting."};
const Op op_mul = {"broadcast_mul", "_sparse_broadcast_mul", BROADCASTING(&product),
                   .doc = "lhs * rhs, with broadcasting."};
const Op op_div = {"broadcast_div", "_sparse_broadcast_div", BROADCASTING(&quotient),
                   .doc = "lhs / rhs, with broadcasting. Integers round towards zero."};

const Op op_add_scalar = {"_plus_scalar", "_PlusScalar", WITH_SCALAR(&addition), .doc = "x + scalar."};
const Op op_sub_scalar = {"_minus_scalar", "_MinusScalar", WITH_SCALAR(&subtraction), .doc = "x - scalar."};
const Op op_mul_scalar = {"_mul_scalar", "_MulScalar", WITH_SCALAR(&product), .doc = "x * scalar."};
const Op op_div_scalar = {"_div_scalar", "_DivScalar", WITH_SCALAR(&quotient), .doc = "x / scalar."};
const Op op_rsub_scalar = {"_rminus_scalar", "_RMinusScalar", WITH_SCALAR_FIRST(&subtraction), .doc = "scalar - x."};
const Op op_rdiv_scalar = {"_rdiv_scalar", "_RDivScalar", WITH_SCALAR_FIRST(&quotient), .doc = "scalar / x."};

typedef struct {
  int64_t num_args;
} AddNAttrs;
static ATTRS(add_n_attrs, AddNAttrs, ATTR(AddNAttrs, num_args, INT, "0", "How many inputs there are."));

static void add_n_body(const Call *c) {
  size_t mark = scope_mark(c->scope);
  c->out[0] = c->in[0];
  for (int i = 1; i < c->num_in && require_shape(c, i, shape_of(c->in[0])); i++) {
    c->out[0] = Add(c->out[0], c->in[i]);
    unwind_keeping(c->scope, mark, c->out, 1);
  }
}

static bool add_n_sparse(const Call *c) {
  add_n_body(c);
  return true;
}

static const Op op_add_n = {"add_n",
                            "ElementWiseSum,_sparse_ElementWiseSum,_sparse_add_n",
                            .attrs = &add_n_attrs,
                            .inputs = "args",
                            .arity.variadic = true,
                            .infer = infer_all_same,
                            .body = add_n_body,
                            .sparse.apply = add_n_sparse,
                            .doc = "The sum of any number of arrays of one shape."};

bool is_addition(const Op *op) { return op->element == &addition; }
bool is_division(const Op *op) { return op->element == &quotient; }
bool is_multiplication(const Op *op) { return op->element == &product; }

Val Add(Val a, Val b) { return APPLY(&op_add, NULL, a, b); }
Val Sub(Val a, Val b) { return APPLY(&op_sub, NULL, a, b); }
Val Mul(Val a, Val b) { return APPLY(&op_mul, NULL, a, b); }
Val Div(Val a, Val b) { return APPLY(&op_div, NULL, a, b); }
Val Neg(Val x) { return APPLY(&op_negative, NULL, x); }
Val AddScalar(Val x, double scalar) { return APPLY(&op_add_scalar, &(ScalarAttrs){.scalar = scalar}, x); }
Val MulScalar(Val x, double scalar) { return APPLY(&op_mul_scalar, &(ScalarAttrs){.scalar = scalar}, x); }

static void add_dense_in_place(Val total, Val x) {
  if (prepare_write(total))
    elementwise_kernel(
        &(Call){total.scope, &op_add, .in = (Val[]){total, x}, .num_in = 2, .num_out = 1, .out = &total});
}

static void add_sparse_in_place(Val total, Val x) {
  if (is_sparse(total)) {
    copy_values(total, Add(alias_of(total), alias_of(x)));
    return;
  }
  StorageType type = storage_type_of(x);
  Val keys = entry_keys(x), sums = entries_at(total, type, keys);
  add_dense_in_place(sums, sparse_parts(x).values);
  write_entries(total, type, keys, sums);
}

void add_in_place(Val total, Val x) {
  if (UNLIKELY(is_sparse(total) || is_sparse(x)))
    add_sparse_in_place(total, x);
  else
    add_dense_in_place(total, x);
}

OPERATORS(arithmetic, &op_negative, &op_elemwise_add, &op_elemwise_sub, &op_elemwise_mul, &op_elemwise_div, &op_add,
          &op_sub, &op_mul, &op_div, &op_add_scalar, &op_sub_scalar, &op_mul_scalar, &op_div_scalar, &op_rsub_scalar,
          &op_rdiv_scalar, &op_add_n);
