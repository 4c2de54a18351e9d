"""Choosing the rows of the sample table that a test runs on."""

import pytest

from mxautograd import autograd
from samples import all_samples

SAMPLES = all_samples()


def rows(condition=lambda sample: True):
    chosen = {name: sample for name, sample in SAMPLES.items() if condition(sample)}
    return pytest.mark.parametrize("sample", chosen.values(), ids=chosen.keys())


def has_gradient(sample):
    return bool(sample.differentiable) and "float64" in sample.dtypes and (sample.order > 0 or has_given(sample))


def has_given(sample):
    """Whether the row states its gradients, in the place of finite differences."""
    return sample.gradients is not None


def mode(sample):
    return autograd.train_mode() if sample.training else autograd.predict_mode()
