"""vmap: its arguments, its errors, and how it meets the other features. Each operator's rule is tested elsewhere."""

import collections
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import mxautograd as mx
from array_checks import assert_values, plainly, variable
from mxautograd import autograd, nd, vmap
from sample_calls import array

RNG = np.random.default_rng(0)
X, W = RNG.standard_normal((4, 3)), RNG.standard_normal((3, 2))


@pytest.mark.parametrize("wrap", [plainly, mx.jit])
def test_axes_in_and_out(wrap):
    x, w = array(X), array(W)
    assert_values(wrap(vmap(nd.dot, (0, None)))(x, w), X @ W)
    assert_values(wrap(vmap(nd.dot, (None, -1), out_axes=1))(x, w), X @ W)
    assert_values(wrap(vmap(lambda row: row @ w, 1, -1))(x.T), (X @ W).T)
    assert_values(wrap(vmap(vmap(lambda a, b: a * b, (None, 0)), (0, None)))(x[0], x[1]), np.outer(X[0], X[1]))


def test_containers_keywords_and_shared_values():
    Pair = collections.namedtuple("Pair", "first second")

    def function(batch, options, *, shift):
        return {
            "sum": batch["x"] * options.first + batch["scale"] + shift,
            "pair": Pair(batch["scale"], "text"),
            "no": None,
        }

    in_axes, out_axes = ({"x": 0, "scale": None}, None), {"sum": 1, "pair": None, "no": 0}
    result = vmap(function, in_axes, out_axes)({"x": array(X), "scale": array(X[0])}, Pair(2, "a"), shift=array(X))
    assert_values(result["sum"], (3 * X + X[0]).T)
    assert_values(result["pair"].first, X[0])
    assert (result["pair"].second, result["no"]) == ("text", None)


def test_a_result_that_the_items_share_is_repeated_and_results_have_storage_of_their_own():
    x, w = array(X), array(W)
    same, shared, again = vmap(lambda row: (row, w, row))(x)
    assert_values(shared, np.stack([W] * 4))
    same[:] = 0
    vmap(lambda row: w, out_axes=None)(x)[:] = 0
    assert_values(again, X)
    assert_values(x, X)
    assert_values(w, W)


def test_numpy_in_numpy_out_and_indices_keep_their_type():
    found = vmap(lambda row, index, w: nd.take(row @ w, index), (0, 0, None))(X, np.array([[0], [1], [1], [0]]), W)
    assert isinstance(found, np.ndarray)
    np.testing.assert_allclose(found[:, 0], (X @ W)[range(4), [0, 1, 1, 0]])


def test_indexing_by_each_items_own_index():
    x, index = array(X), array(np.array([2, 0, -1, 1]))
    assert_values(vmap(lambda row, i: row[i.reshape((1,))])(x, index), X[range(4), [2, 0, -1, 1]][:, None])
    assert_values(vmap(lambda i: x[i.reshape((1,)), 1:])(index), X[[2, 0, -1, 1], None, 1:])
    with pytest.raises(IndexError):
        vmap(lambda row, i: row[i.reshape((1,))])(x, index + 1)


@pytest.mark.parametrize("size", [0, 1])
def test_no_items_or_one(size):
    x = variable(X[:size])
    with autograd.record():
        y = vmap(lambda row: nd.sort(nd.softmax(row @ array(W).astype(x.dtype))))(x)
    assert y.shape == (size, 2)
    assert autograd.grad(y, x)[0].shape == (size, 3)


@pytest.mark.parametrize("wrap", [plainly, mx.jit])
@pytest.mark.parametrize("inner", [plainly, mx.jit, autograd.checkpoint])
def test_per_example_gradients(wrap, inner):
    def loss(w, row):
        return nd.tanh(row @ w).sum()

    gradients = wrap(vmap(lambda w, row: autograd.value_and_grad(inner(loss))(w, row)[1], (None, 0)))(
        array(W), array(X)
    )
    assert_values(gradients, X[:, :, None] * (1 - np.tanh(X @ W) ** 2)[:, None, :])


