"""Contexts. All arrays live in host memory, so a context is a label that results inherit."""

from __future__ import annotations

import operator
from contextvars import ContextVar

from ._native import ffi, lib
from .error import MXNetValueError, check

DEVICE_CODES = {"cpu": 1, "gpu": 2, "cpu_pinned": 3, "cpu_shared": 5}
DEVICE_NAMES = {code: name for name, code in DEVICE_CODES.items()}


class Context:
    """A device type and number. Inside `with context:` it is the default for new arrays."""

    __slots__ = ("device_id", "device_typeid")
    device_id: int
    device_typeid: int

    def __init__(self, device_type: str | Context, device_id: int = 0) -> None:
        if isinstance(device_type, Context):
            device_id = device_type.device_id
            device_type = device_type.device_type
        if device_type not in DEVICE_CODES:
            raise MXNetValueError(f"device_type: expected one of {', '.join(DEVICE_CODES)}, got {device_type!r}")
        self.device_typeid = DEVICE_CODES[device_type]
        self.device_id = operator.index(device_id)

    @property
    def device_type(self) -> str:
        return DEVICE_NAMES[self.device_typeid]

    def empty_cache(self) -> None:
        """Returns the memory that the library keeps for reuse to the system."""
        check(lib.MXStorageEmptyCache(self.device_typeid, self.device_id))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Context):
            return NotImplemented
        return self.device_typeid == other.device_typeid and self.device_id == other.device_id

    def __hash__(self) -> int:
        return hash((self.device_typeid, self.device_id))

    def __repr__(self) -> str:
        return f"{self.device_type}({self.device_id})"

    def __enter__(self) -> Context:
        _entered.set((*_entered.get(), self))
        return self

    def __exit__(self, *exception: object) -> None:
        _entered.set(_entered.get()[:-1])


def cpu(device_id: int = 0) -> Context:
    """The ordinary context."""
    return Context("cpu", device_id)


def cpu_pinned(device_id: int = 0) -> Context:
    """MXNet's page-locked context, which is ordinary memory here."""
    return Context("cpu_pinned", device_id)


def gpu(device_id: int = 0) -> Context:
    """A GPU context. Making an array on one is an error."""
    return Context("gpu", device_id)


def num_gpus() -> int:
    """How many GPUs the library can use."""
    count = ffi.new("int *")
    check(lib.MXGetGPUCount(count))
    return int(count[0])


def set_num_threads(count: int) -> None:
    """Sets how many threads an operator may use. Results do not depend on it. A forked child starts with one."""
    check(lib.MXSetNumOMPThreads(count))


_entered: ContextVar[tuple[Context, ...]] = ContextVar("contexts", default=(cpu(),))


def current_context() -> Context:
    """The innermost context that this thread has entered, or cpu(0)."""
    return _entered.get()[-1]
