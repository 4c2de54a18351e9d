"""Functions that the library calls back, and the objects that a graph keeps alive for them."""

from collections.abc import Callable
from threading import get_ident
from typing import Any

from ._eager import releaser
from ._native import CData, address_of, ffi
from .error import raised_in_callback

SUCCESS, FAILURE = 0, -1

_lent: dict[int, CData] = {}
RELEASE = ffi.cast("MXAGReleaseCallback", releaser(_lent))


def lend(owner: Any) -> CData:
    """A context for callbacks, which keeps `owner` alive until RELEASE or `on_release` is given it."""
    context = ffi.new_handle(owner)
    _lent[address_of(context)] = context
    return context


def on_release(context: CData) -> None:
    del _lent[address_of(context)]


def _keep_exception(_kind: object, error: BaseException, traceback: Any) -> None:
    raised_in_callback[get_ident()] = error.with_traceback(traceback)


def define_callback(function: Callable[..., int]) -> None:
    """Makes a function `lib`'s callback of that name. If it raises, it gives FAILURE and the exception is kept.

    A `try` inside it would not do: Ctrl-C during the library's work is raised as the function starts, before the `try`.
    """
    ffi.def_extern(error=FAILURE, onerror=_keep_exception)(function)
