"""Loops and branches that are captured once and compiled, with the signatures of `jax.lax`."""

import functools
import operator
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ._callbacks import check_callbacks
from ._handles import NUMBER_TYPES, Array, follows_numpy
from ._lazy_numpy import mx_np
from ._native import NULL, CData, ffi, lib
from ._outline import filled, map_leaves, outline_of
from ._segment import Transformed, wrapped_like
from .error import MXNetTypeError, MXNetValueError
from .ndarray.creation import full


class _Tree:
    """The arrays in nested containers. Numbers and NumPy arrays become arrays, of `mx.nd` if `classic`."""

    def __init__(self, value: Any, name: str, classic: bool) -> None:
        self.value = map_leaves(functools.partial(_as_array, name=name, classic=classic), value)
        self.arrays: list[Array] = []
        self._outline = outline_of(self.value, self.arrays)
        self.classic = classic

    def around(self, arrays: list[Any]) -> Any:
        return filled(self._outline, iter(arrays))

    def arrays_of(self, other: Any, name: str) -> list[Array]:
        """Those of a value that must have the same structure, in the order of these."""
        return list(_matching(self.value, _Tree(other, name, self.classic).value, name))


def _as_array(leaf: Any, name: str, classic: bool) -> Any:
    """Any other object is refused: arrays inside it would stay those of the one captured step."""
    if leaf is None or isinstance(leaf, Array):
        return leaf
    if not isinstance(leaf, (np.ndarray, *NUMBER_TYPES)):
        raise MXNetTypeError(
            f"{name}: expected arrays, numbers or None, alone or in lists, tuples and dicts, got {type(leaf).__name__}"
        )
    if classic and (type(leaf) is int or type(leaf) is float):
        return full((1,), leaf, dtype="int64" if type(leaf) is int else "float32")
    array = mx_np().asarray(leaf)
    return array.as_nd_ndarray() if classic else array


def _matching(model: Any, value: Any, name: str) -> Iterator[Array]:
    keys: Any = range(len(model)) if isinstance(model, list | tuple) else model
    if isinstance(model, dict):
        expected, fits = f"a dict with the keys {list(model)}", isinstance(value, dict) and value.keys() == model.keys()
    elif isinstance(model, list | tuple):
        expected, fits = f"{len(model)} items", isinstance(value, list | tuple) and len(value) == len(model)
    elif isinstance(model, Array):
        expected, fits, keys = "an array", isinstance(value, Array), ()
    else:
        expected, fits, keys = "None", value is None, ()
    if not fits:
        raise MXNetTypeError(f"{name}: expected {expected}, got {_described(value)}")
    if isinstance(model, Array):
        yield value
    for key in keys:
        yield from _matching(model[key], value[key], f"{name}[{key!r}]")


def _described(value: Any) -> str:
    if isinstance(value, dict):
        return f"the keys {list(value)}"
    return (
        f"{len(value)} items"
        if isinstance(value, list | tuple)
        else "an array"
        if isinstance(value, Array)
        else repr(value)
    )


def _is_classic(*values: Any) -> bool:
    arrays: list[Array] = []
    outline_of(values, arrays)
    return not all(map(follows_numpy, arrays))


def _outputs(function: Any, *arguments: Any) -> CData:
    handles = ffi.new("NDArrayHandle **")
    check_callbacks(function(*arguments, ffi.new("int *"), handles))
    return handles[0]


def _integer(value: Any, name: str) -> int:
    try:
        number = operator.index(value)
    except TypeError:
        raise MXNetTypeError(f"{name}: expected an integer, got {value!r}") from None
    if number.bit_length() > 63:
        raise MXNetValueError(f"{name}: expected an integer of 64 bits, got {number}")
    return number


def _bound(value: Any, name: str) -> tuple[int, CData]:
    return (0, value._handle) if isinstance(value, Array) else (_integer(value, name), NULL)


