"""Cases for elementwise operators."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

from .case import CHANNELS, CUBE, IMAGES, MATRIX, ROW, TALL, Case, Flags, Input, Sizes, named, positive

INSIDE_ONE, STATE = Input(MATRIX, -0.9, 0.9), positive(MATRIX)
BROADCASTS: list[tuple[Sizes, Sizes]] = [
    (MATRIX, ROW),
    (MATRIX, ((7, 1), (509, 1))),
    (MATRIX, ((1, 1), (1, 1))),
    (((7, 1), (509, 1)), ROW),
    (TALL, ((1, 3), (1, 3))),
    (TALL, ((31, 1), (65537, 1))),
    (CUBE, ((3, 1, 7), (61, 1, 67))),
    (IMAGES, ((1, 8, 1, 1), (1, 32, 1, 1))),
]


def unary() -> Iterator[Case]:
    anywhere = (
        "abs arcsinh arctan cos cosh degrees:rad2deg erf exp expm1 negative radians:deg2rad relu sigmoid sin sinh "
        "softsign:nn.functional.softsign square tanh _copy:clone"
    )
    yield from (Case(ours, [MATRIX], theirs) for ours, theirs in named(anywhere))
    yield from (Case(name, [INSIDE_ONE], name) for name in ("arccos", "arcsin", "arctanh", "tan"))
    yield from (Case(ours, [STATE], theirs) for ours, theirs in named("log log10 log1p log2 reciprocal rsqrt sqrt"))
    steps = "ceil fix floor rint:round round sign trunc logical_not zeros_like ones_like"
    yield from (Case(ours, [MATRIX], theirs, backward=False) for ours, theirs in named(steps))
    yield Case("arccosh", [Input(MATRIX, 1.1, 3)], "arccosh")
    yield Case("cbrt", [STATE], lambda t, x: x ** (1 / 3))
    yield Case("rcbrt", [STATE], lambda t, x: x ** (-1 / 3))
    yield Case("clip", [MATRIX], lambda t, x: x.clamp(-1, 1), {"a_min": -1, "a_max": 1})
    yield Case("hard_sigmoid", [MATRIX], "nn.functional.hardsigmoid", {"alpha": 1 / 6})
    yield Case("Activation", [MATRIX], "nn.functional.softplus", {"act_type": "softrelu"})
    for x in (Input(MATRIX), STATE):
        for kind, theirs in named("elu selu gelu"):
            yield Case("LeakyReLU", [x], f"nn.functional.{theirs}", {"act_type": kind, "slope": 1})
    yield Case("LeakyReLU", [MATRIX], "nn.functional.leaky_relu", {"slope": 0.01})
    yield Case("LeakyReLU", [IMAGES, CHANNELS], "prelu", {"act_type": "prelu"})
    yield Case("Cast", [MATRIX], lambda t, x: x.half(), {"dtype": "float16"})
    yield Case("Cast", [MATRIX], lambda t, x: x.int(), {"dtype": "int32"}, backward=False)
    yield Case(
        "smooth_l1",
        [MATRIX],
        lambda t, x: t.nn.functional.smooth_l1_loss(x, x.new_zeros(()).expand_as(x), reduction="none"),
    )
    yield Case("_contrib_quadratic", [MATRIX], lambda t, x: (2 * x + 3) * x + 4, {"a": 2, "b": 3, "c": 4})
    yield Case("_contrib_div_sqrt_dim", [MATRIX], lambda t, x: x / x.shape[-1] ** 0.5)
    yield Case("amp_cast", [MATRIX], lambda t, x: x.half(), {"dtype": "float16"})
    yield Case("erfinv", [INSIDE_ONE], "erfinv")
    yield Case("gammaln", [STATE], "lgamma")
    yield Case("gamma", [STATE], lambda t, x: x.lgamma().exp())


def with_number(name: str, number: float) -> Callable[[Any, Any], Any]:
    return lambda t, x: getattr(x, name)(number)


def binary() -> Iterator[Case]:
    for ours, theirs in named("add sub mul div maximum minimum hypot power:pow mod:remainder"):
        yield Case(f"broadcast_{ours}", [STATE, STATE], theirs)
    comparisons = (
        "equal:eq not_equal:ne greater greater_equal lesser:lt lesser_equal:le logical_and logical_or logical_xor"
    )
    for ours, theirs in named(comparisons):
        yield Case(f"broadcast_{ours}", [MATRIX, MATRIX], theirs, backward=False)
    for ours, theirs in named("elemwise_add:add elemwise_sub:sub elemwise_mul:mul elemwise_div:div"):
        yield Case(ours, [STATE, STATE], theirs)
    for ours, theirs in named("equal:eq not_equal:ne greater greater_equal lesser:lt lesser_equal:le"):
        yield Case(f"_{ours}_scalar", [MATRIX], with_number(theirs, 0.5), {"scalar": 0.5}, backward=False)
    for name in ("add", "mul"):
        yield from (Case(f"broadcast_{name}", pair, name) for pair in BROADCASTS)
    scalars = (
        "plus:add minus:sub rminus:__rsub__ mul div rdiv:__rtruediv__ mod:remainder rpower:__rpow__ maximum:clamp_min "
        "minimum:clamp_max"
    )
    for ours, theirs in named(scalars):
        yield Case(f"_{ours}_scalar", [STATE], with_number(theirs, 1.5), {"scalar": 1.5})
    for exponent in (2, 3, 0.5, -1, 1.7):
        yield Case("_power_scalar", [STATE], with_number("pow", exponent), {"scalar": exponent})
    yield Case("add_n", [MATRIX] * 3, lambda t, a, b, c: a + b + c)
    yield Case("where", [Flags(MATRIX), MATRIX, MATRIX], "where")


CASES = [*unary(), *binary()]
