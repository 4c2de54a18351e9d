"""A model as plain data: its input, its weights, and a list of steps that each library translates for itself."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Pair = tuple[int, int]

INPUT = "data"
NORM_EPSILON = 1e-5


class Value(NamedTuple):
    name: str
    width: int  # channels or features


class Step(NamedTuple):
    kind: str
    inputs: Sequence[str]
    output: str
    options: dict[str, Any]


class Network:
    """The last step gives the result. Weights are random, at a scale at which activations neither fade nor grow."""

    def __init__(self) -> None:
        self.random = np.random.default_rng(0)
        self.arrays: dict[str, Floats] = {}
        self.steps: list[Step] = []

    def feed(self, sample: NDArray[Any], width: int) -> Value:
        self.arrays[INPUT] = sample.astype(np.float32)
        return Value(INPUT, width)

    def picture(self, height: int, width: int) -> Value:
        return self.feed(self.random.standard_normal((1, 3, height, width)), 3)

    def weight(self, *shape: int, spread: float = 0.05, mean: float = 0) -> Value:
        name = f"weight{len(self.arrays)}"
        self.arrays[name] = mean + spread * self.random.standard_normal(shape, dtype=np.float32)
        return Value(name, shape[-1])

    def matrix(self, *shape: int, gain: float = 1) -> Value:
        return self.weight(*shape, spread=math.sqrt(gain / math.prod(shape[1:])))

    def apply(self, kind: str, *inputs: Value, width: int = 0, **options: Any) -> Value:
        output = Value(f"step{len(self.steps)}", width or inputs[0].width)
        self.steps.append(Step(kind, [value.name for value in inputs], output.name, options))
        return output

    def conv(
        self, x: Value, filters: int, size: int | Pair, stride: int = 1, *, groups: int = 1, same: bool = True
    ) -> Value:
        """With `same`, the input is padded by half a kernel."""
        kernel = (size, size) if isinstance(size, int) else size
        pad = (kernel[0] // 2 * same, kernel[1] // 2 * same)
        weights = self.matrix(filters, x.width // groups, *kernel, gain=2), self.weight(filters)
        options = {"filters": filters, "kernel": kernel, "stride": (stride, stride), "pad": pad, "groups": groups}
        return self.apply("conv", x, *weights, width=filters, **options)

    def pool(self, kind: str, x: Value, size: int, stride: int, *, pad: int = 0, round_up: bool = False) -> Value:
        return self.apply(kind, x, kernel=(size, size), stride=(stride, stride), pad=(pad, pad), round_up=round_up)

    def batch_norm(self, x: Value) -> Value:
        return self.apply("batch_norm", x, *(self.weight(x.width, mean=mean) for mean in (1, 0, 0, 1)))

    def layer_norm(self, x: Value) -> Value:
        return self.apply("layer_norm", x, self.weight(x.width, mean=1), self.weight(x.width))

    def prelu(self, x: Value, *, image: bool = True) -> Value:
        return self.apply("prelu", x, self.weight(x.width, mean=0.25), image=image)

    def join(self, *parts: Value) -> Value:
        return self.apply("join", *parts, width=sum(part.width for part in parts))

    def reshape(self, x: Value, *shape: int) -> Value:
        return self.apply("reshape", x, width=shape[-1], shape=shape)

    def dense(self, x: Value, outputs: int) -> Value:
        return self.apply("dense", x, self.matrix(outputs, x.width), self.weight(outputs), width=outputs, size=outputs)

    def lstm(self, x: Value, size: int) -> Value:
        """From a state of zeros. One array holds both weights and both biases, as MXNet's RNN lays them out."""
        parameters = self.weight(4 * size * (x.width + size + 2), spread=size**-0.5)
        return self.apply("lstm", x, parameters, width=size, size=size)
