"""mx.np's array type: writing, views, and life beside mx.nd and NumPy."""

import copy
import pickle

import numpy as np
import pytest

import mxautograd as mx
from array_checks import assert_values, output_of
from mxautograd import autograd, nd

A = np.arange(1.0, 13).reshape(3, 4) / 4


def marked(values):
    x = mx.np.array(values)
    x.attach_grad()
    return x


def test_it_is_loaded_on_first_use():
    code = "import sys, mxautograd as mx; print('mxautograd.numpy' in sys.modules, mx.np is mx.numpy)"
    assert output_of(code) == "False True\n"


def test_the_repr_has_the_dtype():
    assert repr(mx.np.array([1.5, 2])) == "array([1.5, 2. ], dtype=float64)"
    assert repr(mx.np.zeros((0, 2), bool)) == "array([], shape=(0, 2), dtype=bool)"
    assert (str(mx.np.arange(3).sum()), f"{mx.np.ones(2).sum():.1f}") == ("3", "2.0")


@pytest.mark.parametrize("clone", [copy.copy, copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
@pytest.mark.parametrize("values", [A, np.array(3), np.zeros((2, 0), bool)])
def test_copies_keep_the_class(clone, values):
    cloned = clone(mx.np.array(values))
    assert (type(cloned), cloned.dtype) == (mx.np.ndarray, values.dtype)
    assert_values(cloned, values)


# In these statements `a` is computed from the function's argument, and `b` is a buffer of zeros.
WRITES = [
    "a[1] = a[0] ** 2",
    "a[1][2] = a[0, 0] * a[2, 3]",
    "a[:, 1:] += a[:, :-1] ** 2",
    "a[a > 1.1] = a[0, 1] ** 2",
    "a[[0, 0], [1, 1]] = a[2, :2]",
    "a[0] = [a[1, 1], 2, 3, a[2, 2]]",
    "a.T[0] = a[0, :3]; a.reshape(-1)[5] *= a[2, 2]",
    "c = a; c *= a; c //= 0.7; c += x",
    "v = a[:, ::2]; a[0] = a[1]; v[1] *= v[0]; b[:, :2] = v",
    "row = b[1]; b += a; b[0] = row * row",
    "for row in b: row += a[0] ** 2",
    "for row in b.T: row[1:] = a[1:, 0] ** 2",
    "u, v = np.split(a, 2, axis=1); u *= v; np.flip(v)[0] = u[0]",
    "c = a * 1; u, v = c[:, :3], c[:, 1:]; del c; u *= u; b[:, 1:] = v",
    "c = a.T.ravel(); c *= 2; b[0] = c[:4]",
    "c = a[[0, 1]]; c *= 2; d = a.flatten(); d *= 2",
    "s = a[0, 0]; t = s; s += a[1, 1]; b[0, :2] = np.stack([s, t])",
    "s = np.zeros_like(a, shape=()); t = s; s += a[1, 1]; b[0] = t",
    "np.multiply(a[0], a[1], out=b[2]); np.fill_diagonal(a, a[0, 3]); a.sort(0)",
    "a[:, 0].reshape(-1, 1)[1] = a[2, 2] ** 2; a[1, :].reshape(2, 2)[0] *= a[0, 1]; b.T.T.ravel()[3] = a[0, 0]",
    "c = a.reshape(-1)[::2].ravel(); c *= 2; a.T.ravel('F')[1] *= c[3]",
    "b[0] = a.T.ravel('K')[:4]; b[1] = a.T.reshape(12, order='A')[:4]; b[2] = a[::-1].T.flatten('K')[:4]",
    "s = a[0, 1, ...]; s *= a[2, 2]; t = a[1, :1].reshape(()); a[1] *= a[0]; b[0] = t",
    "np.einsum('ii->i', a[:, :3])[:] = a[0, 3] ** 2; c = np.einsum('ij->j', a); c *= 2",
    "np.copyto(a, a[0] ** 2, where=a > 1.1)",
    "x[0] = x[1] ** 2; x *= x; b += x",
]


@pytest.mark.parametrize("statements", WRITES)
def test_writes_give_numpys_values_and_their_gradients(statements):
    def function(x):
        names = {"np": np, "x": x, "a": x * 1, "b": np.zeros_like(x)}
        exec(statements, names)
        return np.stack([names["a"], names["b"]])

    expected, weights = function(A.copy()), np.cos(np.arange(24)).reshape(2, 3, 4)
    assert_values(function(mx.np.array(A)), expected)
    np.testing.assert_allclose(mx.jit(lambda x: function(x * 1))(A), expected)
    value, pull_back = autograd.vjp(function, A)
    np.testing.assert_allclose(value, expected)
    steps = 1e-6 * np.eye(A.size).reshape(-1, *A.shape)
    slopes = [np.sum(weights * (function(A + step) - function(A - step))) / 2e-6 for step in steps]
    np.testing.assert_allclose(pull_back(weights)[0].ravel(), slopes, atol=1e-6)


def test_a_variable_is_written_only_outside_a_recording():
    x = marked(A)
    with autograd.record():
        for write in (lambda: x.__iadd__(1), lambda: x[0].fill(1)):
            with pytest.raises(ValueError, match="write to a copy"):
                write()
        loss = (x * x).sum()
    loss.backward()
    assert type(x.grad) is mx.np.ndarray
    x -= x.grad
    assert_values(x, -A)
    assert_values(x.grad, 2 * A)


def test_ufunc_at_is_a_write_like_any_other():
    a = mx.np.zeros((2, 2))
    column = a[:, 0]
    np.add.at(a, ([0, 0], [0, 0]), mx.np.array([1.0, 2.0]))
    assert column.tolist() == [3, 0]
    with autograd.record():
        y = marked([1.0, 2.0]) * 1
        with pytest.raises(TypeError, match="lose the gradient"):
            np.add.at(y, [0], 1)
    assert y.tolist() == [1, 2]


def test_ascontiguousarray_copies_only_a_strided_view():
    a = mx.np.zeros((2, 2))
    mx.np.ascontiguousarray(a.T)[0] = 1
    mx.np.ascontiguousarray(a[1, :])[0] = 2
    assert a.tolist() == [[0, 0], [2, 0]]


def test_numpys_sign_keeps_an_ndarrays_nan():
    np.testing.assert_array_equal(np.sign(nd.array([np.nan, -2])).asnumpy(), [np.nan, -1])


def test_labels_are_keys_by_their_value():
    labels = mx.np.array([2, 2, 5])
    assert (set(labels), {2: "two"}[labels[1]]) == ({2, 5}, "two")


@pytest.mark.parametrize(
    "function",
    [
        lambda a: np.less(a, 1, dtype=bool),
        lambda a: np.pad(a.astype(int), 1, constant_values=2**60 + 1),
        lambda a: np.max(a.astype(int), initial=2**60 + 1),
        lambda a: np.min(a.astype(int), where=a < 0, initial=2**63 - 1),
    ],
)
def test_options_give_numpys_values(function):
    assert function(mx.np.array(A)).tolist() == function(A).tolist()


@pytest.mark.parametrize(
    ("function", "error"),
    [
        (lambda a: np.add(a, a, dtype=int), TypeError),
        (lambda a: np.concatenate([a, a], dtype=int), TypeError),
        (lambda a: mx.np.copyto(a.astype(int), a), TypeError),
        (lambda a: np.sum(a, out=a[0]), ValueError),
        (lambda a: np.pad(a, 1, "edge", constant_values=(1, 2)), ValueError),
        (lambda a: a.T.reshape(12, copy=False), ValueError),
    ],
)
def test_options_that_would_lose_values_are_refused(function, error):
    with pytest.raises(error):
        function(mx.np.array(A))


def test_views_do_not_pile_up():
    x = mx.np.zeros((2, 2))
    for _ in range(1000):
        x[0]
    assert len(x._place.family.members) < 40


def test_the_two_kinds_share_storage_and_a_tape():
    classic = nd.array(A)
    classic.attach_grad()
    with autograd.record():
        x = classic.as_np_ndarray()
        loss = nd.square(x[x > 2].as_nd_ndarray()).sum()
    loss.backward()
    assert (type(x), type(loss)) == (mx.np.ndarray, nd.NDArray)
    assert_values(classic.grad, 2 * A * (A > 2))
    x[0] = 7
    assert_values(classic[0], [7] * 4)


def test_numpys_rules_win_between_the_two_kinds():
    classic, x = nd.ones(2), mx.np.arange(2)
    for result in (classic + x, x + classic, classic * x.sum()):
        assert (type(result), result.dtype) == (mx.np.ndarray, np.float64)


def test_an_optimizer_takes_them():
    w, offset = mx.np.array(A), mx.np.array(1.0)
    optimizer = mx.optim.SGD([w, offset], 0.5)
    with autograd.record():
        loss = (w * w).sum() + offset
    loss.backward()
    optimizer.step()
    assert_values(w, 0 * A)
    assert_values(offset, 0.5)


def test_a_cast_to_an_integer_ends_the_gradient():
    np.testing.assert_array_equal(autograd.grad(lambda x: (x * x.astype("int32")).sum())(A), A.astype("int32"))


@pytest.mark.parametrize("dtype", ["uint8", "int64", "bool"])
@pytest.mark.parametrize(
    "function",
    [
        np.sum,
        np.mean,
        np.sqrt,
        lambda a: np.true_divide(a, 2),
        lambda a: np.equal(a, 1.5),
        lambda a: A[0] * a,
    ],
)
def test_numpys_functions_give_numpys_values_on_integer_ndarrays(function, dtype):
    values = np.array([100, 200, 0, 1]).astype(dtype)
    found, expected = np.asarray(function(nd.array(values, dtype=dtype))), np.atleast_1d(function(values))
    assert found.dtype == ("int64" if expected.dtype == "uint64" else expected.dtype)
    np.testing.assert_allclose(found, expected, rtol=1e-3)


def test_what_mx_np_lacks_gets_the_values_unless_that_loses_a_gradient():
    x = marked(A)
    np.testing.assert_array_equal(np.unwrap(x), np.unwrap(A))
    with autograd.record():
        np.testing.assert_array_equal(np.digitize(x * 1, [1, 2]), np.digitize(A, [1, 2]))
        np.testing.assert_array_equal(A[x * 1 > 2], A[A > 2])
        buffer = np.zeros_like(A)
        for refused in (np.unwrap, np.asarray, buffer.__iadd__, lambda x: np.mean(x, where=A > 1)):
            with pytest.raises(TypeError, match=r"would lose the gradient.*mx\.np"):
                refused(x * 1)
    assert not buffer.any()


@pytest.mark.parametrize("make", [nd.ones, mx.np.ones])
def test_other_overrides_get_their_turn(make):
    class Other:
        def __array_ufunc__(self, *args, **kwargs):
            return "ufunc"

        def __array_function__(self, *args):
            return "function"

        def __radd__(self, other):
            return "operator"

    x = make(2)
    assert (np.add(x, Other()), np.concatenate([x, Other()]), x + Other()) == ("ufunc", "function", "operator")


def test_the_array_api_finds_the_namespace():
    xp = mx.np.zeros(1).__array_namespace__(api_version="2024.12")
    assert xp is mx.np
    assert xp.isdtype(xp.result_type(xp.int32, xp.float32, 1), "real floating")
    assert list(xp.__array_namespace_info__().dtypes(kind="integral")) == ["uint8", "int32", "int8", "int64"]
    assert xp.ones(xp.__array_namespace_info__().capabilities()["max dimensions"] * (1,)).size == 1
    with pytest.raises(ValueError, match="copy=False"):
        xp.asarray([1], copy=False)
    shared = A.copy()
    xp.asarray(shared, copy=False)[0] = 0
    assert not shared[0].any()
