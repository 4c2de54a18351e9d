"""The library's errors and warnings, as Python's."""

import builtins
import sys
import warnings
from threading import get_ident
from types import FrameType
from typing import TYPE_CHECKING

import numpy

from ._native import NULL, CData, decode, ffi, lib


class MXNetError(RuntimeError):
    """The library refused a call. The message names the call, the argument, what was expected and what came."""


class MXNetIndexError(MXNetError, builtins.IndexError):
    """An index is out of range."""


class MXNetValueError(MXNetError, builtins.ValueError):
    """An argument has the right type and a wrong value."""


class MXNetTypeError(MXNetError, builtins.TypeError):
    """An argument has the wrong type."""


if TYPE_CHECKING:
    from numpy.exceptions import AxisError as _AxisError
else:
    _AxisError = getattr(numpy, "exceptions", numpy).AxisError  # NumPy 1.25 moved it


class MXNetAxisError(MXNetError, _AxisError):
    """An `mx.np` function got an axis that the array does not have."""

    def __init__(self, message: str) -> None:
        _AxisError.__init__(self, message)  # RuntimeError's would skip it, and NumPy's str() needs what it sets


class MXNetLinAlgError(MXNetError, numpy.linalg.LinAlgError):
    """A matrix has no such factor or inverse."""


class MXNetOverflowError(MXNetError, builtins.OverflowError):
    """A Python integer does not fit the dtype of the `mx.np` array beside it."""


class MXNetNotImplementedError(MXNetError, builtins.NotImplementedError):
    """MXNet can do this and the library cannot."""


class MXNetAssertionError(MXNetError, builtins.AssertionError):
    """A check found a wrong derivative."""


class MXNetWarning(UserWarning):
    """A call succeeded, but probably did not do what was meant."""


_KINDS: dict[str, type[BaseException]] = {
    "MXNetError": MXNetError,
    "AssertionError": MXNetAssertionError,
    "IndexError": MXNetIndexError,
    "ValueError": MXNetValueError,
    "TypeError": MXNetTypeError,
    "AxisError": MXNetAxisError,
    "LinAlgError": MXNetLinAlgError,
    "OverflowError": MXNetOverflowError,
    "NotImplementedError": MXNetNotImplementedError,
    "KeyboardInterrupt": KeyboardInterrupt,
}


# What the warning handler raised, by thread: a warning that a filter made an error, or Ctrl-C. The call has gone on.
raised_by_warning: dict[int, BaseException] = {}


def last_error() -> BaseException:
    """The exception for the call that has just failed on this thread."""
    message = decode(lib.MXGetLastError())
    kind, _, text = message.partition(": ")
    return raised_by_warning.pop(get_ident(), None) or (_KINDS[kind](text) if kind in _KINDS else MXNetError(message))


def check(status: int = 0) -> None:
    """Raises the library's error if a call returned one, or what a warning of that call raised."""
    if status:
        raise last_error()
    if raised_by_warning and get_ident() in raised_by_warning:
        raise raised_by_warning.pop(get_ident())


def _depth_of_user_code() -> int:
    """The `stacklevel`, seen from the caller, of the nearest frame outside this package."""
    frame: FrameType | None = sys._getframe(1)
    depth = 1
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] == __package__:
        frame, depth = frame.f_back, depth + 1
    return depth


def warn(message: str) -> None:
    """Warns, at the line of the user's code that led here."""
    warnings.warn(message, MXNetWarning, stacklevel=_depth_of_user_code())


def on_warning(message: CData, _context: CData) -> None:
    warn(decode(message))


def _keep_exception(_kind: object, error: BaseException, _traceback: object) -> None:
    raised_by_warning[get_ident()] = error


ffi.def_extern(onerror=_keep_exception)(on_warning)
check(lib.MXAGSetWarningHandler(lib.on_warning, NULL))
