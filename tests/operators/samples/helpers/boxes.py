"""The geometry of boxes, in NumPy."""

import numpy as np


def corners(boxes):
    return np.concatenate([boxes[..., :2] - boxes[..., 2:] / 2, boxes[..., :2] + boxes[..., 2:] / 2], -1)


def centres(boxes):
    return np.concatenate([(boxes[..., :2] + boxes[..., 2:]) / 2, boxes[..., 2:] - boxes[..., :2]], -1)


def offsets(anchors, boxes):
    a, b = centres(np.asarray(anchors)), centres(np.asarray(boxes))
    return np.concatenate([(b[..., :2] - a[..., :2]) / a[..., 2:], np.log(b[..., 2:] / a[..., 2:])], -1)


def decoded(moves, anchors, bound=np.inf):
    centre = anchors[..., :2] + moves[..., :2] * anchors[..., 2:]
    return corners(np.concatenate([centre, np.exp(np.minimum(moves[..., 2:], bound)) * anchors[..., 2:]], -1))
