"""The ONNX converter on small models. Expected values come from ONNX's reference evaluator."""

import json
import sys

import numpy as np
import onnx
import pytest
from onnx.reference import ReferenceEvaluator

import mxautograd as mx
from manual import ROOT
from mxautograd import __main__ as command_line
from mxautograd._onnx import ConversionError, convert
from mxautograd._onnx.operators import SUPPORTED

RNG = np.random.default_rng(0)

ENCODER = """
encoder (int64[batch, length] ids, float[batch, length] mask, float[batch] unused) => (float[batch, length, 4] y) {
    zero = Constant<value_ints=[0]>()
    one = Constant<value_ints=[1]>()
    middle = Constant<value_ints=[1, 2]>()
    heads = Constant<value_ints=[2, 2]>()
    f1 = Constant<value_float=1.0>()
    f2 = Constant<value_float=2.0>()
    half = Constant<value_float=0.5>()
    root = Constant<value_float=1.4142135>()
    epsilon = Constant<value_float=0.01>()
    sizes = Shape(ids)
    length = Gather(sizes, one)
    places = Slice(positions, zero, length)
    words = Gather(table, ids)
    x = Add(words, places)
    mean = ReduceMean<axes=[-1]>(x)
    centered = Sub(x, mean)
    squares = Pow(centered, f2)
    variance = ReduceMean<axes=[-1]>(squares)
    safe = Add(variance, epsilon)
    deviation = Sqrt(safe)
    standard = Div(centered, deviation)
    scaled = Mul(standard, gamma)
    normal = Add(scaled, beta)
    product = MatMul(normal, w)
    dense = Add(b, product)
    by_head = Concat<axis=0>(sizes, heads)
    split = Reshape(dense, by_head)
    q = Transpose<perm=[0, 2, 1, 3]>(split)
    k = Transpose<perm=[0, 2, 3, 1]>(split)
    scores = MatMul(q, k)
    wide_mask = Unsqueeze(mask, middle)
    masked = Add(scores, wide_mask)
    causal = Add(masked, future)
    shares = Softmax(causal)
    mixed = MatMul(shares, q)
    back = Transpose<perm=[0, 2, 1, 3]>(mixed)
    whole = Shape(x)
    joined = Reshape(back, whole)
    narrow = Div(joined, root)
    erf = Erf(narrow)
    cdf = Add(erf, f1)
    doubled = Mul(joined, cdf)
    y = Mul(doubled, half)
}"""
ENCODER_WEIGHTS = {"table": (7, 4), "positions": (9, 4), "gamma": (4,), "beta": (4,), "w": (4, 4), "b": (4,)}
FUTURE = np.triu(np.full((3, 3), -1e4, "float32"), 1)


def normal(*shape):
    return RNG.standard_normal(shape, "float32")


def model_of(text, opset=17, **initializers):
    model = onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": {opset}, "other": 1]> {text}')
    model.graph.initializer.extend(onnx.numpy_helper.from_array(x, name) for name, x in initializers.items())
    return model


class Converted:
    def __init__(self, folder, model, shapes=None, **options):
        onnx.save(model, folder / "model.onnx")
        convert(folder / "model.onnx", f"{folder}/out", shapes or {}, **options)
        self.model, self.prefix = model, folder / "out"
        self.graph, self.weights, self.states = mx.model.load_checkpoint(folder / "out", 0)
        self.operators = [node["op"] for node in json.loads(self.graph.tojson())["nodes"]]

    def __call__(self, **inputs):
        arrays = {name: mx.nd.array(x, dtype=x.dtype) for name, x in inputs.items()} | self.weights | self.states
        return mx.nd.CachedOp(self.graph)(*(arrays[name] for name in self.graph.list_inputs()))

    def check(self, **inputs):
        (expected,) = ReferenceEvaluator(self.model).run(None, inputs)
        np.testing.assert_allclose(self(**inputs).asnumpy(), expected, rtol=1e-4, atol=1e-5, strict=True)


