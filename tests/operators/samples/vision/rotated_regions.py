import math

import numpy as np

from samples.helpers.interpolation import hat
from samples.sample import Fixed, Sample

IMAGES, BINS = (2, 2, 4, 5), (2, 3)
ROIS = [[1, 4.2, 3.1, 7.3, 4.9, 30], [0, 8.1, 0.2, 13.4, 9.3, -100], [0, 2.1, 2.2, 0.3, 0.4, 0]]


def weights(rois, samples):
    """With the axes (region, bin row, bin column, image, row, column)."""
    result = np.zeros((len(rois), *BINS, IMAGES[0], *IMAGES[2:]))
    for k, (image, x, y, width, height, degrees) in enumerate(rois):
        sides = np.maximum([height / 2, width / 2], 1)
        counts = [bins * (samples or math.ceil(side / bins)) for side, bins in zip(sides, BINS, strict=True)]
        v, u = (side * ((np.arange(n) + 0.5) / n - 0.5) for side, n in zip(sides, counts, strict=True))
        points = (x + 1j * y) / 2 + (u + 1j * v[:, None]) * np.exp(-1j * np.radians(degrees))
        down, across = (
            hat(np.clip(at, 0, size - 1), size) * ((at >= -1) & (at <= size))[..., None]
            for at, size in zip((points.imag, points.real), IMAGES[2:], strict=True)
        )
        each = down[..., None] * across[..., None, :]
        result[k, :, :, int(image)] = each.reshape(BINS[0], -1, BINS[1], len(u) // BINS[1], *IMAGES[2:]).mean((1, 3))
    return result


PARAMS = {"pooled_size": BINS, "spatial_scale": 0.5}

SAMPLES = [
    *(
        Sample(
            "_contrib_RROIAlign",
            [IMAGES, Fixed(ROIS)],
            lambda images, rois, samples=samples: np.einsum("kijnhw,nchw->kcij", weights(rois, samples), images),
            {**PARAMS, "sampling_ratio": samples or -1},
        )
        for samples in (0, 2)
    ),
    Sample(
        "_rotated_align_adjoint",
        [(len(ROIS), IMAGES[1], *BINS), Fixed(ROIS)],
        lambda pooled, rois: np.einsum("kijnhw,kcij->nchw", weights(rois, 0), pooled),
        {**PARAMS, "source": IMAGES},
    ),
]
