"""A function of arrays, as the library's transforms call it."""

from collections.abc import Callable, Sequence
from typing import Any

from .._handles import Array, handles_of
from .._native import CData, ffi, lib
from ..error import check


def wrapped_like(models: Sequence[Array], handles: CData) -> list[Any]:
    """The arrays that own a list of new handles, each of its model's class."""
    return [model._wrap(handles[position]) for position, model in enumerate(models)]


class Transformed:
    """Lasts for one call of the library, which takes `*self.inputs` and `*self.callback` among its arguments."""

    def __init__(self, function: Callable[[list[Any]], Sequence[Array]], arrays: Sequence[Array]) -> None:
        self._function, self._arrays = function, arrays
        self._handles: CData = None  # the library reads this list after the callback has returned

    @property
    def inputs(self) -> tuple[int, list[CData]]:
        return len(self._arrays), handles_of(self._arrays, "args")

    @property
    def callback(self) -> tuple[CData, CData]:
        return lib.on_forward, ffi.new_handle(self)

    def run(self, inputs: CData) -> tuple[int, CData]:
        """Takes over the handles of the inputs, and returns a count and a list of new ones."""
        outputs = self._function(wrapped_like(self._arrays, inputs))
        self._handles = ffi.new("NDArrayHandle[]", len(outputs))
        for position, output in enumerate(outputs):
            check(lib.MXShallowCopyNDArray(output._handle, self._handles + position))
        return len(outputs), self._handles
