"""Every operator, given wrong inputs and parameters, works or is refused with a message.

The mistakes are drawn from those of mistakes.py, alone and in pairs. MISTAKES_PER_ROW in the environment draws more.
"""

import math
import os
import random
from contextlib import ExitStack, contextmanager, suppress
from functools import partial

import numpy as np
import pytest
from mistakes import HUGE, SIZES, Case, case_of, mistakes_for, spoiled

import mxautograd as mx
from mxautograd._dtypes import dtype_code
from mxautograd._native import NULL, decode, encode_all, ffi, lib
from mxautograd._signature import signature_of
from sample_calls import array, as_list, call_unseeded
from samples import all_samples

SAMPLES = all_samples()
FAMILIES = sorted({name.split("-")[0] for name in SAMPLES})
MISTAKES_PER_ROW = int(os.environ.get("MISTAKES_PER_ROW", "40"))
# Gradients of larger results would only take time.
SMALL = 1 << 16


class Refused(Exception):
    pass


def call(code):
    if code != 0:
        message = decode(lib.MXGetLastError())
        assert code == -1 and message.count(": ") >= 2, message
        raise Refused(message)


def made(stack, free, function, *arguments):
    out = ffi.new("void **")
    call(function(*arguments, out))
    stack.callback(free, out[0])
    return out[0]


def new_array(stack, x):
    layout = (x.shape, x.ndim, lib.MXAG_CPU, 0, 0, dtype_code(x.dtype))
    handle = made(stack, lib.MXNDArrayFree, lib.MXNDArrayCreateEx64, *layout)
    call(lib.MXNDArraySyncCopyFromCPU(handle, x.tobytes(), x.size))
    return handle


def shape_of(handle):
    ndim, sizes = ffi.new("int *"), ffi.new("int64_t **")
    call(lib.MXNDArrayGetShapeEx64(handle, ndim, sizes))
    return tuple(sizes[0][k] for k in range(ndim[0]))


def holds(handle, x):
    content = bytearray(x.nbytes)
    call(lib.MXNDArraySyncCopyToCPU(handle, ffi.from_buffer(content), x.size))
    return content == x.tobytes()


def owned(stack, handles, count):
    for k in range(count):
        stack.callback(lib.MXNDArrayFree, handles[k])
    return [handles[k] for k in range(count)]


def parameters(params):
    return len(params), encode_all(params), encode_all(params.values())


def invoke(stack, case, arrays, into=()):
    op, given = signature_of(case.operator).handle, ffi.new("NDArrayHandle[]", list(into)) if into else NULL
    count, outputs = ffi.new("int *", len(into)), ffi.new("NDArrayHandle **", given)
    call(lib.MXImperativeInvoke(op, len(arrays), arrays, count, outputs, *parameters(case.params)))
    return into or owned(stack, outputs[0], count[0])


def new_inputs(stack, case):
    def stored(dense, stype):
        return invoke(stack, Case("cast_storage", [], {"stype": stype}), [dense])[0] if stype else dense

    return [stored(new_array(stack, x), case.storage_types.get(k)) for k, x in enumerate(case.inputs)]


def is_small(shape):
    """Sizes of 0 are left out: (0, 2^40) is not small, because a sum over its first axis has 2^40 elements."""
    return math.prod(filter(None, shape)) <= SMALL


def differentiate(stack, case, arrays, forward):
    """Runs backward with the kernels, then with the recorded rules. Small arrays must not need much memory."""
    floats, likes = [k for k, x in enumerate(case.inputs) if x.dtype.kind == "f"], new_inputs(stack, case)
    handles, buffers = [arrays[k] for k in floats], [likes[k] for k in floats]
    call(lib.MXAutogradMarkVariables(len(handles), handles, [lib.MXAG_GRAD_WRITE] * len(handles), buffers))
    lib.MXAGAutogradSetMode(lib.MXAG_RECORDING, lib.MXAG_RECORDING)
    try:
        heads, gradients = forward(), ffi.new("NDArrayHandle **")
        for flag in (lib.MXAG_RETAIN_GRAPH, lib.MXAG_CREATE_GRAPH):
            flags = flag | lib.MXAG_ZEROS_IF_UNREACHED
            call(lib.MXAGAutogradBackward(len(heads), heads, NULL, len(handles), handles, flags, gradients))
            shapes = list(map(shape_of, owned(stack, gradients[0], len(handles))))
            assert shapes == [case.inputs[k].shape for k in floats]
        call(lib.MXAutogradBackward(len(heads), heads, NULL, 0))
    except Refused as refusal:
        assert "out of memory" not in str(refusal) or not all(is_small(x.shape) for x in case.inputs), refusal


