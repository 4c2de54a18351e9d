"""Sparse arrays, against NumPy on their dense values."""

import itertools
import pickle
import struct

import numpy as np
import pytest
import scipy.sparse

import mxautograd as mx
from mxautograd import autograd, nd, sym
from mxautograd._native import lib
from mxautograd.error import MXNetError, check

SPARSE = ("row_sparse", "csr")
STYPES = ("default", *SPARSE)
HUGE = 10**11  # as rows of a dense array, more than any memory


def draw(*shape, seed=0):
    """Small integers, with many zeros and some rows of zeros."""
    rng = np.random.RandomState(seed)
    values = rng.randint(-3, 4, shape) * (rng.rand(*shape) < 0.5)
    values[rng.rand(shape[0]) < 0.3] = 0
    return values.astype("float32")


def stored(values, stype):
    return nd.array(values, dtype=values.dtype).tostype(stype)


def assert_is(x, expected, stype):
    assert x.stype == stype
    np.testing.assert_allclose(x.asnumpy(), expected, rtol=1e-5, atol=1e-6)


def listed(*arrays):
    return [x.asnumpy().tolist() for x in arrays]


@pytest.mark.parametrize("dtype", ["float32", "float16", "int64", "bool"])
def test_the_parts_are_those_of_the_formats(dtype):
    values = draw(9, 5).astype(dtype)
    csr, peer = stored(values, "csr"), scipy.sparse.csr_matrix(values.astype("float64"))
    assert listed(csr.data, csr.indices, csr.indptr) == [a.tolist() for a in (peer.data, peer.indices, peer.indptr)]
    rows, kept = stored(values, "row_sparse"), np.flatnonzero(values.any(1))
    assert listed(rows.data, rows.indices) == [values[kept].tolist(), kept.tolist()]
    assert_is(nd.sparse.csr_matrix(peer.tocoo()), values, "csr")
    assert_is(nd.sparse.row_sparse_array((values[kept], kept), values.shape), values, "row_sparse")


@pytest.mark.parametrize(("source", "target"), list(itertools.product(STYPES, STYPES)))
@pytest.mark.parametrize("values", [draw(6, 4), np.ones((2, 3), "float32"), np.zeros((2, 3)), np.zeros((0, 3))])
def test_copies_between_any_two_types_are_independent(source, target, values):
    x = stored(values, source)
    copies = [x.tostype(target), x.copyto(stored(values + 1, target))]
    x += 1
    assert_is(x, values + 1, source)
    for copy in copies:
        assert_is(copy, values, target)


@pytest.mark.parametrize("stype", SPARSE)
def test_results_are_sparse_where_zeros_stay_zeros(stype):
    a, b = draw(7, 4), draw(7, 4, seed=1)
    x, y, dense = stored(a, stype), stored(b, stype), nd.array(b)
    for result, expected in [(x + y, a + b), (x * dense, a * b), (x / 2, a / 2), (nd.add_n(x, y, x), 2 * a + b)]:
        assert_is(result, expected, stype)
    for result, expected in [(x + 1, a + 1), (x.exp(), np.exp(a)), (x - dense, a - b), (x.sum(axis=0), a.sum(0))]:
        assert_is(result, expected, "default")


def test_a_result_never_shares_the_values_of_a_sparse_input():
    x = stored(np.ones((2, 3)), "row_sparse")
    for result in (nd.flatten(x), nd.BlockGrad(x), nd.add_n(x)):
        result *= 5
    assert_is(x, np.ones((2, 3)), "row_sparse")


@pytest.mark.parametrize("key", [np.s_[2:5, :], np.s_[3:3, :], np.s_[::2, :], np.s_[1:, 1:3], np.s_[:, ::-1]])
def test_slices_of_csr(key):
    values = draw(7, 4)
    begin, end, step = zip(*((k.start, k.stop, k.step) for k in key), strict=True)
    assert_is(nd.slice(stored(values, "csr"), begin, end, step), values[key], "csr")


