"""A Python function as a callback that the library runs, records or captures."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from ._callbacks import SUCCESS, define_callback
from ._handles import Array, handles_of
from ._native import CData, ffi, lib
from ._outline import Outline, filled, outline_of
from .error import check


def wrapped_like(models: Sequence[Array | type[Array]], handles: CData) -> list[Any]:
    """The arrays that own a list of new handles, each of its model's class."""
    return [model._wrap(handles[position]) for position, model in enumerate(models)]


class Callback:
    """A function from a list of arrays to a list of arrays. A call of the library takes it as `*self.callback`."""

    def __init__(self, models: Sequence[Array | type[Array]]) -> None:
        self._models = models
        self._handles: CData = None  # the library reads this list after the callback has returned

    @property
    def callback(self) -> tuple[CData, CData]:
        return lib.on_forward, ffi.new_handle(self)

    def outputs_for(self, arrays: list[Any]) -> Sequence[Array]:
        raise NotImplementedError

    def run(self, inputs: CData) -> tuple[int, CData]:
        """Takes over the handles of the inputs, and returns a count and a list of new ones."""
        outputs = self.outputs_for(wrapped_like(self._models, inputs))
        self._handles = ffi.new("NDArrayHandle[]", len(outputs))
        for position, output in enumerate(outputs):
            check(lib.MXShallowCopyNDArray(output._handle, self._handles + position))
        return len(outputs), self._handles


class Transformed(Callback):
    """Lasts for one call of the library, which also takes `*self.inputs`."""

    def __init__(self, function: Callable[[list[Any]], Sequence[Array]], arrays: Sequence[Array]) -> None:
        super().__init__(arrays)
        self._function, self._arrays = function, arrays

    @property
    def inputs(self) -> tuple[int, list[CData]]:
        return len(self._arrays), handles_of(self._arrays, "args")

    def outputs_for(self, arrays: list[Any]) -> Sequence[Array]:
        return self._function(arrays)


class Form:
    """A value without its arrays, which can be made again around others."""

    __slots__ = ("classes", "outline")

    def __init__(self, outline: Outline, arrays: Sequence[Array]) -> None:
        self.outline, self.classes = outline, tuple([type(array) for array in arrays])

    def around(self, handles: CData) -> Any:
        return filled(self.outline, iter(wrapped_like(self.classes, handles)))


class Segment(Callback):
    """One call of a function, with the arrays taken out of its arguments and its result."""

    def __init__(self, function: Callable[..., Any], args: Any, kwargs: Any, arrays: list[Array]) -> None:
        """Appends the arguments' arrays, which are the callback's inputs."""
        self._function = function
        self._given: tuple[Any, Any] | None = (args, kwargs)
        self._arguments = Form(outline_of(self._given, arrays), arrays)
        super().__init__(self._arguments.classes)
        first: dict[int, int] = {}
        self._first_positions = [first.setdefault(id(array), position) for position, array in enumerate(arrays)]
        self._wants_result = True
        self.result: Form | None = None

    def _next_arguments(self, arrays: list[Any]) -> Any:
        """A first run on real arrays gets the caller's own arguments, so that its writes to them reach the caller."""
        given, self._given = self._given, None
        if given and not lib.MXAGIsCapturing():
            return given
        return filled(self._arguments.outline, (arrays[position] for position in self._first_positions))

    def outputs_for(self, arrays: list[Any]) -> Sequence[Array]:
        args, kwargs = self._next_arguments(arrays)
        outputs: list[Array] = []
        outline = outline_of(self._function(*args, **kwargs), outputs, opens_dataclasses=True)
        if self._wants_result:
            self.result = Form(outline, outputs)
        return outputs

    def take_result(self, handles: CData) -> Any:
        """The function's result, with these handles as its arrays. No later run keeps its result.

        A graph keeps the segment alive, so an object in the result that holds a recorded array would keep both forever.
        """
        result, self.result, self._wants_result = self.result, None, False
        assert result is not None
        return result.around(handles)


def on_forward(_num_inputs: int, inputs: CData, num_outputs: CData, outputs: CData, context: CData) -> int:
    num_outputs[0], outputs[0] = ffi.from_handle(context).run(inputs)
    return SUCCESS


define_callback(on_forward)
