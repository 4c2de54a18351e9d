"""Turns a translation into a Symbol and its arrays, and saves them."""

import collections
import os
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from .. import ndarray
from .._dtypes import dtype_code
from ..model import save_checkpoint
from .model import Translated
from .values import CONSTANT, STATE, WEIGHT, Array, Shape, Value, as_symbol, in_order, json_node

LARGEST_EXACT_INTEGER = 2**53
SUFFIXES = ("-0000.params", "-symbol.json")


def _store_as_read(order: list[Value]) -> None:
    """Stores a weight transposed if it is only read that way, as a dense layer reads the weight of a MatMul."""
    readers = collections.defaultdict(list)
    for value in order:
        for x in value.inputs:
            readers[x].append(value)
    for weight, its_readers in readers.items():
        first = its_readers[0]
        if weight.op == WEIGHT and all((x.op, x.attrs) == ("_numpy_transpose", first.attrs) for x in its_readers):
            first.stored, first.name = weight.array().transpose(first.attrs["axes"]), weight.name
            for twin in its_readers[1:]:
                for reader in readers.get(twin, ()):
                    reader.inputs = tuple(first if x is twin else x for x in reader.inputs)
            first.op, first.inputs, first.attrs = WEIGHT, (), {}


def _name_after_biases(order: list[Value]) -> None:
    """PyTorch's exporter renames the weights that it transposes or folds, but leaves their biases' names."""
    for layer in order:
        if layer.op == "FullyConnected" and len(layer.inputs) == 3:
            _, weight, bias = layer.inputs
            if weight.name.startswith(("onnx::", "val_")) and bias.name.endswith(".bias"):
                weight.name = bias.name.removesuffix("bias") + "weight"


def _only_number(elements: Array) -> float | None:
    """The number that fills a constant, if there is one and an attribute can hold it."""
    if elements.size == 0:
        return 0
    first = elements.flat[0]
    is_uniform = (elements == first).all() and (first != 0 or not np.signbit(elements).any())
    return (
        float(first) if is_uniform and (elements.dtype.kind == "f" or abs(int(first)) < LARGEST_EXACT_INTEGER) else None
    )


class Checkpoint:
    def __init__(self, translation: Translated, accepted: Mapping[str, Shape]) -> None:
        """`accepted` has the shapes that the inputs may have, with -1 for a size that is free."""
        self.weights: dict[str, Array] = {}
        self.states: dict[str, Array] = {}
        self._nodes: list[dict[str, Any]] = []
        self._names = set(translation.outputs) - set(accepted)
        # A copy gives each output a node of its own to carry its name, even one that is also an input or a weight.
        outputs = [Value("_copy", x.shape, x.dtype, (x,), name=name) for name, x in translation.outputs.items()]
        _store_as_read(in_order(outputs))
        order = in_order(x.inputs[0] for x in outputs)
        _name_after_biases(order)
        # Inputs state no dtype and are cast instead, so that the predict API can feed its floats to a model of tokens.
        variables = [
            self._add("null", x.name, [], {"__shape__": x.shape, "__position__": index})
            for index, x in enumerate(translation.inputs)
        ]
        places = {}
        for index, x in enumerate(translation.inputs):
            attrs = {"index": index, "label": x.name, "shape": accepted[x.name], "dtype": x.dtype}
            places[x] = self._add("_model_input", f"{x.name}_checked", variables, attrs)
        for value in order:
            if value not in places:
                places[value] = self._entry(value, [places[x] for x in value.inputs])
        self._names -= set(translation.outputs) - set(accepted)
        heads = [self._add(x.op, x.name, [places[x.inputs[0]]], {}) for x in outputs]
        self.symbol = as_symbol(self._nodes, heads)

    def _add(self, op: str, name: str, inputs: Iterable[int], attrs: Mapping[str, Any]) -> int:
        unique, repeats = name, 0
        while unique in self._names:
            repeats += 1
            unique = f"{name}_{len(self._nodes) + repeats}"
        self._names.add(unique)
        self._nodes.append(json_node(op, unique, inputs, attrs))
        return len(self._nodes) - 1

    def _variable(self, x: Value, arrays: dict[str, Array]) -> int:
        place = self._add("null", x.name or x.op, [], {"__shape__": x.shape, "__dtype__": dtype_code(x.dtype)})
        arrays[self._nodes[place]["name"]] = x.array()
        return place

    def _entry(self, x: Value, inputs: list[int]) -> int:
        if x.op in (WEIGHT, STATE):
            return self._variable(x, self.weights if x.op == WEIGHT else self.states)
        if x.op != CONSTANT:
            return self._add(x.op, x.name or x.op.lstrip("_"), inputs, x.attrs)
        if (number := _only_number(x.array())) is not None:
            return self._add("_literal", x.name or x.op, [], {"value": number, "dtype": x.dtype, "shape": x.shape})
        return self._add("_model_constant", "held", [self._variable(x, self.states)], {})

    def save(self, prefix: str) -> list[Path]:
        """Writes both files in a folder beside their places and then moves them, so a failure leaves neither."""
        targets = [Path(prefix + suffix) for suffix in SUFFIXES]
        weights, states = (
            {k: ndarray.array(x, dtype=x.dtype) for k, x in a.items()} for a in (self.weights, self.states)
        )
        for target in targets:
            if target.is_dir() or not target.parent.is_dir():
                raise OSError(f"{target}: expected the name of a file in a folder that exists")
        with tempfile.TemporaryDirectory(prefix=".mxautograd-", dir=targets[0].parent) as folder:
            save_checkpoint(f"{folder}/model", 0, self.symbol, weights, states)
            for suffix, target in zip(SUFFIXES, targets, strict=True):
                os.replace(f"{folder}/model{suffix}", target)
        return targets
