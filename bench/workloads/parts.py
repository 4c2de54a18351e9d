"""What workloads are made of. Each is written once against `Ops`, so that every library computes the same maths."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

Array = Any  # of whichever library runs the workload
Arrays = Sequence[Array]
Floats = NDArray[np.float32]
Random = np.random.RandomState

LEARNING_RATE = 0.01
ADAM_RATE = 0.001
NORM_EPSILON = 1e-5


def repeat_in_python(advance: Callable[..., Array], count: int, state: Array, *fixed: Array) -> Array:
    for _ in range(count):
        state = advance(state, *fixed)
    return state


@dataclass
class Ops:
    """One library's spelling of the operators. Sizes are passed along because a Symbol has no shape."""

    tanh: Callable[[Array], Array]
    exp: Callable[[Array], Array]
    log: Callable[[Array], Array]
    sqrt: Callable[[Array], Array]
    sigmoid: Callable[[Array], Array]
    softplus: Callable[[Array], Array]
    relu: Callable[[Array], Array]
    relu6: Callable[[Array], Array]
    gelu: Callable[[Array], Array]
    sum: Callable[[Array], Array]
    log_softmax: Callable[[Array], Array]
    class_loss: Callable[[Array, Array], Array]  # the mean cross-entropy of logits and class numbers
    reshape: Callable[[Array, tuple[int, ...]], Array]
    transpose: Callable[[Array, tuple[int, ...]], Array]
    split: Callable[[Array, int], Arrays]  # into equal parts of axis 1
    join: Callable[[Array, Array], Array]  # along axis 1
    frame: Callable[[Array], Array]  # puts a border of zeros around a matrix
    lookup: Callable[[Array, Array], Array]  # table, row numbers
    dense: Callable[[Array, Array, Array, int], Array]  # x, weight, bias, outputs
    conv: Callable[[Array, Array, Array, int, int, int, int], Array]  # x, weight, bias, filters, size, stride, pad
    depthwise: Callable[[Array, Array, int], Array]  # x, 3x3 weight, stride
    up_conv: Callable[[Array, Array], Array]  # a transposed convolution of 2x2, with stride 2
    upsample: Callable[[Array], Array]  # repeats each pixel 2x2 times
    max_pool: Callable[[Array, int, int, int], Array]  # x, size, stride, pad
    global_pool: Callable[[Array], Array]  # averages each image to a vector
    batch_norm: Callable[[Array, Array, Array, Array, Array], Array]  # x, scale, shift, moving mean and variance
    layer_norm: Callable[[Array, Array, Array], Array]
    attention: Callable[[Array, Array, Array, float], Array]  # queries, keys and values by head; scale
    causal_attention: Callable[[Array, Array, Array, float], Array]  # the same, with later tokens hidden
    recurrent: Callable[[str, Array, Arrays], Array]  # "lstm" or "gru", x, both weights and then both biases
    cholesky: Callable[[Array], Array]
    solve_lower: Callable[[Array, Array], Array]
    diagonal: Callable[[Array], Array]
    second_derivative: Callable[[Callable[[Array], Array], Array], Array]
    fold: Callable[[Callable[[Any, Array], Any], Arrays, Any], Any] = functools.reduce
    repeat: Callable[..., Array] = repeat_in_python


@dataclass
class Workload:
    params: list[NDArray[Any]]
    data: list[NDArray[Any]]
    loss: Callable[[Ops, Arrays, Arrays], Array]
    # "objective" is a gradient with NumPy's arrays in and out. "hessian" and "jacobian" are by the one parameter, and
    # for the latter `loss` gives a vector. "per_sample" is a gradient for each row of the data.
    step: Literal["inference", "gradient", "sgd", "adam", "objective", "hessian", "jacobian", "per_sample"]
    differentiates_input: bool = False  # whether the loss holds a derivative in data[0]
    loops: bool = False  # whether it calls `Ops.repeat`

    @property
    def least_traffic(self) -> int:
        """Bytes that a step must move: its inputs once, then each gradient, then each updated parameter."""
        passes = {"inference": 1, "gradient": 2, "sgd": 3}[self.step]
        return passes * sum(p.nbytes for p in self.params) + sum(d.nbytes for d in self.data)


def normal(rng: Random, *shape: int, scale: float = 1) -> Floats:
    return (scale * rng.standard_normal(shape)).astype(np.float32)


def dense_params(rng: Random, *sizes: int) -> list[Floats]:
    return [
        array
        for inputs, outputs in itertools.pairwise(sizes)
        for array in (normal(rng, outputs, inputs, scale=inputs**-0.5), normal(rng, outputs, scale=0.1))
    ]


def labels(rng: Random, batch: int, classes: int = 10) -> Floats:
    return np.eye(classes, dtype=np.float32)[rng.randint(0, classes, batch)]


def scale_and_shift(size: int) -> list[Floats]:
    return [np.ones(size, np.float32), np.zeros(size, np.float32)]


def cross_entropy(f: Ops, logits: Array, one_hot: Array, batch: int) -> Array:
    return f.sum(f.log_softmax(logits) * one_hot) * (-1 / batch)


def mean_square(x: Array) -> Array:
    return (x * x).mean()
