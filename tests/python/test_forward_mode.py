"""jvp, and the Jacobians that are batched from it or from reverse mode."""

import numpy as np
import pytest

import mxautograd as mx
from array_checks import assert_values, plainly
from mxautograd import autograd, nd
from mxautograd.autograd import gradcheck, hessian, jacfwd, jacobian, jacrev, jvp
from sample_calls import array

RNG = np.random.default_rng(0)
X, V, W = RNG.standard_normal(3), RNG.standard_normal(3), RNG.standard_normal((5, 3))
every_mode = pytest.mark.parametrize("transform", [jacobian, jacfwd, jacrev])


def in_a_loop(function):
    return lambda x: mx.scan(lambda carry, row: (carry, function(row)), x, x.reshape((1, -1)))[1][0]


def layer(x):
    return nd.tanh(array(W) @ x)


def layer_jacobian(x):
    return (1 - np.tanh(W @ x) ** 2)[:, None] * W


@every_mode
@pytest.mark.parametrize("outer", [plainly, mx.jit])
@pytest.mark.parametrize("inner", [plainly, mx.jit, autograd.checkpoint])
def test_jacobians_agree_with_the_formula(transform, outer, inner):
    assert_values(outer(transform(inner(layer)))(array(X)), layer_jacobian(X))
    assert_values(outer(mx.vmap(transform(inner(layer))))(array(W)), np.stack([layer_jacobian(x) for x in W]))
    assert gradcheck(outer(transform(inner(layer))), X, order=2)


@every_mode
def test_blocks_of_several_inputs_and_outputs(transform):
    def function(p, empty):
        return {"outer": p["a"].reshape((3, 1)) * p["b"], "constant": nd.ones(2), "index": p["a"].argmax(0)}, "aux"

    blocks, aux = transform(function, (0, 1), has_aux=True)({"a": X, "b": W[0, :2]}, np.zeros((0, 2)))
    assert aux == "aux"
    np.testing.assert_allclose(blocks["outer"][0]["a"], np.eye(3)[:, None] * W[0, :2, None])
    np.testing.assert_allclose(blocks["outer"][0]["b"], X[:, None, None] * np.eye(2))
    assert blocks["outer"][1].shape == (3, 2, 0, 2)
    np.testing.assert_array_equal(blocks["constant"][0]["a"], np.zeros((2, 3)), strict=True)
    np.testing.assert_array_equal(blocks["index"][0]["b"], np.zeros(2), strict=True)


@every_mode
def test_a_function_may_read_values_and_branch(transform):
    def function(x):
        while x.abs().max().asscalar() < 10:
            x = 2 * x
        return x

    assert_values(transform(function)(array([1.0, -3.0])), 4 * np.eye(2))
    assert_values(jvp(function, (array([1.0, -3.0]),), (array([1.0, 2.0]),))[1], [4, 8])


@every_mode
@pytest.mark.parametrize("inner", [plainly, mx.jit, autograd.checkpoint, in_a_loop])
def test_all_rows_see_the_same_random_draws(transform, inner):
    def function(x):
        y = inner(lambda x: nd.Dropout(x, p=0.5))(x)
        return y, y

    with autograd.train_mode():
        matrix, y = transform(function, has_aux=True)(nd.ones(40))
    assert_values(matrix, np.diag(y.asnumpy()))


@pytest.mark.parametrize("outer", [jacfwd, jacrev])
@pytest.mark.parametrize("inner", [jacfwd, jacrev])
def test_modes_nest(outer, inner):
    y = np.tanh(W @ X)
    expected = np.einsum("k,ki,kj->kij", -2 * y * (1 - y**2), W, W)
    np.testing.assert_allclose(outer(inner(layer))(X), expected)
    np.testing.assert_allclose(hessian(lambda x: layer(x).sum())(X), expected.sum(0))


def test_rows_come_in_chunks_when_each_needs_much_memory():
    """A row makes arrays of 8 MB, so that the 11 rows take several chunks, of which the last is short."""
    spread = np.linspace(0, 1, 100_000)

    def function(x):
        return nd.sin(x.reshape((-1, 1)) * array(spread)).mean(axis=1)

    x = np.linspace(0, 1, 11)
    for transform in (jacfwd, jacrev):
        np.testing.assert_allclose(transform(function)(x), np.diag((np.cos(x[:, None] * spread) * spread).mean(1)))


@pytest.mark.parametrize("flip", [False, True])
@pytest.mark.parametrize("transform", [jacfwd, jacrev])
def test_products_at_either_end_take_each_chunks_own_rows(transform, flip):
    first, last, copies = (
        RNG.standard_normal((4, 9)),
        RNG.standard_normal((7, 4)),
        nd.ones((150_000, 1), dtype="float64"),
    )

    def times(matrix, x):
        if flip:
            return nd.FullyConnected(x.reshape((1, -1)), array(matrix), array(matrix[:, 0]), num_hidden=len(matrix))
        return nd.dot(array(matrix.T), x, transpose_a=True)

    found = transform(lambda x: times(last, (times(first, x) * copies).mean(axis=0)))(np.ones(9))
    np.testing.assert_allclose(found.reshape(7, 9), last @ first)


