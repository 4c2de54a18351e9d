"""Making arrays, reading them, and their arithmetic."""

import copy
import ctypes
import gc
import operator
import threading

import numpy as np
import pytest

import mxautograd as mx
from array_checks import assert_values, live_handles, variable
from mxautograd import nd

DTYPES = ["float32", "float64", "float16", "uint8", "int32", "int8", "int64", "bool"]
A, B = np.array([[1.0, 2, 3], [4, 5, 6]]), np.array([3.0, 2, 0.5])
ARITHMETIC = ["add", "sub", "mul", "truediv", "mod"]
INFIX = [*ARITHMETIC, "pow", "eq", "ne", "lt", "le", "gt", "ge"]


@pytest.mark.parametrize("dtype", DTYPES)
def test_values_of_every_dtype_go_in_and_come_out(dtype):
    values = (A - 1).astype(dtype).T
    x = nd.array(values, dtype=dtype)
    assert (x.dtype, x.shape, x.ndim, x.size, len(x), x.stype) == (values.dtype.type, (3, 2), 2, 6, 3, "default")
    assert (x.asnumpy().dtype, x.asnumpy().tolist()) == (values.dtype, values.tolist())


def test_array_is_float32_unless_it_copies_an_ndarray():
    assert nd.array([1]).dtype is nd.array(A).dtype is np.float32
    source = nd.array([1, 2], dtype="int32")
    copied = nd.array(source)
    source += 1
    assert copied.dtype is np.int32
    assert_values(copied, [1, 2])


@pytest.mark.parametrize(
    ("make", "expected"),
    [
        (lambda: nd.zeros(2), np.zeros(2)),
        (lambda: nd.ones([2, np.int64(1)]), np.ones((2, 1))),
        (lambda: nd.full((1, 2), -1.5), [[-1.5, -1.5]]),
        (lambda: nd.arange(3), [0, 1, 2]),
        (lambda: nd.arange(1, 4, 2, repeat=2), [1, 1, 3, 3]),
        (lambda: nd.linspace(0, 1, 3), [0, 0.5, 1]),
        (lambda: nd.eye(2, 3, 1), np.eye(2, 3, 1)),
        (lambda: nd.full(2, 7, out=nd.empty(2, dtype="int8")), [7, 7]),
        (lambda: nd.array(np.zeros((0, 3))), np.zeros((0, 3))),
        (lambda: nd.concatenate([nd.array(A), nd.array(A)], axis=1), np.hstack([A, A])),
        (lambda: nd.moveaxis(nd.array([A, A]), (0, 1), (-1, 1)), np.moveaxis([A, A], (0, 1), (-1, 1))),
    ],
)
def test_helpers_make_what_numpy_makes(make, expected):
    assert_values(make(), expected)


@pytest.mark.parametrize(
    ("call", "kind", "message"),
    [
        (lambda: nd.array([[1], [2, 3]]), TypeError, "source_array"),
        (lambda: nd.array([1], dtype="complex64"), TypeError, "dtype: expected one of"),
        (lambda: nd.empty((2, 1.5)), TypeError, "shape"),
        (lambda: nd.empty(-1), RuntimeError, "shape"),
        (lambda: nd.NDArray([1, 2]), TypeError, "mx.nd.array"),
        (lambda: nd.ones(2).asscalar(), ValueError, "one element"),
        (lambda: bool(nd.ones(2)), ValueError, "one element"),
        (lambda: nd.ones(2) + nd.ones(3), RuntimeError, "broadcast_add"),
        (lambda: nd.ones(2) + nd.ones(2, dtype="float64"), RuntimeError, "float64"),
        (lambda: nd.maximum(nd.ones(2), "1"), TypeError, "maximum"),
        (lambda: nd.moveaxis(nd.ones((2, 2)), 2, 0), ValueError, "source"),
        (lambda: nd.ones(6).reshape(4, 2), RuntimeError, "shape"),
        (lambda: nd.ones(6).reshape(2, 2), ValueError, "6 elements"),
        (lambda: nd.array([1], "cpu"), TypeError, "ctx"),
        (lambda: nd.ones(2, mx.gpu()), RuntimeError, "GPU"),
        (lambda: nd.array([1], mx.gpu()), RuntimeError, "GPU"),
        (lambda: mx.Context("tpu"), ValueError, "device_type"),
    ],
)
def test_mistakes_are_mxnet_errors_and_also_the_fitting_builtin(call, kind, message):
    with pytest.raises(mx.MXNetError, match=message) as caught:
        call()
    assert isinstance(caught.value, kind)


@pytest.mark.parametrize("name", INFIX)
def test_infix_operators_match_numpy(name):
    infix = getattr(operator, name)
    assert_values(infix(nd.array(A), nd.array(B)), infix(A, B))
    for number in (2, 2.5, True, np.float32(3), np.int64(2)):
        assert_values(infix(nd.array(A), number), infix(A, number))
        assert_values(infix(number, nd.array(A)), infix(number, A))


