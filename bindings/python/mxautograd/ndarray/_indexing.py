"""Turns what stands between the brackets of `x[...]` into the items of the library's indexing calls.

`flags` is 0 for MXNet's classic rules, or NUMPY_RULES.
"""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from .._handles import Array, SomeArray
from .._native import NULL, lib
from ..error import MXNetIndexError, check

NUMPY_RULES: int = lib.MXAG_INDEX_NUMPY
_LEFT_OUT, _LARGEST = -(2**63), 2**63 - 1


def _clamped(index: Any) -> int:
    """No axis is nearly as long as the largest int64, so a number beyond that selects what that one does."""
    return _LEFT_OUT if index is None else max(-_LARGEST, min(operator.index(index), _LARGEST))


def _index_array(array: Array, entry: Any) -> Array:
    values = np.asarray(entry)
    if values.dtype.kind not in "biu" and (values.size or isinstance(entry, np.ndarray)):
        expected = "integers, slices, None, ... or arrays of integers or bools"
        raise MXNetIndexError(f"index: expected {expected}, got {type(entry).__name__} with dtype {values.dtype}")
    return array._from_numpy(values if values.dtype == np.bool_ else values.astype(np.int64, copy=False), None)


def _items(array: Array, key: Any) -> tuple[list[tuple[Any, ...]], list[Array]]:
    """The key as MXAGIndexItems, and its arrays, which must outlive them."""
    items: list[tuple[Any, ...]] = []
    arrays = []
    for entry in key if isinstance(key, tuple) else (key,):
        if isinstance(entry, int | np.integer) and not isinstance(entry, bool):
            items.append((lib.MXAG_INDEX_INTEGER, _clamped(entry)))
        elif isinstance(entry, slice):
            items.append((lib.MXAG_INDEX_SLICE, _clamped(entry.start), _clamped(entry.stop), _clamped(entry.step)))
        elif entry is None or entry is Ellipsis:
            items.append((lib.MXAG_INDEX_NEW_AXIS if entry is None else lib.MXAG_INDEX_ELLIPSIS,))
        else:
            arrays.append(entry if isinstance(entry, Array) else _index_array(array, entry))
            items.append((lib.MXAG_INDEX_ARRAY, 0, 0, 0, arrays[-1]._handle))
    return items, arrays


def get_item(array: SomeArray, key: Any, flags: int = 0) -> SomeArray:
    """`array[key]`."""
    items, _arrays = _items(array, key)
    return array._made_by(lib.MXAGNDArrayGetItem, array._handle, len(items), items, flags)


def _assignment(array: Array, key: Any, value: Any, flags: int) -> tuple[tuple[Any, ...], list[Array]]:
    """The arguments that the assigning calls share, and the arrays that must outlive them."""
    items, arrays = _items(array, key)
    if isinstance(value, float) or (isinstance(value, int) and value == float(value)):
        return (array._handle, len(items), items, flags, NULL, value), arrays
    arrays.append(value if isinstance(value, Array) else array._from_numpy(np.asarray(value, array.dtype), None))
    return (array._handle, len(items), items, flags, arrays[-1]._handle, 0), arrays


def set_item(array: Array, key: Any, value: Any, flags: int = 0) -> None:
    """`array[key] = value`."""
    arguments, _arrays = _assignment(array, key, value, flags)
    check(lib.MXAGNDArraySetItem(*arguments))


def with_item(array: SomeArray, key: Any, value: Any, flags: int = 0) -> SomeArray:
    """What the array would be after `array[key] = value`. Unlike that, it works on an array of a recorded graph."""
    arguments, _arrays = _assignment(array, key, value, flags)
    return array._made_by(lib.MXAGNDArrayWithItem, *arguments)