@every_mode
def test_an_array_with_no_room_for_another_axis_gets_its_rows_one_by_one(transform):
    assert_values(transform(lambda x: nd.sin(x.reshape((3,) + (1,) * 11)).reshape((3,)))(array(X)), np.diag(np.cos(X)))


class Sine(autograd.Function):
    """Computes outside the tape, so its backward pass cannot be transposed."""

    def forward(self, x, scale):
        self.save_for_backward(x)
        return array(np.sin(x.asnumpy())) * scale

    def backward(self, dy):
        return array(dy.asnumpy() * np.cos(self.saved_tensors[0].asnumpy())), nd.zeros(1, dtype="float64")


class SineWithJvp(Sine):
    calls = 0

    def jvp(self, dx, dscale):
        SineWithJvp.calls += 1
        assert_values(dscale, [0])
        return dx * nd.cos(self.saved_tensors[0])


def tall(kind):
    return lambda x: kind()(array(W) @ x, nd.ones(1, dtype="float64"))


def test_a_custom_functions_own_jvp_is_used_and_can_be_differentiated():
    expected = np.cos(W @ X)[:, None] * W
    np.testing.assert_allclose(jvp(tall(SineWithJvp), (X,), (V,))[1], expected @ V)
    SineWithJvp.calls = 0
    np.testing.assert_allclose(jacobian(tall(SineWithJvp))(X), expected)
    assert SineWithJvp.calls == len(X)
    assert gradcheck(tall(SineWithJvp), X)
    np.testing.assert_allclose(
        jacrev(lambda x: jvp(tall(SineWithJvp), (x,), (V,))[1])(X), (-np.sin(W @ X) * (W @ V))[:, None] * W
    )


def test_a_backward_pass_outside_the_tape_is_refused_by_forward_mode_alone():
    np.testing.assert_allclose(jacobian(tall(Sine))(X), np.cos(W @ X)[:, None] * W)
    with pytest.raises(mx.MXNetError, match="gradient 0 was computed outside the tape"):
        jvp(tall(Sine), (X,), (V,))


def test_a_backward_pass_of_operators_is_transposed():
    class Product(autograd.Function):
        def forward(self, x, ignored):
            return array(W) @ x

        def backward(self, dy):
            return dy @ array(W), nd.zeros(3, dtype="float64")

    np.testing.assert_allclose(jvp(lambda x: Product()(x, x), (X,), (V,))[1], W @ V)


@pytest.mark.parametrize(
    ("rule", "error", "message"),
    [
        (lambda dx: 2 * dx, AssertionError, "order 1, by array 0: finite differences give .*, forward mode"),
        (lambda dx: dx[:2], mx.MXNetError, r"tangent 0: expected its result's shape \(5,\), got \(2,\)"),
        (lambda dx: (dx, dx), mx.MXNetError, "Wrong.jvp: expected a tangent for each of the 1 outputs, got 2"),
        (lambda dx: 1 / 0, ZeroDivisionError, "division"),
    ],
)
def test_a_wrong_jvp_is_reported(rule, error, message):
    class Wrong(Sine):
        def jvp(self, dx, dscale):
            return rule(dx)

    with pytest.raises(error, match=message):
        gradcheck(tall(Wrong), X)


@pytest.mark.parametrize("inner", [plainly, mx.jit, autograd.checkpoint, in_a_loop])
def test_jacobian_keeps_to_reverse_mode_behind_a_loss_head(inner):
    @inner
    def function(x):
        return nd.make_loss(array(W) @ x)

    np.testing.assert_allclose(jacobian(function)(X), np.tile(W.sum(0), (5, 1)))
    with pytest.raises(mx.MXNetError, match="cannot pass through make_loss"):
        jacfwd(function)(X)
    with pytest.raises(mx.MXNetError, match="cannot pass through make_loss"):
        jvp(function, (X,), (V,))


@pytest.mark.parametrize("wrap", [plainly, mx.jit])
@pytest.mark.parametrize("size", [1, 2])
@pytest.mark.parametrize(("function", "expected"), [(nd.reciprocal, -1024), (lambda x: x * 2**17, 128)])
def test_float16_tangents_are_computed_in_float32(function, expected, size, wrap):
    x = nd.full((size,), 2**-10, dtype="float16")  # the slopes, -2^20 and 2^17, are beyond float16
    tangent = wrap(lambda x: jvp(function, (x,), (x,))[1])(x)
    assert tangent.dtype == np.float16
    assert_values(tangent, [expected] * size)
