"""Reading and writing by index. An index outside its axis is an error when the model runs."""

import functools
import math
from collections.abc import Sequence

import numpy as np

from ..spelling import along, axis_in, cast, chosen, integer, reshape, sliced, take, where
from ..table import translates
from ..values import Shape, Value, apply, constant, full

COMBINERS = {
    "none": "",
    "add": "",
    "mean": "",
    "mul": "_numpy_multiply",
    "max": "_numpy_maximum",
    "min": "_numpy_minimum",
}


def _counting(shape: Shape, axis: int) -> Value:
    """Each element's coordinate on one axis, shaped to broadcast."""
    return along(constant(np.arange(shape[axis])), axis, len(shape))


def _flat_positions(coordinates: Sequence[Value], sizes: Shape) -> Value:
    """Where the coordinates lead if the axes of these sizes are merged into one."""
    terms = (
        apply("_checked_index", at, axis=axis, size=sizes[axis]) * math.prod(sizes[axis + 1 :])
        for axis, at in enumerate(coordinates)
    )
    return functools.reduce(Value.__add__, terms)


def _rows_and_positions(data: Value, indices: Value, batch_dims: int = 0) -> tuple[Value, Value]:
    """For GatherND and ScatterND: `data` with the indexed axes merged, and the positions on that axis."""
    lookups, depth = indices.shape[:-1], batch_dims + indices.shape[-1]
    coordinates = [_counting(lookups, axis) for axis in range(batch_dims)]
    coordinates += [take(indices, constant(k), -1) for k in range(indices.shape[-1])]
    rows = reshape(data, (math.prod(data.shape[:depth]), *data.shape[depth:]))
    return rows, _flat_positions(coordinates, data.shape[:depth])


def _scatter(rows: Value, positions: Value, updates: Value, reduction: str) -> Value:
    def overwritten(table: Value, at: Value, new: Value) -> Value:
        return apply("_scatter_set_nd", table, new, reshape(at, (1, at.size)), shape=table.shape)

    combiner = chosen("reduction", reduction, COMBINERS)
    if positions.size == 0:
        return rows
    updates = reshape(updates, (positions.size, *rows.shape[1:]))
    if reduction == "none":
        return overwritten(rows, positions, updates)
    if reduction == "add":
        return rows + apply("_backward_gather_nd", updates, reshape(positions, (1, positions.size)), shape=rows.shape)
    if reduction == "mean":
        wide = "float64" if rows.is_float else "int64"
        total = _scatter(cast(rows, wide), positions, cast(updates, wide), "add")
        count = _scatter(full(rows.shape[:1], 1, wide), positions, full(positions.shape, 1, wide), "add")
        divide = "_numpy_true_divide" if rows.is_float else "_numpy_floor_divide"
        return cast(apply(divide, total, along(count, 0, rows.ndim)), rows.dtype)
    # The library only overwrites and adds, so the others go in rounds, in none of which a position repeats.
    targets = positions.array().ravel()
    pending = np.arange(targets.size)
    while pending.size:
        distinct, first = np.unique(targets[pending], return_index=True)
        at = constant(distinct)
        rows = overwritten(rows, at, apply(combiner, take(rows, at, 0), take(updates, constant(pending[first]), 0)))
        pending = np.delete(pending, first)
    return rows


@translates("Gather")
def gather(data: Value, indices: Value, *, axis: int = 0) -> Value:
    return take(data, indices, axis)


@translates("GatherElements")
def gather_elements(data: Value, indices: Value, *, axis: int = 0) -> Value:
    axis = axis_in(data.ndim, axis)
    shorter = {k: slice(size) for k, size in enumerate(indices.shape) if k != axis and size != data.shape[k]}
    return apply("_numpy_take_along_axis", sliced(data, shorter) if shorter else data, indices, axis=axis)


@translates("GatherND")
def gather_nd(data: Value, indices: Value, *, batch_dims: int = 0) -> Value:
    return take(*_rows_and_positions(data, indices, batch_dims), 0)


@translates("ScatterND")
def scatter_nd(data: Value, indices: Value, updates: Value, *, reduction: str = "none") -> Value:
    return reshape(_scatter(*_rows_and_positions(data, indices), updates, reduction), data.shape)


@translates("ScatterElements")
def scatter_elements(data: Value, indices: Value, updates: Value, *, axis: int = 0, reduction: str = "none") -> Value:
    coordinates = [indices if k == axis_in(data.ndim, axis) else _counting(indices.shape, k) for k in range(data.ndim)]
    positions = _flat_positions(coordinates, data.shape)
    return reshape(_scatter(reshape(data, (data.size,)), positions, updates, reduction), data.shape)


@translates("OneHot")
def one_hot(indices: Value, depth: Value, values: Value, *, axis: int = -1) -> Value:
    axis, count = axis_in(indices.ndim + 1, axis), integer(depth)
    at = reshape(cast(indices, "int64"), (*indices.shape[:axis], 1, *indices.shape[axis:]))
    classes = along(constant(np.arange(count)), axis, at.ndim)
    is_hot = apply("_numpy_logical_or", apply("_numpy_equal", at, classes), apply("_numpy_equal", at + count, classes))
    return where(is_hot, take(values, constant(1), 0), take(values, constant(0), 0))