def test_closed_over_arrays_get_their_gradients_and_detached_ones_are_not_reached():
    x, w, unused = variable(X), variable(W), variable([1.0])
    with autograd.record():
        y = vmap(lambda row: (row @ w) * unused.detach())(x)
    with pytest.raises(mx.MXNetError, match="do not reach"):
        autograd.grad(y, unused, retain_graph=True)
    y.backward()
    assert_values(w.grad, np.repeat(X.sum(0)[:, None], 2, 1))
    assert_values(x.grad, np.repeat(W.sum(1)[None], 4, 0))


def scan_map(function):
    return lambda rows: mx.scan(lambda carry, row: (carry, function(row)), nd.zeros(1), rows)[1]


@pytest.mark.parametrize("wrap", [plainly, mx.jit])
@pytest.mark.parametrize("over_rows", [vmap, scan_map])
def test_a_gradient_whose_path_leaves_the_function_is_refused(wrap, over_rows):
    def gradients(w, rows_from, factor_from):
        with autograd.record():
            rows, factor = rows_from(w), factor_from(w)
            return over_rows(lambda row: autograd.grad((row * w * factor).sum(), w)[0])(rows)

    w = variable(W)
    assert_values(wrap(gradients)(w, nd.NDArray.detach, lambda w: 2), np.repeat(W[:, None], 3, 1) * 2)
    for rows_from, factor_from in [(plainly, lambda w: 2), (nd.sin, lambda w: 2), (nd.NDArray.detach, nd.sin)]:
        with pytest.raises(mx.MXNetError, match="computed from that one outside it"):
            wrap(gradients)(w, rows_from, factor_from)


@pytest.mark.parametrize("wrap", [plainly, mx.jit])
@pytest.mark.parametrize("inner", [plainly, mx.jit, autograd.checkpoint])
def test_a_pull_back_that_was_recorded_outside_can_be_mapped(wrap, inner):
    def rows(x):
        return vmap(autograd.vjp(inner(lambda x: nd.sin(x @ array(W))), x)[1])(nd.eye(2, dtype="float64"))[0]

    assert_values(wrap(rows)(array(X[0])), (W * np.cos(X[0] @ W)).T)


@pytest.mark.parametrize("wrap", [plainly, mx.jit])
@pytest.mark.parametrize(
    "draw",
    [
        lambda x: nd.random.normal(shape=(40,)),
        lambda x: nd.Dropout(nd.ones(40), p=0.5, mode="always"),
        lambda x: nd.random.multinomial(nd.ones(10) / 10, shape=40),
        lambda x: nd.shuffle(nd.arange(40)),
        lambda x: nd.random.uniform(x, x + 1, shape=40),
    ],
)
def test_each_item_gets_its_own_draws(wrap, draw):
    function = wrap(vmap(vmap(draw)))
    mx.random.seed(1)
    draws = np.concatenate([function(nd.zeros((2, 3, 1))).asnumpy().reshape(6, 40) for _ in range(2)])
    assert len(np.unique(draws, axis=0)) == 12


def test_draws_follow_each_items_parameters_and_backward_sees_the_same_mask():
    low = nd.array([[0], [10], [20]])
    assert_values(
        nd.floor(vmap(lambda x: nd.random.uniform(x, x + 1, shape=5))(low)), np.repeat([0, 10, 20], 5).reshape(3, 1, 5)
    )
    with autograd.train_mode():
        value, gradient = vmap(autograd.value_and_grad(lambda x: nd.Dropout(x, p=0.5).sum()))(nd.ones((3, 50)))
    assert_values(gradient.sum(axis=1, keepdims=True), value.asnumpy())


