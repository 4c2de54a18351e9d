"""Slicing, transposing, lookups and sorting over many shapes, and the parameters that they refuse."""

import numpy as np
import pytest

import mxautograd as mx
from mxautograd import autograd, nd
from sample_calls import array, assert_close, on_threads, operator_function

HUGE = 2**53


def random_arrays(rng, count):
    """Small ones of any rank, then a few that are large enough for tiles and threads."""
    shapes = [rng.randint(1, 10, rng.randint(1, 5)) for _ in range(count)]
    for shape in [*shapes, (700, 301), (40000, 3), (3, 70, 1, 650)]:
        yield rng.randint(-99, 99, shape).astype("float32")


def assert_moves_like(function, reference, values):
    """`reference` only moves elements, so applying it to their positions tells where each gradient belongs."""
    x = array(values)
    x.attach_grad()
    with on_threads(3):
        with autograd.record():
            results = [function(x), function(x)]
        assert_close(results[0], reference(values))
        autograd.backward(results, [y.detach() for y in results])
    sources = reference(np.arange(values.size).reshape(values.shape)).ravel()
    assert_close(x.grad, 2 * values * np.bincount(sources, minlength=values.size).reshape(values.shape))


def test_slices_follow_python():
    rng = np.random.RandomState(0)
    for values in random_arrays(rng, 200):
        bounds = [[rng.choice([None, rng.randint(-size - 2, size + 3)]) for size in values.shape] for _ in range(2)]
        ranges = (*bounds, [rng.choice([None, 1, 2, -1, -3, HUGE]) for _ in values.shape])
        where = tuple(map(slice, *ranges))
        assert_moves_like(lambda x, ranges=ranges: nd.slice(x, *ranges), lambda x, where=where: x[where], values)


def test_any_order_of_axes():
    rng = np.random.RandomState(1)
    for values in random_arrays(rng, 60):
        for axes in {tuple(rng.permutation(values.ndim).tolist()) for _ in range(4)}:
            assert_moves_like(
                lambda x, axes=axes: nd.transpose(x, axes), lambda x, axes=axes: x.transpose(axes), values
            )


def test_take_along_any_axis():
    rng = np.random.RandomState(2)
    for values in random_arrays(rng, 30):
        for axis, size in enumerate(values.shape):
            at = rng.randint(-2 * size, 2 * size, size + 1)
            assert_moves_like(
                lambda x, at=at, axis=axis: nd.take(x, array(at), axis, "wrap"),
                lambda x, at=at, axis=axis: x.take(at, axis, mode="wrap"),
                values,
            )


