import numpy as np

from samples.helpers.moving import moves
from samples.sample import Sample

IMAGES = (2, 2, 4, 5)


def patches(x):
    """im2col with kernel (2, 3), stride (2, 1), dilation (1, 2) and padding (1, 1)."""
    padded = np.pad(x, [(0, 0), (0, 0), (1, 1), (1, 1)])
    windows = np.lib.stride_tricks.sliding_window_view(padded, (2, 5), (2, 3))[:, :, ::2, :, :, ::2]
    return windows.transpose(0, 1, 4, 5, 2, 3).reshape(2, 12, 9)


def folded_patches(columns):
    size = np.prod(IMAGES)
    sources = patches(np.arange(1, size + 1).reshape(IMAGES))
    return np.bincount(sources.ravel(), columns.ravel(), size + 1)[1:].reshape(IMAGES)


PATCHES = {"kernel": (2, 3), "stride": (2, 1), "dilate": (1, 2), "pad": (1, 1)}

SAMPLES = [
    moves("im2col", [IMAGES], patches, **PATCHES),
    Sample("col2im", [(2, 12, 9)], folded_patches, {"output_size": (4, 5), **PATCHES}),
]
