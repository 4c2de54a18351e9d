"""Partial and backward shape inference through products and convolutions. A size of 0 is unknown."""

import pytest

import mxautograd as mx

WINDOW = {"kernel": (3, 2), "num_filter": 6, "num_group": 2}

# operator, parameters, what is known of the inputs and of the output, then the inputs and the output in full
CASES = [
    ("FullyConnected", {"num_hidden": 4}, [(2, 3, 5), None, None], None, [(2, 3, 5), (4, 15), (4,)], (2, 4)),
    ("FullyConnected", {"num_hidden": 4}, [(0, 0), (0, 7), None], (2, 0), [(2, 7), (4, 7), (4,)], (2, 4)),
    (
        "FullyConnected",
        {"num_hidden": 4, "flatten": False, "no_bias": True},
        [None, (4, 7)],
        (2, 3, 0),
        [(2, 3, 7), (4, 7)],
        (2, 3, 4),
    ),
    ("dot", {}, [(0, 3), (0, 0)], (2, 5), [(2, 3), (3, 5)], (2, 5)),
    ("dot", {"transpose_a": True, "transpose_b": True}, [(0, 2, 0), (5, 3)], (0, 4, 0), [(3, 2, 4), (5, 3)], (2, 4, 5)),
    ("batch_dot", {"transpose_b": True}, [(0, 2, 3), (0, 4, 3)], (6, 0, 0), [(6, 2, 3), (6, 4, 3)], (6, 2, 4)),
    (
        "Convolution",
        WINDOW | {"stride": (2, 1)},
        [(1, 4, 8, 5), None, None],
        None,
        [(1, 4, 8, 5), (6, 2, 3, 2), (6,)],
        (1, 6, 3, 4),
    ),
    (
        "Convolution",
        WINDOW | {"pad": (1, 0), "layout": "NHWC", "no_bias": True},
        [None, (0, 0, 0, 2)],
        (7, 8, 4, 0),
        [(7, 8, 5, 4), (6, 3, 2, 2)],
        (7, 8, 4, 6),
    ),
    ("Deconvolution", WINDOW, [(1, 4, 2, 2), None], None, [(1, 4, 2, 2), (4, 3, 3, 2)], (1, 6, 4, 3)),
    (
        "Deconvolution",
        WINDOW | {"stride": (2, 3), "adj": (1, 2)},
        [None, (4, 0, 0, 0)],
        (5, 0, 8, 7),
        [(5, 4, 3, 2), (4, 3, 3, 2)],
        (5, 6, 8, 7),
    ),
]


def graph(operator, params, inputs, output):
    """The result is added to one more variable, whose shape tells inference what is known of the output."""
    variables = [mx.sym.var(f"x{i}", shape=shape) for i, shape in enumerate([*inputs, output])]
    return mx.sym.elemwise_add(getattr(mx.sym, operator)(*variables[:-1], **params), variables[-1])


@pytest.mark.parametrize(("operator", "params", "inputs", "output", "full_inputs", "full_output"), CASES)
def test_what_is_known_spreads(operator, params, inputs, output, full_inputs, full_output):
    arguments, outputs, _ = graph(operator, params, inputs, output).infer_shape()
    assert (arguments, outputs) == ([*full_inputs, full_output], [full_output])


def test_a_stride_leaves_the_size_of_the_data_open():
    symbol = graph("Convolution", WINDOW | {"stride": (2, 1)}, [(0, 4, 0, 0), None, None], (1, 6, 3, 4))
    assert symbol.infer_shape_partial()[0][:2] == [(1, 4, 0, 5), (6, 2, 3, 2)]


@pytest.mark.parametrize(
    ("operator", "params", "inputs", "message"),
    [
        ("FullyConnected", {"num_hidden": 4}, [(0, 3), (4, 5), None], "weight: expected shape"),
        ("dot", {}, [(0, 3), (4, 0)], "the summed axis"),
        ("batch_dot", {}, [(2, 0, 4, 4), (3, 0, 4, 4)], "a batch axis"),
        ("Convolution", WINDOW, [(0, 4, 0), None, None], "data: expected 4 dimensions"),
        ("Convolution", WINDOW, [(0, 4, 0, 0), (6, 4, 3, 2), None], "weight: expected shape"),
    ],
)
def test_a_conflict_is_found_before_everything_is_known(operator, params, inputs, message):
    with pytest.raises(mx.MXNetError, match=message):
        graph(operator, params, inputs, None).infer_shape_partial()
