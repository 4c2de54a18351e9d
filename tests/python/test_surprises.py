"""Where the classic rules give what cannot have been meant, the result stays MXNet's and a warning says so."""

import numpy as np
import pytest

import mxautograd as mx
from array_checks import live_handles
from mxautograd import nd

pytestmark = pytest.mark.filterwarnings("error::mxautograd.MXNetWarning")


def halved_in_place(x):
    x *= 0.5
    return x


def negatives_zeroed(x):
    x[x < 0] = 0
    return x


LAST_OF_300 = [0] * 299 + [1]


@pytest.mark.parametrize(
    ("dtype", "values", "function", "classic", "words"),
    [
        ("int32", [10, 20], lambda x: x * 0.5, [0, 0], "int32 cannot hold 0.5, so 0 is used"),
        ("int32", [10, 20], halved_in_place, [0, 0], "cast the array to a float type"),
        ("int32", [10, 20], mx.jit(lambda x: 0.5 + x), [10, 20], "cannot hold 0.5"),
        ("int64", [0, 1], lambda x: x == 0.5, [1, 0], "cannot hold 0.5"),
        ("uint8", [100, 200], lambda x: x > 300, [1, 1], "uint8 cannot hold 300, so 44"),
        ("uint8", [100, 200], lambda x: x / 255.0, [0, 0], "fraction is lost"),
        ("uint8", [100, 200], mx.jit(lambda x: x / 255.0), [0, 0], "fraction is lost"),
        ("int32", [3, 4], lambda x: x / x[::-1], [0, 1], "floor division"),
        ("int32", [3, 4], lambda x: 4 / x, [1, 1], "fraction is lost"),
        ("int64", [1, 2, 4, 8], lambda x: (x == 2).mean(), [0], "cast the input to a float type"),
        ("uint8", [100, 200], nd.sum, [44], "cast the input to int64"),
        ("bool", [[1, 0], [1, 1]], lambda x: x.sum(axis=1), [1, 1], "bool, which cannot hold it"),
        ("uint8", LAST_OF_300, lambda x: x.argmax(axis=0), [43], "cannot hold all those up to 299"),
        ("float16", [0] * 2049 + [-1], lambda x: x.argmin(axis=0), [2048], "float16"),
        ("int8", [LAST_OF_300], nd.argmax_channel, [43], "int8"),
        ("float32", [-1, 2], lambda x: x[x > 0], [-1, 2], "cast it to bool"),
        ("float32", [-1, 2, 3], mx.jit(lambda x: x[x > 0]), [-1, 2, 2], "cast it to bool"),
        ("float32", [-1, 2, 3], lambda x: x[(x > 0) * (x < 3)], [-1, 2, -1], "cast it to bool"),
        ("int32", [1, -2, 3, -4], negatives_zeroed, [0, 0, 3, -4], "picks positions 0 and 1"),
    ],
)
def test_a_surprising_result_comes_with_a_warning(dtype, values, function, classic, words):
    with pytest.warns(mx.MXNetWarning, match=words) as caught:
        result = function(nd.array(values, dtype=dtype))
    assert result.asnumpy().tolist() == classic
    assert [warning.filename for warning in caught] == [__file__]


@pytest.mark.parametrize(
    ("dtype", "values", "function", "expected"),
    [
        ("int32", [10, 20], lambda x: x * 2.0, [20, 40]),
        ("int32", [10, 20], lambda x: x / 10, [1, 2]),
        ("int32", [10, 20], nd.mean, [15]),
        ("uint8", [100, 155], nd.sum, [255]),
        ("uint8", [0] * 255 + [1], lambda x: x.argmax(axis=0), [255]),
        ("float16", [1, 2], lambda x: x * 0.1, np.float16([0.1, 0.2]).tolist()),
        ("float32", [5, 6], lambda x: x[nd.array([1, 0])], [6, 5]),
        ("float32", [5, 6, 7], lambda x: x[nd.array([2, 1, 0])], [7, 6, 5]),
        ("float32", [5, 6], lambda x: x[nd.array([1, 2, 3]) > 1], [5, 6, 6]),
        ("float32", [-1, 2, 3], lambda x: x[(x > 0).astype("bool")], [2, 3]),
    ],
)
def test_a_result_that_fits_is_silent(dtype, values, function, expected):
    assert function(nd.array(values, dtype=dtype)).asnumpy().tolist() == expected


@pytest.mark.parametrize(
    "function", [lambda x: x * 0.5, halved_in_place, nd.mean, lambda x: x[x > 1], negatives_zeroed]
)
def test_a_warning_that_is_an_error_is_raised_by_its_own_call(function):
    x = nd.array([1, 2], dtype="int32")
    before = live_handles()
    with pytest.raises(mx.MXNetWarning):
        function(x)
    assert (live_handles(), (x * 0).asnumpy().tolist()) == (before, [0, 0])


@pytest.mark.parametrize("create", [nd.zeros, nd.ones, lambda shape: nd.full(shape, 2)])
def test_a_size_of_zero_gives_an_empty_array(create):
    assert create((3, 0)).shape == (3, 0)
