import numpy as np

from samples.nn.lstm import cell
from samples.sample import Fixed, Sample

STEPS, BATCH, FEATURES, SIZE = 3, 2, 2, 3
GATES = {"rnn_relu": 1, "rnn_tanh": 1, "lstm": 4, "gru": 3}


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


SAMPLES = [
    *(rnn(mode, layers=2, directions=2) for mode in GATES),
    rnn("lstm", state_outputs=False),
    rnn("lstm", layers=2, directions=2, projection=2),
    rnn("lstm", bounds=(-0.2, 0.3)),
    rnn("lstm", directions=2, lengths=[2, 3]),
    rnn("gru", directions=2, lengths=[0, 1]),
]
