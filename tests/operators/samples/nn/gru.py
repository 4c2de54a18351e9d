import numpy as np
from scipy import optimize

from samples.nn.lstm import cell
from samples.sample import Sample, Uniform


def gru_sweep(from_input, weight, bias, hidden):
    steps = []
    for x in from_input:
        from_state = hidden @ weight.T + bias
        hidden = cell("gru", x.T, from_state.T, hidden.T, None, None)[0].T
        steps.append((hidden, from_state))
    return [np.array(part) for part in zip(*steps, strict=True)]


def gru_sweep_gradient(from_input, weight, from_state, old_hidden, hidden_grad, from_state_grad):
    """By finite differences of one step of one row."""

    def weighted(operands):
        x, h, old = np.split(operands, [from_input.size, 2 * from_input.size])
        return (cell("gru", x, h, old, None, None)[0] * hidden_grad).sum() + (h * from_state_grad).sum()

    slopes = optimize.approx_fprime(np.concatenate([from_input, from_state, old_hidden], None), weighted)
    dx, dh, bypass = np.split(slopes, [from_input.size, 2 * from_input.size])
    return [dx[None, None], dh[None, None], (dh @ weight + bypass)[None]]


SAMPLES = [
    Sample("_gru_sweep", [(3, 2, 6), (6, 2), (6,), (2, 2)], gru_sweep),
    Sample("_gru_sweep", [(2, 3, 210), Uniform((210, 70), -0.1, 0.1), (210,), (3, 70)], gru_sweep, order=1),
    Sample(
        "_gru_sweep_grad",
        [(1, 1, 6), (6, 2), (1, 1, 6), (1, 1, 2), (1, 1, 2), (1, 1, 6)],
        gru_sweep_gradient,
        dtypes=("float32",),
    ),
]
