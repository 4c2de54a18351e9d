"""Results as Markdown tables, and their place in docs/performance.md."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from .measure import OURS, ROWS, THREADS, Results, Row
from .races import RACES, Race

NAMES = {"torch": "PyTorch", "jax": "JAX", "mxnet": "MXNet", "eager": "eager", "cached": "CachedOp", "jit": "jit"}
NAMES |= {"onnxruntime": "ONNX Runtime", "openvino": "OpenVINO"}
MISSING = "n/a"
MEGABYTE = 1e6
LATENCY_BOUND = 0.01  # below this share of its limit, a workload is bound by neither arithmetic nor memory


def markdown(header: Sequence[str], lines: Iterable[Sequence[str]], text_columns: int) -> str:
    rule = ["---" if column < text_columns else "--:" for column in range(len(header))]
    return "\n".join(f"| {' | '.join(line)} |" for line in (header, rule, *lines))


def milliseconds(seconds: float) -> str:
    return f"{float(f'{seconds * 1e3:.3g}'):g}"


def speed_up(results: Results, row: Row, setting: str) -> float | None:
    times = results.get(row.key(setting))
    return times[1] / times[0] if times else None


def ratio_text(ratio: float | None) -> str:
    return MISSING if ratio is None else f"{ratio:.2f}"


def progress(value: Any) -> str:
    """A result as it arrives: a version, a rate, or a pair of times with or without the entrants' titles."""
    if not isinstance(value, list):
        return str(value)
    sides: list[Any] = [side if isinstance(side, list | tuple) else [side, ""] for side in value]
    ours, theirs = sides
    return f"{milliseconds(ours[0])} ms {ours[1]}".ljust(20) + f"{milliseconds(theirs[0])} ms {theirs[1]}"


def race_table(results: Results) -> str:
    def line(race: Race) -> list[str]:
        (ours, mode), (theirs, peer) = results[race.key(1)]
        two = results.get(race.key(2))
        ratios = [f"**{theirs / ours:.2f}**", ratio_text(two[1][0] / two[0][0] if two else None)]
        return [f"`{race.name}`", race.label, mode, peer, milliseconds(ours), milliseconds(theirs), *ratios]

    header = ["Workload", "In the chart", "Our mode", "Best peer", "Ours, ms", "Peer, ms", "Speed-up", "Two threads"]
    return markdown(header, [line(race) for race in RACES if race.key(1) in results], text_columns=4)


def share_of_limit(results: Results, row: Row) -> str:
    limits = results.get(f"{row.workload}/limit")
    if not limits:
        return MISSING
    share = max(limits) / results[row.key("one")][0]
    return "latency" if share < LATENCY_BOUND else f"{share:.0%} {'FLOP' if limits[0] > limits[1] else 'memory'}"


def speed_table(results: Results) -> str:
    def line(row: Row) -> list[str]:
        one, two = results[row.key("one")], results.get(row.key("two"))
        ratios = [ratio_text(speed_up(results, row, setting)) for setting in THREADS]
        names = [f"`{row.workload}`", NAMES[row.mode], NAMES[row.peer]]
        gain = ratio_text(one[0] / two[0] if two else None)
        return [*names, *map(milliseconds, one), f"**{ratios[0]}**", *ratios[1:], gain, share_of_limit(results, row)]

    header = ["Workload", "Mode", "Peer", "Ours, ms", "Peer, ms", "Speed-up", "Peer tuned", "Two threads", "Under load"]
    lines = [line(row) for row in ROWS if row.key("one") in results]
    return markdown([*header, "Our gain from two", "Of the limit"], lines, text_columns=3)


def footprint_table(results: Results) -> str:
    def column(library: str) -> list[str]:
        (seconds, resident), chains = results[f"{library}/import"], results[f"{library}/chain"]
        return [
            ", ".join(f"{per_operation:.0f} bytes" for per_operation, _ in chains),
            ", ".join(f"{milliseconds(backward)} ms" for _, backward in chains),
            *(f"{peak / MEGABYTE:.0f} MB" for peak in results[f"{library}/peak"]),
            f"{milliseconds(seconds)} ms, {resident / MEGABYTE:.1f} MB",
            f"{results['library bytes'] / MEGABYTE:.1f} MB" if library == OURS else "",
        ]

    labels = [
        "A recorded product of one element: with a number, with a variable",
        "Backward through a million of them",
        "Peak memory of `resnet_train`, eager",
        "The same, with malloc set to return large blocks at once",
        "Import, on top of NumPy",
        "The stripped library",
    ]
    return markdown(["", OURS, "PyTorch"], zip(labels, column(OURS), column("torch"), strict=True), text_columns=1)


def twins_table(results: Results) -> str:
    lines = [
        [f"`{statement}`", f"{ours * 1e6:.2f}", f"{classic * 1e6:.2f}", ratio_text(ours / classic)]
        for statement, (ours, classic) in results["numpy twins"].items()
    ]
    return markdown(["Call", "`mx.np`, us", "`mx.nd`, us", "Ratio"], lines, text_columns=1)


def machine_text(results: Results) -> str:
    peers = [f"{name} {results[f'version/{peer}']}" for peer, name in NAMES.items() if f"version/{peer}" in results]
    return f"Measured on {results['processor']}. The peers are {', '.join(peers)}."


def limits_text(results: Results) -> str:
    return (
        f"One core of this processor reaches {results['flops'] / 1e9:.0f} GFLOP/s in float32 "
        f"and streams {results['bandwidth'] / 1e9:.0f} GB/s from memory."
    )


def sections(results: Results) -> dict[str, str]:
    found = {}
    if any(race.key(1) in results for race in RACES):
        found["best"] = f"{machine_text(results)}\n\n{race_table(results)}"
    if "flops" in results:
        found["speed"] = f"{limits_text(results)}\n\n{speed_table(results)}"
    if "library bytes" in results:
        found["footprint"] = footprint_table(results)
    if "numpy twins" in results:
        found["numpy"] = twins_table(results)
    return found


def rewrite_section(page: Path, name: str, text: str) -> None:
    """Replaces what lies between the comments `<!-- name -->` and `<!-- /name -->`."""
    marked = re.compile(rf"(?<=<!-- {name} -->\n).*?(?=<!-- /{name} -->)", re.DOTALL)
    rewritten, count = marked.subn(lambda _: f"\n{text}\n\n", page.read_text())
    if count != 1:
        raise SystemExit(f"{page}: expected one section marked {name}, found {count}")
    page.write_text(rewritten)
