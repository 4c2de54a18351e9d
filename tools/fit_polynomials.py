"""Derive the constants and polynomials of the vectorised maths functions. Needs `pip install mpmath`.

python tools/fit_polynomials.py | clang-format > capi/src/kernels/math/coefficients.h
python tools/fit_polynomials.py special | clang-format > capi/src/kernels/math/special_coefficients.h
"""

import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, TypeAlias

from mpmath import mp  # type: ignore[import-not-found, import-untyped, unused-ignore]

Number: TypeAlias = Any  # mpmath's mpf, which has no type hints

mp.dps = 120
NODES = 160
MOST_TERMS = 30
TRIG_QUOTIENT_BITS = 20
ERFINV_MIDDLE = 3.125
SERIES_FROM = 8


@dataclass(frozen=True)
class Format:
    """A binary floating-point type."""

    c_type: str
    width: int
    precision: int

    @property
    def exponent_bits(self) -> int:
        return self.width - self.precision

    @property
    def max_exponent(self) -> int:
        return 1 << (self.exponent_bits - 1)

    def literal(self, value: Number) -> str:
        value = float(rounded(value, self.precision))
        return f"{value:.8e}F" if self.c_type == "float" else f"{value:.16e}"


FLOAT, DOUBLE = Format("float", 32, 24), Format("double", 64, 53)


@dataclass(frozen=True)
class Fit:
    """A polynomial P for which |P - target| * weight stays below 2 ** -bits on [low, high]."""

    name: str
    formula: str
    target: Callable[[Number], Number]
    weight: Callable[[Number], Number]
    low: Number
    high: Number
    bits: float


def rounded(value: Number, bits: int) -> Number:
    with mp.workprec(bits):
        return +mp.mpf(value)


def coefficients(fit: Fit, precision: int) -> list[Number]:
    """Return the shortest polynomial that is good enough, lowest power first.

    Weighted least squares on Chebyshev nodes comes close to the minimax polynomial. Coefficients are rounded one at
    a time, and those that are left make up for it.
    """
    middle, radius = (mp.mpf(fit.high) + fit.low) / 2, (mp.mpf(fit.high) - fit.low) / 2
    nodes = [middle + radius * mp.cospi(mp.mpf(2 * i + 1) / (2 * NODES)) for i in range(NODES)]
    points = [(x, fit.target(x), fit.weight(x)) for x in nodes]
    moments = [mp.fsum(w**2 * x**k for x, _, w in points) for k in range(2 * MOST_TERMS)]
    products = [mp.fsum(w**2 * x**k * y for x, y, w in points) for k in range(MOST_TERMS)]
    for terms in range(1, MOST_TERMS):
        found: list[Number] = []
        while len(found) < terms:
            free = range(len(found), terms)
            gram = mp.matrix([[moments[i + j] for j in free] for i in free])
            wanted = [products[i] - mp.fsum(c * moments[i + j] for j, c in enumerate(found)) for i in free]
            found.append(rounded(mp.lu_solve(gram, wanted)[0], precision))
        if all(abs((mp.polyval(found[::-1], x) - y) * w) < 2**-fit.bits for x, y, w in points):
            return found
    raise ArithmeticError(f"{fit.name} needs more than {MOST_TERMS} terms")


def odd_series(name: str, function: str, f: Callable[[Number], Number], reach: Number, bits: float) -> Fit:
    """Fit what an odd function adds to x, for |x| <= reach."""
    return Fit(
        name,
        f"{function}(x) = x + x^3 P(x^2)",
        lambda z: (f(mp.sqrt(z)) / mp.sqrt(z) - 1) / z,
        lambda z: z,
        0,
        reach**2,
        bits,
    )


