"""`kvstore="dist_sync"` for MXNet's frontend, over MPI.

There are no servers. Each rank keeps a whole local store, and every push is summed over the ranks before it reaches
that store, so the ranks' optimizers make the same steps.
"""

import ctypes
import functools
import importlib
import os
import sys
from collections import defaultdict
from collections.abc import Iterator
from types import ModuleType
from typing import Any

from .._native import address_of, ffi, lib
from ..error import check
from ..ndarray import NDArray, elemwise_add

# With one kind of device these all mean the same.
_TYPES = ("dist_sync", "dist_device_sync", "dist_sync_device", "dist")
# Open MPI sets the first, MPICH the second, and Slurm's srun the second or the third.
_LAUNCHER_VARIABLES = ("OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK")


def _join_job(mxnet: ModuleType, kind: str) -> ModuleType:
    """Starts MPI, and returns `mxautograd.distributed`."""
    if not any(name in os.environ for name in _LAUNCHER_VARIABLES):
        script = sys.argv[0] if sys.argv[0].endswith(".py") else "train.py"
        raise mxnet.MXNetError(
            f"kvstore '{kind}' runs on MPI, not on parameter servers, and no MPI launcher started this process. "
            f"Run `mpiexec -n 2 python -m mxautograd.compat {script}`, or use kvstore 'local' in one process"
        )
    try:
        return importlib.import_module("mxautograd.distributed")
    except ModuleNotFoundError as error:
        raise mxnet.MXNetError(f"kvstore '{kind}' needs mpi4py: run `pip install mpi4py`") from error


def _pairs(key: Any, value: Any) -> Iterator[tuple[Any, Any]]:
    """Each array with its key. The frontend takes one key or a list, and for each key one array or a list."""
    is_many = isinstance(key, list | tuple)
    for one_key, arrays in zip(key, value, strict=True) if is_many else [(key, value)]:
        yield from ((one_key, array) for array in (arrays if isinstance(arrays, list | tuple) else [arrays]))


def _local_sums(key: Any, value: Any) -> dict[Any, NDArray]:
    """Per key, a new array of ours with the sum of the frontend's arrays."""
    parts = defaultdict(list)
    for one_key, array in _pairs(key, value):
        parts[one_key].append(NDArray._made_by(lib.MXNDArrayDetach, ffi.cast("NDArrayHandle", array.handle.value)))
    return {one_key: functools.reduce(elemwise_add, rest, first.copy()) for one_key, (first, *rest) in parts.items()}


def _for_frontend(mxnet: ModuleType, array: NDArray) -> Any:
    """The frontend's array on the same storage."""
    handle = ffi.new("NDArrayHandle *")
    check(lib.MXShallowCopyNDArray(array._handle, handle))
    return mxnet.ndarray._ndarray_cls(ctypes.c_void_p(address_of(handle[0])))


def register_distributed_stores(mxnet: ModuleType) -> None:
    """Makes `mxnet.kv.create` know the synchronous types."""

    class DistributedKVStore(mxnet.kv.KVStore):  # type: ignore[name-defined,misc]
        """All ranks must initialise and push the same keys in the same order."""

        handle = None  # the base class frees this, even if __init__ fails

        def __init__(self, kind: str) -> None:
            self._kind, self._job = kind, _join_job(mxnet, kind)
            handle = ctypes.c_void_p()
            mxnet.base.check_call(mxnet.base._LIB.MXKVStoreCreate(b"local", ctypes.byref(handle)))
            super().__init__(handle)

        @property
        def type(self) -> str:
            return self._kind

        @property
        def rank(self) -> int:
            return int(self._job.rank())

        @property
        def num_workers(self) -> int:
            return int(self._job.size())

        def init(self, key: Any, value: Any) -> None:
            """Stores rank 0's values."""
            values = _local_sums(key, value)
            if len(values) < len(list(_pairs(key, value))):
                raise mxnet.MXNetError(f"init: expected one array for each key, got several for one of {key!r}")
            self._job.broadcast_parameters(values)
            super().init(list(values), [_for_frontend(mxnet, array) for array in values.values()])

        def push(self, key: Any, value: Any, priority: int = 0) -> None:
            """Pushes the sum of what all the ranks give."""
            sums = _local_sums(key, value)
            self._job.add_up(sums)
            super().push(list(sums), [_for_frontend(mxnet, array) for array in sums.values()], priority)

        def broadcast(self, key: Any, value: Any, out: Any, priority: int = 0) -> None:
            self.init(key, value)
            self.pull(key, out, priority)

        def pushpull(self, key: Any, value: Any, out: Any = None, priority: int = 0) -> None:
            self.push(key, value, priority)
            self.pull(key, value if out is None else out, priority)

        def set_optimizer(self, optimizer: Any) -> None:
            self._set_updater(mxnet.optimizer.get_updater(optimizer))

        def _barrier(self) -> None:
            self._job.barrier()

    mxnet.kv.KVStoreBase.kv_registry.update({kind: functools.partial(DistributedKVStore, kind) for kind in _TYPES})
