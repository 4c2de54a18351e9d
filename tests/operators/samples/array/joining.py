import numpy as np

from samples.helpers.moving import BOX, moves

SAMPLES = [
    moves("Concat", [BOX, (2, 1, 4), BOX], lambda *parts: np.concatenate(parts, 1)),
    moves("Concat", [(2, 1 + i % 2) for i in range(9)], lambda *parts: np.concatenate(parts, 1), dim=-1),
    moves("_rnn_param_concat", [(3,), (2,)], lambda *parts: np.concatenate(parts), dim=0),
    moves("stack", [(2, 3), (2, 3)], lambda *parts: np.stack(parts)),
    moves("stack", [(2,)] * 9, lambda *parts: np.stack(parts, -1), axis=-1),
    moves("SliceChannel", [BOX], lambda x: np.split(x, 2, -1), num_outputs=2, axis=-1),
    moves("SliceChannel", [BOX], lambda x: list(x.swapaxes(0, 1)), num_outputs=3, squeeze_axis=True),
    moves("_split_v2", [BOX], lambda x: np.split(x, [1, 3], 2), indices=(0, 1, 3), axis=2),
    moves("_split_v2", [BOX], lambda x: np.split(x, 2), indices=(), sections=2, axis=0),
]