@pytest.mark.parametrize("case", list(itertools.product(STYPES, STYPES, [False, True], [False, True], [0, 1])), ids=str)
def test_dot_and_its_gradients(case):
    *stypes, transpose_a, transpose_b, marked = case
    a, b, head = draw(6, 9), draw(9, 18, seed=1), draw(6, 18, seed=2)
    flips = (transpose_a, transpose_b)
    operands = [stored(v.T if flip else v, stype) for v, flip, stype in zip((a, b), flips, stypes, strict=True)]
    plain = nd.dot(*operands, *flips)
    operands[marked].attach_grad()
    with autograd.record():
        y = nd.dot(*operands, *flips)
    y.backward(nd.array(head))
    sparse_results = {
        ("csr", "default", True, False): "row_sparse",
        ("csr", "row_sparse", True, False): "row_sparse",
        ("default", "csr", False, False): "csr",
    }
    for result in (plain, y):
        assert_is(result, a @ b, sparse_results.get(case[:4], "default"))
    gradient = a.T @ head if marked else head @ b.T
    assert_is(operands[marked].grad, gradient.T if flips[marked] else gradient, stypes[marked])


def test_dot_with_a_vector_and_a_chosen_result_type():
    a, v = draw(6, 9), draw(9, seed=3)
    assert_is(nd.dot(stored(a, "csr"), nd.array(v)), a @ v, "default")
    assert_is(nd.dot(nd.array(v), stored(a.T, "csr"), forward_stype="default"), a @ v, "default")


def test_backward_uses_the_matrix_that_forward_saw_to_any_order():
    a, w = draw(4, 6), nd.array(draw(6, 2, seed=1))
    x = stored(a, "csr")
    w.attach_grad(stype="row_sparse")
    with autograd.record():
        loss = (nd.dot(x, w) ** 2).sum()
    x *= 7
    with autograd.record():
        (first,) = autograd.grad(loss, [w], create_graph=True)
    first.backward()
    assert_is(first, 2 * a.T @ a @ w.asnumpy(), "default")
    assert_is(w.grad, 2 * a.T @ a @ np.ones((6, 2)), "row_sparse")


def embed(module, indices, weight, rows):
    return module.Embedding(indices, weight, rows, 2, sparse_grad=True)


@pytest.mark.parametrize("compiled", [False, True])
def test_nothing_costs_what_is_not_stored(compiled):
    weight = nd.sparse.row_sparse_array(([[1, 2], [3, 4]], [5, HUGE - 1]), (HUGE, 2))
    x = nd.sparse.csr_matrix(([2, 10], [5, 77], [0, 1, 2]), (2, HUGE))
    indices = nd.array([HUGE - 1, 8, HUGE + 5], dtype="int64")

    def model(module, x, weight, indices):
        return module.dot(x * 3, weight).sum() + embed(module, indices, weight, HUGE).sum()

    cached = nd.CachedOp(model(sym, *map(sym.var, "xwi")))
    weight.attach_grad("add")
    for _ in range(2):
        with autograd.record():
            y = cached(x, weight, indices) if compiled else model(nd, x, weight, indices)
        y.backward()
    assert y.item() == 6 * (1 + 2) + 2 * (3 + 4)
    assert listed(weight.grad.indices, weight.grad.data) == [[5, 8, 77, HUGE - 1], [[n, n] for n in (12, 2, 60, 4)]]
    assert listed(nd.sparse.retain(weight, indices).data) == [[[0, 0], [3, 4]]]


@pytest.mark.parametrize(("request_", "stype"), list(itertools.product(["write", "add"], STYPES)))
def test_a_sparse_gradient_reaches_any_buffer_beside_a_dense_one(request_, stype):
    weight = nd.ones((4, 2))
    weight.attach_grad(request_, stype)
    for scale in (0, 1):
        with autograd.record():
            y = embed(nd, nd.array([3, 1, 3]), weight, 4).sum()
            y = y + embed(nd, nd.array([0]), weight * 5, 4).sum() if scale else y
        y.backward()
    times = 2 if request_ == "add" else 1
    assert_is(weight.grad, np.outer([5, times, 0, 2 * times], [1, 1]), stype)


