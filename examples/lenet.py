"""Trains a compiled LeNet on Fashion-MNIST, and measures it on the test set."""

from classifier import train
from fashion_mnist import read_command_line

from mxautograd import nn


def main() -> None:
    training, test, epochs = read_command_line(__doc__, epochs=3)
    lenet = nn.Sequential(
        lambda images: images.expand_dims(1),
        *(nn.Conv2d(20, 5), nn.MaxPool2d(2), nn.ReLU()),
        *(nn.Conv2d(50, 5), nn.MaxPool2d(2), nn.ReLU()),
        *(nn.Flatten(), nn.Dense(500), nn.ReLU(), nn.Dense(10)),
    )
    train(lenet.compile(), training, test, epochs, batch_size=64, rate=0.002)


if __name__ == "__main__":
    main()
