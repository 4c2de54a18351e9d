"""MXNet's requests for a faster backend succeed and change nothing. test_compat.py runs these."""

import mxnet as mx
import pytest
from mxnet import nd
from mxnet.gluon import nn
from numpy.testing import assert_allclose


def test_a_symbol_comes_back_as_a_copy():
    graph = mx.sym.BatchNorm(mx.sym.FullyConnected(mx.sym.var("data"), num_hidden=2), name="last")
    arrays = {"data": nd.ones((1, 3))}
    described = {"shape_dict": {"data": (1, 3)}, "type_dict": {"data": "float32"}, "stype_dict": {"data": "default"}}
    for hinted in (graph.get_backend_symbol("MKLDNN"), graph.optimize_for("MKLDNN", arrays, **described, option=1)):
        assert hinted.tojson() == graph.tojson()
        hinted._set_attr(__mood__="changed")
        assert graph.attr("__mood__") is None
    assert list(arrays) == ["data"]


@pytest.mark.parametrize(
    "hint", [lambda net, x: net.hybridize(backend="MKLDNN"), lambda net, x: net.optimize_for(x, backend="MKLDNN")]
)
def test_a_block_gives_the_same_values(hint):
    net, x = nn.HybridSequential(), nd.random.normal(shape=(2, 3, 5, 5))
    net.add(nn.Conv2D(4, 3), nn.BatchNorm(), nn.Activation("relu"))
    net.initialize()
    plain = net(x).asnumpy()
    hint(net, x)
    assert_allclose(net(x).asnumpy(), plain, atol=1e-6)
