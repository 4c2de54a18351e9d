"""OpenCV's borders."""

import numpy as np

from samples.sample import FLOATS, Sample

TYPES = (*FLOATS, "uint8")
MARGINS, WIDTHS = {"top": 1, "bot": 5, "left": 4, "right": 0}, ((1, 5), (4, 0), (0, 0))


def filled(x, values):
    return np.stack([np.pad(x[..., k], WIDTHS[:2], constant_values=value) for k, value in enumerate(values)], axis=-1)


SAMPLES = [
    *(
        Sample(
            "_cvcopyMakeBorder",
            [(2, 3, 2)],
            lambda x, m=mode: np.pad(x, WIDTHS, m),
            MARGINS | {"type": code},
            dtypes=TYPES,
        )
        for code, mode in enumerate(["constant", "edge", "symmetric", "wrap", "reflect"])
    ),
    Sample(
        "_cvcopyMakeBorder", [(1, 2, 3)], lambda x: filled(x, (1, 2, 3)), MARGINS | {"values": (1, 2, 3)}, dtypes=TYPES
    ),
    Sample("_cvcopyMakeBorder", [(1, 1, 4)], lambda x: filled(x, (7, 7, 7, 0)), MARGINS | {"value": 7}),
]