@pytest.mark.parametrize(("step", "states"), [("sgd_update", 0), ("sgd_mom_update", 1), ("adam_update", 2)])
@pytest.mark.parametrize(("stype", "lazy"), list(itertools.product(["default", "row_sparse"], [False, True])))
def test_a_lazy_step_changes_only_the_rows_of_its_gradient(step, states, stype, lazy):
    gradient, before = draw(12, 3), [np.abs(draw(12, 3, seed=seed)) for seed in range(1, states + 2)]
    dense, tested = ([stored(values, kind) for values in before] for kind in ("default", stype))
    for (weight, *rest), kind in [(dense, "default"), (tested, "row_sparse")]:
        getattr(nd, step)(weight, stored(gradient, kind), *rest, lr=0.1, wd=0.5, lazy_update=lazy, out=weight)
    changed = gradient.any(1, keepdims=True) | (not lazy)
    for x, stepped, values in zip(tested, dense, before, strict=True):
        assert_is(x, np.where(changed, stepped.asnumpy(), values), stype)


@pytest.mark.parametrize(("stype", "other_row"), [("default", 0), ("row_sparse", 1)])
def test_ftrl_is_lazy_only_for_a_row_sparse_weight(stype, other_row):
    weight, z, n = (stored(np.full((2, 1), value), stype) for value in (1.0, 0.0, 0.0))
    nd.ftrl_update(weight, stored(np.array([[2.0], [0.0]]), "row_sparse"), z, n, lr=0.5, lamda1=0, out=weight)
    assert_is(weight, np.array([[1 / 3], [other_row]]), stype)  # z = 2 - 2 / lr, and the weight is -z lr / (1 + 2)


def test_an_executor_binds_sparse_arguments_and_gradients():
    a, w = draw(4, 6), draw(6, 2, seed=1)
    net = sym.dot(sym.var("x", __storage_type__="2"), sym.var("w"))
    executor = net.simple_bind(mx.cpu(), grad_req={"w": "write"}, x=a.shape, w=w.shape)
    (y,) = executor.forward(is_train=True, x=stored(a, "csr"), w=nd.array(w))
    executor.backward([nd.ones((4, 2))])
    assert executor.arg_dict["x"].stype == "csr"
    assert_is(y, a @ w, "default")
    assert_is(executor.grad_dict["w"], a.T @ np.ones((4, 2)), "row_sparse")


@pytest.mark.parametrize(
    ("data", "indices", "indptr", "message"),
    [
        ([1, 2], [0, 3], [0, 1, 2], "indices"),
        ([1, 2], [-1, 0], [0, 1, 2], "indices"),
        ([1, 2], [1, 1], [0, 2, 2], "indices"),
        ([1, 2], [0, 1], [0, 99, 2], "indptr"),
        ([1, 2], [0, 1], [-5, 1, 2], "indptr"),
        ([1, 2], [0, 1], [0, 1, 1], "indptr"),
        ([1, 2], [0, 1], [0, 2], "indptr"),
        ([1], [0, 1], [0, 1, 2], "data"),
    ],
)
def test_invalid_parts_are_refused_wherever_they_are_used(data, indices, indptr, message):
    x = nd.sparse.zeros("csr", (2, 3))
    for number, part in enumerate(map(nd.array, (data, indptr, indices)), -1):
        check(lib.MXNDArraySyncCopyFromNDArray(x._handle, part._handle, number))
    uses = [x.asnumpy, x.copy, x.abs, x.sum, lambda: nd.dot(x, nd.ones((3, 1))), lambda: pickle.dumps(x)]
    for use in [*uses, lambda: x.slice((0,), (1,)), lambda: nd.sparse.csr_matrix((data, indices, indptr), (2, 3))]:
        with pytest.raises(MXNetError, match=f"sparse array's {message}"):
            use()


