"""A Symbol that is called like an operator."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from .._eager import call_cached
from .._native import address_of, encode_all, ffi, lib
from .._signature import value_text
from .._symbol_handles import SymbolBase
from ..error import MXNetTypeError, check
from ._operator import Prepared
from .ndarray import NDArray, handles_of


class CachedOp:
    """Runs a Symbol on arrays, given in the order of its `list_inputs()`.

    It compiles a plan for each set of shapes that it meets. A call is recorded like an operator's and is differentiable
    to any order, and any number of threads may call at once. `flags` are MXNet's; they are checked and have no effect.
    """

    __slots__ = ("__weakref__", "_prepared")

    def __init__(
        self, sym: SymbolBase, flags: Iterable[tuple[str, Any]] | Mapping[str, Any] = (), thread_safe: bool = False
    ) -> None:
        if not hasattr(sym, "list_inputs"):
            raise MXNetTypeError(f"sym: expected a Symbol, got {type(sym).__name__}")
        settings = dict(flags)
        keys, values = encode_all(settings), encode_all(map(value_text, settings.values()))
        handle = ffi.new("CachedOpHandle *")
        check(lib.MXCreateCachedOpEX(sym._handle, len(settings), keys, values, handle, thread_safe))
        self._prepared = Prepared(address_of(handle[0]), len(sym), ffi.gc(handle[0], lib.MXFreeCachedOp))

    def __call__(self, *args: NDArray, out: NDArray | Sequence[NDArray] | None = None) -> Any:
        """The only output, or a list of them; or `out`, after writing to it."""
        given = () if out is None else out if isinstance(out, list | tuple) else (out,)
        try:
            result = call_cached(self._prepared, len(args), *args, *given)
        except TypeError:
            handles_of(args, "args")
            handles_of(given, "out")
            raise
        return result if out is None else out
