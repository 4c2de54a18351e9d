import itertools

import numpy as np
from scipy import optimize, special

from .sample import Fixed, Sample, Uniform

STEPS, BATCH, FEATURES, SIZE = 3, 2, 2, 3
GATES = {"rnn_relu": 1, "rnn_tanh": 1, "lstm": 4, "gru": 3}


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


def rnn(mode, layers=1, directions=1, projection=None, bounds=None, lengths=None, state_outputs=True, size=SIZE):
    """A row whose reference runs each sequence alone."""
    rows, width, runs, states = GATES[mode] * size, projection or size, layers * directions, 1 + (mode == "lstm")
    shapes = [
        shape
        for run in range(runs)
        for shape in [
            (rows, FEATURES if run < directions else directions * width),
            (rows, width),
            (projection or 0, size),
        ]
    ] + [(rows,)] * (2 * runs)
    ends = np.cumsum([np.prod(shape) for shape in shapes])

    def reference(x, parameters, *rest):
        parts = [part.reshape(shape) for part, shape in zip(np.split(parameters, ends[:-1]), shapes, strict=True)]
        hidden, memory = rest[0].copy(), rest[states - 1].copy()
        for layer in range(layers):
            y = np.zeros((STEPS, BATCH, directions, width))
            for direction, n in np.ndindex(directions, BATCH):
                run = layer * directions + direction
                (wx, wh, wp), (bx, bh) = parts[3 * run :][:3], parts[3 * runs + 2 * run :][:2]
                h, c = hidden[run, n], memory[run, n]
                for t in range(lengths[n] if lengths else STEPS)[:: -1 if direction else 1]:
                    h, c = cell(mode, wx @ x[t, n] + bx, wh @ h + bh, h, c, bounds or (-np.inf, np.inf))
                    y[t, n, direction] = h = wp @ h if projection else h
                hidden[run, n], memory[run, n] = h, c
            x = y.reshape(STEPS, BATCH, -1)
        return [x, hidden, memory][: 1 + states * state_outputs]

    inputs = [(STEPS, BATCH, FEATURES), (int(ends[-1]),), *[(runs, BATCH, width), (runs, BATCH, size)][:states]]
    params = {
        "mode": mode,
        "state_size": size,
        "num_layers": layers,
        "bidirectional": directions == 2,
        "projection_size": projection,
        "state_outputs": state_outputs,
        "use_sequence_length": bool(lengths),
    }
    if bounds:
        params |= {"lstm_state_clip_min": bounds[0], "lstm_state_clip_max": bounds[1]}
    return Sample("RNN", inputs + ([Fixed(lengths, "int32")] if lengths else []), reference, params)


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


def alignments(scores, label, blank):
    """The total probability of the paths that spell the label."""
    p = special.softmax(scores, -1)
    paths = [
        path
        for path in itertools.product(range(p.shape[1]), repeat=len(p))
        if [k for k, _ in itertools.groupby(path) if k != blank] == label
    ]
    return sum(p[range(len(p)), path].prod() for path in paths)


def ctc(labels, blank_label="first", frames=None, label_lengths=False):
    blank, padding = (0, 0) if blank_label == "first" else (2, -1)
    padded = [label + [1 if label_lengths else padding] * (3 - len(label)) for label in labels]

    def reference(x, *_):
        chances = [alignments(x[: frames[n] if frames else None, n], label, blank) for n, label in enumerate(labels)]
        return -np.log([chance or 1 for chance in chances])

    inputs = [Uniform((4, len(labels), 3), -2, 2), Fixed(padded)]
    inputs += [Fixed(frames, "int64")] if frames else []
    inputs += [Fixed([len(label) for label in labels])] if label_lengths else []
    params = {"blank_label": blank_label, "use_data_lengths": bool(frames), "use_label_lengths": label_lengths}
    return Sample("CTCLoss", inputs, reference, params)


def two_frame_paths(emissions):
    """The weights of the three ways through blank, label, blank in two frames."""
    first, second = np.exp(emissions[:, 0])
    return first[0] * second[1], first[1] * second[1], first[1] * second[2]


def two_frame_occupancy(emissions, *_):
    late, both, early = two_frame_paths(emissions)
    return np.array([[[late, both + early, 0]], [[0, late + both, early]]]) / (late + both + early)


TWO_FRAMES = [(2, 1, 3), Fixed([[-1e30] * 3]), Fixed([2], "int64"), Fixed([3], "int64")]
WIDE = ("float64", "float32")

SAMPLES = [
    *(rnn(mode, layers=2, directions=2) for mode in GATES),
    rnn("lstm", state_outputs=False),
    rnn("lstm", layers=2, directions=2, projection=2),
    rnn("lstm", bounds=(-0.2, 0.3)),
    rnn("lstm", directions=2, lengths=[2, 3]),
    rnn("gru", directions=2, lengths=[0, 1]),
    Sample("_lstm_sweep", [(3, 2, 8), (8, 2), (2, 2), (2, 2)], lstm_sweep),
    Sample("_lstm_sweep", [(2, 3, 280), Uniform((280, 70), -0.1, 0.1), (3, 70), (3, 70)], lstm_sweep, order=1),
    Sample(
        "_lstm_sweep_grad", [(1, 1, 8), (8, 2), *[(1, 1, 2)] * 3, (1, 1, 8)], lstm_sweep_gradient, dtypes=("float32",)
    ),
    ctc([[1, 2, 1], [2, 2], [], [1, 1, 1]]),
    ctc([[0, 1], [0], [1, 1]], "last", frames=[3, 4, 2]),
    ctc([[2], [1, 2]], label_lengths=True),
    ctc([[1, 0], []], "last", frames=[2, 3], label_lengths=True),
    Sample(
        "_ctc_lattices",
        [(4, 1, 3), Fixed([[2, 1, 0]])],
        lambda *_: [np.array(x) for x in ([[0, 2, 0, 1, 0, 0, 0]], [[0, 0, 0, 1, 0, 0, 0]], [4], [5])],
        output_dtype="int64",
        order=0,
    ),
    Sample("_lattice_loss", TWO_FRAMES, lambda e, *_: -np.log([sum(two_frame_paths(e))]), dtypes=WIDE),
    Sample("_lattice_occupancy", TWO_FRAMES, two_frame_occupancy, dtypes=WIDE),
]
