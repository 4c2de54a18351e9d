"""Trading time for memory."""

import functools
from collections.abc import Callable
from threading import get_ident
from typing import Any, ParamSpec, TypeVar, cast

from .._callbacks import FAILURE, RELEASE, SUCCESS, define_callback, lend, on_release
from .._native import CData, ffi, lib
from .._outline import Outline, filled, outline_of
from ..error import check, raised_in_callback
from ..ndarray._backward import finish
from ..ndarray.ndarray import NDArray, handles_of, wrap_all
from .modes import is_recording

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")


class _Segment:
    """One call of a function, with the arrays taken out of its arguments and its result."""

    def __init__(self, function: Callable[..., Any], arguments: Outline) -> None:
        self.function, self.arguments = function, arguments
        self.result: Outline = None
        self.handles: CData = None  # the library reads this list after the callback has returned

    def run(self, inputs: list[NDArray]) -> int:
        args, kwargs = filled(self.arguments, iter(inputs))
        outputs: list[NDArray] = []
        self.result = outline_of(self.function(*args, **kwargs), outputs)
        self.handles = ffi.new("NDArrayHandle[]", len(outputs))
        for position, output in enumerate(outputs):
            check(lib.MXShallowCopyNDArray(output._handle, self.handles + position))
        return len(outputs)


def on_forward(num_inputs: int, inputs: CData, num_outputs: CData, outputs: CData, context: CData) -> int:
    try:
        segment = ffi.from_handle(context)
        num_outputs[0] = segment.run(wrap_all(inputs, num_inputs))
        outputs[0] = segment.handles
    except BaseException as error:
        raised_in_callback[get_ident()] = error
        return FAILURE
    return SUCCESS


define_callback(on_forward)


def checkpoint(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """Makes a recorded function keep only its arguments and results. Backward runs it again for the rest.

    That run repeats the library's random draws and leaves BatchNorm's statistics alone. Arrays that the function closes
    over get their gradients too; if their values have changed by then, backward fails. Under `mx.jit` it does nothing.
    """

    @functools.wraps(function)
    def run(*args: Parameters.args, **kwargs: Parameters.kwargs) -> Result:
        if not is_recording() or lib.MXAGIsCapturing():
            return function(*args, **kwargs)
        arrays: list[NDArray] = []
        segment = _Segment(function, outline_of((args, kwargs), arrays))
        inputs, count, handles = handles_of(arrays, "args"), ffi.new("int *"), ffi.new("NDArrayHandle **")
        context = lend(segment)
        status = lib.MXAGCheckpoint(len(inputs), inputs, lib.on_forward, RELEASE, context, count, handles)
        if status:
            on_release(context)
        outputs = [] if status else wrap_all(handles[0], count[0])
        finish(status)
        return cast("Result", filled(segment.result, iter(outputs)))

    return run
