import numpy as np

from samples.sample import Sample


def repeated(x, scale):
    return x.repeat(scale, 2).repeat(scale, 3)


def deconvolved(x, weight, scale):
    size, (height, width) = weight.shape[-1], x.shape[2:]
    y = np.zeros((*x.shape[:2], (height - 1) * scale + size, (width - 1) * scale + size))
    for i, j in np.ndindex(height, width):
        y[..., i * scale : i * scale + size, j * scale : j * scale + size] += x[..., i, j, None, None] * weight[:, 0]
    return y[..., scale // 2 :, scale // 2 :][..., : height * scale, : width * scale]


def bilinear(scale, size):
    params = {"scale": scale, "sample_type": "bilinear", "num_filter": 2}
    return Sample("UpSampling", [(2, 2, 3, 2), (2, 1, size, size)], lambda x, w: deconvolved(x, w, scale), params)


NEAREST = {"scale": 2, "sample_type": "nearest"}

SAMPLES = [
    Sample("UpSampling", [(2, 2, 3, 4)], lambda x: repeated(x, 2), NEAREST),
    Sample(
        "UpSampling", [(2, 2, 2, 4), (2, 1, 1, 2)], lambda x, y: np.hstack([repeated(x, 2), repeated(y, 4)]), NEAREST
    ),
    Sample(
        "UpSampling",
        [(2, 1, 2, 4), (2, 1, 1, 2)],
        lambda x, y: repeated(x, 2) + repeated(y, 4),
        NEAREST | {"multi_input_mode": "sum"},
    ),
    bilinear(2, 4),
    bilinear(3, 5),
]
