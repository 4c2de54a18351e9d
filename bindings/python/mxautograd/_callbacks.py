"""Functions that the library calls back, and the objects that a graph keeps alive for them."""

from collections.abc import Callable
from threading import get_ident
from typing import Any

from ._eager import releaser
from ._native import CData, address_of, ffi
from .error import check, raised_by_warning

SUCCESS, FAILURE = 0, -1

# An exception cannot cross the library, so one that a callback raises waits here, by thread, for the call to return.
raised_in_callback: dict[int, BaseException] = {}

_lent: dict[int, CData] = {}
RELEASE = ffi.cast("MXAGReleaseCallback", releaser(_lent))


def lend(owner: Any) -> CData:
    """A context for callbacks, which keeps `owner` alive until RELEASE or `on_release` is given it."""
    context = ffi.new_handle(owner)
    _lent[address_of(context)] = context
    return context


def on_release(context: CData) -> None:
    del _lent[address_of(context)]


def check_callbacks(status: int) -> None:
    """`check`, for a call that runs callbacks. What one of them raised comes before the library's error."""
    if raised_in_callback and get_ident() in raised_in_callback:
        raised_by_warning.pop(get_ident(), None)
        raise raised_in_callback.pop(get_ident())
    check(status)


def _keep_exception(_kind: object, error: BaseException, traceback: Any) -> None:
    raised_in_callback[get_ident()] = error.with_traceback(traceback)


def define_callback(function: Callable[..., int]) -> None:
    """Makes a function `lib`'s callback of that name. If it raises, it gives FAILURE and the exception is kept.

    A `try` inside it would not do: Ctrl-C during the library's work is raised as the function starts, before the `try`.
    """
    ffi.def_extern(error=FAILURE, onerror=_keep_exception)(function)