@pytest.mark.parametrize("dtype", ["float32", "float64", "int64"])
@pytest.mark.parametrize("length", [1, 7, 33, 255, 256, 3001])
def test_ranking_is_stable_and_exact(dtype, length):
    rng = np.random.RandomState(length)
    if dtype == "int64":
        pool = np.concatenate([2**62 + np.arange(50), -np.arange(50)])
    else:
        pool = np.concatenate([rng.randn(length), [0.0, -0.0, np.inf, -np.inf, np.nan]]).astype(dtype)
    values = rng.choice(pool, (5, length, 3))
    ranks = np.unique(values, return_inverse=True)[1].reshape(values.shape)
    for k in {1, min(5, length), length // 2 + 1, length}:
        for sign in (1, -1):
            with on_threads(3):
                got = nd.topk(array(values), axis=1, k=k, is_ascend=sign > 0, dtype="int64")
            assert_close(got, np.argsort(sign * ranks, axis=1, kind="stable")[:, :k])


def test_unused_parts_of_a_split_get_zeros():
    x = nd.ones((2, 3))
    x.attach_grad()
    with autograd.record():
        middle = nd.split(x, 3)[1]
    middle.backward()
    assert_close(x.grad, [[0, 1, 0], [0, 1, 0]])


def test_fills_take_their_shape_from_out():
    x = nd.zeros((2, 3))
    nd._internal._ones(out=x)
    assert_close(x, np.ones((2, 3)))
    nd._internal._set_value(2, out=x)
    assert_close(x, np.full((2, 3), 2))
    nd._internal._arange(start=4, infer_range=True, out=x.reshape((6,)))
    assert_close(x, [[4, 5, 6], [7, 8, 9]])


def test_a_bad_index_leaves_the_destination_alone():
    x = nd.ones((3, 2))
    with pytest.raises(mx.MXNetError, match="out of bounds"):
        nd._internal._scatter_set_nd(x, nd.zeros((2, 2)), array([[0, 3]]), shape=(3, 2), out=x)
    assert_close(x, np.ones((3, 2)))


@pytest.mark.parametrize(
    ("operator", "shapes", "params", "message"),
    [
        ("_zeros", [], {"shape": (HUGE, HUGE)}, "at most 2"),
        ("_arange", [], {"start": 0, "stop": 3, "step": 0}, "step that leads"),
        ("_arange", [], {"start": 3, "repeat": 0}, "repeat"),
        ("Reshape", [(2, 3)], {"shape": (4, -1)}, "6 elements"),
        ("squeeze", [(2, 1)], {"axis": 0}, "size 1"),
        ("transpose", [(2, 3)], {"axes": (0, 0)}, "once"),
        ("slice", [(2, 3)], {"begin": (0,), "end": (1,), "step": (0,)}, "step"),
        ("slice_axis", [(2, 3)], {"axis": 1, "begin": 1, "end": 4}, "within the 3"),
        ("slice_like", [(2, 3), (2, 4)], {}, "shape_like"),
        ("_window", [(5,)], {"whole": (5,), "extent": (3,), "stride": (HUGE,)}, "inside"),
        ("Concat", [(2, 3), (3, 3)], {}, "arg1: expected shape"),
        ("SliceChannel", [(2, 3)], {"num_outputs": 2}, "divides"),
        ("SliceChannel", [(2, 3)], {"num_outputs": 0}, "divides"),
        ("_split_v2", [(2, 3)], {"indices": (0, 2, 1)}, "rise"),
        ("take", [(1,), (2,)], {"mode": "raise"}, "expected 0 to 0, got 1"),
        ("pick", [(2, 3), (3,)], {}, "expected 2 of them"),
        ("Embedding", [(2,), (3, 3)], {"input_dim": 4, "output_dim": 3}, "weight: expected shape"),
        ("gather_nd", [(2, 3), (3, 1)], {}, "1 to 2 rows"),
        ("_unravel_index", [(2,)], {"shape": (2, 0)}, "positive"),
        ("tile", [(2, 3)], {"reps": (HUGE, HUGE)}, "at most 2"),
        ("diag", [(2, 3)], {"k": 3}, "diagonal"),
        ("Pad", [(2,)], {"mode": "reflect", "pad_width": (2, 0)}, "can fill"),
        ("im2col", [(1, 1, 4)], {"kernel": (HUGE,), "dilate": (HUGE,)}, "fits"),
        ("depth_to_space", [(1, 6, 1, 1)], {"block_size": 2}, "whole blocks"),
        ("topk", [(2, 3)], {"k": 4}, "at most the 3"),
        ("argsort", [(300,)], {"dtype": "uint8"}, "holds indices"),
        ("SequenceLast", [(2, 3), (2,)], {"use_sequence_length": True}, "sequence_length: expected shape"),
        ("_histogram", [(2,)], {"bin_cnt": 2}, "range"),
    ],
)
def test_refusals(operator, shapes, params, message):
    with pytest.raises(mx.MXNetError, match=message):
        operator_function(nd, operator)(*map(nd.ones, shapes), **params)


@pytest.mark.parametrize(
    ("build", "result", "expected"),
    [
        (lambda x: mx.sym.transpose(x, (1, 2, 0)), (3, 4, 2), (2, 3, 4)),
        (lambda x: mx.sym.swapaxes(x, 0, 1), (3, 2), (2, 3)),
        (lambda x: mx.sym.expand_dims(x, -2), (2, 1, 3), (2, 3)),
        (lambda x: mx.sym.stack(x, x, axis=1), (3, 2, 4), (3, 4)),
        (lambda x: mx.sym.split(x, 3)[1], (2, 4), (2, 12)),
        (lambda x: mx.sym.split(x, 3, squeeze_axis=True)[1], (2,), (2, 3)),
        (lambda x: mx.sym.concat(x, mx.sym.ones((2, 1))), (2, 4), (2, 3)),
        (lambda x: mx.sym._internal._rnn_param_concat(x, x, mx.sym.ones(4), dim=0), (10,), (3,)),
        (lambda x: mx.sym.Embedding(mx.sym.ones(2), x, 5, 3), (2, 3), (5, 3)),
    ],
)
def test_shapes_are_inferred_backwards(build, result, expected):
    arguments, _, _ = mx.sym.elemwise_add(build(mx.sym.var("x")), mx.sym.ones(result)).infer_shape()
    assert arguments == [expected]


@pytest.mark.parametrize("dtype", ["float32", "float64", "int32", "int64", "float16", "uint8"])
@pytest.mark.parametrize("shape", [(700, 3), (3, 700), (37, 16), (33, 41), (5, 1100), (9, 7, 19)])
def test_copies_between_layouts_keep_every_bit(shape, dtype):
    """Random bits include signalling NaNs, which arithmetic on the way would change."""
    count = int(np.prod(shape))
    values = np.frombuffer(np.random.RandomState(0).bytes(count * np.dtype(dtype).itemsize), dtype).reshape(shape)
    x = nd.array(values, dtype=dtype)
    pairs = [(nd.transpose(x), values.T), (nd.swapaxes(x, 0, 1), values.swapaxes(0, 1))]
    for axis in range(len(shape)):
        first = values.take([0], axis)
        pairs.append((nd.flip(x, axis), np.flip(values, axis)))
        pairs.append((nd.broadcast_to(nd.array(first, dtype=dtype), shape), np.broadcast_to(first, shape)))
    for found, expected in pairs:
        assert found.asnumpy().tobytes() == expected.tobytes()


@pytest.mark.parametrize("dtype", ["float32", "float64", "int64"])
@pytest.mark.parametrize("ascending", [False, True])
def test_the_first_few_are_the_start_of_the_whole_order(ascending, dtype):
    rng = np.random.RandomState(0)
    values = rng.randint(-9, 9, (40, 50)).astype(dtype)
    if dtype != "int64":
        values.flat[rng.randint(0, values.size, 150)] = rng.choice([np.nan, np.inf, -np.inf, -0.0], 150)
    ranks = np.unique(values, return_inverse=True)[1].reshape(values.shape)
    for axis in (0, 1):
        order = np.argsort(ranks if ascending else -ranks, axis, kind="stable")
        for k in (1, 3, 16, 17):
            found = nd.topk(array(values), axis=axis, k=k, is_ascend=ascending)
            np.testing.assert_array_equal(found.asnumpy(), order.take(range(k), axis))


@pytest.mark.parametrize("dtype", ["float32", "uint8"])
@pytest.mark.parametrize("mode", ["constant", "edge", "reflect"])
def test_padding_of_any_axes_by_any_widths(mode, dtype):
    rng = np.random.RandomState(0)
    for _ in range(60):
        x = rng.randint(1, 99, rng.randint(1, 12, rng.randint(1, 5))).astype(dtype)
        widths = [rng.randint(0, size if mode == "reflect" else 10, 2) for size in x.shape]
        padded = nd.pad(nd.array(x, dtype=dtype), mode=mode, pad_width=tuple(np.ravel(widths).tolist()))
        np.testing.assert_array_equal(padded.asnumpy(), np.pad(x, widths, mode))
