import numpy as np

from samples.helpers.interpolation import interpolate
from samples.sample import Sample, Uniform

IMAGES = (2, 2, 4, 5)


def sample_grid(images, grid):
    height, width = images.shape[2:]
    return interpolate(images, (grid[:, 1] + 1) * (height - 1) / 2, (grid[:, 0] + 1) * (width - 1) / 2)


def affine_grid(maps):
    x, y = np.meshgrid(np.linspace(-1, 1, 4), np.linspace(-1, 1, 3))
    return np.einsum("nij,jhw->nihw", maps.reshape(-1, 2, 3), np.stack([x, y, np.ones_like(x)]))


def flow_grid(flow):
    return (flow + np.indices((4, 5))[::-1]) / np.reshape([2, 1.5], (2, 1, 1)) - 1


AFFINE = {"transform_type": "affine", "target_shape": (3, 4)}

SAMPLES = [
    Sample("GridGenerator", [(2, 6)], affine_grid, AFFINE),
    Sample("GridGenerator", [IMAGES], flow_grid, {"transform_type": "warp"}),
    Sample("BilinearSampler", [IMAGES, Uniform((2, 2, 3, 3), -1.8, 1.8)], sample_grid),
    Sample(
        "SpatialTransformer",
        [IMAGES, (2, 6)],
        lambda images, maps: sample_grid(images, affine_grid(maps)),
        {**AFFINE, "sampler_type": "bilinear"},
    ),
]
