import numpy as np

from samples.helpers.moving import BOX, assigned, moves

RANGES = {"begin": (None, -1, 1), "end": (None, None, 9), "step": (1, -2, None)}

SAMPLES = [
    moves("slice", [BOX], lambda x: x[:, ::-2, 1:], **RANGES),
    moves("slice", [BOX], lambda x: x[1:], begin=(1,), end=(2,)),
    moves("slice_axis", [BOX], lambda x: x[:, -2:], axis=-2, begin=-2, end=None),
    moves("slice_like", [BOX, (1, 3, 2)], lambda x, like: x[:1, :, :2]),
    moves("slice_like", [BOX, (9, 2)], lambda x, like: x[:, :2], axes=(-2,)),
    moves("_slice_assign", [BOX, (2, 2, 3)], lambda x, y: assigned(x, np.s_[:, ::-2, 1:], y), **RANGES),
    moves("_slice_assign", [(5,), (5,)], lambda x, y: y[::-1], begin=(None,), end=(None,), step=(-1,)),
    moves("_slice_assign_scalar", [BOX], lambda x: assigned(x, np.s_[:, ::-2, 1:], 7), scalar=7, **RANGES),
]
