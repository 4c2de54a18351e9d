"""Pooling's vector paths against its definition, over sizes that the sample table is too small to reach."""

import numpy as np
import pytest

import mxautograd as mx
from mxautograd import autograd
from sample_calls import array, assert_close, on_threads
from samples.helpers.pooling import pool


def random_pooling(rng):
    axes = rng.randint(1, 4)
    kernel = rng.randint(1, 5, axes)
    size = kernel + rng.randint(0, [2, 4, 40][-axes:])
    convention = rng.choice(["valid", "full", "same"])
    params = {
        "kernel": tuple(kernel.tolist()),
        "stride": tuple(rng.randint(1, 4, axes).tolist()),
        "pad": tuple((rng.randint(0, kernel + 1) * (convention != "same")).tolist()),
        "pool_type": rng.choice(["max", "avg", "sum"]),
        "pooling_convention": convention,
        "count_include_pad": bool(rng.randint(2)),
    }
    if rng.randint(3):
        return (2, 3, *size), params
    return (2, *size, rng.randint(1, 20)), params | {"layout": f"N{'DHW'[-axes:]}C"}


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_values_and_adjoints_over_random_windows(dtype):
    rng = np.random.RandomState(0)
    for _ in range(80):
        shape, params = random_pooling(rng)
        values = rng.randn(*shape).astype(dtype)
        x = array(values)
        x.attach_grad()
        with autograd.record():
            y = mx.nd.Pooling(x, **params)
        expected = pool(values.astype("float64"), **params)
        filled = np.isfinite(expected)
        assert_close(np.where(filled, y.asnumpy(), 0), np.where(filled, expected, 0))
        assert (y.asnumpy()[~filled] == np.finfo(dtype).min).all()

        head = rng.randn(*y.shape).astype(dtype)
        y.backward(array(head))
        nudge = 1e-9 * rng.randn(*shape)
        change = pool(values + nudge, **params)[filled] - expected[filled]
        assert (x.grad.asnumpy() * nudge).sum() == pytest.approx(head[filled] @ change, abs=1e-12)


@pytest.mark.parametrize(
    ("shape", "params", "message"),
    [
        ((2, 3), {"kernel": (2,)}, "data: expected 3 to 5"),
        ((1, 1, 4, 4), {"kernel": (2,)}, "kernel: expected 2 sizes"),
        ((1, 1, 4), {"kernel": (5,)}, "kernel: expected a window that fits"),
        ((1, 1, 4), {"kernel": (0,)}, "kernel: expected"),
        ((1, 1, 4), {"kernel": (2,), "stride": (0,)}, "stride: expected"),
        ((1, 1, 4), {"kernel": (2,), "pad": (-1,)}, "pad: expected"),
        ((1, 1, 4), {"kernel": (2,), "pad": (1,), "pooling_convention": "same"}, "pad: expected none"),
        ((1, 1, 4), {"kernel": (2,), "pad": (2**31 - 1,)}, "fewer than 2"),
        ((1, 1, 4), {"kernel": (2,), "layout": "NHWC"}, "layout: expected"),
        ((1, 1, 4), {"kernel": (2,), "pool_type": "lp"}, "p_value: expected"),
    ],
)
def test_bad_windows_are_errors(shape, params, message):
    with pytest.raises(mx.MXNetError, match=message):
        mx.nd.Pooling(array(np.ones(shape)), **params)


@pytest.mark.parametrize("pool_type", ["max", "avg"])
def test_threads_change_nothing(pool_type):
    x = array(np.random.RandomState(0).randn(7, 61, 33, 35).astype("float32"))
    x.attach_grad()
    results = []
    for threads in (1, 3):
        with on_threads(threads):
            with autograd.record():
                y = mx.nd.Pooling(x, kernel=(3, 3), stride=(2, 2), pad=(1, 1), pool_type=pool_type)
            y.backward(y.detach())
        results.append(np.concatenate([y.asnumpy().ravel(), x.grad.asnumpy().ravel()]))
    np.testing.assert_array_equal(*results)


def test_bilinear_upsampling_infers_its_weight():
    y = mx.sym.UpSampling(mx.sym.var("data"), scale=3, sample_type="bilinear", num_filter=2, name="up")
    assert y.list_arguments() == ["data", "up_weight"]
    assert y.infer_shape(data=(1, 2, 4, 4))[:2] == ([(1, 2, 4, 4), (2, 1, 5, 5)], [(1, 2, 12, 12)])
