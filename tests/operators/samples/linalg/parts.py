import numpy as np

from samples.sample import Positive, Sample


def packed_triangles(offset, lower):
    below = offset < 0 or (offset == 0 and lower)
    rows, columns = np.tril_indices(4, offset) if below else np.tril_indices(4, -offset)[::-1]

    def unpack(x):
        result = np.zeros((2, 4, 4))
        result[:, rows, columns] = x
        return result

    params = {"offset": offset, "lower": lower}
    yield Sample("_linalg_extracttrian", [(2, 4, 4)], lambda a: a[:, rows, columns], params)
    yield Sample("_linalg_maketrian", [(2, len(rows))], unpack, params)


def diagonals(offset):
    params = {"offset": offset}
    yield Sample("_linalg_extractdiag", [(2, 4, 4)], lambda a: np.diagonal(a, offset, 1, 2), params)
    yield Sample("_linalg_makediag", [(2, 3)], lambda x: np.stack([np.diag(row, offset) for row in x]), params)


SAMPLES = [
    Sample("_linalg_sumlogdiag", [Positive(2, 3, 3)], lambda a: np.log(np.diagonal(a, 0, 1, 2)).sum(-1)),
    Sample("_linalg_sumlogdiag", [Positive(3, 3)], lambda a: np.log(np.diag(a)).sum()),
    *(sample for offset in (0, 1, -2) for sample in diagonals(offset)),
    *(sample for case in [(0, True), (0, False), (1, True), (-2, False)] for sample in packed_triangles(*case)),
]
