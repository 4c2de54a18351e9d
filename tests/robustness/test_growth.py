"""Work grows in proportion to a program's length. It is counted, by MXAGGetWork, and never timed."""

import numpy as np
import pytest
from valid_calls import must, operator

import mxautograd as mx
from array_checks import assert_values, variable, work_of
from mxautograd import autograd, nd
from mxautograd._native import encode_all, ffi, lib
from mxautograd.autograd import checkpoint

WIDTH = 80  # a row is then large enough for its memory to be counted


def assert_linear(program, size=100):
    """Eight times the size gives 8 times the work, somewhat more with a logarithm, and 64 times with a square."""
    small, large = work_of(lambda: program(size)), work_of(lambda: program(8 * size))
    assert 0 < large < 16 * small, (small, large)


@pytest.mark.parametrize("wrap", [lambda function: function, mx.jit, checkpoint], ids=["plain", "jit", "checkpoint"])
def test_a_gradient_in_each_step_of_a_recorded_loop(wrap):
    def program(steps):
        w, q = variable([1], dtype="float64"), variable([1], dtype="float64")
        step = wrap(lambda q: q - 0.001 * autograd.grad(q * q * w, q, create_graph=True)[0])
        with autograd.record():
            for _ in range(steps):
                q = step(q)
        q.backward()
        assert_values(w.grad, [-0.002 * steps * 0.998 ** (steps - 1)])

    assert_linear(program)


@pytest.mark.parametrize("order", [list, reversed, np.random.default_rng(0).permutation])
def test_writing_rows_while_earlier_rows_are_saved(order):
    def program(rows):
        table, w = nd.zeros((rows, 2)), variable([1, 1])
        with autograd.record():
            total = 0
            for value, row in enumerate([*order(range(rows))] * 2):
                nd.full(2, value).copyto(table[int(row)])
                total = total + table[int(row)] * w
        total.backward()
        assert_values(w.grad, [sum(range(2 * rows))] * 2)

    assert_linear(program, 40)


def test_saved_prefixes_of_a_growing_table_are_not_copied():
    def program(rows):
        table, w = nd.zeros((rows, WIDTH)), variable(np.ones((WIDTH, 1)))
        with autograd.record():
            total = 0
            for row in range(rows):
                nd.ones(WIDTH).copyto(table[row])
                total = total + nd.dot(table[: row + 1], w)[0]

    assert work_of(lambda: program(800)) < 800 * 800 * WIDTH * 4 / 64 / 20


def test_overlapping_saved_views_all_keep_their_values():
    numbers = np.random.default_rng(0)
    table, values, terms, expected = nd.zeros(60), np.zeros(60), [], []
    for step in range(400):
        start, stop = sorted(numbers.choice(61, 2, replace=False).tolist())
        if numbers.random() < 0.2:
            stop = min(stop, start + 3)
            table[start:stop], values[start:stop] = step, step
            continue
        w = variable(np.ones(stop - start))
        with autograd.record():
            terms.append((w, table[start:stop] * w))
        expected.append(values[start:stop].copy())
        if numbers.random() < 0.3:
            dropped = numbers.integers(len(terms))
            del terms[dropped], expected[dropped]
    for (w, term), seen in zip(terms, expected, strict=True):
        assert_values(autograd.grad(term, w)[0], seen)


@pytest.mark.parametrize("dtype", ["float32", "float16"])
@pytest.mark.parametrize(
    ("table_type", "gradient_type"), [("default", "default"), ("default", "row_sparse"), ("row_sparse", "row_sparse")]
)
def test_many_sparse_lookups_in_one_table(table_type, gradient_type, dtype):
    def program(rows):
        table = nd.ones((rows, WIDTH), dtype=dtype).tostype(table_type)
        table.attach_grad(stype=gradient_type)
        with autograd.record():
            found = [
                nd.Embedding(nd.array([row, 0]), table, input_dim=rows, output_dim=WIDTH, dtype=dtype, sparse_grad=True)
                for row in range(rows)
            ]
        autograd.backward(found)
        assert_values(
            table.grad[:, 0] if gradient_type == "default" else table.grad.data[:, 0], [rows + 1] + [1] * (rows - 1)
        )

    assert_linear(program)


PARTS = {
    "row": lambda x, t: x[t],
    "slice": lambda x, t: x[t : t + 1, :],
    "column": lambda x, t: nd.slice_axis(x, axis=0, begin=t, end=t + 1),
    "take": lambda x, t: nd.take(x, nd.array([t])),
    "index": lambda x, t: x[nd.array([t], dtype="int64")],
}


@pytest.mark.parametrize("dtype", ["float32", "float16"])
@pytest.mark.parametrize("part", PARTS.values(), ids=PARTS.keys())
def test_each_row_in_a_loop_to_the_third_order(part, dtype):
    def program(rows):
        values = np.arange(rows * WIDTH).reshape(rows, WIDTH) % 5
        x = variable(values, dtype=dtype)
        with autograd.record():
            (first,) = autograd.grad([part(x, t) ** 3 for t in range(rows)], x, create_graph=True)
            (second,) = autograd.grad(first, x, create_graph=True)
        second.backward()
        for found, expected in [(first, 3 * values**2), (second, 6 * values), (x.grad, 6 + 0 * values)]:
            assert_values(found, expected)

    assert_linear(program, 30)


def test_a_gradient_that_was_summed_in_place_still_makes_a_symbol():
    x = variable([[1], [2], [3]])
    with autograd.record():
        (slope,) = autograd.grad([x[t].square() * t for t in range(3)], x, create_graph=True)
    assert_values(nd.CachedOp(autograd.get_symbol(slope))(x + 1), [[0], [6], [16]])


def test_a_recorded_call_with_many_inputs_and_destinations():
    def program(count):
        inputs, out = [variable([k]) for k in range(count)], [nd.zeros(1) for _ in range(count)]
        lists = [ffi.new("NDArrayHandle[]", [x._handle for x in arrays]) for arrays in (inputs, out)]
        outputs, parameters = ([count], [lists[1]]), (1, encode_all(["num_outputs"]), encode_all([str(count)]))
        with autograd.record():
            must(lib.MXImperativeInvoke(operator("amp_multicast"), count, lists[0], *outputs, *parameters))
        assert_values(nd.concat(*out, dim=0), np.arange(count))

    assert_linear(program, 20)
