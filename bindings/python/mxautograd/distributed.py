"""Data-parallel training over MPI. It needs mpi4py (`pip install mpi4py`); start it with `mpiexec -n 2`.

Once this is imported, an uncaught exception in one rank ends the whole job with its message. A rank that
exits while others still want to exchange arrays gives them an error.
"""

import atexit
import importlib
import itertools
import os
import sys
import time
from collections.abc import Callable, Iterator
from types import TracebackType
from typing import Any

import numpy as np

from ._native import lib
from .error import MXNetError, MXNetValueError
from .ndarray import NDArray, sparse
from .ndarray._backward import gradient_status
from .ndarray._interop import view_for_writing
from .optim import Parameters, named

__all__ = ["add_up", "average", "average_gradients", "barrier", "broadcast_parameters", "rank", "size"]

MPI: Any = importlib.import_module("mpi4py.MPI")
_world = MPI.COMM_WORLD.Dup()

# Small arrays travel together, up to this size, and large ones in pieces of it: MPI counts elements in an int.
BUFFER_BYTES = 16 << 20
_POLL_SECONDS = 0.005

_Values = np.ndarray[Any, Any]


def rank() -> int:
    """This process's number, from 0."""
    return int(_world.rank)


def size() -> int:
    """How many processes there are."""
    return int(_world.size)


def _roll_call(*, is_leaving: bool) -> list[int]:
    """The ranks that are leaving. Every exchange starts with this, and a leaving rank keeps answering."""
    leaving = np.zeros(size(), np.uint8)
    leaving[rank()] = is_leaving
    request = _world.Iallreduce(MPI.IN_PLACE, leaving, MPI.MAX)
    while is_leaving and not request.Test():  # Wait() would spin for as long as the others work
        time.sleep(_POLL_SECONDS)
    request.Wait()
    return [int(other) for other in np.flatnonzero(leaving)]


def barrier() -> None:
    """Waits until every rank has called it. If one has exited instead, that is an error."""
    if gone := _roll_call(is_leaving=False):
        raise MXNetError(f"expected every rank to take part, but rank {gone[0]} has exited")


def _agreed(arrays: Parameters) -> list[NDArray]:
    """The arrays in one order for all ranks. Ranks that disagree about them would hang, or mix up their arrays."""
    items = sorted(named(arrays).items(), key=lambda item: (item[1].dtype.__name__, item[0]))
    barrier()
    layouts = _world.allgather([f"{name} ({x.stype} {x.dtype.__name__} {x.shape})" for name, x in items])
    for other, layout in enumerate(layouts):
        for expected, found in itertools.zip_longest(layouts[0], layout, fillvalue="nothing"):
            if found != expected:
                raise MXNetValueError(f"rank {other}: expected {expected}, as on rank 0, got {found}")
    return [array for _, array in items]


def _pieces(arrays: list[_Values]) -> Iterator[_Values]:
    for array in arrays:
        values, length = array.reshape(-1), BUFFER_BYTES // array.itemsize
        yield from (values[start : start + length] for start in range(0, len(values), length))


def _batches(arrays: list[_Values]) -> Iterator[list[_Values]]:
    batch: list[_Values] = []
    filled = 0
    for values in _pieces(arrays):
        if batch and (values.dtype != batch[0].dtype or filled + values.nbytes > BUFFER_BYTES):
            yield batch
            batch, filled = [], 0
        batch.append(values)
        filled += values.nbytes
    if batch:
        yield batch


def _exchange_values(arrays: list[_Values], collective: Callable[[_Values], None]) -> None:
    for batch in _batches(arrays):
        if len(batch) == 1:
            collective(batch[0])
            continue
        fused = np.concatenate(batch)
        collective(fused)
        for values, end in zip(batch, itertools.accumulate(map(len, batch)), strict=True):
            values[:] = fused[end - len(values) : end]


