"""Solves u'' = -pi^2 sin(pi x), u(-1) = u(1) = 0 with a network that sees only the equation, not sin(pi x)."""

import itertools
import math

import numpy as np
from display import command_line, plot, progress

import mxautograd as mx
from mxautograd import nd
from mxautograd.autograd import grad

WIDTHS = (1, 32, 32, 1)
RATE = 0.01

Layers = list[tuple[nd.NDArray, nd.NDArray]]


def solution(layers: Layers, x: nd.NDArray) -> nd.NDArray:
    """The network, times a factor that meets the boundary conditions."""
    hidden = x
    for depth, (weight, bias) in enumerate(layers):
        hidden = (hidden.tanh() if depth else hidden) @ weight + bias
    return (1 - x * x) * hidden


def residual(layers: Layers, x: nd.NDArray) -> nd.NDArray:
    slope = grad(lambda x: solution(layers, x))
    curvature: nd.NDArray = grad(lambda x: slope(x)[0])(x)[0]
    return ((curvature + math.pi**2 * (math.pi * x).sin()) ** 2).mean()


def main() -> None:
    arguments = command_line(__doc__, steps=3000)
    layers = [(nd.random.normal(scale=m**-0.5, shape=(m, n)), nd.zeros(n)) for m, n in itertools.pairwise(WIDTHS)]
    optimizer = mx.optim.Adam(itertools.chain(*layers))
    loss = mx.jit(residual)
    for step in progress(arguments.steps):
        with mx.autograd.record():
            value = loss(layers, nd.random.uniform(-1, 1, shape=(128, 1)))
        value.backward()
        optimizer.learning_rate = RATE * (1 - step / arguments.steps)
        optimizer.step()

    x = np.linspace(-1, 1, 201)[:, None]
    learned, exact = solution(layers, nd.array(x)).asnumpy(), np.sin(np.pi * x)
    print(f"Largest error: {np.abs(learned - exact).max():.2e}")
    if arguments.plot:
        with plot(arguments.plot) as axes:
            axes.plot(x, exact, label="exact")
            axes.plot(x, learned, "--", label="network")


if __name__ == "__main__":
    main()
