import numpy as np
from scipy import optimize, special

from samples.sample import Sample, Uniform


def cell(mode, from_input, from_state, hidden, memory, bounds):
    if mode == "gru":
        x, h = np.split(from_input, 3), np.split(from_state, 3)
        reset, update = special.expit(x[0] + h[0]), special.expit(x[1] + h[1])
        return (1 - update) * np.tanh(x[2] + reset * h[2]) + update * hidden, memory
    total = from_input + from_state
    if mode != "lstm":
        return np.tanh(total) if mode == "rnn_tanh" else np.maximum(total, 0), memory
    admit, forget, candidate, emit = np.split(total, 4)
    memory = np.clip(special.expit(forget) * memory + special.expit(admit) * np.tanh(candidate), *bounds)
    return special.expit(emit) * np.tanh(memory), memory


def lstm_sweep(from_input, weight, hidden, memory):
    steps = []
    for x in from_input:
        gates = x + hidden @ weight.T
        hidden, memory = (state.T for state in cell("lstm", gates.T, 0, None, memory.T, (-np.inf, np.inf)))
        steps.append((hidden, memory, gates))
    return [np.array(part) for part in zip(*steps, strict=True)]


def lstm_sweep_gradient(gates, weight, old_cells, *incoming):
    """By finite differences of one step, whose inputs are the gates and the old cell state."""

    def weighted(z, memory):
        hidden, memory = cell("lstm", z[0, 0], 0, None, memory[0, 0], (-np.inf, np.inf))
        return sum((y * g).sum() for y, g in zip([hidden, memory, z], incoming, strict=True))

    dz = optimize.approx_fprime(gates.ravel(), lambda z: weighted(z.reshape(gates.shape), old_cells))
    dc = optimize.approx_fprime(old_cells.ravel(), lambda memory: weighted(gates, memory.reshape(old_cells.shape)))
    return [dz[None, None], dz[None] @ weight, dc[None]]


SAMPLES = [
    Sample("_lstm_sweep", [(3, 2, 8), (8, 2), (2, 2), (2, 2)], lstm_sweep),
    Sample("_lstm_sweep", [(2, 3, 280), Uniform((280, 70), -0.1, 0.1), (3, 70), (3, 70)], lstm_sweep, order=1),
    Sample(
        "_lstm_sweep_grad", [(1, 1, 8), (8, 2), *[(1, 1, 2)] * 3, (1, 1, 8)], lstm_sweep_gradient, dtypes=("float32",)
    ),
]
