"""Functions whose gradient the user writes."""

from __future__ import annotations

import abc
import contextlib
import copy
from collections.abc import Callable, Sequence
from typing import Any

from .._callbacks import RELEASE, SUCCESS, define_callback, lend, on_release
from .._classic_habits import allows_classic_habits, with_classic_habits
from .._handles import follows_numpy
from .._native import NULL, CData, ffi, lib
from ..error import MXNetError, MXNetTypeError, MXNetValueError, check
from ..ndarray.ndarray import NDArray, handles_of
from .modes import is_recording, is_training, pause


class Function(abc.ABC):
    """An operation with a `forward` and a `backward` of your own. An instance is called once.

        class Sigmoid(mx.autograd.Function):
            def forward(self, x):
                y = 1 / (1 + mx.nd.exp(-x))
                self.save_for_backward(y)
                return y

            def backward(self, dy):
                (y,) = self.saved_tensors
                return dy * y * (1 - y)

    Higher derivatives differentiate `backward`. A saved input or output keeps its history for that, and any other
    array from `forward` is a constant.
    """

    # Class attributes, so that a subclass need not call __init__.
    saved_tensors: tuple[Any, ...] = ()
    _keepers: tuple[str, ...] = ()  # the attributes in which `forward` left inputs, as in `self.pair = [x, y]`
    _kept_inputs: tuple[NDArray, ...] = ()  # the views that stand for the inputs there
    _called = False
    _saved_classes: tuple[type[NDArray], ...] = ()
    _array_class: type[NDArray] = NDArray  # of the outputs and of what the rules get: mx.np's, if an input is one
    _classic_shapes: dict[str, list[tuple[int, ...]]] | None = None  # with classic habits, what each rule must return

    @abc.abstractmethod
    def forward(self, *inputs: Any, **kwargs: Any) -> Any:
        """Computes an array, or a tuple or list of them. Nothing in here is recorded."""

    @abc.abstractmethod
    def backward(self, *output_grads: Any, **kwargs: Any) -> Any:
        """Takes a gradient for each output and returns one for each input.

        It gets None for an output that does not reach the heads, and may return None or 0 to stop a gradient.
        """

    def jvp(self, *input_tangents: Any) -> Any:
        """Optional: takes a tangent for each input and returns one for each output, or None or 0 for zeros.

        It sees `saved_tensors` as `backward` does. Without it, forward mode differentiates `backward`.
        """
        raise NotImplementedError

    def save_for_backward(self, *arrays: NDArray | None) -> None:
        """Keeps arrays as `saved_tensors`. `backward` sees the values that they had when `forward` returned."""
        handles_of(arrays, "save_for_backward", optional=True)
        self.saved_tensors = arrays

    def __call__(self, *inputs: NDArray) -> Any:
        name = type(self).__name__
        if self._called:
            raise MXNetError(f"{name}: this instance has been called already; make a new one for each call")
        input_handles = handles_of(inputs, f"{name}: inputs")
        self._called = True
        earlier = dict(vars(self))
        with pause(train_mode=is_training()) if is_recording() else contextlib.nullcontext():
            returned = self.forward(*inputs)
        results = handles_of(returned, f"{name}.forward's result")
        saved_arrays = self._give_up_saved(inputs, earlier)
        self._saved_classes = tuple(type(array) if follows_numpy(array) else NDArray for array in saved_arrays)
        self._array_class = next((type(array) for array in inputs if follows_numpy(array)), NDArray)
        if allows_classic_habits():
            ends = {"backward": inputs, "jvp": [returned] if isinstance(returned, NDArray) else returned}
            self._classic_shapes = {rule: [array.shape for array in arrays] for rule, arrays in ends.items()}
        saved = handles_of(saved_arrays, "saved")

        context, outputs = lend(self), ffi.new("NDArrayHandle **")
        arrays = (len(input_handles), input_handles, len(results), results, len(saved), saved)
        on_jvp = NULL if type(self).jvp is Function.jvp else lib.on_jvp
        status = lib.MXAGCustomFunctionRecordEx(*arrays, lib.on_backward, on_jvp, RELEASE, context, outputs)
        if status:
            on_release(context)
        recorded = [] if status else self._array_class._wrap_all(outputs[0], len(results))
        check(status)
        return recorded[0] if isinstance(returned, NDArray) else tuple(recorded)

    def _give_up_saved(self, inputs: tuple[NDArray, ...], earlier: dict[str, Any]) -> list[NDArray]:
        """Returns the arrays for the graph to save, and keeps only views of them that have no history.

        The graph keeps this object alive. Under `create_graph` a variable keeps the graph alive, so an object that kept
        its input would close a circle, through the library, that Python's collector cannot see. A list or dict
        that was among the `earlier` attributes may be the caller's, so it is left alone.
        """
        arrays = [array for array in self.saved_tensors if array is not None]
        self.saved_tensors = tuple(None if array is None else array.detach() for array in self.saved_tensors)
        dense = {id(array) for array in inputs if array.stype == "default"}
        views: list[NDArray] = []

        def give_up(value: Any) -> Any:
            if id(value) not in dense:
                return value
            arrays.append(value)
            views.append(value.detach())
            return views[-1]

        for name, value in list(vars(self).items()):
            if id(value) in dense or (name != "saved_tensors" and value is not earlier.get(name)):
                count = len(views)
                vars(self)[name] = _replace_leaves(value, give_up, set())
                self._keepers += (name,) * (len(views) > count)
        self._kept_inputs = tuple(views)
        return arrays

    def __deepcopy__(self, memo: dict[int, Any]) -> Function:
        memo[id(self)] = clone = copy.copy(self)
        memo.update({id(array): array for array in self.saved_tensors})
        vars(clone).update(copy.deepcopy(vars(self), memo))
        return clone


