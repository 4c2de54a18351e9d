"""NumPy in, NumPy out: the one conversion of arguments and results, for the transforms and `mx.jit`."""

from __future__ import annotations

from typing import Any

import numpy as np

from ._eager import set_mode
from ._handles import NUMBER_TYPES, Array
from ._lazy_numpy import mx_np
from ._native import lib
from .error import MXNetTypeError


def has_numpy(value: Any) -> bool:
    """Whether there is a NumPy array in these nested lists, tuples and dicts."""
    items = value.values() if isinstance(value, dict) else value if isinstance(value, list | tuple) else ()
    return isinstance(value, np.ndarray) or any(map(has_numpy, items))


def imported(leaf: Any) -> Any:
    """A copy of a NumPy array, as an `mx.np` array. Anything else stays as it is."""
    return mx_np().asarray(leaf) if isinstance(leaf, np.ndarray) else leaf


def imported_data(leaf: Any) -> Any:
    """`imported` for floats alone. Labels and masks that are only passed on stay NumPy's, to index any array."""
    return imported(leaf) if isinstance(leaf, np.ndarray) and leaf.dtype.kind == "f" else leaf


def imported_primal(leaf: Any) -> Any:
    """Something to differentiate by. Numbers and NumPy's integers become float64."""
    if isinstance(leaf, (np.ndarray, *NUMBER_TYPES)):
        values = np.asanyarray(leaf)
        return imported(values.astype(np.float64) if values.dtype.kind in "biu" else values)
    if not isinstance(leaf, Array) or not np.issubdtype(leaf.dtype, np.floating):
        found = f"an NDArray of {np.dtype(leaf.dtype)}" if isinstance(leaf, Array) else type(leaf).__name__
        raise MXNetTypeError(f"expected arrays of floats or numbers to differentiate by, got {found}")
    return leaf


def exported(leaf: Any, as_numpy: bool, shape: tuple[int, ...] | None = None) -> Any:
    """A result without its history, and as NumPy's if asked, unless that would cut an outer recording or capture."""
    if not isinstance(leaf, Array) or set_mode(0, 0) & lib.MXAG_RECORDING:
        return leaf
    if as_numpy and not lib.MXAGIsCapturing():
        return leaf.asnumpy().reshape(leaf.shape if shape is None else shape)[()]
    return leaf.detach()
