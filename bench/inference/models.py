"""The architectures. Each function adds a whole model to an empty Network."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

from .network import Network, Pair, Value

CLASSES = 1000


def unit(net: Network, x: Value, *layer: Any, activation: str | None = "relu", **options: Any) -> Value:
    """A convolution, a normalisation and an activation."""
    x = net.batch_norm(net.conv(x, *layer, **options))
    return net.apply(activation, x) if activation else x


def classify(net: Network, x: Value) -> None:
    net.dense(net.reshape(net.apply("global_pool", x), 1, x.width), CLASSES)


def wide_stem(net: Network) -> Value:
    return net.pool("max_pool", unit(net, net.picture(224, 224), 64, 7, 2), 3, 2, pad=1)


def resnet(net: Network, depths: Sequence[int], *, bottleneck: bool) -> None:
    x = wide_stem(net)
    for stage, depth in enumerate(depths):
        for block in range(depth):
            width, stride = 64 << stage, 2 if stage > 0 and block == 0 else 1
            if bottleneck:
                y = unit(net, unit(net, unit(net, x, width, 1, stride), width, 3), 4 * width, 1, activation=None)
            else:
                y = unit(net, unit(net, x, width, 3, stride), width, 3, activation=None)
            if x.width != y.width:
                x = unit(net, x, y.width, 1, stride, activation=None)
            x = net.apply("relu", net.apply("add", y, x))
    classify(net, x)


def mobilenet_v1(net: Network) -> None:
    x = unit(net, net.picture(224, 224), 32, 3, 2)
    for width in (64, 128, 128, 256, 256, *[512] * 6, 1024, 1024):
        stride = 2 if width > x.width >= 64 else 1
        x = unit(net, unit(net, x, x.width, 3, stride, groups=x.width), width, 1)
    classify(net, x)


def mobilenet_v2(net: Network) -> None:
    x = unit(net, net.picture(224, 224), 32, 3, 2, activation="relu6")
    x = unit(net, unit(net, x, 32, 3, groups=32, activation="relu6"), 16, 1, activation=None)
    for width, depth, first_stride in ((24, 2, 2), (32, 3, 2), (64, 4, 2), (96, 3, 1), (160, 3, 2), (320, 1, 1)):
        for block in range(depth):
            y = unit(net, x, 6 * x.width, 1, activation="relu6")
            y = unit(net, y, y.width, 3, 1 if block else first_stride, groups=y.width, activation="relu6")
            y = unit(net, y, width, 1, activation=None)
            x = net.apply("add", y, x) if block else y
    classify(net, unit(net, x, 1280, 1, activation="relu6"))


def squeezenet(net: Network) -> None:
    x = net.apply("relu", net.conv(net.picture(224, 224), 64, 3, 2, same=False))
    for widths in ((16, 16), (32, 32), (48, 48, 64, 64)):
        x = net.pool("max_pool", x, 3, 2, round_up=True)
        for width in widths:
            squeezed = net.apply("relu", net.conv(x, width, 1))
            x = net.join(*(net.apply("relu", net.conv(squeezed, 4 * width, size)) for size in (1, 3)))
    net.apply("global_pool", net.apply("relu", net.conv(x, CLASSES, 1)))


def densenet(net: Network) -> None:
    def activated(x: Value) -> Value:
        return net.apply("relu", net.batch_norm(x))

    x = wide_stem(net)
    for stage, depth in enumerate((6, 12, 24, 16)):
        if stage > 0:
            x = net.pool("mean_pool", net.conv(activated(x), x.width // 2, 1), 2, 2)
        for _ in range(depth):
            x = net.join(x, net.conv(unit(net, activated(x), 128, 1), 32, 3))
    classify(net, activated(x))


def inception(net: Network) -> None:
    def path(x: Value, *layers: tuple[int, int | Pair]) -> Value:
        return functools.reduce(lambda y, layer: unit(net, y, *layer), layers, x)

    def halved(x: Value, filters: int) -> Value:
        return unit(net, x, filters, 3, 2, same=False)

    def smoothed(x: Value, filters: int) -> Value:
        return unit(net, net.pool("mean_pool", x, 3, 1, pad=1), filters, 1)

    def forked(x: Value) -> list[Value]:
        return [unit(net, x, 384, size) for size in ((1, 3), (3, 1))]

    row, column = (1, 7), (7, 1)
    x = net.pool("max_pool", unit(net, unit(net, halved(net.picture(299, 299), 32), 32, 3, same=False), 64, 3), 3, 2)
    x = net.pool("max_pool", unit(net, unit(net, x, 80, 1), 192, 3, same=False), 3, 2)
    for n in (32, 64, 64):
        x = net.join(path(x, (64, 1)), path(x, (48, 1), (64, 5)), path(x, (64, 1), (96, 3), (96, 3)), smoothed(x, n))
    x = net.join(halved(x, 384), halved(path(x, (64, 1), (96, 3)), 96), net.pool("max_pool", x, 3, 2))
    for n in (128, 160, 160, 192):
        short = path(x, (n, 1), (n, row), (192, column))
        long = path(x, (n, 1), (n, column), (n, row), (n, column), (192, row))
        x = net.join(path(x, (192, 1)), short, long, smoothed(x, 192))
    long = path(x, (192, 1), (192, row), (192, column))
    x = net.join(halved(path(x, (192, 1)), 320), halved(long, 192), net.pool("max_pool", x, 3, 2))
    for _ in range(2):
        forks = *forked(path(x, (384, 1))), *forked(path(x, (448, 1), (384, 3)))
        x = net.join(path(x, (320, 1)), *forks, smoothed(x, 192))
    classify(net, x)


def bert(net: Network) -> None:
    tokens, vocabulary, width, heads = 128, 30522, 384, 12

    def by_head(x: Value, *axes: int) -> Value:
        return net.apply("transpose", net.reshape(net.dense(x, width), tokens, heads, width // heads), axes=axes)

    words = net.feed(net.random.integers(vocabulary, size=tokens), 1)
    x = net.apply("lookup", words, net.matrix(vocabulary, width), width=width, shape=(vocabulary, width))
    x = net.layer_norm(net.apply("add", x, net.matrix(tokens, width)))
    for _ in range(6):
        scores = net.apply("product", by_head(x, 1, 0, 2), by_head(x, 1, 2, 0))
        shares = net.apply("softmax", net.apply("scale", scores, factor=(width // heads) ** -0.5), axis=-1)
        mixed = net.apply("transpose", net.apply("product", shares, by_head(x, 1, 0, 2)), axes=(1, 0, 2))
        x = net.layer_norm(net.apply("add", x, net.dense(net.reshape(mixed, tokens, width), width)))
        x = net.layer_norm(net.apply("add", x, net.dense(net.apply("gelu", net.dense(x, 4 * width)), width)))


def stacked_lstm(net: Network) -> None:
    net.lstm(net.lstm(net.feed(net.random.standard_normal((100, 1, 256)), 256), 256), 256)


def face_proposals(net: Network) -> None:
    x = net.pool("max_pool", net.prelu(net.conv(net.picture(240, 320), 10, 3, same=False)), 2, 2, round_up=True)
    for width in (16, 32):
        x = net.prelu(net.conv(x, width, 3, same=False))
    net.join(net.apply("softmax", net.conv(x, 2, 1), axis=1), net.conv(x, 4, 1))


def face_check(net: Network) -> None:
    x = net.picture(24, 24)
    for width in (28, 48):
        x = net.pool("max_pool", net.prelu(net.conv(x, width, 3, same=False)), 3, 2, round_up=True)
    x = net.reshape(net.prelu(net.conv(x, 64, 2, same=False)), 1, 64 * 3 * 3)
    x = net.prelu(net.dense(x, 128), image=False)
    net.join(net.apply("softmax", net.dense(x, 2), axis=1), net.dense(x, 4))


# Each has a label for a reader who has not seen the code.
MODELS: dict[str, tuple[str, Callable[[Network], None]]] = {
    "resnet18": ("Image classifier (ResNet-18)", functools.partial(resnet, depths=(2, 2, 2, 2), bottleneck=False)),
    "resnet50": ("Image classifier (ResNet-50)", functools.partial(resnet, depths=(3, 4, 6, 3), bottleneck=True)),
    "densenet121": ("Image classifier (DenseNet-121)", densenet),
    "inception_v3": ("Image classifier (Inception v3)", inception),
    "mobilenet_v1": ("Phone-sized classifier (MobileNet)", mobilenet_v1),
    "mobilenet_v2": ("Phone-sized classifier (MobileNetV2)", mobilenet_v2),
    "squeezenet": ("Phone-sized classifier (SqueezeNet)", squeezenet),
    "bert": ("Text encoder (BERT)", bert),
    "stacked_lstm": ("Sequence model (LSTM)", stacked_lstm),
    "face_proposals": ("Face finder (MTCNN, stage 1)", face_proposals),
    "face_check": ("Face checker (MTCNN, stage 2)", face_check),
}
