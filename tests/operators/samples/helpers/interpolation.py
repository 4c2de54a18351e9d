"""Linear interpolation and averaging over bins, as matrices of weights."""

import numpy as np


def hat(position, size):
    """The weight of each pixel, along a new last axis."""
    return np.maximum(1 - np.abs(np.asarray(position)[..., None] - np.arange(size)), 0)


def interpolate(images, y, x):
    return np.einsum("nchw,n...h,n...w->nc...", images, hat(y, images.shape[2]), hat(x, images.shape[3]))


def linear_weights(size, bins, aligned):
    positions = np.linspace(0, size - 1, bins) if aligned else (np.arange(bins) + 0.5) * size / bins - 0.5
    return hat(np.clip(positions, 0, size - 1), size)


def touched(size, bins, start, length):
    edges, pixels = start + length * np.arange(bins + 1)[:, None] / bins, np.arange(size)
    return (pixels + 1 > edges[:-1]) & (pixels < edges[1:])


def average_weights(*bins):
    inside = touched(*bins)
    return inside / np.maximum(inside.sum(1, keepdims=True), 1)


def filter_weights(size, new_size, interp):
    """The matrix of OpenCV's cubic (2), area (3, for shrinking) or Lanczos (4) method, from its definition."""
    if interp == 3:
        return np.repeat(np.eye(size), new_size, axis=0).reshape(new_size, size, size).mean(axis=1)
    positions = np.arange(-4, size + 4)
    x = np.abs((np.arange(new_size)[:, None] + 0.5) * size / new_size - 0.5 - positions)
    near, far = 1.25 * x**3 - 2.25 * x**2 + 1, -0.75 * x**3 + 3.75 * x**2 - 6 * x + 3
    weights = np.select([x < 1, x < 2], [near, far]) if interp == 2 else np.sinc(x) * np.sinc(x / 4) * (x < 4)
    return weights / weights.sum(axis=1, keepdims=True) @ np.eye(size)[positions.clip(0, size - 1)]
