"""Making arrays. The default dtype is float32, and the default context is `mx.current_context()`."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from .._classic_habits import allows_classic_habits
from .._dtypes import DTYPES, dtype_code
from ..context import Context
from ..error import MXNetTypeError
from . import _interop
from ._wrappers import wrapper
from .ndarray import NDArray, Shape, allocate, from_numpy

__all__ = ["arange", "array", "empty", "eye", "from_dlpack", "full", "linspace", "ones", "zeros"]


def array(source_array: NDArray | ArrayLike, ctx: Context | None = None, dtype: DTypeLike | None = None) -> NDArray:
    """A copy of an array, a nested list or a number. It is float32 unless `dtype` is given or it is an NDArray."""
    if isinstance(source_array, NDArray):
        dtype = source_array.dtype if dtype is None else dtype
        return source_array.copyto(allocate(source_array.shape, ctx, dtype, source_array.stype))
    element = DTYPES[dtype_code(dtype)]
    try:
        values = np.asarray(source_array, element)
    except (TypeError, ValueError) as error:
        raise MXNetTypeError(f"source_array: expected numbers in the shape of an array: {error}") from None
    return from_numpy(values, ctx)


def from_dlpack(source: Any) -> NDArray:
    """An array over the elements of a NumPy array, a PyTorch tensor or a DLPack capsule. It keeps them alive.

    They must be contiguous and in CPU memory; `mx.nd.array` copies any others. Elements that may not be written to,
    such as a JAX array's, are copied.
    """
    return _interop.from_dlpack(NDArray, source)


def empty(shape: Shape, ctx: Context | None = None, dtype: DTypeLike | None = None) -> NDArray:
    """An array with unspecified values."""
    return allocate(shape, ctx, dtype)


def _create(operator: str, dtype: DTypeLike | None, out: NDArray | None = None, **parameters: Any) -> NDArray:
    if dtype is None and out is not None:
        dtype = out.dtype
    if parameters.get("shape") == () and allows_classic_habits():  # the shape of `x[0]`
        parameters["shape"] = (1,)
    result: NDArray = wrapper(operator)(dtype=DTYPES[dtype_code(dtype)], out=out, **parameters)
    return result


def zeros(
    shape: Shape, ctx: Context | None = None, dtype: DTypeLike | None = None, out: NDArray | None = None
) -> NDArray:
    """An array of zeros."""
    return _create("_zeros", dtype, out, shape=shape, ctx=ctx)


def ones(
    shape: Shape, ctx: Context | None = None, dtype: DTypeLike | None = None, out: NDArray | None = None
) -> NDArray:
    """An array of ones."""
    return _create("_ones", dtype, out, shape=shape, ctx=ctx)


def full(
    shape: Shape, val: float, ctx: Context | None = None, dtype: DTypeLike | None = None, out: NDArray | None = None
) -> NDArray:
    """An array filled with `val`."""
    return _create("_full", dtype, out, shape=shape, value=val, ctx=ctx)


def arange(
    start: float,
    stop: float | None = None,
    step: float = 1.0,
    repeat: int = 1,
    *,
    ctx: Context | None = None,
    dtype: DTypeLike | None = None,
) -> NDArray:
    """Values `step` apart in [start, stop), or in [0, start) if there is no `stop`, each `repeat` times."""
    return _create("_arange", dtype, start=start, stop=stop, step=step, repeat=repeat, ctx=ctx)


def linspace(
    start: float,
    stop: float,
    num: int,
    endpoint: bool = True,
    ctx: Context | None = None,
    dtype: DTypeLike | None = None,
) -> NDArray:
    """`num` evenly spaced values from `start`, which end at `stop` or, without `endpoint`, one step before it."""
    return _create("_linspace", dtype, start=start, stop=stop, num=num, endpoint=endpoint, ctx=ctx)


def eye(N: int, M: int = 0, k: int = 0, ctx: Context | None = None, dtype: DTypeLike | None = None) -> NDArray:
    """An N x M matrix (N x N if M is 0) with ones on diagonal `k`, counted upwards from the main one."""
    return _create("_eye", dtype, N=N, M=M, k=k, ctx=ctx)
