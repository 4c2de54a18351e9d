"""A weight's packed copy outlasts the call, so every way of writing to the weight must reach the next call."""

import threading

import numpy as np
import pytest

import mxautograd as mx
from array_checks import assert_values
from mxautograd import autograd, nd, sym
from mxautograd._native import ffi, lib

SHAPE = (128, 128)
NET = sym.FullyConnected(sym.var("data"), sym.var("weight"), num_hidden=SHAPE[0], no_bias=True)
DATA = np.random.default_rng(0).integers(-3, 4, (8, SHAPE[1])).astype("float32")


def new_weight(seed=1):
    return nd.array(np.random.default_rng(seed).integers(-3, 4, SHAPE), dtype="float32")


def assert_is_seen(op, weight):
    """Whole numbers make the product exact. The third call reads a copy that the second kept."""
    for _ in range(3):
        assert_values(op(nd.array(DATA), weight), DATA @ weight.asnumpy().T)


def address_of(weight):
    address = ffi.new("void **")
    assert lib.MXNDArrayGetData(weight._handle, address) == 0
    return ffi.cast("float *", address[0])


def through_address(weight):
    address = address_of(weight)
    assert lib.MXNDArrayWaitToWrite(weight._handle) == 0
    address[5] += 1


def through_executor(weight):
    (2 * sym.var("x")).bind(mx.cpu(), [new_weight()], [weight]).backward(new_weight(2))


def through_backward(weight):
    x = new_weight()
    autograd.mark_variables([x], [weight])
    with autograd.record():
        y = x * new_weight(2)
    y.backward()


def through_optimizer(weight):
    weight.attach_grad()
    with autograd.record():
        loss = weight.sum()
    loss.backward()
    mx.optim.SGD([weight], 1.0).step()


def through_kvstore(weight):
    store, key, source = ffi.new("KVStoreHandle *"), ffi.new("int[]", [0]), new_weight(2)
    assert lib.MXKVStoreCreate(b"local", store) == 0
    assert lib.MXKVStoreInit(store[0], 1, key, [source._handle]) == 0
    assert lib.MXKVStorePull(store[0], 1, key, [weight._handle], 0) == 0
    assert lib.MXKVStoreFree(store[0]) == 0


def through_thread(weight):
    thread = threading.Thread(target=weight.__iadd__, args=[1])
    thread.start()
    thread.join()


WRITES = {
    "in place": lambda weight: weight.__iadd__(1),
    "out": lambda weight: nd.negative(weight, out=weight),
    "update operator": lambda weight: nd.sgd_update(weight, new_weight(2), lr=1, out=weight),
    "state of an operator": lambda weight: nd.sgd_mom_update(new_weight(2), new_weight(3), weight, lr=1),
    "copy": lambda weight: new_weight(2).copyto(weight),
    "from NumPy": lambda weight: weight.__setitem__(slice(None), np.ones(SHAPE)),
    "one element": lambda weight: weight.__setitem__((3, 4), 9),
    "index array": lambda weight: weight.__setitem__(nd.array([1, 7]), 9),
    "view": lambda weight: weight.reshape(-1)[100:200].__imul__(2),
    "compiled out": lambda weight: nd.CachedOp(-sym.var("x"))(new_weight(), out=weight),
    "address": through_address,
    "executor": through_executor,
    "backward": through_backward,
    "optimizer": through_optimizer,
    "KVStore": through_kvstore,
    "thread": through_thread,
}


@pytest.mark.parametrize("route", WRITES)
def test_a_write_is_seen(route):
    op, weight = nd.CachedOp(NET), new_weight()
    before = weight.asnumpy()
    assert_is_seen(op, weight)
    WRITES[route](weight)
    assert (weight.asnumpy() != before).any()
    assert_is_seen(op, weight)


@pytest.mark.parametrize("share", [address_of, lambda weight: np.asarray(weight).reshape(-1)])
def test_unannounced_writes_to_shared_memory_are_seen(share):
    op, weight = nd.CachedOp(NET), new_weight()
    assert_is_seen(op, weight)
    elements = share(weight)
    for position in range(2):
        elements[position] += 1
        assert_is_seen(op, weight)


