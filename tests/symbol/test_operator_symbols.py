"""Every operator as a Symbol: inference and JSON agree with what the eager call does, for each row of the table."""

import json

import pytest

import mxautograd as mx
from sample_calls import array, call, marked
from sample_symbols import SAMPLES, as_symbol

# Inference chooses the usual shape for these, which a row need not have.
INPUTS_OF_SEVERAL_SHAPES = {("LeakyReLU", "x1"), ("SoftmaxOutput", "x1")}
rows = pytest.mark.parametrize("sample", SAMPLES.values(), ids=SAMPLES.keys())


@rows
def test_inference_matches_the_eager_call(sample):
    symbol = as_symbol(sample)
    for dtype in sample.dtypes:
        inputs = {f"x{i}": array(values) for i, values in enumerate(sample.draw(dtype))}
        with mx.autograd.train_mode() if sample.training else mx.autograd.predict_mode():
            outputs = call(sample, inputs.values())
        assert symbol.list_inputs() == list(inputs)
        assert symbol.infer_type(**{name: x.dtype for name, x in inputs.items()})[1] == [y.dtype for y in outputs]
    shapes = {name: x.shape for name, x in inputs.items()}
    if not sample.needs_values and all(
        shape and 0 not in shape for shape in [*shapes.values(), *(y.shape for y in outputs)]
    ):
        assert symbol.infer_shape_partial(**shapes)[1] in ([y.shape for y in outputs], open_shapes(sample, outputs))


def open_shapes(sample, outputs):
    """Without inputs or a `shape`, an operator waits for inference to give it one."""
    return [()] * len(outputs) if not sample.inputs and not sample.params.get("shape") else None


def partly_known(shapes):
    """The name of an input, and the shapes with its shape, or one size of it, left out."""
    for name, shape in shapes.items():
        yield name, {**shapes, name: None}
        for axis in range(len(shape)):
            yield name, {**shapes, name: (*shape[:axis], 0, *shape[axis + 1 :])}


@rows
def test_partial_inference_never_contradicts_the_truth(sample):
    shapes = {f"x{i}": values.shape for i, values in enumerate(sample.draw())}
    if not all(shape and 0 not in shape for shape in shapes.values()):
        return
    symbol = as_symbol(sample)
    truth = symbol.infer_shape_partial(**shapes)[1]
    for open_input, given in partly_known(shapes):
        arguments, outputs, states = symbol.infer_shape_partial(**given)
        names = symbol.list_arguments() + symbol.list_auxiliary_states()
        inputs = [(found, shapes[name]) for name, found in zip(names, arguments + states, strict=True)]
        if (sample.operator, open_input) in INPUTS_OF_SEVERAL_SHAPES:
            inputs.pop()
        for found, expected in [*inputs, *zip(outputs, truth, strict=True)]:
            assert found == () or all(size in (0, known) for size, known in zip(found, expected, strict=True)), given


@rows
def test_a_recorded_gradient_becomes_a_symbol_that_survives_json(sample):
    if not (sample.differentiable and sample.order and "float64" in sample.dtypes):
        return
    arrays, variables = marked(sample, sample.draw())
    with mx.autograd.record(train_mode=sample.training):
        head = call(sample, arrays)[0] * 2
        gradients = mx.autograd.grad(head * head, variables[:1], create_graph=True)
        text = mx.autograd.get_symbol(gradients[0] + variables[0]).tojson(remove_amp_cast=False)
    assert mx.sym.load_json(text).tojson(remove_amp_cast=False) == text
    assert "_tie" not in [node["op"] for node in json.loads(text)["nodes"]]


def test_numpys_operators_infer_the_sizes_that_gluon_defers():
    ops, x, w = mx.sym._internal, mx.sym.var("x"), mx.sym.var("w")
    product = ops._np_dot(x, ops._np_transpose(w))
    assert product.infer_shape(x=(2, 3), w=(5, 0))[:2] == ([(2, 3), (5, 3)], [(2, 5)])
    joined = ops._npi_concatenate(ops._np_reshape(w, newshape=-1), x)
    assert mx.sym.elemwise_add(joined, mx.sym.var("all")).infer_shape(w=(5, 0), x=(2,), all=(22,))[0][0] == (5, 4)
