import numpy as np

from samples.helpers.moving import BOX, assigned, indices, moves, summed
from samples.sample import NUMBERS, Sample

LINES = {"table_shape": BOX, "values_shape": (2, 2, 4), "outer": 2, "length": 3, "picks": 2, "lanes": 2, "run": 2}
LINE_INDICES = np.array([[[0, 2], [0, 1]], [[1, 1], [2, 1]]])
LINE_ELEMENTS = (np.arange(2)[:, None, None], LINE_INDICES.repeat(2, 2), np.arange(4))
ALONG_LINES = indices(LINE_INDICES, "int64")

SAMPLES = [
    moves("_gather", [BOX, ALONG_LINES], lambda x, i: x[LINE_ELEMENTS], **LINES),
    Sample("_scatter_add", [(2, 2, 4), ALONG_LINES], lambda x, i: summed(BOX, LINE_ELEMENTS, x), LINES, dtypes=NUMBERS),
    moves(
        "_scatter_set", [(2, 2, 4), ALONG_LINES, BOX], lambda x, i, table: assigned(table, LINE_ELEMENTS, x), **LINES
    ),
]
