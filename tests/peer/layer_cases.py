"""Layers and losses to compare with PyTorch's. Both sides import this, so it needs only NumPy."""

from typing import NamedTuple

import numpy as np

rng = np.random.default_rng(0)


class Case(NamedTuple):
    layer: str
    args: tuple
    options: dict
    inputs: list
    named_inputs: dict


def flattened(value):
    return [x for item in value for x in flattened(item)] if isinstance(value, tuple) else [value]


def case(layer, *args, inputs, named_inputs=None, **options):
    """An input is an array, or the shape of a random one."""
    arrays = [rng.normal(size=x) * 2 if isinstance(x, tuple) else x for x in inputs]
    return Case(layer, args, options, arrays, named_inputs or {})


def labels(classes, *shape, ignored=None):
    values = rng.integers(classes, size=shape)
    if ignored is not None:
        values.flat[1] = ignored
    return values


def shares(*shape):
    return rng.uniform(0.05, 0.95, shape)


def log_probabilities(*shape):
    scores = rng.normal(size=shape)
    return scores - np.log(np.exp(scores).sum(-1, keepdims=True))


PADDING = np.array([[False] * 4, [False, False, True, True]])
PAIRS = np.triu(np.ones((3, 4), bool), 2)
CTC_TARGETS = np.array([[1, 2, 2], [3, 1, 1], [2, 2, 2]])
PLAIN_ACTIVATIONS = "ReLU ReLU6 LeakyReLU PReLU ELU SELU GELU SiLU Mish Sigmoid Tanh Softplus Hardsigmoid Hardswish"

CASES = [
    case("Dense", 4, 3, inputs=[(2, 5, 4)]),
    case("Linear", 4, 3, bias=False, inputs=[(4,)]),
    case("Embedding", 5, 3, inputs=[labels(5, 2, 4)]),
    case("Embedding", 5, 3, padding_idx=-1, inputs=[labels(5, 2, 4, ignored=4)]),
    case("Dropout", 0, inputs=[(2, 3)]),
    case("Flatten", inputs=[(2, 3, 4)]),
    case("Flatten", 1, 3, inputs=[(2, 3, 2, 2, 2)]),
    case("Identity", inputs=[(2, 3)]),
    *(case(name, inputs=[rng.normal(size=(3, 8)) * 4]) for name in PLAIN_ACTIVATIONS.split()),
    case("LeakyReLU", 0.2, inputs=[(3, 4)]),
    case("PReLU", 3, 0.1, inputs=[(2, 3, 4)]),
    case("ELU", 0.5, inputs=[(3, 4)]),
    case("GELU", "tanh", inputs=[(3, 4)]),
    case("Softplus", 2, inputs=[(3, 4)]),
    case("Softmax", 1, inputs=[(2, 3, 4)]),
    case("LogSoftmax", -1, inputs=[(2, 3, 4)]),
    case("BatchNorm", 3, inputs=[(4, 3, 2, 2)]),
    case("BatchNorm1d", 3, 1e-3, 0.3, affine=False, inputs=[(4, 3)]),
    case("BatchNorm2d", 3, track_running_stats=False, inputs=[(2, 3, 2, 2)]),
    case("BatchNorm3d", 2, inputs=[(2, 2, 2, 2, 2)]),
    case("LayerNorm", 4, inputs=[(2, 3, 4)]),
    case("LayerNorm", (3, 4), bias=False, inputs=[(2, 3, 4)]),
    case("LayerNorm", 4, elementwise_affine=False, inputs=[(2, 4)]),
    case("RMSNorm", (3, 4), inputs=[(2, 3, 4)]),
    case("GroupNorm", 2, 6, inputs=[(2, 6, 3, 2)]),
    case("GroupNorm", 3, 6, affine=False, inputs=[(2, 6)]),
    case("RNN", 3, 4, inputs=[(5, 2, 3)]),
    case("RNN", 3, 4, 2, nonlinearity="relu", bias=False, inputs=[(5, 2, 3), (2, 2, 4)]),
    case("GRU", 3, 4, 2, bidirectional=True, batch_first=True, inputs=[(2, 5, 3), (4, 2, 4)]),
    case("GRU", 3, 4, inputs=[(5, 3)]),
    case("GRU", 3, 4, bidirectional=True, inputs=[(5, 2, 3)], named_inputs={"lengths": np.array([3, 5])}),
    case("LSTM", 3, 4, inputs=[(5, 2, 3)]),
    case("LSTM", 3, 4, 2, bidirectional=True, batch_first=True, inputs=[(2, 5, 3), (4, 2, 4), (4, 2, 4)]),
    case("LSTM", 3, 4, 2, proj_size=2, inputs=[(5, 2, 3)]),
    case("LSTM", 3, 4, inputs=[(5, 2, 3)], named_inputs={"lengths": np.array([5, 2])}),
    case("MultiheadAttention", 6, 2, inputs=[(3, 2, 6), (4, 2, 6), (4, 2, 6)]),
    case("MultiheadAttention", 6, 3, bias=False, inputs=[(3, 6), (4, 6), (4, 6)]),
    *(
        case("MultiheadAttention", 6, 2, batch_first=True, inputs=[(2, 3, 6), (2, 4, 6), (2, 4, 6)], named_inputs=masks)
        for masks in ({"key_padding_mask": PADDING, "attn_mask": PAIRS}, {"attn_mask": rng.normal(size=(4, 3, 4))})
    ),
    case("TransformerEncoderLayer", 6, 2, 8, 0, inputs=[(4, 2, 6)], named_inputs={"src_key_padding_mask": PADDING}),
    case("TransformerEncoderLayer", 6, 2, 8, 0, "gelu", batch_first=True, norm_first=True, inputs=[(2, 4, 6)]),
    case("TransformerEncoderLayer", 6, 2, 8, 0, bias=False, is_causal=True, inputs=[(4, 2, 6)]),
    case("CrossEntropyLoss", inputs=[(4, 3), labels(3, 4, ignored=-100)]),
    case("CrossEntropyLoss", inputs=[(3,), np.array(2)]),
    case("CTCLoss", 3, inputs=[log_probabilities(6, 3, 4), CTC_TARGETS - 1, np.array([6, 4, 5]), np.array([3, 2, 0])]),
]

