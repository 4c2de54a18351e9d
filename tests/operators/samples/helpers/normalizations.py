"""Means, variances and standardising, in NumPy."""

import numpy as np

from samples.sample import Fixed

MOVING = [Fixed([0.5, -0.25, 0]), Fixed([1, 2, 0.5])]


def other_axes(x, axis):
    return tuple(k for k in range(x.ndim) if k != axis % x.ndim)


def along(vector, x, axis):
    return np.expand_dims(vector, other_axes(x, axis))


def moments(x, axes):
    return [x.mean(axes, keepdims=True), x.var(axes, keepdims=True)]


def standardize(x, gamma, beta, mean, var, axis, eps):
    return (x - mean) / np.sqrt(var + eps) * along(gamma, x, axis) + along(beta, x, axis)
