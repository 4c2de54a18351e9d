"""Keeps programs for version 0.1 running, whose transforms gave a function NDArrays for NumPy's arrays.

While one of those transforms runs such a function, mx.np arrays take the spellings that worked then and that NumPy
refuses, such as `x.sum()[0]`. docs/numpy.md lists them.
"""

from __future__ import annotations

import contextvars
import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from ._handles import follows_numpy
from ._outline import map_leaves

_classic_habits = contextvars.ContextVar("classic_habits", default=False)
allows_classic_habits = _classic_habits.get


def with_classic_habits(function: Callable[..., Any]) -> Callable[..., Any]:
    """The function, made to run with the spellings of version 0.1 allowed."""

    def allowed(*args: Any, **kwargs: Any) -> Any:
        token = _classic_habits.set(True)
        try:
            return function(*args, **kwargs)
        finally:
            _classic_habits.reset(token)

    return allowed


def with_an_axis(leaf: Any) -> Any:
    """An mx.np array with no axes in shape (1,), which is how the classic rules hold one number."""
    return leaf.reshape(1) if follows_numpy(leaf) and not leaf.shape else leaf


def retry_with_axes(error: ValueError, function: Callable[..., Any], args: Any, kwargs: Any) -> Any:
    """Repeats a call that raised `error`, as `np.concatenate([x[0], x[1]])` does, with each number in shape (1,)."""
    if not allows_classic_habits():
        raise error
    try:
        return function(*map_leaves(with_an_axis, args), **kwargs)
    except ValueError:
        raise error from None


@functools.cache
def _indexable(base: Any) -> Any:
    def plain(number: Any) -> Any:
        return np.asarray(number) if base is np.ndarray else np.asarray(number)[()]

    def __getitem__(self: Any, key: Any) -> Any:
        try:
            return np.asarray(self)[key]
        except IndexError:
            return np.asarray(self).reshape(1)[key]

    def __repr__(self: Any) -> str:
        return repr(plain(self))

    def __reduce_ex__(self: Any, protocol: int) -> Any:
        return plain(self).__reduce_ex__(protocol)

    methods = {method.__name__: method for method in (__getitem__, __repr__, __reduce_ex__)}
    # Without None, Python would iterate with __getitem__, and np.iterable would take the number for a sequence.
    return type(base.__name__, (base,), methods if base is np.ndarray else {**methods, "__iter__": None})


def indexable(values: Any) -> Any:
    """NumPy's values, where one number also takes the `[0]` that it needed while its shape was (1,)."""
    if isinstance(values, np.ndarray):
        return values if values.shape else values.view(_indexable(np.ndarray))
    kind: Any = type(values)
    return _indexable(kind)(values) if isinstance(values, np.number) else values
