"""The predict API through the C ABI."""

from concurrent.futures import ThreadPoolExecutor
from ctypes import CFUNCTYPE, POINTER, byref, c_bool, c_char_p, c_float, c_int, c_uint32, c_void_p

import numpy as np
import pytest

import mxautograd as mx
import small_checkpoint
from abi_client import CallError, array_of
from small_checkpoint import hidden, probabilities

X = np.array([[1, 2, 3], [0, -1, 0.5]], "float32")


def input_shape(*sizes):
    return 1, array_of(c_char_p, [b"data"]), array_of(c_uint32, [0, len(sizes)]), array_of(c_uint32, sizes)


class Server:
    def __init__(self, client, folder):
        self.client, self.made = client, []
        self.json, self.params = (path.read_bytes() for path in small_checkpoint.save(folder))

    def make(self, name, *arguments, count=1):
        predictors = (c_void_p * count)()
        self.client.call(name, *arguments, predictors)
        self.made += map(c_void_p, predictors)
        return self.made[-1]

    def create(self, variant="", *rest, shape=X.shape, count=1):
        model = (self.json, self.params, len(self.params), 1, 0, *input_shape(*shape))
        return self.make("MXPredCreate" + variant, *model, *rest, count=count)

    def output(self, predictor, dtype):
        sizes, ndim = POINTER(c_uint32)(), c_uint32()
        self.client.call("MXPredGetOutputShape", predictor, 0, byref(sizes), byref(ndim))
        y = np.empty(sizes[: ndim.value], dtype)
        self.client.call("MXPredGetOutput", predictor, 0, y.ctypes, y.size)
        return y

    def run(self, predictor, x):
        self.client.call("MXPredSetInput", predictor, b"data", x.ctypes, x.size)
        self.client.call("MXPredForward", predictor)
        return self.output(predictor, x.dtype)


@pytest.fixture
def server(client, tmp_path):
    server = Server(client, tmp_path)
    yield server
    for predictor in server.made:
        client.call("MXPredFree", predictor)


def assert_near(found, expected):
    np.testing.assert_allclose(found, expected, rtol=1e-4)


def test_a_reshaped_predictor_is_independent_of_the_first(client, server):
    first = server.create()
    second = server.make("MXPredReshape", *input_shape(6, 3), first)
    more = np.concatenate([2 * X, X, -X])
    assert_near(server.run(first, X), probabilities(X))
    assert_near(server.run(second, more), probabilities(more))
    assert client.get("MXPredPartialForward", first, 0) == 0
    assert_near(server.output(first, "float32"), probabilities(X))


def test_an_inner_output_in_another_dtype(client, server):
    assert_near(server.run(server.create("PartialOut", 1, array_of(c_char_p, [b"fc"])), X), hidden(X))
    names = [b"data", b"fc_weight", b"fc_bias", b"bn_gamma", b"bn_beta", b"bn_moving_mean", b"bn_moving_var"]
    wide = server.create("Ex", len(names), array_of(c_char_p, names), array_of(c_int, [1] * len(names)))
    assert client.get("MXPredGetOutputType", wide, 0) == 1
    assert_near(server.run(wide, X.astype("float64")), probabilities(X))


def test_a_predictor_for_each_thread(server):
    server.create("MultiThread", 3, count=3)
    with ThreadPoolExecutor(3) as pool:
        results = pool.map(lambda k: [server.run(server.made[k], k * X) for _ in range(50)], range(3))
    for k, runs in enumerate(results):
        assert_near(runs, [probabilities(k * X)] * 50)


def test_a_monitor_sees_each_layer(client, server):
    seen = {}
    show = CFUNCTYPE(None, c_char_p, c_void_p, c_void_p)(lambda name, x, _: seen.update({name: client.own(x)}))
    predictor = server.create()
    client.call("MXPredSetMonitorCallback", predictor, show, None, c_bool(False))
    server.run(predictor, X)
    assert_near(client.read(seen[b"fc_output"]), hidden(X).ravel())


def test_mistakes_are_refused(client, server):
    predictor = server.create()
    for mistake, message in [
        (lambda: server.create(shape=(2, 4)), "weight"),
        (lambda: server.create("PartialOut", 1, array_of(c_char_p, [b"nowhere"])), "name of a node"),
        (lambda: server.create("MultiThread", 0), "num_threads"),
        (lambda: server.run(predictor, X[:1]), "6 elements"),
        (lambda: client.call("MXPredSetInput", predictor, b"image", X.ctypes, X.size), "name of an input"),
        (lambda: client.get("MXPredGetOutputType", predictor, 1), "below 1"),
    ]:
        with pytest.raises(CallError, match=message):
            mistake()
    server.params = server.params[:-9]
    with pytest.raises(CallError):
        server.create()


def test_a_list_lends_out_the_arrays_of_a_file(client, server):
    arrays, length = c_void_p(), c_uint32()
    client.call("MXNDListCreate", server.params, len(server.params), byref(arrays), byref(length))
    name, values, sizes, ndim = results = c_char_p(), POINTER(c_float)(), POINTER(c_uint32)(), c_uint32()
    client.call("MXNDListGet", arrays, 0, *map(byref, results))
    assert (length.value, name.value, sizes[: ndim.value]) == (6, b"arg:fc_weight", [2, 3])
    assert values[:6] == small_checkpoint.WEIGHT.ravel().tolist()
    with pytest.raises(CallError, match="below 6"):
        client.call("MXNDListGet", arrays, 6, *map(byref, results))
    client.call("MXNDListFree", arrays)


def test_an_input_starts_from_its_stored_value(server, tmp_path):
    stored = mx.nd.load(small_checkpoint.save(tmp_path)[1])
    mx.nd.save(tmp_path / "with_data", {**stored, "arg:data": mx.nd.array(X)})
    server.params = (tmp_path / "with_data").read_bytes()
    for predictor in (server.create(), server.create("MultiThread", 2, count=2)):
        server.client.call("MXPredForward", predictor)
        np.testing.assert_allclose(server.output(predictor, "float32"), probabilities(X), rtol=1e-5)
    np.testing.assert_allclose(server.run(server.create(shape=(1, 3)), X[1:]), probabilities(X[1:]), rtol=1e-5)
