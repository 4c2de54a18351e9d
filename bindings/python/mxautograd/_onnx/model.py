"""Reads an ONNX model, and translates it for given input shapes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import onnx
import onnx.inliner
from google.protobuf.message import DecodeError

from .spelling import dtype_of
from .values import INPUT, ConversionError, Shape, Value
from .walk import Walk, check_operators, standard_opset
from .weights import initializers, separate_copies


@dataclass
class Translated:
    inputs: list[Value]
    outputs: dict[str, Value]


def read_model(path: Path) -> onnx.ModelProto:
    try:
        model = onnx.load(path, format="protobuf")
    except (DecodeError, onnx.checker.ValidationError) as error:
        raise ConversionError(f"expected an ONNX model, got a file that ONNX refuses: {error}") from None
    if not model.graph.output:
        raise ConversionError("expected an ONNX model, got a file with no outputs")
    return model


def declared_sizes(info: onnx.ValueInfoProto) -> list[int | str] | None:
    """An open size is a name, or "?". None if not even the rank is declared."""
    if not info.type.tensor_type.HasField("shape"):
        return None
    sizes = info.type.tensor_type.shape.dim
    return [
        size.dim_value if size.HasField("dim_value") and size.dim_value >= 0 else size.dim_param or "?"
        for size in sizes
    ]


def _as_option(name: str, sizes: Sequence[int | str] | None) -> str:
    return f"--shape {name}={'SIZES' if sizes is None else ','.join(map(str, sizes))}"


class Model:
    def __init__(self, model: onnx.ModelProto, train: Sequence[str] = (), freeze: Sequence[str] = ()) -> None:
        self.graph = (onnx.inliner.inline_local_functions(model) if model.functions else model).graph
        self.opset = standard_opset(model.opset_import)
        check_operators(self.graph, self.opset)
        if self.graph.sparse_initializer:
            raise ConversionError("expected dense initializers, got sparse ones")
        separate_copies(self.graph)
        self.initializers = initializers(self.graph, train, freeze)
        self.inputs = {info.name: info for info in self.graph.input if info.name not in self.initializers}
        for name, info in self.inputs.items():
            if not info.type.HasField("tensor_type"):
                raise ConversionError(f"input {name!r}: expected a tensor, got {info.type.WhichOneof('value')}")

    def input_shapes(self, given: Mapping[str, Shape]) -> dict[str, Shape]:
        """The shape of each input. A named size that one input is given, such as "batch", serves the others too."""
        declared = {name: declared_sizes(info) for name, info in self.inputs.items()}
        named: dict[int | str, int] = {}
        for name, shape in given.items():
            if name not in declared:
                raise ConversionError(f"--shape: expected one of the inputs {', '.join(declared)}, got {name!r}")
            sizes = list(shape) if declared[name] is None else declared[name] or []
            pairs = list(zip(sizes, shape, strict=False))
            if len(sizes) != len(shape) or any(isinstance(size, int) and size != got for size, got in pairs):
                raise ConversionError(f"expected {_as_option(name, sizes)}, as the model declares, got {shape}")
            named |= {size: got for size, got in pairs if isinstance(size, str) and size != "?"}
        shapes, missing = {}, []
        for name, known in declared.items():
            filled = None if known is None else [named.get(size, size) for size in known]
            if name in given:
                shapes[name] = tuple(given[name])
            elif filled is not None and all(isinstance(size, int) for size in filled):
                shapes[name] = tuple(map(int, filled))
            else:
                missing.append(_as_option(name, filled))
        if missing:
            raise ConversionError(f"the model leaves sizes open; give numbers for them in {' '.join(missing)}")
        return shapes

    def translate(self, shapes: Mapping[str, Shape]) -> Translated:
        inputs = {}
        for name, info in self.inputs.items():
            try:
                dtype = dtype_of(info.type.tensor_type.elem_type)
            except ConversionError as error:
                raise ConversionError(f"input {name!r}: {error}") from None
            inputs[name] = Value(INPUT, shapes[name], dtype, name=name, varies=True)
        outputs = Walk(self.opset, dict(inputs), self.initializers, {}).graph(self.graph)
        return Translated(
            list(inputs.values()), dict(zip((info.name for info in self.graph.output), outputs, strict=True))
        )
