"""The workloads, by name."""

from __future__ import annotations

import functools
from collections.abc import Callable

from . import basic, networks, science
from .parts import Random, Workload

WORKLOADS: dict[str, Callable[[Random], Workload]] = {
    make.__name__: make for make in (*basic.ALL, *networks.ALL, *science.ALL)
}


@functools.lru_cache(maxsize=1)
def load(name: str) -> Workload:
    return WORKLOADS[name](Random(0))
