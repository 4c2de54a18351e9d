"""What NumPy's rules cost: small `mx.np` operations against the same in `mx.nd`, on 16 float32 elements."""

from __future__ import annotations

import timeit

import numpy as np

import mxautograd as mx

STATEMENTS = ("x * y", "x + 2.0", "x > y", "xp.tanh(x)", "xp.maximum(x, y)", "x.sum()")
CALLS, TURNS = 2000, 50


class Twins:
    def time(self, turns: int = TURNS) -> dict[str, list[float]]:
        """For each statement, the seconds of a call in `mx.np` and in `mx.nd`: the fastest of turns that alternate."""
        values = np.linspace(0, 1, 16, dtype=np.float32)
        names = [{"xp": xp, "x": xp.array(values), "y": xp.array(values[::-1])} for xp in (mx.np, mx.nd)]
        results = {}
        for statement in STATEMENTS:
            timers = [timeit.Timer(statement, globals=scope) for scope in names]
            rounds = [[timer.timeit(CALLS) / CALLS for timer in timers] for _ in range(turns)]
            results[statement] = [min(times) for times in zip(*rounds, strict=True)]
        return results
