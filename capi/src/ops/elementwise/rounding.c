#include "ops/elementwise/rounding.h"

#include "dispatch/registry.h"
#include "fuse/elementwise.h"
#include "kernels/vmath.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/elementwise/operators.h"

EXACT_UNARY_LOOPS(abs_loops, v_abs(x), x < 0 ? 0 - (uint64_t)x : (uint64_t)x);
static Val abs_vjp(Val g, Val x, Val y UNUSED) { return Mul(g, Sign(x)); }
const Op op_abs = {"abs", "_sparse_abs", UNARY(abs_loops, abs_vjp), .doc = "Absolute value."};

EXACT_UNARY_LOOPS(sign_loops, v_sign(x), (x > 0) - (x < 0));
const Op op_sign = {"sign", "_sparse_sign", UNARY(sign_loops, NULL), .doc = "1 if positive, -1 if negative, else 0."};

EXACT_UNARY_LOOPS(signum_loops, x != x ? x : v_sign(x), (x > 0) - (x < 0));
const Op op_signum = {"_signum", UNARY(signum_loops, NULL), .doc = "sign, but NaN for NaN."};

EXACT_UNARY_LOOPS(floor_loops, v_floor(x), x);
const Op op_floor = {"floor", "_sparse_floor", UNARY(floor_loops, NULL), .doc = "Rounds down."};

EXACT_UNARY_LOOPS(ceil_loops, v_ceil(x), x);
const Op op_ceil = {"ceil", "_sparse_ceil", UNARY(ceil_loops, NULL), .doc = "Rounds up."};

EXACT_UNARY_LOOPS(trunc_loops, v_trunc(x), x);
const Op op_trunc = {"trunc", "_sparse_trunc", UNARY(trunc_loops, NULL), .doc = "Rounds towards zero."};
static const Op op_fix = {"fix", "_sparse_fix", UNARY(trunc_loops, NULL), .doc = "Rounds towards zero, like trunc."};

EXACT_UNARY_LOOPS(round_loops, v_round(x), x);
static const Op op_round = {"round", "_sparse_round", UNARY(round_loops, NULL),
                            .doc = "Rounds to the nearest integer; halves go away from zero."};

EXACT_UNARY_LOOPS(rint_loops, v_round_halves_down(x), x);
const Op op_rint = {"rint", "_sparse_rint", UNARY(rint_loops, NULL),
                    .doc = "Rounds to the nearest integer; halves go down."};

EXACT_UNARY_LOOPS(even_loops, v_copysign(VMATH_FOR(x, nearest_whole)(v_abs(x)), x), x);
const Op op_round_to_even = {"_round_to_even", UNARY(even_loops, NULL),
                             .doc = "Rounds to the nearest integer; halves go to the even one."};

static Val straight_through(Val g, Val x UNUSED, Val y UNUSED) { return g; }
static const Op op_round_ste = {"_contrib_round_ste", "_sparse__contrib_round_ste",
                                UNARY(round_loops, straight_through),
                                .doc = "round, with the gradient passed straight through."};
static const Op op_sign_ste = {"_contrib_sign_ste", "_sparse__contrib_sign_ste", UNARY(sign_loops, straight_through),
                               .doc = "sign, with the gradient passed straight through."};

Val Abs(Val x) { return APPLY(&op_abs, NULL, x); }
Val Sign(Val x) { return APPLY(&op_sign, NULL, x); }
Val Floor(Val x) { return APPLY(&op_floor, NULL, x); }
Val Round(Val x) { return APPLY(&op_round, NULL, x); }

OPERATORS(rounding, &op_abs, &op_sign, &op_signum, &op_floor, &op_ceil, &op_trunc, &op_fix, &op_round, &op_rint,
          &op_round_ste, &op_sign_ste, &op_round_to_even);
