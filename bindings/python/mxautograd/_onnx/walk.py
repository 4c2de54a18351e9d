"""Goes through an ONNX graph's nodes, and has each translated."""

import collections
import inspect
from collections.abc import Iterable, Iterator, Mapping, MutableMapping, Sequence
from typing import Any

import onnx

from ..error import MXNetError
from .operators import DEFINED_BY_ONNX, SUPPORTED
from .patterns import recognized
from .table import NEWEST_OPSET, OLDEST_OPSET, translation_of
from .values import CONSTANT, ConversionError, NeedsConstantError, Value, stored

STANDARD_DOMAINS = ("", "ai.onnx")
Attributes = Mapping[str, onnx.AttributeProto]


def all_graphs(graph: onnx.GraphProto) -> Iterator[onnx.GraphProto]:
    """The graph, and the branches and loop bodies inside it."""
    pending = [graph]
    while pending:
        yield (graph := pending.pop())
        pending += [attribute.g for node in graph.node for attribute in node.attribute if attribute.HasField("g")]


def standard_opset(imports: Iterable[onnx.OperatorSetIdProto], default: int = OLDEST_OPSET) -> int:
    return next((entry.version for entry in imports if entry.domain in STANDARD_DOMAINS), default)


def _obstacle(node: onnx.NodeProto, opset: int) -> str | None:
    if node.domain not in STANDARD_DOMAINS:
        return f"{node.domain}.{node.op_type}"
    if node.op_type not in SUPPORTED:
        return node.op_type
    if not onnx.defs.has(node.op_type, opset):
        return f"{node.op_type} in opset {opset}"
    version = onnx.defs.get_schema(node.op_type, opset).since_version
    if version > NEWEST_OPSET or version < onnx.defs.get_schema(node.op_type, max(opset, OLDEST_OPSET)).since_version:
        return f"{node.op_type} of opset {version}"
    return None


def check_operators(graph: onnx.GraphProto, opset: int) -> None:
    """Names all the operators that have no translation at once."""
    obstacles = collections.Counter(_obstacle(node, opset) for part in all_graphs(graph) for node in part.node)
    if names := sorted(f"{name} ({count})" for name, count in obstacles.items() if name):
        advice = f"; onnx.version_converter can raise the model to opset {OLDEST_OPSET}" if opset < OLDEST_OPSET else ""
        raise ConversionError(f"unsupported operators: {', '.join(names)}{advice}")


def _python_value(attribute: onnx.AttributeProto) -> Any:
    value = onnx.helper.get_attribute_value(attribute)
    if isinstance(value, onnx.TensorProto):
        return onnx.numpy_helper.to_array(value)
    return value.decode() if isinstance(value, bytes) else value


def _defaults(schema: onnx.defs.OpSchema) -> dict[str, onnx.AttributeProto]:
    return {
        name: attribute.default_value for name, attribute in schema.attributes.items() if attribute.default_value.type
    }