@pytest.mark.parametrize("wrap", [plainly, mx.jit])
@pytest.mark.parametrize("axis", [0, 1])
def test_mapped_states_are_updated_in_place_and_shared_ones_refused(wrap, axis):
    def normalise(x, mean, var):
        return nd.BatchNorm(x, nd.ones(3), nd.zeros(3), mean, var, momentum=0.5)

    x = nd.arange(24).reshape((2, 4, 3))
    mean, var = (nd.moveaxis(nd.zeros((2, 3)), 0, axis) for _ in range(2))
    with autograd.train_mode():
        wrap(vmap(normalise, (0, axis, axis)))(x, mean, var)
        with pytest.raises(mx.MXNetError, match="an array that the items share"):
            wrap(vmap(normalise, (0, None, None)))(x, nd.zeros(3), nd.ones(3))
    assert_values(nd.moveaxis(mean, axis, 0), x.asnumpy().mean(1) / 2)


def test_sparse_arrays_are_mapped_or_shared():
    matrix = array(np.triu(X)).tostype("csr")
    assert_values(
        vmap(lambda column: nd.dot(matrix, column.reshape((3, 1))), 1)(array(W)), (np.triu(X) @ W).T[..., None]
    )
    assert_values(vmap(nd.exp)(matrix), np.exp(np.triu(X)))


def test_threads_map_at_the_same_time():
    function = vmap(lambda row, scale: vmap(lambda item: item * scale)(row), (0, None))
    with ThreadPoolExecutor(4) as pool:
        for scale, result in enumerate(pool.map(lambda scale: function(array(X), scale), range(40))):
            assert_values(result, X * scale)


class Doubling(autograd.Function):
    def forward(self, x):
        return 2 * x

    def backward(self, dy):
        return 2 * dy


def nested(depth):
    return nd.sin if depth == 0 else lambda x: vmap(lambda _: nested(depth - 1)(x), out_axes=None)(nd.zeros(1))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: vmap(lambda a, b: a)(x, {"w": x.T}), r"args\[1\]\['w'\]: expected 4 items, as args\[0\] has, got 3"),
        (lambda x: vmap(lambda a, key: a)(x, key=x.T), r"kwargs\['key'\]: expected 4 items"),
        (lambda x: vmap(nd.sin, 2)(x), r"in_axes: expected one of the 2 axes of args\[0\], got 2"),
        (lambda x: vmap(nd.sin, 0, -3)(x), "out_axes: expected one of the 2 axes of result, got -3"),
        (lambda x: vmap(nd.sin, (0, 0))(x), r"in_axes: expected 1 entries for args, got \(0, 0\)"),
        (lambda x: vmap(len, ({"a": 0},))({"b": x}), r"in_axes: expected the keys \['b'\] for args\[0\]"),
        (lambda x: vmap(nd.sin, 0, (0, 0))(x), "out_axes: expected one axis for result"),
        (lambda x: vmap(nd.sin, None)(x), "at least one array to map over"),
        (lambda x: vmap(nd.sin, "0"), "in_axes: expected axes or None"),
        (lambda x: vmap(lambda a, b: a)(x, 2.0), r"args\[1\]: expected an array, got float; give it None in in_axes"),
        (lambda x: vmap(lambda a: (a, 1))(x), r"result\[1\]: expected an array, got int"),
        (lambda x: vmap(lambda a: None)(x), "at least one array"),
        (lambda x: vmap(lambda a: [a], 0, None)(x), r"an axis for result\[0\], which differs between items"),
        (lambda x: vmap(lambda a: a.asnumpy())(x), "cannot read"),
        (lambda x: vmap(lambda a: Doubling()(a))(x), "a custom function cannot be captured, by jit, vmap"),
        (lambda x: vmap(lambda a: a.reshape((1,) * 11 + (3,)))(x), "at most 12"),
        (lambda x: nested(33)(x), "at most 32 captures"),
    ],
)
def test_bad_calls_are_explained_and_leave_nothing_open(call, message):
    with pytest.raises(mx.MXNetError, match=message):
        call(array(X))
    assert_values(nested(32)(array(X)), np.sin(X))


def test_an_exception_passes_through_and_an_escaped_item_is_refused():
    escaped = []

    def function(row):
        escaped.append(row)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        vmap(vmap(function))(array(X))
    with pytest.raises(mx.MXNetError, match="no values"):
        escaped[0] + 1
