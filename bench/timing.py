"""The clock, and what runs in a library's own process to time the workloads."""

from __future__ import annotations

import math
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from . import workloads
from .backends import Step, load_backend


def time_calls(function: Callable[[], object], seconds: float, at_least: int) -> list[float]:
    clock, times = time.perf_counter, list[float]()
    end = clock() + seconds
    while len(times) < at_least or clock() < end:
        start = clock()
        function()
        times.append(clock() - start)
    return times


def norm(values: Any) -> float:
    return math.sqrt(np.square(values, dtype=np.float64).sum())


class WorkloadTimer:
    def __init__(self, library: str, tuned: bool) -> None:
        self.backend = load_backend(library, tuned)
        self.steps: dict[tuple[str, str], Step] = {}

    def version(self) -> str:
        return self.backend.version

    def prepare(self, name: str, mode: str) -> list[float]:
        """Returns what the libraries must agree on: the loss, the gradient's norm, and the loss after an update."""
        workload, to_numpy = workloads.load(name), self.backend.to_numpy
        step = self.steps[name, mode] = self.backend.build(workload, mode)
        loss, gradients = step()
        size = math.hypot(*(norm(to_numpy(gradient)) for gradient in gradients))
        return [size] if loss is None else [to_numpy(loss).item(), size, to_numpy(step()[0]).item()]

    def time(self, name: str, mode: str, seconds: float) -> list[float]:
        return time_calls(self.steps[name, mode], seconds, at_least=1)

    def release(self) -> None:
        self.steps.clear()

    def count_flops(self, name: str) -> int:
        backend: Any = self.backend
        return int(backend.count_flops(workloads.load(name)))
