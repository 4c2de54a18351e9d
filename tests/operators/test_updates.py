"""Optimizer steps on arrays large enough for threads, and when they are refused."""

import numpy as np
import pytest

import mxautograd as mx
from sample_calls import array, assert_close, on_threads
from samples.helpers import updates


@pytest.mark.parametrize(
    ("name", "rule", "states", "params"),
    [
        ("sgd_update", updates.sgd, 0, updates.BASIC),
        ("sgd_mom_update", updates.sgd, 1, updates.WITH_MOMENTUM),
        ("adam_update", updates.adam, 2, updates.BASIC | updates.MOMENTS),
        ("nag_mom_update", updates.nag, 1, updates.WITH_MOMENTUM),
        ("rmsprop_update", updates.rmsprop, 1, updates.RMS),
        ("lamb_update_phase1", updates.lamb_direction, 2, updates.LAMB),
    ],
)
def test_large_steps_work_in_place_on_any_number_of_threads(name, rule, states, params):
    values = np.random.RandomState(0).uniform(0, 1, (2 + states, 500_003)).astype("float32")
    results = []
    for threads in (1, 3):
        weight, gradient, *rest = map(array, values)
        with on_threads(threads):
            getattr(mx.nd, name)(weight, gradient, *rest, out=weight, **params)
        results.append([x.asnumpy() for x in [weight, *rest]])
    np.testing.assert_array_equal(*results)
    assert_close(results[0], rule(*values))


@pytest.mark.parametrize(
    ("last", "params", "message"),
    [
        (np.ones(3), {}, "arg5: expected shape"),
        (np.ones(2, "float32"), {}, "arg5: expected dtype"),
        (np.ones(2), {"lrs": (1,)}, "lrs: expected one value for each"),
        (np.ones(2), {"num_weights": 3}, "expected 9 inputs"),
    ],
)
def test_a_refused_step_changes_no_weight(last, params, message):
    arrays = [array(np.ones(2)) for _ in range(5)] + [array(last)]
    with pytest.raises(mx.MXNetError, match=message):
        mx.nd.multi_sgd_mom_update(*arrays, **{"lrs": (1, 1), "wds": (0, 0), "num_weights": 2} | params)
    assert all((x.asnumpy() == 1).all() for x in arrays)


def test_a_cached_step_overwrites_its_states():
    values = np.random.RandomState(0).uniform(0, 1, (4, 5))
    step = mx.sym.adam_update(*map(mx.sym.var, "wgmv"), **updates.BASIC | updates.MOMENTS)
    arrays = [array(x) for x in values]
    weight = mx.nd.CachedOp(step)(*arrays)
    assert_close([x.asnumpy() for x in [weight, *arrays[2:]]], updates.adam(*values))


def test_a_wrong_destination_changes_no_state():
    arrays = [array(np.ones(2)) for _ in range(3)]
    with pytest.raises(mx.MXNetError, match="out: expected shape"):
        mx.nd.nag_mom_update(*arrays, lr=1, out=array(np.ones(3)))
    assert (arrays[2].asnumpy() == 1).all()
