"""The workloads that run in every mode, Symbols included: chains of operators and classic networks, in float32."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from typing import Literal

import numpy as np

from .parts import Array, Arrays, Ops, Random, Workload, cross_entropy, dense_params, labels, normal, scale_and_shift


def tiny_chain(rng: Random) -> Workload:
    """1,000 elementwise operations on 16 elements"""

    def loss(f: Ops, params: Arrays, data: Arrays) -> Array:
        (x,), (inner, outer) = params, data
        for _ in range(250):
            x = f.tanh(x * inner) * outer + x
        return f.sum(x)

    return Workload([normal(rng, 16)], [normal(rng, 16), normal(rng, 16, scale=0.01)], loss, "gradient")


def perceptron(rng: Random, batch: int, *sizes: int) -> Workload:
    def loss(f: Ops, params: Arrays, data: Arrays) -> Array:
        x = data[0]
        for layer, outputs in enumerate(sizes[1:]):
            x = f.dense(f.relu(x) if layer else x, params[2 * layer], params[2 * layer + 1], outputs)
        return cross_entropy(f, x, data[1], batch)

    return Workload(dense_params(rng, *sizes), [normal(rng, batch, sizes[0]), labels(rng, batch)], loss, "sgd")


def mlp_small(rng: Random) -> Workload:
    """Perceptron 64-64-64-10, batch 32"""
    return perceptron(rng, 32, 64, 64, 64, 10)


def mlp(rng: Random) -> Workload:
    """Perceptron 784-512-512-10, batch 128"""
    return perceptron(rng, 128, 784, 512, 512, 10)


def big_chain(rng: Random) -> Workload:
    """Ten elementwise operations and a sum on 4M elements"""
    size = 1 << 22

    def loss(f: Ops, params: Arrays, data: Arrays) -> Array:
        (x,), (weight,) = params, data
        wave = f.tanh(x * weight + 0.5)
        gated = f.sigmoid(x) * wave
        return f.sum((f.exp(gated * -0.5) + wave) * gated * weight)

    return Workload([normal(rng, size)], [rng.uniform(0.5, 1.5, size).astype(np.float32)], loss, "gradient")


def lenet(rng: Random) -> Workload:
    """LeNet with 20 and 50 filters of 5x5, batch 64"""
    batch = 64

    def loss(f: Ops, p: Arrays, data: Arrays) -> Array:
        x = f.max_pool(f.relu(f.conv(data[0], p[0], p[1], 20, 5, 1, 0)), 2, 2, 0)
        x = f.max_pool(f.relu(f.conv(x, p[2], p[3], 50, 5, 1, 0)), 2, 2, 0)
        x = f.relu(f.dense(f.reshape(x, (batch, 800)), p[4], p[5], 500))
        return cross_entropy(f, f.dense(x, p[6], p[7], 10), data[1], batch)

    params = [normal(rng, 20, 1, 5, 5, scale=0.2), normal(rng, 20, scale=0.1)]
    params += [normal(rng, 50, 20, 5, 5, scale=500**-0.5), normal(rng, 50, scale=0.1)]
    params += dense_params(rng, 800, 500, 10)
    return Workload(params, [normal(rng, batch, 1, 28, 28), labels(rng, batch)], loss, "sgd")


def lstm(rng: Random) -> Workload:
    """32 steps of an LSTM cell made of primitives, width 128, batch 16"""
    width, batch, steps = 128, 16, 32

    def loss(f: Ops, p: Arrays, data: Arrays) -> Array:
        def cell(state: tuple[Array, Array], x: Array) -> tuple[Array, Array]:
            hidden, memory = state
            gates = f.dense(x, p[0], p[1], 4 * width) + f.dense(hidden, p[2], p[3], 4 * width)
            admit, keep, news, emit = f.split(gates, 4)
            memory = f.sigmoid(keep) * memory + f.sigmoid(admit) * f.tanh(news)
            return f.sigmoid(emit) * f.tanh(memory), memory

        last, _ = f.fold(cell, data[2:], (data[0], data[1]))
        return f.sum(last * last)

    params = dense_params(rng, width, 4 * width) + dense_params(rng, width, 4 * width)
    params[1][width : 2 * width] += 2  # an open forget gate, or the first steps' gradients would be subnormal
    return Workload(params, [normal(rng, batch, width) for _ in range(2 + steps)], loss, "gradient")


def pinn(rng: Random) -> Workload:
    """A loss on the second derivative of a 1-32-32-1 network at 256 points"""
    width, points = 32, 256

    def loss(f: Ops, p: Arrays, data: Arrays) -> Array:
        def network(x: Array) -> Array:
            x = f.tanh(f.dense(x, p[0], p[1], width))
            return f.dense(f.tanh(f.dense(x, p[2], p[3], width)), p[4], p[5], 1)

        residual = f.second_derivative(network, data[0]) - data[1]
        return f.sum(residual * residual) * (1 / points)

    x = np.linspace(-1, 1, points, dtype=np.float32)[:, None]
    data = [x, np.sin(np.pi * x).astype(np.float32)]
    return Workload(dense_params(rng, 1, width, width, 1), data, loss, "gradient", differentiates_input=True)


def transformer(rng: Random) -> Workload:
    """A transformer block: width 128, 4 heads, 64 tokens, batch 8"""
    batch, tokens, width, heads = 8, 64, 128, 4
    depth = width // heads

    def loss(f: Ops, p: Arrays, data: Arrays) -> Array:
        def by_head(x: Array) -> Array:
            return f.transpose(f.reshape(x, (batch, tokens, heads, depth)), (0, 2, 1, 3))

        x = data[0]
        queries, keys, values = map(by_head, f.split(f.dense(f.layer_norm(x, p[0], p[1]), p[2], p[3], 3 * width), 3))
        mixed = f.reshape(f.attention(queries, keys, values, 1 / math.sqrt(depth)), (batch, heads, tokens, depth))
        x = x + f.dense(f.reshape(f.transpose(mixed, (0, 2, 1, 3)), (batch * tokens, width)), p[4], p[5], width)
        hidden = f.gelu(f.dense(f.layer_norm(x, p[6], p[7]), p[8], p[9], 4 * width))
        x = x + f.dense(hidden, p[10], p[11], width)
        return f.sum(x * x) * (1 / (batch * tokens * width))

    params = scale_and_shift(width) + dense_params(rng, width, 3 * width) + dense_params(rng, width, width)
    params += scale_and_shift(width) + dense_params(rng, width, 4 * width, width)
    return Workload(params, [normal(rng, batch * tokens, width)], loss, "sgd")


def resnet18(rng: Random, batch: int, step: Literal["inference", "sgd"]) -> Workload:
    classes, widths = 1000, (64, 64, 64, 128, 128, 256, 256, 512, 512)
    layers = [(3, 64, 7, 2)]  # channels, filters, size and stride of each convolution, in order of use
    for channels, filters in itertools.pairwise(widths):
        widens = filters != channels
        layers += [(channels, filters, 3, 2 if widens else 1), (filters, filters, 3, 1)]
        layers += [(channels, filters, 1, 2)] * widens

    def loss(f: Ops, p: Arrays, data: Arrays) -> Array:
        order: Iterator[int] = itertools.count()

        def layer(x: Array) -> Array:
            i = next(order)
            _, filters, size, stride = layers[i]
            x = f.conv(x, p[3 * i], None, filters, size, stride, size // 2)
            return f.batch_norm(x, p[3 * i + 1], p[3 * i + 2], data[2 * i + 3], data[2 * i + 2])

        x = f.max_pool(f.relu(layer(data[0])), 3, 2, 1)
        for channels, filters in itertools.pairwise(widths):
            x = f.relu(layer(f.relu(layer(x))) + (layer(x) if filters != channels else x))
        return cross_entropy(f, f.dense(f.global_pool(x), p[-2], p[-1], classes), data[1], batch)

    params, data = [], [normal(rng, batch, 3, 224, 224), labels(rng, batch, classes)]
    for channels, filters, size, _ in layers:
        params += [normal(rng, filters, channels, size, size, scale=(channels * size**2) ** -0.5)]
        params += scale_and_shift(filters)
        data += scale_and_shift(filters)  # the moving variance and mean
    return Workload(params + dense_params(rng, widths[-1], classes), data, loss, step)


def resnet_infer(rng: Random) -> Workload:
    """ResNet-18 inference on one 224x224 image"""
    return resnet18(rng, 1, "inference")


def resnet_train(rng: Random) -> Workload:
    """ResNet-18 training step, batch 8"""
    return resnet18(rng, 8, "sgd")


ALL = (tiny_chain, mlp_small, mlp, big_chain, lenet, lstm, pinn, transformer, resnet_infer, resnet_train)
