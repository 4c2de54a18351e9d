import itertools

import numpy as np
from scipy import special

from samples.sample import Fixed, Sample, Uniform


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


SAMPLES = [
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
]
