"""Making sparse arrays, and the `_sparse_` operators. Every other operator takes sparse arrays too."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from .._namespace import lazy_operators
from .._native import lib
from ..context import Context
from ..error import MXNetValueError, check
from . import _interop, creation
from ._wrappers import wrapper
from .ndarray import NDArray, Shape, allocate, shape_tuple

__getattr__, __dir__ = lazy_operators(globals(), wrapper, "_sparse_")

_CUT_BY_PARTS = ("a sparse array made from its parts", "tostype() keeps it, and detach() ends it")


def zeros(stype: str, shape: Shape, ctx: Context | None = None, dtype: DTypeLike | None = None) -> NDArray:
    """An array of zeros. A sparse one stores no value."""
    return creation.zeros(shape, ctx, dtype) if stype == "default" else allocate(shape, ctx, dtype, stype)


def _values(source: Any, ctx: Context | None, dtype: DTypeLike | None) -> NDArray:
    return creation.array(source, ctx, getattr(source, "dtype", None) if dtype is None else dtype)


def _index_array(source: Any) -> NDArray:
    return creation.array(source, dtype=np.int64)


def _extent(indices: NDArray) -> int:
    if indices.size == 0:
        raise MXNetValueError("shape: expected one, because there are no indices to tell it from")
    return int(indices.max()) + 1


def _from_parts(stype: str, shape: Shape, values: NDArray, *index_arrays: NDArray) -> NDArray:
    _interop.warn_if_recorded(values, *_CUT_BY_PARTS)
    result = allocate(shape, values.context, values.dtype, stype)
    for number, part in enumerate((values, *index_arrays), -1):
        check(lib.MXNDArraySyncCopyFromNDArray(result._handle, part._handle, number))
    check(lib.MXNDArraySyncCheckFormat(result._handle, True))
    return result


def _converted(stype: str, source: Any, shape: Shape | None, ctx: Context | None, dtype: DTypeLike | None) -> NDArray:
    values = _values(source, ctx, dtype)
    return values.copyto(allocate(values.shape if shape is None else shape, ctx, values.dtype, stype))


def _is_shape(source: Any) -> bool:
    return isinstance(source, tuple) and all(isinstance(size, int | np.integer) for size in source)


def _from_coordinates(values: NDArray, rows: NDArray, columns: NDArray, shape: Shape | None) -> NDArray:
    """Sorts the entries into rows, and sums those that share a place."""
    height, width = (_extent(rows), _extent(columns)) if shape is None else shape_tuple(shape)
    if not values.shape == rows.shape == columns.shape == (values.size,):
        found = f"{values.shape}, {rows.shape} and {columns.shape}"
        raise MXNetValueError(f"arg1: expected data, rows and columns of one length, got shapes {found}")
    _interop.warn_if_recorded(values, *_CUT_BY_PARTS)
    try:
        keys = np.ravel_multi_index((rows.asnumpy(), columns.asnumpy()), (height, width))
    except ValueError:
        raise MXNetValueError(f"arg1: expected rows and columns inside shape {(height, width)}") from None
    places, entry_of = np.unique(keys, return_inverse=True)
    sums = np.zeros(len(places), values.dtype)
    np.add.at(sums, entry_of, values.asnumpy())
    indptr, indices = np.searchsorted(places, np.arange(height + 1) * width), places % max(width, 1)
    return csr_matrix((sums, indices, indptr), (height, width), values.context)


def csr_matrix(
    arg1: Any, shape: Shape | None = None, ctx: Context | None = None, dtype: DTypeLike | None = None
) -> NDArray:
    """A csr matrix from a tuple `(data, indices, indptr)`, a SciPy sparse matrix, or a dense array or nested list.

    Row r has `data[i]` in column `indices[i]`, for i in `range(indptr[r], indptr[r + 1])`. Its columns must rise.
    A tuple `(data, (rows, columns))` gives entries in any order, and sums those in one place. A shape gives zeros.
    """
    if hasattr(arg1, "tocsr"):
        matrix = arg1.tocsr(copy=True)
        matrix.sum_duplicates()
        arg1, shape = (matrix.data, matrix.indices, matrix.indptr), matrix.shape if shape is None else shape
    if not isinstance(arg1, tuple):
        return _converted("csr", arg1, shape, ctx, dtype)
    if _is_shape(arg1):
        return zeros("csr", arg1, ctx, dtype)
    data, *rest = arg1
    if len(rest) == 1:
        rows, columns = map(_index_array, rest[0])
        return _from_coordinates(_values(data, ctx, dtype), rows, columns, shape)
    indices, indptr = map(_index_array, rest)
    shape = (indptr.size - 1, _extent(indices)) if shape is None else shape
    return _from_parts("csr", shape, _values(data, ctx, dtype), indptr, indices)


def row_sparse_array(
    arg1: Any, shape: Shape | None = None, ctx: Context | None = None, dtype: DTypeLike | None = None
) -> NDArray:
    """A row_sparse array from a tuple `(data, indices)`, or a dense array or nested list.

    `data[i]` is row `indices[i]`, and the other rows are zeros. The indices must rise. A shape gives zeros.
    """
    if not isinstance(arg1, tuple):
        return _converted("row_sparse", arg1, shape, ctx, dtype)
    if _is_shape(arg1):
        return zeros("row_sparse", arg1, ctx, dtype)
    data, rows = arg1
    values, indices = _values(data, ctx, dtype), _index_array(rows)
    return _from_parts("row_sparse", (_extent(indices), *values.shape[1:]) if shape is None else shape, values, indices)
