import numpy as np

from samples.helpers.interpolation import hat
from samples.sample import Fixed, Sample

IMAGES = (2, 16, 4, 5)
ROIS = [[1, 0.2, 0.7, 7.3, 5.9], [0, -3.1, 1.2, 12.4, 9.3], [0, 40, 40, 50, 50]]
PARAMS = {"spatial_scale": 0.5, "output_dim": 4, "group_size": 2, "pooled_size": 3, "sample_per_part": 2}


def pooled(images, rois, trans=None):
    result = np.zeros((len(rois), 4, 3, 3))
    for k, channel, i, j in np.ndindex(len(rois), 4, 3, 3):
        image, left, top, right, bottom = np.round(rois[k])
        moves = [0, 0] if trans is None else 0.2 * trans[k].reshape(2, 2, 2, 2)[channel // 2, :, i * 2 // 3, j * 2 // 3]

        def weights(size, low, high, index, move):
            at = low / 2 - 0.5 + (high + 1 - low) / 2 * ((index + np.array([0, 0.5])) / 3 + move)
            at = at[(at >= -0.5) & (at <= size - 0.5)]
            return hat(np.clip(at, 0, size - 1), size).sum(0) / max(len(at), 1)

        plane = images[int(image)].reshape(4, 2, 2, 4, 5)[channel, i * 2 // 3, j * 2 // 3]
        result[k, channel, i, j] = weights(4, top, bottom, i, moves[1]) @ plane @ weights(5, left, right, j, moves[0])
    return result


SAMPLES = [
    Sample("_contrib_DeformablePSROIPooling", [IMAGES, Fixed(ROIS)], pooled, {**PARAMS, "no_trans": True}),
    Sample(
        "_contrib_DeformablePSROIPooling",
        [IMAGES, Fixed(ROIS), (len(ROIS), 4, 2, 2)],
        pooled,
        {**PARAMS, "part_size": 2, "trans_std": 0.2},
    ),
]