def fits(form: Format) -> Iterator[Fit]:
    bits = form.precision + 1
    exp_reach = mp.ln2 / 2 * 1.001
    yield Fit("EXP", "exp(x) = 1 + x + x^2 P(x)", lambda x: (mp.expm1(x) - x) / x**2, abs, -exp_reach, exp_reach, bits)

    atanh_reach = 3 - 2 * mp.sqrt(2)
    yield odd_series("ATANH", "atanh", mp.atanh, atanh_reach, bits + 1)
    yield Fit(
        "ATANH_REST",
        "atanh(x) = x + x^3 / 3 + x^5 P(x^2)",
        lambda z: (mp.atanh(mp.sqrt(z)) / mp.sqrt(z) - 1 - z / 3) / z**2,
        lambda z: z**2,
        0,
        atanh_reach**2,
        bits + form.exponent_bits,
    )

    trig_reach = mp.pi / 4 * 1.001
    yield odd_series("SIN", "sin", mp.sin, trig_reach, bits + 1)
    yield Fit("COS", "cos(x) = 1 + x^2 P(x^2)", lambda z: (mp.cos(mp.sqrt(z)) - 1) / z, abs, 0, trig_reach**2, bits + 1)
    yield odd_series("ASIN", "asin", mp.asin, 0.5, bits + 1)
    yield odd_series("ATAN", "atan", mp.atan, mp.sqrt(2) - 1, bits + 1)
    yield odd_series("SINH", "sinh", mp.sinh, 1, bits)

    yield Fit(
        "ERF_NEAR", "erf(x) = x + x P(x^2)", lambda z: mp.erf(mp.sqrt(z)) / mp.sqrt(z) - 1, mp.sign, 0, 1, bits - 1
    )
    yield Fit(
        "ERF_FAR",
        "erfc(x) = exp(P(x - 1)), to a small absolute error",
        lambda x: mp.log(mp.erfc(x + 1)),
        lambda x: mp.erfc(x + 1),
        0,
        erf_saturation(form) - 1,
        bits + 1,
    )

    def scaled_erfc(t: Number) -> Number:
        x = 2 * (1 + t) / (1 - t)
        return mp.erfc(x) * mp.exp(x**2) * (1 + 2 * x) - 1

    end = erfc_underflow(form)
    yield Fit(
        "ERFC",
        "erfc(x) = exp(-x^2) (1 + P((x - 2) / (x + 2))) / (1 + 2x)",
        scaled_erfc,
        lambda _: 1,
        -1,
        (end - 2) / (end + 2),
        bits - 1,
    )

    third = form.precision // 3
    yield Fit(
        "CBRT_GUESS",
        "cbrt(1 + x) = P(x), to a third of the precision",
        lambda x: mp.cbrt(1 + x),
        lambda _: 1,
        mp.sqrt(0.5) - 1,
        mp.sqrt(2) - 1,
        third + 1,
    )
    cube_error = mp.ldexp(8, -third)
    yield Fit(
        "CBRT_STEP",
        "cbrt(1 + x) = 1 + x P(x), for small x",
        lambda x: (mp.cbrt(1 + x) - 1) / x,
        abs,
        -cube_error,
        cube_error,
        bits + 3,
    )


def special_fits() -> Iterator[Fit]:
    """For kernels/special_loops.c, which computes in double for either type."""
    bits, far = DOUBLE.precision, 1 / mp.mpf(SERIES_FROM) ** 2

    def relative(name: str, formula: str, target: Callable[[Number], Number], reach: float) -> Fit:
        return Fit(name, formula, target, lambda x: 1 / abs(target(x)), -reach, reach, bits)

    def inverse_erf_ratio(t: Number) -> Number:
        y = mp.sqrt(-mp.expm1(-t - ERFINV_MIDDLE))
        return mp.erfinv(y) / y

    def stirling_rest(z: Number) -> Number:
        x = 1 / mp.sqrt(z)
        return x * (mp.loggamma(x) - (x - 0.5) * mp.log(x) + x - mp.log(2 * mp.pi) / 2)

    def digamma_rest(z: Number) -> Number:
        x = 1 / mp.sqrt(z)
        return (mp.log(x) - 1 / (2 * x) - mp.digamma(x)) / z

    root = digamma_root()
    yield relative("ERFINV", "erfinv(y) = y P(-log(1 - y^2) - ERFINV_MIDDLE)", inverse_erf_ratio, ERFINV_MIDDLE)
    yield relative("GAMMA", "gamma(2 + t) = 1 + t P(t)", lambda t: (mp.gamma(2 + t) - 1) / t, 0.5)
    yield relative("LOG_GAMMA", "log(gamma(2 + t)) = t P(t)", lambda t: mp.loggamma(2 + t) / t, 0.5)
    yield relative(
        "DIGAMMA", "digamma(x) = (x - root) P(x - 1.5)", lambda t: mp.digamma(t + 1.5) / (t + 1.5 - root), 0.5
    )
    stirling = "log(gamma(x)) = (x - 1/2) log(x) - x + log(2 pi) / 2 + P(1 / x^2) / x"
    yield Fit("STIRLING", stirling, stirling_rest, mp.sqrt, 0, far, bits)
    yield Fit("DIGAMMA_FAR", "digamma(x) = log(x) - 1 / 2x - P(1 / x^2) / x^2", digamma_rest, abs, 0, far, bits)


