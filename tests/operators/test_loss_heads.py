"""What the sample table cannot say of loss heads and normalisations: higher orders by convention, and inference."""

import numpy as np
import pytest

import mxautograd as mx
from mxautograd import autograd, nd, sym
from sample_calls import array, assert_close
from samples.nn.softmax import softmax

X, V = np.array([[0.5, -1, 2], [0, 1, -0.25]]), np.array([[1, 2, 3], [-1, 0.5, 2]])
P, S = softmax(X), 1 / (1 + np.exp(-X))
CLASSES = np.array([2.0, 0])


@pytest.mark.parametrize(
    ("operator", "label", "expected"),
    [
        ("SoftmaxOutput", CLASSES, P * (V - (P * V).sum(1, keepdims=True))),
        ("SVMOutput", CLASSES, 2 * V * [[1, 0, 0], [1, 1, 1]]),
        ("LinearRegressionOutput", V, V / 3),
        ("LogisticRegressionOutput", V, S * (1 - S) * V / 3),
        ("MAERegressionOutput", V, 0 * V),
    ],
)
def test_second_derivative_is_that_of_the_loss_whatever_gradient_arrives(operator, label, expected):
    x = array(X)
    x.attach_grad()
    with autograd.record():
        (gradient,) = autograd.grad(getattr(nd, operator)(x, array(label)), x, array(7 * V), create_graph=True)
    gradient.backward(array(V))
    assert_close(x.grad, expected)


def test_softmax_output_can_use_the_gradient_that_arrives():
    x = array(X)
    x.attach_grad()
    with autograd.record():
        y = nd.SoftmaxOutput(x, array(CLASSES), out_grad=True)
    y.backward(array(V))
    assert_close(x.grad, (P - [[0, 0, 1], [1, 0, 0]]) * V)


@pytest.mark.parametrize(
    ("operator", "params", "data", "arguments", "states"),
    [
        ("SoftmaxOutput", {}, (2, 3), [(2,)], []),
        ("SoftmaxOutput", {"multi_output": True}, (2, 3, 4, 5), [(2, 20)], []),
        ("SoftmaxOutput", {"preserve_shape": True}, (2, 3, 4), [(2, 3)], []),
        ("SVMOutput", {}, (2, 3), [(2,)], []),
        ("LinearRegressionOutput", {}, (2, 1), [(2,)], []),
        ("LogisticRegressionOutput", {}, (2, 3), [(2, 3)], []),
        ("softmax", {"use_length": True, "axis": 1}, (2, 3, 4), [(2, 4)], []),
        ("IdentityAttachKLSparseReg", {}, (2, 3), [], [(3,)]),
        ("BatchNorm", {"axis": -1}, (2, 3, 4), [(4,), (4,)], [(4,), (4,)]),
        ("LayerNorm", {}, (2, 3, 4), [(4,), (4,)], []),
        ("InstanceNorm", {}, (2, 3, 4), [(3,), (3,)], []),
        ("GroupNorm", {"num_groups": 2}, (3, 4, 5), [(2,), (2,)], []),
    ],
)
def test_shapes_follow_from_the_data(operator, params, data, arguments, states):
    layer = getattr(sym, operator)(sym.var("data"), **params)
    assert layer.infer_shape(data=data) == ([data, *arguments], [data], states)


@pytest.mark.parametrize("operator", ["SoftmaxOutput", "SVMOutput", "LinearRegressionOutput"])
def test_too_many_labels(operator):
    with pytest.raises(mx.MXNetError, match="label: expected as many entries"):
        getattr(nd, operator)(array(X), array(np.zeros(5)))


@pytest.mark.parametrize(
    ("operator", "expected"),
    [("SoftmaxOutput", np.array([[1, -2, 1], [1, 1, -2]]) / 3), ("SVMOutput", [[2, -2, 2], [2, 2, -2]])],
)
def test_of_too_many_inferred_labels_the_first_count(operator, expected):
    executor = getattr(sym, operator)(sym.var("x"), name="head").simple_bind(mx.cpu(), x=(2, 3, 1))
    with pytest.warns(mx.MXNetWarning, match=r"only the first 2 of shape \(2, 3\)"):
        executor.forward(is_train=True, head_label=np.array([[1, 2, 0], [0, 0, 0]]))
    executor.backward()
    np.testing.assert_allclose(executor.grad_dict["x"].asnumpy()[..., 0], expected, rtol=1e-6)
