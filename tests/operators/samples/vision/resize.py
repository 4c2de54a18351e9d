import numpy as np

from samples.helpers.interpolation import average_weights, linear_weights
from samples.sample import Fixed, Sample

IMAGES = (2, 2, 4, 5)


def resize(height, width, /, *like, **params):
    aligned = params.get("align_corners", True)
    rows, columns = linear_weights(4, height, aligned), linear_weights(5, width, aligned)
    return Sample("_contrib_BilinearResize2D", [IMAGES, *like], lambda x, *_: rows @ x @ columns.T, params)


def adaptive(height, width, **params):
    rows, columns = average_weights(4, height, 0, 4), average_weights(5, width, 0, 5)
    return Sample("_contrib_AdaptiveAvgPooling2D", [IMAGES], lambda x: rows @ x @ columns.T, params)


SAMPLES = [
    resize(7, 3, height=7, width=3),
    resize(1, 1),
    resize(2, 12, scale_height=0.5, scale_width=2.5, align_corners=False),
    resize(8, 9, scale_height=2, scale_width=2, mode="odd_scale"),
    resize(3, 6, Fixed(np.zeros((2, 2, 3, 6))), mode="like"),
    resize(4, 4, mode="to_even_down"),
    resize(4, 6, mode="to_even_up"),
    resize(3, 5, mode="to_odd_down"),
    resize(5, 5, mode="to_odd_up"),
    adaptive(1, 1),
    adaptive(3, 3, output_size=3),
    adaptive(7, 2, output_size=(7, 2)),
]
