"""The parts of the benchmarks that need no peer."""

import sys
from xml.etree import ElementTree

import pytest

from bench import chart, measure, report
from bench.operators.timing import CASES, OperatorTimer, agree, fingerprint
from bench.remote import Remote

RESULTS = {
    "processor": "a core",
    "flops": 1e11,
    "bandwidth": 1e10,
    "version/jax": "1",
    "mlp/limit": [0.001, 0.0001],
    "mlp/eager/one": [0.002, 0.006],
    "mlp/eager/tuned": [0.002, 0.003],
    "mlp/eager/two": [0.00125, 0.005],
    "mlp/cached/one": [0.004, 0.002],
}


@pytest.mark.external
def test_every_mode_computes_the_same_in_a_child_process():
    with Remote(sys.executable, "bench.timing:WorkloadTimer", "mxautograd", False) as timer:
        for workload in ("mlp_small", "lenet", "lstm", "pinn", "transformer"):
            eager, compiled = (timer.call("prepare", workload, row.mode) for row in measure.rows_of(workload))
            assert compiled == pytest.approx(eager, rel=1e-4)


@pytest.mark.external
def test_the_numpy_twins_fill_their_table():
    with Remote(sys.executable, "bench.numpy_twins:Twins") as twins:
        table = report.sections({"numpy twins": twins.call("time", 1)})["numpy"]
    assert "| `xp.tanh(x)` |" in table


def test_results_that_differ_stop_the_run():
    class Answering:
        def __init__(self, *values):
            self.call = lambda *_: values

    with pytest.raises(SystemExit, match="mlp, eager"):
        measure.prepare(measure.rows_of("mlp")[0], [Answering(1, 2), Answering(1, 2.01)])


def test_every_call_of_the_operator_sweep_runs():
    timer = OperatorTimer("mxautograd")
    for index, case in enumerate(CASES):
        fingerprints, times = timer.measure(index, False, "float32", 0)
        assert (bool(fingerprints), len(times)) == (case.comparable, 1 + case.backward)


@pytest.mark.parametrize(("other", "same"), [([1, 2, 3.0001], True), ([3, 2, 1], False), ([1, -2, 3], False)])
def test_the_sweep_tells_order_and_sign(other, same):
    assert agree(fingerprint([1, 2, 3]), fingerprint(other), 1e-3) == same


def test_a_section_is_rewritten_in_place(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("before\n<!-- speed -->\nstale\n<!-- /speed -->\nafter\n")
    report.rewrite_section(page, "speed", report.sections(RESULTS)["speed"])
    text = page.read_text()
    assert "| `mlp` | eager | PyTorch | 2 | 6 | **3.00** | 1.50 | 4.00 | n/a | 1.60 | 50% FLOP |" in text
    assert (text[:6], "stale" in text, text[-6:]) == ("before", False, "after\n")


def test_bars_are_as_long_as_their_ratios():
    bars = ElementTree.fromstring(chart.draw(RESULTS)).findall("{*}rect")
    widths = [float(bar.get("width")) for bar in bars]
    assert [3 * width / widths[0] for width in widths] == pytest.approx([3, 1.5, 0.5, 0.5], abs=0.01)