def test_what_needs_elements_refuses_a_sparse_array():
    with pytest.raises(MXNetError, match="expected a dense array, got a csr one"):
        stored(draw(2, 2), "csr").reshape(4)
    with pytest.raises(MXNetError, match="two axes"):
        nd.ones(3).tostype("csr")
    assert not hasattr(nd.ones(3), "indices")


def test_a_small_file_cannot_claim_a_huge_indptr(tmp_path):
    def zeros_without_indptr(rows, count=1):
        empty = struct.pack("<iq", 1, 0)
        head = struct.pack("<Ii", 0xF993FAC9, 2) + empty + struct.pack("<i2q3i", 2, rows, 2, 1, 0, 0)
        record = head + 2 * (struct.pack("<i", 6) + empty)
        path = tmp_path / "zeros.params"
        path.write_bytes(struct.pack("<3Q", 0x112, 0, count) + count * record + struct.pack("<Q", 0))
        return path

    assert_is(nd.load(zeros_without_indptr(3))[0], np.zeros((3, 2)), "csr")
    for rows, count in (2**24, 1), (2**18, 5):
        with pytest.raises(MXNetError, match="expected an indptr"):
            nd.load(zeros_without_indptr(rows, count))
    assert [x.shape for x in nd.load(zeros_without_indptr(2**18, 4))] == [(2**18, 2)] * 4


def test_files_hold_the_parts(tmp_path):
    def shape(*sizes):
        return struct.pack(f"<i{len(sizes)}q", len(sizes), *sizes)

    head = struct.pack("<3QIi", 0x112, 0, 1, 0xF993FAC9, 1) + shape(1, 2) + shape(4, 2) + struct.pack("<4i", 1, 0, 0, 6)
    path = tmp_path / "sparse.params"
    nd.save(path, [nd.sparse.row_sparse_array(([[7, 8]], [3]))])
    assert path.read_bytes() == head + shape(1) + struct.pack("<2fqQ", 7, 8, 3, 0)
    path.write_bytes(head + shape(1) + struct.pack("<2fqQ", 7, 8, 4, 0))
    with pytest.raises(MXNetError, match="indices"):
        nd.load(path)
    for stype, values in itertools.product(SPARSE, [draw(5, 3), np.zeros((2, 2))]):
        assert_is(pickle.loads(pickle.dumps(stored(values, stype))), values, stype)


def test_a_csr_matrix_from_coordinates():
    matrix = mx.nd.sparse.csr_matrix(([1.0, 2.0, 4.0, 8.0], ([2, 0, 2, 2], [1, 2, 0, 1])), shape=(4, 3))
    assert (matrix.stype, matrix.asnumpy().tolist()) == ("csr", [[0, 0, 2], [0, 0, 0], [4, 9, 0], [0, 0, 0]])
    assert mx.nd.sparse.csr_matrix(([1.0], ([1], [2]))).shape == (2, 3)
    with pytest.raises(ValueError, match=r"inside shape \(2, 2\)"):
        mx.nd.sparse.csr_matrix(([1.0], ([1], [2])), shape=(2, 2))
    with pytest.raises(ValueError, match="of one length"):
        mx.nd.sparse.csr_matrix(([1.0, 2.0], ([1], [2])))


def test_a_shape_gives_sparse_zeros():
    for make, stype in (mx.nd.sparse.csr_matrix, "csr"), (mx.nd.sparse.row_sparse_array, "row_sparse"):
        zeros = make((2, 3))
        assert (zeros.stype, zeros.shape, zeros.data.size) == (stype, (2, 3), 0)