def invoke_compiled(stack, symbol, arrays):
    model = made(stack, lib.MXFreeCachedOp, lib.MXCreateCachedOp, symbol)
    count, outputs = ffi.new("int *"), ffi.new("NDArrayHandle **")
    call(lib.MXInvokeCachedOp(model, len(arrays), arrays, count, outputs))
    return owned(stack, outputs[0], count[0])


def new_symbol(stack, case):
    signature, params = signature_of(case.operator), dict(case.params)
    if signature.count_parameter:
        params.setdefault(signature.count_parameter, str(len(case.inputs)))
    symbol = made(stack, lib.MXSymbolFree, lib.MXSymbolCreateAtomicSymbol, signature.handle, *parameters(params))
    names = [f"x{k}" for k in range(len(case.inputs))]
    inputs = [made(stack, lib.MXSymbolFree, lib.MXSymbolCreateVariable, name.encode()) for name in names]
    call(lib.MXSymbolCompose(symbol, b"node", len(inputs), NULL, inputs))
    return symbol


def inferred_shapes(symbol, given):
    names, starts, sizes, complete = [f"x{k}" for k in range(len(given))], [0], [], ffi.new("int *")
    for shape in given:
        sizes += shape
        starts.append(len(sizes))
    counts, ranks, shapes = ffi.new("size_t[3]"), ffi.new("int *[3]"), ffi.new("int64_t **[3]")
    results = [column + k for k in range(3) for column in (counts, ranks, shapes)]
    call(lib.MXSymbolInferShapeEx64(symbol, len(names), encode_all(names), starts, sizes, *results, complete))
    return [tuple(shapes[1][k][0 : ranks[1][k]]) for k in range(counts[1])] if complete[0] else None


@contextmanager
def numpy_shapes(training=False):
    """Turns on NumPy's shapes. It yields an ExitStack, on which the caller puts the handles to free."""
    with ExitStack() as stack:
        modes, previous = lib.MXAG_RECORDING | lib.MXAG_TRAINING, ffi.new("int *")
        stack.callback(lib.MXAGAutogradSetMode, modes, lib.MXAGAutogradSetMode(modes, lib.MXAG_TRAINING * training))
        call(lib.MXSetIsNumpyShape(1, previous))
        stack.callback(lib.MXSetIsNumpyShape, 0, previous)
        yield stack


def try_out(case, training):
    with numpy_shapes(training) as stack, suppress(Refused):
        arrays, symbol, inferred = new_inputs(stack, case), None, None
        with suppress(Refused):
            symbol = new_symbol(stack, case)
            inferred = inferred_shapes(symbol, [x.shape for x in case.inputs])
        try:
            shapes = list(map(shape_of, invoke(stack, case, arrays)))
        except Refused as refusal:
            assert "out of memory" in str(refusal) or case.storage_types or all(map(holds, arrays, case.inputs)), (
                refusal
            )
            shapes = None
        assert None in (inferred, shapes) or inferred == shapes
        if all(0 in shape or is_small(shape) for shape in shapes or inferred or ()):
            if shapes is not None:
                with suppress(Refused):
                    invoke(stack, case, arrays, into=arrays[: len(shapes)])
                differentiate(stack, case, arrays, lambda: invoke(stack, case, arrays))
            if inferred is not None:
                differentiate(stack, case, arrays, lambda: invoke_compiled(stack, symbol, arrays))


def try_inference(case, rng):
    """Shapes cost no memory, so these may be partly unknown or of any size."""
    with numpy_shapes() as stack, suppress(Refused):
        symbol, old, new = new_symbol(stack, case), rng.randrange(1, 7), rng.choice(SIZES)
        known = case.inputs[: rng.choice([1, len(case.inputs)])]
        swapped = [[new if size == old else size for size in x.shape] for x in known]
        given = [[rng.choice(SIZES) if rng.random() < 0.2 else size for size in shape] for shape in swapped]
        assert all(size >= 0 for shape in inferred_shapes(symbol, given) or () for size in shape)


