"""The library's indexing calls under NumPy's rules, against NumPy, and where the classic rules warn."""

import random
import warnings

import numpy as np
import pytest

import mxautograd as mx
from array_checks import assert_values, variable
from mxautograd import autograd, nd
from mxautograd.ndarray._indexing import NUMPY_RULES, get_item, set_item, with_item


def array(values):
    return nd.NDArray._from_numpy(np.asarray(values), None)


def assert_same(result, expected):
    np.testing.assert_array_equal(result.asnumpy(), expected, strict=True)


def random_item(rng, sizes):
    """An item for the axes that are left, and how many it takes. Now and then it does not fit."""
    size = sizes[0] if sizes else 1

    def position():
        return rng.randint(-size, size - 1) if size and rng.random() < 0.97 else size

    def bound():
        return rng.choice([None, rng.randint(-4, 4)])

    kind = rng.choice(["integer", "slice", "whole", "new", "dots", "positions", "positions", "mask"])
    if kind == "positions":
        shape = rng.choice([(), (1,), (2,), (2,), (2, 1), (1, 2), (0,)])
        return np.array([position() for _ in range(int(np.prod(shape)))], np.int32).reshape(shape), 1
    if kind == "mask":
        shape = sizes[: rng.randint(0, 2)]
        return np.array([rng.random() < 0.6 for _ in range(int(np.prod(shape)))], bool).reshape(shape), len(shape)
    cut = slice(bound(), bound(), rng.choice([None, 2, -1, -2]))
    item = {"integer": position(), "slice": cut, "whole": slice(None), "new": None, "dots": ...}[kind]
    return item, int(kind not in ("new", "dots"))


def random_cases(seed, count):
    """Arrays of distinct values, each with a key and NumPy's selection, which is None if NumPy refuses."""
    rng = random.Random(seed)
    for _ in range(count):
        shape = tuple(rng.choice([0, 1, 2, 2, 3, 3, 3, 4]) for _ in range(rng.randint(0, 4)))
        values, key, axis = np.arange(1.0, np.prod(shape) + 1).reshape(shape), (), 0
        for _ in range(rng.randint(0, len(shape) + 1)):
            item, taken = random_item(rng, shape[axis:])
            key, axis = (*key, item), axis + taken
        if any(np.ndim(item) and item.dtype == bool and not item.size for item in key) and any(
            item is ... for item in key
        ):
            continue  # the ellipsis may move it to other axes, and NumPy does not check an empty mask's shape
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("error", DeprecationWarning)  # of a bad position in an empty selection
                selected = np.asarray(values[key])
        except (IndexError, DeprecationWarning):
            selected = None
        yield rng, values, key, selected


def random_value(rng, shape):
    """A number, or an array that broadcasts to the shape."""
    sizes = [size if rng.random() < 0.7 else 1 for size in shape[rng.choice([0, 0, 0, 1, len(shape)]) :]]
    return -np.arange(1.0, np.prod(sizes) + 1).reshape(sizes) if rng.random() < 0.8 else -7.0


def assigned(values, key, value):
    result = values.copy()
    result[key] = value
    return result


@pytest.mark.parametrize("dtype", ["float32", "int64", "int8", "bool"])
def test_random_keys_read_and_write_what_numpy_does(dtype):
    for rng, values, key, selected in random_cases(dtype, 600):
        whole = values.astype(np.int64)
        typed = np.asarray({"int64": whole + 2**60, "bool": whole % 3}.get(dtype, whole)).astype(dtype)
        x = array(typed)
        if selected is None:
            for call in (get_item, lambda x, key, flags: set_item(x, key, 1, flags)):
                with pytest.raises(IndexError):
                    call(x, key, NUMPY_RULES)
            assert_same(x, typed)
            continue
        assert_same(get_item(x, key, NUMPY_RULES), np.asarray(typed[key]))
        value = random_value(rng, selected.shape)
        given = value if isinstance(value, float) else array(value.astype(np.int64))
        expected = assigned(typed, key, value if isinstance(value, float) else value.astype(np.int64))
        assert_same(with_item(x, key, given, NUMPY_RULES), expected)
        assert_same(x, typed)
        set_item(x, key, given, NUMPY_RULES)
        assert_same(x, expected)


def credited(result, sources, weights):
    """The gradient of sum(weights * result), if each element of the result is a copy of one of the distinct sources."""
    return np.array([weights[result == source].sum() for source in sources.flat]).reshape(sources.shape)


