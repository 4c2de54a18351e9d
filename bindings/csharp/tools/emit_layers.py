"""Writes a typed class for each of the library's layers and losses, and enums for their choices."""

from collections.abc import Iterable

from spelling import Argument, camel, documented, enum_of, pascal, required_first

from mxautograd.nn._table import LayerInfo, Option, layer_table

TYPES = {"int": "long", "float": "double", "bool": "bool", "ints": "Shape", "dtype": "DType", "text": "string"}


def option_argument(option: Option) -> Argument:
    """A default that C# cannot write as a constant becomes null, which leaves the option to the library."""
    name, kind = camel(option.name), pascal(option.name) if option.choices else TYPES[option.type]
    if not option.default:
        return Argument(name, kind, None, option.doc)
    if option.default == "None":
        return Argument(name, kind + "?", "null", option.doc)
    if option.type in ("ints", "text"):
        return Argument(name, kind + "?", "null", f"{option.doc} The default is {option.default}.")
    is_enum = option.choices or option.type == "dtype"
    return Argument(name, kind, f"{kind}.{pascal(option.default)}" if is_enum else option.default.lower(), option.doc)


def constructor(layer: LayerInfo, options: list[Option], summary: str) -> Iterable[str]:
    arguments = required_first(map(option_argument, options))
    values = "".join(f', ("{option.name}", {camel(option.name)})' for option in options)
    yield from documented(summary, arguments)
    yield f"public {layer.name}({', '.join(map(str, arguments))})"
    yield f': base("{layer.name}", {str(layer.num_outputs == 1).lower()}{values}) {{ }}'


def constructors(layer: LayerInfo) -> Iterable[str]:
    """A leading input size may be left out. That form has `dtype` after the required options, since LSTM(8, 16) would
    otherwise fit both."""
    if not layer.options or (layer.options[0].type, layer.options[0].default) != ("int", "None"):
        yield from constructor(layer, layer.options, layer.doc)
        return
    size, *others = layer.options
    yield from constructor(layer, [size._replace(default=""), *others], layer.doc)
    others.sort(key=lambda option: option.type != "dtype")
    yield from constructor(layer, others, f"{layer.doc} The first call or load decides the input's size.")


def call_method(layer: LayerInfo) -> Iterable[str]:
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
