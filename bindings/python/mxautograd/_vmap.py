"""Maps a function over an axis of its arrays."""

import functools
import operator
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ._callbacks import check_callbacks
from ._handles import Array
from ._native import ffi, lib
from ._numpy_arguments import exported, imported, imported_data
from ._outline import filled, map_leaves, outline_of
from ._segment import Transformed, wrapped_like
from .error import MXNetTypeError, MXNetValueError

LARGEST_AXIS = 1 << 30


def _checked_axis(axis: Any, argument: str) -> int | None:
    if axis is None:
        return None
    if isinstance(axis, bool) or not isinstance(axis, int | np.integer) or abs(int(axis)) > LARGEST_AXIS:
        raise MXNetTypeError(f"{argument}: expected axes or None, alone or in lists, tuples and dicts, got {axis!r}")
    return operator.index(axis)


def _keys(value: Any) -> list[Any] | None:
    if isinstance(value, dict):
        return list(value)
    return list(range(len(value))) if isinstance(value, list | tuple) else None


def _leaves(value: Any, axes: Any, name: str, argument: str) -> Iterator[tuple[str, Any, int | None]]:
    """The name, the value and the axis of each leaf. `axes` has the structure of `value`, but may stop early."""
    keys, keys_of_axes = _keys(value), _keys(axes)
    if keys_of_axes is not None and (keys is None or set(keys) != set(keys_of_axes)):
        expected = f"the keys {keys}" if isinstance(value, dict) else f"{len(keys)} entries" if keys else "one axis"
        raise MXNetValueError(f"{argument}: expected {expected} for {name}, got {axes!r}")
    if keys is None:
        yield name, value, axes
    for key in keys or ():
        yield from _leaves(value[key], axes if keys_of_axes is None else axes[key], f"{name}[{key!r}]", argument)


def _with_leaves(value: Any, leaves: list[Any]) -> Any:
    remaining = iter(leaves)
    return map_leaves(lambda _: next(remaining), value)


def _is_mapped(name: str, leaf: Any, axis: int | None, argument: str) -> bool:
    if axis is not None and not (leaf is None or isinstance(leaf, Array | np.ndarray)):
        raise MXNetTypeError(f"{name}: expected an array, got {type(leaf).__name__}; give it None in {argument}")
    return axis is not None and leaf is not None


class _Axes:
    """A `struct MXAGAxes`, with the lists that it points to."""

    def __init__(self) -> None:
        self.struct = ffi.new("struct MXAGAxes *")
        self._memory: list[Any] = []

    def fill(self, leaves: list[tuple[str, Any, int | None]]) -> None:
        names = [ffi.new("char[]", name.encode(errors="replace")) for name, _, _ in leaves]
        axes = ffi.new("int[]", [lib.MXAG_NO_AXIS if axis is None else axis for _, _, axis in leaves])
        self._memory = [axes, ffi.new("char *[]", names), names]
        self.struct[0] = (len(leaves), *self._memory[:2])


def vmap(fun: Callable[..., Any], in_axes: Any = 0, out_axes: Any = 0) -> Callable[..., Any]:
    """Makes a function of one item into a function of many, which lie along an axis of its arguments.

    It gives what a loop over the items would, with the results stacked, but `fun` runs once and each operator works on
    all the items together. Each item gets its own random draws.

    `in_axes` is the axis of every argument, or a tuple with an entry for each: an axis, None for an argument that the
    items share, or lists, tuples and dicts of these that follow the argument's own. Keyword arguments are mapped along
    axis 0. `out_axes` says in the same way where the items go in the result. As under `mx.jit`, reading a value,
    writing to an argument or an outside array, and calling an `autograd.Function` are errors.
    """
    in_axes = map_leaves(functools.partial(_checked_axis, argument="in_axes"), in_axes)
    out_axes = map_leaves(functools.partial(_checked_axis, argument="out_axes"), out_axes)

    @functools.wraps(fun)
    def mapped(*args: Any, **kwargs: Any) -> Any:
        leaves = [*_leaves(args, in_axes, "args", "in_axes"), *_leaves(kwargs, 0, "kwargs", "in_axes")]
        chosen = {position: leaf for position, leaf in enumerate(leaves) if _is_mapped(*leaf, "in_axes")}
        values = [leaf if position in chosen else imported_data(leaf) for position, (_, leaf, _) in enumerate(leaves)]
        arrays = [imported(leaf) for _, leaf, _ in chosen.values()]
        inputs_lie, outputs_lie = _Axes(), _Axes()
        inputs_lie.fill(list(chosen.values()))
        outputs: list[Array] = []
        outline = None

        def on_one_item(items: list[Array]) -> list[Array]:
            nonlocal outline
            for position, item in zip(chosen, items, strict=True):
                values[position] = item
            item_args, item_kwargs = _with_leaves((args, kwargs), values)
            result = map_leaves(imported, fun(*item_args, **item_kwargs))
            results = list(_leaves(result, out_axes, "result", "out_axes"))
            outputs_lie.fill([leaf for leaf in results if _is_mapped(*leaf, "out_axes") or isinstance(leaf[1], Array)])
            outline = outline_of(result, outputs)
            return outputs

        function, handles = Transformed(on_one_item, arrays), ffi.new("NDArrayHandle **")
        check_callbacks(
            lib.MXAGVmap(
                *function.inputs, inputs_lie.struct, *function.callback, outputs_lie.struct, ffi.new("int *"), handles
            )
        )
        stacks = wrapped_like(outputs, handles[0])
        if not any(isinstance(leaf, Array) for _, leaf, _ in leaves):
            stacks = [exported(stack, as_numpy=True) for stack in stacks]
        return filled(outline, iter(stacks))

    return mapped
