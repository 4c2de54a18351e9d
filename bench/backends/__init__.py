"""Each library's way to run a workload and an operator. Importing a backend imports its library."""

from __future__ import annotations

import importlib
from collections.abc import Callable
from typing import Any, Protocol, cast

from ..workloads.parts import Array, Arrays, Workload

# Runs one step to its end, and returns the loss and the gradients, of which only the first step's are read.
# With a Hessian, a Jacobian or a gradient for each example, the loss is None.
Step = Callable[[], tuple[Array, Arrays]]

MODULES = {"mxautograd": "mx", "mxnet": "mx", "torch": "pytorch", "jax": "xla"}


class Backend(Protocol):
    version: str

    def build(self, workload: Workload, mode: str) -> Step: ...

    def to_numpy(self, array: Array) -> Any: ...


def load_backend(library: str, tuned: bool = False) -> Backend:
    """`tuned` asks a peer for the faster ways that it offers but does not take by default."""
    module = importlib.import_module(f"{__name__}.{MODULES[library]}")
    return cast("Backend", module.Backend(importlib.import_module(library), tuned))
