"""An operator remembers its parsed parameters by value. That must neither change a result nor grow without end."""

import gc

import numpy as np
import pytest

import mxautograd as mx
from array_checks import live_handles
from mxautograd import nd
from mxautograd._signature import signature_of
from mxautograd.ndarray._operator import CACHED_PARAMETER_SETS, Operator


def test_changing_parameters_do_not_pile_up():
    x, before = nd.array([1e6]), live_handles()
    for limit in range(3 * CACHED_PARAMETER_SETS):
        assert x.clip(0, limit).item() == limit
    assert live_handles() <= before
    assert 0 < max(len(op.prepared) for op in gc.get_objects() if type(op) is Operator) <= CACHED_PARAMETER_SETS


@pytest.mark.parametrize("kind", [float, np.float32, np.float64, np.array])
def test_a_parameter_keeps_the_sign_of_zero_whichever_came_first(kind):
    for zero in map(kind, [0.0, -0.0, 0.0, -0.0]):
        negative = np.signbit(zero)
        assert np.signbit(nd.full(1, zero).item()) == negative
        assert np.signbit(nd.clip(nd.ones(1), -1, zero).item()) == negative
        assert np.signbit(mx.np.linspace(1, float(zero), 2)[-1].item()) == negative
        normalized = nd._internal._image_normalize(nd.full((1, 1, 1), -0.0), (zero,), (1,))
        assert np.signbit(normalized.item()) == np.signbit(-0.0 - zero)


@pytest.mark.parametrize("xp", [nd, mx.np])
def test_division_in_place_by_a_signed_zero(xp):
    for zero, expected in (0.0, np.inf), (-0.0, -np.inf), (0, np.inf), (-0.0, -np.inf):
        x = xp.ones(1)
        x /= zero
        assert x.item() == expected


@pytest.mark.parametrize("number", [1, 1.0, True, 2**60, 2.0**60])
def test_numbers_that_are_equal_as_keys_give_one_result(number):
    uncached = Operator(signature_of("_plus_scalar"))
    values = (number, *(parameter.default for parameter in uncached.signature.parameters[1:]))
    assert uncached([nd.ones(1, dtype="int64")], values, None, {}).item() == 1 + int(number)


def test_nan_is_kept_although_it_equals_no_key():
    assert all(np.isnan(nd.full(1, nan).item()) for nan in (np.nan, np.nan, float("nan")))
