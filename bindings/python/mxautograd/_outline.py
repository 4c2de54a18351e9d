"""Arrays inside nested lists, tuples and dicts."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any

from ._eager import ArrayBase

# An outline is a value with its arrays taken out: an array's layout, (type, value) for any other leaf, and
# (type, keys or None, outlines) for a container. A float is kept as text, in which NaN is NaN and -0.0 is not 0.0.
Outline = Any
_LEAF_FIELDS = 2


def outline_of(value: Any, arrays: list[Any]) -> Outline:
    """Appends the value's arrays, in order."""
    if isinstance(value, ArrayBase):
        arrays.append(value)
        return value._layout()
    kind = type(value)
    if isinstance(value, list | tuple):
        return kind, None, tuple([outline_of(item, arrays) for item in value])
    if isinstance(value, dict):
        return kind, tuple(value), tuple([outline_of(item, arrays) for item in value.values()])
    return kind, value.hex() if kind is float else value


def _container(kind: Any, keys: Any, items: list[Any]) -> Any:
    if keys is not None:
        pairs = zip(keys, items, strict=True)
        return kind(None, pairs) if kind is defaultdict else kind(pairs)
    return kind(*items) if hasattr(kind, "_fields") else kind(items)


def filled(outline: Outline, arrays: Iterator[Any]) -> Any:
    """The value, with the next of these in the place of each array."""
    if isinstance(outline, bytes):
        return next(arrays)
    if len(outline) == _LEAF_FIELDS:
        return float.fromhex(outline[1]) if outline[0] is float else outline[1]
    kind, keys, outlines = outline
    return _container(kind, keys, [filled(item, arrays) for item in outlines])


def map_leaves(function: Callable[[Any], Any], value: Any) -> Any:
    """The same containers, with the function's result for each thing in them."""
    if isinstance(value, list | tuple):
        return _container(type(value), None, [map_leaves(function, item) for item in value])
    if isinstance(value, dict):
        return _container(type(value), tuple(value), [map_leaves(function, item) for item in value.values()])
    return function(value)
