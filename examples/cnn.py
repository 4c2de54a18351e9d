"""Trains a small convolutional network on Fashion-MNIST, to over 90% on the test set."""

import argparse
from pathlib import Path

from idx import load
from tqdm import tqdm

import mxautograd as mx
from mxautograd import nn

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("folder", type=Path, help="where the four IDX files are, gzipped or not")
parser.add_argument("--epochs", type=int, default=2)
parser.add_argument("--load", type=Path, metavar="FILE", help="train on from a saved model")
parser.add_argument("--save", type=Path, metavar="FILE", help="a .params or .safetensors file")
arguments = parser.parse_args()
training, test = load(arguments.folder, "train"), load(arguments.folder, "t10k")

model = nn.Sequential(
    *(nn.Conv2d(16, 3), nn.MaxPool2d(2), nn.BatchNorm(), nn.ReLU()),
    *(nn.Conv2d(32, 3), nn.MaxPool2d(2, ceil_mode=True), nn.BatchNorm(), nn.ReLU()),
    *(nn.Flatten(), nn.Dense(128), nn.ReLU(), nn.Dense(10)),
).compile()
if arguments.load:
    model.load(arguments.load)
batches = mx.io.ArrayIter(training.images.expand_dims(1), training.labels, batch_size=64, shuffle=True)
schedule = mx.optim.Schedule("linear", total_steps=arguments.epochs * len(batches))
optimizer, cross_entropy = mx.optim.Adam(model.parameters(), 0.003, schedule=schedule), nn.CrossEntropyLoss()

for epoch in range(arguments.epochs):
    for images, labels in tqdm(batches, desc=f"epoch {epoch + 1}"):
        with mx.autograd.record():
            loss = cross_entropy(model(images), labels)
        loss.backward()
        optimizer.step()

held_out = mx.io.ArrayIter(test.images.expand_dims(1), test.labels, batch_size=250)
correct = sum((model(images).argmax(axis=1) == labels).sum().item() for images, labels in held_out)
print(f"Held-out accuracy: {correct / len(test.labels):.1%} on {len(test.labels):,} images")
if arguments.save:
    model.save(arguments.save)
