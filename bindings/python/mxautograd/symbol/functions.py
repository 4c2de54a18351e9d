"""The functions of `mx.sym` that are not one operator's."""

import math
import operator
from collections.abc import Callable, Mapping
from typing import Any

from numpy.typing import DTypeLike

from .._dtypes import dtype_code, dtype_name
from .._handles import NUMBER_TYPES, Number, Shape, shape_tuple
from .._native import PathLike, encode, encode_path, lib
from .._signature import value_text
from ..attribute import with_scoped_attributes
from ..error import MXNetTypeError, MXNetValueError
from .symbol import Symbol, group, load_json, made_by, wrapper

__all__ = [
    "Group",
    "Variable",
    "arange",
    "eye",
    "full",
    "hypot",
    "linspace",
    "load",
    "load_json",
    "maximum",
    "minimum",
    "ones",
    "pow",
    "power",
    "var",
    "zeros",
]


def var(
    name: str,
    attr: Mapping[str, str] | None = None,
    shape: Shape | None = None,
    lr_mult: float | None = None,
    wd_mult: float | None = None,
    dtype: DTypeLike | None = None,
    init: str | None = None,
    **kwargs: object,
) -> Symbol:
    """An input of a graph.

    Inference uses `shape`, in which 0 is an unknown size, and `dtype` unless it is told others. The rest are stored as
    attributes, for training code to read; further keywords must look like `__key__`.
    """
    for key in kwargs:
        if not (key.startswith("__") and key.endswith("__")):
            raise MXNetValueError(f"expected an attribute that looks like __key__, got {key!r}; pass it in `attr`")
    hints = {
        "__shape__": None if shape is None else shape_tuple(shape),
        "__dtype__": None if dtype is None else dtype_code(dtype),
        "__lr_mult__": lr_mult,
        "__wd_mult__": wd_mult,
        "__init__": init,
        **kwargs,
    }
    texts = {key: value_text(value) for key, value in hints.items() if value is not None}
    variable = made_by(lib.MXSymbolCreateVariable, encode(name))
    variable._set_attr(**with_scoped_attributes(attr) | texts)
    return variable


Variable = var
Group = group


def load(fname: PathLike) -> Symbol:
    """The Symbol in a JSON file."""
    return made_by(lib.MXSymbolCreateFromFile, encode_path(fname))


def _elementwise(
    name: str, stem: str, on_numbers: Callable[[Any, Any], Any], reflected_stem: str | None = None
) -> Callable[["Symbol | Number", "Symbol | Number"], Symbol]:
    def function(left: Any, right: Any) -> Any:
        operands = [isinstance(side, Symbol) for side in (left, right) if isinstance(side, (Symbol, *NUMBER_TYPES))]
        match operands:
            case [True, True]:
                return wrapper(f"_{stem}")(left, right)
            case [True, False]:
                return wrapper(f"_{stem}Scalar")(left, scalar=right)
            case [False, True]:
                return wrapper(f"_{reflected_stem or stem}Scalar")(right, scalar=left)
            case [False, False]:
                return on_numbers(left, right)
        raise MXNetTypeError(f"{name}: expected Symbols or numbers, got {type(left).__name__}, {type(right).__name__}")

    function.__name__ = function.__qualname__ = name
    function.__doc__ = f"The elementwise {name} of two Symbols of one shape. Either side may also be a number."
    return function


pow = power = _elementwise("power", "Power", operator.pow, "RPower")
maximum = _elementwise("maximum", "Maximum", max)
minimum = _elementwise("minimum", "Minimum", min)
hypot = _elementwise("hypot", "Hypot", math.hypot)


def _create(name_of_operator: str, dtype: DTypeLike | None, **parameters: Any) -> Symbol:
    result: Symbol = wrapper(name_of_operator)(dtype=dtype_name(dtype), **parameters)
    return result


def zeros(shape: Shape, dtype: DTypeLike | None = None, **kwargs: Any) -> Symbol:
    """Zeros. A size of 0 is left to inference."""
    return _create("_zeros", dtype, shape=shape, **kwargs)


def ones(shape: Shape, dtype: DTypeLike | None = None, **kwargs: Any) -> Symbol:
    """Ones. A size of 0 is left to inference."""
    return _create("_ones", dtype, shape=shape, **kwargs)


def full(shape: Shape, val: float, dtype: DTypeLike | None = None, **kwargs: Any) -> Symbol:
    """`val` everywhere. A size of 0 is left to inference."""
    return _create("_full", dtype, shape=shape, value=val, **kwargs)


def arange(
    start: float,
    stop: float | None = None,
    step: float = 1.0,
    repeat: int = 1,
    *,
    dtype: DTypeLike | None = None,
    **kwargs: Any,
) -> Symbol:
    """Values `step` apart in [start, stop), or in [0, start) if there is no `stop`, each `repeat` times."""
    return _create("_arange", dtype, start=start, stop=stop, step=step, repeat=repeat, **kwargs)


def linspace(
    start: float, stop: float, num: int, endpoint: bool = True, *, dtype: DTypeLike | None = None, **kwargs: Any
) -> Symbol:
    """`num` evenly spaced values from `start`, which end at `stop` or, without `endpoint`, one step before it."""
    return _create("_linspace", dtype, start=start, stop=stop, num=num, endpoint=endpoint, **kwargs)


def eye(N: int, M: int = 0, k: int = 0, dtype: DTypeLike | None = None, **kwargs: Any) -> Symbol:
    """An N x M matrix (N x N if M is 0) with ones on diagonal `k`, counted upwards from the main one."""
    return _create("_eye", dtype, N=N, M=M, k=k, **kwargs)
