"""Plans read slices in place, and add their gradients and pad their results without a pass over memory for each."""

import numpy as np
import pytest
from plans import Plan, assert_compiles_rightly, compiled_and_eager

import mxautograd as mx
from mxautograd import fori_loop, jit, nd, sym
from sample_calls import on_threads

x = sym.var("x")


def test_a_program_reads_slices_in_place():
    left, right = (sym.slice_axis(x, axis=1, begin=k, end=k + 40) for k in (0, 1))
    assert Plan(left * right, "null", x=(5, 41)).forward == ["program[1]"]


@pytest.mark.parametrize(
    "function",
    [
        lambda u: u[:-2, 1:] * u[2:, :-1] + u[1:-1, 1:],
        lambda u: u[::-1] * u + u[:, ::-1],
        lambda u: (u * 2)[::2, 3:] * u[1::2, :-3].sum(1, keepdims=True),
        lambda u: nd.exp(u.reshape((2, 45, 700)).swapaxes(0, 1)).reshape(u.shape) * u,
        lambda u: nd.dot(u.T[:90, :90], u[:, :400]) * u[:, 100:500],
        lambda u: nd.pad(u[1:, 2:].reshape((1, 1, 89, 698)) * 3, "constant", (0, 0, 0, 0, 1, 0, 1, 1), 2) * u,
    ],
)
def test_slices_in_programs_give_eager_results(function):
    assert_compiles_rightly(function, (90, 700))


def test_the_gradients_of_slices_are_added_in_one_pass():
    up, middle, down = (sym.slice(x, begin=(k, k), end=(k + 98, k + 98)) for k in range(3))
    backward = Plan(up * middle * down, x=(100, 100)).backward
    assert [name for name in backward if "embed" in name] == ["_embed_all"]


@pytest.mark.parametrize(
    ("shape", "function"),
    [
        ((20011,), lambda u: u[:-3] * u[3:] + u[1:-2]),
        ((67, 131), lambda u: sum(u[i : 64 + i, j : 128 + j] * (i - j) for i in range(4) for j in range(3))),
        ((9, 23, 71), lambda u: u[1:, 1:, 1:] * u[:-1, 1:, :-1] + u[1:, :-1, :-1]),
        ((3, 3001), lambda u: u[:2, ::2] * u[1:, ::2] + u[:2, 1500:] + u[::2, :1501] + u[0, :1501]),
        ((90, 90), lambda u: (u[1:, 1:] * u.T[1:, :-1] + u[:-1, 1:]).sum() + nd.dot(u, u)[2:, 3:].sum()),
    ],
)
def test_joined_slice_gradients_give_eager_results(shape, function):
    assert_compiles_rightly(function, shape)


def padded(u):
    return nd.pad(u.reshape((1, 1, *u.shape)), "constant", (0, 0, 0, 0, 1, 1, 1, 1))[0, 0]


def diffused(u, rate):
    inner = u[1:-1, 1:-1]
    return padded(inner + rate * (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:] - 4 * inner))


def test_a_program_feeds_the_padding_and_the_slice_gradients_after_it():
    up, down = (sym.slice(x, begin=(0, 0, k, k), end=(1, 1, k + 98, k + 98)) for k in (0, 2))
    plan = Plan(sym.pad(up + down, "constant", (0, 0, 0, 0, 1, 1, 1, 1)), x=(1, 1, 100, 100))
    assert plan.forward == ["program[1][epilogue]", "_embed_all"]


def test_programs_that_read_one_large_array_are_joined():
    products = sym.Group([x * sym.var("y"), (x * sym.var("z")).softmax()])
    assert Plan(products, "null", x=(200, 200), y=(200, 200), z=(200, 200)).forward == ["program[2]", "softmax"]


@pytest.mark.parametrize("side", [2, 100])
def test_padding_with_a_number_keeps_it_when_added_to_another_result(side):
    def total(u):
        return mx.np.pad(u, (2, 0)) + mx.np.pad(u, 1, constant_values=5) + mx.np.pad(u, (0, 2))

    ones = np.ones((side, side))
    want = np.pad(ones, (2, 0)) + np.pad(ones, 1, constant_values=5) + np.pad(ones, (0, 2))
    np.testing.assert_array_equal(jit(total)(mx.np.array(ones)), want)


def test_padding_keeps_the_sign_of_zero_and_spreads_no_nan():
    values = np.full((120, 90), -0.0, "float32")
    values[0, 0] = values[-1, -1] = np.nan
    got, want = jit(lambda u: padded(u * 2))(nd.array(values)).asnumpy(), np.pad(values, 1)
    np.testing.assert_array_equal(got, want)
    assert np.array_equal(np.signbit(got) & (got == 0), np.signbit(want) & (want == 0))


@pytest.mark.parametrize("shape", [(70, 70), (3000, 34), (5, 1400)])
@pytest.mark.parametrize("rate", ["each", "one", "row"])
def test_a_stencil_in_a_loop_gives_the_results_of_a_python_loop(shape, rate):
    rates = {"each": (shape[0] - 2, shape[1] - 2), "one": (1, 1), "row": (1, shape[1] - 2)}
    looped, _ = compiled_and_eager(lambda u, r: fori_loop(0, 2, lambda _, u: diffused(u, r), u), shape, rates[rate])
    _, plain = compiled_and_eager(lambda u, r: diffused(diffused(u, r), r), shape, rates[rate])
    for got, want in zip(looped, plain, strict=True):
        np.testing.assert_allclose(got, want, rtol=1e-9, atol=1e-9 * np.abs(want).max())


@pytest.mark.parametrize("seed", range(40))
def test_random_stencils_give_eager_results(seed):
    rng = np.random.RandomState(seed)
    shape = [(90, 71), (6, 25, 40), (3, 4, 12, 45), (9, 700)][seed % 4]
    margins = rng.randint(0, 3, len(shape))
    inner = tuple(np.subtract(shape, margins))
    corners = [rng.randint(0, margins + 1) for _ in range(rng.randint(1, 6))]
    operators = [nd.add, nd.subtract, nd.multiply, lambda a, b: nd.sin(a) * b]
    joins, also_whole = [operators[k] for k in rng.randint(0, 4, len(corners))], rng.randint(3)

    def stencil(u, weights):
        result = weights
        for corner, join in zip(corners, joins, strict=True):
            result = join(result, u[tuple(slice(a, a + n) for a, n in zip(corner, inner, strict=True))])
        return [result * weights, result + u.softmax().max(), result * (u * u).mean()][also_whole]

    assert_compiles_rightly(stencil, shape, inner)


def test_a_stencil_gives_the_same_bits_on_any_number_of_threads():
    def steps(u, rate):
        return fori_loop(0, 2, lambda _, u: diffused(u, rate), u)

    results = []
    for threads in (1, 3):
        with on_threads(threads):
            results.append(compiled_and_eager(steps, (600, 500), (598, 498), dtype="float32")[0])
    for one, several in zip(*results, strict=True):
        np.testing.assert_array_equal(one, several)
