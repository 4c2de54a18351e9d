import numpy as np

from samples.helpers.interpolation import interpolate
from samples.sample import Sample

IMAGES = (2, 2, 4, 5)


def deformed(images, offsets, mask, weight, bias=0):
    """The convolution that DEFORMABLE describes. Without a mask, a tap outside the image counts as 0."""
    i, j, row, column = np.indices((2, 2, 3, 3))
    offsets = offsets.reshape(4, 2, 2, 2, 3, 3)
    y, x = offsets[:, :, :, 0] + 2 * row + i - 1, offsets[:, :, :, 1] + column + 2 * j
    if mask is None:
        mask, y, x = (y >= 0) & (y < 4) & (x >= 0) & (x < 5), np.minimum(y, 3), np.minimum(x, 4)
    taps = interpolate(images.reshape(4, 1, 4, 5), y, x).reshape(2, 2, 2, 2, 3, 3) * mask.reshape(2, 2, 2, 2, 3, 3)
    return np.einsum("ncijhw,fcij->nfhw", taps, weight) + np.reshape(bias, (-1, 1, 1))


DEFORMABLE = {"kernel": (2, 2), "stride": (2, 1), "dilate": (1, 2), "pad": (1, 0), "num_filter": 4}
DEFORMABLE["num_deformable_group"] = 2

SAMPLES = [
    Sample(
        "_contrib_DeformableConvolution",
        [IMAGES, (2, 16, 3, 3), (4, 2, 2, 2), (4,)],
        lambda images, offsets, *parameters: deformed(images, offsets, None, *parameters),
        DEFORMABLE,
    ),
    Sample(
        "_contrib_ModulatedDeformableConvolution",
        [IMAGES, (2, 16, 3, 3), (2, 8, 3, 3), (4, 2, 2, 2)],
        deformed,
        {**DEFORMABLE, "no_bias": True},
    ),
]
