"""Trains a 64-128-10 network on the UCI handwritten digits, holding a fifth of them out."""

import argparse
from pathlib import Path
from typing import Any

import numpy as np
from classifier import Examples, perceptron, train

from mxautograd import nd, nn

DATA = Path(__file__).parent / "data" / "digits.csv.gz"
BRIGHTEST = 16
BATCH_SIZE = 32


class Objective(nn.Module):
    """A model's loss on a batch."""

    def __init__(self, model: nn.Module) -> None:
        self.model, self.loss = model, nn.CrossEntropyLoss()

    def forward(self, images: nd.NDArray, labels: nd.NDArray) -> Any:
        return self.loss(self.model(images), labels)


def save(folder: Path, model: nn.Module, training: Examples) -> None:
    """Writes the loss as a checkpoint, the weights and an epoch of batches, as relay/README.md describes."""
    objective = Objective(model)
    state: dict[str, nd.NDArray] = {}
    for name, weight in objective.parameters().items():
        state |= {f"arg:{name}": weight, f"velocity:{name}": weight.zeros_like()}
    steps = len(training.labels) // BATCH_SIZE
    images, labels = (part[: steps * BATCH_SIZE] for part in training)
    batches = {"images": images.reshape(steps, BATCH_SIZE, -1), "labels": labels.reshape(steps, BATCH_SIZE)}

    folder.mkdir(parents=True, exist_ok=True)
    objective.export(folder / "loss", images=batches["images"][0], labels=batches["labels"][0])
    nd.save(folder / "state-0.params", state)
    nd.save(folder / "batches.params", batches)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--save", type=Path, metavar="FOLDER", help="where to leave the model for the relay")
    folder = parser.parse_args().save

    rows = nd.random.shuffle(nd.array(np.loadtxt(DATA, delimiter=",")))
    split = len(rows) // 5
    held_out, training = (Examples(part[:, :-1] / BRIGHTEST, part[:, -1]) for part in (rows[:split], rows[split:]))
    model = perceptron(64, 128, 10)
    train(model, training, held_out, epochs=15, batch_size=BATCH_SIZE, rate=0.01)
    if folder:
        save(folder, model, training)


if __name__ == "__main__":
    main()