def sentences(batch, length=3):
    return {"ids": RNG.integers(7, size=(batch, length)), "mask": normal(batch, length), "unused": normal(batch)}


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    weights = {name: normal(*shape) for name, shape in ENCODER_WEIGHTS.items()}
    return Converted(tmp_path_factory.mktemp("encoder"), model_of(ENCODER, future=FUTURE, **weights), {"ids": (1, 3)})


@pytest.mark.parametrize("batch", [1, 5])
def test_an_encoder_gives_the_reference_values_for_any_batch(encoder, batch):
    encoder.check(**sentences(batch))


def test_layers_are_recognized_and_shape_arithmetic_is_gone(encoder):
    assert {"LayerNorm", "FullyConnected", "batch_dot", "_gelu"} <= set(encoder.operators)
    assert not {"erf", "_numpy_mean", "_numpy_concatenate", "_numpy_matmul"} & set(encoder.operators)


def test_inputs_keep_their_order_and_only_weights_are_arguments(encoder):
    inputs = [name for name in encoder.graph.list_arguments() if name not in encoder.weights]
    assert (inputs, set(encoder.weights)) == (["ids", "mask", "unused"], set(ENCODER_WEIGHTS))
    assert encoder.graph.list_auxiliary_states() == list(encoder.states) == ["future"]
    assert encoder.graph.list_outputs() == ["y_output"]


def test_gradients_match_differences_of_the_reference(encoder):
    inputs, head = sentences(2), normal(2, 3, 4)
    for weight in encoder.weights.values():
        weight.attach_grad()
    with mx.autograd.record():
        y = encoder(**inputs)
    y.backward(mx.nd.array(head))
    reference, step = ReferenceEvaluator(encoder.model), 2e-3
    for tensor in encoder.model.graph.initializer[1:]:
        name, value = tensor.name, onnx.numpy_helper.to_array(tensor)
        direction = normal(*value.shape)
        high, low = (reference.run(None, inputs | {name: value + d * direction})[0] for d in (step, -step))
        gradient = encoder.weights[name].grad.asnumpy()
        slope = ((gradient.T if name == "w" else gradient) * direction).sum()
        assert slope == pytest.approx(((high - low) * head).sum() / (2 * step), rel=0.02, abs=0.01), name


def test_inputs_default_to_floats_and_are_cast(encoder):
    assert encoder.graph.simple_bind(mx.cpu(), grad_req="null").arg_dict["ids"].dtype == np.float32
    inputs = sentences(2)
    as_floats = encoder(**inputs | {"ids": inputs["ids"].astype("float32")})
    np.testing.assert_array_equal(as_floats.asnumpy(), encoder(**inputs).asnumpy())


def test_a_loaded_module_trains_its_weights_and_no_constant(encoder):
    model = mx.nn.load_checkpoint(encoder.prefix)
    optimizer = mx.optim.AdamW(model.parameters(), learning_rate=0.1, weight_decay=0.5)
    with mx.autograd.record():
        loss = model(*(mx.nd.array(x, dtype=x.dtype) for x in sentences(2).values())).sum()
    loss.backward()
    optimizer.step()
    before = encoder.weights | encoder.states
    moved = {name for name, x in model.state_dict().items() if (x.asnumpy() != before[name].asnumpy()).any()}
    assert moved == set(ENCODER_WEIGHTS)


def test_an_onnx_file_as_a_prefix_says_what_to_run(encoder):
    with pytest.raises(mx.MXNetError, match="python -m mxautograd convert"):
        mx.nn.load_checkpoint(encoder.prefix.with_name("model.onnx"))


def test_another_length_or_a_word_outside_the_table_is_an_error(encoder):
    with pytest.raises(mx.MXNetError, match=r"ids: expected shape \(-1, 3\).*got \(2, 1\).*--shape"):
        encoder(**sentences(2, length=1))
    with pytest.raises(IndexError, match="index 7 is out of bounds"):
        encoder(**sentences(1) | {"ids": np.array([[0, 7, 1]])})


