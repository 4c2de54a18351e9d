"""Which operator does arithmetic or a comparison under the classic rules."""

import operator
from collections.abc import Callable
from typing import Any, NamedTuple

from .._handles import NUMBER_TYPES, Array
from ..error import MXNetTypeError
from ._wrappers import wrapper


class Forms(NamedTuple):
    """One operation, for each mix of arrays and numbers. eager.c reads the first three fields."""

    arrays: str
    number_second: str
    number_first: str
    numbers: Callable[[Any, Any], Any]


def _forms(stem: str, numbers: Callable[[Any, Any], Any], reflected_stem: str = "", arrays_stem: str = "") -> Forms:
    return Forms(f"broadcast_{arrays_stem or stem}", f"_{stem}_scalar", f"_{reflected_stem or stem}_scalar", numbers)


OPERATORS = {
    "add": _forms("plus", operator.add, arrays_stem="add"),
    "subtract": _forms("minus", operator.sub, "rminus", arrays_stem="sub"),
    "multiply": _forms("mul", operator.mul),
    "divide": _forms("div", operator.truediv, "rdiv"),
    "floor_divide": Forms("_floor_divide", "_floor_divide_scalar", "_rfloor_divide_scalar", operator.floordiv),
    "modulo": _forms("mod", operator.mod, "rmod"),
    "power": _forms("power", operator.pow, "rpower"),
    "maximum": _forms("maximum", max),
    "minimum": _forms("minimum", min),
    "equal": _forms("equal", operator.eq),
    "not_equal": _forms("not_equal", operator.ne),
    "greater": _forms("greater", operator.gt, "lesser"),
    "greater_equal": _forms("greater_equal", operator.ge, "lesser_equal"),
    "lesser": _forms("lesser", operator.lt, "greater"),
    "lesser_equal": _forms("lesser_equal", operator.le, "greater_equal"),
    "logical_and": _forms("logical_and", lambda a, b: bool(a and b)),
    "logical_or": _forms("logical_or", lambda a, b: bool(a or b)),
    "logical_xor": _forms("logical_xor", lambda a, b: bool(a) != bool(b)),
}


def apply(name: str, lhs: Any, rhs: Any) -> Any:
    """One of OPERATORS, on arrays or numbers. Two numbers give a number."""
    forms = OPERATORS[name]
    if isinstance(lhs, Array) and isinstance(rhs, Array):
        return wrapper(forms.arrays)(lhs, rhs)
    if isinstance(lhs, Array) and isinstance(rhs, NUMBER_TYPES):
        return wrapper(forms.number_second)(lhs, scalar=rhs)
    if isinstance(lhs, NUMBER_TYPES) and isinstance(rhs, Array):
        return wrapper(forms.number_first)(rhs, scalar=lhs)
    if isinstance(lhs, NUMBER_TYPES) and isinstance(rhs, NUMBER_TYPES):
        return forms.numbers(lhs, rhs)
    raise MXNetTypeError(f"{name}: expected NDArrays or numbers, got {type(lhs).__name__} and {type(rhs).__name__}")
