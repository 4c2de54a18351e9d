"""A multi-layer perceptron and a training loop, for the examples that classify images."""

import itertools
import time
from typing import NamedTuple

import mxautograd as mx
from mxautograd import nd, nn


class Examples(NamedTuple):
    images: nd.NDArray
    labels: nd.NDArray


def perceptron(inputs: int, *widths: int) -> nn.Sequential:
    """Dense layers with ReLU between them."""
    layers: list[nn.Module] = [nn.Flatten(), nn.Dense(inputs, widths[0])]
    for before, width in itertools.pairwise(widths):
        layers += [nn.ReLU(), nn.Dense(before, width)]
    return nn.Sequential(*layers)


def accuracy(model: nn.Module, examples: Examples) -> float:
    return float((model(examples.images).argmax(axis=1) == examples.labels).mean())


def train(model: nn.Module, training: Examples, held_out: Examples, epochs: int, batch_size: int, rate: float) -> None:
    """Adam, at a rate that falls linearly. Prints a line for each epoch."""
    batches, cross_entropy = mx.io.ArrayIter(*training, batch_size=batch_size, shuffle=True), nn.CrossEntropyLoss()
    schedule = mx.optim.Schedule("linear", total_steps=max(epochs, 1) * len(batches))
    optimizer = mx.optim.Adam(model.parameters(), rate, schedule=schedule)
    start = time.perf_counter()
    for epoch in range(epochs):
        mean = 0.0
        for images, labels in batches:
            with mx.autograd.record():
                loss = cross_entropy(model(images), labels)
            loss.backward()
            optimizer.step()
            mean += float(loss) * len(labels) / len(training.labels)
        progress = f"epoch {epoch + 1:2}/{epochs}  loss {mean:.4f}  held out {accuracy(model, held_out):.1%}"
        print(f"{progress}  {time.perf_counter() - start:.2f} s", flush=True)
    print(f"Held-out accuracy: {accuracy(model, held_out):.1%} on {len(held_out.labels):,} images")
