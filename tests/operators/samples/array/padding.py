import numpy as np

from samples.helpers.moving import moves

IMAGES = (2, 2, 4, 5)
WIDTHS = [(0, 0), (0, 0), (3, 0), (1, 2)]

SAMPLES = [
    moves("Crop", [IMAGES], lambda x: x[:, :, 1:3, 2:], offset=(1, 2), h_w=(2, 3), num_args=1),
    moves("Crop", [IMAGES, (1, 1, 2, 2)], lambda x, like: x[:, :, 1:3, 1:3], center_crop=True, num_args=2),
    *(
        moves("Pad", [IMAGES], lambda x, mode=mode: np.pad(x, WIDTHS, mode), mode=mode, pad_width=sum(WIDTHS, ()))
        for mode in ("constant", "edge", "reflect")
    ),
    moves(
        "Pad", [(2,)], lambda x: np.pad(x, 1, constant_values=3), mode="constant", pad_width=(1, 1), constant_value=3
    ),
]
