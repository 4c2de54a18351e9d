"""Trains a 784-512-512-10 network on Fashion-MNIST, and measures it on the test set."""

import argparse
from pathlib import Path

from classifier import Examples, perceptron, train
from idx import load

LAYER_SIZES = (784, 512, 512, 10)


def read_command_line(description: str | None, epochs: int) -> tuple[Examples, Examples, int]:
    """The training set, the test set and the number of epochs."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("folder", type=Path, help="where the four IDX files are, gzipped or not")
    parser.add_argument("--epochs", type=int, default=epochs)
    arguments = parser.parse_args()
    try:
        return load(arguments.folder, "train"), load(arguments.folder, "t10k"), arguments.epochs
    except (OSError, ValueError) as error:
        parser.error(str(error))


def main() -> None:
    training, test, epochs = read_command_line(__doc__, epochs=6)
    train(perceptron(*LAYER_SIZES), training, test, epochs, batch_size=128, rate=0.002)


if __name__ == "__main__":
    main()
