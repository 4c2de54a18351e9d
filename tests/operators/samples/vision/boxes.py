import numpy as np

from samples.helpers.boxes import centres, corners, decoded, offsets
from samples.sample import At, Fixed, Positive, Sample

RNG = np.random.RandomState(0)


def drawn(*shape):
    return At(corners(RNG.uniform([0, 0, 0.5, 0.5], [2, 1, 1.5, 1.5], (*shape, 4))))


def overlaps(a, b):
    a = a[..., None, :]
    both = np.maximum(np.minimum(a[..., 2:], b[:, 2:]) - np.maximum(a[..., :2], b[:, :2]), 0).prod(-1)
    return both / (centres(a)[..., 2:].prod(-1) + centres(b)[..., 2:].prod(-1) - both)


def encoded(samples, matches, anchors, refs, means, stds):
    mask = np.repeat(samples[..., None] > 0.5, 4, -1)
    return [mask * (offsets(anchors, np.take_along_axis(refs, matches.astype(int)[..., None], 1)) - means) / stds, mask]


SAMPLES = [
    Sample("_contrib_box_iou", [drawn(2, 3), drawn(4)], overlaps),
    Sample(
        "_contrib_box_iou",
        [Positive(3, 4), Positive(2, 4)],
        lambda a, b: overlaps(corners(a), corners(b)),
        {"format": "center"},
    ),
    Sample(
        "_contrib_box_encode",
        [Fixed([[1, 0, 1], [-1, 1, 1]]), Fixed([[1, 0, 0], [0, 1, 0]]), drawn(2, 3), drawn(2, 2), (4,), Positive(4)],
        encoded,
    ),
    Sample("_contrib_box_decode", [(2, 3, 4), Positive(1, 3, 4)], decoded),
    Sample(
        "_contrib_box_decode",
        [(2, 3, 4), drawn(1, 3)],
        lambda moves, anchors: decoded(moves * [0.5, 1, 1, 2], centres(anchors), 0.5),
        {"std0": 0.5, "std3": 2, "clip": 0.5, "format": "corner"},
    ),
]
