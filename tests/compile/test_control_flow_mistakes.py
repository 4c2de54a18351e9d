"""What loops and branches refuse, and how an error in their bodies arrives."""

import pytest

import mxautograd as mx
from array_checks import assert_values
from mxautograd import autograd, nd
from mxautograd._native import lib


def loops_inside_each_other(depth, x):
    return mx.fori_loop(0, 1, lambda _, h: loops_inside_each_other(depth - 1, h), x) if depth else x * 2


def test_nesting_has_a_limit():
    assert_values(autograd.value_and_grad(lambda x: loops_inside_each_other(8, x))(nd.ones(1))[1], [2])
    with pytest.raises(mx.MXNetError, match="nested at most 8 deep"):
        loops_inside_each_other(9, nd.ones(1))


ROWS, START = nd.ones((3, 2)), nd.zeros(2)
MISTAKES = {
    r"carry: array 1: .* float32 \(2,\), as it was given, got float32 \(1,\)": lambda: mx.fori_loop(
        0, 2, lambda _, h: (h[0], h[1].sum()), (START, START)
    ),
    r"carry: array 0: .* got float64": lambda: mx.scan(lambda h, _: (h.astype("float64"), h), START, ROWS),
    r"carry\[1\]: expected an array": lambda: mx.while_loop(
        lambda h: h[0][0] < 1, lambda h: (h[0], None), (START, START)
    ),
    r"carry: expected .* keys": lambda: mx.fori_loop(0, 1, lambda _, h: {"b": h["a"]}, {"a": START}),
    r"f: expected .* a pair": lambda: mx.scan(lambda h, _: h, START, ROWS),
    r"xs: array 1: .* length 3, got shape \(2,\)": lambda: mx.scan(lambda h, _: (h, h), START, (ROWS, START)),
    r"xs: array 0: .* length 4": lambda: mx.scan(lambda h, _: (h, h), START, ROWS, length=4),
    r"length: expected a number": lambda: mx.scan(lambda h, _: (h, h), START),
    r"length: .* got -1": lambda: mx.scan(lambda h, _: (h, h), START, length=-1),
    r"length: expected at most": lambda: mx.scan(lambda h, _: (h, h), START, length=2**40),
    r"condition: expected one element, got shape \(2,\)": lambda: mx.while_loop(lambda h: h > 0, lambda h: h, START),
    r"upper: expected one integer, got float32": lambda: mx.fori_loop(0, nd.ones(1), lambda _, h: h, START),
    r"upper: expected an integer": lambda: mx.fori_loop(0, 2.5, lambda _, h: h, START),
    r"branches: result 0: .* \(2,\) and float32 \(3, 2\)": lambda: mx.cond(START[0], lambda: START, lambda: ROWS),
    r"false_fun's result: expected": lambda: mx.cond(START[0], lambda: (START,), lambda: START),
    r"xs: expected arrays, .* got range": lambda: mx.scan(lambda h, _: (h, h), START, range(3), length=3),
    r"init_val: expected arrays, .* got slice": lambda: mx.fori_loop(0, 2, lambda _, h: h, (START, slice(START))),
    r"f's result: expected arrays, .* got slice": lambda: mx.scan(lambda h, row: (h, slice(row)), START, ROWS),
    r"cannot read": lambda: mx.fori_loop(0, 2, lambda _, h: h * h.sum().asscalar(), START),
}


@pytest.mark.parametrize("message", MISTAKES)
def test_mistakes_name_the_argument(message):
    with pytest.raises(mx.MXNetError, match=message):
        MISTAKES[message]()
    assert not lib.MXAGIsCapturing()


def test_an_error_in_the_body_arrives_as_itself():
    with pytest.raises(ZeroDivisionError):
        mx.scan(lambda h, row: 1 / 0, START, ROWS)
    assert_values(mx.fori_loop(0, 2, lambda _, h: h + 1, START), [2, 2])
