"""Warping, resizing and pooling over regions."""

import itertools
import math

import numpy as np

from .sample import At, Fixed, Sample, Uniform

IMAGES = (2, 2, 4, 5)
ROIS = [[1, 0.2, 0.7, 3.3, 2.9], [0, -3.1, 1.2, 9.4, 6.3], [1, 2.1, 2.2, 2.3, 2.4], [0, 20, 20, 30, 30]]


def hat(position, size):
    """The weight of each pixel, along a new last axis."""
    return np.maximum(1 - np.abs(np.asarray(position)[..., None] - np.arange(size)), 0)


def interpolate(images, y, x):
    return np.einsum("nchw,n...h,n...w->nc...", images, hat(y, images.shape[2]), hat(x, images.shape[3]))


def sample_grid(images, grid):
    height, width = images.shape[2:]
    return interpolate(images, (grid[:, 1] + 1) * (height - 1) / 2, (grid[:, 0] + 1) * (width - 1) / 2)


def affine_grid(maps):
    x, y = np.meshgrid(np.linspace(-1, 1, 4), np.linspace(-1, 1, 3))
    return np.einsum("nij,jhw->nihw", maps.reshape(-1, 2, 3), np.stack([x, y, np.ones_like(x)]))


def flow_grid(flow):
    return (flow + np.indices((4, 5))[::-1]) / np.reshape([2, 1.5], (2, 1, 1)) - 1


def linear_weights(size, bins, aligned):
    positions = np.linspace(0, size - 1, bins) if aligned else (np.arange(bins) + 0.5) * size / bins - 0.5
    return hat(np.clip(positions, 0, size - 1), size)


def touched(size, bins, start, length):
    edges, pixels = start + length * np.arange(bins + 1)[:, None] / bins, np.arange(size)
    return (pixels + 1 > edges[:-1]) & (pixels < edges[1:])


def average_weights(*bins):
    inside = touched(*bins)
    return inside / np.maximum(inside.sum(1, keepdims=True), 1)


def resize(height, width, /, *like, **params):
    aligned = params.get("align_corners", True)
    rows, columns = linear_weights(4, height, aligned), linear_weights(5, width, aligned)
    return Sample("_contrib_BilinearResize2D", [IMAGES, *like], lambda x, *_: rows @ x @ columns.T, params)


def adaptive(height, width, **params):
    rows, columns = average_weights(4, height, 0, 4), average_weights(5, width, 0, 5)
    return Sample("_contrib_AdaptiveAvgPooling2D", [IMAGES], lambda x: rows @ x @ columns.T, params)


