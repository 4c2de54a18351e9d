"""A Network in the ONNX format, which is what the peers load."""

from __future__ import annotations

import importlib
from collections.abc import Callable
from typing import Any

import numpy as np

from .network import INPUT, NORM_EPSILON, Network, Pair

onnx: Any = importlib.import_module("onnx")  # only the peers' environment has it
OPSET, IR_VERSION = 20, 9  # the first with Gelu
GATE_ORDER = [0, 3, 1, 2]  # ONNX wants the gates as input, output, forget, candidate


class Writer:
    """Collects nodes and constants. Its methods return the name of what they add."""

    def __init__(self, net: Network) -> None:
        self.constants: dict[str, Any] = {name: values for name, values in net.arrays.items() if name != INPUT}
        self.nodes: list[Any] = []

    def node(self, operator: str, *inputs: str, **attributes: Any) -> str:
        output = f"node{len(self.nodes)}"
        self.nodes.append(onnx.helper.make_node(operator, inputs, [output], **attributes))
        return output

    def constant(self, values: Any, dtype: Any = np.float32) -> str:
        name = f"constant{len(self.constants)}"
        self.constants[name] = np.asarray(values, dtype)
        return name

    def conv(self, *inputs: str, kernel: Pair, stride: Pair, pad: Pair, groups: int, **_: int) -> str:
        return self.node("Conv", *inputs, kernel_shape=kernel, strides=stride, pads=pad * 2, group=groups)

    def pool(self, operator: str, x: str, kernel: Pair, stride: Pair, pad: Pair, round_up: bool, **more: int) -> str:
        return self.node(operator, x, kernel_shape=kernel, strides=stride, pads=pad * 2, ceil_mode=round_up, **more)

    def prelu(self, x: str, slopes: str, image: bool) -> str:
        return self.node("PRelu", x, self.constant(self.constants[slopes].reshape((-1, 1, 1) if image else -1)))

    def lstm(self, x: str, parameters: str, size: int) -> str:
        flat = self.constants[parameters]
        parts = np.split(flat, [len(flat) - 8 * size - 4 * size * size, -8 * size, -4 * size])
        weight, recurrent, *biases = (part.reshape(4, size, -1)[GATE_ORDER].reshape(1, 4 * size, -1) for part in parts)
        operands = map(self.constant, (weight, recurrent, np.concatenate(biases).reshape(1, -1)))
        return self.node("Squeeze", self.node("LSTM", x, *operands, hidden_size=size), self.constant([1], np.int64))

    def steps(self) -> dict[str, Callable[..., str]]:
        node, constant = self.node, self.constant
        return {
            "add": lambda a, b: node("Add", a, b),
            "batch_norm": lambda *inputs: node("BatchNormalization", *inputs, epsilon=NORM_EPSILON),
            "conv": self.conv,
            "dense": lambda *inputs, **_: node("Gemm", *inputs, transB=1),
            "gelu": lambda x: node("Gelu", x),
            "global_pool": lambda x: node("GlobalAveragePool", x),
            "join": lambda *parts: node("Concat", *parts, axis=1),
            "layer_norm": lambda *inputs: node("LayerNormalization", *inputs, epsilon=NORM_EPSILON),
            "lookup": lambda rows, table, **_: node("Gather", table, node("Cast", rows, to=onnx.TensorProto.INT64)),
            "lstm": self.lstm,
            "max_pool": lambda x, **window: self.pool("MaxPool", x, **window),
            "mean_pool": lambda x, **window: self.pool("AveragePool", x, count_include_pad=1, **window),
            "prelu": self.prelu,
            "product": lambda a, b: node("MatMul", a, b),
            "relu": lambda x: node("Relu", x),
            "relu6": lambda x: node("Clip", x, constant(0), constant(6)),
            "reshape": lambda x, shape: node("Reshape", x, constant(shape, np.int64)),
            "scale": lambda x, factor: node("Mul", x, constant(factor)),
            "softmax": lambda x, axis: node("Softmax", x, axis=axis),
            "transpose": lambda x, axes: node("Transpose", x, perm=axes),
        }


def serialize(net: Network) -> bytes:
    writer, names = Writer(net), {name: name for name in net.arrays}
    steps, helper = writer.steps(), onnx.helper
    for kind, inputs, output, options in net.steps:
        names[output] = steps[kind](*(names[name] for name in inputs), **options)
    used = {name for node in writer.nodes for name in node.input}
    graph = helper.make_graph(
        writer.nodes,
        "model",
        [helper.make_tensor_value_info(INPUT, onnx.TensorProto.FLOAT, net.arrays[INPUT].shape)],
        [helper.make_tensor_value_info(names[net.steps[-1].output], onnx.TensorProto.FLOAT, None)],
        [onnx.numpy_helper.from_array(values, name) for name, values in writer.constants.items() if name in used],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", OPSET)], ir_version=IR_VERSION)
    return bytes(model.SerializeToString())
