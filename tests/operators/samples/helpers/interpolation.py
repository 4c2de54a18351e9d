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
