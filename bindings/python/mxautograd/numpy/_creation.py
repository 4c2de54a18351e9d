"""Making arrays. The default dtype is float64, and int64 where NumPy's is."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._handles import Array, Shape, shape_tuple
from ..context import Context, current_context
from ..error import MXNetTypeError, MXNetValueError
from ..ndarray import _interop
from . import _elementwise, _shapes, _views
from ._array import ndarray
from ._operands import ArrayLike, DTypeLike, as_dtype, operator, promoted, to_array, to_floats, to_operands

__all__ = [
    "arange", "array", "asanyarray", "asarray", "ascontiguousarray", "blackman", "empty", "empty_like", "eye",
    "from_dlpack", "full", "full_like", "hamming", "hanning", "identity", "indices", "linspace", "logspace", "meshgrid",
    "ones", "ones_like", "tri", "zeros", "zeros_like",
]  # fmt: skip

_EXACT_INTEGERS = 2**53


def _context(device: Context | str | None) -> Context:
    if device is None or device == "cpu":
        return current_context()
    if not isinstance(device, Context):
        raise MXNetValueError(f"device: expected a Context or 'cpu', got {device!r}")
    return device


def _mutable(new: ndarray) -> ndarray:
    new._is_mutable = True
    return new


def _create(name: str, dtype: DTypeLike, device: Context | None, **parameters: Any) -> ndarray:
    return _mutable(to_array(operator(name)(dtype=as_dtype(dtype), ctx=_context(device), **parameters)))


def asarray(
    a: ArrayLike,
    dtype: DTypeLike = None,
    order: str | None = None,
    *,
    device: Context | None = None,
    copy: bool | None = None,
) -> ndarray:
    """An array of ours, with its history and without a copy if its dtype fits; a copy of anything else.

    With `copy=False` a contiguous NumPy array is shared too, and whatever cannot be shared is an error.
    """
    if dtype is None and isinstance(a, np.ndarray | np.generic):
        dtype = a.dtype.newbyteorder("=")
    if copy is False and isinstance(a, np.ndarray):
        a = from_dlpack(a)
    result = to_array(a, dtype)
    is_shared = isinstance(a, Array) and a.stype == "default" and result.dtype == a.dtype
    if device is not None and result.context != _context(device):
        result, is_shared = to_array(result.copyto(_context(device))), False
    if copy is False and not is_shared:
        raise MXNetValueError(f"copy=False: expected an array that needs no conversion, got {type(a).__name__}")
    if copy and is_shared:
        result = _elementwise.copy(result)
    return result if result is a else _mutable(result)


def array(
    object: ArrayLike, dtype: DTypeLike = None, *, copy: bool | None = True, order: str = "K", ndmin: int = 0
) -> ndarray:
    """A new array of numbers, arrays or nested lists of them. Gradients flow to the arrays."""
    result = asarray(object, dtype, copy=copy)
    return result if result.ndim >= ndmin else result.reshape((1,) * (ndmin - result.ndim) + result.shape)


asanyarray = asarray


def ascontiguousarray(a: ArrayLike, dtype: DTypeLike = None) -> ndarray:
    """`asarray` with at least one axis. It copies a view that would not be contiguous in NumPy."""
    is_strided = isinstance(a, ndarray) and not _views.stand_in(a).flags.c_contiguous
    return array(a, dtype, copy=is_strided or None, ndmin=1)


def from_dlpack(x: Any, /, *, device: Context | None = None, copy: bool | None = None) -> ndarray:
    """An array over the elements of another library's, which must be contiguous, writable and in CPU memory."""
    return asarray(_mutable(_interop.from_dlpack(ndarray, x)), device=device, copy=copy)


# ---- Filled ----


def zeros(shape: Shape, dtype: DTypeLike = None, order: str = "C", *, device: Context | None = None) -> ndarray:
    """An array of zeros."""
    return _create("zeros", dtype, device, shape=shape_tuple(shape))


def ones(shape: Shape, dtype: DTypeLike = None, order: str = "C", *, device: Context | None = None) -> ndarray:
    """An array of ones."""
    return _create("ones", dtype, device, shape=shape_tuple(shape))


def full(
    shape: Shape, fill_value: ArrayLike, dtype: DTypeLike = None, order: str = "C", *, device: Context | None = None
) -> ndarray:
    """An array filled with a number, or with an array that broadcasts and gets the gradient."""
    return _mutable(_shapes.broadcast_to(asarray(fill_value, dtype, device=device), shape))


def _like(a: ArrayLike, dtype: DTypeLike, shape: Shape | None, device: Context | None) -> dict[str, Any]:
    model = to_array(a)
    return {
        "shape": model.shape if shape is None else shape,
        "dtype": model.dtype if dtype is None else dtype,
        "device": device or model.context,
    }


def zeros_like(
    a: ArrayLike,
    dtype: DTypeLike = None,
    order: str = "K",
    *,
    shape: Shape | None = None,
    device: Context | None = None,
) -> ndarray:
    """Zeros with an array's shape and dtype."""
    return zeros(**_like(a, dtype, shape, device))


def ones_like(
    a: ArrayLike,
    dtype: DTypeLike = None,
    order: str = "K",
    *,
    shape: Shape | None = None,
    device: Context | None = None,
) -> ndarray:
    """Ones with an array's shape and dtype."""
    return ones(**_like(a, dtype, shape, device))


