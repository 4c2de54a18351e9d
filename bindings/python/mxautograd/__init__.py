"""Arrays and automatic differentiation of any order. `import mxautograd as mx` reads like MXNet."""

from typing import TYPE_CHECKING

from . import _codec as _codec
from . import attribute, autograd, executor, image, io, model, name, ndarray, nn, optim, profiler, random, symbol, viz
from . import ndarray as nd
from . import symbol as sym
from ._control_flow import cond, fori_loop, scan, while_loop
from ._jit import jit
from ._lazy_numpy import mx_np as _mx_np
from ._native import library_path
from ._vmap import vmap
from .attribute import AttrScope
from .context import Context, cpu, cpu_pinned, current_context, gpu, num_gpus, set_num_threads
from .error import MXNetError, MXNetWarning

if TYPE_CHECKING:
    from . import numpy as numpy

    np = numpy
else:

    def __getattr__(name):
        if name in ("np", "numpy"):
            return _mx_np()
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


__version__ = "0.2.0"

__all__ = [
    "AttrScope",
    "Context",
    "MXNetError",
    "MXNetWarning",
    "attribute",
    "autograd",
    "cond",
    "cpu",
    "cpu_pinned",
    "current_context",
    "executor",
    "fori_loop",
    "gpu",
    "image",
    "io",
    "jit",
    "library_path",
    "model",
    "name",
    "nd",
    "ndarray",
    "nn",
    "num_gpus",
    "optim",
    "profiler",
    "random",
    "scan",
    "set_num_threads",
    "sym",
    "symbol",
    "viz",
    "vmap",
    "while_loop",
]
