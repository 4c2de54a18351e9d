"""One row of the sample table, from which test_operators.py derives all of an operator's tests.

    Sample("tanh", [(2, 3)], np.tanh)
    Sample("log", [Positive(2, 3)], np.log)
    Sample("take", [(4, 3), Fixed([1, 1, 3])], lambda a, i: a[i.astype(int)], {"axis": 0})
    Sample("relu", [At([0, -1, 2])], lambda x: np.maximum(x, 0), gradients=[[0, 0, 1]])

An input is a shape (values of either sign, 0.2 to 0.8 from zero), or one of the classes below.
"""

import zlib
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, field

import numpy as np

FLOATS = ("float64", "float32", "float16")
INTEGERS = ("int32", "int64", "int8", "uint8")
NUMBERS = FLOATS + INTEGERS
EVERY_DTYPE = (*NUMBERS, "bool")


@dataclass
class Uniform:
    """Distinct values in a range, spread so that a small step never crosses a tie."""

    shape: tuple
    low: float
    high: float
    signed: bool = False
    differentiable = True
    dtype = None

    def draw(self, rng):
        size = int(np.prod(self.shape))
        unit = (rng.permutation(size) + rng.uniform(0.2, 0.8, size)) / max(size, 1)
        signs = rng.choice([-1, 1], size) if self.signed else 1
        return ((self.low + (self.high - self.low) * unit) * signs).reshape(self.shape)


def Positive(*shape):
    return Uniform(shape, 0.5, 1.5)


@dataclass
class At:
    """Given values that get a gradient, such as edge points."""

    values: object
    differentiable = True
    dtype = None

    def draw(self, rng):
        return np.array(self.values, dtype="float64")


@dataclass
class Fixed:
    """Given values that get none: indices, labels, states. Without a dtype they take that of the test."""

    values: object
    dtype: str | None = None
    differentiable = False

    def draw(self, rng):
        return np.array(self.values, dtype=self.dtype or "float64")


@dataclass
class Sample:
    operator: str
    inputs: list
    # NumPy's answer from float64 inputs: an array, or a list of the visible outputs. None if `check` judges instead.
    reference: Callable | None
    params: dict = field(default_factory=dict)
    _: KW_ONLY
    # For random operators: asserts something about (outputs, inputs), both lists of NumPy arrays.
    check: Callable | None = None
    # What the inputs' gradients are when every head gradient is one: a list with an entry per differentiable input, or
    # a function of all inputs that gives it. For edge points and loss heads; replaces finite differences.
    gradients: object = None
    # The highest order compared with finite differences. 0 for operators that update state or give no gradient.
    order: int = 3
    # The inputs that the call overwrites: a function of all inputs that gives {position: new value}.
    updates: Callable | None = None
    training: bool = True
    # The types that values are tested in. For integer types, drawn values are scaled by 10 and truncated.
    dtypes: tuple = FLOATS
    # The outputs' type, or one per output, if it is not the inputs'.
    output_dtype: object = None
    # Multiplies the tolerances, for ill-conditioned operators.
    slack: float = 1
    # The inputs are symmetric matrices, and finite differences keep them so.
    symmetric: bool = False
    # It reads values to find shapes, so it cannot be captured, and inference may leave sizes unknown.
    needs_values: bool = False

    def __post_init__(self):
        self.inputs = [Uniform(x, 0.2, 0.8, signed=True) if isinstance(x, tuple) else x for x in self.inputs]

    @property
    def differentiable(self):
        return [i for i, x in enumerate(self.inputs) if x.differentiable]

    def rng(self):
        return np.random.RandomState(zlib.crc32(self.operator.encode()))

    def draw(self, dtype="float64", rng=None):
        rng, arrays = rng or self.rng(), []
        for spec in self.inputs:
            values = spec.draw(rng)
            if isinstance(spec, Uniform) and dtype in INTEGERS:
                values = np.abs(10 * values) if dtype == "uint8" else 10 * values
            arrays.append(np.asarray(values).astype(spec.dtype or dtype))
        return arrays