for axes in (1, 2, 3):
    image = (2, 4, *(7, 6, 5)[:axes])
    uneven = (3, 2, 1)[:axes]
    CASES += [
        case(f"Conv{axes}d", 4, 3, 3, inputs=[image]),
        case(f"Conv{axes}d", 4, 6, uneven, 2, 1, 2, 2, False, inputs=[image]),
        case(f"ConvTranspose{axes}d", 4, 3, 2, inputs=[image]),
        case(f"ConvTranspose{axes}d", 4, 6, uneven, 2, 1, 1, 2, dilation=2, inputs=[image]),
        case(f"AvgPool{axes}d", 3, 2, 1, ceil_mode=True, count_include_pad=False, inputs=[image]),
    ]
    for kind in ("Max", "Avg"):
        CASES += [
            case(f"{kind}Pool{axes}d", 2, inputs=[image]),
            case(f"{kind}Pool{axes}d", 3, 2, 1, ceil_mode=True, inputs=[image]),
            case(f"{kind}Pool{axes}d", 2, 2, 1, ceil_mode=True, inputs=[image]),
            case(f"Adaptive{kind}Pool{axes}d", 1, inputs=[image]),
            case(f"Adaptive{kind}Pool{axes}d", uneven, inputs=[image]),
        ]

for reduction in ("mean", "sum", "none"):
    pair, by_class, binary = [(4, 3), (4, 3)], {"weight": shares(3)}, {"weight": shares(4, 1), "pos_weight": shares(3)}
    sequences = [log_probabilities(6, 3, 4), CTC_TARGETS, np.array([6, 4, 4]), np.array([3, 2, 3])]
    CASES += [
        item._replace(options=item.options | {"reduction": reduction})
        for item in (
            case("CrossEntropyLoss", inputs=[(4, 3), labels(3, 4)]),
            case("CrossEntropyLoss", label_smoothing=0.2, inputs=[(4, 3), shares(4, 3)], named_inputs=by_class),
            case(
                "CrossEntropyLoss",
                ignore_index=1,
                label_smoothing=0.1,
                inputs=[(2, 3, 4), labels(3, 2, 4, ignored=1)],
                named_inputs=by_class,
            ),
            case("NLLLoss", inputs=[(4, 3), labels(3, 4, ignored=-100)], named_inputs=by_class),
            case("BCEWithLogitsLoss", inputs=[(4, 3), shares(4, 3)], named_inputs=binary),
            case("BCELoss", inputs=[shares(4, 3), shares(4, 3)], named_inputs=by_class),
            case("MSELoss", inputs=pair),
            case("L1Loss", inputs=pair),
            case("HuberLoss", delta=1.5, inputs=pair),
            case("SmoothL1Loss", beta=2, inputs=pair),
            case("CTCLoss", zero_infinity=True, inputs=sequences),
        )
    ]
