"""Checks of derivatives, and of the numbers that go into them."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

from .._callbacks import check_callbacks
from .._classic_habits import with_classic_habits
from .._native import lib
from .._numpy_arguments import imported_primal
from .._outline import filled, map_leaves, outline_of
from .._segment import Transformed
from ._linearize import arrays_in, as_argument


@contextlib.contextmanager
def detect_anomaly(enabled: bool = True) -> Iterator[None]:
    """A scope in which the first operator to produce a NaN or an infinity, forward or backward, raises MXNetError."""
    outer = lib.MXAGSetAnomalyMode(enabled)
    try:
        yield
    finally:
        lib.MXAGSetAnomalyMode(outer)


def gradcheck(
    fun: Callable[..., Any], args: Any, order: int = 1, eps: float = 1e-6, atol: float = 1e-5, rtol: float = 1e-5
) -> bool:
    """Compares the derivatives of `fun(*args)` up to `order` with finite differences, in float64.

    It tries a fixed random direction for each array. It returns True, or raises an AssertionError that names the order
    and the array. `args` may also be one array. A custom function's `jvp` is checked too.
    """
    fun = fun if arrays_in(args) else with_classic_habits(fun)
    point: list[Any] = []
    outline = outline_of(map_leaves(imported_primal, args if isinstance(args, list | tuple) else (args,)), point)
    function = Transformed(lambda arrays: arrays_in(fun(*filled(outline, map(as_argument, arrays)))), point)
    check_callbacks(lib.MXAGGradCheck(*function.inputs, *function.callback, order, eps, atol, rtol))
    return True
