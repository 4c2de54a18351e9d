"""The library's table of layers and losses, from which their classes, docs and type stubs are made."""

from typing import NamedTuple

from .._native import decode, decode_all, encode, ffi, lib
from ..error import check


class Option(NamedTuple):
    name: str
    type: str
    default: str  # "" if it is required, and "None" if it may be left open
    doc: str

    @property
    def choices(self) -> list[str]:
        return self.type.removeprefix("choice:").split(",") if self.type.startswith("choice:") else []

    def declaration(self) -> str:
        """As in a call: `stride=1`."""
        is_word = self.type == "dtype" or self.choices
        return f"{self.name}={repr(self.default) if is_word else self.default}" if self.default else self.name


class LayerInfo(NamedTuple):
    name: str
    doc: str
    options: list[Option]
    inputs: list[str]
    num_required_inputs: int
    num_outputs: int

    def signature(self) -> str:
        return f"{self.name}({', '.join(option.declaration() for option in self.options)})"

    def call_signature(self) -> str:
        required = self.num_required_inputs
        return f"({', '.join([*self.inputs[:required], *(f'{name}=None' for name in self.inputs[required:])])})"

    def docstring(self) -> str:
        options = "".join(f"\n{option.name}: {option.doc}" for option in self.options)
        return f"{self.signature()}\n\n{self.doc} It is called with {self.call_signature()}.\n{options}"


def _layer_info(name: str) -> LayerInfo:
    doc, lists, counts = ffi.new("const char **"), ffi.new("const char **[2]"), ffi.new("int[4]")
    check(lib.MXAGGetLayerInfo(encode(name), doc, counts, lists, counts + 1, counts + 2, lists + 1, counts + 3))
    width = len(Option._fields)
    texts = decode_all(lists[0], width * counts[0])
    options = [Option(*texts[start : start + width]) for start in range(0, len(texts), width)]
    return LayerInfo(name, decode(doc[0]), options, decode_all(lists[1], counts[1]), counts[2], counts[3])


def layer_table() -> list[LayerInfo]:
    count, names = ffi.new("int *"), ffi.new("const char ***")
    check(lib.MXAGListLayers(count, names))
    return [_layer_info(name) for name in decode_all(names[0], count[0])]