def digamma_root() -> Number:
    return mp.findroot(mp.digamma, 1.5)


def exp_underflow(form: Format) -> Number:
    return (2 - form.max_exponent - form.precision) * mp.ln2


def erf_saturation(form: Format) -> Number:
    return mp.erfinv(1 - mp.ldexp(1, -form.precision - 3))


def erfc_underflow(form: Format) -> Number:
    return mp.sqrt(-exp_underflow(form))


def pieces(value: Number, bits: int, count: int) -> list[Number]:
    """Split a value into a sum, of which all but the last term have few bits and so multiply exactly."""
    found: list[Number] = []
    for _ in range(count - 1):
        found.append(rounded(value - mp.fsum(found), bits))
    return [*found, value - mp.fsum(found)]


def declarations(form: Format) -> Iterator[str]:
    def table(name: str, values: list[Number], of: Format = form) -> str:
        return f"static const {of.c_type} {name}_{form.width}[] = {{{', '.join(map(of.literal, values))}}};"

    limits = {
        "EXP_UNDERFLOW": exp_underflow(form),
        "EXP_OVERFLOW": (form.max_exponent + 2) * mp.ln2,
        "ERF_SATURATION": erf_saturation(form),
        "ERFC_UNDERFLOW": erfc_underflow(form),
    }
    yield f"\n/* ---- {form.c_type} ---- */\n\n/* Arguments beyond which a result no longer changes. */"
    for name, value in limits.items():
        yield f"static const {form.c_type} {name}_{form.width} = {form.literal(value)};"
    yield "/* Sums, whose leading terms multiply exactly by an exponent or a count of quarter turns. */"
    beside_exponent = form.precision - form.exponent_bits
    yield table("LN2", pieces(mp.ln2, beside_exponent, 2))
    yield table("LOG10_2", pieces(mp.log10(2), beside_exponent, 2))
    yield table("QUARTER_TURN", pieces(mp.pi / 2, DOUBLE.precision - TRIG_QUOTIENT_BITS, form.width // 16), DOUBLE)
    yield "/* The nearest number, and what it lacks. */"
    yield table("HALF_PI", pieces(mp.pi / 2, form.precision, 2))
    for fit in fits(form):
        yield f"/* {fit.formula} */"
        yield table(fit.name, coefficients(fit, form.precision))


def special_declarations() -> Iterator[str]:
    def table(name: str, values: list[Number]) -> str:
        return f"static const double {name}[] = {{{', '.join(map(DOUBLE.literal, values))}}};"

    yield f"/* The last two polynomials hold from here on. */\nenum {{ SERIES_FROM = {SERIES_FROM} }};"
    yield f"/* The first holds up to twice this. */\nstatic const double ERFINV_MIDDLE = {ERFINV_MIDDLE};"
    yield "/* The nearest number, and what it lacks. */"
    yield table("DIGAMMA_ROOT", pieces(digamma_root(), DOUBLE.precision, 2))
    for fit in special_fits():
        yield f"/* {fit.formula} */"
        yield table(fit.name, coefficients(fit, DOUBLE.precision))


def main() -> None:
    print("/* Written by tools/fit_polynomials.py. Polynomials list their lowest power first. */\n#pragma once\n")
    if sys.argv[1:] == ["special"]:
        print("\n".join(special_declarations()))
        return
    print(f"/* The largest argument of v_sin, v_cos and v_tan. */\nenum {{ TRIG_LIMIT = 1 << {TRIG_QUOTIENT_BITS} }};")
    for form in (FLOAT, DOUBLE):
        print("\n".join(declarations(form)))


if __name__ == "__main__":
    main()
