import math

import numpy as np

from samples.helpers.interpolation import average_weights, hat, touched
from samples.sample import Fixed, Sample

IMAGES = (2, 2, 4, 5)
ROIS = [[1, 0.2, 0.7, 3.3, 2.9], [0, -3.1, 1.2, 9.4, 6.3], [1, 2.1, 2.2, 2.3, 2.4], [0, 20, 20, 30, 30]]


def pool_regions(images, rois, weights, groups):
    """`weights(size, low, high)` gives one axis's bins."""
    pooled = np.stack(
        [weights(4, top, bottom) @ images[int(n)] @ weights(5, left, right).T for n, left, top, right, bottom in rois]
    )
    if not groups:
        return pooled
    i, j = np.indices(pooled.shape[2:])
    cells = pooled.reshape(len(rois), -1, groups, groups, *i.shape)
    return cells[:, :, i * groups // len(i), j * groups // len(j), i, j]


def roi_align(**params):
    def weights(size, low, high):
        length = (high - low) * 0.75 if params.get("aligned") else max((high - low) * 0.75, 1)
        samples = params.get("sample_ratio", math.ceil(length / 2))
        at = low * 0.75 - 0.5 * params.get("aligned", 0) + (np.arange(2 * samples) + 0.5) * length / (2 * samples)
        return (hat(np.clip(at, 0, size - 1), size) * ((at >= -1) & (at <= size))[:, None]).reshape(2, -1, size).mean(1)

    def reference(images, rois):
        return pool_regions(images, rois, weights, 2 * params.get("position_sensitive", 0))

    settings = {"pooled_size": (2, 2), "spatial_scale": 0.75, **params}
    return Sample("_contrib_ROIAlign", [(2, 8, 4, 5), Fixed(ROIS)], reference, settings)


def sensitive_pooling(images, rois):
    def weights(size, low, high):
        return average_weights(size, 3, round(low) / 2, (round(high) + 1 - round(low)) / 2)

    return pool_regions(images, rois, weights, 2)


def region_argmax(images, rois):
    result = np.full((len(rois), images.shape[1], 2, 3), -1)
    for k, channel, i, j in np.ndindex(result.shape):
        n, left, top, right, bottom = np.round(rois[k]).astype(int)
        inside = np.zeros(images.shape, bool)
        inside[n, channel] = np.outer(touched(4, 2, top, bottom - top + 1)[i], touched(5, 3, left, right - left + 1)[j])
        if inside.any():
            result[k, channel, i, j] = np.where(inside, images, -np.inf).argmax()
    return result


def region_max(images, rois):
    return np.append(images, 0)[region_argmax(images, rois)]


POOLING = {"pooled_size": (2, 3), "spatial_scale": 1}

SAMPLES = [
    roi_align(),
    roi_align(sample_ratio=2, aligned=True),
    roi_align(position_sensitive=True),
    Sample(
        "_contrib_ROIAlign",
        [(1, 12, 1, 1), Fixed([[0, 0, 0, 1, 1]])],
        lambda images, _: images.reshape(1, 2, 2, 3),
        {**POOLING, "position_sensitive": True},
    ),
    Sample(
        "_contrib_PSROIPooling",
        [(2, 8, 4, 5), Fixed(ROIS)],
        sensitive_pooling,
        {"spatial_scale": 0.5, "output_dim": 2, "pooled_size": 3, "group_size": 2},
    ),
    Sample("_region_argmax", [IMAGES, Fixed(ROIS)], region_argmax, POOLING, order=0, output_dtype="int64"),
    Sample("ROIPooling", [IMAGES, Fixed(ROIS)], region_max, POOLING),
]
