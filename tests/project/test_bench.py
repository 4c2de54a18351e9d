"""The parts of the benchmarks that need no peer."""

import json
import sys
from xml.etree import ElementTree

import numpy as np
import pytest

from bench import chart, measure, races, report
from bench.__main__ import write_docs
from bench.inference import as_symbol
from bench.inference.network import Network
from bench.inference.timing import PredictionTimer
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
    "mlp/best/1": [[0.002, "eager"], [0.006, "PyTorch"]],
    "ode/best/1": [[0.004, "jit"], [0.002, "JAX"]],
}


@pytest.mark.external
def test_every_mode_computes_the_same_in_a_child_process():
    with Remote(sys.executable, "bench.timing:WorkloadTimer", "mxautograd", False) as timer:
        for workload in ("mlp_small", "lenet", "lstm", "pinn", "transformer"):
            eager, compiled = (timer.call("prepare", workload, row.mode) for row in measure.rows_of(workload))
            assert compiled == pytest.approx(eager, rel=1e-4)
        for workload in ("gru_layer", "logistic", "hessian", "per_sample", "stencil"):
            eager, compiled = (timer.call("prepare", workload, mode) for mode in ("eager", "jit"))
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


def test_a_model_for_prediction_gives_what_its_layers_do():
    net = Network()
    net.dense(net.apply("relu", net.feed(np.array([[1, -2, 3]]), 3)), 2)
    sample, weight, bias = net.arrays.values()
    assert as_symbol.load(net)(sample) == pytest.approx(np.maximum(sample, 0) @ weight.T + bias, abs=1e-6)


@pytest.mark.parametrize(("name", "size"), [("face_check", 6), ("stacked_lstm", 25600), ("squeezenet", 1000)])
def test_the_models_for_prediction_run(name, size):
    timer = PredictionTimer("mxautograd", False)
    assert np.isfinite(timer.prepare(name, "cached")).all()
    assert timer.predictions[name]().size == size


def test_a_section_is_rewritten_in_place(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("before\n<!-- speed -->\nstale\n<!-- /speed -->\nafter\n")
    report.rewrite_section(page, "speed", report.sections(RESULTS)["speed"])
    text = page.read_text()
    assert "| `mlp` | eager | PyTorch | 2 | 6 | **3.00** | 1.50 | 4.00 | n/a | 1.60 | 50% FLOP |" in text
    assert (text[:6], "stale" in text, text[-6:]) == ("before", False, "after\n")


def test_writing_keeps_the_rows_that_were_not_measured(tmp_path):
    (tmp_path / "performance.json").write_text(json.dumps(RESULTS))
    (tmp_path / "performance.md").write_text("<!-- best -->\n<!-- /best -->\n<!-- speed -->\n<!-- /speed -->\n")
    measured = {"ode/best/1": [[0.001, "jit"], [0.002, "JAX"]]}
    with pytest.raises(SystemExit, match="measure every row here"):
        write_docs(measured | {"processor": "another core"}, tmp_path)
    write_docs(measured | {"processor": "a core"}, tmp_path)
    page = (tmp_path / "performance.md").read_text()
    assert "| jit | JAX | 1 | 2 | **2.00** |" in page
    assert "| eager | PyTorch | 2 | 6 | **3.00** | n/a |" in page
    assert json.loads((tmp_path / "performance.json").read_text()) == RESULTS | measured


def test_a_race_holds_our_fastest_mode_against_the_fastest_peer():
    class Timer:
        def __init__(self, **seconds):
            self.seconds = seconds

        def call(self, method, _name=None, mode=None, *_):
            return [self.seconds[mode]] if method == "time" else [1.0]

    timers = {"mxautograd": Timer(eager=3, jit=2), "torch": Timer(eager=9, compiled=4), "jax": Timer(jit=5)}
    assert races.run_race(races.RACES[0], timers, rounds=2) == [(2, "jit"), (4, "torch.compile")]


def test_bars_are_as_long_as_their_ratios():
    bars = ElementTree.fromstring(chart.draw(RESULTS)).findall("{*}rect")
    widths = [float(bar.get("width")) for bar in bars]
    assert [3 * width / widths[0] for width in widths] == pytest.approx([3, 0.5], abs=0.01)
