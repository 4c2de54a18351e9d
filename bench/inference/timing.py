"""What runs in a library's own process to time a model, from a NumPy input to a NumPy result."""

from __future__ import annotations

import functools
import importlib
import os
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from ..timing import norm, time_calls
from .models import MODELS
from .network import INPUT, Floats, Network

Predictor = Callable[[Floats], Any]
COMPARED_ELEMENTS = 16


def load_ours(_: Any, net: Network) -> Predictor:
    predictor: Predictor = importlib.import_module(".as_symbol", __package__).load(net)
    return predictor


def onnx_bytes(net: Network) -> Any:
    return importlib.import_module(".as_onnx", __package__).serialize(net)


def load_onnxruntime(library: Any, net: Network) -> Predictor:
    library.disable_telemetry_events()
    options = library.SessionOptions()
    options.intra_op_num_threads = len(os.sched_getaffinity(0))
    session = library.InferenceSession(onnx_bytes(net), options, providers=["CPUExecutionProvider"])
    return lambda sample: session.run(None, {INPUT: sample})[0]


def load_openvino(library: Any, net: Network) -> Predictor:
    # By default it would compute in bfloat16 on a processor that has it.
    hints = {"INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": len(os.sched_getaffinity(0))}
    core = library.Core()
    request = core.compile_model(core.read_model(onnx_bytes(net)), "CPU", hints).create_infer_request()
    return lambda sample: request.infer([sample], share_inputs=True)[0]


LOADERS = {"mxautograd": load_ours, "onnxruntime": load_onnxruntime, "openvino": load_openvino}


class PredictionTimer:
    """Has WorkloadTimer's methods. Each library has one mode, and one thread for each processor that it may use."""

    def __init__(self, library: str, _tuned: bool) -> None:
        sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]  # OpenVINO then reports nothing
        self.library, self.load = importlib.import_module(library), LOADERS[library]
        self.predictions: dict[str, Callable[[], Any]] = {}

    def version(self) -> str:
        return str(self.library.__version__).split("-")[0]

    def prepare(self, name: str, _mode: str) -> list[float]:
        """Returns what the libraries must agree on: the result's norm, and some elements, kept clear of zero."""
        net = Network()
        MODELS[name][1](net)
        predict = self.predictions[name] = functools.partial(self.load(self.library, net), net.arrays[INPUT])
        predict()  # our packed weights are kept from the second call on
        result = predict().ravel()
        chosen = result[np.linspace(0, len(result) - 1, COMPARED_ELEMENTS, dtype=int)]
        return [norm(result), *(chosen + 2 * np.abs(result).max()).tolist()]

    def time(self, name: str, _mode: str, seconds: float) -> list[float]:
        return time_calls(self.predictions[name], seconds, at_least=1)

    def release(self) -> None:
        self.predictions.clear()
