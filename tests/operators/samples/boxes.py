"""Bounding boxes. The choices among boxes are worked out from the overlaps noted beside them."""

import numpy as np

from .sample import At, Fixed, Positive, Sample

RNG = np.random.RandomState(0)


def corners(boxes):
    return np.concatenate([boxes[..., :2] - boxes[..., 2:] / 2, boxes[..., :2] + boxes[..., 2:] / 2], -1)


def centres(boxes):
    return np.concatenate([(boxes[..., :2] + boxes[..., 2:]) / 2, boxes[..., 2:] - boxes[..., :2]], -1)


def drawn(*shape):
    return At(corners(RNG.uniform([0, 0, 0.5, 0.5], [2, 1, 1.5, 1.5], (*shape, 4))))


def overlaps(a, b):
    a = a[..., None, :]
    both = np.maximum(np.minimum(a[..., 2:], b[:, 2:]) - np.maximum(a[..., :2], b[:, :2]), 0).prod(-1)
    return both / (centres(a)[..., 2:].prod(-1) + centres(b)[..., 2:].prod(-1) - both)


def offsets(anchors, boxes):
    a, b = centres(np.asarray(anchors)), centres(np.asarray(boxes))
    return np.concatenate([(b[..., :2] - a[..., :2]) / a[..., 2:], np.log(b[..., 2:] / a[..., 2:])], -1)


def encoded(samples, matches, anchors, refs, means, stds):
    mask = np.repeat(samples[..., None] > 0.5, 4, -1)
    return [mask * (offsets(anchors, np.take_along_axis(refs, matches.astype(int)[..., None], 1)) - means) / stds, mask]


def decoded(moves, anchors, bound=np.inf):
    centre = anchors[..., :2] + moves[..., :2] * anchors[..., 2:]
    return corners(np.concatenate([centre, np.exp(np.minimum(moves[..., 2:], bound)) * anchors[..., 2:]], -1))


# Rows of class, score and corners. Row 1 overlaps rows 0 and 2 by 0.6; those two overlap by a third.
ROWS = [
    [0, 0.5, 0, 0, 4, 1],
    [0, 0.75, 1, 0, 5, 1],
    [1, 0.625, 2, 0, 6, 1],
    [1, 0.25, 7, 7, 8, 8],
    [0, -1, 9, 9, 10, 10],
]


def nms(kept, convert=lambda boxes: boxes, **params):
    def reference(rows):
        result = np.full_like(rows, -1)
        for batch, order in enumerate([kept, [4 - k for k in kept]]):
            result[batch, : len(kept)] = np.hstack([rows[batch, order, :2], convert(rows[batch, order, 2:])])
        return result

    return Sample("_contrib_box_nms", [At([ROWS, ROWS[::-1]])], reference, params)


def matching(rows, columns, **params):
    scores = Fixed([[[0.5, 0.625], [0.125, 0.25], [0.375, 0.4375]]])
    return Sample("_contrib_bipartite_matching", [scores], lambda _: [np.array([rows]), np.array([columns])], params)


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
    nms([1, 3]),
    nms([1, 2, 0, 3], overlap_thresh=0.7),
    nms([1], topk=3),
    nms([1], valid_thresh=0.3),
    nms([1, 3], centres, out_format="center"),
    nms([1, 0, 3], corners, in_format="center", overlap_thresh=0.65),  # Read so, the 0.6s are 7/11 and 9/13.
    Sample(
        "_nms_survivors", [Fixed(ROWS)], lambda _: [np.array([1, 2, 3, -1, -1])], {"id_index": 0}, output_dtype="int64"
    ),
    Sample(
        "_nms_survivors",
        [Fixed(ROWS)],
        lambda _: [np.array([2, 3, -1, -1, -1])],
        {"id_index": 0, "background_id": 0, "force_suppress": True},
        output_dtype="int64",
    ),
    matching([1, -1, 0], [2, 0], threshold=0),
    matching([1, -1, -1], [-1, 0], threshold=0.4),
    matching([-1, 0, 1], [1, 2], threshold=1, is_ascend=True),
    matching([1, -1, -1], [-1, 0], threshold=0, topk=1),
    Sample("_contrib_MultiBoxPrior", [Fixed(np.zeros((1, 1, 2, 3)))], priors, {"sizes": (0.5, 0.25), "ratios": (1, 4)}),
    targets([2, 2, 1, 0, 0]),
    targets([2, 0, 1, 0, 0], overlap_threshold=0.8),
    targets([2, -1, 1, -1, 0], overlap_threshold=0.8, negative_mining_ratio=0.5),
    targets([2, 2, 1, 0, 0], negative_mining_ratio=0.1, minimum_negative_samples=2),
    detections([1, 0, 2, 4], [0, -1, 1, 1]),
    detections([1, 0, 2, 4], [0, 0, 1, -1], nms_threshold=0.9, nms_topk=3),
    detections([0, 1, 2, 4], [0, 0, 1, 1], nms_threshold=0),
]
