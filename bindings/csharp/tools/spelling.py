"""Spells the library's names and parameters in C#."""

import ast
from collections.abc import Iterable
from typing import NamedTuple
from xml.sax.saxutils import escape

from mxautograd._signature import REQUIRED, Parameter, Signature, _parse_parameter

TYPES = {
    "int": "long",
    "double": "double",
    "boolean": "bool",
    "string": "string",
    "Shape(tuple)": "Shape",
    "tuple of <int or None>": "long?[]",
    "tuple of <double>": "double[]",
}
STORAGE_TYPES = {"default", "row_sparse", "csr"}


def pascal(name: str) -> str:
    return "".join(word[:1].upper() + word[1:] for word in name.split("_"))


def camel(name: str) -> str:
    """The @ lets a name be a keyword."""
    return "@" + pascal(name)[:1].lower() + pascal(name)[1:]


class Argument(NamedTuple):
    name: str
    type: str
    default: str | None
    doc: str

    def __str__(self) -> str:
        return f"{self.type} {self.name}" + (f" = {self.default}" if self.default else "")


def described(name: str, summary: str, columns: list[list[str]]) -> Signature:
    """For what is not an operator, but lists the names, types and descriptions of its parameters as one does."""
    parameters = tuple(_parse_parameter(*argument) for argument in zip(*columns, strict=True))
    return Signature(name, name, None, summary, (), frozenset(), False, "", parameters, False)


def choices_of(parameter: Parameter) -> list[str]:
    listed = parameter.kind.startswith("{") and not parameter.is_dtype
    return [choice for choice in ast.literal_eval(f"[{parameter.kind[1:-1]}]") if choice != "None"] if listed else []


def enum_name(signature: Signature, parameter: Parameter) -> str:
    is_storage = set(choices_of(parameter)) == STORAGE_TYPES
    return "StorageType" if is_storage else pascal(signature.canonical_name) + pascal(parameter.name)


def parameter_argument(signature: Signature, parameter: Parameter) -> Argument:
    """A default that C# cannot write as a constant becomes null, which leaves the parameter to the library."""
    name, default, doc = camel(parameter.name), parameter.default, parameter.doc or parameter.name
    kind = parameter.kind.removesuffix(" or None")
    if choices_of(parameter):
        kind = enum_name(signature, parameter)
        constant = f"{kind}.{pascal(default)}" if default in choices_of(parameter) else None
    elif parameter.name == "ctx" or parameter.is_dtype:
        kind, constant = "DType" if parameter.is_dtype else "Context", None
    else:
        is_constant = kind in ("int", "double", "boolean") and isinstance(default, int | float)
        kind, constant = TYPES[kind], str(default).lower() if is_constant else None
    nullable = "?" * parameter.kind.endswith(" or None")
    if default is REQUIRED or constant:
        return Argument(name, kind + nullable, constant, doc)
    return Argument(name, kind + "?", "null", doc + (f" The default is {default}." if default else ""))


def exposed(signature: Signature) -> list[Parameter]:
    """Without those that the library ignores, and the length of the list of inputs."""
    return [p for p in signature.parameters if p.kind != "any" and p.name != signature.count_parameter]


def enums(signature: Signature) -> Iterable[str]:
    for parameter in signature.parameters:
        if not choices_of(parameter) or set(choices_of(parameter)) == STORAGE_TYPES:
            continue
        summary = f"The choices for <c>{parameter.name}</c> in <c>{signature.name}</c>."
        yield from enum_of(enum_name(signature, parameter), summary, choices_of(parameter))


def enum_of(name: str, summary: str, choices: Iterable[str]) -> Iterable[str]:
    yield f"/// <summary>{summary}</summary>\npublic enum {name} {{"
    for choice in choices:
        yield f'/// <summary><c>{choice}</c></summary>\n[Spelled("{choice}")] {pascal(choice)},'
    yield "}"


def documented(summary: str, arguments: Iterable[Argument], remarks: str = "") -> Iterable[str]:
    yield f"/// <summary>{escape(summary)}</summary>"
    yield from [f"/// <remarks>{remarks}</remarks>"] if remarks else []
    yield from (f'/// <param name="{argument.name[1:]}">{escape(argument.doc)}</param>' for argument in arguments)


def required_first(arguments: Iterable[Argument]) -> list[Argument]:
    return sorted(arguments, key=lambda argument: argument.default is not None)


def named_values(signature: Signature) -> str:
    """The parameters as tuples of the library's name and the C# argument."""
    return ", ".join(f'("{parameter.name}", {camel(parameter.name)})' for parameter in exposed(signature))
