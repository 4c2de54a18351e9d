import numpy as np

from samples.helpers.interpolation import hat, interpolate
from samples.sample import Sample, Uniform

IMAGES = (2, 2, 4, 5)
POINTS = [Uniform((2, 7), -1.5, 4.5), Uniform((2, 7), -1.5, 5.5)]

SAMPLES = [
    Sample("_interpolate", [IMAGES, *POINTS], interpolate),
    Sample(
        "_interpolate_adjoint",
        [(2, 3, 7), *POINTS],
        lambda g, y, x: np.einsum("ncp,nph,npw->nchw", g, hat(y, 4), hat(x, 5)),
        {"size": (4, 5)},
    ),
]