@pytest.mark.parametrize("name", ARITHMETIC)
def test_in_place_operators_write_to_the_same_storage(name):
    in_place, infix = getattr(operator, "i" + name), getattr(operator, name)
    x = nd.array(A)
    view = x.detach()
    assert in_place(in_place(x, 2.5), nd.array(B)) is x
    assert_values(view, infix(infix(A, 2.5), B))


FUNCTIONS = {
    **{name: name for name in ["add", "subtract", "multiply", "divide", "power", "maximum", "minimum", "equal"]},
    **{name: name for name in ["not_equal", "greater", "greater_equal", "logical_and", "logical_or", "logical_xor"]},
    "modulo": "mod",
    "lesser": "less",
    "lesser_equal": "less_equal",
}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_functions_take_an_array_or_a_number_on_either_side(name):
    ours, numpys = getattr(nd, name), getattr(np, FUNCTIONS[name])
    assert_values(ours(nd.array(A - 1), nd.array(B)), numpys(A - 1, B))
    assert_values(ours(nd.array(A), 2), numpys(A, 2))
    assert_values(ours(2, nd.array(A)), numpys(2, A))
    assert ours(3, 2) == numpys(3, 2)


def test_unary_operators_and_matrix_products():
    x = nd.array(A - 3)
    assert_values(-x, 3 - A)
    assert_values(abs(+x), abs(A - 3))
    assert_values(x @ x.T, (A - 3) @ (A - 3).T)
    assert_values(x @ nd.array(B), (A - 3) @ B)
    assert_values(nd.array([A, -A]) @ nd.array([A.T, A.T]), [A @ A.T, -A @ A.T])


def test_other_operands_are_refused_rather_than_losing_the_gradient():
    x = variable(B)
    for call in (lambda: x + "1", lambda: pow(x, 2, 3)):
        with pytest.raises(TypeError):
            call()
    with pytest.raises(TypeError, match="asnumpy"), mx.autograd.record():
        np.unwrap(x)
    np.testing.assert_array_equal(np.asarray(x), B)
    assert operator.ne(x, None) is True
    assert {x: 1}[x] == 1


def test_scalars_and_repr():
    x = nd.array([[2.5]])
    assert (x.asscalar(), x.item(), float(x), int(x), bool(x), bool(x * 0)) == (2.5, 2.5, 2.5, 2, True, False)
    assert f"{x:.2f}" == "2.50"
    assert repr(nd.array(A)) == "\n[[1. 2. 3.]\n [4. 5. 6.]]\n<NDArray 2x3 @cpu(0)>"
    assert [row.asnumpy().tolist() for row in nd.array(A)] == A.tolist()


def test_copies_are_independent_and_views_are_not():
    x = nd.array(A)
    copies = [x.copy(), copy.copy(x), copy.deepcopy(x), x.astype("float32"), x.copyto(mx.cpu())]
    copies.append(x.copyto(nd.empty((2, 3), dtype="int32")))
    views = [x.reshape(3, 2), x.reshape((-1,)), x.reshape(shape=(0, 1, -1)), x.detach()]
    x += 1
    for other in copies:
        assert_values(other, A)
    for view, shape in zip(views, [(3, 2), (6,), (2, 1, 3), (2, 3)], strict=True):
        assert_values(view, (A + 1).reshape(shape))
    assert x.astype(np.float32, copy=False) is x.as_in_context(mx.cpu()) is x


def test_a_context_is_a_label_that_scopes_set_for_one_thread():
    elsewhere = []
    with mx.cpu(1), mx.cpu_pinned(2):
        made = [nd.zeros(1), nd.array([1]), nd.random.uniform()]
        thread = threading.Thread(target=lambda: elsewhere.append(nd.ones(1).context))
        thread.start()
        thread.join()
    assert {x.context for x in made} == {(made[0] + 1).ctx} == {mx.cpu_pinned(2)}
    assert elsewhere == [mx.current_context()] == [mx.cpu(0)]
    assert str(made[0].as_in_context(mx.cpu(3)).context) == "cpu(3)"
    assert mx.num_gpus() == 0


def test_handles_pass_between_the_package_and_ctypes():
    library, x, copied = ctypes.CDLL(mx.library_path()), nd.array(B), ctypes.c_void_p()
    assert library.MXShallowCopyNDArray(x.handle, ctypes.byref(copied)) == 0
    del x
    assert_values(nd.NDArray(copied), B)


def test_no_handle_outlives_its_array():
    def work():
        x = variable(A)
        with mx.autograd.record():
            y = nd.split(x * 2, num_outputs=3)[1].exp() + x[0, 1]
        mx.autograd.grad(y, x, create_graph=True)[0].backward()
        with pytest.raises(mx.MXNetError):
            x.grad + nd.ones(5)

    work()
    gc.collect()
    before = live_handles()
    work()
    gc.collect()
    assert live_handles() == before
