"""The iterator over arrays, and what all iterators share: passes, parts and the last batch."""

import numpy as np
import pytest

import mxautograd as mx

X, Y = np.arange(20, dtype=np.float32).reshape(10, 2), np.arange(10)


def labels_of(iterator):
    return [y.asnumpy().tolist() for _, y in iterator]


@pytest.mark.parametrize(
    ("last_batch", "last", "pad"), [("keep", [8, 9], 0), ("pad", [8, 9, 0, 0], 2), ("roll_over", [8, 9, 0, 1], 2)]
)
def test_the_last_batch(last_batch, last, pad):
    batches = list(mx.io.ArrayIter(X, Y, batch_size=4, last_batch=last_batch))
    assert [y.asnumpy().tolist() for _, y in batches] == [[0, 1, 2, 3], [4, 5, 6, 7], last]
    assert [batch.pad for batch in batches] == [0, 0, pad]


def test_the_length_counts_batches():
    lengths = [len(mx.io.ArrayIter(X, batch_size=4, last_batch=last)) for last in ("keep", "discard", "pad")]
    assert lengths == [3, 2, 3]
    assert labels_of(mx.io.ArrayIter(X, Y, batch_size=4, last_batch="discard")) == [[0, 1, 2, 3], [4, 5, 6, 7]]
    assert labels_of(mx.io.ArrayIter(X, Y, batch_size=2**31 - 1)) == [list(range(10))]
    assert labels_of(mx.io.ArrayIter(X[:0], Y[:0], batch_size=3, last_batch="roll_over")) == []


@pytest.mark.parametrize("batch_size", [3, 4, 5, 20, 23])
def test_rolling_over_skips_and_repeats_nothing(batch_size):
    iterator = mx.io.ArrayIter(X, Y, batch_size=batch_size, last_batch="roll_over")
    passes = [labels_of(iterator) for _ in range(5)]
    seen = [label for batches in passes for batch in batches for label in batch]
    assert all(passes)
    assert seen == [i % 10 for i in range(len(seen))]


def test_shuffling_keeps_rows_together_and_differs_in_each_pass():
    iterator = mx.io.ArrayIter(X, Y, Y % 2 == 0, batch_size=10, shuffle=True, seed=1)
    (first,), (second,) = iterator, iterator
    x, y, is_even = (array.asnumpy() for array in first)
    assert sorted(y) == list(Y) != list(y) != list(second.index)
    assert (x == X[y]).all() and (is_even == (y % 2 == 0)).all() and (first.index == y).all()
    assert (x.dtype, y.dtype, is_even.dtype) == (np.float32, np.int64, np.bool_)


def test_every_order_is_equally_likely():
    iterator = mx.io.ArrayIter(Y[:3], batch_size=3, shuffle=True, seed=0)
    _, counts = np.unique([batch.index for _ in range(1200) for batch in iterator], axis=0, return_counts=True)
    assert len(counts) == 6 and np.abs(counts - 200).max() < 50


def test_the_order_follows_the_seed():
    def order(seed):
        mx.random.seed(seed)
        return labels_of(mx.io.ArrayIter(X, Y, batch_size=10, shuffle=True))

    assert order(3) == order(3) != order(4)


def test_parts_cover_the_rows_once():
    parts = [labels_of(mx.io.ArrayIter(X, Y, batch_size=9, num_parts=3, part_index=i)) for i in range(3)]
    assert parts == [[[0, 1, 2]], [[3, 4, 5]], [[6, 7, 8, 9]]]


def test_batches_are_copies_of_the_sources_class_without_history():
    source = mx.np.asarray(X)
    source.attach_grad()
    with mx.autograd.record():
        (x,), _ = mx.io.ArrayIter(source, batch_size=5)
    x[:] = -1
    assert type(x) is mx.np.ndarray and (source.asnumpy() == X).all()


def test_csr_rows_stay_sparse():
    dense = X * (X % 3 == 0)
    source = mx.nd.array(dense).tostype("csr")
    for batch in mx.io.ArrayIter(source, batch_size=4, shuffle=True, last_batch="pad"):
        expected = dense[batch.index] * (np.arange(4) < 4 - batch.pad)[:, None]
        assert batch[0].stype == "csr" and (batch[0].asnumpy() == expected).all()


@pytest.mark.parametrize(
    ("arrays", "parameters", "message"),
    [
        ((X, Y[:9]), {}, r"arrays\[1\]: expected 10 examples, as in the first array, got shape \(9,\)"),
        ((), {}, "at least one array"),
        ((["a"],), {}, "expected arrays of numbers"),
        ((X,), {"batch_size": 0}, "batch_size: expected a positive number"),
        ((X,), {"last_batch": "drop"}, "last_batch: expected .*discard"),
        ((X,), {"num_parts": 2, "part_index": 2}, "an index below it, got 2 and 2"),
    ],
)
def test_mistakes_are_named(arrays, parameters, message):
    with pytest.raises(mx.MXNetError, match=message):
        mx.io.ArrayIter(*arrays, **{"batch_size": 2} | parameters)


def test_a_loop_inside_a_loop_over_the_same_iterator_is_an_error():
    iterator = mx.io.ArrayIter(X, batch_size=2)
    with pytest.raises(mx.MXNetError, match="another pass"):
        [list(iterator) for _ in iterator]


def test_a_captured_function_cannot_take_a_batch():
    iterator = mx.io.ArrayIter(X, batch_size=2)
    with pytest.raises(mx.MXNetError, match="pass the batch in"):
        mx.jit(lambda w: w * next(iter(iterator))[0])(mx.nd.ones((2, 2)))


def test_unsigned_integers_become_int64_only_if_they_fit():
    ((x,),) = mx.io.ArrayIter(np.uint64([2**63 - 1]), batch_size=1)
    assert x.asnumpy().tolist() == [2**63 - 1]
    with pytest.raises(ValueError, match="that int64 can hold"):
        mx.io.ArrayIter(np.uint64([2**63]), batch_size=1)
