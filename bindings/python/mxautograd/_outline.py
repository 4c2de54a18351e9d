"""Arrays inside nested lists, tuples and dicts."""

from __future__ import annotations

import dataclasses
import weakref
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ._eager import ArrayBase

# An outline is a value with its arrays taken out: an array's class, (type, value) for any other leaf, and
# (type, keys or None, outlines) for a container. A float is kept as text, in which NaN is NaN and -0.0 is not 0.0.
Outline = Any
_LEAF_FIELDS = 2
_SEQUENCES = (list, tuple)
_FLOATS = frozenset({float, np.float16, np.float32, np.float64})


def outline_of(
    value: Any, arrays: list[Any], objects: list[Any] | None = None, opens_dataclasses: bool = False
) -> Outline:
    """The value's outline. Its arrays are appended to `arrays`, in order.

    With `objects`, the outline is only a key: leaves that are compared by identity are appended there, and held weakly.
    """
    kind: Any = type(value)
    if isinstance(value, ArrayBase):
        arrays.append(value)
        return kind
    if isinstance(value, _SEQUENCES):
        return kind, None, tuple([outline_of(item, arrays, objects, opens_dataclasses) for item in value])
    if opens_dataclasses and dataclasses.is_dataclass(kind) and not isinstance(value, dict):
        fields = {field.name: getattr(value, field.name) for field in dataclasses.fields(kind)}
        return (
            _dataclass,
            None,
            ((type, kind), outline_of(fields | getattr(value, "__dict__", {}), arrays, objects, True)),
        )
    if isinstance(value, dict):
        items = [outline_of(item, arrays, objects, opens_dataclasses) for item in value.values()]
        return kind, tuple(value), tuple(items)
    if objects is not None and kind.__hash__ is object.__hash__ and kind.__weakrefoffset__:
        objects.append(value)
        return kind, weakref.ref(value)
    return kind, float(value).hex() if kind in _FLOATS else value


def _dataclass(parts: list[Any]) -> Any:
    """Sets the attributes directly, because `__init__` may take others, and a frozen class forbids assignment."""
    kind, attributes = parts
    instance = object.__new__(kind)
    for name, value in attributes.items():
        object.__setattr__(instance, name, value)
    return instance


def _container(kind: Any, keys: Any, items: list[Any]) -> Any:
    if keys is not None:
        entries = dict(zip(keys, items, strict=True))  # given pairs instead, a Counter would count them
        return kind(None, entries) if kind is defaultdict else kind(entries)
    return kind(items) if kind in _SEQUENCES or not hasattr(kind, "_fields") else kind(*items)


def filled(outline: Outline, arrays: Iterator[Any]) -> Any:
    """The value, with the next of these in the place of each array."""
    if isinstance(outline, type):
        return next(arrays)
    if len(outline) == _LEAF_FIELDS:
        return outline[0](float.fromhex(outline[1])) if outline[0] in _FLOATS else outline[1]
    kind, keys, outlines = outline
    return _container(kind, keys, [next(arrays) if type(item) is type else filled(item, arrays) for item in outlines])


def map_leaves(function: Callable[[Any], Any], value: Any) -> Any:
    """The same containers, with the function's result for each thing in them."""
    if isinstance(value, _SEQUENCES):
        return _container(type(value), None, [map_leaves(function, item) for item in value])
    if isinstance(value, dict):
        return _container(type(value), tuple(value), [map_leaves(function, item) for item in value.values()])
    return function(value)
