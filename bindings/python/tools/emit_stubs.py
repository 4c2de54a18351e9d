"""Writes type stubs for the generated operator wrappers, beside the modules of the built package."""

from collections.abc import Iterable
from pathlib import Path

import mxautograd
from mxautograd._namespace import FLUENT_METHODS, members
from mxautograd._signature import operator_names, signature_of
from mxautograd.nn._table import LayerInfo, Option, layer_table

HEADER = """\
# Generated from the library's operator table.
from collections.abc import Sequence
from typing import Any

from numpy.typing import DTypeLike

from .{module} import {array_type}
"""
NAMESPACES = {
    "op": members(""),
    "_internal": members("", internal=True),
    "contrib": members("_contrib_"),
    "linalg": members("_linalg_"),
}


def definition(name: str, operator: str, array_type: str, trailing: Iterable[str], *, method: bool = False) -> str:
    signature = signature_of(operator)
    if method:
        signature = signature._replace(inputs=signature.inputs[1:])
    arguments = "self, " * method + signature.declaration(trailing, array_type)
    result = "Any" if signature.may_give_list and array_type == "NDArray" else array_type
    indent = "    " * method
    return f"{indent}def {name}({arguments}) -> {result}:\n{indent}    {signature.docstring(array_type)!r}\n"


def write_stubs(module: str, array_type: str, trailing: list[str]) -> None:
    folder = Path(mxautograd.__file__).parent / module
    header = HEADER.format(module=module, array_type=array_type)
    for namespace, operators in NAMESPACES.items():
        functions = [definition(name, operator, array_type, trailing) for name, operator in operators.items()]
        (folder / f"{namespace}.pyi").write_text("\n".join([header, *functions]), encoding="utf-8")
    names = [name for name in FLUENT_METHODS if name in operator_names()]
    methods = [definition(name, name, array_type, trailing, method=True) for name in names]
    (folder / "_fluent.pyi").write_text("\n".join([header, "class FluentMethods:", *methods]), encoding="utf-8")


LAYERS_HEADER = """\
# Generated from the library's table of layers.
from collections.abc import Sequence
from typing import Literal, overload

from numpy.typing import DTypeLike

from ._library_modules import Layer, Loss, PairedState
"""


def typed(option: Option) -> str:
    kind, _, choices = option.type.partition(":")
    spelled = {"ints": "int | Sequence[int]", "dtype": "DTypeLike", "choice": f"Literal{choices.split(',')}"}
    optional, default = " | None" * (option.default == "None"), " = ..." * bool(option.default)
    return f"{option.name}: {spelled.get(kind, kind)}{optional}{default}"


def layer_class(info: LayerInfo) -> str:
    """A leading input size may be left out, and the options that have defaults then go by keyword."""
    options, required = list(map(typed, info.options)), sum(not option.default for option in info.options)
    forms = [options]
    if required and info.options[0].default:
        forms = [[options[0].removesuffix(" = ..."), *options[1:]]]
        forms += [[*options[1 : 1 + required], "*", options[0], *options[1 + required :]]]
    decorator = "    @overload\n" * (len(forms) > 1)
    methods = "".join(f"{decorator}    def __init__({', '.join(['self', *form])}) -> None: ...\n" for form in forms)
    base = getattr(mxautograd.nn, info.name).__base__.__name__
    return f"class {info.name}({base}):\n    {info.docstring()!r}\n{methods}"


def write_layer_stubs() -> None:
    table = layer_table()
    parts = [LAYERS_HEADER, f"__all__ = {[info.name for info in table]}\n", *map(layer_class, table)]
    (Path(mxautograd.__file__).parent / "nn" / "layers.pyi").write_text("\n".join(parts), encoding="utf-8")


if __name__ == "__main__":
    common = ["name: str | None = ...", "**kwargs: object"]
    write_stubs("ndarray", "NDArray", ["out: NDArray | Sequence[NDArray] | None = ...", *common])
    write_stubs("symbol", "Symbol", ["attr: dict[str, str] | None = ...", *common])
    write_layer_stubs()
