"""Every operator's tests, derived from its rows in the sample table (samples/)."""

import ctypes
import re
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

import mxautograd as mx
from mxautograd import autograd
from sample_calls import TOLERANCE, array, as_list, assert_close, call, float_outputs, marked
from sample_rows import SAMPLES, has_given, has_gradient, mode, rows
from samples import samples_by_file

STEP, DIFFERENCE_TOLERANCE = 1e-6, 1e-5
RUN_A_CLIENTS_CODE = {"Custom", "_cvimdecode", "_cvimread"}
HOLD_GRAPHS = {"_CachedOp", "_cond", "_control_flow", "_foreach", "_while_loop"}


def widened(values):
    return [x.astype("float64") if np.issubdtype(x.dtype, np.floating) else x.copy() for x in values]


def library_operators():
    """Canonical names, and every listed name's canonical one."""
    library = ctypes.CDLL(mx.library_path())

    def canonical(handle):
        name = ctypes.c_char_p()
        assert library.MXSymbolGetAtomicSymbolName(ctypes.c_void_p(handle), ctypes.byref(name)) == 0
        return name.value.decode()

    def look_up(name):
        handle = ctypes.c_void_p()
        assert library.NNGetOpHandle(name, ctypes.byref(handle)) == 0
        return canonical(handle.value)

    count, handles, names = ctypes.c_uint(), ctypes.POINTER(ctypes.c_void_p)(), ctypes.POINTER(ctypes.c_char_p)()
    assert library.MXSymbolListAtomicSymbolCreators(ctypes.byref(count), ctypes.byref(handles)) == 0
    operators = [canonical(handle) for handle in handles[: count.value]]
    assert library.MXListAllOpNames(ctypes.byref(count), ctypes.byref(names)) == 0
    return operators, [(name.decode(), look_up(name)) for name in names[: count.value]]


def test_every_operator_has_a_row():
    operators, names = library_operators()
    canonical = dict(names)
    assert (
        set(operators) - {canonical[sample.operator] for sample in SAMPLES.values()} - HOLD_GRAPHS == RUN_A_CLIENTS_CODE
    )


def operator_files():
    """The text of each file that lists operators, by its path under ops/, or by its bare name if it lies elsewhere."""
    sources = Path(__file__).parents[2] / "capi" / "src"
    texts = {path.relative_to(sources).with_suffix(""): path.read_text() for path in sources.rglob("*.c")}
    return {
        path.as_posix().removeprefix("ops/") if path.parts[0] == "ops" else path.name: text
        for path, text in texts.items()
        if re.search(r"^OPERATORS\(", text, re.MULTILINE) and path.parts[0] not in ("services", "compile")
    }


def test_sample_files_mirror_operator_files():
    assert set(samples_by_file()) == set(operator_files())


def test_rows_lie_in_the_file_named_after_their_operators():
    """A name that a macro pastes together is in no file's text. Its rows must still keep to one file."""
    canonical, texts, homes = dict(library_operators()[1]), operator_files(), {}
    defined_in = {}
    for file, text in texts.items():
        for name in re.findall(r'\bOp op_\w+ = \{\s*"(\w+)"', text):
            defined_in[name] = file
    for file, samples in samples_by_file().items():
        for name in {canonical[sample.operator] for sample in samples}:
            assert file == homes.setdefault(name, defined_in.get(name, file)), name


def test_no_name_is_listed_twice():
    _, names = library_operators()
    assert [name for name, count in Counter(name for name, _ in names).items() if count > 1] == []


@rows()
def test_values(sample):
    for dtype in sample.dtypes:
        values = sample.draw(dtype)
        arrays = [array(x) for x in values]
        with mode(sample):
            outputs = call(sample, arrays)
        with np.errstate(all="ignore"):
            check_results(sample, dtype, widened(values), arrays, outputs)


def check_results(sample, dtype, values, arrays, outputs):
    dtypes = as_list(sample.output_dtype or dtype)
    assert [np.dtype(y.dtype).name for y in outputs] == (dtypes * len(outputs) if len(dtypes) == 1 else dtypes)
    tolerance = sample.slack * max(TOLERANCE.get(name, TOLERANCE["float64"]) for name in [dtype, *dtypes])
    if sample.check:
        sample.check([y.asnumpy() for y in outputs], values)
    else:
        for got, want in zip(outputs, as_list(sample.reference(*values)), strict=True):
            assert_close(got, want, tolerance)
    updated = sample.updates(*values) if sample.updates else {}
    for position, x in enumerate(arrays):
        assert_close(x, updated.get(position, values[position]), tolerance)


@rows()
def test_out_receives_the_result_even_if_it_is_an_input(sample):
    values = sample.draw(sample.dtypes[0])
    with mode(sample):
        expected = [y.asnumpy() for y in call(sample, [array(x) for x in values])]
        if not expected:
            return
        twins = [i for i, x in enumerate(values) if (x.shape, x.dtype) == (expected[0].shape, expected[0].dtype)]
        for position in [None, *(twins[:1] if sample.updates else twins)]:
            arrays, targets = [array(x) for x in values], [array(np.full_like(y, 3)) for y in expected]
            if position is not None:
                targets[0] = arrays[position]
            call(sample, arrays, out=targets if len(targets) > 1 else targets[0])
            for got, want in zip(targets, expected, strict=True):
                assert_close(got, want)


@rows(lambda sample: sample.inputs and not sample.updates)
def test_outputs_have_storage_of_their_own(sample):
    values = sample.draw(sample.dtypes[0])
    arrays = [array(x) for x in values]
    with mode(sample):
        outputs = call(sample, arrays)
    for i, y in enumerate(outputs):
        array(np.full(y.shape, i + 1, y.dtype)).copyto(y)
    for got, want in zip(arrays, values, strict=True):
        assert_close(got, want)
    for i, y in enumerate(outputs):
        assert_close(y, np.full(y.shape, i + 1, y.dtype))


