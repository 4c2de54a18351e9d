"""Repairs, in memory, what newer versions of NumPy and Python broke in MXNet's frontend. No file is changed."""

import multiprocessing
from types import FunctionType, ModuleType
from typing import Any

import numpy as np
from numpy.typing import DTypeLike


def _rename_in(function: FunctionType, old: str, new: str) -> None:
    """Makes a function use the attribute `new` wherever its source says `old`."""
    names = tuple(new if name == old else name for name in function.__code__.co_names)
    function.__code__ = function.__code__.replace(co_names=names)


def _set_metric_attribute(metric: object, name: str, value: object) -> None:
    """Keeps a metric's totals in float64.

    In NumPy 1, `0.0 + float32` was a float64. In NumPy 2 it is a float32, which `json` refuses, and to which adding 1
    does nothing once it has reached 2**24.
    """
    is_total = name in ("sum_metric", "global_sum_metric") and isinstance(value, float | np.floating)
    object.__setattr__(metric, name, np.float64(value) if is_total else value)  # type: ignore[arg-type]


def _as_numpy(array: Any, dtype: DTypeLike | None = None, copy: bool | None = None) -> Any:
    """`NDArray.__array__`. Without it NumPy indexes ever deeper, since `x[0]` is never a scalar. Until version 1.24 it
    then settled for an array of objects, so that `np.all(x == 1)` worked; now it raises an error."""
    if copy is False:
        raise ValueError("an NDArray becomes a NumPy array only as a copy")
    return np.asarray(array.asnumpy(), dtype)


class _ForkingByDefault:
    """Stands in for the module `multiprocessing` in Gluon's DataLoader.

    Python 3.14 starts workers from a fork server, which runs the script again and pickles the dataset. Programs for
    MXNet count on a plain fork: they have no `if __name__ == "__main__"`, and their transforms are lambdas.
    """

    def __getattr__(self, name: str) -> Any:
        if name not in ("Pool", "Process", "get_context"):
            return getattr(multiprocessing, name)
        chosen = multiprocessing.get_start_method(allow_none=True)
        return getattr(multiprocessing.get_context("spawn" if chosen == "spawn" else "fork"), name)


def mend_frontend(mxnet: ModuleType) -> None:
    for packer in (mxnet.recordio.pack, mxnet.recordio.pack_img):
        _rename_in(packer, "tostring", "tobytes")
    mxnet.metric.EvalMetric.__setattr__ = _set_metric_attribute
    mxnet.error.register("KeyboardInterrupt", KeyboardInterrupt)  # the codec reports Ctrl-C as this kind of error
    mxnet.nd.NDArray.__array__ = _as_numpy
    default_start_method = multiprocessing.get_all_start_methods()[0]
    if default_start_method == "forkserver":
        mxnet.gluon.data.dataloader.multiprocessing = _ForkingByDefault()