@pytest.mark.parametrize("weight_type", ["default", "row_sparse"])
@pytest.mark.parametrize("state_type", ["default", "row_sparse"])
@pytest.mark.parametrize(("step", "states"), [("sgd_mom_update", 1), ("adam_update", 2), ("ftrl_update", 2)])
def test_a_step_is_lazy_only_if_the_states_are_stored_like_the_weight(step, states, weight_type, state_type):
    def stepped(*types):
        weight, gradient = nd.ones((2, 1)).tostype(types[0]), nd.array([[1], [0]]).tostype(types[1])
        arrays = [weight, gradient, *(nd.ones((2, 1)).tostype(types[2]) for _ in range(states))]
        getattr(nd, step)(*arrays, lr=0.1, wd=0.5, out=weight)
        assert [array.stype for array in arrays[:3]] == list(types)
        return np.hstack([array.asnumpy() for array in (weight, *arrays[2:])])

    expected = stepped("default", "default", "default")
    assert expected[1, 0] != 1
    if weight_type == state_type and (step != "ftrl_update" or weight_type == "row_sparse"):
        expected[1] = 1
    np.testing.assert_allclose(stepped(weight_type, "row_sparse", state_type), expected, rtol=1e-6)


def test_indexing_a_sparse_array():
    dense = np.array([[1, 0], [0, 2], [3, 0]], "float32")
    matrix = stored(dense, "csr")
    for key, rows in [(slice(1, None), dense[1:]), (slice(None), dense), (-1, dense[2:])]:
        assert (matrix[key].stype, matrix[key].asnumpy().tolist()) == ("csr", rows.tolist())
    for array in (matrix, stored(dense, "row_sparse")):
        for key in (np.s_[1:], np.s_[:], np.s_[::2], np.s_[:, 1], np.s_[None], np.s_[[2, 0]]):
            assert array[key].asnumpy().tolist() == dense[key].tolist()


@pytest.mark.parametrize("axis", [None, 0, 1])
def test_getnnz_counts_stored_zeros_too(axis):
    peer = scipy.sparse.csr_matrix(([0.0, 2, 3], [1, 3, 3], [0, 2, 2, 3]), shape=(3, 4))
    counts = nd.contrib.getnnz(nd.sparse.csr_matrix((peer.data, peer.indices, peer.indptr), shape=(3, 4)), axis=axis)
    assert counts.asnumpy().tolist() == np.atleast_1d(peer.getnnz(axis)).tolist()


@pytest.mark.parametrize("stype", SPARSE)
def test_a_scattered_number_reaches_only_stored_entries(stype):
    values = draw(6, 4)
    is_stored = values != 0 if stype == "csr" else np.repeat(values.any(1, keepdims=True), 4, 1)
    x = stored(values, stype)
    assert_is(nd._internal._scatter_plus_scalar(x, 5), values + 5 * is_stored, stype)
    x.attach_grad(stype="default")
    with autograd.record():
        y = nd._internal._scatter_minus_scalar(x, 5)
    y.backward()
    assert_is(y, values - 5 * is_stored, stype)
    assert_is(x.grad, is_stored, "default")


@pytest.mark.parametrize("stype", STYPES)
def test_a_scattered_quotient_ignores_the_other_rows(stype):
    values = draw(6, 4)
    is_stored = values.any(1, keepdims=True)
    divisors = (np.abs(values) + 1) * is_stored
    divisor = stored(divisors, stype)
    divisor.attach_grad(stype="default")
    with autograd.record():
        y = nd._internal._scatter_elemwise_div(stored(values, "row_sparse"), divisor)
    y.backward()
    assert_is(y, values / (np.abs(values) + 1), "row_sparse")
    assert_is(divisor.grad, -values / (np.abs(values) + 1) ** 2, "default")


def test_a_jitted_function_sees_which_entries_are_stored():
    def function(x, rows, divisor):
        def total(x, divisor):
            quotient = nd._internal._scatter_elemwise_div(rows, divisor)
            return nd._internal._scatter_plus_scalar(x, 5).sum() + quotient.sum()

        value, gradients = autograd.value_and_grad(total, (0, 1))(x, divisor)
        return nd.contrib.getnnz(x), value, *gradients

    x = nd.sparse.csr_matrix(([0.0, 1], [0, 1], [0, 2]), shape=(1, 3))
    rows, divisor = nd.sparse.row_sparse_array(([[8.0]], [1]), shape=(2, 1)), nd.array([[0], [2]])
    for call in (function, mx.jit(function)):
        assert listed(*call(x, rows, divisor)) == [[2], [15], [[1, 1, 0]], [[0], [-2]]]


