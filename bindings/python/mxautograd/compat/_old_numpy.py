"""Gives NumPy back what it has removed, and what MXNet's frontend, its examples and GluonCV use."""

import functools
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any, NoReturn

import numpy as np
from numpy.typing import DTypeLike

_FINANCIAL = ("mirr", "npv", "pmt", "ppmt", "pv", "rate")


def _withdrawn(name: str) -> Callable[..., NoReturn]:
    def refuse(*args: object, **kwargs: object) -> NoReturn:
        raise NotImplementedError(f"numpy.{name} has moved to the package numpy-financial")

    refuse.__name__ = refuse.__doc__ = name
    return refuse


def _with_binary_mode(from_text: Callable[..., Any]) -> Callable[..., Any]:
    """`numpy.fromstring` without `sep` read bytes, as MXNet's MNIST example does. Since NumPy 2.3 that is an error."""

    @functools.wraps(from_text)
    def fromstring(string: Any, dtype: DTypeLike = float, count: int = -1, sep: str = "", **kwargs: Any) -> Any:
        if sep:
            return from_text(string, dtype, count, sep=sep, **kwargs)
        return np.frombuffer(string.encode() if isinstance(string, str) else string, dtype, count, **kwargs).copy()

    return fromstring


def restore_numpy_names() -> None:
    """Whatever works in this NumPy keeps its meaning."""
    names = vars(np)
    removed = {
        **{kind.__name__: kind for kind in (bool, int, float, object, str)},
        "float_": np.float64,
        "Inf": np.inf,
        "infty": np.inf,
        "PINF": np.inf,
        "NINF": -np.inf,
        "NaN": np.nan,
        "NAN": np.nan,
        "PZERO": 0.0,
        "NZERO": -0.0,
        "alltrue": np.all,
        "sometrue": np.any,
        "product": np.prod,
        "round_": np.round,
        "row_stack": np.vstack,
        "trapz": names.get("trapezoid"),
        "asscalar": lambda a: a.item(),
        "in1d": lambda ar1, ar2, *args, **kwargs: np.isin(np.ravel(ar1), ar2, *args, **kwargs),
        "msort": lambda a: np.sort(a, axis=0),
        "compat": SimpleNamespace(basestring=str),
        **{name: _withdrawn(name) for name in _FINANCIAL},
    }
    for name, value in removed.items():
        names.setdefault(name, value)
    if np.lib.NumpyVersion(np.__version__) >= "2.3.0":
        names["fromstring"] = _with_binary_mode(np.fromstring)
