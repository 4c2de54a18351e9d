"""Notices when an array that a captured function closes over becomes a variable."""

from __future__ import annotations

import weakref
from collections.abc import Iterable

from ._native import CData, address_of, ffi, lib


def _data_address(handle: CData) -> int | None:
    data = ffi.new("void **")
    return None if lib.MXNDArrayGetData(handle, data) else address_of(data[0])


class OutsideArrays:
    """The arrays that one capture closes over. It holds them as they were, so marking one calls for a new capture."""

    def __init__(self, handles: Iterable[CData]) -> None:
        self.addresses = set(map(_data_address, handles))
        self.were_marked = False
        if self.addresses:
            _alive.add(self)


_alive: weakref.WeakSet[OutsideArrays] = weakref.WeakSet()


def note_marks(handles: Iterable[CData]) -> None:
    """Says that these arrays have just become variables."""
    if _alive:
        addresses = set(map(_data_address, handles))
        for outside in list(_alive):
            outside.were_marked |= not addresses.isdisjoint(outside.addresses)
