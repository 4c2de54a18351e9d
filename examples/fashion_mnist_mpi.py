"""fashion_mnist.py, with each batch shared among processes: mpiexec -n 2 python fashion_mnist_mpi.py FOLDER"""

import argparse
from pathlib import Path

from classifier import accuracy, perceptron
from fashion_mnist import LAYER_SIZES
from idx import load

import mxautograd as mx
from mxautograd import distributed, nd, nn


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where the four IDX files are, gzipped or not")
    parser.add_argument("--steps", type=int, default=2000)
    parser.add_argument("--batch-size", type=int, default=64, help="for each process")
    parser.add_argument("--save", type=Path, metavar="FILE", help="write the trained parameters there")
    arguments = parser.parse_args()
    training, test = load(arguments.folder, "train"), load(arguments.folder, "t10k")

    model, cross_entropy = perceptron(*LAYER_SIZES), nn.CrossEntropyLoss()
    parameters = model.parameters()
    distributed.broadcast_parameters(parameters)
    schedule = mx.optim.Schedule("linear", total_steps=max(arguments.steps, 1))
    optimizer = mx.optim.SGD(parameters, 0.15, momentum=0.9, schedule=schedule)
    for _ in range(arguments.steps):
        # All ranks have the same seed, so they draw the same batch, and each takes its row.
        shares = nd.random.randint(0, len(training.labels), shape=(distributed.size(), arguments.batch_size))
        share = shares[distributed.rank()]
        with mx.autograd.record():
            loss = cross_entropy(model(training.images.take(share)), training.labels.take(share))
        loss.backward()
        distributed.average_gradients(parameters)
        optimizer.step()

    if distributed.rank() == 0:
        print(f"Held-out accuracy: {accuracy(model, test):.1%} on {len(test.labels):,} images")
        if arguments.save:
            nd.save(arguments.save, list(parameters.values()))


if __name__ == "__main__":
    main()