# What each rule returns, and for which end of the function.
_RESULTS = {"backward": ("gradient", "inputs"), "jvp": ("tangent", "outputs")}


def _derivatives(function: Function, rule: str, returned: Any, count: int) -> list[NDArray | None]:
    name, (kind, end) = f"{type(function).__name__}.{rule}", _RESULTS[rule]
    derivatives = returned if isinstance(returned, tuple | list) else (returned,)
    if len(derivatives) != count:
        raise MXNetValueError(f"{name}: expected a {kind} for each of the {count} {end}, got {len(derivatives)}")
    for position, item in enumerate(derivatives):
        if not (item is None or isinstance(item, NDArray) or (type(item) in (int, float) and item == 0)):
            raise MXNetTypeError(f"{name}: {kind} {position}: expected an NDArray, None or 0, got {item!r}")
    return [item if isinstance(item, NDArray) else None for item in derivatives]


def _replace_leaves(value: Any, replace: Callable[[Any], Any], seen: set[int]) -> Any:
    """Changes lists and dicts in place, so that what `backward` stores in one stays there."""
    if type(value) is tuple:
        return tuple([_replace_leaves(item, replace, seen) for item in value])
    if type(value) not in (list, dict):
        return replace(value)
    if id(value) not in seen:
        seen.add(id(value))
        for key in list(value) if type(value) is dict else range(len(value)):
            value[key] = _replace_leaves(value[key], replace, seen)
    return value


def _exchange_kept(function: Function, old: Sequence[NDArray], new: Sequence[NDArray]) -> None:
    by_id, attributes = dict(zip(map(id, old), new, strict=True)), vars(function)
    for name in attributes.keys() & function._keepers:
        attributes[name] = _replace_leaves(attributes[name], lambda leaf: by_id.get(id(leaf), leaf), set())


def _call_rule(function: Function, rule: str, given: list[NDArray | None], saved: list[NDArray]) -> Any:
    """Lends the function the graph's saved arrays, with their history, in the place of its own."""
    own, lent = function.saved_tensors, iter(saved)
    function.saved_tensors = tuple(None if array is None else next(lent) for array in own)
    inputs = list(lent)
    try:
        _exchange_kept(function, function._kept_inputs, inputs)
        method = getattr(function, rule)
        return (with_classic_habits(method) if function._classic_shapes else method)(*given)
    finally:
        function.saved_tensors = own
        _exchange_kept(function, inputs, function._kept_inputs)


def _fitted(function: Function, rule: str, position: int, derivative: NDArray) -> NDArray:
    """As a classic habit, shapes () and (1,) stand for each other."""
    if function._classic_shapes is None:
        return derivative
    shape = function._classic_shapes[rule][position]
    return derivative.as_np_ndarray().reshape(shape) if {derivative.shape, shape} == {(), (1,)} else derivative


def _on_rule(
    rule: str, num_given: int, given: CData, num_saved: int, saved: CData, count: int, results: CData, context: CData
) -> int:
    function = ffi.from_handle(context)
    arrays = [function._array_class._wrap(given[i]) if given[i] else None for i in range(num_given)]
    returned = _call_rule(
        function, rule, arrays, [function._saved_classes[i]._wrap(saved[i]) for i in range(num_saved)]
    )
    for position, derivative in enumerate(_derivatives(function, rule, returned, count)):
        if derivative is not None:
            fitted = _fitted(function, rule, position, derivative)
            check(lib.MXShallowCopyNDArray(fitted._handle, results + position))
    return SUCCESS


def on_backward(*arguments: Any) -> int:
    return _on_rule("backward", *arguments)


def on_jvp(*arguments: Any) -> int:
    return _on_rule("jvp", *arguments)


define_callback(on_backward)
define_callback(on_jvp)