def weights_like(arrays, seed):
    rng = np.random.RandomState(seed)
    return [np.asarray(rng.uniform(0.5, 1.5, x.shape)).astype(x.dtype) for x in arrays]


def derivative(sample, values, order):
    """Gradients of this order, each lower order contracted with fixed weights.

    Squaring and shifting the outputs makes the incoming gradient depend on the inputs, as it does in a network.
    """
    arrays, variables = marked(sample, values)
    with autograd.record(train_mode=sample.training):
        heads = [y * (y + 1) for y in float_outputs(call(sample, arrays))]
        for k in range(order):
            weights = [array(w) for w in weights_like(heads, k)]
            heads = autograd.grad(heads, variables, weights, create_graph=k < order - 1, retain_graph=True)
    return [y.asnumpy() for y in heads]


@rows(lambda sample: has_gradient(sample) and not has_given(sample))
def test_gradients_match_finite_differences(sample):
    values, rng = sample.draw(), sample.rng()
    for order in range(1, sample.order + 1):
        for position, gradient in zip(sample.differentiable, derivative(sample, values, order), strict=True):
            direction = np.asarray(rng.uniform(-1, 1, values[position].shape))
            if sample.symmetric:
                direction = direction + direction.swapaxes(-1, -2)
            sides = []
            for step in (STEP, -STEP):
                moved = [x + step * direction if i == position else x for i, x in enumerate(values)]
                lower = derivative(sample, moved, order - 1)
                sides.append(sum((y * w).sum() for y, w in zip(lower, weights_like(lower, order - 1), strict=True)))
            terms = gradient * direction
            scale = max(1, np.abs(terms).sum(), 1e-3 * abs(sides[0]))
            assert gradient.shape == direction.shape
            assert terms.sum() == pytest.approx(
                (sides[0] - sides[1]) / (2 * STEP), abs=sample.slack * DIFFERENCE_TOLERANCE * scale
            ), f"order {order}, input {position}"


@rows(has_given)
@pytest.mark.parametrize("create_graph", [False, True])
def test_gradients_have_their_given_values(sample, create_graph):
    values = sample.draw()
    arrays, variables = marked(sample, values)
    with autograd.record(train_mode=sample.training):
        gradients = autograd.grad(float_outputs(call(sample, arrays)), variables, create_graph=create_graph)
    expected = sample.gradients(*values) if callable(sample.gradients) else sample.gradients
    for got, want in zip(gradients, expected, strict=True):
        assert_close(got, want, sample.slack * TOLERANCE["float64"])


def recorded_gradients(sample, values, head_weights):
    """First gradients by the definition: rules and bodies run operator by operator, and no shortcut is taken."""
    arrays, variables = marked(sample, values)
    with autograd.record(train_mode=sample.training):
        heads = float_outputs(call(sample, arrays))
        gradients = autograd.grad(heads, variables, head_weights(heads), create_graph=True)
    return dict(zip(sample.differentiable, (g.asnumpy() for g in gradients), strict=True))


def random_heads(heads):
    return [array(w) for w in weights_like(heads, 0)]


def default_heads(heads):
    return None


@rows(has_gradient)
@pytest.mark.parametrize("head_weights", [random_heads, default_heads])
def test_fast_backward_matches_the_definition(sample, head_weights):
    """Each input alone too, since what is saved and computed depends on which gradients are wanted."""
    alone = [[i] for i in sample.differentiable] if len(sample.differentiable) > 1 else []
    for dtype in {"float64", "float32"} & set(sample.dtypes):
        values = sample.draw(dtype)
        expected = recorded_gradients(sample, values, head_weights)
        for positions in [sample.differentiable, *alone]:
            arrays, variables = marked(sample, values, positions)
            for x in variables:
                array(np.full(x.shape, np.nan, x.dtype)).copyto(x.grad)
            with autograd.record(train_mode=sample.training):
                heads = float_outputs(call(sample, arrays))
            autograd.backward(heads, head_weights(heads))
            for position, x in zip(positions, variables, strict=True):
                assert_close(x.grad, expected[position], 10 * sample.slack * TOLERANCE[dtype])


@rows(lambda sample: has_gradient(sample) and not sample.updates)
def test_gradients_add_up_over_paths_and_passes(sample):
    values = sample.draw()
    expected = recorded_gradients(sample, values, random_heads)
    arrays, variables = marked(sample, values, request="add")
    for _ in range(2):
        with autograd.record(train_mode=sample.training):
            uses = [float_outputs(call(sample, arrays)) for _ in range(3)]
        autograd.backward([y for use in uses for y in use], [w for use in uses for w in random_heads(use)])
    for position, x in zip(sample.differentiable, variables, strict=True):
        assert_close(x.grad, 6 * expected[position], 10 * sample.slack * TOLERANCE["float64"])


@rows(has_gradient)
def test_backward_uses_the_values_that_forward_saw(sample):
    values = sample.draw()
    expected = recorded_gradients(sample, values, random_heads)
    arrays, variables = marked(sample, values)
    with autograd.record(train_mode=sample.training):
        heads = float_outputs(call(sample, arrays))
    for x in arrays + heads:
        array(np.zeros(x.shape, x.dtype)).copyto(x)
    autograd.backward(heads, random_heads(heads))
    for position, x in zip(sample.differentiable, variables, strict=True):
        assert_close(x.grad, expected[position], 10 * sample.slack * TOLERANCE["float64"])
