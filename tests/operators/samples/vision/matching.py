"""The choices among boxes are worked out from the overlaps noted beside them."""

import numpy as np

from samples.helpers.boxes import centres, corners
from samples.sample import At, Fixed, Sample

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


SAMPLES = [
    nms([1, 3]),
    nms([1, 2, 0, 3], overlap_thresh=0.7),
    nms([1], topk=3),
    nms([1], valid_thresh=0.3),
    nms([1, 3], centres, out_format="center"),
    # Read as centres and sizes, the boxes that overlapped by 0.6 overlap by 7/11 and 9/13.
    nms([1, 0, 3], corners, in_format="center", overlap_thresh=0.65),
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
]
