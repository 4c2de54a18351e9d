"""What newer versions of NumPy and Python broke in MXNet's frontend. test_compat.py runs these."""

import json
import multiprocessing
import struct
from concurrent.futures import ProcessPoolExecutor

import mxnet as mx
import numpy as np
import pytest
from mxnet import gluon, nd

import mxautograd


@pytest.mark.parametrize(("name", "expected"), [("loss", 3), ("mae", 2), ("mse", 4), ("rmse", 2)])
def test_a_metric_can_be_saved_as_json(name, expected):
    metric = mx.metric.create(name)
    metric.update([nd.array([1])], [nd.array([3])])
    assert json.loads(json.dumps([metric.get(), metric.get_global()])) == [[name, expected]] * 2


def test_a_metric_adds_small_losses_to_a_large_total():
    class OwnReset(mx.metric.Loss):
        def reset(self):
            self.sum_metric = self.global_sum_metric = 0.0
            self.num_inst = self.global_num_inst = 0

    for metric in (mx.metric.Loss(), OwnReset()):
        metric.update(None, [nd.array([2**24]), nd.array([1])])
        assert metric.get()[1] == (2**24 + 1) / 2


def test_a_record_takes_several_labels():
    packed = mx.recordio.pack(mx.recordio.IRHeader(0, [1.5, 2], 7, 0), b"content")
    assert packed == struct.pack("<IfQQff", 2, 0, 7, 0, 1.5, 2) + b"content"


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_fromstring_reads_bytes_and_text():
    values = np.fromstring(b"\1\2\3", dtype=np.uint8)
    assert (values.tolist(), values.flags.writeable) == ([1, 2, 3], True)
    assert np.fromstring("1, 2, 3", int, 2, sep=",").tolist() == [1, 2]


def test_numpy_converts_an_array_but_leaves_it_the_arithmetic():
    x = nd.array([[1, 2]])
    assert (np.asarray(x).tolist(), np.all(x > 0), np.all(x > 1)) == ([[1, 2]], True, False)
    assert isinstance(np.float32(2) * x, nd.NDArray)


def test_pad_takes_the_name_of_a_mode():
    assert mx.np.pad(mx.np.array([1, 2]), ((1, 1),), mode="edge").tolist() == [1, 1, 2, 2]


def test_a_data_loaders_workers_take_a_lambda():
    doubled = gluon.data.SimpleDataset(range(4)).transform(lambda x: 2 * x)
    batches = gluon.data.DataLoader(doubled, batch_size=2, num_workers=2)
    assert [batch.asnumpy().tolist() for batch in batches] == [[0, 2], [4, 6]]


def test_a_spawned_worker_gets_the_same_frontend():
    question = "__import__('mxnet').base._LIB._name, __import__('mxnet').nd.ones(2).sum().asscalar()"
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as workers:
        assert workers.submit(eval, question).result() == (mxautograd.library_path(), 2)
