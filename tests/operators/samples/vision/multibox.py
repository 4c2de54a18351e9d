"""The targets and detections are worked out from the overlaps noted beside them."""

import numpy as np

from samples.helpers.boxes import centres, corners, decoded, offsets
from samples.sample import Fixed, Sample


def priors(_):
    shapes = [(0.5 * 2 / 3, 0.5), (0.25 * 2 / 3, 0.25), (2 / 3, 0.25)]
    return corners(np.array([[((x + 0.5) / 3, (y + 0.5) / 2, *s) for y in range(2) for x in range(3) for s in shapes]]))


# Object 0 overlaps anchors 0 and 1 by 7/8 and 5/7. Object 1 overlaps anchor 2 by a half.
ANCHORS = np.array([[[0, 0, 8, 4], [0, 0, 5, 4], [8, 8, 12, 12], [0, 8, 2, 10], [12, 0, 16, 4]]]) / 16
OBJECTS = np.array([[0, 0, 7, 4], [8, 8, 12, 10]]) / 16


def targets(classes, **params):
    labels = np.full((2, 3, 5), -1.0)
    labels[0, :2] = np.hstack([[[1], [0]], OBJECTS])
    scores = np.zeros((2, 3, 5))
    scores[0, 0] = [0, 0, 0, 1, -1]
    classes = np.array([classes, [-1] * 5])
    mask = np.repeat(classes[..., None] > 0, 4, -1)
    moves = mask * offsets(ANCHORS, OBJECTS[[0, 0, 1, 1, 1]]) / [0.1, 0.1, 0.2, 0.2]
    expected = [moves.reshape(2, -1), mask.reshape(2, -1), classes]
    return Sample("_contrib_MultiBoxTarget", [Fixed(x) for x in (ANCHORS, labels, scores)], lambda *_: expected, params)


def detections(order, classes, **params):
    probabilities = np.array([[[2, 1, 4, 8, 5], [5, 7, 0, 0, 1], [1, 0, 4, 0, 2]]]) / 8

    def reference(probabilities, moves, anchors):
        boxes = decoded(moves.reshape(5, 4) * [0.1, 0.1, 0.2, 0.2], centres(anchors[0])).clip(0, 1)
        rows = np.column_stack([classes, probabilities[0, 1:].max(0)[order], boxes[order]])
        return np.vstack([rows, [-1] * 6])[None]

    inputs = [Fixed(probabilities), Fixed(np.linspace(-0.2, 0.8, 20)[None]), Fixed(ANCHORS)]
    return Sample("_contrib_MultiBoxDetection", inputs, reference, params)


SAMPLES = [
    Sample("_contrib_MultiBoxPrior", [Fixed(np.zeros((1, 1, 2, 3)))], priors, {"sizes": (0.5, 0.25), "ratios": (1, 4)}),
    targets([2, 2, 1, 0, 0]),
    targets([2, 0, 1, 0, 0], overlap_threshold=0.8),
    targets([2, -1, 1, -1, 0], overlap_threshold=0.8, negative_mining_ratio=0.5),
    targets([2, 2, 1, 0, 0], negative_mining_ratio=0.1, minimum_negative_samples=2),
    detections([1, 0, 2, 4], [0, -1, 1, 1]),
    detections([1, 0, 2, 4], [0, 0, 1, -1], nms_threshold=0.9, nms_topk=3),
    detections([0, 1, 2, 4], [0, 0, 1, 1], nms_threshold=0),
]
