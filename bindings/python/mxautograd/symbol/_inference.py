"""Asks the library for shapes and dtypes."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

from .._dtypes import DTYPES, dtype_code
from .._handles import shape_tuple
from .._native import NULL, CData, encode_all, ffi, lib
from ..error import MXNetValueError, check

# For the arguments, the outputs and the auxiliary states: three lists, or three Nones.
Inferred: TypeAlias = tuple[Any, Any, Any]
_LISTS = 3


def _given(args: Sequence[Any], kwargs: Mapping[str, Any]) -> tuple[CData, list[Any]]:
    if args and kwargs:
        raise MXNetValueError("expected what is known by position or by keyword, got both")
    known = {name: value for name, value in kwargs.items() if value is not None}
    return (encode_all(known), list(known.values())) if known else (NULL, list(args))


def _shape(rank: int, sizes: CData) -> tuple[int, ...] | None:
    return None if rank < 0 else tuple(ffi.unpack(sizes, rank))


def shapes(handle: CData, args: Sequence[Any], kwargs: Mapping[str, Any]) -> tuple[Inferred, bool]:
    """Whatever follows from the given shapes, and whether that is everything."""
    keys, values = _given(args, kwargs)
    known = [() if value is None else shape_tuple(value) for value in values]
    offsets = [0, *itertools.accumulate(map(len, known))]
    counts, ranks, sizes = ffi.new("size_t[3]"), ffi.new("const int *[3]"), ffi.new("const int64_t **[3]")
    results = [array + i for i in range(_LISTS) for array in (counts, ranks, sizes)]
    flat, complete = list(itertools.chain.from_iterable(known)), ffi.new("int *")
    check(lib.MXSymbolInferShapeEx64(handle, len(known), keys, offsets, flat, *results, complete))
    arguments, outputs, states = ([_shape(ranks[i][k], sizes[i][k]) for k in range(counts[i])] for i in range(_LISTS))
    return (arguments, outputs, states), bool(complete[0])


def dtypes(handle: CData, args: Sequence[Any], kwargs: Mapping[str, Any]) -> tuple[Inferred, bool]:
    """Whatever follows from the given dtypes, and whether that is everything."""
    keys, values = _given(args, kwargs)
    known = [-1 if value is None else dtype_code(value) for value in values]
    counts, codes, complete = ffi.new("uint32_t[3]"), ffi.new("const int *[3]"), ffi.new("int *")
    results = [array + i for i in range(_LISTS) for array in (counts, codes)]
    check(lib.MXSymbolInferType(handle, len(known), keys, known, *results, complete))
    arguments, outputs, states = (
        [DTYPES[code] if code >= 0 else None for code in ffi.unpack(codes[i], counts[i])] for i in range(_LISTS)
    )
    return (arguments, outputs, states), bool(complete[0])
