"""Trading time for memory."""

import functools
from collections.abc import Callable
from typing import ParamSpec, TypeVar, cast

from .._callbacks import RELEASE, check_callbacks, lend, on_release
from .._classic_habits import allows_classic_habits, with_classic_habits
from .._handles import Array, handles_of
from .._native import ffi, lib
from .._segment import Segment
from .modes import is_recording

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")


def checkpoint(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """Makes a recorded function keep only its arguments. Backward runs it again for the rest.

    That run repeats the library's random draws and leaves BatchNorm's statistics alone. Arrays that the function closes
    over get their gradients too; if the second run differs at all, backward fails. Under `mx.jit` it does nothing.
    """

    @functools.wraps(function)
    def run(*args: Parameters.args, **kwargs: Parameters.kwargs) -> Result:
        if not is_recording() or lib.MXAGIsCapturing():
            return function(*args, **kwargs)
        arrays: list[Array] = []
        # The second run comes in backward, when the caller's habits have ended.
        segment = Segment(with_classic_habits(function) if allows_classic_habits() else function, args, kwargs, arrays)
        inputs, count, handles = handles_of(arrays, "args"), ffi.new("int *"), ffi.new("NDArrayHandle **")
        context = lend(segment)
        status = lib.MXAGCheckpoint(len(inputs), inputs, lib.on_forward, RELEASE, context, count, handles)
        if status:
            on_release(context)
        result = None if status else segment.take_result(handles[0])
        check_callbacks(status)
        return cast("Result", result)

    return run
