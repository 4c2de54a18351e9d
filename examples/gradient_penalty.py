"""Estimates the Wasserstein distance between two Gaussians with a critic whose slope a gradient penalty bounds."""

from classifier import perceptron
from display import command_line, plot, progress

import mxautograd as mx
from mxautograd import nd, nn

# Equal Gaussians are as far apart as their centres, which is 2.
CENTRES = nd.array([[0.0, 0.0], [1.2, 1.6]])
BATCH, PENALTY, RATE = 256, 50, 0.005


def measure(critic: nn.Module, count: int) -> tuple[nd.NDArray, nd.NDArray]:
    """The gap in the critic's mean score between the two, and its slopes at points in between."""
    first, second = (centre + nd.random.normal(scale=0.3, shape=(count, 2)) for centre in CENTRES)
    between = first + (second - first) * nd.random.uniform(shape=(count, 1))
    (gradients,) = mx.autograd.grad(critic)(between)
    return critic(second).mean() - critic(first).mean(), gradients.norm(axis=1)


def main() -> None:
    arguments = command_line(__doc__, steps=1000)
    critic = perceptron(2, 64, 64, 1)
    schedule = mx.optim.Schedule("linear", total_steps=max(arguments.steps, 1))
    optimizer = mx.optim.Adam(critic.parameters(), RATE, beta1=0.5, schedule=schedule)
    gaps = []
    for _ in progress(arguments.steps):
        with mx.autograd.record():
            gap, slopes = measure(critic, BATCH)
            # A two-sided penalty would trap a critic that starts out sloping the wrong way.
            loss = PENALTY * ((slopes - 1).relu() ** 2).mean() - gap
        loss.backward()
        optimizer.step()
        gaps.append(gap.item())

    gap, slopes = measure(critic, 16 * BATCH)
    print(f"Distance: {gap:.3f}  mean slope: {slopes.mean():.3f}")
    if arguments.plot:
        with plot(arguments.plot) as axes:
            axes.plot(gaps, label="estimate")
            axes.axhline(float((CENTRES[1] - CENTRES[0]).norm()), color="black", label="exact")


if __name__ == "__main__":
    main()
