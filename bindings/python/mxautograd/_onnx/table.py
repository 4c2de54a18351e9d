"""The table of translations.

A translation is a function. It takes the ONNX node's inputs by position, with None for an absent one, and its
attributes by name; it returns a value or a tuple of them. What its signature does not name is refused, so an attribute
cannot be ignored by accident. One that names `outputs` is told how many the node has.
"""

from collections.abc import Callable
from typing import TypeVar

from .values import Value

Translation = Callable[..., Value | tuple[Value, ...]]
_Function = TypeVar("_Function", bound=Translation)

OLDEST_OPSET, NEWEST_OPSET = 11, 29

TRANSLATIONS: dict[str, dict[int, Translation]] = {}
"""By operator, and then by the first opset that each serves."""


def translates(*operators: str, since: int = OLDEST_OPSET) -> Callable[[_Function], _Function]:
    def register(function: _Function) -> _Function:
        for operator in operators:
            TRANSLATIONS.setdefault(operator, {})[since] = function
        return function

    return register


def translation_of(operator: str, opset: int) -> Translation:
    versions = TRANSLATIONS[operator]
    return versions[max(since for since in versions if since <= max(opset, OLDEST_OPSET))]
