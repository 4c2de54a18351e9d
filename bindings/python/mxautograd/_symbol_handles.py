"""Symbols as owners of the library's handles: what wrappers, Executors and CachedOps need, below the Symbol class."""

from __future__ import annotations

import ctypes
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from ._native import NULL, CData, address_of, decode_all, encode, encode_all, ffi, lib
from .error import MXNetTypeError, check

if TYPE_CHECKING:
    from typing_extensions import Self

_ALL_INPUTS = 0


class SymbolBase:
    """Owns a handle, and knows the names of the graph's inputs and outputs."""

    __slots__ = ("__weakref__", "_handle")

    def __init__(self, handle: ctypes.c_void_p | int) -> None:
        address = handle.value if isinstance(handle, ctypes.c_void_p) else handle
        if not isinstance(address, int) or not address:
            raise MXNetTypeError(f"handle: expected a C handle, got {handle!r}; mx.sym.var() makes a variable")
        self._handle: CData = ffi.gc(ffi.cast("SymbolHandle", address), lib.MXSymbolFree)

    @property
    def handle(self) -> ctypes.c_void_p:
        """The C handle, for ctypes. It belongs to this object."""
        return ctypes.c_void_p(address_of(self._handle))

    @classmethod
    def _made_by(cls, function: Any, *arguments: Any) -> Self:
        """The Symbol that a C function returns through its last argument."""
        handle = ffi.new("SymbolHandle *")
        check(function(*arguments, handle))
        return cls(address_of(handle[0]))

    def __len__(self) -> int:
        count = ffi.new("uint32_t *")
        check(lib.MXSymbolGetNumOutputs(self._handle, count))
        return int(count[0])

    def _texts(self, function: Any, *arguments: Any, per_item: int = 1) -> list[str]:
        count, texts = ffi.new("uint32_t *"), ffi.new("const char ***")
        check(function(self._handle, *arguments, count, texts))
        return decode_all(texts[0], per_item * count[0])

    def list_inputs(self) -> list[str]:
        """The names of all variables, in the order that a CachedOp takes them."""
        return self._texts(lib.NNSymbolListInputNames, _ALL_INPUTS)

    def list_arguments(self) -> list[str]:
        """The names of the variables that no operator overwrites."""
        return self._texts(lib.MXSymbolListArguments)

    def list_auxiliary_states(self) -> list[str]:
        """The names of the variables that an operator overwrites, such as BatchNorm's statistics."""
        return self._texts(lib.MXSymbolListAuxiliaryStates)

    def list_outputs(self) -> list[str]:
        """The names of the outputs."""
        return self._texts(lib.MXSymbolListOutputs)

    def _compose(self, name: str | None, listed: Sequence[SymbolBase], named: Mapping[str, SymbolBase]) -> None:
        if listed and named:
            raise MXNetTypeError("expected inputs by position or by keyword, got both")
        handles = handles_of(named or {f"input {position}": value for position, value in enumerate(listed)})
        keys = encode_all(named) if named else NULL
        check(lib.MXSymbolCompose(self._handle, encode(name or ""), len(handles), keys, handles))


def handles_of(symbols: Mapping[str, object]) -> list[CData]:
    """The handles of the values, which must outlive the result. An error names the key."""
    handles = []
    for name, value in symbols.items():
        if not isinstance(value, SymbolBase):
            raise MXNetTypeError(f"{name}: expected a Symbol, got {type(value).__name__}")
        handles.append(value._handle)
    return handles
