"""Writes a typed class for each of the library's layers and losses, and enums for their choices."""

from collections.abc import Iterable
from typing import NamedTuple

from spelling import Argument, camel, documented, enum_of, pascal, required_first

from mxautograd._native import decode, decode_all, ffi, lib
from mxautograd.error import check

TYPES = {"int": "long", "float": "double", "bool": "bool", "ints": "Shape", "dtype": "DType", "text": "string"}


class Option(NamedTuple):
    name: str
    kind: str
    default: str  # "" if it is required, and "None" if it may be left open
    doc: str

    @property
    def choices(self) -> list[str]:
        return self.kind.removeprefix("choice:").split(",") if self.kind.startswith("choice:") else []


class Layer(NamedTuple):
    name: str
    doc: str
    options: list[Option]
    inputs: list[str]
    num_required_inputs: int
    num_outputs: int


def layer_table() -> Iterable[Layer]:
    counts, doc, lists = ffi.new("int[4]"), ffi.new("const char **"), ffi.new("const char **[2]")
    check(lib.MXAGListLayers(counts, lists))
    for name in decode_all(lists[0], counts[0]):
        check(lib.MXAGGetLayerInfo(name.encode(), doc, counts, lists, counts + 1, counts + 2, lists + 1, counts + 3))
        width = len(Option._fields)
        texts = decode_all(lists[0], width * counts[0])
        options = [Option(*texts[start : start + width]) for start in range(0, len(texts), width)]
        yield Layer(name, decode(doc[0]), options, list(decode_all(lists[1], counts[1])), counts[2], counts[3])


def option_argument(option: Option) -> Argument:
    """A default that C# cannot write as a constant becomes null, which leaves the option to the library."""
    name, kind = camel(option.name), pascal(option.name) if option.choices else TYPES[option.kind]
    if not option.default:
        return Argument(name, kind, None, option.doc)
    if option.default == "None":
        return Argument(name, kind + "?", "null", option.doc)
    if option.kind in ("ints", "text"):
        return Argument(name, kind + "?", "null", f"{option.doc} The default is {option.default}.")
    is_enum = option.choices or option.kind == "dtype"
    return Argument(name, kind, f"{kind}.{pascal(option.default)}" if is_enum else option.default.lower(), option.doc)


def constructor(layer: Layer, options: list[Option], summary: str) -> Iterable[str]:
    arguments = required_first(map(option_argument, options))
    values = "".join(f', ("{option.name}", {camel(option.name)})' for option in options)
    yield from documented(summary, arguments)
    yield f"public {layer.name}({', '.join(map(str, arguments))})"
    yield f': base("{layer.name}", {str(layer.num_outputs == 1).lower()}{values}) {{ }}'


def constructors(layer: Layer) -> Iterable[str]:
    """A leading input size may be left out. That form has `dtype` after the required options, since LSTM(8, 16) would
    otherwise fit both."""
    if not layer.options or (layer.options[0].kind, layer.options[0].default) != ("int", "None"):
        yield from constructor(layer, layer.options, layer.doc)
        return
    size, *others = layer.options
    yield from constructor(layer, [size._replace(default=""), *others], layer.doc)
    others.sort(key=lambda option: option.kind != "dtype")
    yield from constructor(layer, others, f"{layer.doc} The first call or load decides the input's size.")


def call_method(layer: Layer) -> Iterable[str]:
    """Module.Call serves a layer of one input and one result."""
    if len(layer.inputs) == layer.num_outputs == 1:
        return
    names = [camel(name) for name in layer.inputs]
    required = layer.num_required_inputs
    parameters = [f"NDArray {name}" for name in names[:required]] + [f"NDArray? {n} = null" for n in names[required:]]
    yield from documented(layer.doc, [])
    result = "NDArray" if layer.num_outputs == 1 else "Outputs"
    yield f"public {'new ' * (len(names) == 1)}{result} Call({', '.join(parameters)}) =>"
    yield f"Call(WithoutLastNulls([{', '.join(names)}]));"


def layers() -> Iterable[str]:
    table = list(layer_table())
    for name, choices in sorted({(o.name, tuple(o.choices)) for layer in table for o in layer.options if o.choices}):
        yield from enum_of(pascal(name), f"The choices for a layer's <c>{name}</c>.", choices)
    for layer in table:
        yield from documented(layer.doc, [])
        yield from (f"public class {layer.name} : Layer {{", *constructors(layer), *call_method(layer), "}")
