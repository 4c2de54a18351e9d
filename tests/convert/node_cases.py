"""Runs ONNX's own node tests through the converter: `make test-onnx`.

Each case is converted, saved, loaded and run. Many give a shape or an axis as an input of the graph, where a real model
has a constant. The converter names such inputs, and they are then made initializers.
"""

import warnings

import numpy as np
import onnx
import pytest
from onnx.backend.test.loader import load_model_tests

import mxautograd as mx
from mxautograd._dtypes import DTYPES
from mxautograd._onnx.checkpoint import Checkpoint
from mxautograd._onnx.model import Model
from mxautograd._onnx.operators import SUPPORTED
from mxautograd._onnx.values import NeedsConstantError, numpy_shapes
from mxautograd._onnx.walk import all_graphs

CODES = {onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype)) for dtype in DTYPES}
KNOWN_DIFFERENCES = {
    "test_averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True": (
        "The case counts what ceil_mode adds as padding. ONNX Runtime does not, and nor does the converter."
    ),
    "test_attention_4d_causal_fp16": "Two results are off by 0.12%, where 0.1% is allowed. ONNX Runtime misses one.",
}


def as_numpy(x):
    return onnx.numpy_helper.to_array(x) if isinstance(x, onnx.TensorProto) else np.asarray(x)


def applies(case):
    """Leaves out other operators and dtypes, repeats of a case, and cases that expect NumPy's own random draws."""
    graph = case.model.graph
    return (
        all(not node.domain and node.op_type in SUPPORTED for part in all_graphs(graph) for node in part.node)
        and all(info.type.tensor_type.elem_type in CODES for info in [*graph.input, *graph.output])
        and "_expanded" not in case.name
        and ("training_dropout" not in case.name or "zero_ratio" in case.name)
    )


with warnings.catch_warnings():
    warnings.simplefilter("ignore")  # ONNX overflows and divides by zero on purpose as it makes its cases
    CASES = list(filter(applies, load_model_tests(kind="node")))


def converted(model, inputs):
    """Moves what has to be constant from `inputs` into a copy of the model."""
    model = onnx.ModelProto.FromString(model.SerializeToString())
    while True:
        try:
            with numpy_shapes():
                shapes = {name: x.shape for name, x in inputs.items()}
                return Checkpoint(Model(model).translate(shapes), shapes)
        except NeedsConstantError as error:
            assert error.inputs
            model.graph.initializer.extend(
                onnx.numpy_helper.from_array(inputs.pop(name), name) for name in error.inputs
            )


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_node(case, tmp_path, request):
    if case.name in KNOWN_DIFFERENCES:
        request.applymarker(pytest.mark.xfail(reason=KNOWN_DIFFERENCES[case.name], raises=AssertionError))
    for given, expected in case.data_sets:
        inputs = {info.name: as_numpy(x) for info, x in zip(case.model.graph.input, given, strict=True)}
        converted(case.model, inputs).save(f"{tmp_path}/model")
        graph, weights, states = mx.model.load_checkpoint(tmp_path / "model", 0)
        arrays = {name: mx.np.array(x) for name, x in inputs.items()} | weights | states
        results = mx.nd.CachedOp(graph)(*(arrays[name] for name in graph.list_inputs()))
        for result, x in zip(results if isinstance(results, list) else [results], expected, strict=True):
            np.testing.assert_allclose(result.asnumpy(), as_numpy(x), case.rtol, case.atol, strict=True)


def test_every_operator_has_a_case():
    assert {node.op_type for case in CASES for node in case.model.graph.node} == SUPPORTED