def test_random_keys_send_each_gradient_to_the_element_that_was_copied():
    for rng, values, key, selected in random_cases("gradients", 600):
        if selected is None:
            continue
        value = np.asarray(random_value(rng, selected.shape))
        updated, x, v = assigned(values, key, value), array(values), array(value)
        x.attach_grad(), v.attach_grad()
        with autograd.record():
            results = get_item(x, key, NUMPY_RULES), with_item(x, key, v, NUMPY_RULES)
        for result, expected in zip(results, (selected, updated), strict=True):
            weights = np.arange(1.0, expected.size + 1).reshape(expected.shape)
            result.backward(array(weights))
            assert_same(x.grad, credited(expected, values, weights))
        assert_same(v.grad, credited(updated, value, weights))


def test_random_keys_trace_with_their_arrays_as_inputs():
    traced_masks = 0
    for rng, values, key, selected in random_cases("jit", 500):
        places = [i for i, item in enumerate(key) if isinstance(item, np.ndarray)]
        masks = sum(key[i].dtype == bool for i in places)
        if selected is None or (masks and len(places) > 1):
            continue

        def filled(arrays, key=key, places=places):
            return tuple(arrays[places.index(i)] if i in places else item for i, item in enumerate(key))

        x, arrays = array(values), [array(key[i]) for i in places]
        value = np.array(-7.0) if masks else np.asarray(random_value(rng, selected.shape))
        write = mx.jit(lambda x, arrays, v, filled=filled: with_item(x, filled(arrays), v, NUMPY_RULES))
        assert_same(write(x, arrays, array(value)), assigned(values, key, value))
        if masks:
            traced_masks += 1
            opposite = [~key[places[0]]]
            assert_same(write(x, [array(opposite[0])], array(value)), assigned(values, filled(opposite), value))
        else:
            read = mx.jit(lambda x, arrays, filled=filled: get_item(x, filled(arrays), NUMPY_RULES))
            assert_same(read(x, arrays), selected)
    assert traced_masks > 20


def test_a_traced_assignment_through_a_mask_has_gradients():
    @mx.jit
    def clipped(x, row):
        y = x * x
        y[(x[:, 0] > 1).astype("bool")] = row
        return y

    x, row = variable([[1, 2], [3, 4], [5, 6]]), variable([10, 20])
    with autograd.record():
        y = clipped(x, row)
    y.backward()
    assert_values(y, [[1, 4], [10, 20], [10, 20]])
    assert_values(x.grad, [[2, 4], [0, 0], [0, 0]])
    assert_values(row.grad, [2, 2])


def test_a_trace_refuses_what_needs_the_count_of_a_mask():
    x, mask = nd.array([1, 2, 3]), nd.array([1, 0, 1], dtype="bool")
    for function in (get_item, lambda x, mask: with_item(x, mask, x[:2])):
        with pytest.raises(mx.MXNetError, match="depends on its values"):
            mx.jit(function)(x, mask)
    assert_values(mx.jit(lambda x: x[np.array([True, False, True])])(x), [1, 3])


def test_contiguous_selections_are_views_but_one_element_is_not():
    x = array(np.zeros((2, 2, 2)))
    for key, is_view in [((1, 1), True), ((1, 1, 1, ...), True), ((1, 1, 1), False), ((..., 1), False), ([1], False)]:
        set_item(get_item(x, key, NUMPY_RULES), ..., 5, NUMPY_RULES)
        assert x.asnumpy().any() == is_view
        x[:] = 0


def test_floats_are_no_positions_and_numbers_must_fit():
    x = nd.zeros(2, dtype="uint8")
    with pytest.raises(IndexError, match="integers or bools, got float32"):
        get_item(x, nd.array([0]), NUMPY_RULES)
    for number, error in ((256, OverflowError), (-1, OverflowError), (np.nan, ValueError)):
        with pytest.raises(error, match="uint8 can hold"):
            set_item(x, 0, number, NUMPY_RULES)
    assert_values(x, [0, 0])
    with pytest.warns(mx.MXNetWarning, match="uint8 cannot hold 300, which becomes 44"):
        x[0] = 300


@pytest.mark.parametrize("dtype", ["float32", "int32"])
def test_the_classic_rules_warn_of_a_comparison_as_an_index(dtype):
    x, long = nd.array([-1, 2], dtype=dtype), nd.arange(9)
    for call in (
        lambda: x[x > 0],
        lambda: x.copy().__setitem__(nd.logical_not(x), 0),
        lambda: mx.jit(lambda x: x[x > 0])(x),
        lambda: long[(long > 2) * (long < 5)],
    ):
        with pytest.warns(mx.MXNetWarning, match="to bool"):
            call()


@pytest.mark.filterwarnings("error")
def test_positions_that_happen_to_be_0_and_1_get_no_warning():
    x = nd.array([2, -1])
    assert_values(x[x.argsort()], [-1, 2])
    assert_values(x[nd.arange(3) > 0], [2, -1, -1])
    assert_values(x[(x > 0).astype("int64")], [-1, 2])
    assert_values(x[(x > 0).astype("bool")], [2])
    assert_values(nd.arange(3)[[1, 1, 0]], [1, 1, 0])