def _exchange_rows(array: NDArray, collective: Callable[[_Values], None]) -> None:
    """Only rows that some rank stores travel, and the result stores just those, so a lazy update stays lazy."""
    own = array.indices.asnumpy()
    rows = np.unique(np.concatenate(_world.allgather(own)))
    values = np.zeros((len(rows), *array.shape[1:]), array.dtype)
    values[np.searchsorted(rows, own)] = array.data.asnumpy()
    _exchange_values([values], collective)
    sparse.row_sparse_array((values, rows), shape=array.shape).copyto(array)


def _exchange(arrays: list[NDArray], collective: Callable[[_Values], None]) -> None:
    _exchange_values([view_for_writing(array) for array in arrays if array.stype == "default"], collective)
    for array in arrays:
        if array.stype == "row_sparse":
            _exchange_rows(array, collective)
        elif array.stype == "csr":
            dense = array.tostype("default")
            _exchange_values([view_for_writing(dense)], collective)
            dense.copyto(array)


def broadcast_parameters(parameters: Parameters, root: int = 0) -> None:
    """Overwrites a list or a dict of arrays with the values that they have on rank `root`."""
    _exchange(_agreed(parameters), lambda values: _world.Bcast(values.view(np.uint8), root))


def _sum_over_ranks(values: _Values) -> _Values:
    """The sum, which may be `values` itself, overwritten."""
    total = values.astype(np.float32) if values.dtype == np.float16 else values  # MPI cannot add halves
    _world.Allreduce(MPI.IN_PLACE, total)
    return total


def _add_up_values(values: _Values) -> None:
    values[:] = _sum_over_ranks(values)


def _average_values(values: _Values) -> None:
    np.divide(_sum_over_ranks(values), size(), out=values)


def add_up(arrays: Parameters) -> None:
    """Overwrites arrays of numbers with their sum over the ranks."""
    listed = _agreed(arrays)
    if any(array.dtype == np.bool_ for array in listed):
        raise MXNetValueError("arrays: expected numbers, got bool")
    _exchange(listed, _add_up_values)


def average(arrays: Parameters) -> None:
    """Overwrites arrays of floats with their mean over the ranks."""
    listed = _agreed(arrays)
    for array in listed:
        if not np.issubdtype(array.dtype, np.floating):
            raise MXNetValueError(f"arrays: expected floats, got {array.dtype.__name__}")
    _exchange(listed, _average_values)


def average_gradients(parameters: Parameters) -> None:
    """Averages the gradient buffers. A rank whose backward did not reach a parameter adds zero to its average.

    A buffer that holds no gradient on any rank is not touched, so that an optimizer leaves its parameter alone.
    """
    variables = {name: array for name, array in named(parameters).items() if array.grad is not None}
    _agreed(variables)
    reached = {name for name, array in variables.items() if gradient_status(array)[1] != lib.MXAG_GRADIENT_NONE}
    gradients = {name: variables[name].grad for name in set().union(*_world.allgather(reached))}
    for name in gradients.keys() - reached:
        stale = gradients[name]
        sparse.zeros(stale.stype, stale.shape, dtype=stale.dtype).copyto(stale.detach())
    average(gradients)


def _end_job(kind: type[BaseException], error: BaseException, traceback: TracebackType | None) -> None:
    try:
        _report(kind, error, traceback)
        sys.stdout.flush()
        print(f"rank {rank()} ends the job: {kind.__name__}: {error}", file=sys.stderr, flush=True)
    finally:
        _world.Abort(1)


def _leave(*_: object) -> None:
    """Waits until every rank is leaving. Meanwhile one that starts an exchange gets an error instead of hanging."""
    while len(_roll_call(is_leaving=True)) < size():
        pass


def _leave_at_exit(process: int, key: int) -> None:
    if os.getpid() == process and not MPI.Is_finalized():  # a forked child is no rank
        MPI.COMM_SELF.Delete_attr(key)


def _watch_for_exit() -> None:
    """MPI deletes COMM_SELF's attributes when the program calls Finalize(). Otherwise we do, as Python exits."""
    key = MPI.Comm.Create_keyval(delete_fn=_leave)
    MPI.COMM_SELF.Set_attr(key, None)
    atexit.register(_leave_at_exit, os.getpid(), key)


if size() > 1:
    _watch_for_exit()
    _report, sys.excepthook = sys.excepthook, _end_job
