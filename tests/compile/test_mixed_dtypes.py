"""Comparisons, casts and integer arithmetic fuse with the floats around them, and round as they do on their own."""

import numpy as np
import pytest
from plans import Plan

import mxautograd as mx
from mxautograd import nd, sym
from sample_calls import array, operator_function
from samples.sample import EVERY_DTYPE

BINARY = ["add", "multiply", "true_divide", "maximum", "mod", "floor_divide", "less", "equal", "logical_or"]
UNARY = ["absolute", "square", "tanh", "floor", "isfinite", "logical_not"]


def numpy_op(namespace, name, *inputs, **params):
    return operator_function(namespace, f"_numpy_{name}")(*inputs, **params)


def random_program(seed, values):
    rng, values = np.random.default_rng(seed), list(values)
    for _ in range(12):
        a, b, c = (values[i] for i in rng.integers(len(values), size=3))
        number = {"scalar": rng.choice([0.1, 3]), "is_int": bool(rng.integers(2))}
        name, inputs, params = [
            (rng.choice(BINARY), [a, b], {}),
            (f"{rng.choice(BINARY)}_scalar", [a], number),
            (rng.choice(UNARY), [a], {}),
            ("astype", [a], {"dtype": str(rng.choice(EVERY_DTYPE))}),
            ("where", [a, b, c], {}),
        ][rng.integers(5)]
        values.append(numpy_op(nd, name, *inputs, **params))
    return values[-4:]


@pytest.mark.parametrize("seed", range(100))
def test_random_programs_give_exactly_the_eager_results(seed):
    rng = np.random.default_rng(seed)
    shapes = [(3, 700), (3, 700), (700,), (3, 1), ()]
    inputs = [
        array(np.asarray(rng.uniform(0, 100, shape).round(1)).astype(rng.choice(EVERY_DTYPE))) for shape in shapes
    ]
    compiled = mx.jit(lambda *values: random_program(seed, values))(*inputs)
    for got, want in zip(compiled, random_program(seed, inputs), strict=True):
        np.testing.assert_array_equal(got.asnumpy(), want.asnumpy(), strict=True)


def test_masks_and_casts_do_not_split_a_program():
    x = sym.var("x")
    inside = numpy_op(sym, "bitwise_and", *(numpy_op(sym, name, x) for name in ["less_scalar", "isfinite"]))
    whole = numpy_op(sym, "add_scalar", numpy_op(sym, "astype", x, dtype="int32"), is_int=True)
    graph = numpy_op(sym, "sum", numpy_op(sym, "where", inside, x.exp(), whole))
    assert [name.split("[")[0] for name in Plan(graph, "null", x=1000).forward] == ["program"]
