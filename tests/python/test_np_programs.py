"""Random NumPy programs give the same values, shapes and dtypes on NumPy and on mx.np, eager and under jit."""

import random
import re

import numpy as np
import pytest

import mxautograd as mx

pytestmark = pytest.mark.skipif(np.lib.NumpyVersion(np.__version__) < "2.0.0", reason="the reference is NumPy 2")

DTYPES = ["float64", "float32", "float16", "int64", "int32", "int8", "uint8", "bool"]
SHAPES = [(), (1,), (3,), (3,), (2, 3), (2, 3), (2, 1), (3, 3), (2, 1, 3), (0, 3)]
INPUTS, STEPS = 5, 25
TOLERANCE = {"float64": 1e-12, "float32": 1e-5, "float16": 4e-3}

# A capital other than T stands for a random choice: A and B are arrays, and X is an array or a number.
CHOICES = {
    "N": ["0", "2", "3", "-1", "0.5", "-1.25", "2.0", "True", "np.float32(1.5)", "np.int64(2)", "np.float64(0.25)"],
    "D": [f"np.{name if name != 'bool' else 'bool_'}" for name in DTYPES],
    "I": ["0", "1", "-1"],
    "R": ["None", "0", "-1", "(0, 1)", "()"],
    "K": ["True", "False"],
    "O": ["+", "-", "*", "//", "%", "&", "|", "^", "<", "<=", "==", "!=", ">", ">="],
    "U": ["abs", "negative", "sign", "square", "floor", "ceil", "rint", "isfinite", "logical_not", "invert", "copy"],
    "F": ["maximum", "minimum", "fmax", "add", "multiply", "logical_and", "logical_xor", "fmod", "less"],
    "G": ["sum", "prod", "max", "min", "any", "all"],
    "S": ["0", "-1", "1:", "::-1", "None", "..., 0", ":, None", "[0, 0, -1]", "0, 1", "..., ::2", "[0, 1], [1, 0]"],
    "E": ["exp", "sin", "tanh", "sqrt", "log1p", "arctan"],
    "M": ["mean", "var", "std"],
}
# With small multiples of a quarter these round nothing, so their results can go on to comparisons and floor.
EXACT = [
    *["A O B", "A O X", "X O A", "xp.U(A)", "xp.F(A, X)", "xp.F(X, A)", "A[S]", "A.T"] * 2,
    *["A.G(axis=R, keepdims=K)", "xp.G(A)", "A.argmax(axis=I)", "xp.argmin(A)"],
    *["(A * 1) ** 2", "-A", "~A", "A.cumsum(I)", "xp.sort(A, axis=I)", "xp.argsort(A, stable=True)", "xp.diff(A)"],
    *["xp.where(A > N, B, abs(X))", "xp.clip(A, -1, N)", "abs(A).astype(D)", "A.reshape(-1)", "xp.expand_dims(A, I)"],
    *["xp.stack([A, B], I)", "xp.concatenate([A, B], I)", "xp.hstack([A, B])", "xp.tile(A, 2)", "xp.roll(A, 1)"],
    *["xp.zeros_like(A)", "xp.full_like(A, 3)", "A + xp.arange(3)", "A * np.array([1, 0, 2], D)", "xp.triu(A)"],
    *["A @ B", "A @ B.T", "xp.dot(A, B)", "xp.outer(A, B)", "xp.einsum('...i,...i', A, B)", "A.G()"],
    *["assigned(A, np.s_[S], abs(X))", "assigned(A, B > N, 1)", "added(A, X)"],
]
ROUNDED = ["A / X", "X / A", "xp.E(A)", "A.M(axis=R)", "(abs(A) * 1) ** X", "xp.hypot(A, X)", "xp.logaddexp(A, B)"]
SHAPED_BY_VALUES = ["masked(A, B > N)", "masked(A, B != 0)", "xp.unique(A)", "xp.nonzero(A)[0]"]


def checked(array, key):
    """NumPy lets an empty mask of any shape pass, by an accident that the library does not repeat."""
    if hasattr(key, "shape") and key.shape != array.shape[: key.ndim]:
        raise IndexError
    return key


def masked(array, mask):
    return array[checked(array, mask)]


def assigned(array, key, value):
    array = array.copy()
    array[checked(array, key)] = value
    return array


def added(array, value):
    array = array.copy()
    array += value
    return array


def run(lines, xp, inputs):
    names = {"xp": xp, "np": np, "assigned": assigned, "added": added, "masked": masked}
    names |= {f"v{number}": x for number, x in enumerate(inputs)}
    for number, line in enumerate(lines, len(inputs)):
        names[f"v{number}"] = eval(line, names)
    return [names[f"v{number}"] for number in range(len(inputs), len(inputs) + len(lines))]


def random_input(rng, dtypes):
    shape, dtype = rng.choice(SHAPES), np.dtype(rng.choice(dtypes))
    pool = {"f": np.arange(-8, 9) / 4, "i": range(-3, 4), "u": range(5), "b": (0, 1)}[dtype.kind]
    return np.array(rng.choices(pool, k=int(np.prod(shape))), dtype).reshape(shape)


def random_line(rng, template, usable):
    arrays = [f"v{number}" for number in usable]
    choices = CHOICES | {"A": arrays, "B": arrays, "X": arrays[:5] + CHOICES["N"]}
    return re.sub(r"\b(?!T)[A-Z]\b", lambda letter: rng.choice(choices[letter[0]]), template)


def random_program(seed, templates):
    """Lines that NumPy runs without an error or a warning, and whose dtypes the library has."""
    rng = random.Random(seed)
    dtypes = [name for name in DTYPES if name != ("int8", "uint8")[seed % 2]]  # the two would promote to int16
    inputs = [random_input(rng, dtypes) for _ in range(INPUTS)]
    lines, values, usable = [], list(inputs), list(range(INPUTS))
    while len(lines) < STEPS:
        template = rng.choice(templates)
        line = random_line(rng, template, usable)
        try:
            with np.errstate(all="raise"):
                (value,) = run([line], np, values)
        except (TypeError, ValueError, IndexError, ArithmeticError, Warning):
            continue
        if value.dtype.name in dtypes and value.size < 100:
            wide = value.astype(float)
            if template not in ROUNDED and (abs(wide) <= 8).all() and (wide % 0.25 == 0).all():
                usable.append(len(values))
            lines.append(line)
            values.append(value)
    return lines, inputs, values[INPUTS:]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(60))
@pytest.mark.parametrize("compiled", [False, True], ids=["eager", "jit"])
def test_a_random_program(seed, compiled):
    lines, inputs, expected = random_program(
        seed + 1000 * compiled, EXACT + ROUNDED + SHAPED_BY_VALUES * (not compiled)
    )
    program = mx.jit(lambda *x: run(lines, mx.np, x)) if compiled else lambda *x: run(lines, mx.np, x)
    for _ in range(1 + compiled):
        for number, found in enumerate(program(*map(mx.np.array, inputs))):
            wanted = expected[number]
            message = f"v{INPUTS + number} of {lines[: number + 1]} on {inputs}"
            assert (type(found), found.shape, found.dtype) == (mx.np.ndarray, wanted.shape, wanted.dtype), message
            tolerance = TOLERANCE.get(wanted.dtype.name, 0)
            np.testing.assert_allclose(found.asnumpy(), wanted, tolerance, tolerance, err_msg=message)
