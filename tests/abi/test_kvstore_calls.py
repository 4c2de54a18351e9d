"""The KVStore through the C ABI."""

from ctypes import CFUNCTYPE, c_bool, c_char_p, c_int, c_void_p

import pytest

from abi_client import CallError, array_of, handles
from mxautograd import nd


class Store:
    """Spells the keys 0, 1... as integers or as strings."""

    def __init__(self, client, named):
        self.client, self.named = client, named
        self.handle = c_void_p(client.get("MXKVStoreCreate", b"Local", kind=c_void_p))

    def keys(self, keys):
        return len(keys), array_of(c_char_p, [b"key%d" % k for k in keys]) if self.named else array_of(c_int, keys)

    def call(self, name, *arguments):
        self.client.call("MXKVStore" + name + "Ex" * self.named, self.handle, *arguments)

    def send(self, name, keys, arrays, *rest):
        self.call(name, *self.keys(keys), handles(arrays), *rest)

    def pull(self, key):
        target = self.client.array([0, 0])
        self.send("Pull", [key], [target], 0)
        return self.client.read(target)


@pytest.fixture(params=[False, True], ids=["integers", "strings"])
def store(client, request):
    store = Store(client, request.param)
    store.send("Init", [7, 3], [client.array([1, 2]), client.array([3, 4])])
    yield store
    client.call("MXKVStoreFree", store.handle)


def test_a_push_stores_the_sum_for_each_key(client, store):
    assert (store.pull(7), store.pull(3)) == ([1, 2], [3, 4])
    pushed = [client.array(values) for values in ([1, 1], [5, 6], [10, 20])]
    store.send("Push", [3, 7, 3], pushed, 0)
    client.write(pushed[1], [0, 0])
    assert (store.pull(7), store.pull(3), client.read(pushed[0])) == ([5, 6], [11, 21], [1, 1])


def test_many_keys_each_keep_their_own_sum(client, store):
    keys = list(range(300, 10, -1))
    store.send("Init", keys, [client.array([0, 0])] * len(keys))
    pushed = [client.array([key, 1]) for key in keys]
    store.send("Push", keys + keys[::-1] + keys, pushed + pushed[::-1] + pushed, 0)
    assert [store.pull(key) for key in keys] == [[3 * key, 3] for key in keys]
    assert (store.pull(7), store.pull(3)) == ([1, 2], [3, 4])


def test_broadcast_and_pushpull_reach_every_context(client, store):
    copies = [client.array([0, 0]), client.array([0, 0])]
    store.call("Broadcast", *store.keys([9]), *store.keys([9, 9]), handles([client.array([1, 5])]), handles(copies), 0)
    store.call("PushPull", *store.keys([9, 9]), *store.keys([9, 9]), handles(copies), handles(copies), 0)
    assert [client.read(copy) for copy in copies] == [[2, 10], [2, 10]]


@pytest.mark.parametrize("has_string_updater", [False, True])
def test_an_updater_gets_each_sum_once(client, store, has_string_updater):
    seen = []

    def update(key, pushed, stored, context):
        seen.append((key, context))
        pushed, stored = client.own(pushed), client.own(stored)
        client.invoke("elemwise_sub", stored, pushed, out=[stored])

    by_number, by_name = (CFUNCTYPE(None, key, c_void_p, c_void_p, c_void_p)(update) for key in (c_int, c_char_p))
    client.call("MXKVStoreSetUpdaterEx", store.handle, by_number, by_name if has_string_updater else None, c_void_p(8))
    store.send("Push", [3, 3], [client.array([1, 1]), client.array([1, 2])], 0)
    key = 3 if not store.named else b"key3" if has_string_updater else 1
    assert (store.pull(3), seen) == ([1, 1], [(key, 8)])


def test_sparse_targets_get_the_rows_they_ask_for(store):
    rows = [nd.sparse.row_sparse_array(([[1], [2]], indices), (5, 1)) for indices in ([0, 2], [2, 4])]
    target, row_ids = nd.sparse.zeros("row_sparse", (5, 1)), nd.array([4, 1, 2, 4, 50])
    store.send("Init", [0], [target.handle])
    store.send("Push", [0, 0], [x.handle for x in rows], 0)
    store.send("Pull", [0], [target.handle], 0)
    assert target.indices.size == 0
    store.send("PullRowSparse", [0], [target.handle], handles([row_ids.handle]), 0)
    assert (target.indices.asnumpy().tolist(), target.data.asnumpy().tolist()) == ([1, 2, 4], [[0], [3], [2]])
    store.send("PullWithSparse", [0], [target.handle], 0, c_bool(False))
    assert target.asnumpy().ravel().tolist() == [1, 0, 3, 0, 2]


def test_a_refused_call_changes_nothing(client, store):
    pair, triple = client.array([8, 8]), client.array([8, 8, 8])
    for name, keys, arrays, message in [
        ("Init", [5, 7], [pair, pair], "initialised already"),
        ("Init", [5, 5], [pair, pair], "twice"),
        ("Push", [7, 5], [pair, pair], "has not been initialised"),
        ("Push", [7, 3], [pair, triple], "expected shape"),
    ]:
        with pytest.raises(CallError, match=message):
            store.send(name, keys, arrays, 0)
    with pytest.raises(CallError, match="row_sparse"):
        store.send("PullRowSparse", [7], [pair], handles([pair]), 0)
    assert store.pull(7) == [1, 2]
    store.named = not store.named
    with pytest.raises(CallError, match="like the store's other keys"):
        store.pull(7)


def test_a_store_is_local(client, store):
    assert client.get("MXKVStoreGetType", store.handle, kind=c_char_p) == b"local"
    assert [client.get("MXKVStoreGet" + name, store.handle) for name in ("Rank", "GroupSize")] == [0, 1]
    for kind in (b"dist_sync", b"device_DIST", b"nccl"):
        with pytest.raises(CallError, match="not supported"):
            client.get("MXKVStoreCreate", kind, kind=c_void_p)


def test_a_push_without_an_updater_brings_its_dtype(client):
    store = Store(client, named=False)
    whole = nd.zeros(2, dtype="int32")
    store.send("Init", [0], [c_void_p(whole.handle.value)])
    store.send("Push", [0], [client.array([1.5, -0.25])], 0)
    assert store.pull(0) == [1.5, -0.25]
    client.call("MXKVStoreFree", store.handle)