def full_like(
    a: ArrayLike,
    fill_value: ArrayLike,
    dtype: DTypeLike = None,
    order: str = "K",
    *,
    shape: Shape | None = None,
    device: Context | None = None,
) -> ndarray:
    """`full` with an array's shape and dtype."""
    return full(fill_value=fill_value, **_like(a, dtype, shape, device))


empty, empty_like = zeros, zeros_like


def eye(N: int, M: int | None = None, k: int = 0, dtype: DTypeLike = None, *, device: Context | None = None) -> ndarray:
    """An N x M matrix with ones on diagonal `k`, counted upwards from the main one."""
    return _create("eye", dtype, device, N=N, M=M, k=k)


def identity(n: int, dtype: DTypeLike = None) -> ndarray:
    """The identity matrix."""
    return eye(n, dtype=dtype)


def tri(N: int, M: int | None = None, k: int = 0, dtype: DTypeLike = None) -> ndarray:
    """An N x M matrix with ones on and below diagonal `k`."""
    return operator("tril")(ones((N, N if M is None else M), dtype), k)


# ---- Evenly spaced ----


def _number(value: Any, name: str) -> float:
    if isinstance(value, Array):
        _interop.refuse_if_recorded(value, f"{name}, unlike linspace,")
    number: float = value.item() if hasattr(value, "item") else value
    if not isinstance(number, int | float):
        raise MXNetTypeError(f"{name}: expected a number, got {type(value).__name__}")
    return number


def arange(
    start: Any, stop: Any = None, step: Any = None, dtype: DTypeLike = None, *, device: Context | None = None
) -> ndarray:
    """Values `step` apart in [start, stop), or in [0, start) if there is no `stop`."""
    given = (0, start) if stop is None else (start, stop)
    start, stop, step = numbers = [_number(x, "arange") for x in (*given, 1 if step is None else step)]
    dtype = promoted([*numbers, 0]) if dtype is None else dtype
    if all(isinstance(x, int) for x in numbers) and max(map(abs, numbers)) > _EXACT_INTEGERS:
        return asarray(np.array(range(start, stop, step), dtype), device=device)  # an operator's parameters are doubles
    return _create("arange", dtype, device, start=start, stop=stop, step=step)


def linspace(
    start: ArrayLike,
    stop: ArrayLike,
    num: int = 50,
    endpoint: bool = True,
    retstep: bool = False,
    dtype: DTypeLike = None,
    axis: int = 0,
    *,
    device: Context | None = None,
) -> Any:
    """`num` evenly spaced values from `start` to `stop`. Ends that are arrays broadcast, and get gradients."""
    if isinstance(start, int | float) and isinstance(stop, int | float):
        values = _create("linspace", dtype, device, start=start, stop=stop, num=num, endpoint=endpoint)
    else:
        start, stop = map(to_floats, to_operands(start, stop))
        values = operator("linspace_between")(start, stop, num, endpoint, axis)
        if dtype is not None:
            values = to_array(values if as_dtype(dtype).kind == "f" else _elementwise.floor(values), dtype)
    steps = num - endpoint
    return (values, to_floats(stop - start) / (steps if steps > 0 else np.nan)) if retstep else values


def logspace(
    start: ArrayLike,
    stop: ArrayLike,
    num: int = 50,
    endpoint: bool = True,
    base: ArrayLike = 10.0,
    dtype: DTypeLike = None,
) -> ndarray:
    """`base`, raised to evenly spaced powers. The ends and the base broadcast, behind the new first axis."""
    if _shapes.ndim(base):
        base = to_array(base)
        start = _shapes.broadcast_arrays(start, base)[0]
    return to_array(base ** linspace(start, stop, num, endpoint), dtype)


def indices(dimensions: Shape, dtype: DTypeLike = np.int64) -> ndarray:
    """For each axis of a grid, the position of every element along it."""
    return to_array(operator("indices")(dimensions=shape_tuple(dimensions), dtype=as_dtype(dtype)))


def meshgrid(*xi: ArrayLike, copy: bool = True, sparse: bool = False, indexing: str = "xy") -> tuple[ndarray, ...]:
    """For each vector, a grid that has it along one axis. With "xy" the first two axes are exchanged."""
    if indexing not in ("xy", "ij"):
        raise MXNetValueError(f"indexing: expected 'xy' or 'ij', got {indexing!r}")
    axes = [1, 0, *range(2, len(xi))] if indexing == "xy" and len(xi) > 1 else range(len(xi))
    lines = [
        _elementwise.copy(x).reshape([to_array(x).size if k == axis else 1 for k in range(len(xi))])
        for x, axis in zip(xi, axes, strict=True)
    ]
    return tuple(lines if sparse else map(_elementwise.copy, _shapes.broadcast_arrays(*lines)))


def hanning(M: int) -> ndarray:
    """The Hann window."""
    return _create("hanning", None, None, M=M)


def hamming(M: int) -> ndarray:
    """The Hamming window."""
    return _create("hamming", None, None, M=M)


def blackman(M: int) -> ndarray:
    """The Blackman window."""
    return _create("blackman", None, None, M=M)