class Walk:
    """The values of one graph, branch or function body, by their ONNX names."""

    def __init__(
        self, opset: int, values: MutableMapping[str, Value], given: Mapping[str, Value], outer: Attributes
    ) -> None:
        """`given` has the values of initializers. `outer` has the attributes of the node that a body defines."""
        self.opset, self.values, self.given, self.outer = opset, values, given, outer

    def graph(self, graph: onnx.GraphProto) -> list[Value]:
        for tensor in graph.initializer:
            known = self.given.get(tensor.name)
            self.values[tensor.name] = known or stored(CONSTANT, onnx.numpy_helper.to_array(tensor), tensor.name)
        self.nodes(graph.node)
        return [self.value(output.name) for output in graph.output]

    def value(self, name: str) -> Value:
        if name not in self.values:
            raise ConversionError(f"expected a value called {name!r}, but nothing supported gives it before it is read")
        return self.values[name]

    def nodes(self, nodes: Iterable[onnx.NodeProto]) -> None:
        for node in nodes:
            try:
                results = self._results(node)
            except (ValueError, IndexError, MXNetError) as error:
                message = f"{node.op_type} {node.name or node.output[0]!r}: {error}"
                located = error if isinstance(error, NeedsConstantError) else ConversionError()
                located.args = (message,)
                raise located from None
            for name, value in zip(node.output, results, strict=False):
                self.values[name] = result = recognized(value)
                result.name = result.name or name

    def _results(self, node: onnx.NodeProto) -> Sequence[Value]:
        attributes = {a.name: self.outer.get(a.ref_attr_name) if a.ref_attr_name else a for a in node.attribute}
        present = {name: attribute for name, attribute in attributes.items() if attribute}
        inputs = [self.value(name) if name else None for name in node.input]
        if node.op_type not in SUPPORTED:
            raise ConversionError("this operator is not supported")
        if node.op_type == "If":
            branch = present["then_branch" if self.value(node.input[0]).array() else "else_branch"].g
            return Walk(self.opset, collections.ChainMap({}, self.values), self.given, self.outer).graph(branch)
        schema = onnx.defs.get_schema(node.op_type, self.opset)
        if unknown := present.keys() - schema.attributes.keys():
            raise ConversionError(f"the attribute {min(unknown)} is not supported")
        if node.op_type in DEFINED_BY_ONNX:
            return self._by_definition(node, schema, inputs, _defaults(schema) | present)
        return self._translated(node, schema, inputs, present)

    def _translated(
        self, node: onnx.NodeProto, schema: onnx.defs.OpSchema, inputs: list[Value | None], attributes: Attributes
    ) -> Sequence[Value]:
        translation = translation_of(node.op_type, self.opset)
        signature, defaults = inspect.signature(translation), _defaults(schema)
        keywords = {name: _python_value(attribute) for name, attribute in attributes.items()}
        for name in keywords.keys() - signature.parameters.keys():
            value = keywords.pop(name)
            if name not in defaults or value != _python_value(defaults[name]):
                raise ConversionError(f"the attribute {name} is not supported")
        if "outputs" in signature.parameters:
            keywords["outputs"] = len(node.output)
        while inputs and inputs[-1] is None:
            inputs.pop()
        try:
            bound = signature.bind(*inputs, **keywords)
        except TypeError as error:
            raise ConversionError(f"these inputs and attributes are not supported: {error}") from None
        results = translation(*bound.args, **bound.kwargs)
        results = results if isinstance(results, tuple) else (results,)
        if any(node.output[len(results) :]):
            raise ConversionError(f"expected at most {len(results)} outputs, got {len(node.output)}")
        return results

    def _by_definition(
        self, node: onnx.NodeProto, schema: Any, inputs: list[Value | None], attributes: Attributes
    ) -> Sequence[Value]:
        if schema.has_function:
            body = schema.function_body
        else:
            types = [
                onnx.helper.make_tensor_type_proto(onnx.helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
                if x
                else onnx.TypeProto()
                for x in inputs
            ]
            resolved = onnx.NodeProto(op_type=node.op_type, input=node.input, output=node.output)
            for name, attribute in attributes.items():
                resolved.attribute.append(attribute)
                resolved.attribute[-1].name = name
            text = schema.get_context_dependent_function(
                resolved.SerializeToString(), [t.SerializeToString() for t in types]
            )
            body = onnx.FunctionProto.FromString(text)
        if not body.node:
            raise ConversionError("ONNX gives no definition for these inputs and attributes")
        values = {name: x for name, x in zip(body.input, inputs, strict=False) if x}
        inner = Walk(standard_opset(body.opset_import, self.opset), values, {}, attributes)
        inner.nodes(body.node)
        # An output that the node leaves out may be missing from the body. Its place is filled, and nothing reads it.
        return [
            inner.value(name if wanted else body.output[0])
            for name, wanted in zip(body.output, node.output, strict=False)
        ]
