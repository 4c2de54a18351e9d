import itertools

import numpy as np

from samples.sample import Fixed, Sample, Uniform

STRIDE, SCALES, RATIOS = 4, (1, 2), (0.5, 2)
INFO = [[12, 16, 1], [9, 12, 1.5]]


def candidates(scores, offsets, info, corners):
    """Rows of (left, top, right, bottom, score) for one image."""
    height, width, scale = info
    for row, column, (anchor, (ratio, factor)) in itertools.product(
        *map(range, scores.shape[1:]), enumerate(itertools.product(RATIOS, SCALES))
    ):
        side = round((STRIDE**2 / ratio) ** 0.5)
        size = factor * np.array([side, round(side * ratio)])
        centre = STRIDE * np.array([column, row]) + (STRIDE - 1) / 2
        move = offsets[4 * anchor : 4 * anchor + 4, row, column]
        if not corners:
            centre, size = centre + move[:2] * size, size * np.exp(move[2:])
        box = np.concatenate([centre - (size - 1) / 2, centre + (size - 1) / 2]) + corners * move
        box = np.clip(box, 0, [width - 1, height - 1] * 2)
        small = min(box[2:] - box[:2] + 1) < 2 * scale
        hidden = small or row >= height // STRIDE or column >= width // STRIDE
        yield [*(box + small * scale * np.array([-1, -1, 1, 1])), -1 if hidden else scores[4 + anchor, row, column]]


def overlap(a, b):
    def area(low, high):
        return np.prod(np.maximum(high - low + 1, 0))

    both = area(np.maximum(a[:2], b[:2]), np.minimum(a[2:4], b[2:4]))
    return both / (area(a[:2], a[2:4]) + area(b[:2], b[2:4]) - both)


def proposals(name, before, after, corners):
    def reference(scores, offsets, infos):
        rows = []
        for image, inputs in enumerate(zip(scores, offsets, infos, strict=True)):
            kept = []
            for box in np.array(sorted(candidates(*inputs, corners), key=lambda box: -box[4]))[:before]:
                if all(overlap(box, better) <= 0.4 for better in kept):
                    kept.append(box)
            rows += [[image, *box] for box in itertools.islice(itertools.cycle(kept), after)]
        return np.hsplit(np.array(rows), [5])

    params = {
        "rpn_pre_nms_top_n": before,
        "rpn_post_nms_top_n": after,
        "threshold": 0.4,
        "rpn_min_size": 2,
        "scales": SCALES,
        "ratios": RATIOS,
        "feature_stride": STRIDE,
        "output_score": True,
        "iou_loss": corners,
    }
    return Sample(name, [Uniform((2, 8, 3, 4), 0, 1), (2, 16, 3, 4), Fixed(INFO)], reference, params, order=0)


SAMPLES = [proposals("_contrib_MultiProposal", 48, 40, False), proposals("_contrib_MultiProposal", 10, 3, True)]
