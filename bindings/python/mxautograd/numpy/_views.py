"""Assignment, which also reaches an array's views and the array that it is a view of.

In NumPy `a[:, 0]` and `a.T` share their elements with `a`. The library's arrays are contiguous, so here they are
copies, and even a shared row has a history of its own. So an array and its views form a family, and a write to one
member is repeated on the others that are still alive. The repeats are recorded, so gradients follow them.
"""

from __future__ import annotations

import contextlib
import math
import weakref
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .._handles import Array
from .._native import lib
from ..error import MXNetNotImplementedError, MXNetValueError
from ..ndarray._indexing import NUMPY_RULES, get_item, set_item, with_item
from ..ndarray._interop import is_recorded

_FEW_MEMBERS = 16

# Takes the view from a real NumPy array: a function such as np.transpose, or else the key of a basic index.
Step = Callable[[Any], Any] | tuple[Any, ...]


class Family(NamedTuple):
    """The root's shape, and weak references to the root and then to its views."""

    shape: tuple[int, ...]
    members: list[weakref.ref[Any]]


class Place(NamedTuple):
    """How a member comes from the root. The root itself has no `step`."""

    family: Family
    earlier: Place | None
    step: Step | None
    is_contiguous: bool


def derive(view: Any, base: Any, step: Step, is_contiguous: bool) -> None:
    """Notes that `step` makes `view` of `base`, and whether it leaves contiguous elements so."""
    place = getattr(base, "_place", None)
    if place is None:
        place = base._place = Place(Family(base.shape, [weakref.ref(base)]), None, None, True)
    members = place.family.members
    if len(members) >= _FEW_MEMBERS and len(members).bit_count() == 1:
        members[1:] = [member for member in members[1:] if member() is not None]
    members.append(weakref.ref(view))
    view._place = Place(place.family, place, step, is_contiguous and place.is_contiguous)
    view._is_mutable = True


def is_contiguous(array: Any) -> bool:
    """True only if NumPy would hold these elements in one run, in C's order. Otherwise `stand_in` can tell."""
    place = getattr(array, "_place", None)
    return place is None or place.is_contiguous


def _taken(place: Place, values: Any) -> Any:
    """The view at that place, of a real NumPy array with the root's shape."""
    steps: list[Any] = []
    while place.earlier is not None:
        steps.append(place.step)
        place = place.earlier
    for step in reversed(steps):
        values = step(values) if callable(step) else values[step]
    return values


def stand_in(array: Any) -> Any:
    """A NumPy array, without values, that has the strides which this one would have in NumPy."""
    place = getattr(array, "_place", None)
    return np.empty(array.shape, bool) if place is None else _taken(place, np.empty(place.family.shape, bool))


def derive_as_numpy_does(result: Any, base: Any, step: Callable[[Any], Any]) -> bool:
    """`derive`, for a step that gives a view of some arrays and a copy of others. Returns whether it is a view."""
    model = stand_in(base)
    taken = step(model)
    is_view = bool(base.shape) and np.may_share_memory(model, taken)
    if is_view:
        derive(result, base, step, taken.flags.c_contiguous)
    return is_view


def _key_in_root(place: Place) -> tuple[Any, ...]:
    """The index that selects a view's elements from the root."""
    if isinstance(place.step, tuple) and place.earlier is not None and place.earlier.earlier is None:
        return place.step
    shape = place.family.shape
    return tuple(np.unravel_index(_taken(place, np.arange(math.prod(shape)).reshape(shape)), shape))


def _needs_new_storage(array: Any, value: Any) -> bool:
    """In a capture the library decides, and refuses an outside array: new storage would leave that without values."""
    if depth := lib.MXAGIsCapturing():
        return bool(getattr(array, "_argument_depth", None) == depth)
    return is_recorded(array) or (isinstance(value, Array) and is_recorded(value))


def _write(array: Any, key: Any, value: Any) -> None:
    """Writes in place, unless the write is recorded or reaches a captured view: then the object gets new storage."""
    if not _needs_new_storage(array, value):
        with contextlib.suppress(MXNetNotImplementedError):
            return set_item(array, key, value, NUMPY_RULES)
    array._exchange(with_item(array, key, value, NUMPY_RULES))
    return None


def assign(array: Any, key: Any, value: Any) -> None:
    """`array[key] = value`."""
    place = getattr(array, "_place", None)
    root = place and place.family.members[0]()
    for target in (array, root):
        if (
            target is not None
            and is_recorded(target)
            and target.grad is not None
            and not hasattr(target, "_argument_depth")
        ):
            raise MXNetValueError("cannot write to a variable, or a view of one, while recording; write to a copy()")
    _write(array, key, value)
    if place is not None:
        _share_write(array, place)


def _share_write(written: Array, place: Place) -> None:
    family = place.family
    root, *alive = (member() for member in family.members)
    if root is not None and not _belongs(root, family):
        root = None
    views = [view for view in alive if view is not None and view is not written and _belongs(view, family)]
    if root is None and views:
        root = written._from_numpy(np.zeros(family.shape, written.dtype), None)
        for view in views:
            _write(root, _key_in_root(view._place), view)
    if root is None:
        return
    if root is not written:
        _write(root, _key_in_root(place), written)
    for view in views:
        _write(view, ..., get_item(root, _key_in_root(view._place), NUMPY_RULES))


def _belongs(array: Any, family: Family) -> bool:
    return array._place is not None and array._place.family is family
