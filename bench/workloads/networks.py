"""Training steps of present-day networks, in float32."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from .parts import Array, Arrays, Floats, Ops, Random, Workload, dense_params, mean_square, normal, scale_and_shift


def filters(rng: Random, outputs: int, inputs: int, size: int) -> Floats:
    return normal(rng, outputs, inputs, size, size, scale=(inputs * size**2) ** -0.5)


def gpt(rng: Random) -> Workload:
    """A GPT of 4 blocks: width 128, 4 heads, 128 tokens of 512, batch 8"""
    blocks, batch, tokens, width, heads, vocabulary = 4, 8, 128, 128, 4, 512
    depth = width // heads

    def block(f: Ops, x: Array, p: Arrays) -> Array:
        projected = f.dense(f.layer_norm(x, p[0], p[1]), p[2], p[3], 3 * width)
        by_head = f.transpose(f.reshape(projected, (batch, tokens, 3 * heads, depth)), (0, 2, 1, 3))
        queries, keys, values = f.split(by_head, 3)
        mixed = f.transpose(f.causal_attention(queries, keys, values, depth**-0.5), (0, 2, 1, 3))
        x = x + f.dense(f.reshape(mixed, (batch * tokens, width)), p[4], p[5], width)
        return x + f.dense(f.gelu(f.dense(f.layer_norm(x, p[6], p[7]), p[8], p[9], 4 * width)), p[10], p[11], width)

    def loss(f: Ops, p: Arrays, data: Arrays) -> Array:
        x = f.reshape(f.lookup(p[0], data[0]) + p[1], (batch * tokens, width))
        for first in range(6, len(p), 12):
            x = block(f, x, p[first : first + 12])
        return f.class_loss(f.dense(f.layer_norm(x, p[2], p[3]), p[4], p[5], vocabulary), data[1])

    params = [normal(rng, vocabulary, width), normal(rng, tokens, width)]
    params += scale_and_shift(width) + dense_params(rng, width, vocabulary)
    for _ in range(blocks):
        params += scale_and_shift(width) + dense_params(rng, width, 3 * width) + dense_params(rng, width, width)
        params += scale_and_shift(width) + dense_params(rng, width, 4 * width, width)
    text = rng.randint(0, vocabulary, (batch, tokens + 1))
    return Workload(params, [text[:, :-1].copy(), text[:, 1:].flatten()], loss, "adam")


def mobile_blocks(rng: Random) -> Workload:
    """Two of MobileNetV2's blocks: 32 channels widened to 192, on 28x28 pixels, batch 16"""
    batch, narrow, wide, side = 16, 32, 192, 28

    def loss(f: Ops, p: Arrays, data: Arrays) -> Array:
        def normalize(x: Array, layer: int) -> Array:
            return f.batch_norm(x, p[3 * layer + 1], p[3 * layer + 2], data[2 * layer + 3], data[2 * layer + 2])

        def block(x: Array, layer: int, stride: int) -> Array:
            x = f.relu6(normalize(f.conv(x, p[3 * layer], None, wide, 1, 1, 0), layer))
            x = f.relu6(normalize(f.depthwise(x, p[3 * layer + 3], stride), layer + 1))
            return normalize(f.conv(x, p[3 * layer + 6], None, narrow, 1, 1, 0), layer + 2)

        return mean_square(block(data[0] + block(data[0], 0, 1), 3, 2) - data[1])

    params, data = [], [normal(rng, batch, narrow, side, side), normal(rng, batch, narrow, side // 2, side // 2)]
    for outputs, inputs, size in [(wide, narrow, 1), (wide, 1, 3), (narrow, wide, 1)] * 2:
        params += [filters(rng, outputs, inputs, size), *scale_and_shift(outputs)]
        data += scale_and_shift(outputs)  # the moving variance and mean
    return Workload(params, data, loss, "adam")


def unet(rng: Random) -> Workload:
    """A U-Net with 16, 32 and 64 channels, on 64x64 pixels, batch 4"""
    batch, side = 4, 64
    stages = [(3, 16), (16, 32), (32, 64), (64, 32), (48, 16)]  # channels in and out

    def loss(f: Ops, p: Arrays, data: Arrays) -> Array:
        layers: Iterator[tuple[Array, Array]] = zip(p[3::2], p[4::2], strict=True)

        def stage(x: Array) -> Array:
            for _ in range(2):
                weight, bias = next(layers)
                x = f.relu(f.conv(x, weight, bias, len(bias), 3, 1, 1))
            return x

        fine = stage(data[0])
        medium = stage(f.max_pool(fine, 2, 2, 0))
        coarse = stage(f.max_pool(medium, 2, 2, 0))
        x = stage(f.join(f.up_conv(coarse, p[0]), medium))
        x = stage(f.join(f.upsample(x), fine))
        return mean_square(f.conv(x, p[1], p[2], 1, 1, 1, 0) - data[1])

    params = [filters(rng, 64, 32, 2), filters(rng, 1, 16, 1), normal(rng, 1, scale=0.1)]
    for inputs, outputs in stages:
        for channels in (inputs, outputs):
            params += [filters(rng, outputs, channels, 3), normal(rng, outputs, scale=0.1)]
    return Workload(params, [normal(rng, batch, 3, side, side), normal(rng, batch, 1, side, side)], loss, "adam")


def recommender(rng: Random) -> Workload:
    """Embeddings of width 64 for 50,000 users and 20,000 items, and a perceptron; batch 1,024"""
    tables, width, hidden, batch = (50_000, 20_000), 64, 128, 1024

    def loss(f: Ops, p: Arrays, data: Arrays) -> Array:
        users, items = f.lookup(p[0], data[0]), f.lookup(p[1], data[1])
        deep = f.dense(f.relu(f.dense(f.join(users, items), p[2], p[3], hidden)), p[4], p[5], 1)
        return f.softplus(data[2] * (f.reshape(deep, (batch,)) + (users * items).sum(1))).mean()

    params = [normal(rng, rows, width, scale=0.1) for rows in tables] + dense_params(rng, 2 * width, hidden, 1)
    chosen = [rng.randint(0, rows, batch) for rows in tables]
    return Workload(params, [*chosen, np.sign(normal(rng, batch))], loss, "adam")


def recurrent_layer(rng: Random, cell: str, gates: int) -> Workload:
    steps, batch, inputs, width = 50, 32, 128, 256

    def loss(f: Ops, p: Arrays, data: Arrays) -> Array:
        return mean_square(f.recurrent(cell, data[0], p) - data[1])

    input_weight, input_bias = dense_params(rng, inputs, gates * width)
    state_weight, state_bias = dense_params(rng, width, gates * width)
    data = [normal(rng, steps, batch, inputs), normal(rng, steps, batch, width)]
    return Workload([input_weight, state_weight, input_bias, state_bias], data, loss, "gradient")


def lstm_layer(rng: Random) -> Workload:
    """Each library's own LSTM layer: 50 steps, 128 inputs, width 256, batch 32"""
    return recurrent_layer(rng, "lstm", 4)


def gru_layer(rng: Random) -> Workload:
    """The same with a GRU"""
    return recurrent_layer(rng, "gru", 3)


ALL = (gpt, mobile_blocks, unet, recommender, lstm_layer, gru_layer)
