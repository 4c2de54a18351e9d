import numpy as np

from samples.helpers.twins import twins
from samples.sample import Sample

CUBE = [(2, 3, 2)]


def coded(shape, newshape, expected, **params):
    return Sample("_npx_reshape", [shape], lambda x: x.reshape(expected), {"newshape": newshape, **params}, order=1)


SAMPLES = [
    *twins("reshape", "_np_reshape", CUBE, lambda x: x.reshape(4, 3), {"newshape": (4, -1)}),
    Sample("_numpy_reshape", CUBE, lambda x: x.reshape((4, 3), order="F"), {"newshape": (4, 3), "order": "F"}),
    coded((2, 1, 3, 2), (-2, -3, -5), (2, 6)),
    coded((6, 1, 2), (-6, -1, 2, -4), (3, 2, 1, 2)),
    coded((2, 2, 6), (-4, -1, 3, -6), (2, 2, 2, 3), reverse=True),
    *twins("squeeze", "_np_squeeze", [(1, 3, 1)], np.squeeze),
    Sample("_numpy_squeeze", [(1, 1)], lambda x: x[0], {"axis": -1}),
    Sample("_numpy_expand_dims", [(2, 3)], lambda x: x[None, :, :, None], {"axis": (-1, 0)}),
    *twins("transpose", "_np_transpose", CUBE, np.transpose),
    Sample("_numpy_swapaxes", CUBE, lambda x: x.swapaxes(0, 1), {"axis1": 0, "axis2": -2}),
    *twins(
        "moveaxis", "_np_moveaxis", CUBE, lambda x: x.transpose(2, 0, 1), {"source": (-1, 1), "destination": (0, 2)}
    ),
    *twins("flip", "_npi_flip", CUBE, np.flip),
    *twins("rot90", "_npi_rot90", CUBE, np.rot90),
    *(Sample("_numpy_rot90", CUBE, lambda x, k=k: np.rot90(x, k, (2, 1)), {"k": k, "axes": (2, 1)}) for k in [-1, 2]),
    *twins("roll", "_np_roll", CUBE, lambda x: np.roll(x, -14), {"shift": -14}),
    Sample("_numpy_roll", CUBE, lambda x: np.roll(x, (1, 4), (0, 1)), {"shift": (1, 4), "axis": (0, 1)}),
    *twins("broadcast_to", "_npi_broadcast_to", [(3, 1)], lambda x: x * np.ones((2, 3, 2)), {"shape": (2, 3, 2)}),
    Sample("_numpy_tile", [(2, 3)], lambda x: np.tile(x, (2, 1, 2)), {"reps": (2, 1, 2)}),
    Sample("_numpy_repeat", [(2, 3)], lambda x: x.repeat(2), {"repeats": 2}),
]
