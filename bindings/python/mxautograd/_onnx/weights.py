"""Decides which of a model's initializers train. ONNX does not say, so this goes by what reads them."""

import collections
import fnmatch
from collections.abc import Sequence

import numpy as np
import onnx

from .values import CONSTANT, WEIGHT, Array, ConversionError, Value, stored
from .walk import all_graphs

LAYER_INPUTS = {
    "BatchNormalization": (1, 2),
    "Conv": (1, 2),
    "ConvTranspose": (1, 2),
    "Einsum": (0, 1, 2),
    "Gather": (0,),
    "Gemm": (0, 1, 2),
    "GroupNormalization": (1, 2),
    "InstanceNormalization": (1, 2),
    "LayerNormalization": (1, 2),
    "MatMul": (0, 1),
    "PRelu": (1,),
    "RMSNormalization": (1,),
}
"""Where layers take their weights."""

ARITHMETIC = {"Add", "Mul", "Sum", "Concat"}
"""These read weights, such as a position embedding or a layer's scale, but also masks and plain numbers."""

PASSING_ON = {"Cast", "Expand", "Flatten", "Identity", "Reshape", "Resize", "Slice", "Split", "Squeeze", "Tile"}
PASSING_ON |= {"Transpose", "Unsqueeze"}
"""What reads the results of these counts as reading their first input."""

Readers = dict[str, list[tuple[onnx.NodeProto, int]]]


def separate_copies(graph: onnx.GraphProto) -> None:
    """PyTorch stores equal weights once, and copies them with Identity. Each copy has to train on its own."""
    tensors = {tensor.name: tensor for tensor in graph.initializer}
    for position, node in reversed(list(enumerate(graph.node))):
        if node.op_type == "Identity" and node.input[0] in tensors:
            copy = graph.initializer.add()
            copy.CopyFrom(tensors[node.input[0]])
            copy.name = node.output[0]
            del graph.node[position]


def _final_readers(name: str, readers: Readers) -> list[tuple[onnx.NodeProto, int]]:
    found, pending, seen = [], [name], {name}
    while pending:
        for node, position in readers[pending.pop()]:
            if node.op_type in PASSING_ON and position == 0:
                pending += set(node.output) - seen
                seen.update(node.output)
            else:
                found.append((node, position))
    return found


def _looks_like_mask(elements: Array) -> bool:
    """Holds an infinity, or just two different numbers, one of them 0."""
    low, high = elements.min(), elements.max()
    has_two = low != high and 0 in (low, high) and bool(((elements == low) | (elements == high)).all())
    return has_two or not np.isfinite([low, high]).all()


def _is_weight(elements: Array, readers: list[tuple[onnx.NodeProto, int]], products: set[str]) -> bool:
    if elements.ndim == 0:
        return False
    for node, position in readers:
        is_bias = node.op_type == "Add" and elements.ndim == 1 and not products.isdisjoint(node.input)
        if is_bias or position in LAYER_INPUTS.get(node.op_type, ()):
            return True
    in_arithmetic = any(node.op_type in ARITHMETIC for node, _ in readers)
    return in_arithmetic and elements.size > 1 and not _looks_like_mask(elements)


def _matching(names: Sequence[str], patterns: Sequence[str], option: str) -> set[str]:
    found: set[str] = set()
    for pattern in patterns:
        matches = [name for name in names if name == pattern or fnmatch.fnmatchcase(name, pattern)]
        if not matches:
            raise ConversionError(f"{option}: expected a pattern that matches an initializer, got {pattern!r}")
        found.update(matches)
    return found


def initializers(graph: onnx.GraphProto, train: Sequence[str], freeze: Sequence[str]) -> dict[str, Value]:
    """The graph's weights and constants. Patterns of names overrule the guess, `train` before `freeze`."""
    nodes = [node for part in all_graphs(graph) for node in part.node]
    readers: Readers = collections.defaultdict(list)
    for node in nodes:
        for position, name in enumerate(node.input):
            readers[name].append((node, position))
    products = {node.output[0] for node in nodes if node.op_type == "MatMul"}
    names = [tensor.name for tensor in graph.initializer]
    trained, frozen = _matching(names, train, "--train"), _matching(names, freeze, "--freeze")
    values = {}
    for tensor in graph.initializer:
        name, elements = tensor.name, onnx.numpy_helper.to_array(tensor)
        can_train = elements.dtype.kind == "f" and elements.size > 0
        trains = can_train and (
            name in trained or (name not in frozen and _is_weight(elements, _final_readers(name, readers), products))
        )
        try:
            values[name] = stored(WEIGHT if trains else CONSTANT, elements, name)
        except ConversionError as error:
            raise ConversionError(f"initializer {name!r}: {error}") from None
    return values