@pytest.mark.parametrize("mode", ["clip", "wrap"])
def test_rows_taken_from_a_csr_matrix_are_dense_and_cost_only_themselves(mode):
    values, rows = draw(6, 4), [5, 0, 0, 9, -2]
    x = stored(values, "csr")
    x.attach_grad(stype="default")
    with autograd.record():
        taken = nd.take(x, nd.array(rows), mode=mode)
    taken.backward()
    assert_is(taken, np.take(values, rows, 0, mode=mode), "default")
    assert_is(x.grad, np.take(np.eye(6), rows, 0, mode=mode).T @ np.ones((5, 4)), "default")
    assert (taken[0].shape, taken.reshape(-1).shape) == ((4,), (20,))
    side = 300_000  # a dense copy would take 360 GB
    large = nd.sparse.csr_matrix(([7], ([1], [3])), shape=(side, side))
    assert_is(nd.take(large, nd.array([1]), mode=mode), 7 * np.eye(1, side, 3), "default")


def test_results_that_only_mxnets_frontend_gets_sparse():
    values = draw(6, 4)
    squares = nd._internal._square_sum(stored(values, "row_sparse"), axis=1, keepdims=True)
    assert_is(squares, (values**2).sum(1, keepdims=True), "default")
    assert_is(nd.contrib.quadratic(stored(values, "csr"), a=2, b=3), 2 * values**2 + 3 * values, "default")


@pytest.mark.parametrize("stype", SPARSE)
def test_an_executors_outputs_are_dense(stype):
    values, x = draw(6, 4), sym.var("x")
    net = sym.Group([sym.relu(2 * x), sym.cast_storage(x, stype="csr")])
    rectified, same = net.bind(mx.cpu(), {"x": stored(values, stype)}).forward()
    assert_is(rectified.reshape(-1), 2 * np.maximum(values, 0).ravel(), "default")
    assert_is(same[1], values[1], "default")


@pytest.mark.parametrize("stype", SPARSE)
def test_a_full_step_is_stored_like_its_weight(stype):
    weight, gradient, velocity = draw(6, 4), draw(6, 4, seed=1), nd.ones((6, 4))
    stepped = nd.sgd_mom_update(stored(weight, stype), stored(gradient, "row_sparse"), velocity, lr=1, momentum=0.5)
    assert_is(velocity, 0.5 - gradient, "default")
    assert_is(stepped, weight + 0.5 - gradient, stype)


def test_a_dense_layer_takes_a_row_sparse_column_as_its_bias():
    x, w, b, head = draw(4, 3), draw(4, 3, seed=1), draw(4, 1, seed=2), draw(4, 4, seed=3)
    bias = stored(b, "row_sparse")
    bias.attach_grad(stype="default")
    with autograd.record():
        y = nd.FullyConnected(nd.array(x), stored(w, "row_sparse"), bias, num_hidden=4)
    y.backward(nd.array(head))
    assert_is(y, x @ w.T + b.T, "default")
    assert_is(bias.grad, head.sum(0)[:, None], "default")
    layers = mx.vmap(lambda bias: nd.FullyConnected(nd.array(x), nd.array(w), bias, num_hidden=4))
    assert_is(layers(nd.array([b, 2 * b])), [x @ w.T + b.T, x @ w.T + 2 * b.T], "default")


def test_selecting_by_a_sparse_mask_leaves_it_sparse():
    mask = nd.array([[1, 0, 0], [0, 0, 1]], dtype="bool").tostype("csr")
    assert nd.arange(6).reshape((2, 3))[mask].asnumpy().tolist() == [0, 5]
    assert mask.indices.asnumpy().tolist() == [0, 2]
