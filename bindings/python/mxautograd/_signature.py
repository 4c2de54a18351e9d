"""Operators as the library's table describes them: what every generated wrapper, doc string and stub is made from."""

import ast
import functools
import keyword
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from ._dtypes import dtype_name
from ._native import CData, decode, decode_all, ffi, lib
from .error import check


class _Required:
    def __repr__(self) -> str:
        return "REQUIRED"


# The default of a parameter that has none. Leaving it out lets the library say so.
REQUIRED: Any = _Required()

_ANNOTATIONS = {
    "int": "int",
    "double": "float",
    "boolean": "bool",
    "Shape(tuple)": "int | Sequence[int] | None",
    "tuple of <int or None>": "int | Sequence[int | None] | None",
    "tuple of <double>": "Sequence[float]",
}
_SYNONYMS = {"Shape or None": "Shape(tuple)", "tuple of <float>": "tuple of <double>"}


class Parameter(NamedTuple):
    """An argument that is not an array."""

    name: str
    kind: str  # such as "int or None", "{'max', 'avg'}"
    default: Any
    doc: str

    @property
    def identifier(self) -> str:
        return self.name + "_" if keyword.iskeyword(self.name) else self.name

    @property
    def is_dtype(self) -> bool:
        return self.kind.startswith("{'float32'")

    @property
    def holds_floats(self) -> bool:
        return "double" in self.kind and not self.kind.startswith("{")

    @property
    def annotation(self) -> str:
        if self.is_dtype:
            return "DTypeLike | None"
        if self.kind.startswith("{"):
            return "str | None" if self.default is None else "str"
        kind = self.kind.removesuffix(" or None")
        return _ANNOTATIONS.get(kind, "object") + ("" if kind == self.kind else " | None")

    def text(self, value: Any) -> str | None:
        """How the library reads `value`, or None if the parameter is to be left out."""
        if value is REQUIRED or (value is None and self.is_dtype):
            return None
        return dtype_name(value) if self.is_dtype and not isinstance(value, str) else value_text(value)


def value_text(value: object) -> str:
    """str(), except that NumPy's numbers and arrays, at any depth, are written as Python's numbers and tuples."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, tuple | list | range):
        return "(" + ", ".join(map(value_text, value)) + (",)" if len(value) == 1 else ")")
    return str(value)


class Signature(NamedTuple):
    """An operator, under one of its names."""

    name: str
    canonical_name: str
    handle: CData
    summary: str
    inputs: tuple[str, ...]
    optional_inputs: frozenset[str]  # those that the parameters may leave out
    variadic: bool  # the one input stands for a list
    count_parameter: str  # the parameter that holds that list's length, or ""
    parameters: tuple[Parameter, ...]
    may_give_list: bool

    def declaration(self, trailing: Iterable[str], array_type: str | None = None) -> str:
        """The text between the parentheses of a `def`, annotated if `array_type` is given. It may name REQUIRED."""

        def declare(name: str, annotation: str, default: object) -> str:
            return f"{name}: {annotation} = ..." if array_type else f"{name}={default!r}"

        if self.variadic:
            inputs = [f"*{self.inputs[0]}" + (f": {array_type}" if array_type else "")]
        else:
            inputs = [declare(name, f"{array_type} | None", None) for name in self.inputs]
        parameters = [declare(p.identifier, p.annotation, p.default) for p in self.parameters]
        return ", ".join([*inputs, *parameters, *trailing])

    def docstring(self, array_type: str) -> str:
        """Documentation in NumPy's style."""
        lines = [self.summary, "", "Parameters", "----------"]
        lines += [f"{'*' * self.variadic}{name} : {array_type}" for name in self.inputs]
        for p in self.parameters:
            lines.append(f"{p.identifier} : {p.kind}" + ("" if p.default is REQUIRED else f", default {p.default!r}"))
            lines += [f"    {p.doc}"] if p.doc else []
        return "\n".join(lines)


def _parse_default(text: str) -> object:
    try:
        value = ast.literal_eval(text)
    except (SyntaxError, ValueError):
        return text
    return tuple(value) if isinstance(value, list) else value if repr(value) not in ("inf", "-inf") else text


def _parse_parameter(name: str, type_info: str, doc: str) -> Parameter:
    """The library's types are MXNet's, which are coarser than ours. The description tells the rest."""
    if doc.endswith("has no effect."):
        return Parameter(name, "any", None, doc)
    kind, optional, default = type_info.partition(", optional, default=")
    kind = "tuple of <int or None>" if doc.endswith("An entry may be None.") else kind.removesuffix(", required")
    if kind == "boolean or None":
        default = {"0": "False", "1": "True"}.get(default, default)
    return Parameter(name, _SYNONYMS.get(kind, kind), _parse_default(default) if optional else REQUIRED, doc)


@functools.cache
def operator_names() -> frozenset[str]:
    """Every operator's name and aliases."""
    count, names = ffi.new("uint32_t *"), ffi.new("const char ***")
    check(lib.MXAGListOpNames(count, names))
    return frozenset(decode_all(names[0], count[0]))


def operator_handle(name: str) -> CData:
    """The handle of an operator, which is a constant."""
    handle = ffi.new("OpHandle *")
    check(lib.NNGetOpHandle(name.encode(), handle))
    return handle[0]


@functools.cache
def signature_of(name: str) -> Signature:
    """Asks the library about an operator."""
    handle = operator_handle(name)
    count, texts, lists = ffi.new("uint32_t *"), ffi.new("const char *[4]"), ffi.new("const char **[3]")
    check(
        lib.MXSymbolGetAtomicSymbolInfo(
            handle, texts, texts + 1, count, lists, lists + 1, lists + 2, texts + 2, texts + 3
        )
    )
    canonical_name, summary, count_parameter, return_type = map(decode, texts)
    arguments = list(zip(*(decode_all(column, count[0]) for column in lists), strict=True))
    inputs = {name: kind for name, kind, _ in arguments if kind.startswith("NDArray")}
    return Signature(
        name=name,
        canonical_name=canonical_name,
        handle=handle,
        summary=summary,
        inputs=tuple(inputs),
        optional_inputs=frozenset(name for name, _, doc in arguments if name in inputs and doc),
        variadic=any(kind.endswith("[]") for kind in inputs.values()),
        count_parameter=count_parameter,
        parameters=tuple(_parse_parameter(*argument) for argument in arguments if argument[0] not in inputs),
        may_give_list=return_type.endswith("[]"),
    )
