"""A gradient is never cut in silence: either it flows, or a warning names the way out."""

import asyncio
import copy
import math
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import mxautograd as mx
from mxautograd import autograd, nd

pytestmark = pytest.mark.filterwarnings("error::mxautograd.MXNetWarning")


class Double(autograd.Function):
    def forward(self, x):
        return x * 2

    def backward(self, g):
        return g * 2


def variable():
    x = nd.array([1, 2, 3])
    x.attach_grad()
    return x


def gradient(function):
    x = variable()
    with autograd.record():
        y = function(x)
    y.backward()
    return x.grad.asnumpy().tolist()


USES = {
    "operator": lambda a: a.sum(),
    "infix": lambda a: a * 2,
    "index": lambda a: a[0],
    "reshape": lambda a: a.reshape(-1),
    "jit": mx.jit(lambda a: a * 2),
    "function": lambda a: Double()(a),
}

# ---- Views ----


def add_to_row(table, x):
    row = table[0]
    row += x
    return table


def assign_to_row(table, x):
    table[0][:] = x
    return table


def compute_into_row(table, x):
    nd.exp(x, out=table[0])
    return table


def assign_behind_a_view(table, x):
    view = table.reshape(-1)
    table[0] = x
    return view


@pytest.mark.parametrize("use", USES.values(), ids=USES)
@pytest.mark.parametrize("write", [add_to_row, assign_to_row, compute_into_row, assign_behind_a_view])
def test_reading_what_was_written_through_another_view_warns(write, use):
    with autograd.record():
        written = write(nd.zeros((2, 3)), variable())
        with pytest.warns(mx.MXNetWarning, match="another view.*assign to the array itself") as caught:
            use(written)
    assert [warning.filename for warning in caught] == [__file__]


def test_writes_whose_gradient_flows_are_silent():
    def augmented(x):
        table = nd.zeros((2, 3))
        table[0] += x
        return table.sum() + table.detach().sum() + table[0].sum()

    def separate_rows(x):
        table = nd.zeros((3, 3))
        rows = list(table)
        for row in (rows[0], rows[2]):
            row += x
        return nd.add_n(*rows).sum() + table.detach().sum()

    assert gradient(augmented) == gradient(separate_rows) == [2, 2, 2]


def test_a_buffer_can_be_reused_in_each_step():
    buffer = nd.zeros(3)
    for _ in range(3):
        assert gradient(lambda x: nd.broadcast_add(buffer * 0, x, out=buffer).sum()) == [1, 1, 1]


# ---- Threads ----


def in_a_pool(function, x):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(function, x).result()


@pytest.mark.parametrize("use", USES.values(), ids=USES)
def test_work_in_a_pool_warns(use):
    with autograd.record(), pytest.raises(mx.MXNetWarning, match="record on this thread too"):
        in_a_pool(use, variable())


def test_a_worker_that_says_what_it_wants_is_silent():
    def doubling_within(scope):
        def double(x):
            with scope():
                return x * 2

        return double

    assert gradient(lambda x: x + in_a_pool(doubling_within(autograd.record), x)) == [3, 3, 3]
    assert gradient(lambda x: x + in_a_pool(doubling_within(autograd.pause), x)) == [1, 1, 1]


def test_a_worker_is_silent_on_constants_and_while_nobody_records():
    assert gradient(lambda x: x * in_a_pool(nd.square, x.detach())) == [1, 4, 9]
    in_a_pool(autograd.set_recording, True)  # its recording ends with the thread
    in_a_pool(autograd.set_recording, False)
    assert in_a_pool(nd.sum, variable()).item() == 6


# ---- Copies and numbers ----


def store_in_numpy(x):
    np.zeros(2)[0] = x[0]


@pytest.mark.parametrize(
    "cut",
    [
        copy.copy,
        lambda x: copy.deepcopy({"weight": x}),
        pickle.dumps,
        store_in_numpy,
        lambda x: math.exp(x[0]),
        lambda x: x.reshape(1, 3).tostype("csr").data,
        lambda x: nd.sparse.row_sparse_array((x, [0, 1, 2])),
        lambda x: nd.sparse.csr_matrix((x, ([0, 0, 0], [0, 1, 2]))),
    ],
)
def test_making_a_constant_of_a_recorded_array_warns(cut):
    x = variable()
    cut(x)
    with autograd.record():
        cut(x.detach())
        with pytest.warns(mx.MXNetWarning, match="is a constant"):
            cut(x)


def test_asking_for_values_is_silent():
    with autograd.record():
        loss = variable().sum()
        assert (loss.item(), loss.asscalar(), f"{loss:.1f}", loss.asnumpy().tolist()) == (6, 6, "6.0", [6])


# ---- asyncio ----


def run_together(*coroutines):
    async def main():
        return await asyncio.gather(*coroutines)

    results = asyncio.run(main())
    assert not autograd.is_recording() and not autograd.is_training()
    return results


@pytest.mark.parametrize("use", USES.values(), ids=USES)
def test_each_task_keeps_its_mode(use):
    x = variable()

    async def recorded(scope, turns):
        found = []
        with scope:
            for _ in range(turns):
                await asyncio.sleep(0)
                found.append(mx.nd._backward.is_in_graph(use(x)))
        return found

    async def without_a_scope():
        return mx.nd._backward.is_in_graph(use(x)), autograd.is_training()

    shared = autograd.record()
    tasks = recorded(shared, 2), recorded(autograd.pause(), 3), recorded(shared, 4), without_a_scope()
    assert run_together(*tasks) == [[True] * 2, [False] * 3, [True] * 4, (False, False)]


def test_a_task_follows_the_scope_that_started_it_until_that_ends():
    async def child(scope_ended):
        before = autograd.is_recording()
        await scope_ended.wait()
        return before, autograd.is_recording()

    async def parent():
        x, scope_ended = variable(), asyncio.Event()
        with autograd.record():
            started = asyncio.create_task(child(scope_ended))
            await asyncio.sleep(0)
            y = await asyncio.to_thread(nd.square, x)
        scope_ended.set()
        y.backward()
        return await started, x.grad.asnumpy().tolist()

    assert run_together(parent()) == [((True, False), [2, 4, 6])]


def test_tasks_start_from_the_mode_of_their_thread():
    async def modes():
        with autograd.predict_mode():
            inside = autograd.is_recording(), autograd.is_training()
            autograd.set_recording(False)
        return inside, (autograd.is_recording(), autograd.is_training())

    with autograd.record():
        assert asyncio.run(modes()) == ((True, False), (False, True))
