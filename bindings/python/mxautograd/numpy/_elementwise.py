"""Functions that work element by element."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..error import MXNetValueError
from ._array import ndarray
from ._operands import ArrayLike, into, is_python_number, operator, promoted, to_array, to_operands
from ._ufuncs import binary, unary

__all__ = [
    "abs", "absolute", "acos", "acosh", "add", "allclose", "angle", "arccos", "arccosh", "arcsin", "arcsinh", "arctan",
    "arctan2", "arctanh", "around", "array_equal", "asin", "asinh", "atan", "atan2", "atanh", "bitwise_and",
    "bitwise_invert", "bitwise_left_shift", "bitwise_not", "bitwise_or", "bitwise_right_shift", "bitwise_xor", "cbrt",
    "ceil", "clip", "conj", "conjugate", "copy", "copysign", "cos", "cosh", "deg2rad", "degrees", "divide", "divmod",
    "equal", "exp", "exp2", "expm1", "fabs", "fix", "float_power", "floor", "floor_divide", "fmax", "fmin", "fmod",
    "gcd", "greater", "greater_equal", "heaviside", "hypot", "imag", "invert", "isclose", "isfinite", "isinf", "isnan",
    "isneginf", "isposinf", "lcm", "ldexp", "left_shift", "less", "less_equal", "log", "log1p", "log2", "log10",
    "logaddexp", "logaddexp2", "logical_and", "logical_not", "logical_or", "logical_xor", "maximum", "minimum", "mod",
    "multiply", "nan_to_num", "negative", "nextafter", "not_equal", "positive", "pow", "power", "rad2deg", "radians",
    "real", "real_if_close", "reciprocal", "remainder", "right_shift", "rint", "round", "select", "sign", "signbit",
    "sin", "sinc", "sinh", "sqrt", "square", "subtract", "tan", "tanh", "true_divide", "trunc", "where",
]  # fmt: skip

sin, cos, tan = map(unary, ("sin", "cos", "tan"))
sinh, cosh, tanh = map(unary, ("sinh", "cosh", "tanh"))
asin, acos, atan = arcsin, arccos, arctan = tuple(map(unary, ("arcsin", "arccos", "arctan")))
asinh, acosh, atanh = arcsinh, arccosh, arctanh = tuple(map(unary, ("arcsinh", "arccosh", "arctanh")))
rad2deg, deg2rad = degrees, radians = tuple(map(unary, ("degrees", "radians")))
exp, exp2, expm1 = map(unary, ("exp", "exp2", "expm1"))
log, log2, log10, log1p = map(unary, ("log", "log2", "log10", "log1p"))
sqrt, cbrt, square, reciprocal = map(unary, ("sqrt", "cbrt", "square", "reciprocal"))
positive, negative, sign, fabs = map(unary, ("positive", "negative", "sign", "fabs"))
abs = absolute = unary("absolute")
floor, ceil, trunc, fix, rint = map(unary, ("floor", "ceil", "trunc", "fix", "rint"))
isnan, isinf, isfinite, signbit = map(unary, ("isnan", "isinf", "isfinite", "signbit"))
isposinf, isneginf, logical_not = map(unary, ("isposinf", "isneginf", "logical_not"))
invert = bitwise_invert = bitwise_not = unary("bitwise_not")

add, subtract, multiply = map(binary, ("add", "subtract", "multiply"))
divide = true_divide = binary("true_divide")
pow = power = binary("power")
mod = remainder = binary("mod")
atan2 = arctan2 = binary("arctan2")
floor_divide, fmod, gcd, lcm = map(binary, ("floor_divide", "fmod", "gcd", "lcm"))
maximum, minimum, fmax, fmin = map(binary, ("maximum", "minimum", "fmax", "fmin"))
hypot, logaddexp, logaddexp2 = map(binary, ("hypot", "logaddexp", "logaddexp2"))
copysign, heaviside, ldexp, nextafter = map(binary, ("copysign", "heaviside", "ldexp", "nextafter"))
equal, less, less_equal = map(binary, ("equal", "less", "less_equal"))
not_equal, greater, greater_equal = map(binary, ("not_equal", "greater", "greater_equal"))
logical_and, logical_or, logical_xor = map(binary, ("logical_and", "logical_or", "logical_xor"))
bitwise_and, bitwise_or, bitwise_xor = map(binary, ("bitwise_and", "bitwise_or", "bitwise_xor"))
bitwise_left_shift = left_shift = binary("left_shift")
bitwise_right_shift = right_shift = binary("right_shift")


def float_power(x1: ArrayLike, x2: ArrayLike, /) -> ndarray:
    """`x1 ** x2` in float64."""
    return power(x1, x2, dtype=np.float64)


def divmod(x1: ArrayLike, x2: ArrayLike, /) -> tuple[ndarray, ndarray]:
    """`x1 // x2` and `x1 % x2`."""
    return floor_divide(x1, x2), mod(x1, x2)


def where(condition: ArrayLike, x: ArrayLike = None, y: ArrayLike = None, /) -> Any:
    """`x` where the condition holds, else `y`. With the condition alone, its `nonzero`."""
    if x is None and y is None:
        return to_array(condition).nonzero()
    if x is None or y is None:
        raise MXNetValueError("expected both x and y or neither, got one")
    return operator("where")(to_array(condition), *to_operands(x, y))


def select(condlist: ArrayLike, choicelist: ArrayLike, default: ArrayLike = 0) -> ndarray:
    """At each element, the first choice whose condition holds."""
    if len(condlist) != len(choicelist) or not len(condlist):
        raise MXNetValueError(
            f"expected a choice for each of some conditions, got {len(choicelist)} for {len(condlist)}"
        )
    *choices, result = to_operands(*choicelist, default)
    for condition, choice in zip(condlist[::-1], choices[::-1], strict=True):
        result = where(condition, choice, result)
    return result


def clip(
    a: ArrayLike,
    a_min: ArrayLike = None,
    a_max: ArrayLike = None,
    out: ndarray | None = None,
    *,
    min: ArrayLike = None,
    max: ArrayLike = None,
) -> ndarray:
    """Limits the elements to an interval. One that lies on a bound keeps its gradient, as in `mx.nd.clip`."""
    given = to_array(a)
    low, high = min if a_min is None else a_min, max if a_max is None else a_max
    if given.dtype.kind in "iu":  # a Python integer beyond the dtype's range limits nothing
        limits = np.iinfo(given.dtype)
        low = None if type(low) is int and low <= limits.min else low
        high = None if type(high) is int and high >= limits.max else high
    bounds = [bound if is_python_number(bound) else to_array(bound).dtype for bound in (low, high) if bound is not None]
    result = to_array(given, promoted([given.dtype, *bounds]))
    for limit, bound in ((maximum, low), (minimum, high)):
        if bound is not None:  # a tie goes to the first operand
            result = limit(result, bound)
    return into(out, copy(given) if result is given else result)


def copy(a: ArrayLike, order: str = "K") -> ndarray:
    """The same values in storage of their own. Gradients flow through it."""
    result = operator("copy")(to_array(a))
    result._is_mutable = getattr(a, "_is_mutable", False)
    return result


def round(a: ArrayLike, decimals: int = 0, out: ndarray | None = None) -> ndarray:
    """Rounds to some decimal places; halves go to the even neighbour."""
    return into(out, operator("around")(to_array(a), decimals))


around = round


def nan_to_num(
    x: ArrayLike, copy: bool = True, nan: float = 0.0, posinf: float | None = None, neginf: float | None = None
) -> ndarray:
    """Replaces NaN and the infinities with numbers."""
    result = operator("nan_to_num")(to_array(x), nan=nan, posinf=posinf, neginf=neginf)
    return into(x if not copy and isinstance(x, ndarray) else None, result)


def isclose(a: ArrayLike, b: ArrayLike, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False) -> ndarray:
    """Whether `|a - b| <= atol + rtol * |b|`."""
    return operator("isclose")(*to_operands(a, b), rtol, atol, equal_nan)


def allclose(a: ArrayLike, b: ArrayLike, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False) -> bool:
    """Whether `isclose` holds everywhere."""
    return bool(isclose(a, b, rtol, atol, equal_nan).all())


def array_equal(a1: ArrayLike, a2: ArrayLike, equal_nan: bool = False) -> bool:
    """Whether the shapes and the elements agree."""
    a, b = to_array(a1), to_array(a2)
    return a.shape == b.shape and bool(((a == b) | (isnan(a) & isnan(b) & equal_nan)).all())


def sinc(x: ArrayLike) -> ndarray:
    """`sin(pi * x) / (pi * x)`, and 1 at 0."""
    return operator("sinc")(to_array(x))


# ---- The library has no complex numbers, so these do what NumPy's do to real ones ----


def real(val: ArrayLike) -> ndarray:
    """The array itself."""
    return to_array(val)


def real_if_close(a: ArrayLike, tol: float = 100) -> ndarray:
    """The array itself."""
    return to_array(a)


def imag(val: ArrayLike) -> ndarray:
    """Zeros."""
    return to_array(val).detach().zeros_like()  # type: ignore[return-value]


def conjugate(x: ArrayLike, /, out: ndarray | None = None) -> ndarray:
    """A copy."""
    return into(out, copy(x))


conj = conjugate


def angle(z: ArrayLike, deg: bool = False) -> ndarray:
    """0 for a positive number, and half a turn for a negative one."""
    angles = arctan2(0, to_array(z).detach())
    return degrees(angles) if deg else angles
