"""Flipping, cropping and resizing images whose channels come last."""

import numpy as np

from samples.helpers.interpolation import filter_weights, linear_weights
from samples.sample import FLOATS, Fixed, Sample

TYPES = (*FLOATS, "uint8")


def flips(name, axis):
    def is_flipped_or_kept(outputs, inputs):
        assert any(np.array_equal(outputs[0], x) for x in (inputs[0], np.flip(inputs[0], axis)))

    yield Sample(f"_image_flip_{name}", [(2, 4, 3)], lambda x: np.flip(x, axis), dtypes=TYPES)
    yield Sample(f"_image_random_flip_{name}", [(2, 4, 3)], None, check=is_flipped_or_kept, dtypes=TYPES)


def resized(x, height, width):
    rows, columns = linear_weights(x.shape[-3], height, False), linear_weights(x.shape[-2], width, False)
    return np.einsum("ih,jw,...hwc->...ijc", rows, columns, x)


def filtered(interp):
    def reference(x):
        return np.einsum("ih,jw,hwc->ijc", filter_weights(5, 2, interp), filter_weights(4, 3, interp), x)

    return Sample("_cvimresize", [(5, 4, 2)], reference, {"w": 3, "h": 2, "interp": interp})


SAMPLES = [
    *map(filtered, (2, 3, 4)),
    Sample(
        "_image_resize_bytes",
        [Fixed([[[0], [8]]], "uint8")],
        lambda x: np.reshape([0, 2, 6, 8], (1, 4, 1)),
        {"size": (4, 1)},
        dtypes=("uint8",),
    ),
    *flips("left_right", 1),
    *flips("top_bottom", 0),
    Sample("_image_crop", [(2, 4, 5, 3)], lambda x: x[:, 2:, 1:4], {"x": 1, "y": 2, "width": 3, "height": 2}),
    Sample("_image_resize", [(2, 4, 5, 3)], lambda x: resized(x, 7, 3), {"size": (3, 7)}),
    Sample("_cvimresize", [(4, 5, 3)], lambda x: resized(x, 7, 3), {"w": 3, "h": 7}),
    Sample("_image_resize", [(4, 6, 3)], lambda x: resized(x, 2, 3), {"size": 2, "keep_ratio": True}),
    Sample("_image_resize", [(2, 2, 3)], lambda x: x.repeat(2, 0).repeat(2, 1), {"size": 4, "interp": 0}, dtypes=TYPES),
    Sample(
        "_image_resize",
        [Fixed([[[0], [9]]])],
        lambda x: np.reshape([0, 2, 7, 9], (1, 4, 1)),
        {"size": (4, 1)},
        dtypes=("uint8",),
    ),
]
