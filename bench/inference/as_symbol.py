"""A Network as an mxautograd Symbol, run by a CachedOp."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import mxautograd as mx

from .network import INPUT, NORM_EPSILON, Floats, Network

sym: Any = mx.sym


def conv(*inputs: Any, filters: int, groups: int, **window: Any) -> Any:
    return sym.Convolution(*inputs, num_filter=filters, num_group=groups, **window)


def pooling(kind: str) -> Callable[..., Any]:
    return lambda x, round_up, **window: sym.Pooling(
        x, pool_type=kind, pooling_convention="full" if round_up else "valid", **window
    )


def lstm(x: Any, parameters: Any, size: int) -> Any:
    zeros = sym.zeros((1, 1, size))
    return sym.RNN(x, parameters, zeros, zeros, mode="lstm", state_size=size, num_layers=1)


STEPS: dict[str, Callable[..., Any]] = {
    "add": sym.elemwise_add,
    "batch_norm": lambda *inputs: sym.BatchNorm(*inputs, eps=NORM_EPSILON, fix_gamma=False),
    "conv": conv,
    "dense": lambda *inputs, size: sym.FullyConnected(*inputs, num_hidden=size),
    "gelu": lambda x: sym.LeakyReLU(x, act_type="gelu"),
    "global_pool": lambda x: sym.Pooling(x, pool_type="avg", global_pool=True),
    "join": lambda *parts: sym.concat(*parts, dim=1),
    "layer_norm": lambda *inputs: sym.LayerNorm(*inputs, eps=NORM_EPSILON),
    "lookup": lambda rows, table, shape: sym.Embedding(rows, table, input_dim=shape[0], output_dim=shape[1]),
    "lstm": lstm,
    "max_pool": pooling("max"),
    "mean_pool": pooling("avg"),
    "prelu": lambda x, slopes, **_: sym.LeakyReLU(x, slopes, act_type="prelu"),
    "product": sym.batch_dot,
    "relu": sym.relu,
    "relu6": lambda x: sym.clip(x, 0, 6),
    "reshape": sym.reshape,
    "scale": lambda x, factor: x * factor,
    "softmax": sym.softmax,
    "transpose": sym.transpose,
}


def load(net: Network) -> Callable[[Floats], Any]:
    arrays = {name: mx.nd.array(values) for name, values in net.arrays.items()}
    values = {name: sym.var(name) for name in arrays}
    for kind, inputs, output, options in net.steps:
        values[output] = STEPS[kind](*(values[name] for name in inputs), **options)
    result = values[net.steps[-1].output]
    op: Any = mx.nd.CachedOp(result)
    operands = [arrays[name] for name in result.list_inputs()]

    def predict(sample: Floats) -> Any:
        arrays[INPUT][:] = sample
        return op(*operands).asnumpy()

    return predict
