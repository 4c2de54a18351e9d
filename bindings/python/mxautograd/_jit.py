"""Captures a function of arrays once, and then runs it as a CachedOp."""

from __future__ import annotations

import functools
from collections.abc import Callable, Hashable
from typing import Any, ParamSpec, TypeVar, cast

from ._native import address_of, ffi, lib
from ._outline import Outline, filled, outline_of
from ._outside_arrays import OutsideArrays
from .error import MXNetTypeError, check
from .ndarray.cached_op import CachedOp
from .ndarray.ndarray import NDArray, handles_of, wrap, wrap_all
from .symbol.symbol import Symbol

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")

CACHED_CAPTURES = 64


class _Capture:
    """What a function does for one outline of its arguments, in one mode."""

    def __init__(self, function: Callable[..., Any], outline: Outline, arrays: list[NDArray]) -> None:
        handles, symbol = ffi.new("NDArrayHandle **"), ffi.new("SymbolHandle *")
        count, positions = ffi.new("int *"), ffi.new("const int **")
        outputs: list[NDArray] = []
        try:
            check(lib.MXAGCaptureBegin(len(arrays), handles_of(arrays, "args"), handles))
            args, kwargs = filled(outline, iter(wrap_all(handles[0], len(arrays))))
            self._result = outline_of(function(*args, **kwargs), outputs)
            check(lib.MXAGCaptureEnd(len(outputs), handles_of(outputs, "result"), symbol, count, positions, handles))
        finally:
            lib.MXAGCaptureCancel()
        sources = list(zip(ffi.unpack(positions[0], count[0]), ffi.unpack(handles[0], count[0]), strict=True))
        self._closed_over = [wrap(handle) for _, handle in sources if handle]
        appended = iter(range(len(arrays), len(arrays) + len(self._closed_over)))
        self._order = [next(appended) if handle else position for position, handle in sources]
        self._op = CachedOp(Symbol(address_of(symbol[0])))
        self.outside = OutsideArrays(array._handle for array in self._closed_over)

    def run(self, arrays: list[NDArray]) -> Any:
        arrays += self._closed_over
        results = self._op(*[arrays[position] for position in self._order])
        return filled(self._result, iter(results if isinstance(results, list) else (results,)))


def jit(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """Makes a function of arrays run as one compiled graph. It may call `autograd.grad`, and may be differentiated.

    The Python code runs once for each mode and each set of shapes, dtypes and other argument values, which must be
    hashable. Arguments and results may be nested lists, tuples and dicts. Arrays that the function closes over stay
    live inputs, and random draws stay random. Reading a value, writing to an outside array and calling an
    `autograd.Function` are errors.
    """
    captures: dict[Hashable, _Capture] = {}

    @functools.wraps(function)
    def run(*args: Parameters.args, **kwargs: Parameters.kwargs) -> Result:
        if lib.MXAGIsCapturing():
            return function(*args, **kwargs)
        arrays: list[NDArray] = []
        outline = outline_of((args, kwargs), arrays)
        key = (lib.MXAGAutogradSetMode(0, 0), outline)
        try:
            capture = captures.get(key)
        except TypeError as error:
            raise MXNetTypeError(f"expected NDArrays and hashable values as arguments, got an {error}") from None
        if capture is None or capture.outside.were_marked:
            if len(captures) >= CACHED_CAPTURES:
                captures.pop(next(iter(captures)), None)
            capture = captures[key] = _Capture(function, outline, arrays)
        return cast("Result", capture.run(arrays))

    return run
