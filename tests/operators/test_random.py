"""What the samplers promise beyond their distributions, which the sample table checks."""

import numpy as np
import pytest
from scipy import stats

import mxautograd as mx
from mxautograd import autograd
from sample_calls import array, on_threads, operator_function

LARGE = 200_003


def draw(name, *arrays, seed=1, **params):
    mx.random.seed(seed)
    return operator_function(mx.nd, name)(*map(array, arrays), **params).asnumpy()


def mix(x):
    x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9 % 2**64
    x = (x ^ x >> 27) * 0x94D049BB133111EB % 2**64
    return x ^ x >> 31


def threefry(key, low, high):
    keys = [key % 2**32, key >> 32, (key ^ key >> 32 ^ 0x1BD11BDA) % 2**32]
    for turn in range(6):
        low, high = (low + keys[turn % 3]) % 2**32, (high + keys[(turn + 1) % 3] + turn) % 2**32
        for by in [(13, 15, 26, 6), (17, 29, 16, 24)][turn % 2] if turn < 5 else ():
            low = (low + high) % 2**32
            high = (high << by | high >> 32 - by) % 2**32 ^ low
    return low, high


def test_uniform_draws_are_threefry_on_every_processor():
    assert threefry(0, 0, 0) == (0x6B200159, 0x99BA4EFE)  # the generator's published test vector
    golden = 0x9E3779B97F4A7C15
    key = mix((mix(1 + golden) + golden) % 2**64)
    words = np.array([threefry(key, counter, 0) for counter in range(600)])
    np.testing.assert_array_equal(draw("_random_uniform", shape=1200), (words.ravel() >> 8) / 2**24)
    doubles = (words[:, 0] >> 1) / 2**31 + (words[:, 1] >> 10) / 2**53
    np.testing.assert_array_equal(draw("_random_uniform", shape=600, dtype="float64"), doubles)


@pytest.mark.parametrize("name", ["_random_uniform", "_random_normal", "_random_gamma", "_random_poisson"])
def test_draws_depend_on_seed_and_position_alone(name):
    with on_threads(1):
        alone = draw(name, shape=LARGE)
    with on_threads(3):
        np.testing.assert_array_equal(draw(name, shape=LARGE), alone)
    np.testing.assert_array_equal(draw(name, shape=77), alone[:77])
    assert (draw(name, shape=77, seed=2) != alone[:77]).any()


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_normal_draws_are_independent_and_have_tails(dtype):
    x = draw("_random_normal", shape=LARGE, dtype=dtype).astype("float64")
    following = mx.nd.random.normal(shape=LARGE, dtype=dtype).asnumpy()
    for a, b in [(x, following), *((x[lag:], x[:-lag]) for lag in (1, 16, 512)), (x[16:] ** 2, x[:-16] ** 2)]:
        assert abs(np.corrcoef(a, b)[0, 1]) < 4 / np.sqrt(LARGE)
    assert stats.binomtest(int((np.abs(x) > 3).sum()), LARGE, 2 * stats.norm.sf(3)).pvalue > 1e-4


def test_uniform_excludes_its_upper_bound_after_rounding():
    assert draw("_random_uniform", low=2**24, high=2**24 + 2, shape=100).max() == 2**24


def test_out_lends_its_shape_and_dtype():
    out = array(np.zeros((2, 3)))
    mx.nd.random.uniform(1, 2, out=out)
    assert (out.asnumpy() >= 1).all()
    assert mx.nd.random.uniform().shape == (1,)


def test_symbols_know_the_dtype_of_draws():
    data = mx.sym.var("data", dtype="float64")
    draws = [
        mx.sym.random.normal(shape=2, dtype="float16"),
        mx.sym.random.randint(0, 2, shape=2),
        mx.sym.random.poisson(data),
        mx.sym.sample_multinomial(data, get_prob=True),
    ]
    assert mx.sym.Group(draws).infer_type()[1] == [np.float16, np.int32, np.float32, np.int32, np.float64]


@pytest.mark.parametrize("create_graph", [False, True])
def test_a_cached_dropout_replays_its_mask_and_then_draws_anew(create_graph):
    dropout = mx.nd.CachedOp(mx.sym.Dropout(mx.sym.var("data"), p=0.5))
    x = array(np.ones(100))
    x.attach_grad()
    with autograd.record():
        first, second = dropout(x), dropout(x)
    for y in (first, second):
        np.testing.assert_array_equal(autograd.grad(y, [x], create_graph=create_graph)[0].asnumpy(), y.asnumpy())
    assert (first.asnumpy() != second.asnumpy()).any()


def test_dropout_passes_gradients_through_its_mask():
    x = array(np.ones(100))
    x.attach_grad()
    with autograd.record():
        y = mx.nd.Dropout(x, p=0.75)
    y.backward()
    assert set(y.asnumpy()) == {0, 4}
    np.testing.assert_array_equal(x.grad.asnumpy(), y.asnumpy())


def test_a_gamma_distribution_of_shape_zero_is_all_at_zero():
    assert draw("_random_gamma", alpha=0, shape=3).tolist() == [0, 0, 0]


@pytest.mark.parametrize(
    ("name", "arrays", "params", "message"),
    [
        ("_random_normal", [], {"scale": -1}, "scale"),
        ("_random_normal", [], {"dtype": "int32"}, "dtype"),
        ("_random_uniform", [], {"high": np.inf}, "high"),
        ("_random_uniform", [], {"shape": (2, -3)}, "shape"),
        ("_random_gamma", [], {"alpha": -1}, "alpha"),
        ("_random_exponential", [], {"lam": 0}, "lam"),
        ("_random_poisson", [], {"lam": np.nan}, "lam"),
        ("_random_negative_binomial", [], {"p": 0}, "p: "),
        ("_random_randint", [], {"low": 3, "high": 3}, "high"),
        ("_random_randint", [], {"low": 0, "high": 2**40}, "int32"),
        ("_sample_normal", [[0.0, 0.0], [1.0, -1.0]], {}, "sigma"),
        ("_sample_normal", [[0.0, 0.0], [1.0]], {}, "sigma: expected shape"),
        ("_sample_multinomial", [[0.0, 0.0]], {}, "a sum of 0"),
        ("_sample_multinomial", [[2.0, -1.0]], {}, "the value -1"),
        ("_sample_multinomial", [np.ones(257)], {"dtype": "uint8"}, "257 categories"),
        ("_sample_unique_zipfian", [], {"range_max": 3, "shape": (1, 4)}, "at most range_max"),
        ("_random_pdf_poisson", [np.ones((3, 2)), np.ones(2)], {}, "sample: expected"),
        ("Dropout", [[1.0]], {"p": 1.5}, "p: "),
        ("Dropout", [[1.0]], {"axes": (1,)}, "axes"),
    ],
)
def test_bad_parameters_are_errors_from_the_call(name, arrays, params, message):
    with pytest.raises(mx.MXNetError, match=message):
        operator_function(mx.nd, name)(*map(array, arrays), **params)
