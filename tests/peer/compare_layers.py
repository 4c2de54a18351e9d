"""Each layer and loss against PyTorch's, from the same weights: values, gradients, running statistics, initialisers."""

import os
import pickle
import subprocess
from pathlib import Path

import numpy as np
import pytest
from layer_cases import CASES, flattened

import mxautograd as mx
from mxautograd import nn

each_case = pytest.mark.parametrize("number", range(len(CASES)), ids=[f"{c.layer}-{i}" for i, c in enumerate(CASES)])


@pytest.fixture(scope="module")
def torch_results(tmp_path_factory):
    path = tmp_path_factory.mktemp("torch") / "results"
    subprocess.run([os.environ["PEERS_PYTHON"], Path(__file__).with_name("torch_side.py"), path], check=True)
    return pickle.loads(path.read_bytes())


def make(case):
    has_arrays = "dtype=" in getattr(nn, case.layer).__doc__
    return getattr(nn, case.layer)(*case.args, **case.options, **({"dtype": "float64"} if has_arrays else {}))


def assert_close(ours, theirs, what):
    assert ours.shape == np.shape(theirs), what
    # PyTorch takes the slope of Hardsigmoid from a float32.
    np.testing.assert_allclose(ours.asnumpy(), theirs, rtol=1e-7, atol=1e-11, err_msg=what)


def test_every_layer_has_a_case():
    assert {case.layer for case in CASES} == set(nn.layers.__all__)


@each_case
@pytest.mark.parametrize("compiled", [False, True], ids=["eager", "compiled"])
def test_values_and_gradients(torch_results, number, compiled):
    case, expected = CASES[number], torch_results["cases"][number]
    layer = make(case).compile() if compiled else make(case)
    layer.load_state_dict(expected["state"])
    named = {name: mx.np.asarray(x) for name, x in case.named_inputs.items()}
    for training in (True, False):
        wanted, inputs = expected[training], [mx.np.asarray(x) for x in case.inputs]
        variables = layer.parameters() | {i: nn.parameter(x) for i, x in enumerate(inputs) if i in wanted["gradients"]}
        args = (inputs[0], tuple(inputs[1:])) if case.layer == "LSTM" else inputs
        with mx.autograd.record(training):
            outputs = flattened(layer(*args, **named))
        mx.autograd.backward(outputs, [mx.np.asarray(head) for head in wanted["heads"]])
        for position, (ours, theirs) in enumerate(zip(outputs, wanted["outputs"], strict=True)):
            assert_close(ours, theirs, f"output {position}")
        assert variables.keys() == wanted["gradients"].keys()
        for name, variable in variables.items():
            assert_close(variable.grad, wanted["gradients"][name], f"gradient of {name}")
        for name, array in layer.state_dict().items():
            assert_close(array, wanted["state"][name], name)


@each_case
def test_names_come_in_the_same_order_and_start_from_the_same_distribution(torch_results, number):
    theirs = {name: x for name, x in torch_results["cases"][number]["initial"].items() if "num_batches" not in name}
    mx.random.seed(number)
    starts = [make(CASES[number]).state_dict() for _ in range(40)]
    assert list(starts[0]) == list(theirs)
    for name, sample in theirs.items():
        ours = np.stack([start[name].asnumpy() for start in starts])
        levels, spread = [0.05, 0.25, 0.5, 0.75, 0.95], 7 * sample.std() / np.sqrt(sample.size)
        np.testing.assert_allclose(np.quantile(ours, levels), np.quantile(sample, levels), atol=spread, err_msg=name)


@pytest.mark.parametrize(
    ("name", "schedule"),
    [
        ("cosine", mx.optim.Schedule("cosine", 12, final_factor=0.1)),
        ("linear", mx.optim.Schedule("linear", 8, final_factor=0.1)),
        ("step", mx.optim.Schedule("step", step_size=5)),
        ("milestones", mx.optim.Schedule("step", milestones=[2, 7], gamma=0.5)),
        ("exponential", mx.optim.Schedule("exponential", gamma=0.9)),
    ],
)
def test_schedules(torch_results, name, schedule):
    weight = mx.nd.zeros(1, dtype="float64")
    optimizer = mx.optim.SGD([weight], 1, schedule=schedule)
    for total in np.cumsum(torch_results["rates"][name]):
        optimizer.step([-mx.nd.ones_like(weight)])
        assert weight.asscalar() == pytest.approx(total)