def scan(
    f: Callable[[Any, Any], tuple[Any, Any]],
    init: Any,
    xs: Any = None,
    length: int | None = None,
    reverse: bool = False,
    unroll: int | bool = 1,
) -> tuple[Any, Any]:
    """Runs `carry, y = f(carry, x)` for each row `x` of `xs`, and returns the last carry and the `y`s stacked.

    Each may be nested lists, tuples and dicts of arrays, or None. The carry keeps its structure, shapes and dtypes.
    `f` runs once, under the rules of `mx.jit`, and is compiled once whatever the number of rows. Without `xs`, `length`
    gives that number. With `reverse`, the rows are read and written from the last to the first. `unroll` has no effect.
    """
    if length is not None and _integer(length, "length") < 0:
        raise MXNetValueError(f"length: expected 0 or more, got {length}")
    classic = _is_classic(init, xs)
    carry, rows = _Tree(init, "init", classic), _Tree(xs, "xs", classic)
    results, count = _Tree(None, "result", classic), len(carry.arrays)

    def step(arrays: list[Array]) -> list[Array]:
        nonlocal results
        pair = f(carry.around(arrays[:count]), rows.around(arrays[count:]))
        if not isinstance(pair, list | tuple) or len(pair) != 2:
            raise MXNetTypeError(f"f: expected it to return a pair, the carry and a result, got {_described(pair)}")
        results = _Tree(pair[1], "f's result", classic)
        return carry.arrays_of(pair[0], "carry") + results.arrays

    body = Transformed(step, carry.arrays + rows.arrays)
    flags = (0 if _is_classic(rows.arrays) else lib.MXAG_LOOP_NUMPY) | (lib.MXAG_LOOP_REVERSE if reverse else 0)
    handles = _outputs(lib.MXAGScan, *body.callback, *body.inputs, count, -1 if length is None else length, flags)
    outputs = wrapped_like(carry.arrays + results.arrays, handles)
    return carry.around(outputs[:count]), results.around(outputs[count:])


def fori_loop(
    lower: Any, upper: Any, body_fun: Callable[[Any, Any], Any], init_val: Any, *, unroll: int | bool | None = None
) -> Any:
    """Runs `value = body_fun(i, value)` for each `i` in `range(lower, upper)`, as `scan` would, and returns the value.

    `i` is an int64 array. The bounds are integers, or arrays that hold one.
    """
    classic = _is_classic(init_val, lower, upper)
    carry = _Tree(init_val, "init_val", classic)
    body = Transformed(
        lambda arrays: carry.arrays_of(body_fun(arrays[0], carry.around(arrays[1:])), "carry"),
        [_as_array(0, "i", classic), *carry.arrays],
    )
    arguments = (len(carry.arrays), body.inputs[1][1:], *_bound(lower, "lower"), *_bound(upper, "upper"))
    handles = _outputs(lib.MXAGForLoop, *body.callback, *arguments, 0 if classic else lib.MXAG_LOOP_NUMPY)
    return carry.around(wrapped_like(carry.arrays, handles))


def while_loop(cond_fun: Callable[[Any], Any], body_fun: Callable[[Any], Any], init_val: Any) -> Any:
    """Runs `value = body_fun(value)` while `cond_fun(value)` holds, as `scan` would, and returns the value.

    Unlike JAX's, it has derivatives in reverse mode too. They treat the number of steps as fixed.
    """
    carry = _Tree(init_val, "init_val", _is_classic(init_val))
    test = Transformed(
        lambda arrays: _Tree(cond_fun(carry.around(arrays)), "cond_fun's result", carry.classic).arrays, carry.arrays
    )
    body = Transformed(lambda arrays: carry.arrays_of(body_fun(carry.around(arrays)), "carry"), carry.arrays)
    handles = _outputs(lib.MXAGWhileLoop, *test.callback, *body.callback, *body.inputs)
    return carry.around(wrapped_like(carry.arrays, handles))


def cond(pred: Any, true_fun: Callable[..., Any], false_fun: Callable[..., Any], *operands: Any) -> Any:
    """`true_fun(*operands)` if the one element of `pred` is not 0, and otherwise `false_fun(*operands)`.

    Both functions run once, under the rules of `mx.jit`, and must give the same structure, shapes and dtypes. Only the
    chosen one is computed.
    """
    classic = _is_classic(pred, operands)
    verdict = _as_array(bool(pred) if isinstance(pred, NUMBER_TYPES) else pred, "pred", classic)
    given, results = _Tree(operands, "operands", classic), _Tree(None, "result", classic)
    if not isinstance(verdict, Array):
        raise MXNetTypeError(f"pred: expected an array or a number, got {_described(pred)}")

    def if_true(arrays: list[Array]) -> list[Array]:
        nonlocal results
        results = _Tree(true_fun(*given.around(arrays)), "true_fun's result", classic)
        return results.arrays

    first = Transformed(if_true, given.arrays)
    second = Transformed(
        lambda arrays: results.arrays_of(false_fun(*given.around(arrays)), "false_fun's result"), given.arrays
    )
    handles = _outputs(lib.MXAGCond, verdict._handle, *first.callback, *second.callback, *first.inputs)
    return results.around(wrapped_like(results.arrays, handles))
