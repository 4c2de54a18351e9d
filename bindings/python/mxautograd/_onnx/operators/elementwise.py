"""Arithmetic, comparisons, casts and activations."""

import functools
import math

from ..spelling import cast, chosen, dtype_of, where
from ..table import Translation, translates
from ..values import CONSTANT, Value, apply, constant, full

SAME_NAME = (
    "Ceil Cos Cosh Exp Expm1 Floor IsNaN Log Log1p Reciprocal Sign Sin Sinh Sqrt Tan Tanh Add Equal Greater Less"
)
ONE_OPERATOR = {name: f"_numpy_{name.lower()}" for name in SAME_NAME.split()} | {
    "Abs": "_numpy_absolute",
    "Acos": "_numpy_arccos",
    "Acosh": "_numpy_arccosh",
    "And": "_numpy_logical_and",
    "Asin": "_numpy_arcsin",
    "Asinh": "_numpy_arcsinh",
    "Atan": "_numpy_arctan",
    "Atanh": "_numpy_arctanh",
    "BitwiseAnd": "_numpy_bitwise_and",
    "BitwiseNot": "_numpy_bitwise_not",
    "BitwiseOr": "_numpy_bitwise_or",
    "BitwiseXor": "_numpy_bitwise_xor",
    "Erf": "erf",
    "GreaterOrEqual": "_numpy_greater_equal",
    "LessOrEqual": "_numpy_less_equal",
    "Mul": "_numpy_multiply",
    "Neg": "_numpy_negative",
    "Not": "_numpy_logical_not",
    "Or": "_numpy_logical_or",
    "PRelu": "_leaky",
    "Relu": "relu",
    "Round": "_numpy_rint",
    "Sigmoid": "sigmoid",
    "Softplus": "_softplus",
    "Softsign": "softsign",
    "Sub": "_numpy_subtract",
    "Where": "_numpy_where",
    "Xor": "_numpy_logical_xor",
}
ANY_NUMBER_OF_INPUTS = {"Max": "_numpy_maximum", "Min": "_numpy_minimum", "Sum": "_numpy_add"}


def _once(op: str) -> Translation:
    return lambda *inputs: apply(op, *inputs)


def _pair_by_pair(op: str) -> Translation:
    return lambda *inputs: functools.reduce(lambda a, b: apply(op, a, b), inputs)


for _name, _op in ONE_OPERATOR.items():
    translates(_name)(_once(_op))
for _name, _op in ANY_NUMBER_OF_INPUTS.items():
    translates(_name)(_pair_by_pair(_op))


@translates("Identity")
def identity(x: Value) -> Value:
    return x


@translates("Mean")
def mean_of_inputs(*inputs: Value) -> Value:
    return functools.reduce(Value.__add__, inputs) / len(inputs)


@translates("Div")
def divide(a: Value, b: Value) -> Value:
    return a / b


@translates("Mod")
def remainder(a: Value, b: Value, *, fmod: int = 0) -> Value:
    return apply("_numpy_fmod" if fmod else "_numpy_mod", a, b)


@translates("Pow")
def power(base: Value, exponent: Value) -> Value:
    if exponent.number == 2 and exponent.ndim <= base.ndim:
        return base * base
    return cast(apply("_numpy_power", base, cast(exponent, base.dtype) if base.is_float else exponent), base.dtype)


@translates("BitShift")
def shift(x: Value, places: Value, *, direction: str) -> Value:
    return apply(
        chosen("direction", direction, {"LEFT": "_numpy_left_shift", "RIGHT": "_numpy_right_shift"}), x, places
    )


@translates("IsInf")
def is_infinite(x: Value, *, detect_negative: int = 1, detect_positive: int = 1) -> Value:
    if not detect_negative and not detect_positive:
        return full(x.shape, False, bool)
    return apply("_numpy_is" + ("pos" if not detect_negative else "neg" if not detect_positive else "") + "inf", x)


# `saturate` and `round_mode` concern only 8-bit floats, which dtype_of() refuses.
@translates("Cast")
def cast_to(x: Value, *, to: int, saturate: int = 1, round_mode: str = "up") -> Value:
    return cast(x, dtype_of(to))


@translates("CastLike")
def cast_like(x: Value, other: Value, *, saturate: int = 1, round_mode: str = "up") -> Value:
    return cast(x, other.dtype)


@translates("Clip")
def clip(x: Value, low: Value | None = None, high: Value | None = None) -> Value:
    if x.is_float and low and high and low.op == high.op == CONSTANT and low.array() <= high.array():
        return apply("clip", x, a_min=low.number, a_max=high.number)
    x = apply("_numpy_maximum", x, low) if low else x
    return apply("_numpy_minimum", x, high) if high else x


@translates("LeakyRelu")
def leaky_relu(x: Value, *, alpha: float = 0.01) -> Value:
    return apply("_leaky", x, constant(alpha, x.dtype))


@translates("Elu")
def elu(x: Value, *, alpha: float = 1) -> Value:
    return apply("_elu", x, depth=alpha, scale=1)


@translates("Selu")
def selu(x: Value, *, alpha: float = 1.6732632423543772, gamma: float = 1.0507009873554805) -> Value:
    return apply("_elu", x, depth=alpha * gamma, scale=gamma)


@translates("HardSigmoid")
def hard_sigmoid(x: Value, *, alpha: float = 0.2, beta: float = 0.5) -> Value:
    return apply("hard_sigmoid", x, alpha=alpha, beta=beta)


@translates("Gelu")
def gelu(x: Value, *, approximate: str = "none") -> Value:
    if not chosen("approximate", approximate, {"none": False, "tanh": True}):
        return apply("_gelu", x)
    return x * 0.5 * (apply("_numpy_tanh", (x + x * x * x * 0.044715) * math.sqrt(2 / math.pi)) + 1)


@translates("Dropout")
def dropout(
    x: Value, ratio: Value | float = 0.5, training_mode: Value | None = None, *, seed: int = 0
) -> tuple[Value, Value]:
    """As in ONNX, the node's own `training_mode` decides, not the caller's mode. The draws are the library's."""
    if not training_mode or not training_mode.array():
        return x, full(x.shape, True, bool)
    p = ratio.array().item() if isinstance(ratio, Value) else ratio
    factors = apply("Dropout", full(x.shape, 1, x.dtype), p=p, mode="always")
    mask = cast(factors, bool)
    return where(mask, x * factors, constant(0, x.dtype)), mask
