import itertools

import numpy as np

from samples.sample import At, Sample

IMAGES = (2, 2, 4, 5)


def correlation(kernel, reach, stride1, stride2, pad, multiply):
    def reference(a, b):
        a, b = (np.pad(x, [(0, 0), (0, 0), (pad, pad), (pad, pad)]) for x in (a, b))
        moves = [d for d in range(-reach, reach + 1) if d % stride2 == 0]
        rows, columns = (range(reach, size - reach - kernel + 1, stride1) for size in a.shape[2:])
        result = []
        for dy, dx, y, x in itertools.product(moves, moves, rows, columns):
            p, q = a[..., y : y + kernel, x : x + kernel], b[..., y + dy : y + dy + kernel, x + dx : x + dx + kernel]
            result.append((p * q if multiply else np.abs(p - q)).mean((1, 2, 3)))
        return np.transpose(result).reshape(len(a), -1, len(rows), len(columns))

    names = ["kernel_size", "max_displacement", "stride1", "stride2", "pad_size", "is_multiply"]
    params = dict(zip(names, [kernel, reach, stride1, stride2, pad, multiply], strict=True))
    return Sample("Correlation", [IMAGES, IMAGES], reference, params)


SAMPLES = [
    correlation(1, 1, 1, 1, 0, True),
    correlation(3, 3, 2, 2, 4, True),
    correlation(3, 1, 1, 1, 1, False),
    Sample(
        "Correlation",
        [At([[[[2]]]]), At([[[[2]]]])],
        lambda a, b: a - b,
        {"max_displacement": 0, "is_multiply": False},
        gradients=[[[[[1]]]], [[[[-1]]]]],
    ),
]