def pool_regions(images, rois, weights, groups):
    """`weights(size, low, high)` gives one axis's bins."""
    pooled = np.stack(
        [weights(4, top, bottom) @ images[int(n)] @ weights(5, left, right).T for n, left, top, right, bottom in rois]
    )
    if not groups:
        return pooled
    i, j = np.indices(pooled.shape[2:])
    cells = pooled.reshape(len(rois), -1, groups, groups, *i.shape)
    return cells[:, :, i * groups // len(i), j * groups // len(j), i, j]


def roi_align(**params):
    def weights(size, low, high):
        length = (high - low) * 0.75 if params.get("aligned") else max((high - low) * 0.75, 1)
        samples = params.get("sample_ratio", math.ceil(length / 2))
        at = low * 0.75 - 0.5 * params.get("aligned", 0) + (np.arange(2 * samples) + 0.5) * length / (2 * samples)
        return (hat(np.clip(at, 0, size - 1), size) * ((at >= -1) & (at <= size))[:, None]).reshape(2, -1, size).mean(1)

    def reference(images, rois):
        return pool_regions(images, rois, weights, 2 * params.get("position_sensitive", 0))

    settings = {"pooled_size": (2, 2), "spatial_scale": 0.75, **params}
    return Sample("_contrib_ROIAlign", [(2, 8, 4, 5), Fixed(ROIS)], reference, settings)


def sensitive_pooling(images, rois):
    def weights(size, low, high):
        return average_weights(size, 3, round(low) / 2, (round(high) + 1 - round(low)) / 2)

    return pool_regions(images, rois, weights, 2)


def region_argmax(images, rois):
    result = np.full((len(rois), images.shape[1], 2, 3), -1)
    for k, channel, i, j in np.ndindex(result.shape):
        n, left, top, right, bottom = np.round(rois[k]).astype(int)
        inside = np.zeros(images.shape, bool)
        inside[n, channel] = np.outer(touched(4, 2, top, bottom - top + 1)[i], touched(5, 3, left, right - left + 1)[j])
        if inside.any():
            result[k, channel, i, j] = np.where(inside, images, -np.inf).argmax()
    return result


def region_max(images, rois):
    return np.append(images, 0)[region_argmax(images, rois)]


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


def deformed(images, offsets, mask, weight, bias=0):
    """For DEFORMABLE. Without a mask, the image has hard edges."""
    i, j, row, column = np.indices((2, 2, 3, 3))
    offsets = offsets.reshape(4, 2, 2, 2, 3, 3)
    y, x = offsets[:, :, :, 0] + 2 * row + i - 1, offsets[:, :, :, 1] + column + 2 * j
    if mask is None:
        mask, y, x = (y >= 0) & (y < 4) & (x >= 0) & (x < 5), np.minimum(y, 3), np.minimum(x, 4)
    taps = interpolate(images.reshape(4, 1, 4, 5), y, x).reshape(2, 2, 2, 2, 3, 3) * mask.reshape(2, 2, 2, 2, 3, 3)
    return np.einsum("ncijhw,fcij->nfhw", taps, weight) + np.reshape(bias, (-1, 1, 1))


DEFORMABLE = {"kernel": (2, 2), "stride": (2, 1), "dilate": (1, 2), "pad": (1, 0), "num_filter": 4}
DEFORMABLE["num_deformable_group"] = 2
AFFINE = {"transform_type": "affine", "target_shape": (3, 4)}
POOLING = {"pooled_size": (2, 3), "spatial_scale": 1}
POINTS = [Uniform((2, 7), -1.5, 4.5), Uniform((2, 7), -1.5, 5.5)]
ROWS, COLUMNS = linear_weights(4, 6, False), linear_weights(5, 2, False)

SAMPLES = [
    Sample("_interpolate", [IMAGES, *POINTS], interpolate),
    Sample(
        "_interpolate_adjoint",
        [(2, 3, 7), *POINTS],
        lambda g, y, x: np.einsum("ncp,nph,npw->nchw", g, hat(y, 4), hat(x, 5)),
        {"size": (4, 5)},
    ),
    Sample("GridGenerator", [(2, 6)], affine_grid, AFFINE),
    Sample("GridGenerator", [IMAGES], flow_grid, {"transform_type": "warp"}),
    Sample("BilinearSampler", [IMAGES, Uniform((2, 2, 3, 3), -1.8, 1.8)], sample_grid),
    Sample(
        "SpatialTransformer",
        [IMAGES, (2, 6)],
        lambda images, maps: sample_grid(images, affine_grid(maps)),
        {**AFFINE, "sampler_type": "bilinear"},
    ),
    Sample("_resample", [IMAGES], lambda x: ROWS @ x @ COLUMNS.T, {"rule": "linear", "size": (6, 2)}),
    Sample(
        "_resample_adjoint",
        [(2, 2, 6, 2)],
        lambda g: ROWS.T @ g @ COLUMNS,
        {"rule": "linear", "size": (6, 2), "source": IMAGES},
    ),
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
    roi_align(),
    roi_align(sample_ratio=2, aligned=True),
    roi_align(position_sensitive=True),
    Sample(
        "_contrib_ROIAlign",
        [(1, 12, 1, 1), Fixed([[0, 0, 0, 1, 1]])],
        lambda images, _: images.reshape(1, 2, 2, 3),
        {**POOLING, "position_sensitive": True},
    ),
    Sample(
        "_contrib_PSROIPooling",
        [(2, 8, 4, 5), Fixed(ROIS)],
        sensitive_pooling,
        {"spatial_scale": 0.5, "output_dim": 2, "pooled_size": 3, "group_size": 2},
    ),
    Sample("_region_argmax", [IMAGES, Fixed(ROIS)], region_argmax, POOLING, order=0, output_dtype="int64"),
    Sample("ROIPooling", [IMAGES, Fixed(ROIS)], region_max, POOLING),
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
    Sample(
        "_contrib_DeformableConvolution",
        [IMAGES, (2, 16, 3, 3), (4, 2, 2, 2), (4,)],
        lambda images, offsets, *parameters: deformed(images, offsets, None, *parameters),
        DEFORMABLE,
    ),
    Sample(
        "_contrib_ModulatedDeformableConvolution",
        [IMAGES, (2, 16, 3, 3), (2, 8, 3, 3), (4, 2, 2, 2)],
        deformed,
        {**DEFORMABLE, "no_bias": True},
    ),
]