def test_a_batch_size_that_was_folded_is_fixed(tmp_path):
    text = "g (float[n, 2] x) => (float[n, 2] y) { n = Size(x) \n count = CastLike(n, x) \n y = Div(x, count) }"
    converted = Converted(tmp_path, model_of(text), {"x": (4, 2)})
    converted.check(x=normal(4, 2))
    with pytest.raises(mx.MXNetError, match=r"expected shape \(4, 2\)"):
        converted(x=normal(2, 2))


def test_arithmetic_that_changes_only_for_a_large_batch_fixes_it_too(tmp_path):
    text = """g (float[n, 1] x) => (float[n, 1] y) { n = Size(x) \n least = Constant<value_int=16>()
        larger = Max(n, least) \n count = CastLike(larger, x) \n y = Div(x, count) }"""
    with pytest.raises(mx.MXNetError, match=r"expected shape \(4, 1\)"):
        Converted(tmp_path, model_of(text), {"x": (4, 1)})(x=normal(20, 1))


def test_a_class_token_follows_the_batch(tmp_path):
    text = """g (float[n, 2, 3] x) => (float[n, 4, 3] y) {
        shape = Shape(x) \n tokens = Expand(token, shape) \n y = Concat<axis=1>(tokens, x) }"""
    Converted(tmp_path, model_of(text, token=normal(3)), {"x": (1, 2, 3)}).check(x=normal(6, 2, 3))


def test_a_convolutional_network_keeps_its_statistics_as_states(tmp_path):
    text = """g (float[n, 2, 7, 7] x) => (float[n, 5] y) {
        centered = Sub(x, pixel_mean)
        c = Conv<strides=[2, 2], pads=[0, 1, 1, 1]>(centered, kernel)
        beta = Identity(gamma)
        normal = BatchNormalization(c, gamma, beta, mean, variance)
        active = HardSwish(normal)
        pooled = MaxPool<kernel_shape=[2, 2], strides=[2, 2], ceil_mode=1>(active)
        flat = Flatten(pooled)
        y = Gemm<transB=1>(flat, dense, bias) }"""
    shapes = {
        "pixel_mean": (2, 1, 1),
        "kernel": (3, 2, 3, 3),
        "gamma": (3,),
        "mean": (3,),
        "dense": (5, 12),
        "bias": (5,),
    }
    model = model_of(text, variance=normal(3) ** 2, **{name: normal(*shape) for name, shape in shapes.items()})
    converted = Converted(tmp_path, model, {"x": (1, 2, 7, 7)}, freeze=["ker*"])
    converted.check(x=normal(4, 2, 7, 7))
    assert set(converted.weights) == {"gamma", "beta", "dense", "bias"}
    assert set(converted.states) == {"pixel_mean", "kernel", "mean", "variance"}


@pytest.mark.parametrize(
    ("middle", "last"),
    [
        ("ReduceMean<axes=[0]>(x)", "Mul(s, k)"),
        ("ReduceMean<axes=[1]>(k)", "Mul(s, k)"),
        ("ReduceMean<axes=[1]>(x)", "Mul(s, k)"),
    ],
)
def test_what_only_resembles_a_layer_keeps_its_values(tmp_path, middle, last):
    text = f"""g (float[3, 3] x) => (float[3, 3] y) {{
        e = Constant<value_float=0.1>() \n m = {middle} \n c = Sub(x, m) \n q = Mul(c, c) \n v = ReduceMean<axes=[1]>(q)
        w = Add(v, e) \n d = Sqrt(w) \n s = Div(c, d) \n y = {last} }}"""
    Converted(tmp_path, model_of(text, k=normal(3, 1))).check(x=normal(3, 3))


def test_a_pool_with_dilations_is_spelled_with_slices(tmp_path):
    text = "g (float[1, 2, 6] x) => (float[1, 2, 2] y) { y = MaxPool<kernel_shape=[3], dilations=[2]>(x) }"
    Converted(tmp_path, model_of(text)).check(x=normal(1, 2, 6))


def test_softmax_before_opset_13_covers_all_later_axes(tmp_path):
    x = normal(2, 3, 4)
    y = Converted(tmp_path, model_of("g (float[2, 3, 4] x) => (float[2, 3, 4] y) { y = Softmax(x) }", opset=11))(x=x)
    np.testing.assert_allclose(y.asnumpy(), np.exp(x) / np.exp(x).sum((1, 2), keepdims=True), rtol=1e-5)


