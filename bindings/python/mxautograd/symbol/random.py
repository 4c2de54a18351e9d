"""Random Symbols. A distribution's parameters are all numbers or all Symbols, as in `mx.nd.random`."""

from typing import TYPE_CHECKING, Any, TypeAlias

from .._namespace import lazy_operators
from ..error import MXNetValueError
from .symbol import Symbol, wrapper

_Value: TypeAlias = float | Symbol


def _sample(distribution: str, values: tuple[_Value, ...], shape: Any, dtype: Any, options: dict[str, Any]) -> Symbol:
    symbols = sum(isinstance(value, Symbol) for value in values)
    if 0 < symbols < len(values):
        raise MXNetValueError(f"{distribution}: expected all numbers or all Symbols, got some of each")
    family = "_sample_" if symbols else "_random_"
    result: Symbol = wrapper(family + distribution)(*values, shape=shape, dtype=dtype, **options)
    return result


def uniform(low: _Value = 0, high: _Value = 1, shape: Any = None, dtype: Any = None, **kwargs: Any) -> Symbol:
    """Uniform samples from [low, high)."""
    return _sample("uniform", (low, high), shape, dtype, kwargs)


def normal(loc: _Value = 0, scale: _Value = 1, shape: Any = None, dtype: Any = None, **kwargs: Any) -> Symbol:
    """Normal samples with mean `loc` and standard deviation `scale`."""
    return _sample("normal", (loc, scale), shape, dtype, kwargs)


def exponential(scale: _Value = 1, shape: Any = None, dtype: Any = None, **kwargs: Any) -> Symbol:
    """Exponential samples with mean `scale`."""
    return _sample("exponential", (1.0 / scale,), shape, dtype, kwargs)


def gamma(alpha: _Value = 1, beta: _Value = 1, shape: Any = None, dtype: Any = None, **kwargs: Any) -> Symbol:
    """Gamma samples with shape `alpha` and scale `beta`."""
    return _sample("gamma", (alpha, beta), shape, dtype, kwargs)


def poisson(lam: _Value = 1, shape: Any = None, dtype: Any = None, **kwargs: Any) -> Symbol:
    """Poisson counts with mean `lam`."""
    return _sample("poisson", (lam,), shape, dtype, kwargs)


def multinomial(data: Symbol, *args: Any, **kwargs: Any) -> Symbol:
    """Indices drawn with the probabilities along the last axis."""
    result: Symbol = wrapper("_sample_multinomial")(data, *args, **kwargs)
    return result


def shuffle(data: Symbol, **kwargs: Any) -> Symbol:
    """The rows in a random order."""
    result: Symbol = wrapper("_shuffle")(data, **kwargs)
    return result


if not TYPE_CHECKING:
    __getattr__, __dir__ = lazy_operators(globals(), wrapper, "_random_")
