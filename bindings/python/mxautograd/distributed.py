"""Data-parallel training over MPI. It needs mpi4py (`pip install mpi4py`); start it with `mpiexec -n 2`.

Once this is imported, an uncaught exception in one rank ends the whole job with its message.
"""

import importlib
import itertools
import sys
from collections.abc import Callable, Iterator
from types import TracebackType
from typing import Any

import numpy as np

from ._native import lib
from .error import MXNetValueError
from .ndarray import NDArray
from .ndarray._interop import view_for_writing
from .optim import Parameters, _gradient_status, named

__all__ = ["average", "average_gradients", "broadcast_parameters", "rank", "size"]

MPI: Any = importlib.import_module("mpi4py.MPI")
_world = MPI.COMM_WORLD.Dup()

# Small arrays travel together, up to this size.
BUFFER_BYTES = 16 << 20

_Values = np.ndarray[Any, Any]


def rank() -> int:
    """This process's number, from 0."""
    return int(_world.rank)


def size() -> int:
    """How many processes there are."""
    return int(_world.size)


def _agreed(arrays: Parameters) -> list[NDArray]:
    """Ranks that disagree would hang, or mix up their arrays."""
    items = sorted(named(arrays).items(), key=lambda item: (item[1].dtype.__name__, item[0]))
    layouts = _world.allgather([f"{name} ({array.dtype.__name__} {array.shape})" for name, array in items])
    for other, layout in enumerate(layouts):
        for expected, found in itertools.zip_longest(layouts[0], layout, fillvalue="nothing"):
            if found != expected:
                raise MXNetValueError(f"rank {other}: expected {expected}, as on rank 0, got {found}")
    return [array for _, array in items]


def _batches(arrays: list[NDArray]) -> Iterator[list[_Values]]:
    batch: list[_Values] = []
    filled = 0
    for array in arrays:
        values = view_for_writing(array).reshape(-1)
        if batch and (values.dtype != batch[0].dtype or filled + values.nbytes > BUFFER_BYTES):
            yield batch
            batch, filled = [], 0
        batch.append(values)
        filled += values.nbytes
    if batch:
        yield batch


def _exchange(arrays: list[NDArray], collective: Callable[[_Values], None]) -> None:
    for batch in _batches(arrays):
        if len(batch) == 1:
            collective(batch[0])
            continue
        fused = np.concatenate(batch)
        collective(fused)
        for values, end in zip(batch, itertools.accumulate(map(len, batch)), strict=True):
            values[:] = fused[end - len(values) : end]


def broadcast_parameters(parameters: Parameters, root: int = 0) -> None:
    """Overwrites a list or a dict of arrays with the values that they have on rank `root`."""
    _exchange(_agreed(parameters), lambda values: _world.Bcast(values.view(np.uint8), root))


def _average_values(values: _Values) -> None:
    total = values.astype(np.float32) if values.dtype == np.float16 else values  # MPI cannot add halves
    _world.Allreduce(MPI.IN_PLACE, total)
    np.divide(total, size(), out=values)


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
    reached = {name for name, array in variables.items() if _gradient_status(array)[1] != lib.MXAG_GRADIENT_NONE}
    gradients = {name: variables[name].grad for name in set().union(*_world.allgather(reached))}
    for name in gradients.keys() - reached:
        gradients[name].detach()[:] = 0
    average(gradients)


def _end_job(kind: type[BaseException], error: BaseException, traceback: TracebackType | None) -> None:
    try:
        _report(kind, error, traceback)
        sys.stdout.flush()
        print(f"rank {rank()} ends the job: {kind.__name__}: {error}", file=sys.stderr, flush=True)
    finally:
        _world.Abort(1)


if size() > 1:
    _report, sys.excepthook = sys.excepthook, _end_job