@pytest.mark.parametrize(
    ("signature", "body", "opset", "message"),
    [
        ("float[2] x", "a = Det(x) \n b = Det(a) \n y = other.Foo(b)", 17, r"operators: Det \(2\), other.Foo \(1\)"),
        ("float[2] x", "y = Clip<min=0.0>(x)", 9, r"Clip of opset 6 \(1\); onnx.version_converter"),
        ("float[2] x", "y = Relu<leak=1.0>(x)", 17, "Relu 'y': the attribute leak is not supported"),
        ("float[2] x", 'y = Gelu<approximate="fast">(x)', 20, "expected one of none, tanh, got 'fast'"),
        ("float[2] x, int64[1] s", "y = Reshape(x, s)", 17, r"Reshape 'y': .*depends on \['s'\]"),
        ("float[2] x, float[3] z", "y = Add(x, z)", 17, r"Add 'y': .*\(2,\).*\(3,\)"),
        ("uint16[2] x", "y = Abs(x)", 17, "input 'x': expected a dtype among .*got uint16"),
        ("float[n, 2] x, float[m] z", "y = Abs(x)", 17, "--shape x=n,2 --shape z=m"),
    ],
)
def test_a_refusal_says_why_and_writes_nothing(tmp_path, signature, body, opset, message):
    with pytest.raises(ConversionError, match=message):
        Converted(tmp_path, model_of(f"g ({signature}) => (float[2] y) {{ {body} }}", opset))
    assert [path.name for path in tmp_path.iterdir()] == ["model.onnx"]


def test_a_failed_save_leaves_no_file(tmp_path, monkeypatch):
    def full_disk(*_):
        raise OSError("no space")

    monkeypatch.setattr(mx.nd, "save", full_disk)
    with pytest.raises(OSError, match="no space"):
        Converted(tmp_path, model_of("g (float[2] x) => (float[2] y) { y = Abs(x) }"))
    assert [path.name for path in tmp_path.iterdir()] == ["model.onnx"]


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs the command line in a folder that has model.onnx, and returns its status and all that it printed."""
    monkeypatch.chdir(tmp_path)
    onnx.save(model_of("g (float[n, 2] x) => (float[n, 3] y) { y = MatMul(x, w) }", w=normal(2, 3)), "model.onnx")

    def call(*arguments):
        monkeypatch.setattr(sys, "argv", ["mxautograd", *arguments])
        try:
            status = command_line.main()
        except SystemExit as stop:
            status = stop.code
        return status, "".join(capsys.readouterr())

    return call


def test_the_command_line_leads_from_inspect_to_a_checkpoint(run):
    status, text = run("inspect", "model.onnx")
    assert (status, "python -m mxautograd convert" in text) == (2, True)
    status, text = run("convert", "model.onnx", "out", "--shape", "x=4,5")
    assert (status, "expected --shape x=n,2, as the model declares, got (4, 5)" in text) == (2, True)
    status, text = run("convert", "model.onnx", "out", "--shape", "x=4,2")
    assert (status, "x: any x 2 float32" in text) == (0, True)
    status, text = run("inspect", "out")
    assert (status, "y_output  4x3" in text) == (0, True)
    assert "arg:w  3x2 float32" in run("inspect", "out-0000.params")[1]
    assert "expected an ONNX model" in run("convert", "out-symbol.json", "again")[1]


def test_a_missing_package_says_what_to_install(run, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnx", None)
    assert "pip install 'mxautograd[onnx]'" in run("convert", "model.onnx", "out")[1]


def test_the_manual_lists_the_operators():
    section = (ROOT / "docs/onnx.md").read_text().partition("## Operators")[2].partition("\n## ")[0]
    rows = [line.split("|")[2] for line in section.splitlines() if line.startswith("|")][2:]
    assert {name.strip() for row in rows for name in row.split(",")} == SUPPORTED
