"""mx.np and mx.npx through MXNet's frontend. test_compat.py runs these."""

import numpy
import pytest
from mxnet import autograd, gluon, np, npx
from numpy.testing import assert_allclose


@pytest.fixture(autouse=True)
def numpy_mode():
    npx.set_np()
    yield
    npx.reset_np()


class Formula(gluon.HybridBlock):
    def hybrid_forward(self, F, x):
        return formula(F.np, x)


def formula(namespace, x):
    rows = namespace.concatenate([x, 1 - x.mean(axis=0, keepdims=True)])
    return namespace.where(rows > 0.5, rows**2, 0).std(axis=1).sum()


@pytest.mark.parametrize("hybridized", [False, True])
def test_a_formula_gives_numpys_value_and_slope(hybridized):
    values, step = numpy.array([[0.05, 0.7, 0.9], [0.8, 0.2, 0.6]]), 1e-6
    block, x = Formula(), np.array(values, dtype="float64")
    block.hybridize(hybridized)
    x.attach_grad()
    with autograd.record():
        y = block(x)
    y.backward()
    assert y.shape == ()
    assert_allclose(y.item(), formula(numpy, values))
    slope = (formula(numpy, values + step) - formula(numpy, values - step)) / (2 * step)
    assert_allclose(x.grad.sum().item(), slope, rtol=1e-6)


def test_a_recurrent_layer_infers_its_input_size():
    layer = gluon.rnn.LSTM(4, layout="NTC")
    layer.initialize()
    assert layer(np.ones((2, 5, 3))).shape == (2, 5, 4)
    assert layer.l0_i2h_weight.shape == (16, 3)


def test_one_result_comes_for_each_array():
    assert [y.shape for y in np.atleast_2d(np.ones(()), np.ones(3))] == [(1, 1), (1, 3)]