@pytest.mark.usefixtures("capped")
def test_an_empty_result_needs_no_memory_for_its_gradient():
    x = mx.nd.ones((2, 3))
    x.attach_grad()
    with mx.autograd.record():
        y = mx.nd.tile(x, reps=(0, HUGE))
    y.backward()
    assert x.grad.asnumpy().tolist() == [[0, 0, 0]] * 2


@pytest.mark.usefixtures("capped")
@pytest.mark.parametrize(
    ("function", "shape"),
    [
        (lambda x: mx.nd.softmax(x, axis=0), (0, HUGE)),
        (lambda x: mx.nd.SoftmaxOutput(x, x[:, 0]), (0, HUGE)),
        (lambda x: mx.nd.Pooling(x, global_pool=True, pool_type="max"), (1, 1, HUGE, 0)),
    ],
)
def test_an_empty_input_costs_nothing_however_large_its_other_sizes(function, shape):
    with numpy_shapes():
        x = mx.nd.zeros(shape)
        x.attach_grad()
        with mx.autograd.record():
            assert mx.autograd.grad(function(x), [x], create_graph=True)[0].shape == shape


def assert_refusal_changes_nothing(function, values, training=True):
    """Tries an `out` of the wrong shape and one of the wrong dtype, in place of each output."""
    with mx.autograd.pause(train_mode=training):
        outputs = as_list(function([array(x) for x in values]))
        for position, output in enumerate(outputs):
            other_dtype = "int8" if output.dtype != "int8" else "uint8"
            for misfit in (mx.nd.zeros((7, 11), dtype=output.dtype), array(np.zeros(output.shape, other_dtype))):
                arrays, out = [array(x) for x in values], [*outputs[:position], misfit, *outputs[position + 1 :]]
                mx.random.seed(1)
                first_draw = mx.nd.random.uniform().asscalar()
                mx.random.seed(1)
                try:
                    function(arrays, out=out)
                except mx.MXNetError:
                    assert mx.nd.random.uniform().asscalar() == first_draw
                    for after, before in zip(arrays, values, strict=True):
                        np.testing.assert_array_equal(after.asnumpy(), before)


@pytest.mark.parametrize("family", FAMILIES)
def test_a_refused_destination_leaves_states_and_the_random_stream_alone(family):
    for name, sample in SAMPLES.items():
        if name.startswith(f"{family}-"):
            assert_refusal_changes_nothing(
                partial(call_unseeded, sample), sample.draw(sample.dtypes[0]), sample.training
            )


def test_a_cached_op_refuses_a_destination_before_it_runs():
    model = mx.nd.CachedOp(mx.sym.Dropout(mx.sym.BatchNorm(mx.sym.var("x"))))
    values = [np.float32([[1, 2], [3, 8]]), *np.ones((4, 2), "float32")]
    with pytest.raises(mx.MXNetError, match="out: expected shape"):
        model(*map(array, values), out=mx.nd.zeros(5))
    assert_refusal_changes_nothing(lambda arrays, **out: model(*arrays, **out), values)


def drawn_mistakes(name, case, count):
    """Half of the draws are one mistake and the rest are pairs. With a large `count`, each mistake comes alone."""
    mistakes, rng = mistakes_for(case), random.Random(name)
    singles = rng.sample(mistakes, min(count // 2, len(mistakes)))
    return [[mistake] for mistake in singles] + [rng.sample(mistakes, 2) for _ in range(count - len(singles))]


def check(sample, case, mistakes):
    labels = [label for label, _ in mistakes]
    try:
        try_out(spoiled(case, mistakes), sample.training)
        try_inference(spoiled(case, mistakes[1:]), random.Random(str(labels)))
    except AssertionError as error:
        raise AssertionError(f"{case.operator} with {labels}: {error}") from error


@pytest.mark.usefixtures("capped", "frees_its_handles")
@pytest.mark.parametrize("family", FAMILIES)
def test_mistakes_work_or_are_refused(family):
    for name, sample in SAMPLES.items():
        if name.startswith(f"{family}-"):
            case = case_of(sample)
            for mistakes in drawn_mistakes(name, case, MISTAKES_PER_ROW):
                check(sample, case, mistakes)
