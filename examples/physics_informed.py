"""Solves u'' = -pi^2 sin(pi x), u(-1) = u(1) = 0 with a network that sees only the equation, not sin(pi x)."""

import math

import numpy as np
from display import command_line, plot, progress

import mxautograd as mx
from mxautograd import nd, nn
from mxautograd.autograd import grad

WIDTH = 32
RATE = 0.01


def solution(network: nn.Module, x: nd.NDArray) -> nd.NDArray:
    """The network, times a factor that meets the boundary conditions."""
    values: nd.NDArray = (1 - x * x) * network(x)
    return values


def residual(network: nn.Module, x: nd.NDArray) -> nd.NDArray:
    slope = grad(lambda x: solution(network, x))
    curvature: nd.NDArray = grad(lambda x: slope(x)[0])(x)[0]
    return ((curvature + math.pi**2 * (math.pi * x).sin()) ** 2).mean()


def main() -> None:
    arguments = command_line(__doc__, steps=3000)
    network = nn.Sequential(nn.Dense(WIDTH), nn.Tanh(), nn.Dense(WIDTH), nn.Tanh(), nn.Dense(1))
    schedule = mx.optim.Schedule("linear", total_steps=max(arguments.steps, 1))
    optimizer = mx.optim.Adam(network.parameters(), RATE, schedule=schedule)
    loss = mx.jit(residual)
    for _ in progress(arguments.steps):
        with mx.autograd.record():
            value = loss(network, nd.random.uniform(-1, 1, shape=(128, 1)))
        value.backward()
        optimizer.step()

    x = np.linspace(-1, 1, 201)[:, None]
    learned, exact = solution(network, nd.array(x)).asnumpy(), np.sin(np.pi * x)
    print(f"Largest error: {np.abs(learned - exact).max():.2e}")
    if arguments.plot:
        with plot(arguments.plot) as axes:
            axes.plot(x, exact, label="exact")
            axes.plot(x, learned, "--", label="network")


if __name__ == "__main__":
    main()
