import numpy as np

from samples.helpers.moving import BOX, assigned, indices, moves


def by_sequence(function, axis):
    """Applies function(steps, length) to each sequence of a batch whose time axis is `axis`."""

    def reference(x, lengths):
        results = [function(steps, int(n)) for steps, n in zip(np.moveaxis(x, 1 - axis, 0), lengths, strict=True)]
        return np.stack(results, 1 - axis if results[0].ndim == x.ndim - 1 else 0)

    return reference


def sequences(operator, function, **params):
    return [
        moves(
            operator,
            [BOX, indices(lengths)],
            by_sequence(function, axis),
            use_sequence_length=True,
            axis=axis,
            **params,
        )
        for axis, lengths in enumerate([[2, 1, 2], [1, 3]])
    ]


SAMPLES = [
    *sequences("SequenceMask", lambda steps, n: assigned(steps, np.s_[n:], 7), value=7),
    *sequences("SequenceLast", lambda steps, n: steps[n - 1]),
    *sequences("SequenceReverse", lambda steps, n: assigned(steps, np.s_[:n], steps[:n][::-1])),
    moves("SequenceMask", [BOX], lambda x: x),
    moves("SequenceLast", [BOX], lambda x: x[-1]),
    moves("SequenceReverse", [BOX], lambda x: x[::-1]),
]
