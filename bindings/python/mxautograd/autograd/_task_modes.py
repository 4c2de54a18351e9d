"""Gives each asyncio task a mode of its own, although the library keeps one for each thread.

A scope that is entered in a task opens a layer, which a context variable names. Before each use of the library, modes.c
compares that layer with the one in force on the thread, and if they differ it has the flags swapped.
"""

from __future__ import annotations

import threading
from contextvars import ContextVar
from dataclasses import dataclass, field

from .._eager import connect_tasks
from .._native import lib

_BOTH: int = lib.MXAG_RECORDING | lib.MXAG_TRAINING


@dataclass
class _Layer:
    """The flags inside one `with` block. Tasks that are started in the block share it for as long as it is open."""

    outer: _Layer | None
    flags: int
    is_open: bool = True
    thread: int = field(default_factory=threading.get_ident)


_named: ContextVar[_Layer | None] = ContextVar("mxautograd_mode", default=None)


def _innermost_open() -> _Layer | None:
    layer = _named.get()
    while layer and not layer.is_open:
        layer = layer.outer
    return layer


class _Switchboard(threading.local):
    def __init__(self) -> None:
        self.named: _Layer | None = None  # keeps alive what modes.c compares by its address
        self.in_force = self.outside_layers = _Layer(None, 0)

    def switch(self) -> None:
        """Puts the present context's layer in force."""
        self.named, layer = _named.get(), _innermost_open() or self.outside_layers
        if layer is self.in_force:
            return
        flags = lib.MXAGAutogradSetMode(_BOTH, layer.flags)
        if self.in_force.thread == threading.get_ident():  # asyncio.to_thread() only borrows its task's layer
            self.in_force.flags = flags
        self.in_force = layer

    def open(self, flags: int) -> None:
        _named.set(_Layer(_innermost_open(), flags))

    def close(self) -> None:
        if layer := _named.get():
            layer.is_open = False
            _named.set(layer.outer)


connect_tasks(_Switchboard(), _named.get)