def test_writes_through_views_that_come_and_go_are_seen():
    op, weight = nd.CachedOp(NET), new_weight()
    for position in range(3):
        assert_is_seen(op, weight)
        np.asarray(weight).reshape(-1)[position] += 1
    assert_is_seen(op, weight)


def test_writes_to_borrowed_memory_are_seen():
    op, elements = nd.CachedOp(NET), new_weight().asnumpy()
    weight = nd.from_dlpack(elements)
    assert_is_seen(op, weight)
    elements += 1
    assert_values(weight, elements)
    assert_is_seen(op, weight)


def test_views_of_one_array_and_new_arrays_have_their_own_copies():
    op, both = nd.CachedOp(NET), nd.stack(new_weight(1), new_weight(2))
    for seed in range(4):
        assert_is_seen(op, both[seed % 2])
        assert_is_seen(op, new_weight(seed))


def test_weights_that_the_plan_computes_are_never_kept():
    x, weight = sym.var("data"), sym.var("weight")
    for factor in (1, 2, 3):
        x = sym.Convolution(x, weight * factor + 1, kernel=(1, 1), num_filter=8, no_bias=True)
    found = nd.CachedOp(x)(nd.ones((1, 8, 2, 2)), nd.ones((8, 8, 1, 1)))
    assert_values(found, np.full((1, 8, 2, 2), 16 * 24 * 32, "float32"))


def test_a_loop_keeps_no_copy_of_a_weight_that_the_plan_around_it_computes():
    def last_product(x, weight):
        def step(carry, _):
            return nd.FullyConnected(x, weight, num_hidden=SHAPE[0], no_bias=True), None

        return mx.scan(step, x, length=3)[0]

    x, weight = nd.array(DATA), new_weight()
    products = mx.jit(lambda x, weight: [last_product(x, weight + k) for k in (1, 2, 3)])(x, weight)
    for k, product in enumerate(products, 1):
        assert_values(product, DATA @ (weight.asnumpy() + k).T)


def test_the_last_of_writes_that_race_with_calls_is_seen():
    op, weight, x = nd.CachedOp(NET), new_weight(), nd.array(DATA)
    assert_is_seen(op, weight)
    for _ in range(10):
        writer = threading.Thread(target=lambda: [nd.negative(weight, out=weight) for _ in range(21)])
        writer.start()
        for _ in range(20):
            op(x, weight)
        writer.join()
        assert_is_seen(op, weight)


def test_a_weight_that_a_loop_carries_is_seen_at_every_step():
    def products(x, weight):
        return mx.scan(
            lambda w, _: (w + 1, nd.FullyConnected(x, w, num_hidden=SHAPE[0], no_bias=True)), weight, length=6
        )

    weight = new_weight()
    expected = np.stack([DATA @ (weight.asnumpy() + k).T for k in range(6)])
    assert_values(mx.jit(products)(nd.array(DATA), weight)[1], expected)


def test_a_weight_that_a_differentiated_loop_carries_is_seen_by_a_loop_within_it():
    x, weight, factor = nd.array(DATA), new_weight(), nd.ones(1)

    def product(w):
        def step(carry, _):
            return nd.FullyConnected(x, w, num_hidden=SHAPE[0], no_bias=True), None

        return mx.scan(step, x, length=3, unroll=1)[0]

    def step(carry, _):
        w, scale = carry
        return (w + 1, scale * 2), product(nd.stop_gradient(w))

    factor.attach_grad()
    with autograd.record(train_mode=False):
        (_, scale), found = mx.jit(lambda *carry: mx.scan(step, carry, length=8, unroll=1))(weight, factor)
    scale.backward(train_mode=False)
    assert_values(found, np.stack([DATA @ (weight.asnumpy() + k).T for k in range(8)]))
    assert_values(factor.grad, [256])
