"""Operators whose data hold coordinates, given wild ones, and their results on several threads."""

import numpy as np
import pytest

import mxautograd as mx
from mxautograd import autograd
from sample_calls import array, assert_close, call, float_outputs, marked, on_threads
from samples import all_samples

WILD = [np.nan, np.inf, -np.inf, 1e300, -1e300, 1e18, -1e9, 1e9, -1, 0]
CHANNELS_LAST = ("vision.colors-", "vision.to_tensor-", "vision.transforms-")
SAMPLES = {
    name: sample
    for name, sample in all_samples().items()
    if name.startswith("vision.") and not name.startswith(CHANNELS_LAST)
}


@pytest.mark.parametrize("sample", SAMPLES.values(), ids=SAMPLES.keys())
def test_wild_values_change_no_shape(sample):
    rng = sample.rng()
    shapes = [y.shape for y in call(sample, [array(x) for x in sample.draw()])]
    for _ in range(20):
        values = [np.where(rng.rand(*x.shape) < 0.3, rng.choice(WILD, x.shape), x) for x in sample.draw()]
        arrays, variables = marked(sample, values)
        with autograd.record():
            outputs = call(sample, arrays)
        if variables and float_outputs(outputs):
            autograd.backward(outputs)
        assert [y.shape for y in outputs] == shapes


@pytest.mark.parametrize("pool", [mx.nd.ROIPooling, mx.nd.contrib.ROIAlign])
def test_a_region_that_names_no_image_gives_zeros(pool):
    rois = array([[image, 0, 0, 2, 2] for image in (0, -1, 1, 1e30, np.nan)])
    pooled = pool(array(np.ones((1, 1, 4, 4))), rois, pooled_size=(1, 1), spatial_scale=1)
    assert_close(pooled, np.reshape([1.0, 0, 0, 0, 0], (5, 1, 1, 1)))


def test_a_rotated_or_deformable_region_that_names_no_image_gives_zeros():
    images, expected = array(np.ones((1, 1, 4, 4))), np.reshape([1.0, 0, 0, 0, 0], (5, 1, 1, 1))
    rois = array([[image, 1, 1, 2, 2, 30] for image in (0, -1, 1, 1e30, np.nan)])
    assert_close(mx.nd.contrib.RROIAlign(images, rois, pooled_size=(1, 1), spatial_scale=1), expected)
    sizes = {"spatial_scale": 1, "output_dim": 1, "group_size": 1, "pooled_size": 1}
    assert_close(mx.nd.contrib.DeformablePSROIPooling(images, rois[:, :5], no_trans=True, **sizes), expected)


def test_a_vast_rotated_region_still_counts_the_pixels_in_it():
    images, rois = array(np.full((1, 1, 4, 4), 1e18)), array([[0, 1, 1, 1e9, 1e9, 90]])
    pooled = mx.nd.contrib.RROIAlign(images, rois, pooled_size=(1, 1), spatial_scale=1)
    assert pooled.asnumpy().item() == pytest.approx(25)  # The samples at -0.5, 0.5 ... 3.5, both ways.


def test_a_vast_region_still_counts_the_pixels_in_it():
    rois = array([[0, -1e9, 0, 1e9, 1]])
    pooled = mx.nd.contrib.ROIAlign(array(np.full((1, 1, 4, 4), 2e9)), rois, pooled_size=(1, 1), spatial_scale=1)
    assert pooled.asnumpy().item() == pytest.approx(5)  # The samples at -0.5, 0.5 ... 3.5.


def test_results_do_not_depend_on_threads():
    rng = np.random.RandomState(0)
    images, grid = array(rng.randn(3, 16, 48, 48)), array(rng.uniform(-1, 1, (3, 2, 40, 40)))
    rois = array(np.hstack([rng.randint(3, size=(50, 1)), np.sort(rng.uniform(0, 48, (50, 4)))]))
    images.attach_grad()

    def results():
        with autograd.record():
            outputs = [
                mx.nd.BilinearSampler(images, grid),
                mx.nd.contrib.BilinearResize2D(images, height=70, width=30),
                mx.nd.contrib.ROIAlign(images, rois, pooled_size=(7, 7), spatial_scale=1),
                mx.nd.ROIPooling(images, rois, pooled_size=(7, 7), spatial_scale=1),
            ]
        autograd.backward(outputs)
        return [y.asnumpy() for y in (*outputs, images.grad)]

    with on_threads(1):
        alone = results()
    with on_threads(3):
        np.testing.assert_equal(results(), alone)
