"""Numbers that meet an int64 array are exact, also beyond 2^53, where a double would round them."""

import operator

import numpy as np
import pytest

import mxautograd as mx
from mxautograd import nd, sym

STAMP = 1_700_000_000_123_456_789
OPERATIONS = [operator.add, operator.sub, operator.mod, operator.floordiv, operator.eq, operator.lt, operator.ge]


def int64(values):
    return nd.array(values, dtype="int64")


@pytest.mark.parametrize("number", [STAMP, -STAMP, np.int64(STAMP), 2**53 + 1, 2**63 - 1, -(2**63) + 1])
@pytest.mark.parametrize("operation", OPERATIONS)
def test_arithmetic_and_comparisons(operation, number):
    values = np.array([number - np.sign(number), number, 3], "int64")
    assert operation(int64(values), number).asnumpy().tolist() == operation(values, number).tolist()
    assert operation(int(number), int64(values)).asnumpy().tolist() == operation(number, values).tolist()


def subtracted_in_place(x):
    x -= STAMP
    return x


def through_json(x):
    return sym.load_json((sym.var("x") - STAMP).tojson()).eval(x=x)[0]


@pytest.mark.parametrize(
    ("function", "expected"),
    [
        (subtracted_in_place, [-2, 0, 2]),
        (through_json, [-2, 0, 2]),
        (mx.jit(lambda x: (x - STAMP) * 10 + (x - (STAMP + 1))), [-23, -1, 21]),
        (lambda x: nd.maximum(x, STAMP + 1) - x, [3, 1, 0]),
        (lambda x: x.clip(STAMP - 1, STAMP + 1) - x, [1, 0, -1]),
        (lambda x: nd.full(3, STAMP, dtype="int64") - x, [2, 0, -2]),
        (mx.jit(lambda x: nd.full(3, STAMP, dtype="int64") - x), [2, 0, -2]),
    ],
)
def test_every_route(function, expected):
    assert function(int64([STAMP - 2, STAMP, STAMP + 2])).asnumpy().tolist() == expected


@pytest.mark.parametrize(
    "bounds", [(STAMP, STAMP + 3, 1), (STAMP + 7, STAMP, -3), (STAMP, STAMP, 1), (0, 3 * STAMP + 1, STAMP), (5, -4, -2)]
)
def test_ranges(bounds):
    assert nd.arange(*bounds, dtype="int64").asnumpy().tolist() == list(range(*bounds))


def test_floor_division_of_floats():
    values = np.array([7, -7, 1], "float64")
    x = nd.array(values, dtype="float64")
    for got, expected in (x // 0.1, values // 0.1), (10 // x, 10 // values), (x // x[::-1], values // values[::-1]):
        assert got.asnumpy().tolist() == expected.tolist()
    x //= 2
    assert x.asnumpy().tolist() == [3, -4, 0]
