"""The graph that a conversion builds out of the library's operators. Every value has a known shape and dtype."""

from __future__ import annotations

import contextlib
import json
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from .. import ndarray, symbol
from .._dtypes import DTYPES, dtype_name
from .._native import ffi, lib
from ..error import check

Array = NDArray[Any]
Shape = tuple[int, ...]


INPUT, WEIGHT, STATE, CONSTANT = "input", "weight", "state", "constant"
"""What `Value.op` is for a value that no operator computes."""

RANDOM_OPERATORS = {"Dropout"}


class ConversionError(ValueError):
    """The model needs something that the converter does not do."""


class NeedsConstantError(ConversionError):
    """A value that the converter has to know depends on these inputs of the model."""

    def __init__(self, inputs: Sequence[str]) -> None:
        super().__init__(f"expected a shape, an axis or the like to be constant, got one that depends on {inputs}")
        self.inputs = inputs


@dataclass(eq=False, repr=False)
class Value:
    op: str
    shape: Shape
    dtype: np.dtype[Any]
    inputs: tuple[Value, ...] = ()
    attrs: dict[str, Any] = field(default_factory=dict)
    name: str = ""
    stored: Array | None = None
    """The elements of a weight, a state or a constant."""
    varies: bool = False
    """Whether it depends on the model's inputs or on random draws."""

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def is_float(self) -> bool:
        return self.dtype.kind == "f"

    @property
    def number(self) -> float | None:
        """The element of a constant that has just one."""
        return self.array().item() if self.op == CONSTANT and self.size == 1 else None

    def array(self) -> Array:
        """The elements, for a translation that needs them now. What follows from weights takes their present values."""
        if self.stored is not None:
            return self.stored
        order = in_order([self])
        if self.varies:
            raise NeedsConstantError([value.name for value in order if value.op == INPUT])
        known: dict[Value, Array] = {}
        for value in order:
            operands = [known[x] for x in value.inputs]
            known[value] = _evaluate(value.op, operands, value.attrs) if value.stored is None else value.stored
        return known[self]

    def _with(self, op: str, other: Value | float) -> Value:
        return apply(op, self, other if isinstance(other, Value) else constant(other, self.dtype))

    def __add__(self, other: Value | float) -> Value:
        return self._with("_numpy_add", other)

    def __sub__(self, other: Value | float) -> Value:
        return self._with("_numpy_subtract", other)

    def __mul__(self, other: Value | float) -> Value:
        return self._with("_numpy_multiply", other)

    def __truediv__(self, other: Value | float) -> Value:
        return self._with("_numpy_true_divide" if self.is_float else "broadcast_div", other)


def checked_dtype(dtype: DTypeLike) -> np.dtype[Any]:
    if np.dtype(dtype) not in DTYPES:
        raise ConversionError(f"expected a dtype among {', '.join(map(dtype_name, DTYPES))}, got {np.dtype(dtype)}")
    return np.dtype(dtype)


def stored(kind: str, elements: Array, name: str = "") -> Value:
    return Value(kind, elements.shape, checked_dtype(elements.dtype), name=name, stored=elements)


def constant(elements: ArrayLike, dtype: DTypeLike | None = None) -> Value:
    return stored(CONSTANT, np.asarray(elements, dtype))


def full(shape: Sequence[int], number: ArrayLike, dtype: DTypeLike) -> Value:
    return constant(np.broadcast_to(np.asarray(number, dtype), shape))


def apply(op: str, /, *inputs: Value, **attrs: Any) -> Value:
    """The result of one of the library's operators. It is computed at once if all its inputs are constants."""
    is_random = op in RANDOM_OPERATORS
    if not is_random and all(x.op == CONSTANT for x in inputs):
        return constant(_evaluate(op, [x.array() for x in inputs], attrs))
    graph = _lone_operator(op, len(inputs), attrs)
    shapes: Any = graph.infer_shape(**{f"x{i}": x.shape for i, x in enumerate(inputs)})[1]
    dtypes: Any = graph.infer_type(**{f"x{i}": x.dtype for i, x in enumerate(inputs)})[1]
    if 0 in shapes[0]:
        return full(shapes[0], 0, dtypes[0])
    return Value(op, shapes[0], np.dtype(dtypes[0]), inputs, attrs, varies=is_random or any(x.varies for x in inputs))


def in_order(outputs: Iterable[Value]) -> list[Value]:
    """All that `outputs` depend on, each after its inputs."""
    done: dict[Value, None] = {}
    pending = list(outputs)[::-1]
    while pending:
        if missing := [x for x in pending[-1].inputs if x not in done]:
            pending += missing[::-1]
        else:
            done[pending.pop()] = None
    return list(done)


def json_node(op: str, name: str, inputs: Iterable[int], attrs: Mapping[str, Any]) -> dict[str, Any]:
    texts = {key: str(value) for key, value in attrs.items()}
    return {"op": op, "name": name, "attrs": texts, "inputs": [[position, 0, 0] for position in inputs]}


def as_symbol(nodes: Sequence[Mapping[str, Any]], heads: Iterable[int]) -> symbol.Symbol:
    provenance = {"mxnet_version": ["int", 10901], "is_np_shape": ["int", 1]}
    return symbol.load_json(
        json.dumps({"nodes": nodes, "heads": [[head, 0, 0] for head in heads], "attrs": provenance})
    )


def _lone_operator(op: str, count: int, attrs: Mapping[str, Any]) -> symbol.Symbol:
    variables = [json_node("null", f"x{i}", [], {}) for i in range(count)]
    return as_symbol([*variables, json_node(op, op, range(count), attrs)], [count])


def _evaluate(op: str, operands: Sequence[Array], attrs: Mapping[str, Any]) -> Array:
    arrays = [ndarray.array(x, dtype=x.dtype) for x in operands]
    result: Any = ndarray.CachedOp(_lone_operator(op, len(arrays), attrs))(*arrays)
    return np.asarray(result.asnumpy())


@contextlib.contextmanager
def numpy_shapes() -> Iterator[None]:
    """Has this thread's inference take () and a size of 0 as real shapes, as ONNX does, and not as unknown ones."""
    previous = ffi.new("int *")
    check(lib.MXSetIsNumpyShape(1, previous))
    try:
        yield
    finally:
        check(lib.MXSetIsNumpyShape(previous[0], previous))
