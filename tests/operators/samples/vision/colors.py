"""Changes of colour. A range of one factor makes a random operator certain."""

import colorsys

import numpy as np

from samples.sample import Fixed, Sample, Uniform

IMAGES = [Uniform((2, 2, 3, 3), 0.1, 0.9)]
WIDE = ("float64", "float32")
COMPONENTS = np.array([[-0.5675, 0.7192, 0.4009], [-0.5808, -0.0045, -0.8140], [-0.5836, -0.6948, 0.4203]])


def gray(x):
    return (x @ [0.299, 0.587, 0.114])[..., None]


def turned(pixel, turns):
    hue, lightness, saturation = colorsys.rgb_to_hls(*pixel)
    return colorsys.hls_to_rgb((hue + turns) % 1, lightness, saturation)


def with_factor(name, factor, reference, inputs=IMAGES, dtypes=WIDE):
    return Sample(
        f"_image_random_{name}", inputs, reference, {"min_factor": factor, "max_factor": factor}, dtypes=dtypes
    )


def is_scaled_within_a_half(outputs, inputs):
    factors = outputs[0] / inputs[0]
    assert 0.5 <= factors.min() <= factors.max() <= min(factors.min() + 1e-5, 1.5)


def keeps_extremes(outputs, inputs):
    for extreme in (np.min, np.max):
        np.testing.assert_allclose(extreme(outputs[0], -1), extreme(inputs[0], -1), atol=1e-6)


def is_shifted_by_channel(outputs, inputs):
    shifts = (outputs[0] - inputs[0]).reshape(-1, 3)
    assert np.ptp(shifts, axis=0).max() < 1e-5 < np.abs(shifts).max()


def jitter(check, **amounts):
    none = dict.fromkeys(["brightness", "contrast", "saturation", "hue"], 0)
    return Sample("_image_random_color_jitter", IMAGES, None, none | amounts, check=check, dtypes=WIDE)


SAMPLES = [
    with_factor("brightness", 1.5, lambda x: 1.5 * x),
    with_factor("brightness", 2, lambda x: np.minimum(2.0 * x, 255), [Fixed([[[3], [200]]])], ("uint8",)),
    with_factor("contrast", 0.25, lambda x: 0.25 * x + 0.75 * gray(x).mean((1, 2), keepdims=True)),
    with_factor("saturation", 0.25, lambda x: 0.25 * x + 0.75 * gray(x)),
    with_factor("hue", -0.3, lambda x: np.apply_along_axis(turned, -1, x, -0.3)),
    with_factor("hue", 0.2, lambda x: x, [Fixed([[[4, 4, 4]]])]),
    jitter(is_scaled_within_a_half, brightness=0.5),
    jitter(keeps_extremes, hue=0.5),
    Sample(
        "_image_adjust_lighting",
        IMAGES,
        lambda x: x + COMPONENTS @ np.multiply([55.46, 4.794, 1.148], [0.01, -0.2, 0.3]),
        {"alpha": (0.01, -0.2, 0.3)},
        dtypes=WIDE,
    ),
    Sample("_image_random_lighting", IMAGES, None, check=is_shifted_by_channel, dtypes=WIDE),
]
